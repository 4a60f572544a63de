"""A store's unrecorded week of visitors."""

from typing import Any, Literal

import numpy as np
import scipy
from pydantic import field_validator

import gibbs
from gibbs import Answer, Conditional, Estimate, Exponential, Gamma, Joint, Poisson

from .common import Positive


class Visitors(gibbs.Model):
    """How many people came to the store in the week that nobody counted?

    Daily visitors are Poisson(θ), with θ | λ ~ Exponential(rate λ) and λ ~ Gamma(a, rate b). Given n weeks
    with S visitors in all, and w visitors in the unrecorded week, the joint density is proportional to

        λ^(a-1) e^(-bλ) · λ e^(-λθ) · θ^S e^(-7nθ) · (7θ)^w e^(-7θ) / w!

    Keeping the factors that involve each unknown gives the conditionals. The collapsed scheme first sums
    over w, which removes the last factor.
    """

    visitors: gibbs.Counts = [500]  # one total a week; None for a week that was not counted
    a: Positive = 2
    b: Positive = 4
    scheme: Literal["augmented", "collapsed"] = "augmented"

    joint = Joint(
        lam=lambda a, b: Gamma(shape=a, rate=b),
        theta=lambda lam: Exponential(rate=lam),
        visitors=lambda theta: Poisson(7 * theta),
        next_week=lambda theta: Poisson(7 * theta),
        total=lambda visitors: visitors.sum(),
    )
    keep = ["theta", "lam", "next_week"]

    @property
    def days(self) -> int:
        return 7 * len(self.visitors)

    @property
    def conditionals(self) -> list[Conditional]:
        augmented = Conditional(
            "theta",
            lambda total, next_week, lam, days: Gamma(shape=total + next_week + 1, rate=lam + days + 7),
        )
        collapsed = Conditional(
            "theta",
            lambda total, lam, days: Gamma(shape=total + 1, rate=lam + days),
            integrates_out=["next_week"],
        )
        return [
            augmented if self.scheme == "augmented" else collapsed,
            Conditional("lam", lambda theta, a, b: Gamma(shape=a + 1, rate=theta + b)),
            Conditional("next_week", lambda theta: Poisson(7 * theta)),
        ]

    @field_validator("visitors")
    @classmethod
    def _some_week_was_counted(cls, visitors: Any) -> Any:
        if np.isnan(visitors).all():
            raise ValueError("no week was counted; give at least one weekly total, as in [500]")
        return visitors

    @property
    def counted(self) -> Any:
        return self.visitors[~np.isnan(self.visitors)]

    def exact_posterior(self) -> tuple[Any, Any]:
        """A grid of θ, and the posterior probability at each point, for quadrature.

        Without λ and w, p(θ | data) ∝ θ^S e^(-7nθ) (θ + b)^-(a+1). The density of log θ is smooth and
        log-concave, so the trapezoid rule on an even grid of log θ is accurate to rounding.
        """
        total, days = float(self.counted.sum(dtype=float)), 7.0 * len(self.counted)

        def slope(u: float, power: int) -> Any:  # of log(θ^power × the density of u = log θ)
            return total + 1 + power - days * np.exp(u) - (self.a + 1) * scipy.special.expit(u - np.log(self.b))

        def log_density(u: Any, peak: float) -> Any:  # relative to the peak, so that large counts don't cancel
            prior = np.logaddexp(u, np.log(self.b)) - np.logaddexp(peak, np.log(self.b))
            return (total + 1) * (u - peak) - days * np.exp(peak) * np.expm1(u - peak) - (self.a + 1) * prior

        # The grid must cover the density itself on the left, and θ⁴ times it on the right.
        peak, far_peak = (scipy.optimize.brentq(slope, -1500, 100, args=(power,)) for power in (0, 4))
        low = scipy.optimize.brentq(lambda u: log_density(u, peak) + 50, peak - 1500, peak)
        high = scipy.optimize.brentq(lambda u: log_density(u, far_peak) + 4 * (u - far_peak) + 50, far_peak, 100)
        u = np.linspace(low, high, 4001)
        weights = np.exp(log_density(u, peak))
        return np.exp(u), weights / weights.sum()

    def exact_density(self, name: str) -> tuple[Any, Any] | None:
        """θ's exact posterior density on a grid, for plots."""
        theta, p = self.exact_posterior()
        return (theta, p / np.gradient(theta)) if name == "theta" else None

    def exact(self) -> dict[str, float]:
        """The exact value of each answer."""
        theta, p = self.exact_posterior()
        last, mean = self.counted[-1], p @ theta
        var_theta = p @ (theta - mean) ** 2
        weighted = p * (theta / theta[-1]) ** 3
        mean_theta3 = 7 * (weighted @ theta) / weighted.sum()
        lam = (self.a + 1) / (theta + self.b)  # E[λ | θ]
        answers = {
            "mean_squared": 7 * mean,
            "mean_theta3": mean_theta3,
            "var_theta": var_theta,
            "var_lam": p @ (lam**2 / (self.a + 1) + (lam - p @ lam) ** 2),
            "var_next_week": 7 * mean + 49 * var_theta,
            "p_more_squared": more_than(last, 7 * mean),
            "p_more_theta3": more_than(last, mean_theta3),
            "p_more_predictive": p @ more_than(last, 7 * theta),
        }
        return {key: float(value) for key, value in answers.items()}

    def answers(self, posterior: gibbs.Posterior) -> list[Answer | str]:
        """The assignment's five questions. Averaging 7θ = E[next_week | θ] is more precise than averaging draws."""
        exact, last = self.exact(), int(self.counted[-1])
        squared = posterior.estimate(lambda theta: 7 * theta, loss="squared")
        theta3 = posterior.estimate(lambda theta: 7 * theta, loss="theta3")
        predictive = posterior.mean(lambda theta: more_than(last, 7 * theta))

        def answer(key: str, label: str, estimate: Estimate) -> Answer:
            return Answer(key, label, estimate, exact[key])

        def plug_in(mean: Estimate) -> Estimate:  # its slope in the mean is P(Poisson(mean) = last)
            slope = np.exp(Poisson(mean.value).log_density(last))
            return Estimate(float(more_than(last, mean.value)), float(slope * mean.mcse))

        total = f"{self.counted.sum():.0f}" + " + imputed weeks" * (len(self.counted) < len(self.visitors))
        theta = f"{total} + 1, rate=lam + {self.days}"
        if self.scheme == "augmented":
            theta = f"{total} + next_week + 1, rate=lam + {self.days + 7}"
        return [
            f"1. The Gibbs sampler ({self.scheme}) draws in turn",
            f"   theta ~ Gamma(shape={theta})",
            f"   lam ~ Gamma(shape={self.a + 1:g}, rate=theta + {self.b:g}),  next_week ~ Poisson(7 theta)",
            "2. Next week under squared-error loss (± is the Monte Carlo error)",
            answer("mean_squared", "7 E[theta]", squared),
            "3. Next week under the loss theta^3 (theta - d)^2",
            answer("mean_theta3", "7 E[theta^4] / E[theta^3]", theta3),
            "4. Variances",
            answer("var_theta", "posterior: doubt about theta", posterior.variance("theta")),
            answer("var_lam", "posterior: doubt about lam", posterior.variance("lam")),
            answer("var_next_week", "predictive: doubt about next week", posterior.variance("next_week")),
            f"   Monte Carlo: {squared.mcse**2:.2g} for 2, {theta3.mcse**2:.2g} for 3; more draws shrink only these",
            f"5. The probability that next week had more than {last}",
            answer("p_more_squared", "plugging in estimate 2", plug_in(squared)),
            answer("p_more_theta3", "plugging in estimate 3", plug_in(theta3)),
            answer("p_more_predictive", "predictive, with the doubt in theta", predictive),
        ]


def more_than(count: float, mean: Any) -> Any:
    """P(Poisson(mean) > count)."""
    return scipy.special.gammainc(count + 1, mean)
