"""A new observation is less certain than the mean."""

import numpy as np
import scipy

from gibbs.course import Compute

from ..midge import Midge


def answers(model: Midge) -> dict[str, tuple[float, float]]:
    """Given μ, τ integrates out, and a new length has a t distribution."""
    mu, shape = np.linspace(1, 2.6, 4000), model.a + len(model.y) / 2
    rate = model.b + np.sum((model.y[:, None] - mu) ** 2, axis=0) / 2
    weights = scipy.stats.norm.pdf(mu, model.mu0, model.sd0) * rate**-shape
    new = scipy.stats.t.sf(2.1, 2 * shape, mu, np.sqrt(rate / shape))
    # A default run's Monte Carlo error is at most 0.003 for the first, and 0.001 for the second.
    return {
        "mean_is_long": (weights @ (mu > 1.85) / weights.sum(), 0.015),
        "next_is_long": (weights @ new / weights.sum(), 0.005),
    }


exercise = Compute(
    "The next midge.\nSet `mean_is_long` to P(mu > 1.85), and `next_is_long` to P(a new wing's length > 2.1).",
    level=1,
    model=Midge,
    vary=lambda rng: {"y": (Midge().y - rng.integers(0, 6) / 100 + rng.normal(0, 0.01, 9)).round(2)},
    answers=answers,
)
