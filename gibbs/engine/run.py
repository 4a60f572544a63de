"""Running chains: burn-in, thinning, storage and progress."""

import operator
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gibbs.engine.chain import Advance, Chain
from gibbs.engine.plan import Plan
from gibbs.errors import GibbsError, show
from gibbs.model.fields import as_data
from gibbs.types import Arrays, Values

if TYPE_CHECKING:  # slow to import
    from tqdm import tqdm

MOST_CHAINS = 10_000
MOST_SWEEPS = 10**12


@dataclass(frozen=True)
class Settings:
    """How a run was set up. `seed` repeats it, unless the run was given a generator."""

    draws: int
    burn: int
    thin: int
    chains: int
    scan: str
    seed: int | None

    def __post_init__(self) -> None:
        for name, least in (("draws", 1), ("burn", 0), ("thin", 1), ("chains", 1)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        if self.chains > MOST_CHAINS:
            raise GibbsError(f"{self.chains:,} chains is more than the limit of {MOST_CHAINS:,}. Four is usual.")

    @property
    def sweeps(self) -> int:
        """In all chains together."""
        return self.chains * (self.burn + self.draws * self.thin)


def whole_number(name: str, value: object, least: int) -> int:
    """A setting as an int. 1e4 is fine."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise GibbsError(f"`{name}` must be a whole number, at least {least}, not {show(value)}.")
    return operator.index(value)


@dataclass
class Run:
    """A run. Each stored array has shape (chains, draws, ...). All but `plan` can be saved."""

    settings: Settings
    draws: Arrays
    burn: Arrays = field(default_factory=dict)
    plan: Plan | None = None
    chains: list[Chain] = field(default_factory=list)
    data: Values = field(default_factory=dict)
    identity: dict[str, str] = field(default_factory=dict)  # what must be the same for the run to be resumed
    behaviour: dict[str, list[float]] = field(default_factory=dict)  # likewise: see `posterior/identity.py`
    exact: dict[str, bool] = field(default_factory=dict)  # for each unknown, whether only conditionals update it
    acceptance: dict[str, float] = field(default_factory=dict)
    observed: list[str] = field(default_factory=list)
    updates: dict[str, str] = field(default_factory=dict)  # the kind of step that each variable got
    aside: Arrays = field(default_factory=dict)  # small unknowns that `keep` leaves out, but the likelihood needs
    notes: Values = field(default_factory=dict)  # what needs the model to work out, as JSON, so that a saved run has it
    scored: Arrays = field(default_factory=dict)  # likewise, the log likelihood and replicates of some draws
    prior: bool = False  # no data reach the joint
    compiled: bool = False
    interrupted: bool = False


def allocate(plan: Plan, settings: Settings, values: Values, keep_burn: bool) -> tuple[Arrays, Arrays]:
    """Room for the draws and the burn-in, or a refusal if they would not fit in memory."""
    import psutil

    graph = plan.graph
    state = graph.state(values)
    one = {
        name: np.asarray(as_data(graph.example[name]) if name in graph.derived else plan.record(name, state))
        for name in plan.kept
    }
    rows = settings.chains * (settings.draws + keep_burn * settings.burn)
    needed, free = rows * sum(value.nbytes for value in one.values()), psutil.virtual_memory().available
    if needed > 0.8 * free:
        largest = max(one, key=lambda name: one[name].size)
        raise GibbsError(
            f"The draws would need {needed / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free. Ask for "
            f"fewer draws or chains (thin= still runs more sweeps), or leave `{largest}` out of keep=."
        )
    if settings.sweeps > MOST_SWEEPS:
        raise GibbsError(f"{settings.sweeps:,} sweeps is more than the limit of 1e12. Lower burn, thin or draws.")

    def room(length: int) -> Arrays:
        return {name: np.empty((settings.chains, length, *v.shape), v.dtype) for name, v in one.items()}

    return room(settings.draws), room(settings.burn) if keep_burn else {}


def run_chains(run: Run, path: Advance, jobs: int, progress: bool | None) -> None:
    """Fill a run's arrays, from wherever its chains stand. After Ctrl-C, keep the last complete round."""
    s, chains = run.settings, run.chains
    total, length = s.burn + s.draws * s.thin, 1
    saved = [chain.snapshot() for chain in chains]
    try:
        with progress_bar(len(chains) * (total - chains[0].sweeps), progress) as bar, ThreadPoolExecutor(jobs) as pool:
            while (done := chains[0].sweeps) < total:  # all chains advance together, in short rounds
                tuning = done < s.burn
                arrays, thin, offset, end = (run.burn, 1, 0, s.burn) if tuning else (run.draws, s.thin, s.burn, total)
                count, began = min(length, end - done), time.perf_counter()
                stores = [{name: array[i] for name, array in arrays.items()} for i in range(len(chains))]
                span = range(done - offset, done - offset + count)
                tasks = [
                    partial(path, chain, store, span, thin, tuning) for chain, store in zip(chains, stores, strict=True)
                ]
                for wait in [pool.submit(task).result for task in tasks] if jobs > 1 else tasks:
                    wait()
                saved = [chain.snapshot() for chain in chains]
                bar.update(len(chains) * count)
                # The clock sets only the length of a round, which has no effect on the draws.
                length = max(1, min(int(0.2 * count / (time.perf_counter() - began + 1e-9)), 64 * length))
    except KeyboardInterrupt:
        for chain, snapshot in zip(chains, saved, strict=True):
            chain.restore(snapshot)
        kept = (chains[0].sweeps - s.burn) // s.thin
        if kept < 1:
            raise
        run.settings, run.interrupted = replace(s, draws=kept), True
        run.draws = {name: array[:, :kept] for name, array in run.draws.items()}


def progress_bar(total: int, progress: bool | None, unit: str = "sweeps", doing: str = "Sampling") -> tqdm:
    """A text bar on stderr, which terminals and notebooks both show. By default, only once a run is slow."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        total=total,
        desc=doing,
        unit=f" {unit}",
        unit_scale=True,
        delay=0 if progress else 1,
        disable=not (watched if progress is None else progress),
    )
