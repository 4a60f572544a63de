"""Bayes estimates under two losses."""

from gibbs.course import Compute

from ..visitors import Visitors

exercise = Compute(
    "Next week's visitors, under two losses.\nSet `squared` and `theta3` to the Bayes estimates of next_week.",
    level=1,
    model=Visitors,
    vary=lambda rng: {"visitors": [rng.integers(100, 400)], "b": rng.integers(2, 9)},
    # A default run's Monte Carlo error is at most 0.25.
    answers=lambda model: {loss: (model.exact()[f"mean_{loss}"], 1.4) for loss in ("squared", "theta3")},
)
