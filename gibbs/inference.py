"""`gibbs.sample` and `gibbs.sweeps`: from a model, or a list of steps, to its draws."""

import copy
import dataclasses
import os
import pickle
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from gibbs import compiler
from gibbs.derivation.derive import ClosedForm
from gibbs.engine.chain import Advance, Chain, advance
from gibbs.engine.plan import Plan, python_cost
from gibbs.engine.run import Run, Settings, allocate, run_chains, whole_number
from gibbs.errors import CompileError, CompileWarning, GibbsError, show
from gibbs.model.fields import as_data
from gibbs.model.model import Model, chosen_priors
from gibbs.model.naming import axis_names
from gibbs.model.reach import has_data
from gibbs.planning.sweep import Sampler, make_plan, storable, with_aside, with_data, worth_storing
from gibbs.posterior.identity import behaviour_of, changes, identity_of, remedy
from gibbs.posterior.posterior import Posterior
from gibbs.starts.propriety import refuse_runaways
from gibbs.starts.start import given_starts, start_chains
from gibbs.steps.named import Names
from gibbs.types import Arrays, Seed, Value, Values

WORTH_COMPILING = 2.5e6  # estimated microseconds in Python


def sample(
    model_or_steps: Sampler,
    *,
    draws: int = 10_000,
    burn: int | None = None,
    thin: int | None = None,
    chains: int | None = None,
    rng: Seed = None,
    start: Values | Sequence[Values] | None = None,
    data: Values | None = None,
    keep: str | Sequence[str] | None = None,
    keep_burn: bool = False,
    scan: str | None = None,
    compile: bool | Literal["auto"] = "auto",
    resume: Posterior | None = None,
    n_jobs: int = 1,
    progress: bool | None = None,
) -> Posterior:
    """Run a Gibbs sampler.

    Args:
        model_or_steps: a model, or a list of steps.
        draws: the draws kept from each chain.
        burn: the sweeps dropped from the start of each chain; 1,000 by default. General steps tune during them.
        thin: keep every `thin`-th sweep; by default, all.
        chains: 4, unless `start` is a list.
        rng: a seed, or anything else that `numpy.random.default_rng` takes.
        start: starting values by name, or a list with such a dict for each chain.
        data: values by name for a list of steps; other values for a model's fields.
        keep: the variables to store; all of them by default.
        keep_burn: store the burn-in too, apart, as `posterior.burn`.
        scan: "fixed", the default, runs the steps in order; "random" picks as many at random, with replacement.
        compile: whether to compile the sweep. "auto" does so for long runs.
        resume: add `draws` draws to this earlier run, under its settings.
        n_jobs: how many compiled chains run at once; -1 uses every core. The draws don't depend on it.
        progress: show a progress bar. By default, slow runs show one in a terminal or notebook.
    """
    if not (isinstance(compile, bool) or compile == "auto"):
        raise GibbsError(f'`compile` must be "auto", True or False, not {show(compile)}.')
    jobs = os.cpu_count() or 1 if n_jobs == -1 else whole_number("n_jobs", n_jobs, 1)
    source = with_data(model_or_steps, data)
    chosen = {"burn": burn, "thin": thin, "chains": chains, "scan": scan}
    if resume is None:
        usual = {
            "burn": 1000,
            "thin": 1,
            "chains": len(start) if isinstance(start, list | tuple) else 4,
            "scan": "fixed",
        }
        generator, seed = seeded(rng)
        values: Any = {name: usual[name] if value is None else value for name, value in chosen.items()}
        settings = Settings(draws, seed=seed, **values)
        run = begin(source, model_or_steps, settings, generator, start, keep, keep_burn, progress, aside=True)
    else:
        run = _resume(source, model_or_steps, resume, draws, chosen | {"seed": rng, "start": start, "keep": keep})
        compile = True if compile == "auto" and resume.compiled else compile
    assert run.plan
    remaining = run.settings.sweeps - sum(chain.sweeps for chain in run.chains)
    path = choose_path(run.plan, run.chains, run.draws, remaining, compile)
    posterior = finish(run, path, jobs, progress)
    run.identity, run.behaviour = identity_of(run.plan), behaviour_of(run.plan, run.chains, run.draws)
    run.notes["first_index"] = getattr(run.plan.graph.model, "first_index", 0)
    run.notes["names"] = axis_names(run.plan.graph, run.chains[0].values, list(run.draws))
    return posterior


def sweeps(
    model_or_steps: Sampler,
    *,
    rng: Seed = None,
    start: Values | None = None,
    data: Values | None = None,
    scan: str = "fixed",
    tune: int = 1000,
) -> Iterator[dict[str, Value]]:
    """One chain in Python, sweep by sweep and without end. Each state is a new dict of unknowns and derived quantities.

    Steps tune themselves during the first `tune` sweeps. The states are those of the first chain of
    `gibbs.sample(..., burn=tune)`, burn-in included, and the other arguments are as they are there.
    """
    if not isinstance(start, Mapping | None):
        raise GibbsError(f'`start` must be one dict, such as {{"x": 0.0}}, not {show(start)}.')
    settings = Settings(1, whole_number("tune", tune, 0), 1, 1, scan, None)
    run = begin(with_data(model_or_steps, data), model_or_steps, settings, seeded(rng)[0], start, None, False)
    assert run.plan
    plan, (chain,) = dataclasses.replace(run.plan, kept=storable(run.plan.graph)), run.chains
    row = {name: room[0] for name, room in allocate(plan, settings, chain.values, False)[0].items()}

    def each() -> Iterator[dict[str, Value]]:
        while True:
            advance(plan, chain, row, range(1), 1, chain.sweeps < settings.burn)
            yield {name: chain.values[name] if name in chain.values else as_data(row[name][0]) for name in row}

    return each()


def finish(run: Run, path: Advance, jobs: int = 1, progress: bool | None = False) -> Posterior:
    """Run the chains, and note what the draws' readers need to know."""
    assert run.plan
    updates, graph = run.plan.updates, run.plan.graph
    run.compiled = getattr(path, "compiled", False)
    run_chains(run, path, jobs if run.compiled else 1, progress)
    run.aside = {name: run.draws.pop(name) for name in run.plan.aside}
    run.burn = {name: x for name, x in run.burn.items() if name not in run.aside}
    refuse_runaways(graph, run.draws)
    run.data, run.observed, run.prior = graph.data, list(graph.observed), bool(graph.nodes) and not has_data(graph)
    run.exact = {name: all(m.conditional for m in updates if name in m.variables) for name in graph.unknowns}
    run.updates = {}
    for update in updates:
        names, kind = ", ".join(update.variables), _kind_of(update.step)
        run.updates[names] = f"{run.updates[names]} and {kind}" if names in run.updates else kind
        if update.memory_name and (rate := update.acceptance):
            rates = [rate(chain.values[update.memory_name]) for chain in run.chains]
            run.acceptance[names] = float(np.mean(rates))
    if run.interrupted:
        warnings.warn(
            f"Interrupted: kept {run.settings.draws:,} draws a chain. resume= continues the run.", stacklevel=3
        )
    return Posterior(run)


def _kind_of(step: object) -> str:
    return f"derived {step.found.derived.family}" if isinstance(step, ClosedForm) else type(step).__name__


def begin(
    source: Model | Values,
    steps: Sampler | None,
    settings: Settings,
    generator: np.random.Generator,
    start: Values | Sequence[Values] | None,
    keep: Names | None,
    keep_burn: bool,
    progress: bool | None = False,
    thorough: bool = True,
    plan: Plan | None = None,
    aside: bool = False,
) -> Run:
    """A run that is ready to go: its plan, unless one is given; its chains at their starts; and room for its draws."""
    streams = generator.spawn(settings.chains)
    starts = given_starts(source, start, streams)
    plan, shared = plan or make_plan(source, steps, starts[0], settings.scan, keep), _global_position()
    chains = start_chains(plan, streams, starts, progress, thorough)
    if _global_position() != shared:
        message = "A step draws from np.random, so the seed won't repeat this run. Give it the parameter `rng`."
        warnings.warn(message, stacklevel=3)
    plan = with_aside(plan, worth_storing(plan, settings.chains * settings.draws) if aside else [])
    return Run(settings, *allocate(plan, settings, chains[0].values, keep_burn), plan, chains)


def _resume(source: Model | Values, steps: Sampler, earlier: Posterior, draws: int, chosen: Values) -> Run:
    """A run that holds the earlier draws, with room for more. The earlier one is left as it is."""
    if not isinstance(earlier, Posterior):
        raise GibbsError("`resume` takes a posterior. For a saved run, pass gibbs.load(path).")
    old = earlier.run
    for name, value in chosen.items():
        if value is not None and value != {} and value != getattr(old.settings, name, None):
            raise GibbsError(f"A resumed run keeps its saved settings, so leave out `{name.replace('seed', 'rng')}`.")
    settings = dataclasses.replace(old.settings, draws=old.settings.draws + whole_number("draws", draws, 1))
    chains = copy.deepcopy(old.chains)
    for chain in chains:
        chain.values = {name: as_data(x) if name in old.exact else np.array(x) for name, x in chain.values.items()}
    if isinstance(source, Model):  # priors that came from the data are the ones that the run had
        source = source.replace(**{name: old.data[name] for name in chosen_priors(source) if name in old.data})
    try:
        plan = make_plan(source, steps, {n: chains[0].values[n] for n in old.exact}, settings.scan, list(old.draws))
    except GibbsError as error:
        raise GibbsError(f"This run can't be resumed with this model. {error}") from error
    if changed := changes(old, plan, chains):
        raise GibbsError(
            f"This run can't be resumed, because {', '.join(changed)} changed. {remedy(old, plan, changed)}"
        )
    plan = with_aside(plan, list(old.aside))
    room, _ = allocate(plan, settings, chains[0].values, False)
    for name, array in (old.draws | old.aside).items():
        room[name][:, : old.settings.draws] = array
    return Run(settings, room, old.burn, plan, chains)


def _global_position() -> bytes:
    """Where NumPy's global generator stands."""
    return pickle.dumps(np.random.get_state(legacy=False))


def seeded(rng: Seed) -> tuple[np.random.Generator, int | None]:
    """A generator, and the seed that makes it again, if there is one. An unseeded run gets a fresh seed."""
    if rng is None:
        rng = int(np.random.default_rng().integers(2**53))  # small enough for JSON
    try:
        generator = np.random.default_rng(rng)
    except TypeError, ValueError:
        raise GibbsError(f"The seed must be a whole number from 0, or a NumPy generator, not {show(rng)}.") from None
    if not isinstance(generator.bit_generator.seed_seq, np.random.SeedSequence):  # it can't spawn streams
        generator = np.random.default_rng(generator.integers(2**63, size=4))
    return generator, int(rng) if isinstance(rng, int | np.integer) else None


def choose_path(
    plan: Plan, chains: list[Chain], store: Arrays, count: int, compile: bool | str, trusted: set[object] | None = None
) -> Advance:
    """The compiled sweep, if it is wanted and possible, or else the Python one."""
    if wants_compiling(count * python_cost(plan.graph.state(chains[0].values), plan.updates), compile):
        try:
            return compiler.compiled(plan, chains, store, compile is True, trusted)
        except CompileError as error:
            if compile is True:
                raise
            message = f"{error} The run stays in Python, which is slower; compile=False skips the attempt."
            warnings.warn(message, CompileWarning, stacklevel=3)
    return partial(advance, plan)


def wants_compiling(cost: float, compile: bool | str) -> bool:
    """Whether to try compiling work that would take this many microseconds in Python."""
    return compile is True or (bool(compile) and cost > WORTH_COMPILING and compiler.is_available())
