"""Conjugacy for a number, or an array of independent ones.

Each term of the joint is split into statistics of the variable (log x, x, x², ...) times coefficients. The
coefficients add up, and the statistics that occur name the family.
"""

from collections import defaultdict
from math import inf

import numpy as np
import sympy
from sympy import Expr

from gibbs.symbolic.laws import added, constant, factors, is_binary, made_by, spread
from gibbs.symbolic.tracing import Symbolic, Tracer, Untraceable
from gibbs.types import Shape

Kernel = dict[Expr, Expr]  # each statistic's coefficient, as SymPy expressions
X = sympy.Dummy("x", positive=True)
LOG, LOG_1M = sympy.log(X), sympy.log(1 - X)
NO_RULE = "no rule matches it to a standard family"


class Collector:
    """Gathers what each term of the joint says about one variable."""

    def __init__(self, tracer: Tracer, name: str) -> None:
        self.tracer, self.name, self.variable = tracer, name, tracer.name(name)
        self.is_padded = False  # whether some use joins it to other numbers, which all get the place after its last

    def involved(self, thing: object) -> bool:
        """Whether something depends on the variable."""
        return self.name in self.tracer.names_in(thing)

    def split_cases(self, expr: Expr) -> Expr:
        """f(where(c, a, b)) = c f(a) + (1 - c) f(b), and f(a)[i] = f(a[i]), so that the variable shows."""
        tracer = self.tracer
        for symbol in sorted(filter(self.involved, expr.free_symbols), key=str):
            kind, args, *_ = tracer.atoms[symbol]
            if kind == "where" and constant(args[2]) == -inf:
                return self.split_cases(expr.subs(symbol, tracer.wrap(args[1]).expr))  # only marks the support
            if kind == "where" and not self.involved(args[0]):
                yes, no = (self.split_cases(expr.subs(symbol, tracer.wrap(arg).expr)) for arg in args[1:])
                chosen = (1 * tracer.wrap(args[0])).expr
                return chosen * yes + (1 - chosen) * no
            if kind == "index" and (items := listed(args[0])) and _is_labels(args[1]) and not self.involved(args[1]):
                cases = (self.split_cases(expr.subs(symbol, tracer.wrap(item).expr)) for item in items)
                return sympy.Add(*((1 * (args[1] == i)).expr * case for i, case in enumerate(cases)))
            if kind == "index" and not args[0].expr.is_Symbol:
                parts = [Symbolic(tracer, s, tracer.atoms[s].value) for s in args[0].expr.free_symbols]
                indexed = {part.expr: spread(part, args[0].shape)[args[1]].expr for part in parts if part.ndim}
                return self.split_cases(expr.subs(symbol, args[0].expr.xreplace(indexed)))
        return expr

    def _log(self, x: Expr) -> Expr:
        """log(1 - z p) = z log(1 - p), if z is 0 or 1, as where a site must be occupied for anything to be seen."""
        product = sympy.Mul.make_args(1 - x) if x.is_Add and self.involved(x) else ()
        switches = [z for z in product if z.is_Symbol and not self.involved(z) and is_binary(self.tracer.wrap(z))]
        switch = sympy.Mul(*switches)
        return switch * sympy.log(1 - (1 - x) / switch) if switches else sympy.log(x)

    def places(self, use: Symbolic, shape: Shape | None = None) -> Symbolic:
        """The flat position in the variable of each element of a use of it, such as `mu[group]` or `p[:, 0][z]`.

        With `shape`, the positions in an array of that shape which is used in the same way.
        """
        shape = self.variable.shape if shape is None else shape
        kind, args = made_by(use)
        if kind == "name":
            size = int(np.prod(shape))
            return self.tracer.atom("places", np.arange(size).reshape(shape), size, shape)
        if kind == "transpose":
            return self.places(args[0], shape).T
        if kind == "np.ravel" and len(args) == 1:
            return flat(self.places(args[0], shape))
        if kind == "np.concatenate" and len(args) == 1 and use.ndim == 1:
            self.is_padded, beyond = True, int(np.prod(shape))
            parts = (self.places(x, shape) if self.involved(x) else np.full(len(x), beyond) for x in args[0])
            return self.tracer.wrap(np.concatenate(tuple(parts)))
        if kind != "index" or self.involved(args[1]):
            raise Untraceable(NO_RULE)
        keys = list(args[1]) if isinstance(args[1], tuple) else [args[1]]
        while len(keys) > 1 and _is_all(keys[-1]) and not any(key is ... for key in keys):
            keys.pop()  # p[z, :] is p[z]
        if made_by(args[0])[0] == "name" and len(keys) == len(shape) <= 2 and all(map(_is_labels, keys)):
            return keys[0] if len(keys) == 1 else cell(keys[0], keys[1], shape[1])  # labels are positions already
        return self.places(args[0], shape)[tuple(keys) if len(keys) > 1 else keys[0]]

    def kernel(self, log_density: Symbolic, x: Symbolic) -> Kernel:
        """One term's coefficients, summed over its elements. `x` is the value whose density it is."""
        whole = x if np.size(x) >= log_density.size else log_density
        found: Kernel = defaultdict(int)
        opened = self.split_cases(log_density.expr).replace(sympy.log, self._log)
        for symbol in sorted(filter(self.involved, opened.free_symbols), key=str):
            use, hidden = Symbolic(self.tracer, symbol, self.tracer.atoms[symbol].value), dict[Expr, Expr]()
            shielded = _shield(opened.subs(symbol, X), hidden)
            expanded = sympy.expand(sympy.expand_log(shielded, force=True), force=True, power_exp=False)
            for term in filter(lambda term: term.has(X), sympy.Add.make_args(expanded)):
                coefficient, statistic = term.as_independent(X, as_Add=False)
                coefficient = coefficient.xreplace(hidden)
                if statistic.free_symbols != {X} or self.involved(coefficient):
                    raise Untraceable(NO_RULE)
                if made_by(use)[0] == "sum" and statistic == X and not whole.ndim:  # a Factor that sums its own terms
                    (inside,) = made_by(use)[1]
                    for inner, value in self.kernel(inside, inside).items():
                        found[inner] += coefficient * value
                else:
                    found[statistic] += self.total(coefficient, use, whole)
        return found

    def total(self, coefficient: Expr, use: Symbolic, whole: Symbolic) -> Expr:
        """Add up a coefficient over the elements of a term that belong to each element of the variable."""
        tracer, places = self.tracer, self.places_in(use, whole)
        if use.expr == self.variable.expr and use.shape == whole.shape:
            return coefficient
        outside, each = factors(tracer.wrap(coefficient), 1)
        if not self.variable.ndim:
            summed = tracer.atom("count", whole.size, whole) if each.expr == 1 else added(each, whole.shape)
            return outside.expr * summed.expr
        if use.expr == self.variable.expr and use.shape == whole.shape[1:]:
            return outside.expr * added(each, whole.shape, axis=0).expr
        return outside.expr * self.tally(places, None if each.expr == 1 else spread(each, whole.shape)).expr

    def places_in(self, use: Symbolic, whole: Symbolic) -> Symbolic:
        """A use's places, for each element of a term."""
        places = self.places(use)
        if places.shape == whole.shape:
            return places
        return self.tracer.atom("repeated", places.value + np.zeros(whole.shape, int), places, whole.shape)

    def tally(self, places: Symbolic, amounts: Symbolic | None = None, shape: Shape = ()) -> Symbolic:
        """For each element of the variable, how often it is among these places; or the sum of their amounts.

        With `shape`, the places are in an array of that shape.
        """
        tracer, shape = self.tracer, shape or self.variable.shape
        size = int(np.prod(shape)) + self.is_padded
        if amounts is None:
            counts = np.bincount(np.ravel(places.value).astype(int), minlength=size)
            summed = tracer.atom("counts", counts, flat(places), size)
        else:
            summed = tracer.atom("sums", np.zeros(size), flat(places), flat(amounts), size)
        summed = summed[:-1] if self.is_padded else summed
        return summed if len(shape) == 1 else tracer.atom("reshape", summed.value.reshape(shape), summed, shape)


def listed(vector: Symbolic) -> tuple[Symbolic, ...]:
    """The numbers in a vector that was written as `np.array([a, b])`; none for any other."""
    kind, args = made_by(vector)
    return tuple(args[0]) if kind == "np.hstack" and len(args[0]) == vector.size else ()


def _is_all(key: object) -> bool:
    return isinstance(key, slice) and all(end is None for end in (key.start, key.stop, key.step))


def _is_labels(key: object) -> bool:
    """Whether an index is an array of positions, none counted from the end."""
    return isinstance(key, Symbolic) and key.ndim > 0 and key.value.dtype.kind == "i" and not np.any(key.value < 0)


def cell(row: Symbolic, column: Symbolic, columns: int) -> Symbolic:
    """Flat positions in a matrix."""
    return row.tracer.atom("cell", row.value * columns + column.value, row, column, columns)


def flat(value: Symbolic) -> Symbolic:
    """A value as a vector."""
    if not value.ndim:
        return value.tracer.atom("repeated", np.ravel(value.value), value, (1,))
    return value if value.ndim == 1 else value.tracer.atom("flat", np.ravel(value.value), value)


def _shield(expr: Expr, hidden: dict[Expr, Expr]) -> Expr:
    """Hide each sum that is free of X, so that expanding leaves (y - μ)² as it is."""
    if expr.is_Atom:
        return expr
    if not expr.has(X):
        if expr.is_Mul or expr.is_Pow:
            return expr.func(*(_shield(arg, hidden) for arg in expr.args))
        hidden[dummy := sympy.Dummy(positive=True)] = expr
        return dummy
    if expr.is_Add:
        free, rest = expr.as_independent(X, as_Add=True)
        return _shield(free, hidden) + sympy.Add(*(_shield(arg, hidden) for arg in sympy.Add.make_args(rest)))
    return expr.func(*(_shield(arg, hidden) for arg in expr.args))
