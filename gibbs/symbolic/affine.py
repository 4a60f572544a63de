"""Reading a mean that is linear in a vector as `design @ (scale * vector) + offset`."""

from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr

from gibbs.symbolic.laws import constant, factors, made_by
from gibbs.symbolic.tracing import Symbolic, Tracer, Untraceable

NOT_LINEAR = "no rule matches it to a standard family"


class Affine(NamedTuple):
    """The scale stays apart from the design, which is then often data alone, and squared only once."""

    design: Symbolic
    scale: Symbolic  # a number, or one for each column
    offset: Symbolic


def affine_in(mean: Symbolic, name: str) -> Affine:
    """The three parts of a mean, none of which involves the variable."""
    tracer, parts = mean.tracer, []
    size, expr = tracer.name(name).size, _as_arithmetic(tracer, mean.expr, name)
    identity, one = tracer.atom("identity", np.eye(size), size), tracer.wrap(1)
    uses = sorted((symbol for symbol in expr.free_symbols if name in tracer.names_in(symbol)), key=str)
    offset = tracer.wrap(expr.subs(dict.fromkeys(uses, 0)))
    for symbol in uses:
        use, slope = tracer.wrap(symbol), tracer.wrap(sympy.diff(expr, symbol))
        kind, args = made_by(use)
        if kind == "name":
            design, scale, slope = identity, slope, one
        elif kind == "index" and made_by(args[0])[0] == "name":
            design, scale = identity[args[1]], one
        else:
            matrix, vector = _as_product(use)
            design, scale, rest = affine_in(vector, name)
            design = matrix if design.expr == identity.expr else matrix @ design
            if rest.expr != 0:
                offset = offset + slope * (matrix @ (rest + np.zeros(vector.shape)))
        if name in tracer.names_in([slope, design, scale]):
            raise Untraceable(NOT_LINEAR)
        parts.append((slope[:, None] * design, scale) if slope.ndim else (design, slope * scale))
    if len(parts) == 1:
        return Affine(parts[0][0], parts[0][1], offset)
    return Affine(tracer.wrap(sum(design * scale for design, scale in parts)), one, offset)


def _as_product(use: Symbolic) -> tuple[Symbolic, Symbolic]:
    """A matrix and a vector whose product this is. What scales the matrix's columns goes with the vector."""
    tracer, (kind, args) = use.tracer, made_by(use)
    axis = getattr(args[-1], "value", args[-1]) if args else None
    if kind == "matmul":
        left, right = map(tracer.wrap, args)
        flipped = made_by(right)[1][0] if made_by(right)[0] == "transpose" else right.T
        matrix, vector = (flipped, left) if left.ndim < right.ndim else (left, right)
    elif kind == "np.sum" and len(args) == 2 and args[0].ndim == 2 and axis in (1, -1):
        matrix, vector = args[0], tracer.wrap(1)
    else:
        raise Untraceable(NOT_LINEAR)
    for symbol in matrix.expr.free_symbols:  # g[None, :] is g
        kind, args, _, value = tracer.atoms[symbol]
        if kind == "index" and args[0].ndim == 1 and np.shape(value) == (1, len(args[0])):
            matrix = tracer.wrap(matrix.expr.subs(symbol, args[0].expr))
    scale, matrix = factors(matrix, matrix.ndim) if matrix.ndim == 2 else (tracer.wrap(1), matrix)
    return matrix, scale * vector


def _as_arithmetic(tracer: Tracer, expr: Expr, name: str) -> Expr:
    """where(c, a, b) = c a + (1 - c) b; and an indicator g is the same as `g == 1` or `g > 0`."""
    for symbol in sorted((s for s in expr.free_symbols if name in tracer.names_in(s)), key=str):
        kind, args, *_ = tracer.atoms[symbol]
        if kind == "where":
            test, yes, no = (1 * tracer.wrap(arg) for arg in args)
            return _as_arithmetic(tracer, expr.subs(symbol, (test * yes + (1 - test) * no).expr), name)
        if kind == "number":
            sign, sides = made_by(args[0])
            if sides and (sign, constant(sides[-1])) in (("equal", 1), ("greater", 0)) and _is_whole(sides[0]):
                return _as_arithmetic(tracer, expr.subs(symbol, sides[0].expr), name)
    return expr


def _is_whole(value: Symbolic) -> bool:
    return np.asarray(value.value).dtype.kind == "i"
