"""Posterior predictive simulation, from the joint."""

import inspect
from collections.abc import Iterator, Sequence

import numpy as np

from gibbs.engine.run import whole_number
from gibbs.errors import GibbsError, suggest
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.model.simulation import simulate
from gibbs.model.state import State
from gibbs.model.support import is_constraint
from gibbs.posterior.draws import Draws
from gibbs.steps.named import as_names
from gibbs.types import Array, Floats, Seed, Value

MOST_VALUES = 200_000_000


def _joint(draws: Draws, name: str) -> Graph:
    graph = draws.graph
    if not (graph and graph.nodes):
        raise GibbsError("Predictive simulation needs a model with a joint. Resume a loaded run with its model first.")
    if name not in graph.nodes or name in graph.factors:
        raise GibbsError(f"The joint has no variable `{name}`. {suggest(name, graph.observed)}")
    return graph


def _each_draw(
    draws: Draws, name: str, count: int | None, redraw: Sequence[str], rng: Seed, also: Sequence[str] = ()
) -> Iterator[tuple[State, Value]]:
    """The values at each chosen draw, chain by chain, and a replicate there."""
    graph, fresh = _joint(draws, name), {name, *as_names(redraw, "redraw")}
    for other in fresh:
        _joint(draws, other)
    needed = set(also)
    for child in reversed(list(graph.nodes)):
        for parent in graph.parents_of(child) if child in fresh else ():
            # A latent value for each observation belongs to the replicate, if the run didn't keep the real one.
            latent = parent in graph.unknowns and parent not in draws.variables
            own = latent and np.shape(graph.example[parent]) == np.shape(graph.example[name]) != ()
            (fresh if own else needed).add(parent)
    _refuse_partial_replicates(graph, name, fresh, redraw)
    stored = {n: draws[n] for n in needed if draws.is_random(n) and (n not in fresh or n in also)}
    total, seed = draws.settings.draws, draws.settings.seed
    rows = np.linspace(0, total - 1, total if count is None else min(whole_number("draws", count, 1), total))
    generator = np.random.default_rng([seed, 1] if rng is None and seed is not None else rng)
    order, data = [n for n in graph.nodes if n in fresh], graph.state(graph.reading(also).data)
    for chain in range(draws.settings.chains):
        for row in rows.astype(int):
            values = data | {n: a[chain, row] if a.ndim > 2 else a.item(chain, row) for n, a in stored.items()}
            yield values, simulate(graph, generator, values, names=order)[name]


def _refuse_partial_replicates(graph: Graph, name: str, fresh: set[str], redraw: Sequence[str]) -> None:
    """A variable is redrawn from its own entry, which is not its whole prior if a factor or a constraint weighs it."""
    for variable in fresh:
        for child in (child for child in graph.children(variable) if child not in fresh):
            if child in graph.factors or (child in graph.observed and is_constraint(graph, child)):
                kept = variable != name and variable not in redraw
                raise GibbsError(
                    f"`{variable}` can't be drawn afresh for a replicate, because `{child}` also weighs it."
                    + f" Add `{variable}` to keep= and sample again." * kept
                )


def replicates(draws: Draws, name: str, count: int | None, redraw: Sequence[str], rng: Seed) -> Array:
    """See `Posterior.predictive`."""
    size = np.size(_joint(draws, name).example[name]) * draws.settings.chains * (count or draws.settings.draws)
    if size > MOST_VALUES:
        raise GibbsError(f"That would be {size:,} values. Ask for fewer replicates, as with draws=100.")
    found = np.array([replicate for _, replicate in _each_draw(draws, name, count, redraw, rng)])
    return found.reshape(draws.settings.chains, len(found) // draws.settings.chains, *found.shape[1:])


def statistics(
    draws: Draws, name: str, statistic: Function, count: int | None, redraw: Sequence[str], rng: Seed
) -> tuple[Floats, Floats]:
    """A statistic of each replicate, and of the data, with shape (chains, draws, ...)."""
    graph = _joint(draws, name)
    own = inspect.isfunction(statistic) and not statistic.__module__.startswith(("numpy", "scipy"))
    others = [n for n in list(inspect.signature(statistic).parameters)[1:] if n in graph.known] if own else []
    pairs = np.array(
        [
            [statistic(y, **{other: values[other] for other in others}) for y in (replicate, values[name])]
            for values, replicate in _each_draw(draws, name, count, redraw, rng, [name, *others])
        ],
        float,
    )
    if np.isnan(pairs).any():
        raise GibbsError("The statistic is NaN for some data sets. Check its formula.")
    pairs = pairs.reshape(draws.settings.chains, -1, *pairs.shape[1:])
    return pairs[:, :, 0], pairs[:, :, 1]
