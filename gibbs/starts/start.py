"""Starting values."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gibbs.engine.chain import Chain
from gibbs.engine.plan import Plan
from gibbs.errors import GibbsError, SamplingError, show, suggest
from gibbs.model.fields import as_data
from gibbs.model.model import same
from gibbs.model.simulation import finite_start
from gibbs.model.state import State
from gibbs.starts.search import Search
from gibbs.types import Rng, Value, Values


def given_starts(
    model: object, start: Values | Sequence[Values] | None, rngs: list[np.random.Generator]
) -> list[Values]:
    """What the user gave for each chain: `start=`, on top of the model's `start` method."""
    starts = [start or {}] * len(rngs) if isinstance(start, Mapping | None) else start
    if not isinstance(starts, list | tuple) or not all(isinstance(one, Mapping) for one in starts):
        raise GibbsError(f'`start` must be a dict such as {{"x": 0.0}}, or a list of them, not {show(start)}.')
    if len(starts) != len(rngs):
        raise GibbsError(f"`start` lists {len(starts)} chains, but chains={len(rngs)}. Make them agree.")
    method = getattr(model, "start", None)
    own: list[Values] = [method(rng) if callable(method) else {} for rng in rngs]
    if not all(isinstance(one, Mapping) for one in own):
        raise GibbsError(f"The model's `start` must return a dict of starting values, not {show(own[0])}.")
    return [{**base, **one} for base, one in zip(own, starts, strict=True)]


def start_chains(
    plan: Plan,
    rngs: list[np.random.Generator],
    starts: list[Values],
    progress: bool | None = False,
    thorough: bool = True,
) -> list[Chain]:
    """A chain for each generator, at its given values. Chains that were given the same share one search."""
    graph, chains = plan.graph, []
    # A whole state may be given, as `gibbs.sweeps` yields it. Its derived quantities follow from the rest.
    starts = [
        {n: x for n, x in one.items() if n not in graph.derived or set(graph.unknowns) - set(one)} for one in starts
    ]
    for name in {name for given in starts for name in given} - set(graph.unknowns):
        raise GibbsError(f"`start` gives `{name}`, which is not an unknown. {suggest(name, graph.unknowns)}")
    found: list[Values] = []
    for i, (rng, given) in enumerate(zip(rngs, starts, strict=True)):
        try:
            if not graph.nodes:
                found = [_without_joint(plan, rng, given)]
            elif not (i and same(sorted(given.items()), sorted(starts[i - 1].items()))):
                found = Search(plan.scouting or plan, rng, given).starts(progress, thorough)
                if given and plan.scouting:
                    found = list(map(Search(plan.scouting, rng, {}).out_of_the_tail, found[: len(rngs)]))
        except SamplingError as error:
            error.locate(i + 1, 1)
            raise
        chains.append(Chain(i + 1, rng, {**found[i % len(found)], **plan.fresh_memory()}))
    return chains


def _without_joint(plan: Plan, rng: Rng, given: Values) -> Values:
    """With no joint, a trial sweep shows each variable's type, and starts those drawn before they are read."""
    graph, start = plan.graph, {name: as_data(finite_start(name, value) + 0) for name, value in given.items()}
    for name, mask in graph.missing.items():
        data = np.array(graph.data[name], float)
        start[name] = as_data(np.where(mask, start.get(name, 0 if mask.all() else np.nanmedian(data)), data))
    for name, value in start.items():
        # {"x": 0} doesn't make x an integer: it stays one only if the sweep needs that.
        if np.asarray(value).dtype.kind == "i":
            try:
                _trial(plan, rng, start | {name: as_data(np.asarray(value, float))})
            except GibbsError:
                continue
            start[name] = as_data(np.asarray(value, float))
    drawn = _trial(plan, rng, start)
    whole = {name for name in graph.unknowns if np.asarray(drawn[name]).dtype.kind == "i"}
    own = {name for update in plan.updates if not update.conditional for name in update.variables}
    whole -= {name for name in own & set(given) if np.asarray(given[name]).dtype.kind == "f"}
    later = drawn
    for _ in range(20 if whole & own else 0):  # a user's sampler may return 0 now and 0.5 later
        later = _trial(plan, rng, {name: later[name] for name in graph.unknowns})
        whole = {name for name in whole if np.asarray(later[name]).dtype.kind == "i"}
    state = {name: np.asarray(start.get(name, drawn[name])) for name in graph.unknowns}
    return {n: as_data(v.astype(int if n in whole and not np.any(v % 1) else float)) for n, v in state.items()}


def _trial(plan: Plan, rng: Rng, start: Values) -> State:
    """One sweep, in which each variable takes the type of its draw; and its shape too, if it has no value yet."""
    state = plan.graph.state({**start, **plan.fresh_memory()})

    def like(name: str, new: ArrayLike) -> Value:
        return np.zeros(np.shape(state.get(name, new)), int if np.asarray(new).dtype.kind in "biu" else float)

    for update in plan.updates:
        for name in (name for name in update.names if name not in state):
            raise GibbsError(f'{update.label} reads `{name}` before any step draws it. Give start={{"{name}": ...}}.')
        try:
            with np.errstate(all="ignore"):
                state = state | update.apply(state, rng, False, like)
        except Exception as error:
            raise update.failure(state, error) from error
    return state
