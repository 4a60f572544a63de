"""Stein's loss."""

import numpy as np

from gibbs.course import WriteRule

exercise = WriteRule(
    "Stein's loss.\nWith r = decision / value, the loss is r - log r - 1. Write the Bayes rule.",
    level=3,
    loss=lambda value, decision: decision / value - np.log(decision / value) - 1,
    solution="1 / np.mean(1 / draws)",
)
