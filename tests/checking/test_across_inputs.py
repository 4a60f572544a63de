import numpy as np
import pytest
from hypothesis import strategies as st
from pydantic import Field

import gibbs
from gibbs import Beta, Binomial, Conditional, Joint, MultivariateNormal, Normal
from gibbs.testing import assert_correct, vary


class Coin(gibbs.Model):
    heads: int = 5
    tosses: float = 10
    a: float = Field(default=1, gt=0)
    b: float = Field(default=1, gt=0)
    joint = Joint(p=lambda a, b: Beta(a, b), heads=lambda p, tosses: Binomial(tosses, p))
    conditionals = [Conditional("p", lambda heads, tosses, a, b: Beta(a + heads, b + tosses - heads))]


class SwappedPrior(Coin):
    conditionals = [Conditional("p", lambda heads, tosses, a, b: Beta(b + heads, a + tosses - heads))]


class CopiedData(Coin):
    conditionals = [Conditional("p", lambda a, b: Beta(a + 5, b + 5))]


class Uncorrelated(gibbs.Model):
    rho: float = Field(default=0, gt=-1, lt=1)
    joint = Joint(x=lambda: Normal(mean=0, sd=1), y=lambda x, rho: Normal(mean=rho * x, var=1 - rho**2))
    conditionals = [
        Conditional("x", lambda y, rho: Normal(mean=rho * y, var=1 - rho)),
        Conditional("y", lambda x, rho: Normal(mean=rho * x, var=1 - rho**2)),
    ]


class Identity(gibbs.Model):
    cov: gibbs.Matrix = np.eye(2)
    joint = Joint(x=lambda cov: MultivariateNormal(mean=np.zeros(2), cov=cov))
    conditionals = [Conditional("x", lambda cov: MultivariateNormal(mean=np.zeros(2), precision=cov))]


class UnitScale(gibbs.Model):
    sd: float = 1
    joint = Joint(x=lambda sd: Normal(mean=0, sd=sd))
    conditionals = [gibbs.Draw("x", lambda sd, rng: rng.normal(0, sd**2))]


class ThreeOnly(gibbs.Model):
    y: gibbs.Vector = [1, 2, 3]
    joint = Joint(mu=lambda: gibbs.Flat(), y=lambda mu: Normal(mean=mu, sd=1))
    conditionals = [Conditional("mu", lambda y: Normal(mean=y.mean(), var=1 / 3))]

    @classmethod
    def strategies(cls):
        return {"y": st.lists(st.just(0.0), min_size=1, max_size=9)}


def test_a_correct_model_passes():
    assert_correct(Coin)


@pytest.mark.parametrize(
    ("model", "smallest"),
    [
        (SwappedPrior, r"With (heads=\d+, )?[ab]=1.01:"),
        (CopiedData, r"With heads=\d+:"),
        (Uncorrelated, "With rho=0.01:"),
        (Identity, "a precision passed as a covariance"),
        (UnitScale, "the spread of `x` too high"),
        (ThreeOnly, r"With y=\[[^,]*\]:"),
    ],
)
def test_a_slip_that_cancels_at_the_defaults_is_found_and_shrunk(model, smallest):
    assert gibbs.check(model(), rng=1).ok
    with pytest.raises(AssertionError, match=smallest):
        assert_correct(model)


def test_values_stay_inside_their_constraints():
    assert all(0 < vary(Uncorrelated(rho=0.95), "rho", amount) < 1 for amount in range(-60, 61))
