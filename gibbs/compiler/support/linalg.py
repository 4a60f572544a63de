"""Products and linear algebra that Numba lacks, or has only for some types."""

import operator
import re

import numpy as np
import scipy.linalg
import scipy.special
from numba import types

from gibbs.compiler.support.arrays import copyto
from gibbs.compiler.support.broadcast import Loops, each_matrix
from gibbs.compiler.support.table import (
    FUNCTIONS,
    Code,
    Kind,
    absent,
    axes_of,
    dtype_for,
    helper,
    is_number,
    is_sequence,
    replaces,
    source,
)
from gibbs.distributions import matrices
from gibbs.types import Floats

WORTH_BLAS = 150  # multiplications; fewer take less time than the call
WORTH_LAPACK = 8  # rows, likewise


@replaces(operator.matmul, np.matmul, np.dot, method="dot", inline=True)
def matmul(a: Kind, b: Kind) -> Code:
    if is_number(a) or is_number(b):
        return source("return a * b")
    if is_sequence(a) or is_sequence(b):
        return source("return matmul(np.asarray(a), np.asarray(b))", matmul=matmul)
    if not (1 <= a.ndim <= 2 and 1 <= b.ndim <= 2) or dtype_for(a, b) == "np.bool_":
        return None
    rows, columns = a.ndim == 2, b.ndim == 2
    left, right = "a[i, k]" if rows else "a[k]", "b[k, j]" if columns else "b[k]"
    shape, index = "len(a), " * rows + "b.shape[1], " * columns, "i, " * rows + "j, " * columns
    lines = ["if a.shape[-1] != len(b): raise ValueError('the sizes in a matrix product differ')"]
    if shape and all(kind.dtype == types.float64 and kind.layout != "A" for kind in (a, b)):
        lines.append(f"if a.size * {'b.shape[1]' if columns else 1} > {WORTH_BLAS}: return np.dot(a, b)")
    return source(
        [
            *lines,
            f"out = np.empty(({shape}), {dtype_for(a, b)})" if shape else "",
            f"for i in range({'len(a)' if rows else 1}):",
            f"    for j in range({'b.shape[1]' if columns else 1}):",
            f"        total = {dtype_for(a, b)}(0)",
            "        for k in range(len(b)):",
            f"            total = add(total, {left} * {right})",
            f"        out[{index}] = total" if shape else "",
            "return out" if shape else "return total",
        ]
    )


@replaces(np.einsum, literal=True)
def einsum(subscripts: Kind, a: Kind, b: Kind = None, c: Kind = None) -> Code:
    """One loop for each letter."""
    operands = {name: kind for name, kind in zip("abc", (a, b, c), strict=True) if not absent(kind)}
    inputs, arrow, output = getattr(subscripts, "literal_value", ".").replace(" ", "").partition("->")
    terms = inputs.split(",")
    if not re.fullmatch("[a-zA-Z,]+", inputs + output) or list(map(len, terms)) != list(
        map(axes_of, operands.values())
    ):
        return None
    letters = sorted(set(inputs) - {","})
    output = output if arrow else "".join(letter for letter in letters if inputs.count(letter) == 1)
    lines: list[str] = []
    factors = []
    for name, term in zip(operands, terms, strict=True):
        factors.append(f"{name}[{', '.join('i_' + letter for letter in term)}]")
        for axis, letter in enumerate(term):
            lines.insert(0, f"n{letter} = {name}.shape[{axis}]")
            lines.append(f"if n{letter} != {name}.shape[{axis}]: raise ValueError('the sizes in einsum differ')")
    shape = "".join(f"n{letter}, " for letter in output) or "1"
    lines.append(f"out = np.zeros(({shape}), {dtype_for(*operands.values())})")
    order = [*output, *(letter for letter in letters if letter not in output)]
    lines += [f"{'    ' * depth}for i_{letter} in range(n{letter}):" for depth, letter in enumerate(order)]
    cell = f"out[{', '.join('i_' + letter for letter in output) or 0}]"
    lines.append(f"{'    ' * len(order)}{cell} = add({cell}, {' * '.join(factors)})")
    return source([*lines, "return out" if output else "return out[0]"])


@replaces(np.linalg.norm)
def norm(x: Kind, ord: Kind = None, axis: Kind = None) -> Code:
    if absent(ord):
        return source("return np.sqrt(total(1.0 * x * x, axis))", total=FUNCTIONS[np.sum])
    return source("return np.linalg.norm(x, ord)") if absent(axis) else None


@replaces(np.diagonal, method="diagonal")
def diagonal(a: Kind) -> Code:
    return source("return diagonals(a)") if axes_of(a) == 2 else None


@replaces(np.linalg.diagonal)
def diagonals(x: Kind) -> Code:
    loops = Loops()
    loops.span("(x.shape[:-2] + (min(x.shape[-2:]),))", x.ndim - 1)
    stack = "".join(f"i{axis}, " for axis in range(x.ndim - 1, 1, -1))
    return loops.collect(f"x[{stack}i1, i1]", dtype_for(x))


@replaces(np.matrix_transpose, inline=True)
def matrix_transpose(x: Kind) -> Code:
    axes = (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)
    return source("return x.T" if x.ndim == 2 else f"return x.transpose({axes})")


@replaces(np.vecdot)
def vecdot(x1: Kind, x2: Kind) -> Code:
    loops = Loops()
    return loops.collect(f"matmul({loops.item('x1', x1, 1)}, {loops.item('x2', x2, 1)})", dtype_for(x1, x2))


@replaces(method="trace")
def trace(a: Kind) -> Code:
    return source("return np.trace(a)")


@replaces(np.linalg.inv, scipy.linalg.inv)
def inv(a: Kind) -> Code:
    return each_matrix(_inverse, a)


@replaces(np.linalg.cholesky)
def lower_cholesky(a: Kind) -> Code:
    return each_matrix(_cholesky, a)


@replaces(np.linalg.det)
def det(a: Kind) -> Code:
    loops = Loops()
    return loops.collect(f"{loops.use(_determinant)}({loops.item('a', a, 2)})")


_determinant = helper(lambda a: np.linalg.det(np.asarray(a, np.float64)))
_cholesky = helper(lambda a, out: copyto(out, np.linalg.cholesky(np.asarray(a, np.float64))))


@helper
def _inverse(a: Floats, inverse: Floats) -> None:
    """Gauss-Jordan elimination with row swaps. LAPACK takes a matrix that is large or singular."""
    k, x = len(a), a.astype(np.float64)
    for p in range(k):
        inverse[p, p] = 1.0
    for p in range(k):
        best = p
        for i in range(p + 1, k):
            best = i if abs(x[i, p]) > abs(x[best, p]) else best
        pivot = x[best, p]
        if k >= WORTH_LAPACK or not 0 < abs(pivot) < np.inf:
            copyto(inverse, np.linalg.inv(np.asarray(a, np.float64)))
            break
        for j in range(k):
            x[best, j], x[p, j] = x[p, j], x[best, j] / pivot
            inverse[best, j], inverse[p, j] = inverse[p, j], inverse[best, j] / pivot
        for i in range(k):
            multiple = x[i, p] * (i != p)
            for j in range(k):
                x[i, j] -= multiple * x[p, j]
                inverse[i, j] -= multiple * inverse[p, j]


# Numba has no Cholesky factor that fails without raising, and no inverse that uses a matrix's zeros.


@helper
def _factor(a: Floats, lower: Floats) -> None:
    """Column by column, so that no step waits for the one before it."""
    k = np.uint64(len(a))
    for j in range(k):
        scale = 0.0
        for i in range(j, k):
            rest = np.float64(a[i, j])
            for m in range(j):
                rest -= lower[i, m] * lower[j, m]
            if i == j:
                scale = 1 / np.sqrt(rest) if rest > 0 else np.nan
            lower[i, j] = rest * scale


@helper
def _factor_if_symmetric(a: Floats, lower: Floats) -> None:
    _factor(a, lower)
    for i in range(len(a)):
        for j in range(i):
            if not abs(a[i, j] - a[j, i]) <= matrices.ROUNDING * np.sqrt(abs(a[i, i])) * np.sqrt(abs(a[j, j])):
                lower[-1, -1] = np.nan


@helper
def _invert_lower(lower: Floats, inverse: Floats) -> None:
    for i in range(len(lower)):
        scale = 1 / lower[i, i]
        inverse[i, i] = scale
        for m in range(i):
            factor = lower[i, m] * scale
            for j in range(m + 1):
                inverse[i, j] -= factor * inverse[m, j]


replaces(matrices.factor)(lambda a: each_matrix(_factor, a))
replaces(matrices.cholesky)(lambda a: each_matrix(_factor_if_symmetric, a))
replaces(matrices.invert_lower)(lambda a: each_matrix(_invert_lower, a))


@replaces(np.linalg.lstsq)
def lstsq(a: Kind, b: Kind, rcond: Kind = None) -> Code:
    cutoff = "2.220446049250313e-16 * max(a.shape)" if absent(rcond) else "rcond"
    return source(f"return np.linalg.lstsq(np.asarray(a, np.float64), np.asarray(b, np.float64), {cutoff})")


@replaces(np.linalg.solve, scipy.linalg.solve)
def solve(a: Kind, b: Kind, assume_a: Kind = None) -> Code:
    lines = ["matrix = np.asarray(a, np.float64)"]
    if not absent(assume_a):  # SciPy then reads only part of the matrix, so the assumption must be true
        lines += [
            "scale = np.sqrt(np.abs(np.diag(matrix)))",
            "symmetric = np.all(np.abs(matrix - matrix.T) <= 1e-13 * np.outer(scale, scale))",
            "if assume_a[:3] != 'gen' and not (symmetric and assume_a[:3] in ('pos', 'sym', 'her')):",
            "    raise ValueError('the matrix is not as solve was told to assume')",
            "if assume_a[:3] == 'pos': np.linalg.cholesky(matrix)",
        ]
    return source([*lines, "return np.linalg.solve(matrix, np.asarray(b, np.float64))"])


@replaces(scipy.linalg.cholesky)
def cholesky(a: Kind, lower: Kind = False) -> Code:
    finite = "if not np.isfinite(a.sum()): raise ValueError('the matrix is not finite')\n"
    return source(finite + "return np.linalg.cholesky(a).copy() if lower else np.linalg.cholesky(a.T).T.copy()")


@replaces(scipy.linalg.solve_triangular)
def solve_triangular(a: Kind, b: Kind, trans: Kind = 0, lower: Kind = False) -> Code:
    flip = "trans != 'N'" if isinstance(trans, types.UnicodeType | types.StringLiteral) else "trans != 0"
    return source(
        f"part = np.tril(a) if lower else np.triu(a)\nreturn solve(part.T.copy() if {flip} else part, b)", solve=solve
    )


@replaces(scipy.linalg.cho_factor)
def cho_factor(a: Kind, lower: Kind = False) -> Code:
    return source("return cholesky(a, lower), lower", cholesky=cholesky)


@replaces(scipy.linalg.cho_solve)
def cho_solve(c_and_lower: Kind, b: Kind) -> Code:
    return source(
        "c, lower = c_and_lower\nreturn half(c, half(c, b, int(not lower), lower), int(lower), lower)",
        half=solve_triangular,
    )
