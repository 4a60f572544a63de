"""The joint's density without the detour through exp and back: `Bernoulli(expit(η))` becomes `Bernoulli(logit=η)`.

A rewritten entry is used only once it has given the same distribution as the entry that the user wrote.
"""

import contextlib
import itertools
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import sympy
from sympy import Expr, exp

from gibbs.distributions import Bernoulli, Binomial, Poisson
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.fields import as_data
from gibbs.model.formula import Formula
from gibbs.model.graph import Graph
from gibbs.model.state import ReadOnly, State, evaluate
from gibbs.symbolic.code import as_formula
from gibbs.symbolic.curves import opened
from gibbs.symbolic.laws import trace
from gibbs.symbolic.tracing import Symbolic, Tracer, Untraceable

SCALINGS = (100, -100, 1, -1, 1e-2, -1e-2, 1e-5, -1e-5, 0)  # of the variables, as a covariate may have any units


def without_links(graph: Graph, names: Collection[str], nodes: Collection[str], states: Iterable[State]) -> Graph:
    """The graph, with each of these Bernoulli, binomial or Poisson nodes on the scale of its link, if it has one."""
    real = [name for name in names if np.asarray(graph.example[name]).dtype.kind == "f"]
    probes = [one | {n: as_data(by * one[n]) for n in real} for one, by in itertools.product(states, SCALINGS)]
    rewritten = dict(graph.nodes)
    for node in nodes:
        with contextlib.suppress(Untraceable, GibbsError), np.errstate(all="ignore"):
            entry = _on_link_scale(graph, node, {*names} - {node})
            if _agrees(graph, node, entry, probes):
                rewritten[node] = entry
    return replace(graph, nodes=ReadOnly(rewritten))


def _agrees(graph: Graph, node: str, entry: Formula, states: list[State]) -> bool:
    """Whether an entry gives the node's own mean wherever that can be evaluated, which must be somewhere."""
    verdicts = []
    for state in states:
        with contextlib.suppress(*BAD_LUCK):
            written = graph.distribution(node, state).mean
            verdicts.append(False)  # unless the entry can be evaluated too
            verdicts[-1] = np.allclose(evaluate(node, entry, state).mean, written, rtol=1e-9, atol=1e-12)
    return bool(verdicts) and all(verdicts)


def _on_link_scale(graph: Graph, node: str, names: set[str]) -> Formula:
    tracer = Tracer(graph)
    law = trace(tracer, graph, graph.nodes[node], {name: tracer.name(name) for name in names})
    if law.family not in (Bernoulli, Binomial, Poisson):
        raise Untraceable("it has no such link")
    if not graph.sources(tracer.used_values).isdisjoint(graph.observed):  # a study replaces those
        raise Untraceable("it needs the actual observations")
    given, (old, new) = dict(law.given), ("mean", "log_mean") if law.family is Poisson else ("p", "logit")
    x = opened(tracer, given.pop(old).expr, names)
    given[new] = Symbolic(tracer, _log(tracer, x if law.family is Poisson else x / (1 - x), names), 0)
    return as_formula(graph, law._replace(given=given).show("code"))


def _log(tracer: Tracer, x: Expr, names: set[str]) -> Expr:
    """The log of exponentials, times factors that are free of these variables."""
    hidden = {
        power: sympy.Dummy(positive=True) for power in x.atoms(exp) if not power.args[0].could_extract_minus_sign()
    }
    hidden |= {
        power: 1 / hidden.setdefault(1 / power, sympy.Dummy(positive=True)) for power in x.atoms(exp) - set(hidden)
    }
    x = sympy.together(x.xreplace(hidden))
    exponents = {dummy: power.args[0] for power, dummy in hidden.items() if dummy.is_Symbol}
    rest, powers = x.as_independent(*exponents, as_Add=False)
    factors = powers.as_powers_dict()
    if not (exponents and factors.keys() <= exponents.keys() and names.isdisjoint(tracer.names_in(rest))):
        raise Untraceable("it has no such link")
    return sympy.log(rest) + sum(power * exponents[dummy] for dummy, power in factors.items())
