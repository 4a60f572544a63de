"""Relations that have no direct translation, rewritten as others that do."""

from dataclasses import replace

import numpy as np

from gibbs.bugs.arrays import Arrays
from gibbs.bugs.code import Unusable
from gibbs.bugs.functions import law_named
from gibbs.bugs.placing import Placed
from gibbs.bugs.syntax import Bounds, Call, Expression, Ref, Relation, with_counters
from gibbs.bugs.vocabulary import ALIASES
from gibbs.types import Array

MOST_UNROLLED = 200


def unrolled(one: Placed, why: str) -> list[Relation]:
    """A relation for each pass."""
    if len(one.done) > MOST_UNROLLED:
        raise Unusable(
            f"{why} is supported for up to {MOST_UNROLLED} passes of a loop, and this has {len(one.done):,}."
        )
    return [at_pass(one.relation, {name: x[row] for name, x in one.passes.items()}) for row in range(len(one.done))]


def at_pass(relation: Relation, values: dict[str, int]) -> Relation:
    """With these counters fixed."""
    numbers: dict[str, Expression] = {name: float(value) for name, value in values.items()}
    inner = replace(relation, loops=tuple(loop for loop in relation.loops if loop.counter not in values))
    return inner.changed(lambda expression: with_counters(expression, numbers))


def rewritten(one: Placed, arrays: Arrays) -> list[Relation]:
    """What to put in a relation's place, which is usually itself."""
    relation, value = one.relation, one.relation.value
    if np.any(one.elements < 0):
        return unrolled(one, "a range on the left whose length changes")
    if not (relation.stochastic and isinstance(value, Call)):
        return [relation]
    seen = arrays.known[one.name].ravel()[one.flat]
    if value.name in ("dinterval", "dround"):
        if len(value.args) != 2 or relation.bounds:
            raise Unusable(f"`{value.name}` takes 2 arguments, and no bounds.")
        return _observed_function(one, value, arrays) if seen.any() else [replace(relation, stochastic=False)]
    if relation.bounds and (one.shape or value.name in ("dloglik", "dcat")):
        raise Unusable(f"{relation.bounds.kind}(,) is not supported on `{value.name}`.")
    if relation.bounds and relation.bounds.kind != "T":
        return _censored(one, value, relation.bounds, arrays, bool(seen.all()))
    if ALIASES.get(value.name, value.name) == "ddirch":
        alpha = arrays.fixed(value.args[0], one.passes)
        if alpha is not None and not alpha.all():
            return unrolled(one, "a Dirichlet with zeros") if relation.loops else _structural_zeros(one, alpha[0])
    return [relation]


def _constraint(relation: Relation, *conditions: Expression) -> list[Relation]:
    """An observed 1, which is certain if the conditions hold and impossible otherwise."""
    target = Ref(f"{relation.target.name} holds", relation.target.indices)
    condition = conditions[0] if len(conditions) == 1 else Call("&&", conditions)
    ones = Relation(relation.line, target, 1.0, loops=relation.loops, in_data=True)
    return [ones, Relation(relation.line, target, Call("dbern", (condition,)), True, loops=relation.loops)]


def _observed_function(one: Placed, value: Call, arrays: Arrays) -> list[Relation]:
    relation, (x, other) = one.relation, value.args
    if value.name == "dround":
        half = Call("/", (Call("^", (10.0, Call("neg", (other,)))), 2.0))
        ends = (Call(sign, (relation.target, half)) for sign in "-+")
        return _constraint(relation, *(Call(test, (x, end)) for test, end in zip((">=", "<="), ends, strict=True)))
    if arrays.written(other, one.passes).squeezed().shape:
        return _constraint(relation, Call("==", (value, relation.target)))
    return [replace(relation, value=Call("dbern", (Call(">", value.args),)))]


def _censored(one: Placed, law: Call, bounds: Bounds, arrays: Arrays, observed: bool) -> list[Relation]:
    """I(,) and C(,) restrict a value, but don't rescale its density. With all else fixed, that is truncation."""
    relation = one.relation
    law_named(law.name, len(law.args))
    if observed:
        return [replace(relation, bounds=None)]
    if (
        all(arrays.fixed(x, one.passes) is not None for x in (*law.args, *relation.expressions[1:]))
        and bounds.kind == "I"
    ):
        return [replace(relation, bounds=bounds._replace(kind="T"))]
    ends = zip((">=", "<="), bounds[1:], strict=True)
    conditions = (Call(test, (relation.target, end)) for test, end in ends if end is not None)
    return [replace(relation, bounds=None), *_constraint(relation, *conditions)]


def _structural_zeros(one: Placed, alpha: Array) -> list[Relation]:
    """Where a Dirichlet's weight is 0, so is its value."""
    relation, free = one.relation, np.flatnonzero(alpha)
    if len(one.shape) != 1 or alpha.shape != one.shape or not len(free):
        raise Unusable("`ddirch` needs a weight for each value, and at least one that is positive.")
    axis = next(axis for axis, pick in enumerate(one.picks) if pick.is_vector)

    def part(places: Array) -> Ref:
        own = [float(place) for place in one.picks[axis].values[0][places]]
        index = (
            own[0]
            if len(own) == 1
            else Call(":", (own[0], own[-1]))
            if own[-1] - own[0] < len(own)
            else Call("c", tuple(own))
        )
        indices = relation.target.indices or (None,)
        return Ref(one.name, (*indices[:axis], index, *indices[axis + 1 :]))

    weights = Call("ddirch", (Call("c", tuple(map(float, alpha[free]))),))
    rest = Relation(relation.line, part(free), weights if free[1:].size else 1.0, bool(free[1:].size))
    return [rest, Relation(relation.line, part(np.flatnonzero(alpha == 0)), 0.0)]
