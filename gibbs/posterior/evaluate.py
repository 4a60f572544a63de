"""Apply a function of one draw to every draw."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from gibbs.errors import GibbsError, reason
from gibbs.model.formula import Formula
from gibbs.model.state import listed
from gibbs.types import Array, Values


def at_each_draw(formula: Formula, draws: Values, data: Values, shape: tuple[int, int]) -> Array:
    """The function's value at each draw, with shape (chains, draws, ...).

    It is called once for each draw. Handing it many at once would be quicker, but NumPy then gives `+` of two
    conditions, and much else, another meaning.
    """
    chains = []
    for chain in range(shape[0]):
        columns = [_each(draws[n][chain]) if n in draws else itertools.repeat(data[n]) for n in formula.names]
        results = []
        try:
            with np.errstate(all="ignore"):
                for inputs in itertools.islice(zip(*columns) if columns else itertools.repeat(()), shape[1]):  # noqa: B905
                    results.append(formula.function(*inputs))
        except Exception as error:
            shown = listed(dict(zip(formula.names, inputs, strict=True)))
            raise GibbsError(f"The function failed on a draw. {reason(error)} Inputs: {shown}.") from error
        chains.append(_stacked(results))
    return _stacked(chains)


def _each(draws: Array) -> Iterable[Any]:
    """One chain's draws as functions see them: Python numbers, or read-only arrays."""
    each: Iterable[Any] = draws if draws.ndim > 1 else draws.tolist()
    return each


def _stacked(results: list[Any]) -> Array:
    try:
        stacked = np.array(results)
        if stacked.dtype.kind != "c":
            return stacked if stacked.dtype.kind in "bif" else np.array([np.asarray(r) + 0.0 for r in results], float)
    except ValueError, TypeError, OverflowError:
        pass
    raise GibbsError("The function must return a real number, or an array of one shape, for each draw.")
