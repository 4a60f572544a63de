"""What can be wrong with a model whose loops have been run. Each error gives the line, the element and the remedy."""

from collections.abc import Iterator
from math import inf

import numpy as np
import scipy

from gibbs.bugs.arrays import Arrays, label
from gibbs.bugs.code import Unusable
from gibbs.bugs.functions import law_named
from gibbs.bugs.placing import OBSERVABLE, Placed, at_line
from gibbs.bugs.syntax import BugsError, Call, Expression, Ref, is_range, refs_in
from gibbs.bugs.vocabulary import COMPARISONS, LOGIC
from gibbs.bugs.writer import MOST_VALUES
from gibbs.distributions.domains import COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, REAL
from gibbs.errors import show
from gibbs.types import Array, Bools, Ints

RULES = {"r": REAL, "+": POSITIVE, "0": NON_NEGATIVE, "p": PROBABILITY, "n": COUNT}
EDGES = {"dbeta": (0, 1), "dgamma": (0,), "dlnorm": (0,), "dweib": (0,)}  # each is also the position of its shape
OTHER_DATA = "Correct the data, write NA, or use another distribution."
TRICKS = ("dpois", "dbern", "dloglik")  # their data are often zeros or ones that the model itself defines


def reads(one: Placed) -> Iterator[Ref]:
    """The variables on a relation's right, but not its counters."""
    return (ref for ref in refs_in(*one.relation.expressions) if ref.indices or ref.name not in one.passes)


def refuse_faults(placed: list[Placed], arrays: Arrays) -> None:
    """Raise at the first."""
    for relation in (one.relation for one in placed if one.relation.in_data and one.relation.stochastic):
        raise BugsError(relation.line, "random values in a data block are not supported. Simulate them first, as data.")
    defined = {name: known.copy() for name, known in arrays.known.items()}
    for name in dict.fromkeys(one.name for one in placed):
        _defined_once([one for one in placed if one.name == name], arrays)
    for one in placed:
        defined[one.name].flat[one.flat] = True
    for one in placed:
        with at_line(one.relation):
            for ref in reads(one):
                _all_defined(ref, one, arrays, defined)
            if one.relation.stochastic:
                refuse_impossible(one, arrays)


def _defined_once(own: list[Placed], arrays: Arrays) -> None:
    name, shape = own[0].name, arrays.shape(own[0].name)
    given = np.ravel(~np.isnan(arrays.data[name])) if name in arrays.data else np.zeros(arrays.known[name].size, bool)
    first = np.full((2, len(given)), -1)  # the logical relation that defines each element, and the stochastic one
    for i, one in sorted(enumerate(own), key=lambda pair: pair[1].relation.stochastic):
        flat, relation = one.flat, one.relation
        before = first[int(relation.stochastic)][flat]
        if relation.stochastic:
            clashing = [j for j in np.unique(first[0][flat]) if j >= 0 and not _gives_data(own[j], one)]
            before = np.maximum(before, np.where(np.isin(first[0][flat], clashing), first[0][flat], -1))
        if (again := np.flatnonzero(np.bincount(flat) > 1)).size:
            problem = (
                "is defined in more than one pass of its loops. Index it by each counter, or move it out of the loop."
            )
            raise BugsError(relation.line, f"{label(name, shape, again[0])} {problem}")
        for at in np.flatnonzero(before >= 0)[:1]:
            earlier, later = sorted([own[before[at]].relation.line, relation.line])
            problem = f"is defined twice: here, and on line {earlier}. Remove one, or make their ranges differ."
            raise BugsError(later, f"{label(name, shape, flat[at])} {problem}")
        for at in flat[given[flat]][:1] if not relation.stochastic else ():
            problem = "is defined twice: here with <-, and in the data. Remove it from the data, or make it NA there."
            raise BugsError(relation.line, f"{label(name, shape, at)} {problem}")
        first[int(relation.stochastic)][flat] = i


def _gives_data(logical: Placed, stochastic: Placed) -> bool:
    """As in WinBUGS, a model may transform its data, as z[i] <- sqrt(y[i]) does before z[i] ~ dnorm(...)."""
    is_data = any(reads(logical)) or (
        getattr(stochastic.relation.value, "name", "") in TRICKS and any(reads(stochastic))
    )
    alike = np.array_equal(np.sort(logical.flat), np.sort(stochastic.flat))
    return logical.is_constant and (logical.relation.in_data or (is_data and alike))


def _all_defined(ref: Ref, one: Placed, arrays: Arrays, defined: dict[str, Bools]) -> None:
    flat = arrays.elements(ref, one.passes)
    for at in flat[(flat >= 0) & ~defined[ref.name].ravel()[flat]][:1]:
        element = label(ref.name, arrays.shape(ref.name), at)
        if ref.name in arrays.data:
            raise Unusable(f"{element} is NA in the data, and has no distribution. Fill it in, or give it one with ~.")
        raise Unusable(f"{element} is not defined. Check the ranges of the loops that define `{ref.name}`.")


def refuse_impossible(one: Placed, arrays: Arrays, start: Array | None = None) -> None:
    """Data must lie within whatever bounds are fixed; and so must a start, which is NaN where it gives nothing."""
    value, bounds = one.relation.value, one.relation.bounds
    assert isinstance(value, Call)
    if value.name == "dinterval" and len(value.args) == 2 and start is None and not one.shape:
        _in_its_interval(value, one, arrays)
    if value.name in OBSERVABLE:
        return
    law, seen = (
        law_named(value.name, len(value.args)),
        arrays.known[one.name].ravel()[one.elements] & (one.elements >= 0),
    )
    x, ends = arrays.values[one.name].ravel()[one.elements], [np.full((1, 1), -inf), np.full((1, 1), inf)]
    for side, (own, join) in enumerate(((law.lower, np.maximum), (law.upper, np.minimum))):
        truncation = (bounds.lower, bounds.upper)[side] if bounds and bounds.kind == "T" else None
        for end in (value.args[own[0]] if isinstance(own, tuple) else float(own), truncation):
            if end is not None and (fixed := arrays.fixed(end, one.passes)) is not None and fixed[0].size == 1:
                ends[side] = join(ends[side], fixed.reshape(-1, 1))
    if start is None:
        _valid_parameters(value, one, arrays)
        _off_the_edge(value, one, arrays, np.where(seen, x, np.nan))
    else:
        x = start.ravel()[one.elements]
        seen = ~seen & ~np.isnan(x) & (one.elements >= 0)
    if value.name == "dcat":
        ends[1] = np.minimum(ends[1], max(arrays.written(value.args[0], one.passes).shape, default=inf))
    with np.errstate(invalid="ignore"):
        bad = seen & ~((ends[0] <= x) & (x <= ends[1]) & np.isfinite(x) & ((x % 1 == 0) | (not law.discrete)))
    for row, column in np.argwhere(bad)[:1]:
        low, high = (end[row % len(end), 0] for end in ends)
        verb, remedy = ("is", OTHER_DATA) if start is None else ("starts at", "Change the inits, or leave it out.")
        allowed = f"{'whole' if law.discrete else 'finite'} numbers" + f" from {low:g}" * bool(low > -inf)
        raise Unusable(
            f"{label(one.name, arrays.shape(one.name), one.elements[row, column])} {verb} {show(x[row, column])}, but "
            f"`{value.name}` allows only {allowed}{f' up to {high:g}' * bool(high < inf)} there. {remedy}"
        )
    if value.name == "dmulti" and (n := arrays.fixed(value.args[1], one.passes)) is not None and n[0].size == 1:
        for row in np.flatnonzero(seen.all(axis=1) & (x.sum(axis=1) != n.ravel()))[:1]:
            first = label(one.name, arrays.shape(one.name), one.elements[row, 0])
            raise Unusable(
                f"the counts from {first} on add up to {x[row].sum():g}, not {n.ravel()[row % len(n)]:g}. Correct one."
            )


def _in_its_interval(law: Call, one: Placed, arrays: Arrays) -> None:
    """Where the data give both a value and its interval's number."""
    places = one.elements[:, 0]
    if (both := arrays.ready(law, one.passes) & arrays.known[one.name].ravel()[places]).any():
        said, found = arrays.values[one.name].ravel()[places], arrays.computed(law, one.passes).ravel()
        for row in np.flatnonzero(both & (said != found))[:1]:
            raise Unusable(
                f"{label(one.name, arrays.shape(one.name), places[row])} is {show(said[row])}, but the data put its "
                f"value in interval {show(found[row % len(found)])} of `dinterval`. A censored value must be NA."
            )


def _off_the_edge(law: Call, one: Placed, arrays: Arrays, x: Array) -> None:
    """At these ends the density is 0 or infinite, unless a shape is exactly 1."""
    for end in EDGES.get(law.name, ()):
        shape = None if law.name == "dlnorm" else arrays.fixed(law.args[end], one.passes)
        for at in one.elements[(x == end) & (shape is None or shape.reshape(len(shape), -1) != 1)][:1]:
            raise Unusable(
                f"{label(one.name, arrays.shape(one.name), at)} is {end}, where `{law.name}` has no finite density. "
                f"{OTHER_DATA} If it was rounded, treat it as censored."
            )


def _valid_parameters(law: Call, one: Placed, arrays: Arrays) -> None:
    """Those that are fixed."""
    for position, (rule, arg) in enumerate(zip(law_named(law.name, len(law.args)).rules, law.args, strict=False)):
        if rule in RULES and (x := arrays.fixed(arg, one.passes)) is not None:
            for row, column in np.argwhere(~RULES[rule].holds(x.reshape(len(x), -1)))[:1]:
                raise Unusable(
                    f"argument {position + 1} of `{law.name}` must be {RULES[rule].description}, but it is "
                    f"{show(x[row].flat[column])} for {label(one.name, arrays.shape(one.name), one.elements[row, 0])}."
                )


def dependencies(group: list[Placed], arrays: Arrays) -> tuple[Ints, Ints]:
    """Number the passes of these relations end to end. Gives each pass that reads another, and that other."""
    starts, owner, pairs = np.cumsum([0, *(len(one.done) for one in group)]), dict[str, Ints](), [np.zeros((2, 0), int)]
    for one, start in zip(group, starts, strict=False):
        own = owner.setdefault(one.name, np.full(arrays.known[one.name].size + 1, -1))
        own[one.elements] = start + np.arange(len(one.done))[:, None]
        own[-1] = -1
    for one, start in zip(group, starts, strict=False):
        for ref in (ref for ref in reads(one) if ref.name in owner):
            with at_line(one.relation):
                read = owner[ref.name][arrays.elements(ref, one.passes)]
                if len(one.done) * read.shape[1] > MOST_VALUES:
                    raise Unusable(f"this recurrence is over the limit of {MOST_VALUES:,} links.")
            readers, read = np.broadcast_arrays(start + np.arange(len(one.done))[:, None], read)
            pairs.append(np.array([readers[read >= 0], read[read >= 0]]))
    readers, read = np.concatenate(pairs, axis=1)
    return readers, read


def refuse_a_cycle(group: list[Placed], arrays: Arrays) -> None:
    """Relations may read each other, so long as no element depends on itself."""
    readers, read = dependencies(group, arrays)
    passes = [(one, row) for one in group for row in range(len(one.done))]
    links = scipy.sparse.coo_array((np.ones(len(read)), (readers, read)), (len(passes),) * 2)
    components = scipy.sparse.csgraph.connected_components(links, connection="strong")[1]
    if (inside := components[readers] == components[read]).any():
        following, path = dict(zip(readers[inside], read[inside], strict=True)), {readers[inside].min(): None}
        while (step := following[next(reversed(path))]) not in path:
            path[step] = None
        circle = [passes[i] for i in list(path)[list(path).index(step) :]]
        names = [label(one.name, arrays.shape(one.name), one.elements[row, 0]) for one, row in circle]
        through = f", through {', '.join(names[1:6])}{' and more' * (len(names) > 6)}" * (len(names) > 1)
        raise BugsError(
            circle[0][0].relation.line,
            f"{names[0]} depends on itself{through}. A model can have no such cycle: give one of them a prior of its "
            "own, or give the new value another name.",
        )


class Limits:
    """Rough bounds on random values, to tell whether an index can fall outside its array."""

    def __init__(self, placed: list[Placed], arrays: Arrays) -> None:
        self.placed, self.arrays, self.found = placed, arrays, dict[str, tuple[float, float]]()

    def of(self, expression: Expression, one: Placed) -> tuple[float, float]:
        """The least and the greatest value."""
        if (fixed := self.arrays.fixed(expression, one.passes)) is not None:
            return float(fixed.min(initial=inf)), float(fixed.max(initial=-inf))
        if isinstance(expression, Ref):
            return self._variable(expression.name)
        assert isinstance(expression, Call)
        if expression.name in (*COMPARISONS, *LOGIC):
            return 0, 1
        ends = [self.of(arg, one) for arg in expression.args[expression.name == "ifelse" :]]
        (a, b), (c, d) = ends[0] if ends else (0, 0), ends[-1] if ends else (0, 0)
        products = np.nan_to_num([a * c, a * d, b * c, b * d], posinf=inf, neginf=-inf)
        rules = {"+": (a + c, b + d), "-": (a - d, b - c), "*": (products.min(), products.max()), "order": (1, inf)}
        rules |= dict.fromkeys(["max", "min", "ifelse"], (min(a, c), max(b, d))) if len(ends) < 3 else {}
        return rules.get(expression.name, (0, inf) if expression.name == "dinterval" else (-inf, inf))

    def _variable(self, name: str) -> tuple[float, float]:
        if name not in self.found and len(self.found) < 100:
            self.found[name], x = (-inf, inf), self.arrays.values[name][self.arrays.known[name]]
            ends = [self._relation(one) for one in self.placed if one.name == name] + [
                (v.min(), v.max()) for v in [x] if v.size
            ]
            self.found[name] = min(low for low, _ in ends), max(high for _, high in ends)
        return self.found.get(name, (-inf, inf))

    def _relation(self, one: Placed) -> tuple[float, float]:
        value, bounds = one.relation.value, one.relation.bounds
        if not (one.relation.stochastic and isinstance(value, Call)):
            return self.of(value, one)
        law = law_named(value.name, len(value.args))
        low, high = (
            self.of(value.args[end[0]], one)[side] if isinstance(end, tuple) else end
            for side, end in enumerate((law.lower, law.upper))
        )
        high = max(self.arrays.written(value.args[0], one.passes).shape, default=inf) if value.name == "dcat" else high
        low = max(low, self.of(bounds.lower, one)[0]) if bounds and bounds.lower is not None else low
        return low, min(high, self.of(bounds.upper, one)[1]) if bounds and bounds.upper is not None else high

    def refuse_stray_indices(self, one: Placed) -> None:
        """Where an index is simply a random variable, all its values must fit."""
        for ref in reads(one):
            for index, length in zip(ref.indices, self.arrays.shape(ref.name), strict=False):
                own = [other for other in self.placed if isinstance(index, Ref) and other.name == index.name]
                if own and all(other.relation.stochastic for other in own) and not is_range(index):
                    low, high = self.of(index, one)  # type: ignore[arg-type]
                    if low < 1 or length < high < inf:
                        raise Unusable(
                            f"`{ref.name}[{low if low < 1 else high:g}]` is out of range, and `{own[0].name}` can take "
                            f"that value. It must be from 1 to {length}: add 1 to it, or match the sizes."
                        )
