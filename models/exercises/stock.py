"""An asymmetric linear loss."""

import numpy as np

from gibbs.course import WriteRule

exercise = WriteRule(
    "How much to stock?\nEach unit short costs 3, and each unit left over costs 1. Write the Bayes rule.",
    level=1,
    loss=lambda value, decision: np.maximum(3 * (value - decision), decision - value),
    solution="np.quantile(draws, 0.75)",
)
