"""A distribution whose arguments are symbolic."""

import itertools
from collections.abc import Callable, Collection, Iterable
from math import inf
from typing import Any, NamedTuple

import numpy as np
import scipy
import sympy

from gibbs import distributions as families
from gibbs.distributions import Distribution
from gibbs.distributions.modified import Modified
from gibbs.model.formula import Formula, Function, Piece, Read
from gibbs.model.graph import Graph
from gibbs.model.state import to_compute
from gibbs.symbolic.printing import Hoist, Keyword, render
from gibbs.symbolic.stand_ins import with_stand_ins
from gibbs.symbolic.tracing import OPAQUE, Operand, Symbolic, Tracer, Untraceable
from gibbs.types import Shape, Values

LONGEST = 3000  # characters, roughly


class Law(NamedTuple):
    """A family, and its arguments as they were spelt."""

    family: Any
    given: Values

    def show(self, mode: str, hoist: Hoist | None = None) -> str:
        """As code, text or LaTeX."""
        parts = [
            value.show(mode, hoist) if isinstance(value, Law) else render(Keyword(key, value), mode, hoist)
            for key, value in sorted(self.given.items(), key=lambda item: item[0] != "base")
            if mode == "code" or key != "size"
        ]
        name = self.family.__name__
        return (rf"\mathrm{{{name}}}" if mode == "latex" else name) + f"({', '.join(parts)})"

    def names(self, tracer: Tracer) -> frozenset[str]:
        """The variables and data that its arguments depend on."""
        inner = (x.names(tracer) if isinstance(x, Law) else tracer.names_in(x) for x in self.given.values())
        return frozenset().union(*inner)

    def bounded_by(self, tracer: Tracer) -> frozenset[str]:
        """Those of them that its bounds may depend on."""
        base = self.given["base"].bounded_by(tracer) if "base" in self.given else frozenset()
        keys = ["scale"] if self.family is families.Pareto else ["lower", "upper", "by", "n"]
        return base | tracer.names_in([self.given.get(key) for key in keys])

    def kernels(self) -> Any:
        """An instance of the family with these arguments, whose kernels then give symbolic results."""
        given = {k: v.kernels() if isinstance(v, Law) else v for k, v in self.given.items() if k != "size"}
        instance = object.__new__(self.family)
        instance.__dict__ = self.family.parameters_from(given)
        return instance

    def log_density(self, x: Symbolic) -> Any:
        """Element by element. A truncated or multivariate one lacks its normalising constant."""
        if self.family is families.Truncated:
            return self.given["base"].log_density(x)
        if self.family is families.Censored:
            return self._censored(x)
        if self.family is families.Bernoulli and "p" in self.given:
            return scipy.special.xlogy(x, self.given["p"]) + scipy.special.xlogy(1 - x, 1 - self.given["p"])
        if self.family is families.Categorical:
            ((spelling, weights),) = ((k, v) for k, v in self.given.items() if k != "size")
            logs = chosen_by(weights, x) if spelling == "logits" else np.log(chosen_by(weights, x))
            return logs - _log_total(spelling, weights)
        if self.family is families.Multinomial:
            counted = np.sum(scipy.special.xlogy(x, self.given["p"]), axis=-1)
            return counted - self.given["n"] * _log_total("p", self.given["p"])
        if self.family is families.MultivariateNormal and "mean" in self.given and x.ndim == 1:
            mean, (number, matrix) = self.given["mean"], self._precision_parts()
            offset = x if not mean.tracer.names_in(mean) and not np.any(mean.value) else x - mean
            return len(x) * np.log(number) / 2 - number * (offset @ (matrix @ offset)) / 2
        if self.family.axes:
            raise Untraceable(f"no rule covers this use of {self.family.__name__}")
        return self.kernels().log_pdf(x)

    def _censored(self, x: Symbolic) -> Symbolic:
        base = self.given["base"]
        if base.family.discrete is not False or issubclass(base.family, Modified):
            raise Untraceable("no rule covers this use of Censored")
        density = base.log_density(x)
        for side, (bound, reached) in enumerate((("lower", np.less_equal), ("upper", np.greater_equal))):
            if bound in self.given and constant(self.given[bound]) not in (inf, -inf):
                density = np.where(reached(x, self.given[bound]), base.kernels().tails(x)[side], density)
        return density

    def precision(self) -> Any:
        """A multivariate normal's, however it was given."""
        number, matrix = self._precision_parts()
        return number * matrix

    def _precision_parts(self) -> tuple[Symbolic, Symbolic]:
        """A number and a matrix, whose product is the precision."""
        if (root := self.given.get("precision_root")) is not None:
            return root.tracer.wrap(1), root @ root.T
        if "precision" in self.given:
            return factors(self.given["precision"], 1)
        number, matrix = factors(self.given["cov"], 1)
        return 1 / number, matrix.tracer.wrap(np.linalg.inv(matrix))

    def simplest(self) -> Law:
        """The same distribution; but a multivariate normal with an unknown diagonal matrix is so many normals."""
        spelling = "cov" if "cov" in self.given else "precision"
        if self.family is not families.MultivariateNormal or not {"mean", spelling} <= self.given.keys():
            return self
        rest, matrix = factors(self.given[spelling], 2)
        diagonal = _diagonal(matrix) if matrix.tracer.random_in(self.given[spelling]) else None
        if diagonal is None:
            return self
        mean = self.given["mean"]
        mean = mean.tracer.wrap(0) if made_by(mean)[0] == "array" and not mean.value.any() else mean
        return Law(families.Normal, {"mean": mean, spelling.replace("cov", "var"): rest * diagonal})

    def support(self) -> tuple[Any, Any]:
        """The least and greatest values."""
        if self.family is families.Truncated:
            lower, upper = self.given["base"].support()
            return tighter(np.maximum, lower, self.given.get("lower", -inf)), tighter(
                np.minimum, upper, self.given.get("upper", inf)
            )
        if self.family is families.Categorical:
            return 0, next(iter(self.given.values())).shape[-1] - 1
        lower, upper = self.kernels().bounds()
        return lower, upper


Term = tuple[Law, Symbolic]  # an entry's distribution, and its value


def made_by(value: Operand) -> tuple[str, tuple[Any, ...]]:
    """The kind of atom that a value is, and its arguments; no kind for a number or arithmetic."""
    if not (isinstance(value, Symbolic) and value.expr.is_Symbol):
        return "", ()
    return value.tracer.atoms[value.expr][:2]


def is_elementwise(value: object, name: str) -> bool:
    """Whether each element of a value involves only the same element of a variable."""
    if not isinstance(value, Symbolic):
        return True
    for kind, args, names, _ in map(value.tracer.atoms.__getitem__, value.expr.free_symbols):
        function = getattr(scipy.special, short := kind.rpartition(".")[2], getattr(np, short, None))
        pointwise = kind in ("name", "number", "where") or (isinstance(function, np.ufunc) and not function.signature)
        looked_up = kind == "index" and isinstance(args[1], Symbolic) and name not in value.tracer.names_in(args[0])
        if name in names and not ((pointwise or looked_up) and all(is_elementwise(arg, name) for arg in args)):
            return False
    return True


def is_binary(value: Operand) -> bool:
    """Whether each element of a value is 0 or 1 at every state."""
    if not isinstance(value, Symbolic):
        return bool(np.isin(value, (0, 1)).all())
    tracer, graph, (kind, args) = value.tracer, value.tracer.graph, made_by(value)
    if kind == "name" and args[0] in graph.nodes:
        return isinstance(graph.distribution(args[0]), families.Bernoulli)
    if kind == "name" and args[0] in graph.derived:
        entry = graph.derived[args[0]]
        try:
            return is_binary(tracer.wrap(entry.at({name: tracer.name(name) for name in entry.names})))
        except Exception:  # as in `trace`
            return False
    if kind in ("index", "np.ravel", "np.concatenate"):
        return all(map(is_binary, args[0] if kind == "np.concatenate" else args[:1]))
    return kind == "number" or (not tracer.random_in(value) and is_binary(value.concrete()))


def factors(product: Symbolic, axes: int) -> tuple[Symbolic, Symbolic]:
    """A product's factors with fewer than this many axes, and its others."""
    tracer = product.tracer
    large = [symbol for symbol in product.expr.free_symbols if np.ndim(tracer.atoms[symbol].value) >= axes]
    few, many = product.expr.as_independent(*large, as_Add=False) if large else (product.expr, sympy.Integer(1))
    return tracer.wrap(few), tracer.wrap(many)


def _diagonal(matrix: Symbolic) -> Operand | None:
    """A matrix's diagonal, if it always has zeros elsewhere."""
    kind, args = made_by(matrix)
    if kind == "np.diag" and len(args) == 1:
        return matrix.tracer.wrap(args[0])
    if kind == "inv" and (inner := _diagonal(args[0])) is not None:
        return 1 / inner
    if matrix.tracer.random_in(matrix) or np.any(matrix.concrete() != np.diag(diagonal := np.diag(matrix.value))):
        return None
    return float(diagonal[0]) if np.ptp(diagonal) == 0 else matrix.tracer.wrap(np.diag(matrix))


def chosen_by(weights: Symbolic, x: Symbolic) -> Symbolic:
    """Each row's weight for its own x."""
    rows = () if weights.ndim == 1 else (np.arange(len(weights)) if x.ndim else slice(None),)
    return weights[*rows, as_integers(x)]


def _log_total(spelling: str, weights: Symbolic) -> Any:
    if spelling == "p" and _are_chances(weights):
        return 0
    plain = np.exp(weights) if spelling == "logits" else weights
    return np.log(np.sum(plain, axis=-1) if plain.ndim > 1 else np.sum(plain))


def _are_chances(weights: Symbolic) -> bool:
    """Whether weights are whole rows of a Dirichlet variable, or of data whose rows all sum to 1."""
    tracer, table = weights.tracer, weights
    while made_by(table)[0] == "index":
        table, key = made_by(table)[1]
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) >= table.ndim or any(one is ... for one in keys):
            return False
    kind, args = made_by(table)
    if kind != "name" or args[0] in tracer.graph.derived:
        return False
    if tracer.random_in(table):
        return args[0] in tracer.graph.nodes and isinstance(tracer.graph.distribution(args[0]), families.Dirichlet)
    return bool(np.all(np.abs(table.concrete().sum(axis=-1) - 1) < 1e-14))


def constant(value: Any) -> float | None:
    """The number that a value always is, if there is one."""
    expr = getattr(value, "expr", value)
    return float(expr) if isinstance(expr, int | float | np.number) or getattr(expr, "is_number", False) else None


def tighter(pick: Function, a: Operand, b: Operand) -> Any:
    """np.maximum of two lower bounds, or np.minimum of two upper ones, leaving out an infinite one."""
    if constant(a) is not None and constant(b) is not None:
        return pick(constant(a), constant(b))
    return b if constant(a) in (inf, -inf) else a if constant(b) in (inf, -inf) else pick(a, b)


def pieces_of(graph: Graph, entries: Iterable[str], names: Collection[str]) -> list[Piece]:
    """The pieces of these entries that involve any of these variables."""
    pieces = graph.pieces(entries)
    return [one for one in pieces if not set(names).isdisjoint([one.entry, *graph.parents(one.law.names)])]


def term_of(tracer: Tracer, piece: Piece, known: Values) -> Term:
    """A piece's distribution and value, with these symbols for some variables."""
    x = known.get(piece.entry, tracer.name(piece.entry)) if piece.value else tracer.wrap(0)
    law = trace(tracer, tracer.graph, piece.law, known)
    return law, piece.value.function(x) if isinstance(piece.value, Formula) else x


def terms_of(tracer: Tracer, entries: list[str], variable: Symbolic) -> list[Term]:
    """Some terms of the joint, with this symbol for the first one's variable."""
    terms = (term_of(tracer, one, {entries[0]: variable}) for one in pieces_of(tracer.graph, entries, entries[:1]))
    return [(law.simplest(), x) for law, x in terms]


def log_kernel(tracer: Tracer, terms: list[Term], name: str, by_element: bool) -> Symbolic:
    """The sum of the terms, without the parts that are constant in `name`."""
    total = tracer.wrap(0)
    for law, x in terms:
        parts = sympy.Add.make_args(tracer.wrap(law.log_density(x)).expr)
        term = tracer.wrap(sympy.Add(*(p for p in parts if name in tracer.names_in(p) or made_by(x)[0] == "fixed")))
        if by_element and x.ndim == 2 and not law.family.axes:  # each element has a row of children
            term = added(term, x.shape, axis=1)
        if not (by_element or law.family.axes) and term.size < x.size:  # it counts for each element that shares it
            term = term * (tracer.atom("count", x.size, x) if not term.ndim else x.size // term.size)
        total = total + (term if by_element or not term.ndim else np.sum(term))
    return total


def log_odds(tracer: Tracer, name: str, terms_at: Callable[[Symbolic], list[Term]]) -> Symbolic:
    """For each element of a variable of zeros and ones, how much these terms favour 1."""
    tracer.keep_xlogy = True
    shape, fixed = tracer.name(name).shape, {value: tracer.fixed(name, value) for value in (1, 0)}
    one, zero = (log_kernel(tracer, terms_at(x), name, bool(shape)) for x in fixed.values())
    return spread(tracer.wrap((one - zero).expr.subs({x.expr: value for value, x in fixed.items()})), shape)


def as_integers(labels: Symbolic) -> Symbolic:
    """Labels that can be used as an index, though the data may hold them as floats."""
    values = np.asarray(labels.value)
    return labels if values.dtype.kind == "i" else labels.tracer.atom("integers", values.astype(int), labels)


def spread(value: Symbolic, shape: Shape) -> Symbolic:
    """A value, repeated to fill a shape."""
    return value if value.shape == shape else value.tracer.atom("spread", value.value + np.zeros(shape), value, shape)


def added(value: Symbolic, shape: Shape, **axis: int) -> Symbolic:
    """A value's sum, once it is repeated to fill a shape."""
    return value.tracer.wrap(np.sum(spread(value, shape), **axis))  # type: ignore[call-overload]


def _is_too_long(value: object) -> bool:
    """Quantities that each read several before them can double in length with each one."""
    parts = sympy.preorder_traversal(getattr(value, "expr", sympy.Integer(0)))
    return any(length > LONGEST for length in itertools.accumulate(len(getattr(p, "name", "+")) for p in parts))


def trace(tracer: Tracer, graph: Graph, formula: Formula, known: Values) -> Law:
    """Run a function on symbols. Derived quantities that depend on the names in `known` are looked into."""

    values = dict(known)

    def is_ready(name: str) -> bool:
        return name in values or name not in graph.derived or known.keys().isdisjoint(graph.parents([name]))

    def call(read: Read) -> object:
        if isinstance(read, Formula):
            return with_stand_ins(read.function)(*map(call, read.reads))
        assert isinstance(read, str)
        return values[read] if read in values else tracer.name(read)

    def as_law(d: object) -> Law:
        if not isinstance(d, Distribution) or hasattr(d, "frozen"):
            raise Untraceable("it doesn't return one of gibbs's distributions")
        given: Values = {
            k: as_law(v) if isinstance(v, Distribution) else tracer.wrap(v) for k, v in d.arguments().items()
        }
        if "logit" in given:  # so that each rule knows one spelling
            given["p"] = scipy.special.expit(given.pop("logit"))
        if "log_mean" in given:
            given["mean"] = np.exp(given.pop("log_mean"))
        return Law(type(d), given)

    try:
        for read in (read for read in formula.names if not is_ready(read)):
            for name in to_compute(read, graph.derived, is_ready):
                values[name] = call(graph.derived[name])
                if _is_too_long(values[name]):
                    raise Untraceable(f"`{name}` is too long a formula when it is written out")
        return as_law(call(formula))
    except Untraceable:
        raise
    except Exception as error:  # a symbol is not a real array, and users' code may notice in any way
        raise Untraceable(OPAQUE) from error
