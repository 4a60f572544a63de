"""Running chains: burn-in, thinning, storage and progress."""

import operator
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gibbs.errors import GibbsError, show
from gibbs.model.graph import Values
from gibbs.sampling.plan import Plan
from gibbs.sampling.sweep import Chain

Advance = Callable[[Chain, Values, int, int, int, bool], None]  # `sweep.advance` for one plan, or its compiled form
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
        if self.scan not in ("fixed", "random"):
            raise GibbsError(f'`scan` must be "fixed" or "random", not {show(self.scan)}.')
        if self.chains > MOST_CHAINS:
            raise GibbsError(f"{self.chains:,} chains is more than the limit of {MOST_CHAINS:,}. Four is usual.")

    @property
    def sweeps(self) -> int:
        """In all chains together."""
        return self.chains * (self.burn + self.draws * self.thin)


def whole_number(name: str, value: Any, least: int) -> int:
    """A setting as an int. 1e4 is fine."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise GibbsError(f"`{name}` must be a whole number, at least {least}, not {show(value)}.")
    return operator.index(value)


@dataclass
class Run:
    """A finished run. Each stored array has shape (chains, draws, ...)."""

    settings: Settings
    draws: Values
    burn: Values = field(default_factory=dict)
    plan: Plan | None = None
    chains: list[Chain] = field(default_factory=list)
    compiled: bool = False
    interrupted: bool = False


def allocate(plan: Plan, settings: Settings, state: Values, keep_burn: bool) -> tuple[Values, Values]:
    """Room for the draws and the burn-in, or a refusal if they would not fit in memory."""
    import psutil

    values = plan.graph.data | state
    with np.errstate(all="ignore"):
        one = {name: np.asarray(f.at(values) if f else values[name]) for name, f in plan.stored.items()}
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

    def room(length: int) -> Values:
        return {name: np.empty((settings.chains, length, *v.shape), v.dtype) for name, v in one.items()}

    return room(settings.draws), room(settings.burn) if keep_burn else {}


def run_chains(run: Run, advance: Advance, burn: int, jobs: int, progress: bool | None) -> None:
    """Fill a run's arrays. The chains advance together, in rounds short enough to show progress."""
    settings, chains = run.settings, run.chains
    phases = [(run.burn, burn, 1, True), (run.draws, settings.draws * settings.thin, settings.thin, False)]
    with (
        _progress_bar(len(chains) * (burn + phases[1][1]), progress) as bar,
        ThreadPoolExecutor(jobs) as pool,
    ):
        length = 1
        for arrays, sweeps, thin, tuning in phases:
            stores = [{name: array[i] for name, array in arrays.items()} for i in range(len(chains))]
            first = 0
            while first < sweeps:
                last, began = min(first + length, sweeps), time.perf_counter()
                tasks = [(chain, store, first, last, thin, tuning) for chain, store in zip(chains, stores, strict=True)]
                list((pool.map if jobs > 1 else map)(lambda task: advance(*task), tasks))
                bar.update(len(chains) * (last - first))
                # The clock sets only the length of a round, which has no effect on the draws.
                speed = (last - first) / (time.perf_counter() - began + 1e-9)
                first, length = last, max(1, min(int(0.2 * speed), 16 * length))


def _progress_bar(total: int, progress: bool | None) -> Any:
    """A text bar on stderr, which terminals and notebooks both show. By default, only once a run is slow."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        total=total,
        desc="Sampling",
        unit=" sweeps",
        unit_scale=True,
        delay=0 if progress else 1,
        disable=not (watched if progress is None else progress),
    )
