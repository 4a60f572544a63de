"""A variable that several relations define is made of pieces, each with a name of its own in Python."""

import math
from dataclasses import dataclass

import numpy as np

from gibbs.bugs.arrays import Arrays
from gibbs.bugs.code import Code, filled
from gibbs.bugs.placing import Placed
from gibbs.bugs.syntax import Expression, is_range, refs_in
from gibbs.bugs.vocabulary import ALIASES, LAWS
from gibbs.bugs.writer import Source, counter_and_offset
from gibbs.types import Ints, Shape


@dataclass(eq=False)
class Piece:
    """What one relation defines. If that is a box, its array has the variable's axes, less those of a fixed index."""

    placed: Placed
    starts: tuple[int | None, ...] | None  # None unless it is a box; then it is a list, with a row for each pass
    shape: Shape
    loops: tuple[str, ...]  # the counters of a box's first axes
    is_random: bool  # some of its values are not known
    name: str = ""
    kind: type = float

    @classmethod
    def of(cls, one: Placed, arrays: Arrays) -> Piece:
        """With no name yet."""
        relation, starts, shape, loops = one.relation, list[int | None](), list[int](), list[str]()
        is_random = not arrays.known[one.name].ravel()[one.flat].all()
        for index, (values, is_vector, _) in zip(
            relation.target.indices or [None] * len(one.picks), one.picks, strict=True
        ):
            counter = counter_and_offset(index)[0]
            if counter in one.passes and len(shape) == len(loops):
                loops.append(counter)
            elif len(values) > 1 or (is_vector and not (index is None or is_range(index))):
                break
            starts.append(int(values.min()) - 1 if is_vector or counter in one.passes else None)
            shape += [int(np.ptp(values)) + 1] * (starts[-1] is not None)
        is_box = (
            len(starts) == len(one.picks) and sorted(loops) == sorted(one.passes) and math.prod(shape) == one.flat.size
        )
        if is_box and all(is_range(over) and not _moves(over, one) for _, over in relation.loops):
            return cls(one, tuple(starts), tuple(shape), tuple(loops), is_random)
        return cls(one, None, (len(one.done),) * bool(one.passes) + one.shape, (), is_random)

    @property
    def law(self) -> str:
        """Its distribution's name, if it has one."""
        name = getattr(self.placed.relation.value, "name", "") if self.placed.relation.stochastic else ""
        return ALIASES.get(name, name)

    @property
    def is_discrete(self) -> bool:
        """Whether it has a distribution of whole numbers."""
        return self.law in LAWS and LAWS[self.law].discrete

    @property
    def shift(self) -> int:
        """BUGS counts categories from 1, and gibbs from 0."""
        return int(self.law == "dcat")

    @property
    def code(self) -> Code:
        """Its values, as BUGS has them."""
        return Code(self.name, (), self.shape, self.kind).plus(self.shift)

    @property
    def source(self) -> Source:
        """For a box."""
        assert self.starts is not None
        return Source(self.name, self.starts, self.shape, self.kind, self.shift)

    @property
    def order(self) -> Ints:
        """The variable's flat positions, in the shape of the piece."""
        return (self.placed.flat if self.starts is None else np.sort(self.placed.flat)).reshape(self.shape)


def _moves(over: Expression, one: Placed) -> bool:
    return any(ref.name in one.passes and not ref.indices for ref in refs_in(over))


def side_by_side(pieces: list[Piece], shape: Shape) -> str | None:
    """The whole array, if its pieces are slabs that fill it along one axis."""
    if any(piece.starts is None for piece in pieces) or sum(math.prod(p.shape) for p in pieces) != math.prod(shape):
        return None
    pieces = sorted(pieces, key=lambda piece: piece.order.min())
    spans = [[len(np.unique(along)) for along in np.unravel_index(piece.order.ravel(), shape)] for piece in pieces]
    cut = {axis for span in spans for axis, length in enumerate(span) if length < shape[axis]}
    lacking = [{axis for axis, start in enumerate(piece.starts or ()) if start is None} for piece in pieces]
    if len(cut) != 1 or any(axes - cut for axes in lacking):
        return None
    (axis,), texts = cut, [piece.code.text for piece in pieces]
    option = f", axis={axis}" * bool(axis)
    if all(lacking):
        return f"np.array([{', '.join(texts)}])" if len(shape) == 1 else f"np.stack(({', '.join(texts)}){option})"
    lift = "np.array([{0}])" if len(shape) == 1 else "{0}[" + ":, " * axis + "None]"
    slabs = (filled(lift, text) if flat else text for text, flat in zip(texts, lacking, strict=True))
    return f"np.concatenate(({', '.join(slabs)}){option})"


def end_to_end(parts: list[Code], filler: str) -> str:
    """A filler, and then all the values of these parts, in one vector. `places` says where each belongs."""
    flat = (filled(["np.array([{0}])", "{0}", "np.ravel({0})"][min(len(x.shape), 2)], x.text) for x in parts)
    return f"np.concatenate(({', '.join([f'np.array([{filler}])', *flat])},))"


def places(shape: Shape, *parts: object) -> Ints:
    """For an array that is made of pieces, where each element lies when they are laid end to end, after one filler.

    Each part is the index of a piece in the array.
    """
    found, used = np.zeros(shape, np.int64), 1
    for part in parts:
        room = found[part]  # type: ignore[call-overload]
        found[part], used = used + np.arange(room.size).reshape(room.shape), used + room.size  # type: ignore[call-overload]
    return found
