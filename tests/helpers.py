"""What several test files share."""

import numpy as np

import gibbs
from gibbs import Conditional, Exponential, Gamma, Joint, Normal, Poisson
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
