"""Five samplers in ordinary NumPy style. Each starts by itself, compiles, and matches quadrature."""

import numpy as np
from helpers import assert_near, grid_means, on_both_paths
from scipy import stats

import gibbs
from gibbs import (
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Exponential,
    Flat,
    Gamma,
    InverseGamma,
    Joint,
    MultivariateNormal,
    Normal,
    Poisson,
    Shifted,
    Truncated,
)


def test_latent_counts():
    class Eggs(gibbs.Model):
        hatched: gibbs.Counts = [7, 3, 5]
        joint = Joint(
            p=lambda: Beta(2, 1),
            laid=lambda hatched_count: Poisson(10, size=hatched_count),
            hatched=lambda laid, p: Binomial(laid, p),
        )
        conditionals = [
            Conditional("laid", lambda hatched, p: Shifted(Poisson(10 * (1 - p)), by=hatched)),
            Conditional("p", lambda hatched, laid: Beta(2 + hatched.sum(), 1 + np.sum(laid - hatched))),
        ]
        hatched_count = property(lambda self: len(self.hatched))

    mean = grid_means(lambda p: 16 * np.log(p) - 30 * p, p=(np.arange(5000) + 0.5) / 5000)
    assert_near(on_both_paths(Eggs()).mean("p"), mean(lambda p: p))


def test_scale_mixture():
    class Robust(gibbs.Model):
        y: gibbs.Vector = [-0.5, 0.3, 0.1, 1.2, 0.8, 9.0, -0.2]
        nu: float = 4
        joint = Joint(
            mu=lambda: Flat(),
            var=lambda: gibbs.Reciprocal(),
            w=lambda nu: Gamma(shape=nu / 2, rate=nu / 2, size=7),
            y=lambda mu, var, w: Normal(mean=mu, var=var / w),
        )
        conditionals = [
            Conditional("w", lambda y, mu, var, nu: Gamma(shape=(nu + 1) / 2, rate=(nu + (y - mu) ** 2 / var) / 2)),
            Conditional("mu", lambda y, w, var: Normal(mean=np.average(y, weights=w), var=var / w.sum())),
            Conditional("var", lambda y, w, mu: InverseGamma(shape=y.size / 2, scale=w @ (y - mu) ** 2 / 2)),
        ]

    mean = grid_means(
        lambda mu, log_sd: sum(stats.t.logpdf(y, 4, mu, np.exp(log_sd)) for y in Robust().y),
        mu=np.linspace(-20, 20, 801),
        log_sd=np.linspace(-4, 4, 101),
    )
    posterior = on_both_paths(Robust())
    assert_near(posterior.mean("mu"), mean(lambda mu, log_sd: mu))
    assert_near(posterior.mean(lambda var: np.log(var) / 2), mean(lambda mu, log_sd: log_sd))


def test_truncation():
    class Rounded(gibbs.Model):
        """Lifetimes known only to the whole year."""

        years: gibbs.Counts = [0, 2, 1, 0, 5, 1]
        inside: int = 1
        joint = Joint(
            rate=lambda: Gamma(shape=0.001, rate=0.001),
            t=lambda rate, years: Exponential(rate=rate, size=years.shape),
            inside=lambda t, years: Bernoulli(np.all((years <= t) & (t <= years + 1))),
        )
        conditionals = [
            Conditional("t", lambda rate, years: Truncated(Exponential(rate=rate), lower=years, upper=years + 1)),
            Conditional("rate", lambda t: Gamma(shape=0.001 + len(t), rate=0.001 + sum(t))),
        ]

    mean = grid_means(
        lambda r: -0.999 * np.log(r) - 9.001 * r + 6 * np.log(-np.expm1(-r)), r=np.linspace(1e-4, 6, 5000)
    )
    assert_near(on_both_paths(Rounded()).mean("rate"), mean(lambda r: r))


def test_groups_through_an_index_array():
    def group_means(y, group, mu, tau):
        precision = np.bincount(group, minlength=4) + tau
        return Normal(mean=(np.bincount(group, weights=y, minlength=4) + tau * mu) / precision, precision=precision)

    class Groups(gibbs.Model):
        y: gibbs.Vector = [1.0, 2.2, 4.0, 3.1, -1.0]
        group: gibbs.Counts = [0, 0, 1, 1, 3]
        mu: float = 1
        joint = Joint(
            tau=lambda: Gamma(shape=2, rate=2),
            theta=lambda mu, tau: Normal(mean=mu, precision=tau, size=4),
            y=lambda theta, group: Normal(mean=theta[group], sd=1),
        )
        conditionals = [
            Conditional("theta", group_means),
            Conditional("tau", lambda theta, mu: Gamma(shape=4, rate=2 + np.square(theta - mu).sum() / 2)),
        ]

    def log_density(tau):
        pairs = zip([1.6, 3.55, -1.0], [2, 2, 1], strict=True)
        return np.log(tau) - 2 * tau + sum(stats.norm.logpdf(ybar, 1, np.sqrt(1 / tau + 1 / n)) for ybar, n in pairs)

    mean, posterior = grid_means(log_density, tau=np.linspace(1e-4, 15, 5000)), on_both_paths(Groups())
    assert_near(posterior.mean("tau"), mean(lambda tau: tau))
    assert_near(posterior.mean("theta[3]"), mean(lambda tau: (tau - 1) / (1 + tau)))


def test_a_multivariate_block():
    class Line(gibbs.Model):
        x: gibbs.Matrix = [[1, -1], [1, 0], [1, 1], [1, 2], [1, 4]]
        y: gibbs.Vector = [0.1, 1.3, 1.8, 3.4, 4.6]
        joint = Joint(
            beta=lambda: MultivariateNormal(mean=[0, 0], cov=4 * np.eye(2)),
            tau=lambda: Gamma(shape=2, rate=1),
            y=lambda x, beta, tau: Normal(mean=x @ beta, precision=tau),
        )

        @property
        def conditionals(self):
            def beta(x, y, tau):
                cov = np.linalg.inv(tau * x.T @ x + np.eye(x.shape[1]) / 4)
                return MultivariateNormal(mean=cov @ (tau * x.T @ y), cov=cov)

            def tau(x, y, beta):
                return Gamma(shape=2 + len(self.y) / 2, rate=1 + np.linalg.norm(y - x.dot(beta)) ** 2 / 2)

            return [Conditional("beta", beta), Conditional("tau", tau)]

    def squares(a, b):
        return sum((y - a - b * x) ** 2 for (_, x), y in zip(Line().x, Line().y, strict=True))

    grid = np.linspace(-6, 8, 500)
    mean = grid_means(lambda a, b: -(a**2 + b**2) / 8 - 4.5 * np.log(1 + squares(a, b) / 2), a=grid, b=grid)
    assert_near(on_both_paths(Line()).mean("beta"), [mean(lambda a, b: a), mean(lambda a, b: b)])
