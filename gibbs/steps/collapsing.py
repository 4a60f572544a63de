"""Integrating out what nothing depends on: missing responses, forecasts and auxiliary variables.

Such a *leaf* says nothing about the other unknowns, but its current values would hold them back. So a step moves them
by the joint without its terms, and then draws it afresh from its own entry. Together that is one block update.
"""

import copy
import weakref
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gibbs.engine.update import Step, Update
from gibbs.errors import BAD_LUCK
from gibbs.model.density import Given, inputs_at
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.model.simulation import draw_start
from gibbs.model.state import ReadOnly
from gibbs.steps.impute import Impute
from gibbs.steps.named import JointStep, NamedStep
from gibbs.types import Floats, Rng, Several

_found: weakref.WeakKeyDictionary[Graph, tuple[list[str], Graph | None]] = weakref.WeakKeyDictionary()
_valid: weakref.WeakKeyDictionary[Graph, bool] = weakref.WeakKeyDictionary()


class Collapsing(JointStep):
    """A step that integrates out the leaves below its variables."""

    def moving(self, graph: Graph) -> Update:
        """The update of its own variables. It must read "rng" first, and have a memory."""
        raise NotImplementedError

    def bind(self, graph: Graph) -> Update:
        inner = self.moving(collapsed(graph, self.variables))
        if not (below := leaves_below(graph, self)):
            return inner
        draws = (Impute(name).bind(graph) for name in below)
        redraw, given = inputs_at(graph, self.variables, tuple(Formula(one.function, one.reads) for one in draws))
        move = inner.function
        as_tuple: Function = (lambda new: new) if self.variables[1:] else lambda new: (new,)

        def update(rng: Rng, inputs: Given, given: Given, memory: Floats, tuning: bool) -> object:
            new: Several = as_tuple(move(rng, *(inputs + (memory, tuning))))  # noqa: RUF005
            return new + redraw(new, given)

        return replace(inner, function=update, reads=("rng", inner.reads[1:], given), variables=self.variables + below)


def leaves_below(graph: Graph, step: Step) -> tuple[str, ...]:
    """Those that a step integrates out and redraws."""
    graph = graph.without(step.ignores if isinstance(step, Collapsing) else ())
    leaves = _leaves(graph, step.variables) if isinstance(step, Collapsing) and graph.nodes else []
    return tuple(name for name in leaves if name in graph.involving(step.variables))


def collapsed(graph: Graph, moving: Collection[str]) -> Graph:
    """The joint without its leaves, unless one of them is among the variables to move."""
    return (_found[graph][1] or graph) if _leaves(graph, moving) else graph


def idle(graph: Graph, among: Collection[str]) -> tuple[str, ...]:
    """Those of these unknowns that no data depend on, at any distance; parents first."""
    found: list[str] = []
    for name in reversed([name for name in graph.nodes if name in among and name not in graph.missing]):
        if set(found).issuperset(graph.children(name)) and _can_go(graph, name):
            found.insert(0, name)
    return tuple(found)


def ignoring(step: Step, names: tuple[str, ...]) -> Step:
    """The step, for the joint with these idle unknowns integrated out."""
    if names:
        assert isinstance(step, NamedStep)
        step = copy.copy(step)
        step.ignores = names
    return step


def _leaves(graph: Graph, moving: Collection[str]) -> list[str]:
    if graph not in _found:
        names = [name for name in graph.unknowns if graph.is_leaf(name) and _can_go(graph, name)]
        _found[graph] = names, (smaller := _without(graph, names) if names else None)
        if smaller:
            _found[smaller] = [], None  # what is left has none
    return _found[graph][0] if set(moving).isdisjoint(_found[graph][0]) else []


def _can_go(graph: Graph, name: str) -> bool:
    if name not in graph.nodes or not (law := graph.distribution(name)).proper:
        return False
    if name in graph.missing:  # a vector must be missing as a whole
        gaps = graph.missing[name].reshape(-1, int(np.prod(law.item_shape)))
        return bool(np.all(gaps == gaps[:, :1]))
    # Where its parameters can be invalid, it constrains its parents.
    if graph not in _valid:
        _valid[graph] = _can_be_drawn(graph)
    return _valid[graph] or _can_be_drawn(replace(graph, unknowns=graph.unknowns[: graph.unknowns.index(name) + 1]))


def _can_be_drawn(graph: Graph) -> bool:
    rng = np.random.default_rng(0)
    try:
        return all(draw_start(graph, rng, {}, 2) for _ in range(12))
    except BAD_LUCK:
        return False


def _without(graph: Graph, leaves: list[str]) -> Graph:
    gone = [name for name in leaves if name not in graph.missing]
    seen = {name: ~graph.missing[name] for name in leaves if name not in gone}
    return replace(
        graph.without(tuple(gone)),
        seen=ReadOnly(
            {name: np.asarray(x.all(axis=tuple(range(-graph.distribution(name).axes, 0)))) for name, x in seen.items()}
        ),
    )
