"""`gibbs.distributions.rows` for compiled code: each operation as a loop over one vector or matrix."""

import math
from typing import Any

import numpy as np

from gibbs.compiler.broadcast import Loops, each_matrix
from gibbs.compiler.elementary import exp
from gibbs.compiler.reductions import array_sum
from gibbs.compiler.table import absent, helper, replaces, source
from gibbs.distributions import rows

BLOCK = 512  # rows that stay in the cache together


@helper
def _columns(table: Any, count: int) -> Any:
    """The columns of a table with `count` rows, or with one that is repeated, each in one piece.

    A Categorical's rows are many and short, so loops down its columns are the ones that can be vectorised.
    """
    columns, step = np.empty((table.shape[1], count)), np.uint64(len(table) > 1)
    for first in range(0, count, BLOCK):
        for j in range(len(columns)):
            for i in range(np.uint64(first), np.uint64(min(first + BLOCK, count))):
                columns[j, i] = table[i * step, j]
    return columns


@replaces(rows.stored_by_columns)
def stored_by_columns(weights: Any) -> Any:
    return source("return _columns(weights, len(weights)).T" if weights.ndim == 2 else "return weights")


@replaces(rows.relative_weights)
def relative_weights(logits: Any) -> Any:
    def of_a_table(logits: Any) -> Any:
        columns, top = _columns(logits, len(logits)), np.empty(len(logits))
        for j in range(len(columns)):
            for i in range(len(top)):
                top[i] = columns[j, i] if j == 0 or columns[j, i] > top[i] else top[i]
        for j in range(len(columns)):
            for i in range(len(top)):
                columns[j, i] = exp(columns[j, i] - top[i])
        return columns.T

    def of_a_vector(logits: Any) -> Any:
        top = -math.inf
        for i in range(len(logits)):
            top = logits[i] if logits[i] > top else top
        return np.exp(logits - top)

    stack = source(
        "return np.ascontiguousarray(of(logits.ravel().reshape((-1, logits.shape[-1])))).reshape(logits.shape)",
        of=relative_weights,
    )
    return {1: of_a_vector, 2: of_a_table}.get(logits.ndim, stack)


@replaces(rows.total_weight)
def total_weight(weights: Any) -> Any:
    def of_a_table(weights: Any) -> Any:
        total = np.empty(len(weights))
        for j in range(weights.shape[1]):
            for i in range(len(total)):
                total[i] = total[i] + weights[i, j] if j else weights[i, j]
        return total

    return of_a_table if weights.ndim == 2 else lambda weights: array_sum(weights)


@replaces(rows.choose)
def choose(weights: Any, u: Any) -> Any:
    def of_a_table(weights: Any, u: Any) -> Any:
        columns = weights.T if len(weights) == len(u) else _columns(weights, len(u))
        level, running, count = u * total_weight(weights), np.empty(len(u)), np.zeros(len(u), np.int64)
        for j in range(len(columns) - 1):
            for i in range(len(u)):
                running[i] = running[i] + columns[j, i] if j else columns[j, i]
                count[i] += running[i] <= level[i]
        return count

    def of_a_vector(weights: Any, u: float) -> int:
        total = 0.0
        for i in range(len(weights)):
            total += weights[i]
        level, running, count = u * total, 0.0, 0
        for i in range(len(weights) - 1):
            running += weights[i]
            count += running <= level
        return count

    return of_a_table if weights.ndim == 2 else of_a_vector


@replaces(rows.log_weight)
def log_weight(weights: Any, logits: Any, x: Any) -> Any:
    value = "np.log(weights[int(x)])" if absent(logits) else "logits[int(x)] - logits.max()"
    return source(f"return {value} if 0 <= x < len(weights) else 0.0")


@replaces(rows.split_weight)
def split_weight(weights: Any, x: Any) -> Any:
    return source("cut = int(min(max(x + 1, 0), len(weights)))\nreturn weights[:cut].sum(), weights[cut:].sum()")


@helper
def _cholesky(a: Any) -> Any:
    """Column by column, so that no step waits for the one before it."""
    k = np.uint64(len(a))
    lower, good = np.zeros((len(a), len(a))), True
    for j in range(k):
        scale = 0.0
        for i in range(j, k):
            good &= (a[i, j] - a[j, i]) ** 2 <= 1e-12 * abs(a[i, i] * a[j, j])
            rest = np.float64(a[i, j])
            for m in range(j):
                rest -= lower[i, m] * lower[j, m]
            if i == j:
                good, scale = good & (rest > 0), 1 / np.sqrt(rest)
            lower[i, j] = rest * scale
    return lower if good else np.full(lower.shape, np.nan)


@helper
def _cholesky_from_root(root: Any) -> Any:
    k, ready = len(root), True
    lower = np.empty((k, k))
    for i in range(k):
        for j in range(k):
            lower[i, j] = root[i, j]
            ready &= (j < i) | ((j == i) & (root[i, j] > 0)) | ((j > i) & (root[i, j] == 0))
    if ready:
        return lower
    for i in range(k):
        for j in range(k):
            lower[i, j] = array_sum(root[i] * root[j])
    return _cholesky(lower)


@helper
def _invert_lower(lower: Any) -> Any:
    k = len(lower)
    inverse = np.zeros((k, k))
    for i in range(k):
        scale = 1 / lower[i, i]
        inverse[i, i] = scale
        for m in range(i):
            factor = lower[i, m] * scale
            for j in range(m + 1):
                inverse[i, j] -= factor * inverse[m, j]
    return inverse


@helper
def _times(lower: Any, x: Any, transposed: bool) -> Any:
    out = np.zeros(len(x))
    for i in range(np.uint64(len(x))):
        for j in range(i + np.uint64(1)):
            out[j if transposed else i] += lower[i, j] * x[i if transposed else j]
    return out


@helper
def _solve(lower: Any, x: Any, transposed: bool) -> Any:
    """Each unknown, once found, is taken out of the equations that remain."""
    k, y = len(x), np.empty(len(x))
    for step in range(k):
        y[step] = x[step]
    for step in range(k):
        i: Any = np.uint64(k - 1 - step if transposed else step)
        y[i] = found = y[i] * (1 / lower[i, i])
        if transposed:
            for j in range(i):
                y[j] -= lower[i, j] * found
        else:
            for later in range(step + 1, k):
                y[np.uint64(later)] -= lower[np.uint64(later), i] * found
    return y


def _with_a_vector(original: Any, kernel: Any) -> None:
    def chooser(lower: Any, x: Any, transposed: Any) -> Any:
        loops = Loops()
        call = f"{loops.use(kernel)}({loops.item('lower', lower, 2)}, {loops.item('x', x, 1)}, transposed)"
        fits = "if lower.shape[-1] != x.shape[-1]: raise ValueError('the sizes in a matrix product differ')"
        return loops.collect(call, item_shape="x.shape[-1:]", first=fits)

    replaces(original)(chooser)


_with_a_vector(rows.times, _times)
_with_a_vector(rows.solve, _solve)
replaces(rows.cholesky)(lambda a: each_matrix(_cholesky, a))
replaces(rows.cholesky_from_root)(lambda a: each_matrix(_cholesky_from_root, a))
replaces(rows.invert_lower)(lambda a: each_matrix(_invert_lower, a))


@replaces(rows.log_determinant)
def log_determinant(triangle: Any) -> Any:
    return source("total = 0.0\nfor i in range(len(triangle)): total += np.log(triangle[i, i])\nreturn total")
