"""Starting values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gibbs.errors import GibbsError, ParameterError, SamplingError, element, show, suggest
from gibbs.model.fields import as_data
from gibbs.model.graph import BAD_LUCK, START_TRIES, Values, reach_of
from gibbs.sampling.chain import Chain, accept, failure, parts
from gibbs.sampling.plan import TUNING, Plan
from gibbs.sampling.sweep import Sweep


def given_starts(model: Any, start: Any, rngs: list[np.random.Generator]) -> list[Values]:
    """What the user gave for each chain: `start=`, on top of the model's `start` method."""
    starts = [start or {}] * len(rngs) if isinstance(start, Mapping | None) else start
    if not isinstance(starts, list | tuple) or not all(isinstance(one, Mapping) for one in starts):
        raise GibbsError(f'`start` must be a dict such as {{"x": 0.0}}, or a list of them, not {show(start)}.')
    if len(starts) != len(rngs):
        raise GibbsError(f"`start` lists {len(starts)} chains, but chains={len(rngs)}. Make them agree.")
    method = getattr(model, "start", None)
    own: list[Any] = [method(rng) if callable(method) else {} for rng in rngs]
    if not all(isinstance(one, Mapping) for one in own):
        raise GibbsError(f"The model's `start` must return a dict of starting values, not {show(own[0])}.")
    return [{**base, **one} for base, one in zip(own, starts, strict=True)]


def start_chain(plan: Plan, number: int, rng: np.random.Generator, given: Values) -> Chain:
    """A chain from whose start one sweep reaches a finite joint density."""
    graph = plan.graph
    for name in given:
        if name not in graph.unknowns:
            raise GibbsError(f"`start` gives `{name}`, which is not an unknown. {suggest(name, graph.unknowns)}")
    if not graph.nodes:
        return Chain(number, rng, _without_joint(plan, Chain(number, rng, {}, 1), given) | plan.fresh_memory())
    problem: Exception | None = None
    advance = Sweep(plan)
    for attempt in range(START_TRIES):
        try:
            values = graph.draw_start(rng, given, reach_of(attempt))
            values = graph.repair(rng, values, given) if attempt else values
            state = {name: values[name] for name in graph.unknowns}
            trial = Chain(number, rng, state | plan.fresh_memory())
            for _ in range(1 + min(attempt, 5) + 20 * plan.random_scan):
                advance(trial, {}, 0, 1, 1, False)
                if np.isfinite(graph.log_density(trial.state)):
                    # What the user gave is where the chain starts; otherwise the trial is progress.
                    return Chain(number, rng, (state if given else trial.state) | plan.fresh_memory())
            raise _impossible(plan, trial.state)
        except (SamplingError, ParameterError) as error:
            if isinstance(error, SamplingError) and not isinstance(error.__cause__, BAD_LUCK):
                raise
            problem = problem or error
    assert problem
    remedy = "change" if given else "give"
    problem.args = (f"{problem}\nNone of {START_TRIES} starts worked. If the model is right, {remedy} start=.",)
    raise problem


def _impossible(plan: Plan, state: Values) -> ParameterError:
    """Name the first term of the joint that is not finite."""
    graph = plan.graph
    values = graph.data | state
    for name in graph.nodes:
        terms = graph.terms(state, [name])[name]
        if not np.isfinite(terms).all():
            index = tuple(np.argwhere(~np.isfinite(terms))[0])
            value = "" if name in graph.factors else f" = {show(np.asarray(values[name])[index])}"
            return ParameterError(
                f"After a sweep, {element(name, index)}{value} has log density {show(terms[index])} under "
                f"{graph.evaluate(name, values)}. Check the data, that entry of the joint, and the steps."
            )
    return ParameterError("After a sweep, the joint's log density overflows. Rescale the data.")


def _without_joint(plan: Plan, chain: Chain, given: Values) -> Values:
    """With no joint, a trial sweep shows each variable's type, and starts those drawn before they are read."""
    graph, start = plan.graph, {}
    for name, value in given.items():
        array = np.asarray(as_data(value))
        if array.dtype.kind not in "bif" or not np.isfinite(array).all():
            raise GibbsError(f"The start for `{name}` must be finite numbers, not {show(value)}.")
        start[name] = as_data(array + 0)
    for name, mask in graph.missing.items():
        data = np.array(graph.data[name], float)
        start[name] = as_data(np.where(mask, start.get(name, 0 if mask.all() else np.nanmedian(data)), data))
    for name, value in start.items():
        # {"x": 0} doesn't make x an integer: it stays one only if the sweep needs that.
        if np.asarray(value).dtype.kind == "i":
            try:
                _trial(plan, chain, start | {name: as_data(np.asarray(value, float))})
            except GibbsError:
                continue
            start[name] = as_data(np.asarray(value, float))
    drawn = _trial(plan, chain, start)
    whole = {name for name in graph.unknowns if np.asarray(drawn[name]).dtype.kind == "i"}
    own = {name for move in plan.moves if not move.update.conditional for name in move.variables}
    whole -= {name for name in own & set(given) if np.asarray(given[name]).dtype.kind == "f"}
    later = drawn
    for _ in range(20 if whole & own else 0):  # a user's sampler may return 0 now and 0.5 later
        later = _trial(plan, chain, {name: later[name] for name in graph.unknowns})
        whole = {name for name in whole if np.asarray(later[name]).dtype.kind == "i"}
    state = {name: np.asarray(start.get(name, drawn[name])) for name in graph.unknowns}
    return {n: as_data(v.astype(int if n in whole and not np.any(v % 1) else float)) for n, v in state.items()}


def _trial(plan: Plan, chain: Chain, start: Values) -> Values:
    values: Values = plan.graph.data | start | plan.fresh_memory() | {"rng": chain.rng, TUNING: False}
    for move in plan.moves:
        for name in move.formula.reads:
            if name not in values:
                raise GibbsError(f'{move.label} reads `{name}` before any step draws it. Give start={{"{name}": ...}}.')
        try:
            with np.errstate(all="ignore"):
                for name, new in parts(move.formula.at(values), move.variables).items():
                    shape = np.asarray(values.get(name, new)).shape
                    whole = np.asarray(new).dtype.kind in "biu"
                    values[name] = accept(new, np.zeros(shape, int if whole else float), name)
        except Exception as error:
            raise failure(move, chain, values, error) from error
    return values
