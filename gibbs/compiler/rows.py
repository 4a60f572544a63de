"""`gibbs.distributions.rows` for compiled code: each operation as a loop over one vector or matrix."""

import math
from typing import Any

import numpy as np

from gibbs.compiler.broadcast import Loops, each_matrix
from gibbs.compiler.table import absent, helper, replaces, source, summing
from gibbs.distributions import rows


@replaces(rows.relative_weights)
def relative_weights(logits: Any) -> Any:
    def weights(logits: Any) -> Any:
        k = logits.shape[-1]
        flat, out = logits.ravel(), np.empty(logits.size)
        for first in range(0, len(flat), max(k, 1)):
            top = -math.inf
            for i in range(first, first + k):
                top = max(top, flat[i])
            for i in range(first, first + k):
                out[i] = flat[i] - top
        for i in range(len(out)):
            out[i] = math.exp(out[i])
        return out.reshape(logits.shape)

    return weights


@replaces(rows.choose)
def choose(weights: Any, u: Any) -> Any:
    def index(weights: Any, u: float) -> int:
        total = 0.0
        for i in range(len(weights)):
            total += weights[i]
        level, running, count = u * total, 0.0, 0
        for i in range(len(weights) - 1):
            running += weights[i]
            count += running <= level
        return count

    return index


@replaces(rows.log_weight)
def log_weight(weights: Any, logits: Any, x: Any) -> Any:
    value = "np.log(weights[int(x)])" if absent(logits) else "logits[int(x)] - logits.max()"
    return source(f"return {value} if 0 <= x < len(weights) else 0.0")


@replaces(rows.split_weight)
def split_weight(weights: Any, x: Any) -> Any:
    return source("cut = int(min(max(x + 1, 0), len(weights)))\nreturn weights[:cut].sum(), weights[cut:].sum()")


@summing
def _cholesky(a: Any) -> Any:
    k = len(a)
    lower = np.zeros((k, k))
    for i in range(k):
        for j in range(i + 1):
            rest = float(a[i, j])
            for m in range(j):
                rest -= lower[i, m] * lower[j, m]
            if (i == j and not rest > 0) or not (a[i, j] - a[j, i]) ** 2 <= 1e-12 * abs(a[i, i] * a[j, j]):
                return np.full((k, k), np.nan)
            lower[i, j] = math.sqrt(rest) if i == j else rest / lower[j, j]
    return lower


@summing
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
def _transposed(a: Any) -> Any:
    out = np.empty(a.shape)
    for i in range(len(a)):
        for j in range(len(a)):
            out[i, j] = a[j, i]
    return out


@summing
def _matvec(a: Any, x: Any) -> Any:
    if a.shape[1] != len(x):
        raise ValueError("the sizes in a matrix product differ")
    out = np.empty(len(a))
    for i in range(len(a)):
        total = 0.0
        for j in range(len(x)):
            total += a[i, j] * x[j]
        out[i] = total
    return out


def _each_matrix(original: Any, kernel: Any) -> None:
    replaces(original)(lambda a: each_matrix(kernel, a))


_each_matrix(rows.cholesky, _cholesky)
_each_matrix(rows.invert_lower, _invert_lower)
_each_matrix(rows.transposed, _transposed)


@replaces(rows.matvec)
def matvec(a: Any, x: Any) -> Any:
    loops = Loops()
    call = f"{loops.use(_matvec)}({loops.item('a', a, 2)}, {loops.item('x', x, 1)})"
    return loops.collect(call, item_shape="x.shape[-1:]")


@replaces(rows.log_determinant)
def log_determinant(triangle: Any) -> Any:
    return source("total = 0.0\nfor i in range(len(triangle)): total += np.log(triangle[i, i])\nreturn total")
