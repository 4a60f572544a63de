"""`gibbs.sample`: from a model or a list of steps to a posterior."""

import functools
import os
import pickle
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from gibbs.errors import CompileError, CompileWarning, GibbsError, show
from gibbs.model.formula import has_loop
from gibbs.model.graph import Graph, Values
from gibbs.model.model import Model
from gibbs.posterior.posterior import Posterior
from gibbs.sampling.general import Slice
from gibbs.sampling.plan import Move, Plan, as_steps
from gibbs.sampling.run import Advance, Run, Settings, allocate, run_chains, whole_number
from gibbs.sampling.start import given_starts, start_chain
from gibbs.sampling.steps import Step
from gibbs.sampling.sweep import Chain, advance

WORTH_COMPILING = 2.5e6  # estimated microseconds in Python


def sample(
    model_or_steps: Model | Sequence[Step],
    *,
    draws: int = 10_000,
    burn: int = 1_000,
    thin: int = 1,
    chains: int | None = None,
    rng: Any = None,
    start: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    data: Mapping[str, Any] | None = None,
    keep: str | Sequence[str] | None = None,
    keep_burn: bool = False,
    scan: str = "fixed",
    compile: bool | Literal["auto"] = "auto",
    n_jobs: int = 1,
    progress: bool | None = None,
) -> Posterior:
    """Run a Gibbs sampler.

    Args:
        model_or_steps: a model, or a list of steps.
        draws: the draws kept from each chain.
        burn: the sweeps dropped from the start of each chain. General steps tune during them.
        thin: keep every `thin`-th sweep.
        chains: 4, unless `start` is a list.
        rng: a seed, or anything else that `numpy.random.default_rng` takes.
        start: starting values by name, or a list with such a dict for each chain.
        data: values by name for a list of steps; other values for a model's fields.
        keep: the variables to store; all of them by default.
        keep_burn: store the burn-in too, apart, as `posterior.burn`.
        scan: "fixed" runs the steps in order; "random" picks as many at random, with replacement.
        compile: whether to compile the sweep. "auto" does so for long runs.
        n_jobs: how many compiled chains run at once; -1 uses every core. The draws don't depend on it.
        progress: show a progress bar. By default, slow runs show one in a terminal or notebook.
    """
    if chains is None:
        chains = len(start) if isinstance(start, list | tuple) else 4
    if not (isinstance(compile, bool) or compile == "auto"):
        raise GibbsError(f'`compile` must be "auto", True or False, not {show(compile)}.')
    jobs = os.cpu_count() or 1 if n_jobs == -1 else whole_number("n_jobs", n_jobs, 1)
    generator, seed = seeded(rng)
    settings = Settings(draws, burn, thin, chains, scan, seed)
    streams = generator.spawn(settings.chains)
    source = with_data(model_or_steps, data)
    starts = given_starts(source, start, streams)
    plan = make_plan(source, model_or_steps, starts[0], scan, keep)

    shared = _global_position()
    states = [start_chain(plan, i + 1, stream, starts[i]) for i, stream in enumerate(streams)]
    if _global_position() != shared:
        message = "A step draws from np.random, so the seed won't repeat this run. Give it the parameter `rng`."
        warnings.warn(message, stacklevel=2)
    run = Run(settings, *allocate(plan, settings, states[0].state, keep_burn), plan, states)
    path = choose_path(plan, states, run.draws, settings.sweeps, compile)
    run.compiled = not isinstance(path, functools.partial)
    run_chains(run, path, settings.burn, jobs if run.compiled else 1, progress)
    return Posterior(run)


def _global_position() -> bytes:
    """Where NumPy's global generator stands."""
    return pickle.dumps(np.random.get_state(legacy=False))


def seeded(rng: Any) -> tuple[np.random.Generator, int | None]:
    """A generator, and the seed that makes it again, if there is one. An unseeded run gets a fresh seed."""
    if rng is None:
        rng = int(np.random.default_rng().integers(2**53))  # small enough for JSON
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise GibbsError(f"The seed must be a whole number from 0, or a NumPy generator, not {show(rng)}.") from None
    if not isinstance(generator.bit_generator.seed_seq, np.random.SeedSequence):  # it can't spawn streams
        generator = np.random.default_rng(generator.integers(2**63, size=4))
    return generator, int(rng) if isinstance(rng, int | np.integer) else None


def with_data(model_or_steps: Any, data: Mapping[str, Any] | None) -> Model | Mapping[str, Any]:
    """The model with any other data in its fields; for a list of steps, just the data."""
    if isinstance(model_or_steps, type) and issubclass(model_or_steps, Model):
        raise GibbsError(f"Pass a model, {model_or_steps.__name__}(), not its class.")
    if data is not None and not hasattr(data, "keys"):
        raise GibbsError(f'`data` must be a dict such as {{"y": [1, 2]}}, not {show(data)}.')
    values = {} if data is None else dict(data)
    if isinstance(model_or_steps, Model):
        return model_or_steps.replace(**values) if values else model_or_steps
    return values


def make_plan(source: Any, steps: Any, start: Values, scan: str = "fixed", keep: Any = None) -> Plan:
    """Bind a model's conditionals, or a list of steps, to the data."""
    if isinstance(source, Model):
        steps = source.conditionals
        if steps is None and source.joint is None:
            raise GibbsError(f"{type(source).__name__} needs a `joint`, a list of `conditionals`, or both.")
        if steps is None:
            graph = Graph(source, (), start)
            return Plan(graph, [Slice(name) for name in graph.unknowns if name not in graph.missing], scan, keep)
    steps = as_steps(steps)
    return Plan(Graph(source, [name for step in steps for name in step.variables], start), steps, scan, keep)


def choose_path(plan: Plan, chains: list[Chain], store: Values, sweeps: int, compile: bool | str) -> Advance:
    """The compiled sweep, if it is wanted and possible, or else the Python one."""
    cost = sweeps * python_cost(plan.graph.data | chains[0].state, plan.moves)
    if compile is True or (compile and cost > WORTH_COMPILING):
        from gibbs.compiler.loop import CompiledSweep

        try:
            return CompiledSweep(plan, chains, store, strict=compile is True)
        except CompileError as error:
            if compile is True:
                raise
            message = f"{error} The run stays in Python, which is slower; compile=False skips the attempt."
            warnings.warn(message, CompileWarning, stacklevel=3)
    return functools.partial(advance, plan)


def python_cost(values: Values, moves: Sequence[Move]) -> float:
    """Roughly the microseconds that these moves take in Python, judged by sizes alone and never by the clock."""
    cost = 0.0
    for move in moves:
        read = sum(values[n].size for n in move.formula.reads if isinstance(values.get(n), np.ndarray))
        written = sum(np.size(values[name]) for name in move.variables)
        per_element = 2 if has_loop(getattr(move.step, "function", None)) else 0.005
        arrays = 15 * (read > 0) + 40 * (written > 1)
        cost += 1 + arrays + per_element * read + written + move.update.cost
    return cost
