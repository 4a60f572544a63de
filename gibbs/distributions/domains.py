"""The ranges that parameters may take."""

import math
import sys
from typing import NamedTuple

import numpy as np

from gibbs.errors import ParameterError, element, show
from gibbs.types import Array, Bools, Shape, Value

LARGEST = sys.float_info.max
NUMBERS = (float, int)


class Domain(NamedTuple):
    """The numbers from `low` to `high` inclusive, in an array with at least `axes` axes."""

    description: str
    low: float
    high: float
    whole: bool = False
    axes: int = 0

    def holds(self, x: Value) -> bool | Bools:
        """Whether each number is in the range."""
        return inside(x, self.low, self.high, self.whole)

    def first_outside(self, array: Array) -> Shape | None:
        """The index of the first entry that is not, if any."""
        good = np.asarray(self.holds(array))
        return None if good.all() else tuple(np.argwhere(~good)[0])

    def checked(self, value: object, family: str, name: str) -> Value:
        """The value as a float or a float array, or an error that points at the bad entry."""
        if isinstance(value, NUMBERS) and not self.axes and self.holds(value):
            return float(value)
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" and not isinstance(value, int):
            raise ParameterError(f"{family}: {name} must be a number or an array of numbers, not {show(value)}.")
        array = array.astype(float, copy=False)
        if array.ndim < self.axes:
            kind = "a vector" if self.axes == 1 else "a matrix"
            raise ParameterError(f"{family}: {name} must be {kind}, but it has shape {array.shape}.")
        if (index := self.first_outside(array)) is not None:
            raise ParameterError(
                f"{family}: {name} must be {self.description}, but {element(name, index)} = {show(array[index])}."
            )
        return array if array.ndim else float(array)


def inside(x: Value, low: float, high: float, whole: bool) -> bool | Bools:
    """The one test of a range, for parameters and for new values."""
    fits = (low <= x) & (x <= high)
    return fits & (1.0 * x == np.floor(1.0 * x)) if whole else fits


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
