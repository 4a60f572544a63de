"""Running the loops: which elements each relation defines, and the values of those that the data fix.

A loop's bounds may be computed by other relations, in any order, so this goes round until nothing more can be done.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs.bugs.arrays import Arrays, LowIndex, NotYet, Passes, Picked
from gibbs.bugs.code import Unusable
from gibbs.bugs.functions import law_named
from gibbs.bugs.syntax import BugsError, Call, Program, Relation, is_range, refs_in
from gibbs.bugs.writer import MOST_VALUES
from gibbs.types import Array, Bools, Ints, Shape

MOST_WORK = 2000  # rounds of a recurrence among the data. A longer one is left for the model to compute


@dataclass(eq=False)
class Placed:
    """A relation, with its loops run."""

    relation: Relation
    passes: Passes
    picks: list[Picked]  # by its target's indices
    elements: Ints  # the flat positions that it defines, in a row for each pass
    done: Bools  # the passes that have been computed

    @property
    def name(self) -> str:
        """Of the variable that it defines."""
        return self.relation.target.name

    @property
    def shape(self) -> Shape:
        """Of what one pass defines."""
        return tuple(one.values.shape[1] for one in self.picks if one.is_vector)

    @property
    def flat(self) -> Ints:
        """All its elements."""
        return self.elements[self.elements >= 0]

    @property
    def is_constant(self) -> bool:
        """Whether the data alone give its values."""
        return not self.relation.stochastic and bool(self.done.all())


@contextlib.contextmanager
def at_line(relation: Relation) -> Iterator[None]:
    """A fault inside gets the relation's line."""
    try:
        yield
    except Unusable as error:
        raise BugsError(relation.line, str(error)) from error


def run_loops(relation: Relation, arrays: Arrays) -> Passes:
    """Each counter's value in every pass."""
    passes: Passes = {}
    for counter, over in relation.loops:
        count = len(next(iter(passes.values()), [0]))
        if not count:
            passes[counter] = np.zeros(0, int)
            continue
        if isinstance(over, Call) and is_range(over):
            low, high = (np.broadcast_to(arrays.whole(end, passes, "a loop's bound"), count) for end in over.args)
            lengths = np.maximum(high - low + 1, 0)
            if lengths.sum(dtype=float) > MOST_VALUES:
                raise Unusable(f"its loops are over the limit of {MOST_VALUES:,} passes.")
            own = np.arange(lengths.sum()) + np.repeat(low - (np.cumsum(lengths) - lengths), lengths)
        elif (values := arrays.fixed(over, passes)) is None:
            raise arrays.unknown(over, passes, "a loop's range")
        elif np.any(values % 1 != 0) or values.ndim > 2 or count * values[0].size > MOST_VALUES:
            raise Unusable("a loop must go over a range or a vector of whole numbers.")
        else:
            lengths = np.full(count, values[0].size)
            own = np.broadcast_to(values.reshape(len(values), -1), (count, values[0].size)).ravel().astype(int)
        passes = {name: np.repeat(values, lengths) for name, values in passes.items()} | {counter: own}
    return passes


def place(relation: Relation, arrays: Arrays, passes: Passes | None = None) -> Placed:
    """For a relation whose variable has its shape."""
    passes = run_loops(relation, arrays) if passes is None else passes
    count = len(next(iter(passes.values()), [0]))
    elements, picks = arrays.elements(relation.target, passes), arrays.picks(relation.target, passes)
    for index, one in zip(relation.target.indices, picks, strict=False):
        if index is not None and one.is_random:
            raise arrays.unknown(index, passes, "an index on the left")
    if count * elements.shape[1] > MOST_VALUES:
        raise Unusable(f"it defines more than the limit of {MOST_VALUES:,} values.")
    return Placed(relation, passes, picks, np.broadcast_to(elements, (count, elements.shape[1])), np.zeros(count, bool))


class Placer:
    """Works a program out."""

    def __init__(self, program: Program, data: dict[str, Array]) -> None:
        self.relations, self.declared = program.relations, {ref.name: ref for _, ref in program.declared if ref.indices}
        self.arrays = Arrays(_as_indexed(program, data), {relation.target.name for relation in program.relations})
        self.passes: dict[Relation, Passes] = {}
        self.placed: dict[Relation, Placed | None] = {}  # None for an empty loop
        self.by_name: dict[str, list[Relation]] = {}
        for relation in self.relations:
            self.by_name.setdefault(relation.target.name, []).append(relation)

    def run(self) -> list[Placed]:
        """Each relation that defines anything, in the file's order."""
        waiting, work, stuck = self._in_order(), 0.0, dict[Relation, NotYet]()
        while waiting:
            before, stuck = self._progress(), {}
            for relation in waiting:
                with at_line(relation):
                    try:
                        self._advance(relation)
                    except NotYet as why:
                        stuck[relation] = why
            waiting = [r for r in waiting if r not in self.placed or self._may_be_computed(r)]
            work += sum(1 + len(one.done) / 3000 for r in waiting if (one := self.placed.get(r)))
            if (
                self._progress() == before
                or (work > MOST_WORK and len(self.placed) == len(self.relations))
                or work > 20 * MOST_WORK
            ):
                break
        unplaced = [relation for relation in stuck if relation not in self.placed]
        for relation in sorted(unplaced, key=lambda r: r in self.passes):
            raise BugsError(relation.line, str(stuck[relation]))
        found = [one for relation in self.relations if (one := self.placed[relation])]
        for one in (one for one in found if not one.is_constant and not one.relation.stochastic):
            self.arrays.known[one.name].flat[one.flat] = False  # what is partly random counts as random
        return found

    def _progress(self) -> int:
        return len(self.passes) + len(self.placed) + sum(int(one.done.sum()) for one in self.placed.values() if one)

    def _in_order(self) -> list[Relation]:
        """Roughly, each after those that it reads, so that few rounds are needed."""
        found, waiting = dict[str, None](), [(name, False) for name in reversed(self.by_name)]
        seen = set()
        while waiting:
            name, is_ready = waiting.pop()
            if is_ready:
                found[name] = None
            elif name in self.by_name and name not in seen:
                seen.add(name)
                reads = (e for r in self.by_name[name] for e in (r.target, r.value, *dict(r.loops).values()))
                waiting += [(name, True), *((ref.name, False) for ref in refs_in(*reads))]
        return [relation for name in found for relation in self.by_name[name]]

    def _may_be_computed(self, relation: Relation) -> bool:
        one = self.placed[relation]
        return bool(one and not relation.stochastic and not one.done.all())

    def _advance(self, relation: Relation) -> None:
        arrays, name = self.arrays, relation.target.name
        if relation not in self.placed:
            if name not in arrays.values:
                self._shape(name)
            passes = self._passes(relation)
            empty = any(not len(values) for values in passes.values())
            one = None if empty else place(relation, arrays, passes)
            self.placed[relation] = one if one and len(one.flat) else None
        if (one := self.placed[relation]) and self._may_be_computed(relation):
            self._compute(one)

    def _passes(self, relation: Relation) -> Passes:
        if relation not in self.passes:
            with at_line(relation), contextlib.suppress(NotYet):
                self.passes[relation] = run_loops(relation, self.arrays)
        return self.passes[relation] if relation in self.passes else run_loops(relation, self.arrays)

    def _shape(self, name: str) -> None:
        """As it is declared; or else just large enough for all the relations that define it."""
        arrays, extents = self.arrays, []
        if name in self.declared:
            sizes = (
                arrays.whole(size or 0.0, {}, f"the declared size of `{name}`") for size in self.declared[name].indices
            )
            return arrays.make_room(name, tuple(max(int(size[0]), 0) for size in sizes))
        for relation in self.by_name[name]:
            if all(map(len, (passes := self._passes(relation)).values())):
                extents.append(self._extent(relation, passes))
        if len({len(extent) for extent in extents}) > 1:
            raise Unusable(f"`{name}` is defined with different numbers of indices. Use the same number each time.")
        return arrays.make_room(name, tuple(map(max, zip(*extents, strict=True))) if extents else (0,))

    def _extent(self, relation: Relation, passes: Passes) -> Shape:
        """An empty index, or none at all, takes its length from the right side."""
        target, value = relation.target, relation.value
        try:
            picks = self.arrays.picks(target, passes, bounded=False)
        except LowIndex as low:
            raise BugsError(relation.line, str(low.named(target.name, passes))) from None
        for index in (i for i, one in zip(target.indices, picks, strict=True) if one.is_random and i is not None):
            raise self.arrays.unknown(index, passes, "an index on the left")
        extent = [int(one.values.max(initial=0)) for one in picks]
        if target.indices and None not in target.indices:
            return tuple(extent)
        if relation.stochastic and isinstance(value, Call):
            like = None if value.name in OBSERVABLE else law_named(value.name, len(value.args)).like
            value = 0.0 if like is None else value.args[like]
        shape = self.arrays.written(value, passes).shape
        if not target.indices:
            return shape if math.prod(shape) != 1 else ()
        vectors = [axis for axis, one in enumerate(picks) if one.is_vector]
        for axis, length in zip(vectors, shape, strict=False):
            extent[axis] = extent[axis] or length
        return tuple(extent)

    def _compute(self, one: Placed) -> None:
        """Fill in the passes whose inputs are known."""
        arrays, relation = self.arrays, one.relation
        if np.any(one.elements < 0):
            return
        new = arrays.ready(relation.value, one.passes) & ~one.done
        if new.any():
            values = arrays.computed(relation.value, {name: x[new] for name, x in one.passes.items()})
            if values[0].size not in (1, one.elements.shape[1]):
                raise Unusable(f"the left side has shape {one.shape}, and the right side {values.shape[1:]}.")
            elements = one.elements[new]
            arrays.values[one.name].flat[elements] = np.broadcast_to(values.reshape(len(values), -1), elements.shape)
            arrays.known[one.name].flat[elements], one.done[new] = True, True


OBSERVABLE = ("dinterval", "dround", "dloglik")  # not distributions, though they follow a ~


def _as_indexed(program: Program, data: dict[str, Array]) -> dict[str, Array]:
    """R doesn't tell one number from a vector of one, so the model's indices decide."""
    axes: dict[str, int] = {}
    for relation in program.relations:
        for ref in refs_in(relation.target, *relation.expressions, *dict(relation.loops).values()):
            axes[ref.name] = max(axes.get(ref.name, 0), len(ref.indices))
    return {name: x.reshape((1,) * axes.get(name, 0)) if x.size == 1 else x for name, x in data.items()}
