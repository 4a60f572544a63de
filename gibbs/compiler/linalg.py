"""Products and linear algebra that Numba lacks, or has only for some types."""

import operator
import re
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic
from numba.np.arrayobj import make_array
from numba.np.linalg import call_xxgemm, call_xxgemv, ensure_blas

from gibbs.compiler.broadcast import each_matrix
from gibbs.compiler.table import (
    FUNCTIONS,
    absent,
    axes_of,
    dtype_for,
    helper,
    is_number,
    is_sequence,
    replaces,
    source,
)


@intrinsic  # type: ignore[untyped-decorator]
def _blas_product(_: Any, a: Any, b: Any, out: Any) -> Any:
    """out = a @ b for a matrix a, without the several functions that Numba compiles around the call."""
    ensure_blas()

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = [make_array(kind)(context, builder, value) for kind, value in zip(signature.args, args, strict=True)]
        x, y, z = ((k, unpack_tuple(builder, v.shape), v.data) for k, v in zip(signature.args, arrays, strict=True))
        if b.ndim == 2:
            call_xxgemm(context, builder, *x, *y, *z)
        else:
            call_xxgemv(context, builder, a.layout == "C", *x, y[2], z[2])
        return context.get_dummy_value()

    return types.none(a, b, out), generate


@replaces(operator.matmul, np.matmul, np.dot, method="dot")
def matmul(a: Any, b: Any) -> Any:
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
        lines += [
            f"if not (a.size and b.size): return np.zeros(({shape}))",
            "if (a.shape[0] | b.shape[0] | b.shape[-1]) >> 31: raise ValueError('a matrix is too large for BLAS')",
            f"out = np.empty(({shape}))",
        ]
        return source([*lines, "_blas_product(a, b, out)" if rows else "_blas_product(b.T, a, out)", "return out"])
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
def einsum(subscripts: Any, a: Any, b: Any = None, c: Any = None) -> Any:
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
def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    if absent(ord):
        return source("return np.sqrt(total(1.0 * x * x, axis))", total=FUNCTIONS[np.sum])
    return source("return np.linalg.norm(x, ord)") if absent(axis) else None


@replaces(np.diagonal, method="diagonal")
def diagonal(a: Any) -> Any:
    return source("return np.diag(a)") if axes_of(a) == 2 else None


@replaces(method="trace")
def trace(a: Any) -> Any:
    return source("return np.trace(a)")


@replaces(np.linalg.inv, scipy.linalg.inv)
def inv(a: Any) -> Any:
    return each_matrix(_inverse, a)


@replaces(np.linalg.cholesky)
def lower_cholesky(a: Any) -> Any:
    return each_matrix(_cholesky, a)


_inverse = helper(lambda a: np.ascontiguousarray(np.linalg.inv(np.asarray(a, np.float64))))
_cholesky = helper(lambda a: np.ascontiguousarray(np.linalg.cholesky(np.asarray(a, np.float64))))


@replaces(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    cutoff = "2.220446049250313e-16 * max(a.shape)" if absent(rcond) else "rcond"
    return source(f"return np.linalg.lstsq(np.asarray(a, np.float64), np.asarray(b, np.float64), {cutoff})")


@replaces(np.linalg.solve, scipy.linalg.solve)
def solve(a: Any, b: Any, assume_a: Any = None) -> Any:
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
def cholesky(a: Any, lower: Any = False) -> Any:
    finite = "if not np.isfinite(a.sum()): raise ValueError('the matrix is not finite')\n"
    return source(finite + "return np.linalg.cholesky(a).copy() if lower else np.linalg.cholesky(a.T).T.copy()")


@replaces(scipy.linalg.solve_triangular)
def solve_triangular(a: Any, b: Any, trans: Any = 0, lower: Any = False) -> Any:
    flip = "trans != 'N'" if isinstance(trans, types.UnicodeType | types.StringLiteral) else "trans != 0"
    return source(
        f"part = np.tril(a) if lower else np.triu(a)\nreturn solve(part.T.copy() if {flip} else part, b)",
        solve=solve,
    )


@replaces(scipy.linalg.cho_factor)
def cho_factor(a: Any, lower: Any = False) -> Any:
    return source("return cholesky(a, lower), lower", cholesky=cholesky)


@replaces(scipy.linalg.cho_solve)
def cho_solve(c_and_lower: Any, b: Any) -> Any:
    return source(
        "c, lower = c_and_lower\nreturn half(c, half(c, b, int(not lower), lower), int(lower), lower)",
        half=solve_triangular,
    )
