"""Whether the data reach the joint. If they don't, a run would give the prior, and look perfectly healthy."""

import re
import warnings

import numpy as np

from gibbs.distributions.base import Value
from gibbs.errors import GibbsError
from gibbs.model.data import with_values
from gibbs.model.fields import as_data
from gibbs.model.formula import names_used
from gibbs.model.graph import Graph

LIKELIHOOD = re.compile(r"lik|^ll$|^lp$|log_?(p|p[dm]f|prob|dens\w*)$", re.IGNORECASE)  # as a name, or a call
ESCAPE = "If the model is meant to have no such data, make it a ClassVar."


def has_data(graph: Graph) -> bool:
    """Whether some observation, or a factor that could hold one, involves an unknown."""
    terms = [*(name for name in graph.observed if not np.all(graph.missing.get(name, False))), *graph.factors]
    return any(set(graph.parents(graph.nodes[name].reads)) & set(graph.unknowns) for name in terms)


def refuse_idle_data(graph: Graph) -> None:
    """Refuse a field that looks like data, but whose values change no term of the joint."""
    if not (graph.model and graph.nodes):
        return
    informed = has_data(graph)
    unobserved = [name for name in graph.unknowns if name not in graph.missing and not graph.children(name)]
    for field in (name for name in graph.given if name not in graph.observed):
        value = np.asarray(graph.data[field])
        if value.dtype.kind not in "if" or value.size == 0:
            continue
        readers = [name for name in graph.derived if field in graph.sources([name])]
        forgotten = [name for name in readers if _looks_like_a_term(graph, name, informed or not value.ndim)]
        twins = [name for name in unobserved if value.ndim and np.shape(graph.example[name]) == value.shape]
        suspect = forgotten or (value.ndim and (twins or not informed))
        if not suspect or _matters(graph, field, list(graph.nodes)):
            continue
        problem = f"The data `{field}` reach no term of the joint, so they would not affect the posterior."
        if forgotten:
            remedy = f"`{forgotten[0]}` returns a plain value. If that is a log likelihood, return Factor(...) of it."
            if not informed:
                raise GibbsError(f"{problem} {remedy} {ESCAPE}")
            warnings.warn(f"{problem} {remedy}", stacklevel=2)  # it may be the score of held-out data
        elif not _matters(graph, field, readers):
            entry = f"the entry `{twins[0]}`" if twins else "its entry in the joint"
            raise GibbsError(f"{problem} If they are observed, give the field and {entry} the same name. {ESCAPE}")


def _looks_like_a_term(graph: Graph, name: str, doubtful: bool) -> bool:
    """A derived quantity that is called a likelihood; or, in a model with no data, one that sums up an array."""
    calls = names_used(graph.derived[name].function)
    if any(map(LIKELIHOOD.search, [name, *calls])):
        return True
    return not doubtful and (isinstance(graph.example[name], float) or "log" in calls)


def _matters(graph: Graph, field: str, entries: list[str]) -> bool:
    """Whether other values of a field, in the same shape, change any of these entries."""
    assert graph.model
    x, state = graph.data[field], {name: graph.example[name] for name in graph.unknowns}

    def results(graph: Graph) -> list[Value]:
        values = graph.data | state
        return [graph.evaluate(n, values) if n in graph.derived else graph.terms(values, [n])[n] for n in entries]

    try:
        before = results(graph)
        for other in (x + 1, -1 - x, 1000 * (np.abs(x) + 1), 0 * x):
            after = results(Graph(with_values(graph.model, {field: as_data(other)})))
            if not all(np.isfinite(a).all() and np.array_equal(a, b) for a, b in zip(before, after, strict=True)):
                return True
    except (GibbsError, KeyError):  # the other values broke something, so they are read
        return True
    return False
