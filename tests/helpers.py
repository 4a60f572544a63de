"""What several test files share."""

import itertools
import warnings

import numpy as np

import gibbs
from gibbs import Conditional, Exponential, Gamma, Joint, Normal, Poisson
from gibbs.decision.diagnostics import ess_and_rhat
from gibbs.engine.run import Run, Settings

# Monte Carlo comparisons allow this many standard errors: a chance of 7e-6 each to fail wrongly.
Z = 4.5


def assert_near(estimate, expected, slack=0.0):
    """`slack` is for the rounding or quadrature error in the expected value."""
    error = np.abs(estimate.value - np.asarray(expected))
    assert np.all(error <= Z * estimate.mcse + slack), f"{estimate} is not {expected}"


def on_both_paths(model, **settings):
    """Check that a short run gives the same draws on both paths; then return a compiled run."""
    short = settings | {"draws": 20, "burn": 10, "rng": 5}
    python, compiled = (gibbs.sample(model, compile=path, **short) for path in (False, True))
    assert compiled.compiled and not python.compiled
    for name in python:
        np.testing.assert_allclose(compiled[name], python[name], rtol=1e-6, atol=1e-9, err_msg=name)
    return gibbs.sample(model, compile=True, **{"rng": 1} | settings)


def one_chain(model, draws, burn=300, **settings):
    """A seeded run in Python."""
    return gibbs.sample(model, draws=draws, burn=burn, **{"chains": 1, "rng": 1, "compile": False} | settings)


def assert_means(series, expected, least_ess):
    """`series` has a row for each draw. The floor on ESS keeps a stuck chain from passing by its wide error."""
    columns = np.reshape(series, (len(series), -1)).T.astype(float)
    ess = np.array([ess_and_rhat(column[None])[0] for column in columns])
    assert ess.min() >= least_ess, f"the ESS is only {ess.min():.0f}"
    with warnings.catch_warnings(action="ignore", category=gibbs.ConvergenceWarning):
        for column, value in zip(columns, np.broadcast_to(np.ravel(expected), len(columns)), strict=True):
            assert_near(posterior_of(x=column[None]).mean("x"), value)


def assert_matches_grid(posterior, log_density, least_ess, **axes):
    """Compare the means, variances and covariances of some numbers with quadrature."""
    mean_of = grid_means(log_density, **axes)
    means = {name: mean_of(lambda name=name, **grid: grid[name]) for name in axes}
    centred = {name: posterior[name][0] - means[name] for name in axes}
    assert_means(np.column_stack([*centred.values()]), 0, least_ess)
    for pair in itertools.combinations_with_replacement(axes, 2):
        covariance = mean_of(lambda pair=pair, **grid: np.prod([grid[name] - means[name] for name in pair], axis=0))
        assert_means(centred[pair[0]] * centred[pair[1]], covariance, least_ess / 4)


def assert_tuning_stops(model):
    """After the burn-in, a step is one fixed kernel: from the same values and seed, it goes to the same place."""

    def next_values(posterior, like):
        plan, values = posterior.run.plan, posterior.run.chains[0].values
        state = plan.graph.state(values | {name: like.run.chains[0].values[name] for name in plan.graph.unknowns})
        moves = (update(state, np.random.default_rng(seed), False) for seed in range(5) for update in plan.updates)
        return np.concatenate([np.ravel(value) for move in moves for value in move.values()])

    tuned, later, untuned = one_chain(model, 1, burn=50), one_chain(model, 60, burn=50), one_chain(model, 1, burn=0)
    np.testing.assert_array_equal(next_values(later, tuned), next_values(tuned, tuned))
    assert not np.array_equal(next_values(untuned, tuned), next_values(tuned, tuned))


def assert_same_when_compiled(model):
    """The burn-in is long enough for a block to fit its covariance."""
    python, compiled = (one_chain(model, 20, burn=25, compile=path) for path in (False, True))
    assert compiled.compiled and not python.compiled
    for name in python:
        np.testing.assert_allclose(compiled[name], python[name], rtol=1e-6, atol=1e-9, err_msg=name)


def grid_means(log_density, **axes):
    """Posterior means by the trapezoid rule, on a grid that covers the mass. Gives a function of functions."""
    grids = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    logs = log_density(**grids)
    weights = np.exp(logs - logs.max())
    return lambda function: float(np.sum(function(**grids) * weights) / weights.sum())


class Store(gibbs.Model):
    week1: int = 500

    joint = Joint(
        lam=lambda: Gamma(shape=2, rate=4),
        theta=lambda lam: Exponential(rate=lam),
        week1=lambda theta: Poisson(7 * theta),
        week2=lambda theta: Poisson(7 * theta),
    )
    conditionals = [
        Conditional("theta", lambda week1, week2, lam: Gamma(shape=week1 + week2 + 1, rate=lam + 14)),
        Conditional("lam", lambda theta: Gamma(shape=3, rate=theta + 4)),
        Conditional("week2", lambda theta: Poisson(7 * theta)),
    ]


BIVARIATE = [
    Conditional("x", lambda y, rho: Normal(mean=rho * y, var=1 - rho**2)),
    Conditional("y", lambda x, rho: Normal(mean=rho * x, var=1 - rho**2)),
]


def bivariate(rho=0.8, **settings):
    return gibbs.sample(BIVARIATE, **{"data": {"rho": rho}, "start": {"x": 0.0, "y": 0.0}, "rng": 1} | settings)


def model_of(joint, conditionals=None, **fields):
    """A model from its parts, for tests that vary them."""
    namespace = {"__annotations__": dict.fromkeys(fields, object), "joint": joint, "conditionals": conditionals}
    return type("Example", (gibbs.Model,), namespace | fields | {"__module__": __name__})()


def posterior_of(**draws):
    chains, count = next(iter(draws.values())).shape[:2]
    return gibbs.Posterior(Run(Settings(count, 0, 1, chains, "fixed", None), draws))
