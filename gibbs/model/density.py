"""One variable's full conditional density, up to a constant, from the terms of the joint that involve it."""

import contextlib
from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from gibbs.distributions.frozen import as_distribution
from gibbs.distributions.numerics import compiles_as
from gibbs.distributions.pairs import PAIRS, Pair, has_pair
from gibbs.errors import GibbsError, ParameterError
from gibbs.model.fields import as_data
from gibbs.model.formula import Formula, Program
from gibbs.model.graph import BAD_LUCK, Graph, Values


def log_total(distribution: Any, x: Any) -> Any:
    """The sum of the log densities."""
    return float(np.sum(as_distribution(distribution).log_score(x)))


def log_total_by_pair(distribution: Any, x: Any, pair: Pair, family: Any) -> Any:
    """The same sum, from the pair that stands for x under `family`."""
    if np.isnan(pair[0]) or not has_pair(distribution) or distribution.__class__ is not family:
        return log_total(distribution, x)
    return float(x.size / 2 * (distribution.log_pdf(pair[0]) + distribution.log_pdf(pair[1])))


def log_terms(distribution: Any, x: Any) -> Any:
    """The log densities, as a vector."""
    return np.ravel(as_distribution(distribution).log_score(x))


class Density(NamedTuple):
    """Call `function(value, given)`, where `given` is a tuple of the current values of the names in `reads`."""

    function: Callable[[Any, tuple[Any, ...]], Any]
    reads: tuple[Any, ...]


def conditional_density(graph: Graph, name: str, by_pairs: bool = False) -> Density:
    """The log of a variable's full conditional, less a constant. It is -inf wherever a parameter is invalid.

    With `by_pairs`, `reads` may also hold formulas, each for the pair that stands for a child's values.
    """
    program, pairs = _program(graph, name), {}
    program.lines.append("total = 0.0")
    for entry in [name, *graph.children(name)]:
        family = _paired_family(graph, entry) if by_pairs and entry != name else None
        if family:
            pairs[key := f"<pair for {entry}>"] = Formula(PAIRS[family], (entry,))
            term = _term(program, graph, entry, log_total_by_pair, program.value(key), program.use(family))
        else:
            term = _term(program, graph, entry, log_total)
        program.lines.append(f"total += {term}")
        program.lines.append(f"if not abs(total) < {program.use(inf)}: return {program.use(-inf)}")
    function, reads = _finish(program, "total", -inf)
    return Density(function, tuple(pairs.get(read, read) for read in reads))


def conditional_terms(graph: Graph, name: str, entries: list[str]) -> Density:
    """These entries' terms in one vector, which holds NaN if a parameter is invalid."""
    program = _program(graph, name)
    parts = ", ".join(_term(program, graph, entry, log_terms) for entry in entries)
    return _finish(program, f"{program.use(np.concatenate)}(({parts}))" if entries[1:] else parts, np.array([nan]))


def edge_depends_on(graph: Graph, name: str, child: str, values: Values) -> bool:
    """Whether the tail that a child's clamped values stand for changes with a variable, beyond what a point shows.

    A conditional that was worked out on paper leaves that out.
    """
    x, real = np.asarray(values[child], float), np.asarray(values[name]).dtype.kind == "f"
    for other in (graph.example[name], as_data(values[name] * 0.9 if real else values[name] * 0)):
        with contextlib.suppress(*BAD_LUCK), np.errstate(all="ignore"):
            edges = [graph.evaluate(child, state).log_edge(x) for state in (values, values | {name: other})]
            if np.any(edges[0] != edges[1]):
                return True
    return False


def _paired_family(graph: Graph, entry: str) -> type | None:
    """An entry's family, if a pair can stand for its values."""
    try:
        distribution = graph.evaluate(entry, graph.example)
    except ParameterError:  # the example is only a draw from the priors
        return None
    value = np.asarray(graph.example.get(entry))
    return type(distribution) if has_pair(distribution) and value.ndim and value.size else None


def _program(graph: Graph, name: str) -> Program:
    """A program whose inputs are the variable, then all else that its terms read."""
    if name not in graph.nodes:
        raise GibbsError(f"Updating `{name}` from its density needs a model with a joint.")
    program = graph.program()
    for entry in [name, *graph.children(name)]:
        own = [] if entry in graph.factors else [entry]
        for read in own + graph.parents(graph.nodes[entry].reads):
            program.value(read)
    return program


def _term(program: Program, graph: Graph, entry: str, combine: Callable[..., Any], *extra: str) -> str:
    value = "0.0" if entry in graph.factors else program.value(entry)
    return f"{program.use(combine)}({', '.join([program.call(*graph.nodes[entry]), value, *extra])})"


def _finish(program: Program, result: str, invalid: Any) -> Density:
    function, reads = program.finish(result, packed=True)

    def forgiving(value: Any, given: tuple[Any, ...]) -> Any:
        try:
            return function(value, given)
        except BAD_LUCK:
            return invalid

    # Compiled, an invalid parameter gives NaN terms instead of raising.
    return Density(compiles_as(function, forgiving), reads[1:])
