"""From formulas back to functions."""

import re
from collections.abc import Collection, Sequence, Set

import sympy
from sympy import Expr

from gibbs import distributions
from gibbs.distributions import matrices
from gibbs.generated import define
from gibbs.model.formula import Formula, Function, Read, Statistic
from gibbs.model.graph import Graph
from gibbs.symbolic.printing import Atom, render, render_atom
from gibbs.symbolic.tracing import NAMESPACE, Symbolic, Tracer
from gibbs.types import Array


def words_in(code: str) -> list[str]:
    """The names that some code reads."""
    return list(dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*(?![\w(]|=[^=])", code)))


def _function(arguments: Sequence[str], lines: Sequence[str], checked: bool = True) -> Function:
    namespace = NAMESPACE | {"matrices": matrices} | {key: getattr(distributions, key) for key in distributions.__all__}
    made = define("\n    ".join([f"def generated({', '.join(arguments)}):", *lines]), namespace)
    if checked:
        made.__module__ = "derived"  # it holds the user's indexing, so it is compiled with the user's checks
    return made


def as_formula(graph: Graph, code: str, extra: Collection[str] = (), before: Sequence[str] = ()) -> Formula:
    """The function that an expression stands for, after any lines `before` it.

    It reads the model's names that it mentions, and any `extra`.
    """
    reads = tuple(word for word in words_in(" ".join([*before, code])) if word in graph.known or word in extra)
    return Formula(_function(reads, [*before, f"return {code}"]), reads)


class Writer:
    """Writes functions of some moving names. Costly parts that are free of those are computed once, and passed in."""

    def __init__(self, tracer: Tracer, moving: Set[str]) -> None:
        self.tracer, self.moving = tracer, moving
        self.outside: dict[str, str] = {}  # the code for each such part, and its name
        self.arrays: dict[str, Array] = {}

    def code(self, expr: Expr) -> str:
        """An expression's code."""
        return render(Symbolic(self.tracer, sympy.sympify(expr), 0), "code", self._hoist)

    def hoist(self, code: str) -> str:
        """The name of what this code gives."""
        return self.outside.setdefault(code, f"_given{len(self.outside)}")

    def fixed(self, array: Array) -> str:
        """The name of an array that never changes."""
        self.arrays[name := f"_fixed{len(self.arrays)}"] = array
        return name

    def _hoist(self, atom: Atom) -> str | None:
        part = atom.args[0] if atom.kind == "arithmetic" else None
        is_cheap = part is not None and self.tracer.random_in(part) and not part.expr.has(sympy.Function)
        return self.hoist(render_atom(atom, "code")) if self.moving.isdisjoint(atom.names) and not is_cheap else None

    def function(self, arguments: str, lines: Sequence[str], checked: bool) -> tuple[Function, tuple[Read, ...]]:
        """A function of some arguments and a tuple; and what to put in the tuple."""
        words, outside = words_in(" ".join(lines)), {name: code for code, name in self.outside.items()}
        reads: dict[str, Read] = {w: w for w in words if w in self.tracer.graph.known and w not in self.moving}
        reads |= {w: self._computed(outside[w]) for w in words if w in outside}
        reads |= {w: self.arrays[w] for w in words if w in self.arrays}
        unpack = [f"{', '.join(reads)}, = _given"] * bool(reads)
        return _function([arguments, "_given"], [*unpack, *lines], checked), tuple(reads.values())

    def _computed(self, code: str) -> Formula:
        formula = as_formula(self.tracer.graph, code)
        is_fixed = all(
            name in self.tracer.graph.data and name not in self.tracer.graph.missing for name in formula.names
        )
        return Statistic.of(formula, self.tracer.graph.data) if is_fixed else formula
