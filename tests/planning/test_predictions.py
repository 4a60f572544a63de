"""Unknowns that no data depend on are drawn last, and the other steps leave them out."""

import numpy as np
import pytest
from helpers import assert_matches_grid, assert_means, assert_same_when_compiled, model_of, one_chain
from scipy import special, stats

import gibbs
from gibbs import Beta, Binomial, Gamma, Joint, Normal, Poisson, StudentT

Y = np.array([3, 5, 2])
COUNTS = Joint(
    rate=lambda: Gamma(shape=2, rate=1),
    y=lambda rate: Poisson(rate),
    later=lambda rate: Poisson(rate, size=300),
    total=lambda later: later.sum(),
    noticed=lambda total: Binomial(total, 0.5),
    score=lambda rate: StudentT(df=5, loc=np.sqrt(rate), scale=0.01),
)


def test_predictions_cost_neither_a_closed_form_nor_mixing():
    posterior = one_chain(model_of(COUNTS, y=Y), 1000)
    assert posterior.updates["rate"] == "derived Gamma"
    rate, noticed = posterior["rate"][0], posterior["noticed"][0]
    assert_means(np.column_stack([rate, (rate - 3) ** 2, noticed]), [3, 0.75, 450], least_ess=700)
    assert_means((noticed - 150 * rate) ** 2, 450, least_ess=700)  # each goes with its own draw of the rate
    assert_same_when_compiled(model_of(COUNTS, y=Y))


def test_a_random_scan_conditions_on_them():
    joint = Joint(rate=lambda: Gamma(shape=2, rate=1), y=lambda rate: Poisson(rate), new=lambda rate: Poisson(rate))
    posterior = one_chain(model_of(joint, y=Y), 2000, scan="random")
    assert_means(posterior["new"][0] * posterior["rate"][0], 9.75, least_ess=300)


def test_a_joint_with_no_data_is_simulated():
    joint = Joint(
        spread=lambda: Normal(mean=0, sd=3),
        x=lambda spread: Normal(mean=0, sd=np.exp(spread), size=9),
        p=lambda: Beta(3, 27),
        k=lambda p: Binomial(2000, p),
    )
    posterior = one_chain(model_of(joint), 1000, burn=0)
    assert_means(np.column_stack([posterior["spread"][0] ** 2, posterior["k"][0]]), [9, 200], least_ess=700)


@pytest.fixture
def logistic():
    joint = Joint(
        a=lambda: Normal(mean=0, sd=2),
        b=lambda: Normal(mean=0, sd=2),
        p=lambda a, b, x: special.expit(a + b * x),
        y=lambda p: Binomial(6, p),
        again=lambda p: Binomial(600, p),
        twice=lambda again: Poisson(again + 1),
    )
    return model_of(joint, y=Y, x=np.array([1.0, 2, 3]))


def test_general_steps_leave_them_out_too(logistic):
    def log_density(a, b):
        terms = (stats.binom.logpmf(y, 6, special.expit(a + b * x)) for x, y in enumerate(Y, 1))
        return sum(terms) - (a**2 + b**2) / 8

    grid = np.linspace(-7, 7, 201)
    assert_matches_grid(one_chain(logistic, 1500), log_density, 150, a=grid, b=grid)


def test_such_a_plan_passes_its_check(logistic):
    assert gibbs.check(logistic, rng=1).ok and gibbs.check(model_of(COUNTS, y=Y), rng=1).ok


def test_the_plan_says_so_and_the_derivation_stays_the_full_conditional():
    derivation = gibbs.derive(model_of(COUNTS, y=Y))
    assert derivation["rate"].family is None
    assert ["no data depend on it" in step.why for step in derivation.plan] == [False, True, True, True]


def test_a_quantity_that_overflows_far_from_the_posterior_can_be_kept():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1000),
        y=lambda mu: Normal(mean=mu, sd=1),
        inverse=lambda mu, y: np.exp((y - mu) ** 2 / 2),
    )
    posterior = one_chain(model_of(joint, y=Y + 500.0), 10, keep=["mu", "inverse"])
    np.testing.assert_allclose(np.log(posterior["inverse"]), (Y + 500 - posterior["mu"][..., None]) ** 2 / 2)


def test_a_sequence_with_no_data_is_simulated():
    walk = gibbs.Markov(
        first=lambda: Normal(mean=0, sd=1), step=lambda previous, v: Normal(mean=previous, var=v), length=5
    )
    model = model_of(Joint(v=lambda: Gamma(shape=6, rate=3), x=walk))
    assert_means(one_chain(model, 1000)["x"][0] ** 2, 1 + 2 * np.arange(5), least_ess=600)
    assert_same_when_compiled(model)
