"""`Metropolis`: a normal random walk."""

import numpy as np

from gibbs.distributions.numerics import where
from gibbs.model.density import Given
from gibbs.steps.general import General, LogDensity
from gibbs.types import Rng, Value


class Metropolis(General):
    """Update a variable by random-walk Metropolis from the joint. It is tuned during burn-in, never after."""

    vectorised = True

    @staticmethod
    def move(
        log_f: LogDensity, given: Given, x0: Value, height: Value, w: Value, rng: Rng, size: int | None, tuning: bool
    ) -> tuple[Value, Value]:
        # Propose x1 ~ N(x0, w²), and accept it with probability min(1, f(x1) / f(x0)).
        x1 = x0 + w * rng.standard_normal(size)
        height1 = log_f(x1, given)
        log_u = -rng.standard_exponential(size)
        accepted = height1 > height + log_u
        return where(accepted, x1, x0), where(accepted, height1, height)

    @staticmethod
    def tuned(scale: Value, jump: Value, sweeps: float) -> Value:
        """Ever smaller changes, towards accepting 44% of the proposals (Roberts and Rosenthal 2009)."""
        return scale * np.exp(((jump != 0) - 0.44) * 3 / (sweeps + 10) ** 0.6)
