"""A marginal likelihood."""

import numpy as np
import scipy

from gibbs.course import Compute

from ..visitors import Visitors


def answers(model: Visitors) -> dict[str, tuple[float, float]]:
    """With λ integrated out, θ has a Lomax prior."""
    theta = np.linspace(1, 150, 3000)
    joint = scipy.stats.poisson.pmf(model.visitors[0], 7 * theta) * scipy.stats.lomax.pdf(theta, model.a, scale=model.b)
    return {"log_evidence": (np.log(np.trapezoid(joint, theta)), 0.02)}


exercise = Compute(
    "How surprising was the week?\nSet `log_evidence` to the log of the marginal likelihood of the count.",
    level=2,
    model=Visitors,
    vary=lambda rng: {"visitors": [rng.integers(200, 600)], "b": rng.integers(2, 40)},
    answers=answers,
)
