"""A predictive probability."""

from gibbs.course import Compute

from ..visitors import Visitors, more_than


def answers(model: Visitors) -> dict[str, tuple[float, float]]:
    theta, p = model.exact_posterior()
    return {"rush": (p @ more_than(model.visitors[0] + 30, 7 * theta), 0.015)}  # a default run's error is 0.003


exercise = Compute(
    "The chance of a rush.\nSet `rush` to the probability that next week beats the counted one by more than 30.",
    level=2,
    model=Visitors,
    vary=lambda rng: {"visitors": [rng.integers(200, 600)], "a": rng.integers(1, 5)},
    answers=answers,
)
