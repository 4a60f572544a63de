"""Which values a variable can take."""

import contextlib

import numpy as np

from gibbs.distributions import Bernoulli, Beta, Categorical, Dirichlet, Multinomial, Wishart
from gibbs.distributions.positive import Positive
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.model.markov import Sequence
from gibbs.types import Value, Values


def fixed_support(graph: Graph, name: str) -> tuple[Value, Value]:
    """Bounds on a variable that hold at every state."""
    prior = graph.distribution(name)
    fixed = not any(parent in graph.drawn for parent in graph.parents_of(name))
    fixed |= isinstance(prior, Positive | Beta | Bernoulli | Categorical | Sequence)
    return prior.support if fixed else (-np.inf, np.inf)


def is_certain(graph: Graph, name: str) -> bool:
    """Whether a variable has only one possible value, as an empty array or a mixture's only weight has."""
    if np.size(graph.example[name]) == 0:
        return True
    prior, (lower, upper) = graph.distribution(name), fixed_support(graph, name)
    return prior.item_shape == (1,) if isinstance(prior, Dirichlet) else bool(np.all(lower == upper))


def is_whole(graph: Graph, name: str) -> bool:
    """Whether a variable's elements can't move one at a time."""
    prior = graph.distribution(name)
    return isinstance(prior.second if isinstance(prior, Sequence) else prior, Dirichlet | Multinomial | Wishart)


def is_constraint(graph: Graph, name: str) -> bool:
    """Whether an observation only says "this condition holds"."""
    try:
        d = graph.distribution(name)
    except GibbsError:
        return False
    return isinstance(d, Bernoulli) and bool(np.isin(d.p, (0, 1)).all() and np.all(graph.data[name] == 1))


def edge_depends_on(graph: Graph, name: str, child: str, values: Values) -> bool:
    """Whether the tail that a child's clamped values stand for changes with a variable, beyond what a point shows.

    A conditional that was worked out on paper leaves that out.
    """
    state = graph.state(values)
    x, real = np.asarray(state[child], float), np.asarray(state[name]).dtype.kind == "f"
    for other in (graph.example[name], as_data(state[name] * 0.9 if real else state[name] * 0)):
        with contextlib.suppress(*BAD_LUCK), np.errstate(all="ignore"):
            edges = [graph.distribution(child, one).log_edge(x) for one in (state, state | {name: other})]
            if np.any(edges[0] != edges[1]):
                return True
    return False
