"""A short trial run in Python, to see which variables need more than a plain sweep. Its seed is fixed."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from gibbs.engine.plan import Plan, python_cost
from gibbs.engine.sweep import in_order, sweeps
from gibbs.engine.update import Step
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.allowance import CURRENT, Allowance, Exhausted
from gibbs.model.density import log_density
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.starts.search import Search
from gibbs.types import Floats, Values

LENGTHS = 55, 220  # the fewest sweeps, and the most
BUDGET = 2e5  # microseconds, judged by sizes and never by the clock
MOST_EVALUATIONS = 150_000  # of entries, in all of a model's trials. General steps can take far more than sizes suggest
FEW = 12  # elements are judged singly; a longer array by its average and its typical element


class Trial:
    """Short runs, each of which goes on from where the last one ended."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.rng = graph, np.random.default_rng(0)
        self.reached: Values = {}
        self.allowance = Allowance(MOST_EVALUATIONS)

    def autocorrelations(self, steps: Sequence[Step]) -> dict[str, float]:
        """How alike each unknown's successive draws are, from about 0 to 1. Nothing, if the trial can't be run."""
        plan, names = Plan.of(self.graph, steps), self.graph.unknowns
        cost = python_cost(plan.graph.example, plan.updates)
        entries = len(self.graph.nodes) + len(self.graph.derived)
        slowed = cost * max(1, entries / 8)  # a general step may evaluate them all, again and again
        if slowed > BUDGET:
            return {}
        length = int(np.clip(BUDGET / cost, *LENGTHS))

        def chain(start: Values) -> Iterator[State]:
            return sweeps(plan.updates, plan.graph.state({**start, **plan.fresh_memory()}), self.rng, in_order, True)

        try:
            with np.errstate(all="ignore"), CURRENT.set(self.allowance):
                start = self.reached or Search(plan, self.rng, {}).starts(False, False)[0]
                start = self.reached or _settled(plan.graph, chain(start), int(np.clip(10 * BUDGET / slowed, 31, 400)))
                states = itertools.islice(chain(start), length // 6, length)  # tuned afresh, now that it has arrived
                draws = [{name: state[name] for name in names} for state in states]
        except (GibbsError, Exhausted, *BAD_LUCK):
            return {}
        self.reached = draws[-1]
        return {name: _worst(np.array([np.ravel(draw[name]) for draw in draws], float)) for name in names}


def _settled(graph: Graph, chain: Iterator[State], most: int) -> Values:
    """Where a chain is once it has stopped climbing towards the posterior."""
    last = log_density(graph, next(chain))
    for state in itertools.islice(chain, 30, most, 30):
        if (height := log_density(graph, state)) < last + 10:
            break
        last = height
    return {name: state[name] for name in graph.unknowns}


def _worst(draws: Floats) -> float:
    if draws.shape[1] <= FEW:
        return float(_lag_one(draws).max(initial=0))
    return max(float(np.median(_lag_one(draws[:, :500]))), float(_lag_one(draws.mean(axis=1, keepdims=True))[0]))


def _lag_one(draws: Floats) -> Floats:
    """Of each column's ranks. A column that never moves gives nearly 1."""
    ranks = draws.argsort(axis=0, kind="stable").argsort(axis=0) - (len(draws) - 1) / 2
    return np.asarray(np.sum(ranks[1:] * ranks[:-1], axis=0) / np.sum(ranks**2, axis=0))
