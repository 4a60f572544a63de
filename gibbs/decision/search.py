"""The Bayes rule for any loss, by minimising the posterior risk numerically."""

import functools
import math
from collections.abc import Callable

import numpy as np
import scipy

from gibbs.decision import diagnostics, tails
from gibbs.decision.rules import Decision
from gibbs.errors import GibbsError
from gibbs.types import Floats, Value

LossAt = Callable[[Floats | float, float], Floats]  # (values, decision) to the loss at each value
MOST_COMPARED = 50_000  # every draw of a default run; in a longer one, draws spaced evenly from least to greatest


def for_arrays(loss: LossAt, values: Floats, decision: float) -> Callable[[float], Floats]:
    """The loss at each value, as a function of the decision. Whether it takes arrays is tested once, at this one."""
    if _takes_arrays(loss, values, decision):
        return lambda other: 1.0 * loss(values, other)
    return functools.partial(_singly, loss, values)


def _singly(loss: LossAt, values: Floats, decision: float) -> Floats:
    """This is what a loss means, since it is written for one value."""
    return np.array([_or_nan(loss, value, decision) for value in values.ravel().tolist()], float).reshape(values.shape)


def _takes_arrays(loss: LossAt, values: Floats, decision: float) -> bool:
    """Whether the loss gives the same when it is handed all the values at once, which is far quicker."""
    try:
        result = loss(values, decision)
    except Exception:  # it needs one value at a time
        return False
    ranks = np.linspace(0, values.size - 1, min(values.size, MOST_COMPARED)).round().astype(int)
    some = values.argsort(axis=None)[ranks]
    expected = _singly(loss, values.flat[some], decision)
    return np.shape(result) == values.shape and np.allclose(np.ravel(result)[some], expected, 1e-9, 0, True)


def has_light_tails(loss: LossAt, x: Floats, decision: float) -> bool:
    """The risk's slope at its minimum is an average too, which a few wild draws must not decide."""
    step = float(np.subtract(*np.quantile(x, [0.75, 0.25]))) / 100
    with np.errstate(all="ignore"):
        above, below = (for_arrays(loss, x, near)(near) for near in (decision + step, decision - step))
        slopes = above - below
    return not np.isfinite(slopes).all() or tails.error_of_mean(slopes) != math.inf


def _or_nan(loss: LossAt, value: float, decision: float) -> Value:
    """NaN marks a decision where the loss is not defined, such as the log of a negative number."""
    try:
        return loss(value, decision)
    except ArithmeticError, ValueError:
        return math.nan


def minimise(loss: LossAt, x: Floats) -> Decision:
    """The decision with the least average loss. Its error comes from resampling batches of the draws."""
    with np.errstate(all="ignore"):
        some = np.quantile(x, np.linspace(0, 1, 11), method="nearest")
        best = _best(loss, x.ravel(), 1e-8) if _takes_arrays(loss, some, float(some[5])) else None
        if best is None or not _takes_arrays(loss, x.ravel(), best):
            loss = functools.partial(_singly, loss)
            best = _best(loss, x.ravel(), 1e-8)
        if x.shape[1] < diagnostics.LEAST_DRAWS:
            return best, math.nan
        parts = diagnostics.batches(x)
        spread = math.sqrt(np.mean([(_best(loss, part, 1e-3) - best) ** 2 for part in parts[:: len(parts) // 8]]))
        grid = best + spread * np.sinh(np.linspace(-3, 3, 41)) / 5  # finest in the middle
        curves = np.array([[_risk(loss, part, decision) for decision in grid] for part in parts])
    usable = np.isfinite(curves).all(axis=0)
    return best, diagnostics.spread_of_minimum(curves[:, usable], grid[usable])


def _risk(loss: LossAt, values: Floats, decision: float) -> float:
    risk = float(np.mean(loss(values, float(decision))))
    return math.inf if math.isnan(risk) else risk


def _best(loss: LossAt, values: Floats, precision: float) -> float:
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
