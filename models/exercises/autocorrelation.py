"""How a correlation slows the chain."""

from gibbs.course import Compute

from ..bivariate import BivariateNormal

exercise = Compute(
    "How slow is the chain?\nSet `lag1` and `lag3` to the correlation between draws of x one and three sweeps apart.",
    level=1,
    model=BivariateNormal,
    vary=lambda rng: {"rho": rng.integers(70, 91) / 100},
    # A default run's Monte Carlo error is at most 0.007.
    answers=lambda model: {f"lag{k}": (model.rho ** (2 * k), 0.03) for k in (1, 3)},
)
