"""Rows of weights, as loops. The rows are short, so NumPy's temporaries would cost more than the work."""

import numpy as np

from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.table import FUNCTIONS, Code, Kind, helper, inlined, replaces
from gibbs.distributions import numerics
from gibbs.types import Floats


@helper
def relative_weights(logits: Floats) -> Floats:
    out, k = logits.copy(), logits.shape[-1]
    flat = out.reshape(out.size)
    for first in range(0, out.size, k):
        top = -np.inf
        for i in range(first, first + k):
            top = max(top, flat[i])
        for i in range(first, first + k):
            flat[i] -= top if top > -np.inf else 0.0
    for i in range(out.size):
        flat[i] = np.exp(flat[i])
    return out


@inlined
def _passing(row: Floats, share: float) -> int:
    whole, total, place = 0.0, 0.0, 0
    for i in range(len(row)):
        whole += row[i]
    for i in range(len(row) - 1):
        total += row[i]
        place += total <= share * whole
    return place


@inlined
def _entry_at(row: Floats, place: float) -> float:
    return row[int(place)] if 0 <= place < len(row) and place == int(place) else 0.0


@replaces(numerics.passing)
def passing(weights: Kind, share: Kind) -> Code:
    loops = Loops()
    items = loops.item("weights", weights, 1), loops.item("share", share)
    return loops.collect(f"{loops.use(_passing)}({', '.join(items)})", "np.int64")


@replaces(numerics.entry_at)
def entry_at(rows: Kind, place: Kind) -> Code:
    loops = Loops()
    return loops.collect(f"{loops.use(_entry_at)}({loops.item('rows', rows, 1)}, {loops.item('place', place)})")


FUNCTIONS[numerics.relative_weights] = relative_weights
