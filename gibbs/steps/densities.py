"""The density that the built-in steps evaluate."""

from collections.abc import Collection, Sequence

from gibbs.distributions import Bernoulli, Binomial, Poisson
from gibbs.errors import BAD_LUCK
from gibbs.model.density import Density, conditional_density
from gibbs.model.graph import Graph
from gibbs.steps.independence import probing_states


def stable_density(graph: Graph, names: str | Sequence[str]) -> Density:
    """`conditional_density`, but exact where a probability would round to 0 or 1, or a Poisson mean to 0."""
    density, listed = conditional_density(graph, names), [names] if isinstance(names, str) else names
    children = dict.fromkeys(child for name in listed for child in graph.children(name))
    linked = [child for child in children if _may_have_a_link(graph, child)]
    if not linked:
        return density
    from gibbs.symbolic.links import without_links  # SymPy is slow to import

    states = [graph.example, *probing_states(graph)]
    return conditional_density(without_links(graph, listed, linked, states), names)


def reads_only_data(graph: Graph, given: Collection[str]) -> bool:
    """Whether no other step can change a density that is given these. Missing data that it leaves out don't count."""
    return all(name in graph.seen or name not in graph.unknowns for name in graph.parents(given))


def _may_have_a_link(graph: Graph, node: str) -> bool:
    try:
        return type(graph.distribution(node)) in (Bernoulli, Binomial, Poisson)
    except BAD_LUCK:  # as when its mean overflows
        return True
