"""A short trial run in Python, to see which variables need more than a plain sweep. Its seed is fixed."""

import itertools
from collections.abc import Sequence

import numpy as np

from gibbs.engine.plan import Plan, python_cost
from gibbs.engine.sweep import in_order, sweeps
from gibbs.engine.update import Step
from gibbs.errors import GibbsError
from gibbs.model.graph import Graph
from gibbs.starts.search import Search
from gibbs.types import Floats

LENGTHS = 60, 240  # the fewest sweeps, and the most; the first quarter are dropped
BUDGET = 2e5  # microseconds, judged by sizes and never by the clock
FEW = 12  # elements are judged singly; a longer array by its average and its typical element


def autocorrelations(graph: Graph, steps: Sequence[Step]) -> dict[str, float]:
    """How alike each unknown's successive draws are, from about 0 to 1. Nothing, if the trial can't be run."""
    plan, rng = Plan.of(graph, steps), np.random.default_rng(0)
    cost = python_cost(plan.graph.example, plan.updates)
    if cost > BUDGET:
        return {}
    length = int(np.clip(BUDGET / cost, *LENGTHS))
    try:
        with np.errstate(all="ignore"):
            start = plan.graph.state({**Search(plan, rng, {}).starts(False, False)[0], **plan.fresh_memory()})
            states = itertools.islice(sweeps(plan.updates, start, rng, in_order, True), length // 4, length)
            draws = [[np.ravel(state[name]) for name in graph.unknowns] for state in states]
    except GibbsError:
        return {}
    return {name: _worst(np.array(x, float)) for name, x in zip(graph.unknowns, zip(*draws, strict=True), strict=True)}


def _worst(draws: Floats) -> float:
    if draws.shape[1] <= FEW:
        return float(_lag_one(draws).max(initial=0))
    return max(float(np.median(_lag_one(draws[:, :500]))), float(_lag_one(draws.mean(axis=1, keepdims=True))[0]))


def _lag_one(draws: Floats) -> Floats:
    """Of each column's ranks. A column that never moves gives nearly 1."""
    ranks = draws.argsort(axis=0, kind="stable").argsort(axis=0) - (len(draws) - 1) / 2
    return np.asarray(np.sum(ranks[1:] * ranks[:-1], axis=0) / np.sum(ranks**2, axis=0))
