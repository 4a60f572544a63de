"""Conjugacy for a number, or an array of independent ones.

Each term of the joint is split into statistics of the variable (log x, x, x², ...) times coefficients. The
coefficients add up, and the statistics that occur name the family.
"""

from collections import defaultdict
from math import inf
from typing import Any

import numpy as np
import sympy
from sympy import Expr

from gibbs import distributions as families
from gibbs.symbolic.laws import Law, constant, tighter
from gibbs.symbolic.tracing import Operand, Symbolic, Tracer, Untraceable

Kernel = dict[Expr, Expr]  # each statistic's coefficient, as SymPy expressions
X = sympy.Dummy("x", positive=True)
LOG, LOG_1M = sympy.log(X), sympy.log(1 - X)
NO_RULE = "no rule matches it to a standard family"
ABOVE = {"greater": True, "greater_equal": True, "less": False, "less_equal": False}


class Collector:
    """Gathers what each term of the joint says about one variable."""

    def __init__(self, tracer: Tracer, name: str) -> None:
        self.tracer, self.name, self.variable = tracer, name, tracer.name(name)

    def involved(self, thing: object) -> bool:
        """Whether something depends on the variable."""
        return self.name in self.tracer.names_in(thing)

    def split_cases(self, expr: Expr) -> Expr:
        """f(where(c, a, b)) = c f(a) + (1 - c) f(b), so that the variable shows."""
        for symbol in expr.free_symbols:
            kind, args, *_ = self.tracer.atoms[symbol]
            if kind == "where" and self.involved(symbol) and constant(args[2]) == -inf:
                return self.split_cases(expr.subs(symbol, self.tracer.wrap(args[1]).expr))  # only marks the support
            if kind == "where" and self.involved(symbol) and not self.involved(args[0]):
                yes, no = (self.split_cases(expr.subs(symbol, self.tracer.wrap(arg).expr)) for arg in args[1:])
                chosen = (1 * self.tracer.wrap(args[0])).expr
                return chosen * yes + (1 - chosen) * no
        return expr

    def uses(self, expr: Expr) -> list[tuple[Any, Any]]:
        """For each way the variable occurs, the expression with X in that place, and the index used, if any."""
        found = []
        for symbol in sorted(filter(self.involved, expr.free_symbols), key=str):
            kind, args, *_ = self.tracer.atoms[symbol]
            indexed = kind == "index" and args[0].expr == self.variable.expr and not self.involved(args[1])
            if not (indexed or kind == "name"):
                raise Untraceable(NO_RULE)
            found.append((expr.subs(symbol, X), args[1] if indexed else None))
        return found

    def kernel(self, log_density: Symbolic, x: Symbolic) -> Kernel:
        """One term's coefficients, summed over its elements. `x` is the value whose density it is."""
        whole = x if np.size(x) >= log_density.size else log_density
        found: Kernel = defaultdict(int)
        for expr, key in self.uses(self.split_cases(log_density.expr)):
            hidden: dict[Expr, Expr] = {}
            expanded = sympy.expand(sympy.expand_log(_shield(expr, hidden), force=True), force=True, power_exp=False)
            for term in filter(lambda term: term.has(X), sympy.Add.make_args(expanded)):
                coefficient, statistic = term.as_independent(X, as_Add=False)
                coefficient = coefficient.xreplace(hidden)
                if statistic.free_symbols != {X} or self.involved(coefficient):
                    raise Untraceable(NO_RULE)
                found[statistic] += self.total(coefficient, key, whole)
        return found

    def total(self, coefficient: Expr, key: Any, whole: Symbolic) -> Expr:
        """Add up a coefficient over the elements of a term that belong to each element of the variable."""
        tracer, shape = self.tracer, self.variable.shape
        arrays = [symbol for symbol in coefficient.free_symbols if np.ndim(tracer.atoms[symbol].value)]
        if key is None and shape == whole.shape:
            return coefficient
        outside, inside = (
            coefficient.as_independent(*arrays, as_Add=False) if arrays else (coefficient, sympy.Integer(1))
        )
        each: Any = tracer.wrap(inside)
        if each.shape != whole.shape:
            each = tracer.atom("spread", each.value + np.zeros(whole.shape), each, whole.shape)
        if not shape:
            return outside * (tracer.atom("count", whole.size, whole) if inside == 1 else np.sum(each)).expr
        size = self.variable.size
        if len(shape) > 1 or not (isinstance(key, Symbolic) and key.shape == whole.shape and key.ndim == 1):
            places = tracer.wrap(np.arange(size).reshape(shape))
            places = places if key is None else places[key]
            key, each = np.ravel(places + np.zeros(whole.shape, int)), np.ravel(each)
        args = ("counts", np.zeros(size), key, size) if inside == 1 else ("sums", np.zeros(size), key, each, size)
        summed = tracer.atom(*args)
        return outside * (summed if len(shape) == 1 else tracer.atom("reshape", np.zeros(shape), summed, shape)).expr

    def bounds(self, condition: Operand, holds: Operand) -> tuple[Any, Any]:
        """The interval in which a condition on the variable is true where `holds`, and false elsewhere."""
        if not (isinstance(condition, Symbolic) and condition.expr.is_Symbol):
            raise Untraceable("the constraint is not a comparison")
        kind, args, *_ = self.tracer.atoms[condition.expr]
        if kind in ("number", "np.all") and (kind == "number" or holds is True):
            return self.bounds(args[0], holds)
        if kind == "equal" and holds is True:
            inner, other = args if self.involved(args[0]) else args[::-1]
            return self.bounds(inner, other == 1)
        if kind == "bitwise_and" and holds is True:
            (a, b), (c, d) = (self.bounds(arg, True) for arg in args)
            return tighter(np.maximum, a, c), tighter(np.minimum, b, d)
        if kind == "where" and (constant(args[1]), constant(args[2])) == (1, 0):
            return self.bounds(args[0], holds)
        if kind == "where" and not self.involved(args[0]):
            yes, no = (self.bounds(arg, holds) if self.involved(arg) else (-inf, inf) for arg in args[1:])
            return _choose(args[0], yes, no)
        if kind not in ABOVE:
            raise Untraceable("the constraint is not a comparison")
        (gap, key), *others = self.uses((self.tracer.wrap(args[0]) - args[1]).expr)
        slope = sympy.diff(gap, X)
        if slope.has(X) or key is not None or others:
            raise Untraceable("the constraint is not a bound")
        edge = self.tracer.wrap(-gap.subs(X, 0) / slope)
        rising = bool(slope > 0) == ABOVE[kind] if slope.is_number else (self.tracer.wrap(slope) > 0) == ABOVE[kind]
        above = rising if holds is True else holds if rising is True else holds == rising
        return _choose(above, (edge, inf), (-inf, edge))

    def constraint(self, condition: Operand, holds: Operand) -> tuple[Any, Any]:
        """The bounds that a constraint puts on the variable."""
        lower, upper = self.bounds(condition, holds)
        if self.variable.ndim:
            return lower, upper
        return np.max(lower) if np.ndim(lower) else lower, np.min(upper) if np.ndim(upper) else upper


def _choose(condition: Operand, yes: tuple[Any, Any], no: tuple[Any, Any]) -> tuple[Any, Any]:
    if isinstance(condition, bool):
        return yes if condition else no
    same = [constant(a) is not None and constant(a) == constant(b) for a, b in zip(yes, no, strict=True)]
    return yes[0] if same[0] else np.where(condition, yes[0], no[0]), yes[1] if same[1] else np.where(
        condition, yes[1], no[1]
    )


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


def _tidy(expr: Expr) -> Expr:
    """Factorise a short expression, if that makes it much shorter."""
    length = sympy.count_ops(expr)
    factored = sympy.factor(expr) if 4 < length < 20 and not expr.has(sympy.Float) else expr
    return factored if sympy.count_ops(factored) < 0.7 * length else expr


def recognise(tracer: Tracer, kernel: Kernel, lower: Operand, upper: Operand) -> Law:
    """The family with this kernel, truncated if these bounds are tighter than its own."""
    c = defaultdict(int, {statistic: value for statistic, value in kernel.items() if value != 0})
    present, low, high = set(c), constant(lower), constant(upper)
    natural = (0.0, inf)
    if X**2 in present and present <= {X, X**2}:
        precision = -2 * c[X**2]
        law, natural = Law(families.Normal, {"mean": c[X] / precision, "precision": precision}), (-inf, inf)
    elif X in present and present <= {X, LOG}:
        law = Law(families.Gamma, {"shape": c[LOG] + 1, "rate": -c[X]})
    elif 1 / X in present and present <= {1 / X, LOG}:
        law = Law(families.InverseGamma, {"shape": -c[LOG] - 1, "scale": -c[1 / X]})
    elif present == {X, 1 / X, LOG} and c[LOG] == sympy.Rational(-3, 2):
        law = Law(families.InverseGaussian, {"mean": sympy.sqrt(c[1 / X] / c[X]), "shape": -2 * c[1 / X]})
    elif not present and -inf != low and high != inf:
        return Law(families.Uniform, {"lower": lower, "upper": upper})
    elif present <= {LOG, LOG_1M} and (LOG_1M in present or (high is not None and high <= 1)):
        law, natural = Law(families.Beta, {"a": c[LOG] + 1, "b": c[LOG_1M] + 1}), (0, 1)
    else:
        raise Untraceable(NO_RULE)
    law = Law(law.family, {key: tracer.wrap(_tidy(sympy.sympify(value))) for key, value in law.given.items()})
    bounds = {"lower": lower} if low is None or low > natural[0] else {}
    bounds |= {"upper": upper} if high is None or high < natural[1] else {}
    return Law(families.Truncated, {"base": law, **bounds}) if bounds else law
