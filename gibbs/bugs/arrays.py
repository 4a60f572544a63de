"""`Arrays`: each variable's shape and known values, and which elements a reference means in each pass of its loops."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from gibbs import distributions
from gibbs.bugs.code import Code, Unusable, unmasked
from gibbs.bugs.syntax import Call, Expression, Ref, is_range, refs_in, unshifted
from gibbs.bugs.writer import MOST_VALUES, Counter, Source, Writer
from gibbs.errors import GibbsError, element, show, suggest
from gibbs.types import Array, Bools, Floats, Ints, Shape

Passes = dict[str, Ints]  # each counter's value in every pass


class NotYet(Unusable):
    """Something isn't known, though it may be once other relations have been worked out."""


class Picked(NamedTuple):
    """What one index picks, from 1, with a row for each pass or one for all. 0 pads a short row."""

    values: Ints
    is_vector: bool
    is_random: bool = False  # then it lists all that it might pick


def label(name: str, shape: Shape, flat: int) -> str:
    """An element, as BUGS counts."""
    return f"`{element(name, np.add(np.unravel_index(flat, shape), 1).astype(int))}`"


class Arrays:
    """The data, and all that has been computed from them so far."""

    def __init__(self, data: dict[str, Array], defined: set[str]) -> None:
        self.data, self.defined = data, defined
        self.values = {name: np.array(x, float) for name, x in data.items()}
        self.known: dict[str, Bools] = {name: np.asarray(~np.isnan(x)) for name, x in self.values.items()}
        self.total = 0

    def make_room(self, name: str, shape: Shape) -> None:
        """For a variable that the data don't give."""
        self.total += math.prod(shape)
        if self.total > MOST_VALUES or len(shape) > 8:
            raise Unusable(f"with `{name}`, the model is over the limit of {MOST_VALUES:,} values, or of 8 indices.")
        self.values[name], self.known[name] = np.full(shape, np.nan), np.zeros(shape, bool)

    def shape(self, name: str) -> Shape:
        """A variable's."""
        if name not in self.values:
            if name in self.defined:
                raise NotYet(f"the size of `{name}` can't be told. Write out its ranges, as in {name}[1:3].")
            hint = suggest(name, {*self.defined, *self.data})
            raise Unusable(f"`{name}` is not defined. Give it in the data, or define it with ~ or <-. {hint}")
        return self.values[name].shape

    def picks(self, ref: Ref, passes: Passes, bounded: bool = True) -> list[Picked]:
        """One for each of its indices. Unless `bounded`, the variable needs no shape yet."""
        if not bounded:
            return [self._pick(index, passes, 0) for index in ref.indices]
        shape = self.shape(ref.name)
        if ref.indices and len(ref.indices) != len(shape):
            has = f"{len(shape)} dimension{'s' * (len(shape) != 1)}"
            raise Unusable(f"`{ref.name}` has {has}, but {len(ref.indices)} here. Make its indices and its data agree.")
        found = [self._pick(i, passes, n) for i, n in zip(ref.indices or [None] * len(shape), shape, strict=True)]
        for axis in (axis for axis, one in enumerate(found) if one.values.max(initial=0) > shape[axis]):
            self._out_of_range(ref, found, axis, found[axis].values > shape[axis])
        return found

    def _out_of_range(self, ref: Ref, picks: list[Picked], axis: int, bad: Bools) -> None:
        row, column = np.argwhere(bad)[0]
        index = [
            one.values[row % len(one.values), column if i == axis else 0]
            for i, one in enumerate(picks)
            if one.values.size
        ]
        size = " × ".join(map(str, self.shape(ref.name)))
        raise Unusable(
            f"`{element(ref.name, index)}` is out of range, since `{ref.name}` has {size} values. Check the loop's "
            "bounds and the index against the data."
        )

    def _pick(self, index: Expression | None, passes: Passes, length: int) -> Picked:
        everything = np.arange(1, length + 1)[None]
        if index is None:
            return Picked(everything, True)
        index = unshifted(index, lambda shift: not self.written(shift, passes).shape)
        if isinstance(index, Call) and is_range(index):
            low, high = (self.whole(end, passes, "the end of a range").reshape(-1, 1) for end in index.args)
            if (most := int(np.max(high - low + 1, initial=0))) * max(len(low), len(high)) > MOST_VALUES:
                if len(low) > 1 or high.max() > MOST_VALUES:
                    raise Unusable(f"a range would hold more than the limit of {MOST_VALUES:,} values.")
                high = high.max(keepdims=True)  # as in sum(x[1:i]), where the longest stands for all
            values = low + np.arange(most) + 0 * high
            return Picked(self._positive(np.where(values <= high, values, 0), values <= high), True)
        if (fixed := self.fixed(index, passes)) is None:
            return Picked(everything, False, True)
        values = self._integers(fixed, "an index").reshape(len(fixed), -1)
        return Picked(self._positive(values, np.array(True)), fixed[0].size != 1)

    def _positive(self, values: Ints, counts: Bools) -> Ints:
        if np.any(low := (values < 1) & counts):
            raise LowIndex(int(values[low][0]), np.argwhere(low)[0][0])
        return values

    def whole(self, expression: Expression, passes: Passes, role: str) -> Ints:
        """A fixed whole number in each pass."""
        if (fixed := self.fixed(expression, passes)) is None:
            raise self.unknown(expression, passes, role)
        if fixed[0].size != 1:
            raise Unusable(f"{role} must be one number.")
        return self._integers(fixed, role).ravel()

    def unknown(self, expression: Expression, passes: Passes, role: str) -> NotYet:
        """The error for an expression that should have been fixed."""
        for ref in list(refs_in(expression))[::-1]:
            if not self.ready(ref, passes).all() and ref.name in self.values:
                flat = self.elements(ref, passes)
                first = label(
                    ref.name, self.shape(ref.name), flat[(flat >= 0) & ~self.known[ref.name].ravel()[flat]][0]
                )
                return NotYet(f"{role} must be fixed, but {first} is random or NA. Give it in the data.")
        return NotYet(f"{role} must be fixed. Give all that it reads in the data.")

    def _integers(self, x: Floats, role: str) -> Ints:
        if np.any(bad := ~(np.abs(x - np.rint(x)) < 1e-8) | (np.abs(x) > 1e15)):
            raise Unusable(f"{role} must be a whole number, but it is {show(x[bad][0])}. Use round() or trunc().")
        return np.rint(x).astype(np.int64)

    def elements(self, ref: Ref, passes: Passes) -> Ints:
        """Its flat positions, with a row for each pass or one for all. -1 pads a short row."""
        try:
            picks = self.picks(ref, passes)
        except LowIndex as low:
            raise low.named(ref.name, passes) from None
        rows = max((len(one.values) for one in picks), default=1)
        if rows * math.prod(one.values.shape[1] for one in picks) > MOST_VALUES:
            raise Unusable(f"this part of `{ref.name}` holds more than the limit of {MOST_VALUES:,} values in all.")
        flat = np.zeros((1, 1), int)
        for (values, *_), length in zip(picks, self.shape(ref.name), strict=True):
            old, new = flat[:, :, None], values[:, None, :]
            both = np.where((old < 0) | (new == 0), -1, old * length + new - 1)
            flat = both.reshape(len(both), -1)
        return flat

    def ready(self, expression: Expression, passes: Passes) -> Bools:
        """In which passes all that it reads is known."""
        ready = np.ones(1, bool)
        for ref in list(refs_in(expression))[::-1]:  # indices before what they index
            if ref.indices or ref.name not in passes:
                if (ref.name in self.defined and ref.name not in self.values) or not ready.any():
                    return np.zeros(1, bool)
                if not all(self.ready(i, passes).all() for i in ref.indices if i is not None):
                    return np.zeros(1, bool)
                flat = self.elements(ref, passes)
                ready = ready & np.all(self.known[ref.name].ravel()[flat] | (flat < 0), axis=1)
        return ready

    def fixed(self, expression: Expression, passes: Passes) -> Floats | None:
        """Its value, with a row for each pass or one for all; None unless it is known in all."""
        if isinstance(expression, float):
            return np.array([expression])
        if isinstance(expression, Ref) and not expression.indices and expression.name in passes:
            return passes[expression.name].astype(float)
        return self.computed(expression, passes) if self.ready(expression, passes).all() else None

    def written(self, expression: Expression, passes: Passes, names: dict[str, Array] | None = None) -> Code:
        """It as code over whole arrays, which are added to `names`."""
        names = {} if names is None else names

        def named(x: Array) -> str:
            names[key := f"x{len(names)}"] = x
            return key

        def find(ref: Ref) -> Source:
            self.elements(ref, passes)
            return Source(named(self.values[ref.name]), (0,) * len(shape := self.shape(ref.name)), shape)

        scope = {name: Counter(Code(named(values), (0,), (), int)) for name, values in passes.items()}
        return Writer(scope, find, lambda x: self.fixed(x, passes), shape_of=self.shape).code(expression)

    def computed(self, expression: Expression, passes: Passes) -> Floats:
        """The same code is what the model will run, so there is only one meaning of each function."""
        names: dict[str, Array] = {}
        code = unmasked(self.written(expression, passes, names), "0")
        if math.prod(code.shape) * (len(names["x0"]) if code.axes else 1) > MOST_VALUES:
            raise Unusable(f"it would hold more than the limit of {MOST_VALUES:,} values.")
        try:
            with np.errstate(all="ignore"):
                x = eval(code.text, {"np": np, "scipy": scipy, **vars(distributions), **names})
            if np.iscomplexobj(x):
                raise ValueError("a negative number to a fractional power")
            return np.asarray(x, float).reshape(len(names["x0"]) if code.axes else 1, *code.shape)
        except (ArithmeticError, ValueError, TypeError, IndexError) as error:
            problem = error if isinstance(error, GibbsError) else f"{error}."
            raise Unusable(f"it can't be computed from these data: {problem}") from error


class LowIndex(Unusable):
    """An index is below 1."""

    def __init__(self, value: int, row: int) -> None:
        super().__init__(f"an index is {value}, but BUGS counts from 1.")
        self.value, self.row = value, row

    def named(self, name: str, passes: Passes) -> Unusable:
        """The error, with the variable and the pass."""
        when = ", ".join(f"{counter} = {values[self.row]}" for counter, values in passes.items())
        return Unusable(
            f"`{name}[{self.value}]` is out of range{f' when {when}' * bool(when)}, since BUGS counts from 1. Start "
            "the loop later, or add 1 to the index."
        )
