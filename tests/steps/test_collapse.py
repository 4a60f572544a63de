"""`Collapse`, against the marginal likelihoods that integrating by hand gives."""

import numpy as np
import pytest
from helpers import (
    assert_matches_grid,
    assert_means,
    assert_same_when_compiled,
    assert_tuning_stops,
    grid_means,
    model_of,
    one_chain,
)
from scipy import stats

import gibbs
from gibbs import Beta, Binomial, Collapse, Exponential, Gamma, GibbsError, Joint, Poisson, Truncated, Uniform

Y = np.array([0, 1, 1, 0, 2, 3, 1, 0, 0, 2, 1, 4, 0, 1, 2, 1])
CHANCES = Joint(
    mean=lambda: Beta(2, 2),
    weight=lambda: Gamma(shape=4, rate=0.2),
    p=lambda mean, weight: Beta(mean * weight, (1 - mean) * weight, size=16),
    y=lambda p: Binomial(4, p),
)
STEPS = [Collapse(("mean", "weight"), over="p")]


def test_it_is_planned_for_a_beta_binomial_and_matches_quadrature():
    def log_density(mean, weight):
        fit = sum(stats.betabinom.logpmf(y, 4, mean * weight, (1 - mean) * weight) for y in Y)
        return fit + stats.beta.logpdf(mean, 2, 2) + stats.gamma.logpdf(weight, 4, scale=5)

    axes = {"mean": np.linspace(0.01, 0.8, 200), "weight": np.linspace(0.05, 110, 400)}
    posterior = one_chain(model_of(CHANCES, y=Y), 1500)
    assert set(posterior.updates.values()) == {"Collapse"}
    assert_matches_grid(posterior, log_density, 400, **axes)
    expected = grid_means(log_density, **axes)(lambda mean, weight: (mean * weight + 4) / (weight + 4))
    assert_means(posterior["p"][0][:, 11], expected, least_ess=400)


def test_rates_that_round_to_zero():
    joint = Joint(
        shape=lambda: Exponential(rate=300),
        rates=lambda shape: Gamma(shape=shape, rate=1, size=30),
        y=lambda rates: Poisson(rates),
    )
    y = np.array([2] + [0] * 29)
    posterior = one_chain(model_of(joint, [Collapse("shape", over="rates")], y=y), 1500)
    assert np.mean(posterior["rates"] < 1e-290) > 0.01

    def log_density(shape):
        return sum(stats.nbinom.logpmf(one, shape, 0.5) for one in y) - 300 * shape

    assert_matches_grid(posterior, log_density, 400, shape=np.linspace(1e-6, 0.08, 4000))


def test_tuning_stops():
    assert_tuning_stops(model_of(CHANCES, STEPS, y=Y))


@pytest.mark.slow
def test_it_is_the_same_when_compiled_and_passes_the_check():
    assert_same_when_compiled(model_of(CHANCES, STEPS, y=Y))
    assert gibbs.check(model_of(CHANCES, STEPS, y=Y), rng=1).ok


def test_an_array_whose_bounds_would_move_is_refused():
    joint = Joint(
        top=lambda: Uniform(0.5, 1),
        p=lambda top: Truncated(Beta(2, 2), upper=top, size=16),
        y=lambda p: Binomial(4, p),
    )
    with pytest.raises(GibbsError, match="whose bounds the others don't move"):
        one_chain(model_of(joint, [Collapse("top", over="p")], y=Y), 1)
