"""From a model to its graph."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gibbs.distributions import Distribution, Factor
from gibbs.errors import BAD_LUCK, GibbsError, ParameterError, element, no_start_worked, show
from gibbs.model.data import property_names, read_property, refuse_if_it_needs_gaps
from gibbs.model.density import check_shape
from gibbs.model.fields import as_data, gaps
from gibbs.model.formula import Formula, formula
from gibbs.model.graph import Graph
from gibbs.model.markov import Markov, Sequence
from gibbs.model.model import Joint, Model, field_values
from gibbs.model.simulation import draw_start, reach_of
from gibbs.model.state import ReadOnly, State, evaluate
from gibbs.types import Values

START_TRIES = 100


def graph_of(source: Model | Values, updated: Collection[str] = (), start: Values | None = None) -> Graph:
    """The graph of a model, or of plain data. With no joint, the variables are those that are `updated`."""
    model = source if isinstance(source, Model) else None
    fields = field_values(source) if isinstance(source, Model) else source
    joint = model.joint if model else None
    if not isinstance(joint, Joint | None):
        raise GibbsError(f"`joint` must be a Joint(...), not {show(joint)}.")
    entries = joint.entries if joint else {}
    data, properties = {name: as_data(value) for name, value in fields.items()}, property_names(model)
    variables = list(entries or dict.fromkeys(updated))
    known = {*data, *properties, *variables}
    if "rng" in known:
        raise GibbsError("The name `rng` is reserved for the random generator. Choose another.")
    missing = {name: mask for name in variables if name in data and (mask := gaps(data[name])) is not None}
    for name in (name for name in variables if name in properties):  # an observed one may have gaps too
        assert model
        refuse_if_it_needs_gaps(model, name, {field: mask for field, mask in missing.items() if field in fields})
        data[name] = read_property(model, name)
        missing |= {name: mask} if (mask := gaps(data[name])) is not None else {}
    nodes = {
        name: entry.node(name, known)
        if isinstance(entry, Markov)
        else formula(entry, known, f"The joint's entry `{name}`")
        for name, entry in entries.items()
    }
    observed = tuple(name for name in variables if name in data or name in properties)
    unknowns = tuple(name for name in variables if name not in observed or name in missing)
    graph = Graph(
        model, ReadOnly(data), tuple(fields), tuple(properties), observed, unknowns, ReadOnly(missing), tuple(nodes)
    )
    graph = graph.reading([*(name for node in nodes.values() for name in node.names), *observed])
    return _with_sequences(_with_roles(replace(graph, nodes=nodes), start or {})) if nodes else graph


def _with_roles(graph: Graph, start: Values) -> Graph:
    """Every entry is a node so far. Evaluate each once, to learn which are random, plain values or factors."""
    state, nodes, data = _any_state(graph, start), dict(graph.nodes), dict(graph.data)
    derived: dict[str, Formula] = {}
    constants: dict[str, Formula] = {}
    factors, drawn = [], {}
    for name in graph.unknowns:
        result = evaluate(name, nodes[name], state)
        if isinstance(result, Factor):
            factors.append(name)
        elif isinstance(result, Distribution):
            drawn[name] = state[name]
        elif any(read in drawn or read in derived for read in nodes[name].names):
            derived[name] = nodes.pop(name)
        else:
            constants[name], data[name] = nodes.pop(name), result
    return replace(
        graph,
        data=ReadOnly(data),
        unknowns=tuple(drawn),
        nodes=ReadOnly(nodes),
        derived=ReadOnly(derived),
        constants=ReadOnly(constants),
        factors=tuple(factors),
        drawn=ReadOnly(drawn),
    )


def _with_sequences(graph: Graph) -> Graph:
    """Test each sequence's step. Observed states become integers, so that it can index with them."""
    whole = {}
    for name in graph.sequences:
        with contextlib.suppress(*BAD_LUCK):
            law, x = graph.distribution(name), np.asarray(graph.example[name])
            assert isinstance(law, Sequence)
            check_shape(name, law, x)
            for child in (child for child in graph.children(name) if child in graph.observed):
                check_shape(child, graph.distribution(child), graph.example[child])
            lower, upper = law.support
            for index in np.argwhere((x < lower) | (x > upper))[:1]:
                problem = f"`{element(name, index)}` is {show(x[*index])}, which is not from {lower:g} to {upper:g}."
                raise GibbsError(problem + " States count from 0." * bool(law.discrete and upper < np.inf))
            law.refuse_if_it_differs_at_once(x)
            if law.discrete and x.dtype.kind != "i" and not np.any(x % 1):
                whole[name] = as_data(x.astype(int))
    return replace(graph, data=ReadOnly(graph.data | whole)) if whole else graph


def _any_state(graph: Graph, start: Values) -> State:
    """A state at which every unknown's entry can be evaluated."""
    rng, problems = np.random.default_rng(0), []
    for attempt in range(START_TRIES):
        try:
            return draw_start(graph, rng, start, reach_of(attempt))
        except ParameterError as problem:
            problems = [problem]
    raise no_start_worked(problems[0], bool(start))
