"""Relative squared error."""

from gibbs.course import WriteRule

exercise = WriteRule(
    "Errors in proportion.\nThe loss is ((decision - value) / value)². Write the Bayes rule.",
    level=2,
    loss=lambda value, decision: (decision / value - 1) ** 2,
    solution="np.mean(1 / draws) / np.mean(1 / draws**2)",
)
