"""The interval that constraints leave to each element of a variable.

A condition is taken apart into comparisons. Each bounds something made from the variable, such as `padded[y]`, and
that bound is handed inwards, through the index and the padding, until it reaches the variable itself.
"""

from math import inf

import numpy as np
import sympy
from sympy import Expr

from gibbs import distributions as families
from gibbs.derivation.scalars import Collector, X, flat
from gibbs.model.formula import Function
from gibbs.symbolic.laws import Law, as_integers, constant, made_by, tighter
from gibbs.symbolic.printing import Keyword
from gibbs.symbolic.tracing import Operand, Symbolic, Untraceable, plain

Interval = tuple[Operand, Operand]
Cases = tuple[tuple[Symbolic | bool, bool], ...]  # the elements at which each of these conditions has this outcome
FREE = (-inf, inf)
ABOVE = {"greater": True, "greater_equal": True, "less": False, "less_equal": False}
AND, OR = ("bitwise_and", "np.logical_and"), ("np.bitwise_or", "np.logical_or")
PADDING = ("np.concatenate", "np.hstack", "np.append", "np.insert", "np.pad")
NOT_A_BOUND = "the constraint is not a bound"
MOST_GROUPS = 100  # each takes a pass over the data


class Bounds:
    """Gathers the constraints on one variable, starting from its prior's support."""

    def __init__(self, collector: Collector, lower: Operand, upper: Operand) -> None:
        self.tracer, self.variable, self.involved = collector.tracer, collector.variable, collector.involved
        self.found: dict[Expr, Interval] = {self.variable.expr: (lower, upper)}  # by what is bounded
        self.ordered: set[Expr] = set()  # the vectors that must increase

    def absorb(self, entry: str, law: Law, x: Symbolic) -> bool:
        """Take the bounds that a child sets. Gives whether there is nothing more to it."""
        tracer, graph = self.tracer, self.tracer.graph
        if law.family is families.Uniform:
            self.require((law.given["lower"] <= x) & (x <= law.given["upper"]))
        elif law.family is families.Factor:
            kind, args = made_by(law.given["log_density"])
            if kind == "where" and -inf in map(constant, args[1:]):
                self.require(args[0], constant(args[2]) == -inf)
                return not self.involved(args[1:])
        elif law.family is families.Bernoulli and "p" in law.given and _is_condition(law.given["p"]):
            always = entry in graph.observed and entry not in graph.missing and bool(np.all(x.value == 1))
            tracer.used_values |= {entry} if always else set()
            self.require(law.given["p"], True if always else x == 1)
            return True
        return False

    # From conditions to comparisons.

    def require(self, condition: Symbolic, holds: Symbolic | bool = True, cases: Cases = ()) -> None:
        """In these cases, a condition is true where `holds`, and false elsewhere."""
        if not self.involved(condition):
            return
        kind, args = made_by(condition)
        if kind == "number" or (kind == "np.all" and holds is True):
            self.require(args[0], holds, cases)
        elif kind in ("invert", "np.logical_not"):
            self.require(args[0], _not(holds), cases)
        elif kind in ABOVE:
            self._compare(self.tracer.wrap(args[0]) - args[1], holds if ABOVE[kind] else _not(holds), cases)
        elif kind == "where" and not self.involved(args[0]):
            self.require(args[1], holds, (*cases, (args[0], True)))
            self.require(args[2], holds, (*cases, (args[0], False)))
        elif kind == "where" and (constant(args[1]), constant(args[2])) == (1, 0):
            self.require(args[0], holds, cases)
        elif holds is not True:
            raise Untraceable(NOT_A_BOUND)
        elif kind in AND or condition.expr.is_Mul:
            for part in args or map(self.tracer.wrap, condition.expr.args):
                self.require(part, True, cases)
        elif kind in OR and self._are_alternatives(*args):
            for one, other in (args, args[::-1]):  # each must hold wherever the other can't
                self.require(one, True, (*cases, (self._may_hold(other), False)))
        elif kind == "equal" and not all(map(self.involved, args)):
            category, y = map(self.tracer.wrap, args if self.involved(args[0]) else args[::-1])
            self._classify(category, y, cases)
        else:
            raise Untraceable(NOT_A_BOUND)

    def _are_alternatives(self, a: Symbolic, b: Symbolic) -> bool:
        """Whether the rest of the state settles which of two conditions is left for the variable to meet."""
        return not (self.involved(a) and self.involved(b) and np.any(plain(self._may_hold(a) & self._may_hold(b))))

    def _may_hold(self, condition: Symbolic) -> Symbolic | bool:
        """A condition, with all that involves the variable taken to be true."""
        kind, args = made_by(condition)
        if not self.involved(condition) or kind not in AND + OR:
            return self.involved(condition) or condition
        a, b = map(self._may_hold, args)
        if a is True or b is True:
            return kind in OR or (b if a is True else a)
        return a | b if kind in OR else a & b

    def _classify(self, category: Symbolic, y: Symbolic, cases: Cases) -> None:
        """A category that is computed from the variable equals y."""
        kind, args = made_by(category)
        if np.asarray(category.value).dtype == bool or kind == "number":
            self.require(category, y == 1, cases)
        elif kind == "where" and constant(args[1]) is not None:
            self.require(args[0], y == args[1], cases)
            if self.involved(args[2]):
                self._classify(args[2], y, (*cases, (y == args[1], False)))
        else:
            first, count = category.expr.as_coeff_Add()
            z, cuts = self._cut_points(self.tracer.wrap(count))
            y = as_integers(y - int(first))
            padded = np.hstack((-inf, cuts, inf))
            self._compare(z - padded[y], True, cases)
            self._compare(z - padded[y + 1], False, cases)

    def _cut_points(self, count: Symbolic) -> tuple[Symbolic, Symbolic]:
        """What is classified, and the cut points in order, from a count of those that lie below it."""
        tracer, (kind, args) = self.tracer, made_by(count)
        if kind == "np.searchsorted":
            cuts, z = map(tracer.wrap, args[:2])
            self._must_increase(cuts)
            return z, cuts
        if kind in ("np.sum", "np.count_nonzero"):
            z, cuts = _larger_first(args[0])
            z, cuts = (made_by(v)[1][0] if v.ndim == 2 and made_by(v)[0] == "index" else v for v in (z, cuts))
            return z, tracer.wrap(np.sort(cuts))
        sides = [_larger_first(tracer.wrap(part)) for part in sympy.Add.make_args(count.expr)]
        if any(z.expr != sides[0][0].expr for z, _ in sides):
            raise Untraceable(NOT_A_BOUND)
        return sides[0][0], tracer.wrap(np.sort(np.hstack(tuple(cut for _, cut in sides))))

    def _compare(self, gap: Symbolic, positive: Symbolic | bool, cases: Cases) -> None:
        """In these cases, a gap is positive where `positive`, and negative elsewhere."""
        tracer, uses = self.tracer, list(filter(self.involved, gap.expr.free_symbols))
        if isinstance(positive, bool) and (vector := self._rise_in(gap if positive else -gap)) is not None:
            self._must_increase(vector)
            return
        line = gap.expr.subs(uses[0], X)
        slope = sympy.diff(line, X)
        if slope.has(X) or len(uses) > 1:
            raise Untraceable(NOT_A_BOUND)
        edge = tracer.wrap(-line.subs(X, 0) / slope)
        rising = bool(slope > 0) if slope.is_number else tracer.wrap(slope) > 0
        above = positive if rising is True else _not(positive) if rising is False else rising == positive
        lower, upper = _when(above, True, edge, -inf), _when(above, False, edge, inf)
        self._limit(tracer.wrap(uses[0]), _only(cases, (lower, upper)))

    def _rise_in(self, gap: Symbolic) -> Symbolic | None:
        """The vector in which a gap is a later element less an earlier one, as in `c[1:] - c[:-1]`."""
        kind, args = made_by(gap)
        if kind == "np.diff" and len(args) == 1:
            return self.tracer.wrap(args[0])
        signs = {sign: made_by(self.tracer.wrap(part)) for part, sign in gap.expr.as_coefficients_dict().items()}
        if len(gap.expr.args) != 2 or signs.keys() != {1, -1} or any(kind != "index" for kind, _ in signs.values()):
            return None
        (vector, later), (other, earlier) = (signs[sympy.Integer(sign)][1] for sign in (1, -1))
        if vector.expr != other.expr or vector.ndim != 1 or self.tracer.names_in([later, earlier]):
            return None
        places = np.arange(len(vector))
        return vector if np.all(places[later] > places[earlier]) else None

    def _must_increase(self, vector: Symbolic) -> None:
        if self.involved(vector):
            self.ordered.add(vector.expr)
            self._limit(vector, FREE)

    # From what is bounded to the variable.

    def _limit(self, thing: Symbolic, interval: Interval) -> None:
        """Note bounds on something. Where it was broadcast, each element takes the tightest."""
        lower, upper = (_tightest(pick, end, thing) for pick, end in zip((np.max, np.min), interval, strict=True))
        low, high = self.found.get(thing.expr, FREE)
        self.found[thing.expr] = tighter(np.maximum, low, lower), tighter(np.minimum, high, upper)

    def interval(self) -> Interval:
        """The bounds on the variable."""
        while True:
            symbol = max(self.found, key=lambda symbol: len(str(symbol)))  # longer than any that it is made from
            thing, interval = self.tracer.wrap(symbol), self.found.pop(symbol)
            if symbol in self.ordered:
                self._refuse_overlap(thing, interval)
            if symbol == self.variable.expr:
                return interval
            self._hand_inwards(thing, interval)

    def _hand_inwards(self, thing: Symbolic, interval: Interval) -> None:
        kind, args = made_by(thing)
        if kind == "where" and not self.involved(args[0]):
            for part, outcome in zip(args[1:], (True, False), strict=True):
                if self.involved(part):
                    self._limit(part, _only(((args[0], outcome),), interval))
        elif kind == "index" and not self.involved(args[1]) and args[0].ndim == 1:
            lower, upper = (
                self._by_element(*pair, *args) for pair in zip(("largest", "smallest"), interval, strict=True)
            )
            self._limit(args[0], (lower, upper))
        elif kind in PADDING:
            part, place = self._padded(kind, args)
            self._limit(part, _at(interval, place))
        elif kind == "np.sort" and args[0].expr in self.ordered:
            self._limit(args[0], interval)
        elif kind == "np.sort":  # each element keeps its rank
            self._refuse_overlap(thing, interval)
            self._limit(args[0], _at(interval, np.argsort(np.argsort(args[0]))))
        else:
            raise Untraceable(NOT_A_BOUND)

    def _by_element(self, extreme: str, bound: Operand, vector: Symbolic, key: object) -> Operand:
        """From a bound on `vector[key]`, the tightest for each element of the vector."""
        tracer, size = self.tracer, len(vector)
        if constant(bound) in FREE:
            return bound
        if _only_adds_axes(key):
            return flat(bound) if isinstance(bound, Symbolic) and bound.ndim else bound
        if size > MOST_GROUPS:
            raise Untraceable(NOT_A_BOUND)
        labels = key.concrete() if isinstance(key, Symbolic) else None
        if labels is None or np.asarray(labels).dtype == bool or np.any((labels < 0) & np.isfinite(plain(bound))):
            key = tracer.atom("np.arange", np.arange(size), size)[key]
        members = tracer.atom("members", plain(key) == np.arange(size)[:, None], key, size)
        pick, none = (np.max, -inf) if extreme == "largest" else (np.min, inf)
        return tracer.atom(extreme, pick(np.where(members.value, plain(bound), none), axis=1), members, bound)

    def _padded(self, kind: str, args: tuple[object, ...]) -> tuple[Symbolic, slice | int]:
        """The one part of a padded vector that involves the variable, and where it lies."""
        parts: list[Symbolic] = []

        def marked(arg: object) -> object:
            if isinstance(arg, list | tuple):
                return [marked(item) for item in arg]
            if isinstance(arg, Symbolic) and self.involved(arg):
                parts.append(arg)
                return np.full(arg.shape, np.nan)
            return plain(arg)

        options = {arg.name: plain(arg.value) for arg in args if isinstance(arg, Keyword)}
        whole = getattr(np, kind[3:])(*(marked(arg) for arg in args if not isinstance(arg, Keyword)), **options)
        places = np.flatnonzero(np.isnan(whole)).tolist()
        if len(parts) != 1 or places[-1] + 1 - places[0] != parts[0].size:
            raise Untraceable(NOT_A_BOUND)
        return parts[0], slice(places[0], places[-1] + 1) if parts[0].ndim else places[0]

    def _refuse_overlap(self, vector: Symbolic, interval: Interval) -> None:
        """Elements that must stay in order are independent only if their intervals keep them so."""
        lower, upper = (np.broadcast_to(plain(end), vector.shape) for end in interval)
        self.tracer.used_values |= self.tracer.names_in(interval)
        if not np.all(upper[:-1] <= lower[1:]):
            raise Untraceable("its elements must stay in order, and no data lie between some of them")


def _only_adds_axes(key: object) -> bool:
    """Whether an index only turns a vector into a row or a column, as `[:, None]` does."""
    return isinstance(key, tuple) and all(part is None or part == slice(None) for part in key)


def _is_condition(p: Symbolic) -> bool:
    """Whether a probability is a condition, or a product of them."""
    parts = [p.tracer.wrap(part) for part in sympy.Mul.make_args(p.expr)]
    return all(made_by(part)[0] not in ("", "name") and np.isin(part.value, (0, 1)).all() for part in parts)


def _larger_first(comparison: Symbolic) -> tuple[Symbolic, Symbolic]:
    kind, args = made_by(comparison)
    if kind == "number":
        return _larger_first(args[0])
    if kind not in ABOVE:
        raise Untraceable(NOT_A_BOUND)
    a, b = map(comparison.tracer.wrap, args)
    return (a, b) if ABOVE[kind] else (b, a)


def _not(holds: Symbolic | bool) -> Symbolic | bool:
    if isinstance(holds, bool):
        return not holds
    kind, args = made_by(holds)
    return args[0] if kind == "np.logical_not" else holds.tracer.wrap(np.logical_not(holds))


def _only(cases: Cases, interval: Interval) -> Interval:
    """Bounds that apply in these cases, and no others."""
    lower, upper = interval
    for condition, outcome in cases:
        lower, upper = _when(condition, outcome, lower, -inf), _when(condition, outcome, upper, inf)
    return lower, upper


def _when(condition: Symbolic | bool, outcome: bool, bound: Operand, none: float) -> Operand:
    """A bound where a condition has this outcome, and `none` elsewhere."""
    if isinstance(condition, bool) or constant(bound) == none:
        return bound if condition is outcome else none
    if made_by(condition)[0] == "np.logical_not":
        return _when(_not(condition), not outcome, bound, none)
    return condition.tracer.wrap(np.where(condition, bound, none) if outcome else np.where(condition, none, bound))


def _at(interval: Interval, key: object) -> Interval:
    lower, upper = (end[key] if isinstance(end, Symbolic) and end.ndim else end for end in interval)
    return lower, upper


def _tightest(pick: Function, bound: Operand, thing: Symbolic) -> Operand:
    """Reduce a bound along the axes that `thing` lacks."""
    if not np.ndim(bound):
        return bound
    if not thing.ndim:
        return pick(bound)
    while np.ndim(bound) > thing.ndim:
        bound = pick(bound, axis=0)
    for axis in range(-np.ndim(bound), 0):
        if thing.shape[axis] < np.shape(bound)[axis]:
            bound = pick(bound, axis=axis, keepdims=True)
    return bound
