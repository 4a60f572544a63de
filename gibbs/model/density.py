"""The joint's log density: whole, term by term, or as a function of some of its variables."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from gibbs.distributions import Distribution
from gibbs.errors import BAD_LUCK, GibbsError, suggest
from gibbs.model.formula import Formula, Read, arguments
from gibbs.model.graph import Graph
from gibbs.model.markov import Sequence, broadcasts
from gibbs.model.state import State
from gibbs.types import Floats, Value, Values

type Given = tuple[object, ...]  # the values that a density reads, besides its variables


def terms(graph: Graph, node: str, values: Values) -> Floats:
    """A node's log density, item by item."""
    state = graph.state(values)
    distribution = graph.distribution(node, state)
    if node in graph.factors:
        return np.asarray(distribution.log_pdf(0.0))
    check_shape(node, distribution, state[node])
    each = np.asarray(distribution.log_score(state[node]))
    return np.where(graph.seen[node], each, 0.0) if node in graph.seen else each


def log_density(graph: Graph, values: Values, nodes: Iterable[str] | None = None) -> float:
    """The joint's log density, or the part that these nodes give."""
    state, total = graph.state(values), 0.0
    for node in graph.nodes if nodes is None else nodes:  # parents first, so that none gets an impossible value
        total += float(terms(graph, node, state).sum())
        if not total > -inf:
            return -inf
    return total


def check_shape(name: str, distribution: Distribution, value: Value) -> None:
    """A distribution must broadcast to its variable's shape, or terms would be counted twice."""
    shape, wanted, axes = distribution.draw_shape, np.shape(value), distribution.axes
    if isinstance(distribution, Sequence) and shape != wanted:
        raise GibbsError(
            f"`{name}` has shape {wanted}, but its distribution in the joint has shape {shape}. Check its length; "
            "and for a row of chains, give `first` size=."
        )
    if not broadcasts(shape, wanted) or (axes and shape[-axes:] != wanted[-axes:]):
        raise GibbsError(f"`{name}` has shape {wanted}, but its distribution in the joint has shape {shape}.")


@dataclass(frozen=True, eq=False)
class Part:
    """Some nodes, as a function of some variables. It is called with their value, and the values `given`."""

    graph: Graph
    variables: str | tuple[str, ...]  # for a tuple of names, the value is a tuple
    nodes: tuple[str, ...]
    reads: tuple[str, ...]  # the names of the values given

    def state(self, value: Any, given: Given) -> State:
        """All that the nodes read."""
        own = (
            {self.variables: value}
            if isinstance(self.variables, str)
            else dict(zip(self.variables, value, strict=True))
        )
        return self.graph.blank | (dict(zip(self.reads, given, strict=True)) | own)


class Total(Part):
    """The sum of the nodes' log densities; -inf unless it is finite, or if a parameter is invalid."""

    def __call__(self, value: Value | tuple[Value, ...], given: Given) -> float:
        try:
            total = log_density(self.graph, self.state(value, given), self.nodes)
        except BAD_LUCK:
            return -inf
        return total if total < inf else -inf

    def itemised(self, count: int | None = None) -> Terms:
        """What it sums; or the same for just its first few nodes."""
        return Terms(self.graph, self.variables, self.nodes[:count], self.reads)


class Terms(Part):
    """The nodes' terms in one vector, which holds NaN if a parameter is invalid."""

    def __call__(self, value: Value, given: Given) -> Floats:
        state = self.state(value, given)
        try:
            return np.concatenate([terms(self.graph, node, state).ravel() for node in self.nodes])
        except BAD_LUCK:
            return np.array([nan])


@dataclass(frozen=True, eq=False)
class Inputs(Part):
    """What some reads stand for, at other values of the variables."""

    targets: tuple[Read, ...]

    def __call__(self, value: tuple[Value, ...], given: Given) -> tuple[object, ...]:
        state = self.state(_as_numpy(value), given)
        return _as_numpy(tuple(arguments(self.targets, state, state.get("rng"))))


def _as_numpy(values: tuple[object, ...]) -> tuple[object, ...]:
    """NumPy's floats overflow to infinity, as compiled ones do, where Python's would raise."""
    return tuple(_as_numpy(x) if type(x) is tuple else np.float64(x) if type(x) is float else x for x in values)


def inputs_at(graph: Graph, variables: tuple[str, ...], reads: tuple[Read, ...]) -> tuple[Inputs, tuple[Read, ...]]:
    """These reads as a function of some variables; and what it must be given, which is all that they don't affect."""
    given: dict[str, Read] = {}

    def rewritten(read: Read) -> Read:
        if isinstance(read, tuple):
            return tuple(map(rewritten, read))
        if isinstance(read, Formula) and not set(variables).isdisjoint(graph.parents(read.names)):
            return Formula(read.function, tuple(map(rewritten, read.reads)))
        if isinstance(read, str):
            given.update({name: name for name in _other_inputs(graph, variables, [read])})
            return read
        given[key := f"<given {len(given)}>"] = read
        return key

    targets = tuple(map(rewritten, reads))
    return Inputs(graph, variables, (), tuple(given), targets), tuple(given.values())


class Density(NamedTuple):
    """Call `function(value, given)`, where `given` is a tuple of the current values of the names in `reads`."""

    function: Total
    reads: tuple[str, ...]


def conditional_density(graph: Graph, names: str | Collection[str]) -> Density:
    """The log of the full conditional of one variable, or of several together, less a constant.

    For several, the function takes a tuple of their values, in the order of `names`; for a set, in sorted order.
    """
    names = sorted(names) if isinstance(names, set | frozenset) else names
    listed = (names,) if isinstance(names, str) else tuple(names)
    if not graph.nodes:
        raise GibbsError(f"Updating `{', '.join(listed)}` from its density needs a model with a joint.")
    for name in listed:
        if name not in graph.nodes or name in graph.factors:
            raise GibbsError(f"`{name}` is not a variable of the joint. {suggest(name, graph.unknowns)}")
    if not listed or len(set(listed)) < len(listed):
        raise GibbsError("conditional_density needs a name, or several different names.")
    nodes = tuple(graph.involving(listed))
    read = [name for node in nodes for name in (*graph.nodes[node].names, node) if name not in graph.factors]
    given = _other_inputs(graph, listed, read)
    return Density(Total(graph, names if isinstance(names, str) else listed, nodes, given), given)


def _other_inputs(graph: Graph, variables: Collection[str], names: Iterable[str]) -> tuple[str, ...]:
    """What these names need. A derived quantity that the variables don't affect is an input, so it is computed once."""
    waiting, inputs, seen = list(names), [], set(variables)
    for name in waiting:  # it grows as derived quantities are looked into
        if name not in seen:
            seen.add(name)
            if name in graph.derived and not set(variables).isdisjoint(graph.parents([name])):
                waiting += graph.derived[name].names
            else:
                inputs.append(name)
    return tuple(inputs)
