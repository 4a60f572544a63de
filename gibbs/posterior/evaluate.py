"""Apply a function of one draw to every draw."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gibbs.errors import GibbsError
from gibbs.model.fields import read_only
from gibbs.model.formula import Formula
from gibbs.model.graph import Values, reason

BLOCK = 2**14  # draws at a time


def over_draws(formula: Formula, draws: Values, data: Values, shape: tuple[int, int]) -> Any:
    """The function's value at each draw, with shape (chains, draws, ...).

    A function is written for one draw. Most also work on many at once, along a last axis, which is far
    quicker; that result is used if it agrees with the plain one wherever they are compared.
    """
    count = shape[0] * shape[1]
    flat = {n: draws[n].reshape(count, *draws[n].shape[2:]) for n in formula.reads if n in draws}
    with np.errstate(all="ignore"):
        some = np.unique(np.linspace(0, count - 1, 37).astype(int))
        result = None
        if _agree(_together(formula, flat, data, some), one_by_one(formula, flat, data, some)):
            blocks = [_together(formula, flat, data, slice(i, min(i + BLOCK, count))) for i in range(0, count, BLOCK)]
            result = None if any(block is None for block in blocks) else np.concatenate(blocks)
        if result is not None:
            rows = [array.reshape(count, -1) for array in (result, *flat.values()) if array.size]
            ends = np.unique([find(row) // row.shape[1] for row in rows for find in (np.argmin, np.argmax)])
            result = result if _agree(result[ends], one_by_one(formula, flat, data, ends)) else None
        if result is None:
            result = one_by_one(formula, flat, data, range(count))
    return result.reshape(*shape, *result.shape[1:])


def one_by_one(formula: Formula, flat: Values, data: Values, rows: Iterable[int]) -> Any:
    """Call the function on each of these draws, and stack the results."""
    values, results = dict(data), []
    for row in rows:
        for name, array in flat.items():
            values[name] = array[row] if array.ndim > 1 else array.item(row)
        try:
            results.append(formula.at(values))
        except Exception as error:
            raise GibbsError(
                f"The function failed on a draw. {reason(error)} Inputs: {formula.inputs(values)}."
            ) from error
    try:
        stacked = np.array(results)
        return stacked if stacked.dtype.kind in "bif" else np.array([np.asarray(r) + 0.0 for r in results], float)
    except (ValueError, TypeError, OverflowError):
        raise GibbsError("The function must return a number, or an array of one shape, for each draw.") from None


class _Stacked(np.ndarray):
    """Many draws along the last axis. It refuses the operations that could mix one draw with another."""

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise TypeError("not elementwise")
        return np.asarray(ufunc(*(x.view(np.ndarray) if isinstance(x, _Stacked) else x for x in inputs))).view(_Stacked)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in (np.where, np.clip):
            raise TypeError("not elementwise")
        return function(*map(np.asarray, args), **options).view(_Stacked)


def _together(formula: Formula, flat: Values, data: Values, rows: Any) -> Any:
    count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
    stacked = {name: read_only(np.moveaxis(array[rows], 0, -1).view(_Stacked)) for name, array in flat.items()}
    try:
        result = np.asarray(formula.at(data | stacked))
    except Exception:  # it needs one draw at a time
        return None
    return np.moveaxis(result, -1, 0) if result.shape[-1:] == (count,) and result.dtype.kind in "bif" else None


def _agree(quick: Any, plain: Any) -> bool:
    return quick is not None and quick.shape == plain.shape and np.allclose(quick, plain, 1e-10, 0, equal_nan=True)
