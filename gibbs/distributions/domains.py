"""The ranges that parameters may take."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from gibbs.errors import ParameterError, element, show

LARGEST = sys.float_info.max


class Domain(NamedTuple):
    """The numbers from `low` to `high` inclusive, in an array with at least `axes` axes."""

    description: str
    low: float
    high: float
    whole: bool = False
    axes: int = 0

    def checked(self, value: Any, family: str, name: str) -> Any:
        """The value as a float or a float array, or an error that points at the bad entry."""
        if type(value) in (float, int) and self.low <= value <= self.high and not (self.whole or self.axes):
            return float(value)
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" and not isinstance(value, int):
            raise ParameterError(f"{family}: {name} must be a number or an array of numbers, not {show(value)}.")
        array = array.astype(float, copy=False)
        if array.ndim < self.axes:
            kind = "a vector" if self.axes == 1 else "a matrix"
            raise ParameterError(f"{family}: {name} must be {kind}, but it has shape {array.shape}.")
        good = (self.low <= array) & (array <= self.high)
        if self.whole:
            good &= array == np.floor(array)
        if not good.all():
            index = tuple(np.argwhere(~good)[0])
            raise ParameterError(
                f"{family}: {name} must be {self.description}, but {element(name, index)} = {show(array[index])}."
            )
        return array if array.ndim else float(array)


REAL = Domain("finite", -LARGEST, LARGEST)
BOUND = Domain("a number or infinite", -math.inf, math.inf)
POSITIVE = Domain("positive and finite", math.ulp(0.0), LARGEST)
NON_NEGATIVE = Domain("finite and not negative", 0.0, LARGEST)
PROBABILITY = Domain("between 0 and 1", 0.0, 1.0)
LOG_WEIGHT = Domain("finite or -inf", -math.inf, LARGEST)
# Counts are 64-bit integers, which end at 9.2e18.
COUNT = Domain("a whole number from 0 to 1e18", 0.0, 1e18, whole=True)
MEAN_COUNT = Domain("between 0 and 1e18", 0.0, 1e18)
INTEGER = Domain("a whole number", -1e18, 1e18, whole=True)


def vector(domain: Domain) -> Domain:
    """A vector of such numbers, or a stack of vectors."""
    return domain._replace(axes=1)


MATRIX = REAL._replace(axes=2)
