"""The terms of the joint that involve some coefficients, as rows, each of which has one linear predictor η.

A *curved* row's log density is any smooth function of its η. A *normal* row's is -weight × η² / 2, so its η is a
residual. The curved rows come first, and the last rows move just as the coefficients themselves do.
"""

import math
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr

from gibbs import distributions as families
from gibbs.distributions.multivariate import MATRICES
from gibbs.generated import define
from gibbs.model.fields import read_only
from gibbs.model.formula import Function, Read
from gibbs.model.graph import Graph
from gibbs.symbolic.code import Writer
from gibbs.symbolic.curves import LogNdtr, split
from gibbs.symbolic.laws import Law, constant, pieces_of, term_of
from gibbs.symbolic.linearity import NotLinear, factors, is_continuous, is_selected, may_switch
from gibbs.symbolic.tracing import Symbolic, Tracer
from gibbs.types import Floats, Shape


class Rows(NamedTuple):
    """Functions of all the rows at once. Each comes with the reads that make up its last argument."""

    predictor: tuple[Function, tuple[Read, ...]]  # from a tuple of the coefficients to η
    weights: tuple[Function, tuple[Read, ...]]  # from the curved rows' η to how sharply each row bends
    curve: tuple[Function, tuple[Read, ...]]  # from η, fills in the curved rows' log densities and their slopes
    moved: Function  # from the coefficients, and a flat change in them, to the new coefficients
    curved: int  # how many rows are
    varying: tuple[Function, tuple[Read, ...]] | None  # `predictor`, for rows whose slopes depend on the state; else 0
    bent: bool  # whether some normal rows' η is not linear in the coefficients
    switches: bool  # whether other unknowns may decide which elements a row involves
    selects: bool  # whether they may do so by an index or a condition, and not just as a factor of 0
    logged: tuple[str, ...]  # positive sequences, whose logs are the coefficients


class Term(NamedTuple):
    """The rows of one entry of the joint."""

    shape: Shape
    predictor: Expr
    weight: Expr
    height: Expr | None = None  # only for curved rows
    seen: Floats | None = None  # 0 for each row that is integrated out, if any is

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def rows_of(graph: Graph, names: Sequence[str], nodes: Sequence[str], bent: bool) -> Rows:
    """The rows of these nodes, for these variables. Raises Untraceable if there is no such form.

    If `bent`, a normal's mean may be any continuous function of them.
    """
    tracer = Tracer(graph)
    known, eta = {name: tracer.name(name) for name in names}, tracer.name("_eta", 0.0)
    curved, normal, last = [], [], {name: Term(x.shape, x.expr, sympy.Integer(0)) for name, x in known.items()}
    logged = tuple(
        name for name in names if name in graph.sequences and graph.distribution(name).support == (0, math.inf)
    )
    known |= {name: _Grown(tracer, sympy.exp(known[name].expr), known[name].value) for name in logged}
    for piece in pieces_of(graph, nodes, names):
        (law, x), node = term_of(tracer, piece, known), piece.entry
        term = (bent and _residuals(law, x, set(names), node in logged)) or _term(
            law, x, set(names), eta, node in logged
        )
        if term and piece.seen is not None:
            term = term._replace(seen=read_only(np.array(piece.seen, float)[(..., *[None] * law.family.axes)]))
        if term and term.height is not None:
            curved.append(term)
        elif (
            term and node in last and known.keys().isdisjoint(tracer.names_in(term.predictor - tracer.name(node).expr))
        ):
            last[node] = term
        elif term:
            normal.append(term)
    terms = [*curved, *normal, *last.values()]
    etas = [term.predictor for term in terms]
    if bent and not is_continuous(tracer, etas, set(names)):
        raise NotLinear("they enter through a function whose slope is unknown")
    multipliers = [[] if bent else factors(tracer, one, set(names)) for one in etas]
    changeable = {*graph.unknowns, *graph.observed}
    varies = [not changeable.isdisjoint(graph.sources(tracer.names_in(each))) for each in multipliers]

    writer, room = Writer(tracer, {*names, "_eta"}), f"_out = np.empty({sum(term.size for term in terms)})"
    weights = _filling(writer, "_out", terms, [term.weight for term in terms])
    heights = _filling(writer, "_heights", curved, [term.height for term in curved])
    slopes = _filling(writer, "_slopes", curved, [sympy.diff(term.height, eta.expr) for term in curved])

    whole_terms = [term._replace(seen=None) for term in terms]

    def predictor(exprs: list[Expr]) -> tuple[Function, tuple[Read, ...]]:
        lines = [f"{', '.join(names)}, = _values", *(f"{name} = np.log({name})" for name in logged)]
        lines += [room, *_filling(writer, "_out", whole_terms, exprs), "return _out"]
        return writer.function("_values", lines, checked=True)

    whole = predictor(etas)
    part = whole if all(varies) else predictor([one * int(v) for one, v in zip(etas, varies, strict=True)])
    return Rows(
        whole,
        writer.function("_all", [room, *weights, "return _out"], checked=False),
        writer.function("_all, _heights, _slopes", [*heights, *slopes, "return"], checked=False),
        _mover([term.shape for term in last.values()], [name in logged for name in names]),
        sum(term.size for term in curved),
        part if any(varies) else None,
        bent,
        may_switch(tracer, multipliers),
        is_selected(tracer, etas, set(names)),
        logged,
    )


class _Grown(Symbolic):
    """exp(u), whose elements are the exps of u's."""

    def __gt__(self, other: object) -> object:
        return np.True_ if constant(other) == 0 else super().__gt__(other)

    def __getitem__(self, key: object) -> Symbolic:
        logs = Symbolic(self.tracer, self.expr.args[0], self.value)[key]
        return _Grown(self.tracer, sympy.exp(logs.expr), logs.value)


def _mover(shapes: list[Shape], logged: list[bool]) -> Function:
    parts, start = [], 0
    for i, shape in enumerate(shapes):
        change = f"change[{start}:{start + math.prod(shape)}]" + f".reshape({shape})" * (len(shape) > 1)
        change = change if shape else f"change[{start}]"
        parts.append(f"values[{i}] * np.exp({change}), " if logged[i] else f"values[{i}] + {change}, ")
        start += math.prod(shape)
    return define(f"def generated(values, change): return {''.join(parts)}", {"np": np})


def _term(law: Law, x: Symbolic, names: Set[str], eta: Symbolic, logged: bool) -> Term | None:
    """One entry's rows. A flat prior has none."""
    tracer = x.tracer
    if law.family is families.MultivariateNormal and "mean" in law.given:
        return Term(x.shape, _whitened(law, x - law.given["mean"]).expr, sympy.Integer(1))
    lower, upper = (-math.inf, math.inf) if law.family.axes or names.isdisjoint(tracer.names_in(x)) else law.support()
    if not names.isdisjoint(tracer.names_in((lower, upper))) or (
        law.family in (families.Truncated, families.Uniform) and not names.isdisjoint(law.names(tracer))
    ):
        raise NotLinear("they move the bounds of a distribution")
    if (constant(lower), constant(upper)) != (0 if logged else -math.inf, math.inf):
        if law.family is not families.Uniform:
            raise NotLinear("one of them is bounded")
        inside = tracer.wrap(np.where((lower <= eta) & (eta <= upper), 0.0, -math.inf))
        return Term(x.shape, x.expr, tracer.wrap(12 / (upper - lower) ** 2).expr, inside.expr)
    if law.family is families.Flat:
        return None
    density = _unsummed(tracer.wrap(law.log_density(x) + (np.log(x) if logged else 0)), names)
    predictor, height = split(tracer, density.expr, names, eta.expr)
    if law.family is families.Bernoulli and height.has(LogNdtr):
        height = _folded(height, x.expr, eta.expr)
    shape, bend = np.broadcast_shapes(x.shape, density.shape), -sympy.diff(height, eta.expr, 2)
    if (
        bend.has(eta.expr)
        and law.family is families.Normal
        and not names.isdisjoint(tracer.names_in(law.given["mean"]))
    ):
        raise NotLinear("they enter a normal's mean through a curve")
    if bend.has(eta.expr):
        return Term(shape, predictor, bend, height)
    if bend == 0:
        raise NotLinear("a term doesn't bend")
    return Term(shape, sympy.cancel(-sympy.diff(height, eta.expr) / bend).subs(eta.expr, predictor), bend)


def _residuals(law: Law, x: Symbolic, names: Set[str], logged: bool) -> Term | None:
    """A normal entry's rows, however these variables enter its mean."""
    if law.family is families.LogNormal and (logged or names.isdisjoint(x.tracer.names_in(x))):
        law, x = (
            Law(families.Normal, {"mean": law.given["meanlog"], "sd": law.given["sdlog"]}),
            x.tracer.wrap(np.log(x)),
        )
    if law.family is not families.Normal:
        return None
    ((spelling, spread),) = ((key, value) for key, value in law.given.items() if key not in ("mean", "size"))
    if not names.isdisjoint(x.tracer.names_in(spread)):
        return None
    return Term(x.shape, (x - law.given["mean"]).expr, spread.expr ** {"sd": -2, "var": -1, "precision": 1}[spelling])


def _whitened(law: Law, residual: Symbolic) -> Symbolic:
    """A multivariate normal's residual, as independent standard normals."""
    tracer, ((spelling, matrix),) = residual.tracer, ((k, v) for k, v in law.given.items() if k in MATRICES)
    root = matrix if spelling == "precision_root" else tracer.atom("matrices.factor", matrix.value, matrix)
    if spelling == "cov":
        root = tracer.atom("matrices.invert_lower", matrix.value, root)
    if matrix.ndim == 2:
        return tracer.wrap(residual @ (root.T if spelling == "cov" else root))
    return tracer.wrap(np.einsum("ijk,ik->ij" if spelling == "cov" else "ikj,ik->ij", root, residual))


def _unsummed(density: Symbolic, names: Set[str]) -> Symbolic:
    """The rows of a Factor that has added them up."""
    tracer = density.tracer
    uses = {s: tracer.atoms[s] for s in density.expr.free_symbols if not names.isdisjoint(tracer.atoms[s].names)}
    if density.ndim or not uses or any(atom.kind != "sum" or len(atom.args) > 1 for atom in uses.values()):
        return density
    rows = {symbol: tracer.wrap(atom.args[0]) for symbol, atom in uses.items()}
    slopes = {symbol: sympy.diff(density.expr, symbol) for symbol in uses}
    if len({row.shape for row in rows.values()}) > 1 or not names.isdisjoint(tracer.names_in([*slopes.values()])):
        return density
    return tracer.wrap(sum(tracer.wrap(slopes[symbol]) * row for symbol, row in rows.items()))


def _folded(height: Expr, y: Expr, eta: Expr) -> Expr:
    """y f(η) + (1 - y) f(-η) as f(±η), which halves the cost of a probit."""
    success = height.subs(y, 1)
    return success.subs(eta, (2 * y - 1) * eta) if success.subs(eta, -eta) == height.subs(y, 0) else height


def _filling(writer: Writer, out: str, terms: list[Term], exprs: list[Expr]) -> list[str]:
    """The lines that put each term's rows of some quantity, one after another, into a vector."""
    lines, start = [], 0
    for term, expr in zip(terms, exprs, strict=True):
        code, stop = writer.code(expr), start + term.size
        if term.seen is not None:
            code = f"({code}) * {writer.fixed(term.seen) if term.shape else float(term.seen)}"
        rows = f"[{start}:{stop}]" + f".reshape({term.shape})" * (len(term.shape) > 1) if term.shape else f"[{start}]"
        lines += [f"_eta = _all{rows}"] * ("_eta" in code)
        lines.append(f"np.copyto({out}{rows}, {code})" if term.shape else f"{out}{rows} = {code}")
        start = stop
    return lines
