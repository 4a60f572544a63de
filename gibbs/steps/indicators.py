"""`Enumerate`'s shortcut for indicators g in a normal regression, y ~ Normal(x @ (g * b) + offset, precision).

With r the residuals when column j is left out, the log odds that g[j] = 1 are

    prior odds + precision × b[j] × (x[:, j] @ r - b[j] × x[:, j] @ x[:, j] / 2).

The residuals are carried from each column to the next, so a sweep costs rows × columns.
"""

import contextlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gibbs.distributions import Bernoulli, Normal
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK
from gibbs.model.density import terms
from gibbs.model.fields import as_data
from gibbs.model.formula import Formula, Statistic, arguments
from gibbs.model.graph import Graph
from gibbs.model.simulation import draw_start
from gibbs.types import Floats, Ints, Rng

if TYPE_CHECKING:  # SymPy is slow to import
    from gibbs.symbolic.tracing import Symbolic


def switch(
    rng: Rng, g: Ints, odds: Floats, columns: Floats, squares: Floats, b: Floats, residuals: Floats, precision: float
) -> Ints:
    """Draw each indicator in turn. `squares` holds each column's sum of squares."""
    g, residuals = g.copy(), residuals.copy()
    for j in range(len(g)):
        overlap = columns[j] @ residuals + g[j] * b[j] * squares[j]  # with the residuals that leave column j out
        new = int(rng.logistic() < odds[j] + precision * b[j] * (overlap - b[j] * squares[j] / 2))
        if new != g[j]:
            residuals -= (new - g[j]) * b[j] * columns[j]
            g[j] = new
    return g


class Regression(NamedTuple):
    """What `switch` needs, as formulas. Unequal precisions have been multiplied into the rows."""

    odds: Symbolic  # from all the other terms
    design: Symbolic
    b: Symbolic
    residuals: Symbolic
    precision: Symbolic


def switching(graph: Graph, name: str, regression: Regression) -> Update:
    """The update. What depends on the data alone is computed once."""
    from gibbs.symbolic.code import as_formula
    from gibbs.symbolic.printing import render

    odds, design, b, residuals, precision = (as_formula(graph, render(part, "code")) for part in regression)
    columns, squares = Formula(_columns, (design,)), Formula(_squares, (design,))
    if not regression.design.tracer.random_in(regression.design):
        columns, squares = Statistic.of(columns, graph.data), Statistic.of(squares, graph.data)
    reads = ("rng", name, odds, columns, squares, b, residuals, precision)
    return Update(switch, reads, cost=3 * np.size(graph.example[name]))


def _columns(design: Floats) -> Floats:
    return np.ascontiguousarray(1.0 * design.T)


def _squares(design: Floats) -> Floats:
    return np.sum(1.0 * design * design, axis=0)


def regression_on(graph: Graph, name: str) -> Regression | None:
    """The regression that a vector of indicators switches, if there is one, and it agrees with the joint."""
    from gibbs.symbolic.tracing import Untraceable

    if (
        not isinstance(graph.distribution(name), Bernoulli)
        or np.ndim(graph.example[name]) != 1
        or name in graph.missing
    ):
        return None
    with contextlib.suppress(Untraceable, ValueError, TypeError, IndexError), np.errstate(all="ignore"):
        regression = _read(graph, name)
        if regression and _agrees(graph, name, switching(graph, name, regression)):
            return regression
    return None


def _read(graph: Graph, name: str) -> Regression | None:
    """One term must be normal, with a mean that is linear in the indicators. The rest must take them one by one."""
    from gibbs.symbolic.affine import affine_in
    from gibbs.symbolic.laws import is_elementwise, log_odds, spread, terms_of
    from gibbs.symbolic.tracing import Tracer

    tracer = Tracer(graph)
    g, entries = tracer.name(name), graph.involving([name])
    every = dict(zip(entries, terms_of(tracer, entries, g), strict=True))
    apart = [e for e, (law, x) in every.items() if x.shape == g.shape and is_elementwise(law.log_density(x), name)]
    if len(apart) != len(entries) - 1:
        return None
    ((law, y),) = (term for entry, term in every.items() if entry not in apart)
    if law.family is not Normal or y.ndim != 1 or name in tracer.names_in(sd := law.kernels().sd):
        return None
    design, b, _ = affine_in(law.given["mean"], name)
    residuals = y - law.given["mean"]
    odds = log_odds(tracer, name, lambda x: terms_of(tracer, apart, x))
    if sd.ndim:
        design, residuals, sd = design / sd[:, None], residuals / sd, tracer.wrap(1)
    return Regression(odds, design, spread(b, g.shape), residuals, 1 / sd**2)


def _agrees(graph: Graph, name: str, update: Update) -> bool:
    """The exact test: from one set of indicators to another, the joint must change as the regression says."""
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(8):
        with contextlib.suppress(*BAD_LUCK):
            state = draw_start(graph, rng, {}, 2)
            g, odds, columns, _, b, residuals, precision = map(np.asarray, arguments(update.reads[1:], state))
            flipped = (rng.random(len(g)) < 0.7) & np.isfinite(odds)
            change = np.where(flipped, 1 - 2 * g, 0)
            shift = (change * b) @ columns  # in the mean
            claimed = odds[flipped] @ change[flipped] + precision * shift @ (residuals - shift / 2)
            before, after = (
                np.concatenate([terms(graph, node, one).ravel() for node in graph.involving([name])])
                for one in (state, state | {name: as_data(g + change)})
            )
            if np.isfinite(error := np.sum(after - before) - claimed):
                verdicts.append(abs(error) < 1e-11 * (1 + np.abs(before).sum() + np.abs(after).sum()))
    return bool(verdicts) and all(verdicts)
