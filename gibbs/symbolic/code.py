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


def _words(code: str) -> list[str]:
    """The names that some code reads."""
    return list(dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*(?![\w(]|=[^=])", code)))


def _function(arguments: Sequence[str], lines: Sequence[str], checked: bool = True) -> Function:
    namespace = NAMESPACE | {"matrices": matrices} | {key: getattr(distributions, key) for key in distributions.__all__}
    made = define("\n    ".join([f"def generated({', '.join(arguments)}):", *lines]), namespace)
    if checked:
        made.__module__ = "derived"  # it holds the user's indexing, so it is compiled with the user's checks
    return made


def as_formula(graph: Graph, code: str, extra: Collection[str] = ()) -> Formula:
    """The function that an expression stands for. It reads the model's names that it mentions, and any `extra`."""
    reads = tuple(word for word in _words(code) if word in graph.known or word in extra)
    return Formula(_function(reads, [f"return {code}"]), reads)


class Writer:
    """Writes functions of some moving names. Costly parts that are free of those are computed once, and passed in."""

    def __init__(self, tracer: Tracer, moving: Set[str]) -> None:
        self.tracer, self.moving = tracer, moving
        self.outside: dict[str, str] = {}  # the code for each such part, and its name

    def code(self, expr: Expr) -> str:
        """An expression's code."""
        return render(Symbolic(self.tracer, self._hoisted(sympy.sympify(expr)), 0), "code", self._hoist)

    def hoist(self, code: str) -> str:
        """The name of what this code gives."""
        return self.outside.setdefault(code, f"_given{len(self.outside)}")

    def _hoist(self, atom: Atom) -> str | None:
        return self.hoist(render_atom(atom, "code")) if self.moving.isdisjoint(atom.names) else None

    def _hoisted(self, expr: Expr) -> Expr:
        if expr.is_Atom:
            return expr
        is_costly = expr.has(sympy.Function) or not self.tracer.random_in(expr)
        if is_costly and expr.free_symbols and self.moving.isdisjoint(self.tracer.names_in(expr)):
            return self.tracer.name(self.hoist(render(Symbolic(self.tracer, expr, 0), "code")), 0.0).expr
        return expr.func(*map(self._hoisted, expr.args))

    def function(self, arguments: str, lines: Sequence[str], checked: bool) -> tuple[Function, tuple[Read, ...]]:
        """A function of some arguments and a tuple; and what to put in the tuple."""
        graph, outside = self.tracer.graph, {name: code for code, name in self.outside.items()}
        names = [w for w in _words(" ".join(lines)) if (w in graph.known and w not in self.moving) or w in outside]
        unpack = [f"{', '.join(names)}, = _given"] * bool(names)
        reads = tuple(self._computed(outside[name]) if name in outside else name for name in names)
        return _function([arguments, "_given"], [*unpack, *lines], checked), reads

    def _computed(self, code: str) -> Formula:
        formula = as_formula(self.tracer.graph, code)
        is_fixed = all(
            name in self.tracer.graph.data and name not in self.tracer.graph.missing for name in formula.names
        )
        return Statistic.of(formula, self.tracer.graph.data) if is_fixed else formula
