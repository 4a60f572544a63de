"""Weighing every position of a change point in one pass.

If a term involves j only through a comparison such as `t < j`, with t in order, then its sum is a running total
from the left plus one from the right. Summing it afresh for each j would take time proportional to n².
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from gibbs.symbolic.laws import Term
from gibbs.symbolic.tracing import Symbolic, Tracer

# For `t op j`: whether it holds on the left, and on which side of j an equal t falls.
COMPARISONS = {
    "less": (True, "left"),
    "less_equal": (True, "right"),
    "greater": (False, "right"),
    "greater_equal": (False, "left"),
}
MIRRORED = {"less": "greater", "greater": "less", "less_equal": "greater_equal", "greater_equal": "less_equal"}


def running_totals(terms_at: Callable[[Symbolic], list[Term]], j: Symbolic, values: Symbolic) -> tuple[list[Term], Any]:
    """The terms that must be summed for each j; and the others' total at each of the `values`, or None."""
    tracer, terms = j.tracer, terms_at(j)
    cut = _only_cut(tracer, j)
    if cut is None:
        return terms, None
    symbol, t, (holds, side) = cut
    sides = []
    for outcome in (holds, not holds):
        tracer.assumed = {symbol: np.bool_(outcome)}
        sides.append([tracer.wrap(law.log_density(x)) for law, x in terms_at(j)])
    tracer.assumed = {}
    rest, total = [], None
    for (law, x), left, right in zip(terms, *sides, strict=True):
        if x.shape != t.shape or tracer.names_in(j) & tracer.names_in((left, right)) or left.expr == right.expr:
            rest.append((law, x))
            continue
        shared = set(sympy.Add.make_args(left.expr)) & set(sympy.Add.make_args(right.expr))
        parts = [tracer.wrap(part.expr - sympy.Add(*shared)) for part in (left, right)]
        parts = [
            part if part.shape == t.shape else tracer.atom("spread", 0.0 * t.value, part, t.shape) for part in parts
        ]
        counts = tracer.atom("np.searchsorted", values.value, t, values, side)
        signs = ("less", "greater_equal") if side == "left" else ("less_equal", "greater")
        labels = [tracer.atom(sign, t.value > 0, t, j) for sign in signs]
        both = tracer.atom("running", 1.0 * values.value, *parts, counts, len(t), *labels)
        total = both if total is None else total + both
    return rest, total


def _only_cut(tracer: Tracer, j: Symbolic) -> tuple[Any, Symbolic, tuple[bool, str]] | None:
    """The one comparison that involves j, if it is with a fixed vector in order."""
    found = [
        (s, atom) for s, atom in tracer.atoms.items() if atom.kind in COMPARISONS and atom.names & tracer.names_in(j)
    ]
    if len(found) != 1:
        return None
    ((symbol, atom),) = found
    a, b = map(tracer.wrap, atom.args)
    t, other, kind = (a, b, atom.kind) if a.ndim else (b, a, MIRRORED[atom.kind])
    if other.expr != j.expr or t.ndim != 1 or tracer.random_in(t) or np.any(np.diff(t.concrete()) < 0):
        return None
    return symbol, t, COMPARISONS[kind]
