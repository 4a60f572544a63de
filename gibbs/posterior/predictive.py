"""Predictive simulation, from the joint: replicates of the data, new cases, and what the prior expects."""

import inspect
import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gibbs.decision import tails
from gibbs.engine.run import whole_number
from gibbs.errors import GibbsError, ParameterError, suggest
from gibbs.model.building import graph_of
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.model.many import BLOCK, Many
from gibbs.model.model import Model
from gibbs.model.support import is_constraint
from gibbs.posterior.cases import Cases, Extender
from gibbs.posterior.draws import Draws
from gibbs.posterior.intervals import interval_rule
from gibbs.reading.formulas import Table
from gibbs.steps.named import Names, as_names
from gibbs.types import Array, Arrays, Floats, Rng, Seed, signature

MOST_VALUES = 200_000_000
TOO_WIDE = "A prior that overflows, as a wide one does inside exp, is wider than anyone believes."


class Predictor:
    """Draws an entry afresh at each of a run's draws, with whatever else is new in these cases."""

    def __init__(self, draws: Draws, name: str, data: Table | None = None, redraw: Names = ()) -> None:
        self.draws, self.name, self.sample = draws, name, draws.sample("Predictive simulation")
        graph, self.redraw = self.sample.graph, as_names(redraw, "redraw")
        _require(graph, name, [*graph.nodes, *graph.derived])
        for other in self.redraw:
            _require(graph, other, graph.nodes)
        last = self.sample.last
        self.cases = Cases(graph, last) if data is None else Extender(graph, last, name, data).cases()
        fresh = {name, *self.redraw, *(n for n in self.cases.old if n not in graph.observed)} & graph.nodes.keys()
        needed = set() if name in graph.nodes else set(graph.parents([name]))
        for child in reversed(list(graph.nodes)):
            for parent in graph.parents_of(child) if child in fresh else ():
                # A latent value for each observation belongs to the replicate, if the run didn't keep the real one.
                latent = data is None and parent in graph.unknowns and parent not in draws.variables
                own = latent and np.shape(graph.example[parent]) == np.shape(graph.example[name]) != ()
                (fresh if own else needed).add(parent)
        _refuse_partial_replicates(graph, fresh, [name, *self.redraw, *self.cases.old])
        self.fresh = [n for n in graph.nodes if n in fresh]
        # Of what has grown, the run gives the old rows. They matter to known groups, and to a sequence.
        grown = [n for n, rows in self.cases.old.items() if rows and n in fresh and n not in self.redraw]
        self.begun = [n for n in grown if n in graph.sequences or not self._is_a_column(n)]
        fixed = {n for n in needed - fresh if n in graph.unknowns and n not in self.cases.old}
        self.stored = sorted(fixed | {n for n in self.begun if n in graph.unknowns})
        self.sample.require(self.stored, "Predicting")
        self.size = np.size(self.cases.graph.state(self.cases.values)[name])

    def _is_a_column(self, name: str) -> bool:
        """Whether it has a row for each row of the target, so that a new case gets its own."""
        shapes = {(self.cases.old[n], len(self.cases.graph.example[n])) for n in (name, self.name)}
        return len(shapes) == 1

    def blocks(self, count: int | None, rng: Seed, also: Iterable[str] = ()) -> Iterator[tuple[Many, Array]]:
        """Some of the run's draws, and the predictions there."""
        sample = self.sample.thinned(None if count is None else whole_number("draws", count, 1))
        base, generator = Many.of(self.cases.graph, self.cases.values), self.draws.generator(rng, 1)
        for many in sample.blocks({*self.stored, *also}, self.size // (1 + 20 * bool(sample.graph.sequences))):
            at = replace(base.having({n: many.value(n) for n in self.stored if n not in self.begun}), count=many.count)
            at = _forward(at, self.fresh, {name: many.value(name) for name in self.begun}, generator)
            found = at.value(self.name)
            yield many, found[:, self.cases.old[self.name] :] if self.name in self.cases.old else found

    def replicates(self, count: int | None, rng: Seed) -> Array:
        """See `Posterior.predictive`."""
        new = self.size - self.cases.old.get(self.name, 0)
        if (size := new * self.sample.chains * min(count or math.inf, self.sample.length)) > MOST_VALUES:
            raise GibbsError(f"That would be {size:,} values. Ask for fewer replicates, as with draws=100.")
        found = np.concatenate([np.array(block) for _, block in self.blocks(count, rng)])
        return found.reshape(self.sample.chains, len(found) // self.sample.chains, *found.shape[1:])

    def usual(self, rng: Seed) -> Array:
        """Replicates at all the draws; or for very many cases, at as few as 1,000."""
        new = max(self.size - self.cases.old.get(self.name, 0), 1)
        return self.replicates(math.ceil(max(2e7 / new, 1000) / self.sample.chains), rng)


def table_of(predictions: Array, level: float) -> Arrays:
    """The columns of `Posterior.predict`. A mean and an sd are NaN where the tails are too heavy for them."""
    interval_rule(level, "equal-tailed")
    x = np.ascontiguousarray(predictions.reshape(predictions.shape[0] * predictions.shape[1], -1).T, float)
    mean, sd = x.mean(axis=1), x.std(axis=1)
    for i in np.flatnonzero(np.maximum(x.max(axis=1) - mean, mean - x.min(axis=1)) > 2 * tails.ORDINARY * sd):
        if tails.error_of_mean(x[i].reshape(predictions.shape[:2])) == math.inf:
            mean[i] = sd[i] = math.nan
    x.sort(axis=1)
    lower, median, upper = x[:, np.ceil(np.array([1 - level, 1, 1 + level]) / 2 * x.shape[1] - 1e-9).astype(int) - 1].T
    return {"mean": mean, "sd": sd, "lower": lower, "upper": upper, "median": median}


def statistics(
    draws: Draws, name: str, statistic: Function, count: int | None, redraw: Names, rng: Seed
) -> tuple[Floats, Floats]:
    """A statistic of each replicate, and of the data, with shape (chains, draws, ...)."""
    predictor = Predictor(draws, name, None, redraw)
    graph = predictor.sample.graph
    own = inspect.isfunction(statistic) and not statistic.__module__.startswith(("numpy", "scipy"))
    others = [n for n in list(signature(statistic).parameters)[1:] if n in graph.known] if own else []
    predictor.sample = replace(predictor.sample, graph=graph.reading(others))
    predictor.sample.require(
        read := [n for n in graph.parents([name, *others]) if n in graph.unknowns], "The statistic"
    )
    pairs = np.array(
        [
            [statistic(y, **{other: state[other] for other in others}) for y in (replicate, state[name])]
            for many, block in predictor.blocks(count, rng, read)
            for state, replicate in zip(many.each(), block, strict=True)
        ],
        float,
    )
    if np.isnan(pairs).any():
        raise GibbsError("The statistic is NaN for some data sets. Check its formula.")
    pairs = pairs.reshape(draws.settings.chains, -1, *pairs.shape[1:])
    return pairs[:, :, 0], pairs[:, :, 1]


def prior_predictive(model: Model, name: str, *, draws: int = 1000, rng: Seed = None) -> Array:
    """What a model expects of a variable before it sees any data, with shape (draws, ...). It needs no run."""
    if not (isinstance(model, Model) and model.joint):
        raise GibbsError('prior_predictive takes a model that has a joint, as in prior_predictive(Midge(), "y").')
    graph, generator = graph_of(model), np.random.default_rng(rng)
    _require(graph, name, [*graph.nodes, *graph.derived])
    behind = graph.ancestors(graph.parents([name]))
    order = [node for node in graph.nodes if node in behind]
    _refuse_partial_replicates(graph, set(order), order)
    if (size := whole_number("draws", draws, 1) * np.size(graph.example[name])) > MOST_VALUES:
        raise GibbsError(f"That would be {size:,} values. Ask for fewer draws.")
    found, kept, tried = [], 0, 0
    each = max(BLOCK * (1 + 20 * bool(graph.sequences)) // graph.size_of(order or [name]), 1)
    while kept < draws:
        many = replace(Many.of(graph, graph.drawn), count=min(each, int(draws) - kept))
        tried += many.count
        for node in order:
            many = _possible(many, node, generator) if many.count else many
        found += [many.value(name)] if many.count else []
        if (kept := kept + many.count) < tried / 20 - 10:
            raise GibbsError(f"Hardly any draw of the prior gives valid parameters. {TOO_WIDE}")
    if tried > kept:
        warnings.warn(
            f"{1 - kept / tried:.1%} of the prior's draws made a parameter invalid, and are left out. {TOO_WIDE}",
            stacklevel=2,
        )
    return np.concatenate(found)


def _possible(many: Many, name: str, rng: Rng) -> Many:
    """Draw one entry. The joint counts an invalid parameter as impossible, so such draws are dropped."""
    try:
        return _forward(many, [name], {}, rng)
    except ParameterError:
        ndim, law = np.ndim(many.values[name]), many.graph.nodes[name]
        valid = many.where(np.broadcast_to(many.using(law, ndim, lambda d: 1, invalid=0) == 1, many.count))
        return _forward(valid, [name], {}, rng) if valid.count else valid


def _forward(many: Many, names: list[str], begun: Arrays, rng: Rng) -> Many:
    """Draw each in turn from its own entry. Some have their first rows already."""
    graph = many.graph
    for name in names:
        if not graph.distribution(name).proper:
            raise GibbsError(f"The joint can't be simulated, because `{name}` has an improper prior.")
        shape = np.shape(many.values[name])
        start = begun.get(name, np.zeros((many.count, 0)))
        x = (
            many.continued(name, start, shape, rng)
            if name in graph.sequences
            else many.draw(graph.nodes[name], shape, rng)
        )
        if start.size:
            x[:, : start.shape[1]] = start
        many = many.having({name: x})
    return many


def _require(graph: Graph, name: str, known: Iterable[str]) -> None:
    if name not in known or name in graph.factors:
        raise GibbsError(f"The joint has no variable `{name}`. {suggest(name, graph.observed)}")


def _refuse_partial_replicates(graph: Graph, fresh: set[str], asked: list[str]) -> None:
    """A variable is redrawn from its own entry, which is not its whole prior if a factor or a constraint weighs it."""
    for variable in fresh:
        for child in (child for child in graph.children(variable) if child not in fresh):
            if child in graph.factors or (child in graph.observed and is_constraint(graph, child)):
                raise GibbsError(
                    f"`{variable}` can't be drawn afresh for a replicate, because `{child}` also weighs it."
                    + f" Add `{variable}` to keep= and sample again." * (variable not in asked)
                )
