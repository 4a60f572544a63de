"""Starting values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gibbs.errors import GibbsError, show, suggest
from gibbs.model.fields import as_data
from gibbs.model.graph import Values
from gibbs.model.model import same
from gibbs.sampling.chain import Chain, accept, failure, parts
from gibbs.sampling.plan import TUNING, Plan
from gibbs.sampling.search import Search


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


def start_chains(
    plan: Plan,
    rngs: list[np.random.Generator],
    starts: list[Values],
    progress: bool | None = False,
    thorough: bool = True,
) -> list[Chain]:
    """A chain for each generator, at its given values. Chains that were given the same share one search."""
    graph, chains = plan.graph, []
    for name in {name for given in starts for name in given} - set(graph.unknowns):
        raise GibbsError(f"`start` gives `{name}`, which is not an unknown. {suggest(name, graph.unknowns)}")
    found: list[Values] = []
    for i, (rng, given) in enumerate(zip(rngs, starts, strict=True)):
        chain = Chain(i + 1, rng, {}, 1)  # as errors name it
        if not graph.nodes:
            found = [_without_joint(plan, chain, given)]
        elif not (i and same(sorted(given.items()), sorted(starts[i - 1].items()))):
            found = Search(plan, chain, given).starts(progress, thorough)
        chains.append(Chain(i + 1, rng, found[i % len(found)] | plan.fresh_memory()))
    return chains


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
