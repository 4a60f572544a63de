"""Finding the variables that should be scaled together. Each guess is tried on the joint's own terms."""

import contextlib
import itertools
from collections.abc import Collection, Iterator

import numpy as np

from gibbs.errors import BAD_LUCK
from gibbs.model.density import terms
from gibbs.model.fields import as_data
from gibbs.model.formula import arguments
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.model.support import fixed_support
from gibbs.steps.independence import probing_states
from gibbs.steps.stretch import Stretch

POWERS = (1, -2, 2, -1)  # of a standard deviation, a precision, a variance and a rate
LOG_C = -0.3


def stretches(graph: Graph, names: Collection[str]) -> Iterator[tuple[Stretch, str]]:
    """The stretches among these continuous variables, each with its reason."""
    arrays = [n for n in names if np.size(graph.example[n]) > 1 and np.all(fixed_support(graph, n)[0] == -np.inf)]
    for spread in (n for n in names if np.size(graph.example[n]) == 1 and np.all(fixed_support(graph, n)[0] >= 0)):
        children = graph.children(spread)
        if set(children) <= set(arrays):
            guesses = (Stretch(**dict.fromkeys(children, 1), **{spread: power}) for power in POWERS)
            for step in itertools.islice((s for s in guesses if _shifts(graph, s, children, -LOG_C)), 1):
                yield step, f"`{spread}` sets the spread of {listing(children)}, so neither can go far alone"
            continue
        for effects in (n for n in arrays if set(graph.children(n)) == set(children)):
            guesses = (Stretch(**{effects: -1, spread: power}) for power in POWERS[:3])
            for step in itertools.islice((s for s in guesses if _shifts(graph, s, children, 0)), 1):
                yield step, f"the data see only the product of `{effects}` and a power of `{spread}`"


def listing(names: Collection[str]) -> str:
    """Names, for a sentence."""
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def _shifts(graph: Graph, step: Stretch, nodes: Collection[str], by: float) -> bool:
    """Whether a stretch changes each of these nodes' terms by just this much, and its first variable alone doesn't."""
    for state in _states(graph, step.variables):
        with contextlib.suppress(*BAD_LUCK), np.errstate(all="ignore"):
            values = step.scaler()(*arguments((step.variables, step.centres(graph)), state), LOG_C)
            new = dict(zip(step.variables, map(as_data, values), strict=True))
            before, after, half = (
                np.concatenate([terms(graph, node, one).ravel() for node in nodes])
                for one in (state, state | new, state | dict([*new.items()][:1]))
            )
            if np.isfinite(before).all() and not np.allclose(half - before, by, 0, 1e-4):
                return bool(np.allclose(after - by, before, 1e-9, 1e-9))
    return False


def _states(graph: Graph, names: Collection[str]) -> Iterator[State]:
    """States to try at; then the same with other coefficients at 0, since raw covariates can make a link overflow."""
    states = [*probing_states(graph), graph.example]
    others = [n for n in graph.drawn if n not in names and np.all(fixed_support(graph, n)[0] == -np.inf)]
    yield from states
    yield from (state | {n: as_data(0 * state[n]) for n in others if n not in graph.missing} for state in states)
