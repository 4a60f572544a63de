"""Finding the sets of variables that enter a linear predictor together."""

from collections.abc import Iterable

import numpy as np

from gibbs.distributions import Uniform, Wishart
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support
from gibbs.planning.ties import Ties
from gibbs.steps.independence import find_owners
from gibbs.steps.levels import FEW, Level
from gibbs.steps.linear import NoLinearModel, linear_model, nearly_linear_model
from gibbs.steps.newton import Newton
from gibbs.steps.smoother import Smoother

Names = tuple[str, ...]
MOST_IN_A_BLOCK = 50  # numbers; the burn-in can't learn a larger covariance matrix


def is_small(graph: Graph, name: str) -> bool:
    """Whether a variable is a few numbers, rather than many independent effects, or groups of them."""
    size = graph.size_of([name])
    if size <= FEW or size > MOST_IN_A_BLOCK:
        return size <= FEW
    is_grouped = _is_linear(graph, (name,)) and effects_in(linear_model(graph, (name,)).chains)
    return not is_grouped and find_owners(graph, name) is None


def is_wide(graph: Graph, name: str) -> bool:
    """Whether a variable could be a coefficient: no bound is likely to get in its way."""
    lower, upper = fixed_support(graph, name)
    if isinstance(graph.distribution(name), Uniform):
        return bool(np.all((-np.inf < lower) & (lower < 0) & (upper > 0)))
    return bool(np.all((lower == -np.inf) & (upper == np.inf)) and not isinstance(graph.distribution(name), Wishart))


def linear_sets(graph: Graph, ties: Ties, group: Names) -> list[Names]:
    """Sets of these tied variables that are jointly linear: all of them; or else as many as fit, smallest first.

    If that would leave out some random effects, as in a growth curve, they all go by the curve's tangent instead.
    """
    if graph.size_of(group) == 1:
        return []
    if _is_linear(graph, group):
        return [group]
    sets: list[Names] = []
    for name in sorted(group, key=lambda name: graph.size_of([name])) if group[1:] else ():
        if _is_linear(graph, (name,)):
            wider = ((i, tuple(n for n in group if n in (*one, name))) for i, one in enumerate(sets))
            i, one = next(((i, one) for i, one in wider if _is_linear(graph, one)), (len(sets), (name,)))
            sets[i : i + 1] = [one]
    sets = [part for one in sets for part in ties.groups(one, with_effects=True) if _is_linear(graph, part)]
    left_out = [name for name in group if not any(name in one for one in sets)]
    has_effects = any(ties.is_effect(name) or not is_small(graph, name) for name in left_out)
    return [group] if has_effects and _is_linear(graph, group, bent=True) else sets


def sequence_sets(graph: Graph, ties: Ties, names: Iterable[str]) -> list[Names]:
    """These sequences, together where they are tied and jointly linear, as a level and its slope are."""
    groups = ties.groups(names, with_effects=True)
    together = [one for one in groups if one[1:] and (_is_linear(graph, one) or _is_linear(graph, one, bent=True))]
    return together + [(name,) for one in groups if one not in together for name in one]


def linear_step(graph: Graph, names: Names) -> Newton | Smoother:
    """The step for the coefficients of a linear model."""
    return (Smoother if nearly_linear_model(graph, names).band else Newton)(names)


def effects_in(chains: list[list[Level]]) -> Names:
    """The variables that have a value for each of many groups."""
    return tuple(dict.fromkeys(name for chain in chains for level in chain if level.groups > 1 for name in level.names))


def _is_linear(graph: Graph, names: Names, bent: bool = False) -> bool:
    try:
        linear_model(graph, names, bent=bent)
    except NoLinearModel:
        return False
    return True
