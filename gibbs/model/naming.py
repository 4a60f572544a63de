"""Which axes of which variables follow a table's columns, or some group labels.

A matching length proves nothing. So the columns, or the groups, are put in another order, and an axis takes their
names if it must be put in that order too for the joint to stay as it was.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.building import graph_of
from gibbs.model.data import with_values
from gibbs.model.density import terms
from gibbs.model.fields import Codes, Columns, as_codes, as_data
from gibbs.model.graph import Graph
from gibbs.model.simulation import varied_states
from gibbs.model.state import State
from gibbs.types import Array, Values

type AxisNames = list[list[str] | None]
MOST_TRIES = 200


class Axis(NamedTuple):
    """The `count` elements from `first`, along one axis of a variable."""

    name: str
    axis: int
    first: int
    count: int  # type: ignore[assignment]

    def turned(self, x: Array) -> Array:
        """Each element moves on by one, and the last comes first."""
        order, span = np.arange(x.shape[self.axis]), slice(self.first, self.first + self.count)
        order[span] = np.roll(order[span], 1)
        return as_data(np.take(x, order, self.axis))


def named_element(name: str, index: Sequence[int], names: AxisNames | None, first: int = 0) -> str:
    """As in `theta[elm]`; or `theta[2]`, along an axis with no names."""
    inside = (axis[i] if axis else str(first + i) for i, axis in zip(index, names or [None] * len(index), strict=True))
    return f"{name}[{', '.join(inside)}]" if len(index) else name


def axis_names(graph: Graph, last: Values, wanted: Iterable[str]) -> dict[str, AxisNames]:
    """The names along each axis, for those of these variables that have any. `last` is a possible state."""
    found: dict[str, AxisNames] = {}
    for field in graph.fields if graph.model and graph.nodes else ():
        if labels := _labels(field, getattr(graph.model, field)):
            values = [{name: as_data(last[name]) for name in graph.unknowns}, *varied_states(graph)]
            for name, axis, first, _ in _following(graph, field, len(labels), values, list(wanted)):
                shape = np.shape(graph.example[name])
                names = found.setdefault(name, [None] * len(shape))
                names[axis] = own = list(map(str, range(shape[axis])))
                own[first : first + len(labels)] = labels
                if len(own) > len(labels) and _has_ones(graph, len(own), extra := 0 if first else len(labels)):
                    own[extra] = "intercept" if "intercept" not in labels else own[extra]
    return found


def _labels(field: str, value: object) -> list[str]:
    """None for a plain numbering. Other whole numbers get the field's name, so as not to pass for positions."""
    names = list(value.names) if isinstance(value, Codes | Columns) else []
    if names in (list(range(len(names))), list(range(1, len(names) + 1))):
        return []
    texts = [str(int(name)) if isinstance(name, float) and name.is_integer() else str(name) for name in names]
    texts = ["".join(c if c.isprintable() else "?" for c in text) for text in texts]
    texts = [f"{field}={text}" if re.fullmatch(r"[-\d, ]*", text) else text for text in texts]
    return texts if len(set(texts)) == len(texts) else []


def _has_ones(graph: Graph, width: int, column: int) -> bool:
    """Whether the model has a design matrix with a column of ones there."""
    tables = (x for x in graph.data.values() if isinstance(x, np.ndarray) and x.ndim == 2 and x.shape[1] == width)
    return any(np.all(x[:, column] == 1) for x in tables)


def _axes(values: Values, names: Iterable[str], count: int, spare: bool) -> list[Axis]:
    """With `spare`, an axis may have one more element at either end, such as an intercept."""
    shapes = {name: np.shape(values[name]) if isinstance(values[name], np.ndarray) else () for name in names}
    lengths = ((name, axis, length) for name, shape in shapes.items() for axis, length in enumerate(shape))
    return [
        Axis(n, a, first, count)
        for n, a, size in lengths
        if 0 <= size - count <= spare
        for first in range(size - count + 1)
    ]


def _turned(values: Values, axes: Iterable[Axis]) -> Values:
    values = dict(values)
    for axis in axes:
        values[axis.name] = axis.turned(values[axis.name])
    return values


def _subsets(axes: list[Axis]) -> Iterator[tuple[Axis, ...]]:
    """Smallest first."""
    every = (subset for size in range(len(axes) + 1) for subset in itertools.combinations(axes, size))
    return itertools.islice((s for s in every if len({axis[:2] for axis in s}) == len(s)), MOST_TRIES)


def _following(graph: Graph, field: str, count: int, states: list[Values], wanted: list[str]) -> list[Axis]:
    """Other data may follow the same order, as each group's own covariate does, so there is a try with them turned."""
    assert graph.model
    value = getattr(graph.model, field)
    if count == 1:  # no other order, so go by the lengths of what the data's own terms read
        near = {p for n in graph.nodes if field in graph.sources(graph.nodes[n].names) for p in graph.parents_of(n)}
        derived = [n for n in graph.derived if near & set(graph.parents([n])) & set(graph.unknowns)]
        axes = _axes(graph.example, (n for n in wanted if n in near or n in derived), 1, isinstance(value, Columns))
        return [
            a
            for a in axes
            if np.shape(graph.example[a.name]) == (a.first + 1,) and (not a.first or _has_ones(graph, 2, 0))
        ]
    spare = isinstance(value, Columns)
    turned = np.roll(np.asarray(value), 1, axis=1) if spare else as_codes((np.asarray(value) + 1) % count, value.names)
    others = _axes(graph.data, set(graph.fields) - {field, *graph.observed}, count, False)
    for also in ([], others)[: 1 + bool(others)]:
        with contextlib.suppress(GibbsError, *BAD_LUCK), np.errstate(all="ignore"):
            data = _turned({axis.name: graph.data[axis.name] for axis in also}, also) | {field: turned}
            other = graph_of(with_values(graph.model, data)).reading(graph.data)
            if found := [axis for axis in _search(graph, other, count, spare, states, wanted) if axis.name in wanted]:
                return found
    return []


def _search(graph: Graph, other: Graph, count: int, spare: bool, states: list[Values], wanted: list[str]) -> list[Axis]:
    """From the data upwards, the fewest axes that restore each term; then the derived quantities that turn too."""
    before, found = [graph.state(values) for values in states], list[Axis]()

    def after(axes: Iterable[Axis]) -> Iterator[State]:
        return (other.state(_turned(values, axes)) for values in states)

    def restored(node: str, axes: tuple[Axis, ...]) -> bool:
        with contextlib.suppress(GibbsError, *BAD_LUCK):
            pairs = zip(before, after([*found, *axes]), strict=True)
            return all(
                np.isclose(terms(graph, node, a).sum(), terms(other, node, b).sum(), 1e-11, 1e-9) for a, b in pairs
            )
        return False

    for node in reversed(list(graph.nodes)):
        near = [n for n in (*graph.parents_of(node), node) if n in graph.unknowns and n not in graph.observed]
        free = [axis for axis in _axes(graph.example, near, count, spare) if all(axis[:2] != old[:2] for old in found)]
        found += next((axes for axes in _subsets(free) if restored(node, axes)), ()) if free else ()
    turned = list(after(found))
    for name in (name for name in wanted if name in graph.derived):
        for axes in _subsets(_axes(graph.example, [name], count, spare)):
            pairs = zip(before, turned, strict=True)
            if all(np.allclose(_turned({name: a[name]}, axes)[name], b[name], 1e-9, 0) for a, b in pairs):
                found += axes
                break
    return found
