"""`Writer`: BUGS expressions as NumPy ones. A loop's counter becomes a slice where it can, and an array otherwise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gibbs.bugs.code import TIME, Code, Unusable, combined, filled, indexed, literal, unmasked
from gibbs.bugs.functions import call
from gibbs.bugs.syntax import Call, Expression, Ref, refs_in, unshifted
from gibbs.types import Floats, Shape

MOST_VALUES = 30_000_000  # in any one array


class Counter(NamedTuple):
    """A loop's counter. If it runs along an axis of its own, it has the ends of its range."""

    code: Code
    ends: tuple[Code, Code] | None = None


class Source(NamedTuple):
    """An array that holds part of a variable. It has a start on each of the variable's axes, or None if it lacks it."""

    text: str
    starts: tuple[int | None, ...]
    shape: Shape
    kind: type = float
    shift: int = 0  # to add to its values
    is_padded: bool = False  # whether the rows that a reference picks hold 0 beyond its range


class Index(NamedTuple):
    """One index, counted from 0; and the same as a slice, if it is one."""

    code: Code
    span: str = ""


@dataclass
class Writer:
    """For one relation."""

    scope: dict[str, Counter]
    find: Callable[[Ref], Source | Code]  # where a reference's elements are
    fixed: Callable[[Expression], Floats | None]  # an expression's value in each pass, unless it is random
    may_be_low: Callable[[Expression], bool] = lambda _: False  # whether a random index could be below 1
    shape_of: Callable[[str], Shape] | None = None

    def code(self, expression: Expression) -> Code:
        """Any expression."""
        if isinstance(expression, Ref):
            return self._reference(expression)
        if not isinstance(expression, Call):
            return literal(expression)
        match expression:
            case Call(":", _):
                return self._range(expression, 0, None).code
            case Call("length" | "dim", (Ref(name, indices),)) if self.shape_of and not any(indices):
                return call(expression.name, [Code("", (), self.shape_of(name))])
            case Call("step", (Call("-", pair),)):
                return self.code(Call(">=", pair))
            case Call("*", (a, Call("log", (b,)))) | Call("*", (Call("log", (b,)), a)) if self._has_a_zero(a, b):
                return self.code(Call("times log", (a, b)))  # in JAGS, 0 × -inf is 0
            case Call("*", (a, Call("+" | "-" as sign, pair))) | Call("*", (Call("+" | "-" as sign, pair), a)) if any(
                map(_has_a_log, pair)
            ) and self._has_a_zero(a, *pair):
                return self.code(Call(sign, tuple(Call("*", (a, one)) for one in pair)))
            case Call("rep", (x, times)):
                return self._repeated(self.code(x), times)
            case Call("sum", (Ref(name, (Call(":", (1.0, end)),)),)) if self.code(end).axes:
                return self._running_total(name, end)
        return call(expression.name, [self.code(arg) for arg in expression.args])

    def weights(self, expression: Expression) -> Code:
        """A vector whose length may vary, padded with 0."""
        source = self.find(expression) if isinstance(expression, Ref) and expression.indices else None
        code = self.code(expression)
        return replace(code, mask=None) if isinstance(source, Source) and source.is_padded else unmasked(code, "0")

    def _has_a_zero(self, factor: Expression, *logged: Expression) -> bool:
        """Whether a log's factor is 0 in the data; or is random and in the log too, as in a replicate's deviance."""
        values = self.fixed(factor)
        return factor in [*refs_in(*logged)] if values is None else not values.all()

    def _repeated(self, x: Code, times: Expression) -> Code:
        counts = self.fixed(times)
        if counts is None or len(counts) > 1 or x.axes or len(x.shape) > 1 or np.any((counts < 0) | (counts % 1 != 0)):
            raise Unusable(
                "`rep` needs a vector and whole counts that are fixed, and the same in every pass of a loop."
            )
        size, each = int(np.prod(x.shape)), counts.size > 1
        length = float(counts.sum() if each else counts.sum() * size)
        if length > MOST_VALUES or (each and counts.size != size):
            raise Unusable(f"`rep` needs one count, or one for each value; and may give up to {MOST_VALUES:,} values.")
        template = "np.repeat({0}, {1})" if each else "np.tile({0}, {1})" if x.shape else "{0} * np.ones({1})"
        return Code(filled(template, x.number().text, self.code(times).integer().squeezed().text), (), (int(length),))

    def _running_total(self, name: str, end: Expression) -> Code:
        """sum(x[1:i]), in linear time."""
        ends = self._ends(Call(":", (1.0, end)))[1]
        whole = self.code(Ref(name, (Call(":", (1.0, float(max(ends.max(), 1)))),)))
        totals, last = filled("np.cumsum({0})", whole.text), self.code(end).integer()
        if ends.min() < 1:
            totals, last = f"np.concatenate((np.zeros(1), {totals}))", last.plus(1)
        return Code(indexed(totals, [last.plus(-1).text]), last.axes)

    def _reference(self, ref: Ref) -> Code:
        if not ref.indices and ref.name in self.scope:
            return self.scope[ref.name].code
        if isinstance(source := self.find(ref), Code):
            return source
        indices = self.indices(ref, source)
        axes = tuple(sorted({axis for index in indices for axis in index.code.axes}))
        vectors = [index.code for index in indices if index.code.shape]
        if vectors[1:] and any(vector.mask for vector in vectors):
            raise Unusable(f"only a vector's length may change in a loop, and this part of `{ref.name}` is no vector.")
        found = Code(_picked(source.text, indices, axes), axes, tuple(v.shape[0] for v in vectors), source.kind)
        return replace(found, mask=vectors[0].mask if vectors else None).plus(source.shift)

    def indices(self, ref: Ref, source: Source) -> list[Index]:
        """One for each axis of the source."""
        pairs = zip(ref.indices or [None] * len(source.starts), source.starts, strict=False)
        kept = [(index, start) for index, start in pairs if start is not None]
        return [self._index(index, start, length) for (index, start), length in zip(kept, source.shape, strict=True)]

    def _index(self, index: Expression | None, start: int, length: int) -> Index:
        if index is None:
            return Index(Code(f"np.arange({length})", (), (length,), int), ":")
        index = unshifted(index, lambda shift: not self.code(shift).shape)
        if isinstance(index, Call) and index.name == ":":
            return self._range(index, 1 + start, length)
        name, offset = counter_and_offset(index)
        if name in self.scope and (ends := self.scope[name].ends):
            first, last, values = ends[0].plus(offset - 1 - start), ends[1].plus(offset - start), self._whole(index)
            span = _span(first, last, int(values.min()) - 1 - start, int(values.max()) - start, length)
            return Index(Code(_arange(first, last), self.scope[name].code.axes, (), int), span)
        code = self.code(index).integer().squeezed()
        if code.mask or len(code.shape) > 1:
            raise Unusable("an index must be a number, a range or a vector of fixed length.")
        if self.fixed(index) is None and self.may_be_low(index):  # NumPy would count from the end
            code = combined("{0} + 10**9 * ({0} < 1)", [code], int)
        return Index(code.plus(-1 - start))

    def _whole(self, expression: Expression) -> Floats:
        if (values := self.fixed(expression)) is None:
            raise Unusable("the ends of a range must be fixed. For a random end, multiply by step(end - index).")
        if np.any(values % 1 != 0) or values[0].size != 1:
            raise Unusable("each end of a range must be one whole number.")
        return values.ravel()

    def _ends(self, span: Call) -> list[Floats]:
        return [self._whole(end) for end in span.args]

    def _range(self, span: Call, origin: int, length: int | None) -> Index:
        """a:b, less `origin`. If its length changes, it is as long as the longest, with a mask."""
        (low, high), (first, last) = self._ends(span), (self.code(end).integer().squeezed() for end in span.args)
        first, last, lengths = first.plus(-origin), last.plus(1 - origin), np.maximum(high - low + 1, 0)
        if lengths.max() * (len(lengths) if first.axes or last.axes else 1) > MOST_VALUES:
            raise Unusable(f"a range would hold more than the limit of {MOST_VALUES:,} values.")
        most = int(lengths.max())
        steps = Code(f"np.arange({most})", (), (most,), int)
        mask = call("<", [steps, call("-", [last, first]) if first.text != "0" else last]) if np.ptp(lengths) else None
        if not (first.axes or last.axes):
            alike = not (np.ptp(low) or np.ptp(high))
            text = _span(first, last, int(low[0]) - origin, int(high[0]) + 1 - origin, length or 0) if alike else ""
            return Index(Code(_arange(first, last), (), (most,), int), text or f"{first.text}:{last.text}")
        if not first.axes:
            last = first.plus(most)
            text = f"{first.text}:{'' if last.text == str(length) else last.text}".removeprefix("0")
            return Index(Code(_arange(first, last), (), (most,), int, mask), text)
        code = call("+", [first, steps])
        return Index(replace(call("smaller", [code, literal(length - 1)]) if mask and length else code, mask=mask))


def counter_and_offset(index: Expression | None) -> tuple[str, int]:
    """`t - 1` as ("t", -1). The name is empty for any other form."""
    match index:
        case Ref(name, ()):
            return name, 0
        case Call("+", (inner, float(offset))) | Call("+", (float(offset), inner)) if offset % 1 == 0:
            return (found := counter_and_offset(inner))[0], found[1] + int(offset)
        case Call("-", (inner, float(offset))) if offset % 1 == 0:
            return (found := counter_and_offset(inner))[0], found[1] - int(offset)
    return "", 0


def _has_a_log(expression: Expression) -> bool:
    return isinstance(expression, Call) and (expression.name == "log" or any(map(_has_a_log, expression.args)))


def _arange(first: Code, last: Code) -> str:
    return f"np.arange({last.text})" if first.text == "0" else f"np.arange({first.text}, {last.text})"


def _span(first: Code, last: Code, start: int, stop: int, length: int) -> str:
    end = "" if stop == length else str(stop - length) if 0 < length - stop < 3 < stop else last.text
    return f"{first.text if start else ''}:{end}"


def spread(indices: list[Index], axes: tuple[int, ...]) -> list[str]:
    """The indices as arrays that broadcast to the loops' axes, and then to the vectors'."""
    rank, seen, texts = sum(bool(index.code.shape) for index in indices), 0, []
    for code, _ in indices:
        if code.shape:
            own = ["...", *["None"] * (seen if code.axes else 0), ":", *["None"] * (rank - seen - 1)]
            texts.append(indexed(code.aligned(axes, 1), own) if "None" in own else code.aligned(axes, 1))
            seen += 1
        else:
            texts.append(code.aligned(axes, rank))
    return texts


def _picked(text: str, indices: list[Index], axes: tuple[int, ...]) -> str:
    """An array, indexed so that the result has the loops' axes in order, and then the vectors'."""
    arrays = [one for one in indices if not one.span and (one.code.axes or one.code.shape)]
    sliced = [axis for one in indices if one.span for axis in one.code.axes]
    taken = sorted({axis for one in arrays for axis in one.code.axes})
    if len({*sliced, *taken}) < len(sliced) + len(taken):  # as in x[i, i] or x[i, group[i]]
        return _picked(text, [one if one.code.shape else Index(one.code) for one in indices], axes)
    if arrays[1:] and any(one.code.shape for one in arrays):
        return indexed(text, spread(indices, axes))

    def labels(position: int) -> list[int]:
        return [*indices[position].code.axes, *[100 + position] * bool(indices[position].code.shape)]

    # NumPy puts the arrays' axes where the arrays stand; or first, if a slice comes between them and the numbers.
    plain = [i for i, one in enumerate(indices) if not one.span]
    together = sorted({label for i in plain for label in labels(i)})
    place = plain[0] if plain and plain[-1] - plain[0] < len(plain) else 0
    order = [label for i in range(place) for label in labels(i)] + together
    order += [label for i in range(place, len(indices)) if i not in plain for label in labels(i)]
    if order != sorted(order) and TIME in order:
        return indexed(text, spread(indices, axes))
    text = indexed(text, [one.span or one.code.aligned(tuple(taken), len(one.code.shape)) for one in indices])
    if order == sorted(order):
        return text
    return filled("{0}.T" if len(order) == 2 else f"np.transpose({{0}}, {tuple(np.argsort(order).tolist())})", text)
