"""What nothing depends on is integrated out of a joint step, and then redrawn."""

import numpy as np
import pytest
from helpers import assert_means, assert_same_when_compiled, grid_means, model_of, one_chain

import gibbs
from gibbs import Bernoulli, Block, Conditional, Joint, Newton, Normal, Poisson, PolyaGamma

Y = np.r_[1.0, 2.5, 0.5, [np.nan] * 200]
JOINT = Joint(
    mu=lambda: Normal(mean=0, sd=1), y=lambda mu: Normal(mean=mu, sd=1), new=lambda mu: Normal(mean=mu, sd=0.01)
)


@pytest.mark.parametrize("step", [Block("mu"), Newton("mu")], ids=repr)
def test_gaps_and_forecasts_do_not_hold_a_step_back(step):
    posterior = one_chain(model_of(JOINT, [step], y=Y), 800, burn=110)
    mu, gap, new = posterior["mu"][0], posterior["y"][0, :, 3], posterior["new"][0]
    series = [mu, (mu - 1) ** 2, (gap - mu) ** 2, (100 * (new - mu)) ** 2]
    assert_means(np.column_stack(series), [1, 0.25, 1, 1], 200)


@pytest.mark.slow
def test_it_is_the_same_when_compiled():
    assert_same_when_compiled(model_of(JOINT, [Block("mu"), Newton("mu")], y=Y))


def test_a_leaf_that_constrains_its_parents_stays():
    joint = Joint(mu=lambda: Normal(mean=0, sd=1), count=lambda mu: Poisson(mu))
    posterior = one_chain(model_of(joint, [Block("mu"), gibbs.Auto("count")]), 2000, burn=110)
    assert_means(posterior["mu"][0], np.sqrt(2 / np.pi), 100)


@pytest.mark.parametrize("half", [0.5, 0.0])
def test_an_auxiliary_variable_is_checked_exactly(half):
    joint = Joint(
        b=lambda: Normal(mean=0, sd=1), y=lambda b: Bernoulli(logit=b), omega=lambda b: PolyaGamma(1, b, size=4)
    )
    steps = [
        Conditional("omega", lambda b: PolyaGamma(1, b, size=4)),
        Conditional("b", lambda y, omega: Normal(mean=np.sum(y - half) / (1 + omega.sum()), precision=1 + omega.sum())),
    ]
    model = model_of(joint, steps, y=np.array([1, 1, 0, 1]))
    report = gibbs.check(model, rng=1, effort=0.1)
    assert [(one.variable, one.layer) for one in report.failures] == ([] if half else [("b", "exact")])
    if half:
        mean = grid_means(lambda b: 3 * b - 4 * np.logaddexp(0, b) - b**2 / 2, b=np.linspace(-6, 6, 500))
        assert_means(one_chain(model, 2000)["b"][0], mean(lambda b: b), 500)
