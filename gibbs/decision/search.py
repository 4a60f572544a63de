"""The Bayes rule for any loss, by minimising the posterior risk numerically."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from gibbs.decision import diagnostics
from gibbs.decision.rules import Decision
from gibbs.errors import GibbsError

LossAt = Callable[[Any, float], Any]  # (values, decision) to the loss at each value


def for_arrays(loss: LossAt, values: Any) -> LossAt:
    """The loss as it is if it takes an array of values, or else applied to one value at a time."""

    def one_by_one(values: Any, decision: float) -> Any:
        return np.array([_or_nan(loss, value, decision) for value in values.tolist()], float)

    some = np.quantile(values, np.linspace(0, 1, 11), method="nearest")
    with np.errstate(all="ignore"):
        expected = one_by_one(some, float(some[5]))
        try:
            result = loss(some, float(some[5]))
        except (ValueError, TypeError):
            return one_by_one
    agrees = np.shape(result) == some.shape and np.allclose(result, expected, atol=0, equal_nan=True)
    return loss if agrees else one_by_one


def _or_nan(loss: LossAt, value: float, decision: float) -> Any:
    """NaN marks a decision where the loss is not defined, such as the log of a negative number."""
    try:
        return loss(value, decision)
    except (ArithmeticError, ValueError):
        return math.nan


def minimise(loss: LossAt, x: Any) -> Decision:
    """The decision with the least average loss. Its error comes from resampling batches of the draws."""
    loss = for_arrays(loss, x)
    with np.errstate(all="ignore"):
        best = _best(loss, x.ravel(), 1e-8)
        if x.shape[1] < diagnostics.LEAST_DRAWS:
            return best, math.nan
        parts = diagnostics.batches(x)
        spread = math.sqrt(np.mean([(_best(loss, part, 1e-3) - best) ** 2 for part in parts[:: len(parts) // 8]]))
        grid = best + spread * np.sinh(np.linspace(-3, 3, 41)) / 5  # finest in the middle
        curves = np.array([[_risk(loss, part, decision) for decision in grid] for part in parts])
    usable = np.isfinite(curves).all(axis=0)
    return best, diagnostics.spread_of_minimum(curves[:, usable], grid[usable])


def _risk(loss: LossAt, values: Any, decision: float) -> float:
    risk = float(np.mean(loss(values, float(decision))))
    return math.inf if math.isnan(risk) else risk


def _best(loss: LossAt, values: Any, precision: float) -> float:
    """Scan the range of the draws, walk downhill (beyond them if need be), then refine."""
    risk = functools.cache(lambda decision: _risk(loss, values, decision))
    ordered = np.sort(values)
    few = ordered[len(values) // 1000 :: max(1, len(values) // 500)]  # they stand for all, in the scan
    grid = sorted({float(ordered[int(i)]) for i in np.linspace(0, len(values) - 1, 65 if precision < 1e-5 else 17)})
    step = (grid[-1] - grid[0]) / 8 or 1.0
    at = int(np.argmin([_risk(loss, few, decision) for decision in grid]))
    for _ in range(200):
        if at == 0:
            grid, at, step = [grid[0] - step, *grid], 1, 2 * step
        if at == len(grid) - 1:
            grid, step = [*grid, grid[-1] + step], 2 * step
        lowest = min((at, at - 1, at + 1), key=lambda i: risk(grid[i]))
        if lowest == at:
            break
        at = lowest
    else:
        raise GibbsError("The posterior risk keeps falling as the decision grows in size. Check the loss's sign.")
    if not math.isfinite(risk(grid[at])):
        raise GibbsError("The loss is NaN or infinite at some draws, whatever the decision. Check its formula.")
    centre, low, high = grid[at], grid[at - 1], grid[at + 1]
    found = scipy.optimize.minimize_scalar(
        lambda offset: min(risk(centre + offset), 1e300),
        bounds=(low - centre, high - centre),
        method="bounded",
        options={"xatol": precision * (high - low)},
    )
    return float(centre + found.x) if found.fun < risk(centre) else centre
