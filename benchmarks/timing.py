"""Time gibbs and its peers alike: one chain on one core, with warming up left out."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gibbs
from gibbs.decision import diagnostics

HERE = Path(__file__).parent
REPEATS = 3
NOT_INSTALLED = 3  # a worker's exit status


class Result(NamedTuple):
    setup: float  # CPU seconds before the first sweep, compiling included
    seconds: list[float]  # CPU seconds for each repeat
    draws: np.ndarray  # (repeat, draw, parameter)
    warm_up: float = 0.0  # CPU seconds of gibbs's search for starts and burn-in, in each run

    def speed(self) -> float:
        """The smallest bulk ESS per second; the median over repeats."""
        least = [np.min([diagnostics.ess(column[None]) for column in repeat.T]) for repeat in self.draws]
        return float(np.median(np.divide(least, self.seconds)))

    def is_usable(self) -> bool:
        """Whether the repeats together have enough ESS for their standard errors to be trusted."""
        return all(diagnostics.ess(column) >= 100 for column in np.moveaxis(self.draws, -1, 0))


def use_one_core() -> None:
    """Child processes inherit this."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def columns(posterior: gibbs.Posterior, keep: list[str]) -> np.ndarray:
    """The draws as (chain, draw, parameter)."""
    return np.concatenate([posterior[name].reshape(*posterior[name].shape[:2], -1) for name in keep], axis=-1)


def draws_in(seconds: float, model: gibbs.Model, pilot: gibbs.Posterior) -> int:
    """Extend a run by ever more draws, until their time stands out from that of planning."""

    def extend(count: int) -> float:
        began = time.process_time()
        gibbs.sample(model, draws=count, resume=pilot)
        return time.process_time() - began

    count, planning = 1000, extend(1)
    while (spent := extend(count) - planning) < max(0.25, planning / 2):
        count *= 4
    return round(count / spent * max(seconds, 3 * planning))


def run_gibbs(model: gibbs.Model, keep: list[str], draws: int | None = None) -> Result:
    """As for the peers, warming up is not sampling: each run is timed less a run of one draw from the same seed."""

    def run(count: int, seed: int) -> tuple[float, gibbs.Posterior]:
        began = time.process_time()
        posterior = gibbs.sample(model, draws=count, chains=1, keep=keep, compile=True, rng=seed)
        return time.process_time() - began, posterior

    (first, pilot), seeds = run(1, 0), range(1, REPEATS + 1)
    draws = draws or draws_in(1, model, pilot)
    warm_ups = [min(run(1, seed)[0] for _ in range(2)) for seed in seeds]
    seconds, posteriors = zip(*(run(draws, seed) for seed in seeds), strict=True)
    tables = np.concatenate([columns(posterior, keep) for posterior in posteriors])
    return Result(first, list(np.subtract(seconds, warm_ups)), tables, float(np.median(warm_ups)))


def r_worker(models: str, rscript: str = "Rscript") -> list[str]:
    return [rscript, str(HERE / "worker.R"), str(HERE / models)]


def run_peer(command: list[str], peer: str, name: str, case, draws: int) -> Result | None:
    """A worker reads y.txt and the like from a folder, and leaves seconds.json and draws.bin there."""
    with tempfile.TemporaryDirectory() as folder:
        for key, value in case.data().items():
            np.savetxt(Path(folder, f"{key}.txt"), value)
        paths = {"PATH": Path(command[0]).parent, "PYTHONPATH": HERE}  # for NIMBLE's own compiler, and for worker.py
        paths = {key: os.pathsep.join([str(first), *filter(None, [os.getenv(key)])]) for key, first in paths.items()}
        try:
            arguments = [*command, peer, name, str(draws), str(REPEATS), folder, *case.keep]
            done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | paths)
        except FileNotFoundError:
            return None
        if done.returncode == NOT_INSTALLED:
            return None
        if done.returncode:
            sys.exit(f"{peer} failed on {name}:\n{done.stdout}{done.stderr}")
        setup, *seconds = json.loads(Path(folder, "seconds.json").read_text())
        return Result(setup, seconds, np.fromfile(Path(folder, "draws.bin")).reshape(REPEATS, draws, -1))


def disagreement(a: Result, b: Result) -> float:
    """The largest gap between two samplers' means, or mean squared deviations, in standard errors."""
    gaps = []
    for i in range(a.draws.shape[-1]):
        centre = a.draws[..., i].mean()
        for power in (1, 2):
            x, y = ((result.draws[:, :200_000, i] - centre) ** power for result in (a, b))
            gaps.append(abs(x.mean() - y.mean()) / np.hypot(diagnostics.mcse(x), diagnostics.mcse(y)))
    return max(gaps)


def rounded(value: float, figures: int = 3) -> str:
    """To so many significant figures, with no exponent."""
    return f"{float(f'{value:.{figures}g}'):,.12g}"


def geometric_mean(values) -> np.ndarray:
    return np.exp(np.mean(np.log(values), axis=0))
