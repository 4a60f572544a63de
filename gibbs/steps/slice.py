"""`Slice`: Neal (2003), "Slice sampling", Annals of Statistics 31, figures 3 and 5."""

import numpy as np

from gibbs.distributions.numerics import where
from gibbs.model.density import Given
from gibbs.steps.general import General, LogDensity
from gibbs.types import Rng, Value


class Slice(General):
    """Update a variable by slice sampling from the joint. Its width is tuned during burn-in, never after."""

    evaluations = 6
    vectorised = True

    @staticmethod
    def move(
        log_f: LogDensity, given: Given, x0: Value, height: Value, w: Value, rng: Rng, size: int | None, tuning: bool
    ) -> tuple[Value, Value]:
        # The slice is where the log density is above y.
        y = height - rng.standard_exponential(size)

        # Figure 3: put an interval of width w round x0, and step each end out until it leaves the slice.
        m = 50 if tuning else 1000  # the most steps: a heavy tail needs many
        left: Value = x0 - w * rng.random(size)
        right = left + w
        j = np.floor(m * rng.random(size))
        k = m - 1 - j
        for i in range(m):
            grow = (i < j) & (y < log_f(left, given))
            if not np.any(grow):
                break
            left = left - w * grow
        for i in range(m):
            grow = (i < k) & (y < log_f(right, given))
            if not np.any(grow):
                break
            right = right + w * grow

        # Figure 5: draw from the interval, and shrink it towards x0 after each miss. After a hit, it closes on x1.
        for _ in range(200):
            x1 = left + (right - left) * rng.random(size)
            height1 = log_f(x1, given)
            hit = y < height1
            if np.all(hit):
                break
            left = where(hit | (x1 < x0), x1, left)
            right = where(hit | (x1 >= x0), x1, right)
        return where(hit, x1, x0), where(hit, height1, height)

    @staticmethod
    def tuned(scale: Value, jump: Value, sweeps: float) -> Value:
        """A running average of four times the jump."""
        return scale + (jump != 0) * (4 * np.abs(jump) - scale) / min(sweeps + 2, 30)
