"""One curve for all the groups. Alone, a group's own curve may fit in several ways, or never find its shape."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gibbs.engine.plan import Plan
from gibbs.model.formula import Formula
from gibbs.model.graph import Graph
from gibbs.model.state import ReadOnly
from gibbs.steps.linear import nearly_linear_model
from gibbs.steps.newton import Newton


def curved_effects(plan: Plan, effects: Collection[str]) -> list[str]:
    """The arrays that give each group a curve of its own. Those among `effects` count however short they are."""
    models = [nearly_linear_model(plan.graph, u.step.variables) for u in plan.updates if isinstance(u.step, Newton)]
    levels = [level for model in models if model.rows.bent for level in model.chains[0]]
    found = {name for level in levels for name in level.names if level.groups > 1 or name in effects}
    return [name for name in plan.graph.unknowns if name in found]


def pooled(graph: Graph, effects: Collection[str]) -> Graph:
    """The joint in which these effects are just their prior means."""
    means = {name: _mean(graph, name) for name in effects}
    derived = {**graph.derived, **means}
    return replace(
        graph,
        unknowns=tuple(name for name in graph.unknowns if name not in effects),
        nodes=ReadOnly({name: node for name, node in graph.nodes.items() if name not in effects}),
        derived=ReadOnly({name: derived[name] for name in graph.order if name in derived}),
        drawn=ReadOnly({name: x for name, x in graph.drawn.items() if name not in effects}),
    )


def _mean(graph: Graph, name: str) -> Formula:
    prior, zeros = graph.nodes[name], np.zeros(np.shape(graph.example[name]))
    return Formula(lambda *parents: prior.function(*parents).mean + zeros, prior.reads)
