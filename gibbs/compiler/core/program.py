"""Formulas as source code. Python looks each name up as it goes; Numba needs the calls written out."""

import contextlib
import functools
from collections.abc import Collection, Iterator
from math import inf

import numpy as np

from gibbs.compiler.core.families import log_terms, log_total
from gibbs.generated import define
from gibbs.model.density import Inputs, Part, Total
from gibbs.model.fields import as_input
from gibbs.model.formula import ByKeyword, Formula, Function, Piece, Read, Statistic
from gibbs.model.graph import Graph
from gibbs.model.state import to_compute
from gibbs.types import Bools, Floats


class Program:
    """The lines of one function. Users' names never enter them."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.lines: list[str] = []
        self.inputs: list[Read] = []  # the function's arguments, v0, v1, ...
        self.locals: dict[str, str] = {}  # for each name that has a value so far
        self.namespace: dict[str, object] = {}

    def use(self, thing: object) -> str:
        """The name of a function or constant in the source."""
        name = f"f{len(self.namespace)}"
        self.namespace[name] = thing
        return name

    def value(self, read: Read) -> str:
        """The source for what a read stands for: see `model.formula.arguments`."""
        if isinstance(read, tuple):
            return f"({''.join(self.value(item) + ', ' for item in read)})"
        if isinstance(read, Formula) and not isinstance(read, Statistic):
            return self.call(read)
        if not isinstance(read, str):  # an argument, not a constant, so that other data reuse the code
            return self._input(read)
        if read in self.graph.derived and read not in self.locals:
            for name in to_compute(read, self.graph.derived, self.locals.__contains__):
                self.locals[name] = self.assign(f"{self.use(as_input)}({self.call(self.graph.derived[name])})")
        elif read not in self.locals:
            self.locals[read] = self._input(read)
        return self.locals[read]

    def _input(self, read: Read) -> str:
        self.inputs.append(read)
        return f"v{len(self.inputs) - 1}"

    def call(self, formula: Formula, *extra: str) -> str:
        """The source for a formula's result."""
        return f"{self.use(formula.function)}({', '.join([*map(self.value, formula.reads), *extra])})"

    def assign(self, expression: str) -> str:
        """Add a line that computes an expression; gives the name of its result."""
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def changed(self, variables: Collection[str]) -> None:
        """Forget the derived quantities that depend on these variables."""
        for name in [name for name in self.locals if name in self.graph.derived]:
            if not set(variables).isdisjoint(self.graph.parents([name])):
                del self.locals[name]

    @contextlib.contextmanager
    def block(self, head: str) -> Iterator[None]:
        """Put the lines that are added meanwhile under a `for` or an `if`."""
        self.lines.append(head)
        first = len(self.lines)
        yield
        self.lines[first:] = ["    " + line for line in self.lines[first:]]

    def finish(self, arguments: Collection[str], result: str) -> Function:
        """The function."""
        lines = [f"def generated({', '.join(arguments)}):", *self.lines, f"return {result}"]
        return define("\n    ".join(lines), self.namespace)


def written_out(value: object) -> Function | None:
    """The plain function that does what one of the model's callable objects does; None for anything else."""
    if isinstance(value, ByKeyword):
        names = [f"v{i}" for i in range(len(value.names))]
        keywords = ", ".join(f"{keyword}={name}" for keyword, name in zip(value.names, names, strict=True))
        return define(f"def generated({', '.join(names)}): return f({keywords})", {"f": value.function})
    return _density(value) if isinstance(value, Part) else None


@functools.lru_cache(maxsize=64)  # so that it is compiled once, however many functions call it
def _density(part: Part) -> Function:
    """Compiled, an invalid parameter gives NaN terms instead of raising."""
    pieces, program = part.graph.pieces(part.nodes), Program(part.graph)
    for source, names in (("value", part.variables), ("given", part.reads)):
        places = {names: source} if isinstance(names, str) else {n: f"{source}[{i}]" for i, n in enumerate(names)}
        program.locals |= {name: program.assign(place) for name, place in places.items()}

    def term(piece: Piece, summed: bool) -> str:
        arguments = f"({program.call(piece.law)}, {program.value(piece.value) if piece.value else 0.0})"
        if piece.seen is None:
            return program.use(log_total if summed else log_terms) + arguments
        counted = f"{program.use(_counted)}({program.use(log_terms)}{arguments}, {program.use(piece.seen.ravel())})"
        return f"{program.use(np.sum)}({counted})" if summed else counted

    if isinstance(part, Inputs):
        return program.finish(["value", "given"], program.value(part.targets))
    if not isinstance(part, Total):
        each = ", ".join(term(piece, False) for piece in pieces)
        return program.finish(["value", "given"], f"{program.use(np.concatenate)}(({each}))" if pieces[1:] else each)
    program.lines.append("total = 0.0")
    for piece in pieces:
        program.lines.append(f"total += {term(piece, True)}")
        program.lines.append(f"if not abs(total) < {program.use(inf)}: return {program.use(-inf)}")
    return program.finish(["value", "given"], "total")


def _counted(terms: Floats, seen: Bools) -> Floats:
    return np.where(seen, terms, 0.0) if len(terms) == len(seen) else terms
