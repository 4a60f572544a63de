"""Weighing the basins that scouts end in.

Density alone would mislead: where random effects huddle round their mean, it is high but there is little room. A
basin's mass is its density times its volume, and the size of a scout's last jumps measures the volume.
"""

import contextlib
import math
from collections.abc import Callable, Collection

import numpy as np

from gibbs.distributions.frozen import as_distribution
from gibbs.engine.plan import Plan
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.state import State
from gibbs.model.transforms import Scale, scale_of
from gibbs.steps.impute import Impute
from gibbs.types import Value, Values

Trail = list[tuple[State, float]]  # a scout's last states, each with its log density on the real line
WINDOW = 5  # the jumps in a trail
NEGLIGIBLE = 7  # a log ratio of masses


def rivals(trails: list[Trail], scales: dict[str, Scale], centred: Callable[[State], Values]) -> list[State]:
    """States in the basins that matter: first the heaviest, then each time the one furthest from those before.

    `centred` takes their mean from random effects. However tightly they huddle, they may all jump far with it.
    """
    if len(trails) == 1 or not scales:
        return [values for values, _ in reversed(trails[0])]
    paths = [np.array([_point(centred(values), scales) for values, _ in trail]) for trail in trails]
    jumps = np.array([np.sqrt(np.sum(np.diff(path, axis=0) ** 2, axis=0) / max(len(path) - 1, 1)) for path in paths])
    example = trails[0][0][0]
    whole = np.concatenate([np.full(np.size(example[n]), np.asarray(example[n]).dtype.kind == "i") for n in scales])
    moved = (0 < jumps) & (jumps < math.inf)
    logs = np.log(np.where(moved, jumps, 1))
    usual = logs.sum(axis=0) / np.maximum(moved.sum(axis=0), 1)  # for a number that one scout happened not to move
    volumes = np.where(whole, np.log1p(1.4 * jumps), np.where(moved, logs, usual)).sum(axis=1)
    masses = volumes + [np.mean([height for _, height in trail[-WINDOW:]]) for trail in trails]
    doubt = 2 * math.sqrt(moved.any(axis=0).sum())  # the noise in a difference of two masses is well below this
    kept = [i for i in np.argsort(-masses) if masses[i] >= masses.max() - NEGLIGIBLE - doubt]

    unit = np.where(moved[kept].any(axis=0), jumps[kept].max(axis=0), 1e-9)
    order = [kept.pop(0)]
    while kept:
        distances = [min(np.abs((paths[i][-1] - paths[j][-1]) / unit).max(initial=0) for j in order) for i in kept]
        order.append(kept.pop(int(np.argmax(distances))))
    return [trails[i][-back][0] for back in range(1, WINDOW) for i in order if back <= len(trails[i])]


def summed_out(plan: Plan, free: Collection[str], trails: list[Trail]) -> tuple[set[str], list[Trail]]:
    """The labels and predictions whose closed forms integrate them out; and the trails with the heights that are left.

    Each of their many elements would add noise to a mass.
    """
    graph = plan.graph
    closed = {u.single: u for u in plan.updates if u.conditional and u.single and u.single in free and not u.gaps}
    names = {name for name, update in closed.items() if isinstance(update.step, Impute)}
    labels = [n for n, u in closed.items() if graph.distribution(n).discrete and names.issuperset(u.integrates_out)]
    names.update(sorted(set(labels) - names, key=lambda name: (graph.size_of([name]), name))[-1:])

    def own(name: str, values: State) -> float:
        conditional, x = closed[name].conditional, values[name]
        assert conditional
        log_density = np.sum(as_distribution(conditional.at(values)).log_score(x))
        return float(log_density + np.sum(scale_of(graph, name).log_jacobian(x)))

    with contextlib.suppress(GibbsError, *BAD_LUCK):
        left = [[(values, h - sum(own(n, values) for n in names)) for values, h in trail] for trail in trails]
        if names < set(free) and np.isfinite([h for trail in left for _, h in trail]).all():
            return names, left
    return set(), trails


def _point(values: Values, scales: dict[str, Scale]) -> Value:
    return np.concatenate([np.ravel(scale.to_line(1.0 * values[name])) for name, scale in scales.items()])
