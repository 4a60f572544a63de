"""Continuous sequences against dense linear algebra and quadrature."""

import numpy as np
import pytest
from helpers import assert_means, assert_same_when_compiled, assert_tuning_stops, grid_means, model_of, one_chain
from scipy import stats

import gibbs
from gibbs import (
    Draw,
    Factor,
    Flat,
    Gamma,
    Joint,
    Laplace,
    LogNormal,
    Markov,
    MultivariateNormal,
    Normal,
    Poisson,
    Smoother,
    Uniform,
)

Y, COUNTS = np.array([0.3, 1.1, 0.2, -0.9, -0.4, 0.8]), np.array([1, 0, 4, 7, 2, 3])
F, Q, T = np.array([[0.5, 0.6], [-0.2, 0.9]]), np.array([[1, 0.4], [0.4, 0.5]]), np.arange(6)


def standard():
    return Normal(mean=0, sd=1)


def sequence(step, first=standard, length=6):
    return Markov(first=first, step=step, length=length)


def prior_cov(F, Q, first):
    """Of six stacked states, each F times the last plus noise."""
    spread = np.linalg.inv(np.eye(6 * len(F)) - np.kron(np.eye(6, k=-1), F))
    return spread @ (np.kron(np.diag(T > 0), Q) + np.kron(np.diag(T == 0), first)) @ spread.T


def assert_normal(draws, cov, H, y, noise):
    """The draws must be those of x ~ N(0, cov), given y ~ N(Hx, noise)."""
    H, y = H[~np.isnan(y)], y[~np.isnan(y)]
    gain = cov @ H.T @ np.linalg.inv(H @ cov @ H.T + noise * np.eye(len(y)))
    x, cov = draws.reshape(len(draws), -1) - gain @ y, cov - gain @ H @ cov
    assert_means(np.column_stack([x, x**2, x[:, 1:] * x[:, :-1]]), [*0 * x[0], *np.diag(cov), *np.diag(cov, 1)], 500)


def noisy(x):
    return Normal(mean=x, sd=0.5)


WALK = Joint(x=sequence(lambda previous: Normal(mean=0.8 * previous, sd=1)), y=noisy)
VECTOR = Joint(
    x=sequence(
        lambda previous: MultivariateNormal(mean=previous @ F.T, cov=Q),
        lambda: MultivariateNormal(mean=np.zeros(2), cov=np.eye(2)),
    ),
    y=lambda x: noisy(x[:, 0]),
)
ROW = Joint(
    x=sequence(lambda previous: Normal(mean=np.diag(F) * previous, sd=1), lambda: Normal(mean=0, sd=1, size=2)), y=noisy
)
LINEAR = {  # the joint, y, the prior covariance of x, and H
    "scalar": (WALK, Y, prior_cov([[0.8]], 1, 1), np.eye(6)),
    "gaps": (WALK, np.where(np.isin(T, (1, 4, 5)), np.nan, Y), prior_cov([[0.8]], 1, 1), np.eye(6)),
    "vector": (VECTOR, Y, prior_cov(F, Q, np.eye(2)), np.eye(12)[::2]),
    "row": (ROW, np.column_stack([Y, -Y]), prior_cov(np.diag(np.diag(F)), np.eye(2), np.eye(2)), np.eye(12)),
}


@pytest.mark.parametrize("name", LINEAR)
def test_linear_gaussian_states_are_drawn_exactly(name):
    joint, y, cov, H = LINEAR[name]
    posterior = one_chain(model_of(joint, y=y), 1000, burn=0)
    assert list(posterior.updates.values()) == ["Smoother"]
    assert_normal(posterior["x"][0], cov, H, y.ravel(), 0.25)


def test_a_level_and_its_slope_move_together():
    joint = Joint(
        slope=sequence(lambda previous: Normal(mean=previous, sd=0.3)),
        x=sequence(lambda previous, t, slope: Normal(mean=previous + slope[t - 1], sd=0.01)),
        y=noisy,
    )
    posterior = one_chain(model_of(joint, y=Y), 1000, burn=0)
    cov = prior_cov(np.array([[1, 1], [0, 1]]), np.diag([0.01, 0.3]) ** 2, np.eye(2))
    assert_normal(np.stack([posterior["x"][0], posterior["slope"][0]], axis=-1), cov, np.eye(12)[::2], Y, 0.25)


SPELLINGS = [
    lambda previous, s: MultivariateNormal(mean=previous @ F.T, cov=np.diag([s**2, 0.5])),
    lambda previous, s: MultivariateNormal(mean=previous @ F.T, cov=[[s**2, 0], [0, 1]]),
    lambda previous, s: MultivariateNormal(mean=previous @ F.T, cov=np.array([[s**2, 0], [0, 1]])),
]


@pytest.mark.parametrize("step", SPELLINGS)
def test_a_covariance_may_be_written_as_a_list(step):
    joint = VECTOR.replace(s=lambda: Uniform(0, 1), x=sequence(step, VECTOR.entries["x"].first))
    assert gibbs.derive(model_of(joint, y=Y), "x")["x"].python == 'Smoother("x")'


def test_censored_data_with_gaps_keep_the_smoother():
    joint = WALK.replace(y=lambda x: gibbs.Censored(noisy(x), lower=-0.9))
    assert gibbs.derive(model_of(joint, y=np.where(T == 5, np.nan, Y)), "x")["x"].python == 'Smoother("x")'


def test_gaps_in_an_observed_sequence():
    x = one_chain(model_of(Joint(x=WALK.entries["x"]), x=np.where(T == 2, np.nan, Y)), 1000, burn=0)["x"][0, :, 2]
    mean = 0.8 * (Y[1] + Y[3]) / 1.64
    assert_means(np.column_stack([x, (x - mean) ** 2]), [mean, 1 / 1.64], 500)


def test_a_step_too_small_for_the_precision_matrix():
    joint = Joint(x=sequence(lambda previous: Normal(mean=previous, sd=1e-10)), y=noisy)
    assert_normal(one_chain(model_of(joint, y=Y), 1000, burn=5)["x"][0], np.ones((6, 6)), np.eye(6), Y, 0.25)


def test_a_long_walk_that_was_written_as_a_factor():
    joint = Joint(x=lambda: Flat(size=40), walk=lambda x: Factor(-np.sum(np.diff(x) ** 2) / 2), y=noisy)
    y, D = np.resize(Y, 40), np.diff(np.eye(40), axis=0)
    posterior = one_chain(model_of(joint, y=y), 500, burn=0)
    assert posterior.updates == {"x": "Smoother"}
    assert_means(posterior["x"][0, :, ::8], np.linalg.solve(D.T @ D + 4 * np.eye(40), 4 * y)[::8], 250)


SMALL = Joint(s=lambda: Uniform(0, 1), x=sequence(lambda previous, s: Normal(mean=previous, sd=s)), y=noisy)


def test_a_small_variance_mixes():
    y = np.where(T == 5, np.nan, Y / 10)

    def log_density(s):
        cov = 1 + np.minimum.outer(T, T)[:5, :5] * s[:, None, None] ** 2 + np.eye(5) / 4
        return -(np.linalg.slogdet(cov)[1] + np.linalg.inv(cov) @ y[:5] @ y[:5]) / 2

    mean = grid_means(log_density, s=np.linspace(0.0005, 0.9995, 1000))
    assert_means(one_chain(model_of(SMALL, y=y), 600, burn=110)["s"][0], mean(lambda s: s), 250)


GRID = np.linspace(-7, 7, 561)
OTHERS = {  # a step; and its log density for a move from a to b, on the log scale if it is positive
    "normal": (lambda previous, s: Normal(mean=0.7 * previous, sd=s), lambda a, b, s: stats.norm.logpdf(b, 0.7 * a, s)),
    "curve": (
        lambda previous, s: Normal(mean=2 * np.tanh(previous), sd=s),
        lambda a, b, s: stats.norm.logpdf(b, 2 * np.tanh(a), s),
    ),
    "laplace": (lambda previous, s: Laplace(loc=previous, scale=s), lambda a, b, s: stats.laplace.logpdf(b, a, s)),
    "log-normal": (
        lambda previous, s: LogNormal(meanlog=0.7 * np.log(previous), sdlog=s),
        lambda a, b, s: stats.norm.logpdf(b, 0.7 * a, s),
    ),
    "gamma": (
        lambda previous, s: Gamma(shape=s**-2, scale=previous * s**2),
        lambda a, b, s: stats.loggamma.logpdf(b - a - 2 * np.log(s), s**-2),
    ),
}


def under_counts(name):
    step, positive = OTHERS[name][0], name in ("log-normal", "gamma")
    x = sequence(step, lambda: LogNormal(meanlog=0, sdlog=1)) if positive else sequence(step)
    y = (lambda x: Poisson(x)) if positive else lambda x: Poisson(np.exp(x))
    return model_of(Joint(s=lambda: Uniform(0.3, 1.2), x=x, y=y), y=COUNTS), np.log if positive else np.asarray


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_any_other_sequence_matches_a_filter_on_a_grid(name):
    model, to_grid = under_counts(name)
    evidence, spreads, weights = stats.poisson.pmf(COUNTS[:, None], np.exp(GRID)), np.linspace(0.31, 1.19, 45), []
    for s in spreads:
        kernel, filtered = np.exp(OTHERS[name][1](GRID[:, None], GRID, s)), stats.norm.pdf(GRID) * evidence[0]
        for row in evidence[1:]:
            filtered = filtered @ kernel * row
        weights.append(filtered)
    weights = np.array(weights) / np.sum(weights)
    assert_same_when_compiled(model)
    posterior = one_chain(model, 30_000, compile=True)
    last = to_grid(posterior["x"][0, :, -1])
    expected = [spreads @ weights.sum(axis=1), weights.sum(axis=0) @ GRID, weights.sum(axis=0) @ GRID**2]
    assert_means(np.column_stack([posterior["s"][0], last, last**2]), expected, 1000)
    assert posterior.updates["x"] == ("Metropolis" if name == "laplace" else "Smoother")
    assert gibbs.check(model, rng=1).ok


def test_a_general_step_moves_every_second_element_at_once():
    model = model_of(WALK, [gibbs.Metropolis("x")], y=Y)
    posterior = one_chain(model, 1500, burn=100)
    assert posterior.run.plan.updates[0].colouring.colours.tolist() == [0, 1, 0, 1, 0, 1]
    cov = prior_cov([[0.8]], 1, 1)
    assert_means(posterior["x"][0], cov @ np.linalg.solve(cov + np.eye(6) / 4, Y), 100)


def test_gaps_of_one_colour_in_a_series_of_counts():
    y = sequence(lambda previous: Poisson(1 + previous), lambda: Poisson(1))
    posterior = one_chain(model_of(Joint(y=y), y=np.where(np.isin(T, (1, 3)), np.nan, COUNTS)), 1000, burn=50)
    values = np.arange(40)
    weights = [
        stats.poisson.pmf(values, 1 + COUNTS[t - 1]) * stats.poisson.pmf(COUNTS[t + 1], 1 + values) for t in (1, 3)
    ]
    assert_means(posterior["y"][0][:, [1, 3]], [np.average(values, weights=one) for one in weights], 80)


@pytest.mark.slow
def test_tuning_stops():
    assert_tuning_stops(under_counts("normal")[0])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gaps", "vector"])
def test_it_is_the_same_when_compiled(name):
    assert_same_when_compiled(model_of(LINEAR[name][0], y=LINEAR[name][1]))


@pytest.mark.slow
@pytest.mark.parametrize("backward", [True, False])
def test_the_check_finds_a_missing_backward_pass(backward):
    def by_hand(rng, y):
        mean, variance, filtered, x = 0.0, 1.0, [], []
        for one in y:
            c = 1 / (1 / variance + 4)
            filtered.append((c * (mean / variance + 4 * one), c))
            mean, variance = 0.8 * filtered[-1][0], 0.64 * c + 1
        for m, c in reversed(filtered):
            precision, potential = (1 / c + 0.64, m / c + 0.8 * x[-1]) if x and backward else (1 / c, m / c)
            x.append(rng.normal(potential / precision, precision**-0.5))
        return np.array(x[::-1])

    assert gibbs.check(model_of(WALK, [Draw("x", by_hand)], y=Y), rng=1).ok == backward


def test_it_refuses_what_is_not_a_sequence():
    with pytest.raises(gibbs.GibbsError, match="not a sequence"):
        gibbs.sample(model_of(Joint(x=standard, y=noisy), [Smoother("x")], y=Y))
    with pytest.raises(gibbs.GibbsError, match="Use Smoother"):
        gibbs.sample(model_of(WALK, [gibbs.Newton("x")], y=Y))
