"""Whether the data reach the joint. If they don't, a run would give the prior, and look perfectly healthy."""

import contextlib
import re
import warnings

import numpy as np

from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.building import graph_of
from gibbs.model.data import with_values
from gibbs.model.density import terms
from gibbs.model.fields import as_data
from gibbs.model.formula import names_used
from gibbs.model.graph import Graph
from gibbs.model.simulation import draw_start
from gibbs.types import Value

# The name of an entry, or of a function that it calls.
LIKELIHOOD = re.compile(r"lik(e|elihood)?\d*$|^ll?$|^lp$|log_?(p[dm]f|prob|dens\w*)$", re.IGNORECASE)
ESCAPE = "If the model is meant to have no such data, make it a ClassVar."
IDLE = "The data `{field}` reach no term of the joint, so they would not affect the posterior."
FORGOTTEN = IDLE + " `{entry}` returns a plain value. If that is a log likelihood, return Factor(...) of it."
MISNAMED = IDLE + " If they are observed, give the field and {entry} the same name. " + ESCAPE


def has_data(graph: Graph) -> bool:
    """Whether some observation, or a factor that could hold one, involves an unknown."""
    nodes = [*(name for name in graph.observed if not np.all(graph.missing.get(name, False))), *graph.factors]
    return any(parent in graph.drawn for name in nodes for parent in graph.parents_of(name))


def refuse_idle_data(graph: Graph) -> None:
    """Refuse a field that looks like data, but whose values change no term of the joint."""
    if not (graph.model and graph.nodes):
        return
    informed = has_data(graph)
    unobserved = [name for name in graph.unknowns if name not in graph.missing and not graph.children(name)]
    for field in (name for name in graph.fields if name not in graph.observed):
        value = np.asarray(graph.data[field])
        if value.dtype.kind not in "if" or value.size == 0:
            continue
        readers = [name for name in graph.derived if field in graph.sources([name])]
        forgotten = [name for name in readers if _looks_like_a_term(graph, name, informed, value.ndim > 0)]
        twins = [name for name in unobserved if np.shape(graph.example[name]) == value.shape]
        for name in twins:
            if re.fullmatch(rf"(obs_?)?{field}_?(obs|observed|data)?", name) and (value.ndim or "obs" in name):
                raise GibbsError(MISNAMED.format(field=field, entry=f"the entry `{name}`"))
        is_list = value.ndim == 1 and value.size > 2 and np.isfinite(value).all()
        counter = is_list and np.ptp(np.diff(value)) == 0 and np.ptp(value) > 0  # as years
        suspect = forgotten or (value.ndim and ((twins and not counter) or not informed))
        if not suspect or _matters(graph, field, list(graph.nodes)):
            continue
        if forgotten:
            problem = FORGOTTEN.format(field=field, entry=forgotten[0])
            if not informed:
                raise GibbsError(f"{problem} {ESCAPE}")
            warnings.warn(problem, stacklevel=2)  # it may be the score of held-out data
        elif (twins and not informed) or not _matters(graph, field, readers):
            raise GibbsError(MISNAMED.format(field=field, entry=f"the entry `{twins[0]}`" if twins else "its entry"))


def _looks_like_a_term(graph: Graph, name: str, informed: bool, of_an_array: bool) -> bool:
    """A derived quantity that is called a likelihood, or that behaves as a log density does."""
    calls, rng = names_used(graph.derived[name].function), np.random.default_rng(0)
    if name == "deviance" or (informed and not set(graph.observed).isdisjoint(graph.parents([name]))):
        # These score data that the joint has already, only to be looked at.
        return False
    if any(map(LIKELIHOOD.search, [name, *calls])) or ("log" in calls and of_an_array and not informed):
        return True
    if not (of_an_array and isinstance(graph.example[name], float)):
        return False
    try:
        return all(draw_start(graph, rng, {}, 2)[name] < 0 for _ in range(12))
    except GibbsError:
        return False


@np.errstate(all="ignore")
def _matters(graph: Graph, field: str, entries: list[str]) -> bool:
    """Whether other values of a field, in the same shape, change any of these entries."""
    assert graph.model
    x, rng = graph.data[field], np.random.default_rng(0)

    def results(graph: Graph) -> list[Value]:
        states = [graph.state(graph.drawn | drawn) for drawn in draws]
        return [one[name] if name in graph.derived else terms(graph, name, one) for one in states for name in entries]

    try:
        # A coefficient or an indicator of 0 would hide its column, so these are not the user's start.
        fresh = [graph_of(graph.model).drawn]
        with contextlib.suppress(*BAD_LUCK):
            fresh.append(draw_start(graph, rng, {}, 0.5, lambda prior, x: np.maximum(x, 1) if prior.discrete else x))
        draws = [{name: one[name] for name in graph.unknowns if name not in graph.missing} for one in fresh]
        before = results(graph)
        for other in (x + 1, -1 - x, 1000 * (np.abs(x) + 1), 0 * x):
            after = results(graph_of(with_values(graph.model, {field: as_data(other)})))
            if not all(np.isfinite(a).all() and np.array_equal(a, b) for a, b in zip(before, after, strict=True)):
                return True
    except GibbsError, KeyError:  # the other values broke something, so they are read
        return True
    return False
