"""The lines along which `Slice` and `Metropolis` move a number.

A value that stands for many, as an integer or a draw clamped at the edge of floating point does, gets a whole
stretch of its line.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gibbs.distributions.numerics import ALMOST_ONE, CEILING, FLOOR, HUGE, TINY

# Three functions: value to point, point to value, and the log Jacobian at a point.
Line = tuple[Callable[[float, np.random.Generator], float], Callable[[float], float], Callable[[float], float]]

WALL = math.log(CEILING)  # beyond ±WALL on the log scale, as far again stands for the tail
TOP = -math.log1p(-ALMOST_ONE)  # likewise for the log odds of a probability near 1


def _to_log(x: float, rng: np.random.Generator) -> float:
    if FLOOR < x < CEILING:
        return math.log(x)
    return (WALL if x > 1 else -WALL) * (1 + rng.random())


def _from_log(point: float) -> float:
    return math.exp(point) if abs(point) < WALL else HUGE if point > 0 else TINY


def _log_jacobian(point: float) -> float:
    if abs(point) < WALL:
        return point
    return math.log(_from_log(point) / WALL) if abs(point) < 2 * WALL else -math.inf


def _to_log_odds(x: float, rng: np.random.Generator) -> float:
    return _to_log(x / (1 - x), rng) if x < ALMOST_ONE else TOP * (1 + rng.random())


def _from_log_odds(point: float) -> float:
    return min(1 / (1 + math.exp(-point)), ALMOST_ONE) if point > -WALL else TINY


def _log_odds_jacobian(point: float) -> float:
    if point <= -WALL:
        return _log_jacobian(point)
    if point >= TOP:
        return -TOP - math.log(TOP) if point < 2 * TOP else -math.inf
    x = _from_log_odds(point)
    return math.log(x * (1 - x))


REALS: Line = (lambda x, rng: x, lambda point: float(point), lambda point: 0.0)
LOGS: Line = (_to_log, _from_log, _log_jacobian)
LOG_ODDS: Line = (_to_log_odds, _from_log_odds, _log_odds_jacobian)
INTEGERS: Line = (
    lambda x, rng: x + rng.random(),
    lambda point: math.floor(min(max(point, -1e18), 1e18)),
    lambda point: 0.0,
)


def line_for(discrete: bool, lower: ArrayLike, upper: ArrayLike) -> Line:
    """The line for a variable with these bounds."""
    if discrete:
        return INTEGERS
    if np.all(np.greater_equal(lower, 0) & np.equal(upper, math.inf)):
        return LOGS
    return LOG_ODDS if np.all(np.equal(lower, 0) & np.equal(upper, 1)) else REALS
