"""Telling random effects and their spreads from the other unknowns, by comparing the joint at two states."""

import contextlib

import numpy as np

from gibbs.distributions import Dirichlet, Wishart
from gibbs.errors import BAD_LUCK
from gibbs.model.density import log_density
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.types import Value


def effects_and_spreads(graph: Graph, free: list[str], other: State) -> tuple[set[str], set[str]]:
    """The random effects; and their spreads, the unknowns that set how sharply the effects' prior bends."""
    effects, spreads = set(), set()
    priors = {name: graph.distribution(name) for name in free}
    smooth = [name for name, prior in priors.items() if not prior.discrete and name not in graph.observed]
    a, b = graph.example, other
    # A vector may hold the observations' spread beside the effects'.
    for spread in (n for n in smooth if np.ndim(a[n]) == 1 or set(graph.children(n)).isdisjoint(graph.observed)):
        for entry in graph.children(spread):
            under = graph.parents_of(entry) if entry in graph.factors else [entry]
            for effect in (n for n in under if n in smooth and not isinstance(priors[n], Dirichlet | Wishart)):
                if np.size(a[effect]) <= np.size(a[spread]) and entry in graph.factors:
                    continue
                with contextlib.suppress(*BAD_LUCK):
                    bends = [_bend(graph, entry, effect, a | {spread: s[spread]}, b[effect]) for s in (a, b)]
                    if graph.children(effect) and abs(bends[0] - bends[1]) > 1e-6 * (1e-3 + abs(bends[0])):
                        effects.add(effect)
                        spreads.add(spread)
    return effects - spreads, spreads


def _bend(graph: Graph, entry: str, name: str, values: State, other: Value) -> float:
    """The second difference of an entry's log density, between a variable's value and another."""
    points = (values | {name: as_data(values[name] * (1 - t) + other * t)} for t in (0, 0.5, 1))
    return float(np.dot([log_density(graph, point, [entry]) for point in points], [1, -2, 1]))
