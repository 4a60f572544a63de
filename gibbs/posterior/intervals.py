"""Credible intervals from draws."""

import warnings
from collections.abc import Callable

import numpy as np

from gibbs.errors import GibbsError, show
from gibbs.types import Floats

Ends = tuple[float, float]


def interval_rule(level: float, kind: str) -> Callable[[Floats], Ends]:
    """The function from draws to the ends of this kind of interval."""
    if not (isinstance(level, float) and 0 < level < 1):
        raise GibbsError(f"`level` must be between 0 and 1, such as 0.95, not {show(level)}.")
    if kind not in ("equal-tailed", "hdi"):
        raise GibbsError(f'`kind` must be "equal-tailed" or "hdi", not {show(kind)}.')
    return lambda x: _shortest(x, level) if kind == "hdi" else _equal_tailed(x, level)


def _equal_tailed(x: Floats, level: float) -> Ends:
    lower, upper = np.quantile(x, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
    return float(lower), float(upper)


def _shortest(x: Floats, level: float) -> Ends:
    ordered, span = np.sort(x, axis=None), int(level * x.size)
    first = np.argmin(ordered[span:] - ordered[: x.size - span])
    lower, upper = float(ordered[first]), float(ordered[first + span])
    pieces = _densest_pieces(ordered, level)
    step = float(np.all(ordered % 1 == 0))  # a whole number has a width of its own
    if len(pieces) > 1 and sum(high - low + step for low, high in pieces) < 0.8 * (upper - lower + step):
        listed = " and ".join(f"{low:.5g} to {high:.5g}" for low, high in pieces)
        warnings.warn(
            f"The posterior has several modes, so its {100 * level:g}% highest-density region is not one interval, "
            f"but about {listed}. The interval given is the shortest single one.",
            stacklevel=2,
        )
    return lower, upper


def _densest_pieces(ordered: Floats, level: float) -> list[Ends]:
    """Cut the sorted draws into blocks of equal count, keep the narrowest, and join those that nearly touch."""
    count = min(len(ordered) // 20, 400)
    if count < 20:
        return []
    edges = ordered[np.linspace(0, len(ordered) - 1, count + 1).astype(int)]
    kept = np.sort(np.argsort(np.diff(edges), kind="stable")[: int(level * count)])
    if not len(kept):
        return []
    lows, highs = edges[kept], edges[kept + 1]
    least = max(0.15 * (highs[-1] - lows[0]), float(np.all(ordered % 1 == 0)))
    breaks = np.flatnonzero(lows[1:] - highs[:-1] > least)
    return list(zip(lows[[0, *(breaks + 1)]].tolist(), highs[[*breaks, -1]].tolist(), strict=True))
