"""A conditional as the code that runs. It is the formula that `derive` prints, with no costly part worked out twice."""

import numpy as np
import sympy

from gibbs.model.formula import Formula
from gibbs.model.graph import Graph
from gibbs.symbolic.code import as_formula, words_in
from gibbs.symbolic.laws import Law, made_by
from gibbs.symbolic.printing import Atom, render, render_atom
from gibbs.symbolic.tracing import Symbolic

TOTALS = ("sum", "np.sum", "counts", "sums", "matmul", "inv")  # no loop could be fused with these anyway


def quick_formula(graph: Graph, name: str, law: Law) -> tuple[Formula, dict[str, Formula]]:
    """The function that returns a variable's conditional, and the statistics of the data that it reads, by name."""
    parts = _Parts(graph, name)
    result = law.show("code", parts.stand_in)
    statistics = {key: as_formula(graph, code) for code, key in parts.statistics.items()}
    return as_formula(graph, result, statistics, parts.lines), statistics


class _Parts:
    """Names the parts of a formula as it is printed."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name
        self.statistics: dict[str, str] = {}  # the name of each, by its code
        self.totals: dict[str, str] = {}
        self.lines: list[str] = []

    def stand_in(self, atom: Atom) -> str | None:
        """The code to print in place of a part, if any."""
        if atom.kind in ("fixed", "whole"):
            return None
        # Where the variable is set to a number, it is among the names but is not read.
        if self._is_data(atom.names - {self.name}) and self.name not in words_in(code := render_atom(atom, "code")):
            return self.statistics.setdefault(code, f"{self.name}_statistic_{len(self.statistics)}")
        if atom.kind in TOTALS and atom.names <= self.graph.known:
            return self._total(atom)
        if atom.kind == "xlogy" and 4 * np.size(atom.args[1]) < np.size(atom.value):
            x, y = (render(arg, "code", self.stand_in) for arg in atom.args)
            return f"np.where(({x}) == 0, 0.0, ({x}) * np.log({y}))"
        if atom.kind == "arithmetic" and atom.args[0].expr.func is sympy.log:
            logs = self._log_of_table(atom.args[0].tracer.wrap(atom.args[0].expr.args[0]))
            return None if logs is None else render(logs, "code", self.stand_in)
        return None

    def _is_data(self, names: frozenset[str]) -> bool:
        return all(name in self.graph.data and name not in self.graph.missing for name in names)

    def _total(self, atom: Atom) -> str:
        code = render_atom(atom, "code", lambda part: None if part is atom else self.stand_in(part))
        if code not in self.totals:
            self.totals[code] = f"_total{len(self.totals)}"
            self.lines.append(f"{self.totals[code]} = {code}")
        return self.totals[code]

    def _log_of_table(self, entries: Symbolic) -> Symbolic | None:
        """log(table)[i] for log(table[i]), if that takes far fewer logs in a sweep."""
        kind, args = made_by(entries)
        if kind != "index":
            return None
        table, key = args
        if self._is_data(entries.tracer.names_in(table)) or 4 * table.size < entries.size:
            return entries.tracer.wrap(np.log(table))[key]
        logs = self._log_of_table(table)
        return None if logs is None else logs[key]
