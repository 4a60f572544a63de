"""Faults of a run that its draws alone can't show, but its model can."""

import contextlib
import math

import numpy as np

from gibbs.distributions.numerics import ALMOST_ONE, FLOOR
from gibbs.engine.run import Run
from gibbs.errors import BAD_LUCK
from gibbs.model.density import log_density
from gibbs.model.fields import as_data
from gibbs.model.support import edge_depends_on

TRIES = 60


def pinned(run: Run) -> list[str]:
    """Discrete unknowns that never move, although two of their elements could move together to a likely state."""
    if not (run.plan and run.plan.graph.nodes and run.chains):
        return []
    graph, rng = run.plan.graph, np.random.default_rng(0)
    state = graph.state(run.chains[0].values)
    still = [
        (name, int(at))
        for name in graph.unknowns
        if np.asarray(state[name]).dtype.kind == "i" and name in run.draws and name not in graph.missing
        for at in np.flatnonzero(run.draws[name].min(axis=(0, 1)) == run.draws[name].max(axis=(0, 1)))
    ]
    if len(still) < 2:
        return []
    likely = log_density(graph, state) + math.log(20 / (run.settings.draws * run.settings.chains))
    for _ in range(TRIES):
        moved, pair = dict(state), [still[i] for i in rng.choice(len(still), 2, replace=False)]
        for name, at in pair:
            halfway = dict(moved)
            x = np.array(moved[name])
            x.flat[at] += rng.choice([-1, 1] * 3 + [-2, 2, -3, 3])
            moved[name] = as_data(x)
        with contextlib.suppress(*BAD_LUCK):
            height = log_density(graph, moved)
            if height > likely and height > log_density(graph, halfway):
                return list(dict.fromkeys(name for name, _ in pair))
    return []


def misread_edges(run: Run) -> list[tuple[str, str]]:
    """Each step or factor that takes clamped draws at face value where that matters, and their variable."""
    if not (run.plan and run.plan.graph.nodes and run.chains):
        return []
    graph, found = run.plan.graph, []
    for factor in graph.factors:
        for name in (name for name in graph.parents_of(factor) if name in run.draws):
            x = run.draws[name]
            clamped = np.any(((0 < x) & (x <= FLOOR)) | (x == ALMOST_ONE))
            if clamped and not graph.distribution(name).proper:
                found.append((f"The factor `{factor}`", name))
    for update in run.plan.updates:
        for name in update.variables if update.conditional else ():
            for child in (child for child in graph.children(name) if child in graph.unknowns):
                states = [graph.state(chain.values) for chain in run.chains]
                if child in run.draws and child not in graph.missing and run.draws[child].size:
                    ends = (run.draws[child].min(axis=(0, 1)), run.draws[child].max(axis=(0, 1)))
                    states = [states[0] | {child: as_data(end)} for end in ends]
                if any(edge_depends_on(graph, name, child, values) for values in states):
                    found.append((update.label, child))
    return found
