"""One variable's full conditional density, up to a constant, from the terms of the joint that involve it."""

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from gibbs.distributions.frozen import as_distribution
from gibbs.distributions.numerics import compiles_as
from gibbs.errors import GibbsError
from gibbs.model.formula import Program
from gibbs.model.graph import BAD_LUCK, Graph


def log_total(distribution: Any, x: Any) -> Any:
    """The sum of the log densities."""
    return float(np.sum(as_distribution(distribution).log_density(x)))


def log_terms(distribution: Any, x: Any) -> Any:
    """The log densities, as a vector."""
    return np.ravel(as_distribution(distribution).log_density(x))


class Density(NamedTuple):
    """Call `function(value, given)`, where `given` is a tuple of the current values of the names in `reads`."""

    function: Callable[[Any, tuple[Any, ...]], Any]
    reads: tuple[str, ...]


def conditional_density(graph: Graph, name: str) -> Density:
    """The log of a variable's full conditional, less a constant. It is -inf wherever a parameter is invalid."""
    program = _program(graph, name)
    program.lines.append("total = 0.0")
    for entry in [name, *graph.children(name)]:
        program.lines.append(f"total += {_term(program, graph, entry, log_total)}")
        program.lines.append(f"if not abs(total) < {program.use(inf)}: return {program.use(-inf)}")
    return _finish(program, "total", -inf)


def conditional_terms(graph: Graph, name: str, entries: list[str]) -> Density:
    """These entries' terms in one vector, which holds NaN if a parameter is invalid."""
    program = _program(graph, name)
    parts = "".join(_term(program, graph, entry, log_terms) + ", " for entry in entries)
    return _finish(program, f"{program.use(np.concatenate)}(({parts}))", np.array([nan]))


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


def _term(program: Program, graph: Graph, entry: str, combine: Callable[..., Any]) -> str:
    value = "0.0" if entry in graph.factors else program.value(entry)
    return f"{program.use(combine)}({program.call(*graph.nodes[entry])}, {value})"


def _finish(program: Program, result: str, invalid: Any) -> Density:
    function, reads = program.finish(result, packed=True)

    def forgiving(value: Any, given: tuple[Any, ...]) -> Any:
        try:
            return function(value, given)
        except BAD_LUCK:
            return invalid

    # Compiled, an invalid parameter gives NaN terms instead of raising.
    return Density(compiles_as(function, forgiving), reads[1:])
