"""Run gibbs and its peers side by side, one chain on one core, and print the table.

    python benchmarks/compare.py [MODEL ...] [--python PYTHON] [--nimble RSCRIPT]

JAGS and MCMCpack need Rscript with rjags and MCMCpack. --python names an interpreter that has nutpie with PyMC,
or NumPyro; --nimble names an Rscript that has NIMBLE. A peer that is not installed is left out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cases import CASES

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
        least = [min(diagnostics.ess(column[None]) for column in repeat.T) for repeat in self.draws]
        return float(np.median(np.divide(least, self.seconds)))


def run_gibbs(name: str) -> Result:
    """As for the peers, warming up is not sampling: each run is timed less a run of one draw from the same seed."""
    case = CASES[name]

    def run(count: int, seed: int) -> tuple[float, np.ndarray]:
        began = time.process_time()
        posterior = gibbs.sample(case.model, draws=count, chains=1, keep=case.keep, compile=True, rng=seed)
        return time.process_time() - began, np.column_stack([posterior[variable][0] for variable in case.keep])

    first, seeds = run(1, 0)[0], range(1, REPEATS + 1)
    warm_ups = [min(run(1, seed)[0] for _ in range(2)) for seed in seeds]
    seconds, draws = zip(*(run(case.draws, seed) for seed in seeds), strict=True)
    return Result(first, list(np.subtract(seconds, warm_ups)), np.array(draws), float(np.median(warm_ups)))


def run_peer(command: list[str], peer: str, name: str, draws: int) -> Result | None:
    """A worker reads y.txt and the like from a folder, and leaves seconds.json and draws.bin there."""
    with tempfile.TemporaryDirectory() as folder:
        for key, value in CASES[name].data().items():
            np.savetxt(Path(folder, f"{key}.txt"), value)
        path = os.pathsep.join([str(Path(command[0]).parent), os.environ["PATH"]])  # for NIMBLE's own compiler
        try:
            arguments = [*command, peer, name, str(draws), str(REPEATS), folder]
            done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | {"PATH": path})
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(CASES))
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--nimble", default="Rscript")
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    r, python = ["Rscript", str(HERE / "peers.R")], [options.python, str(HERE / "peers.py")]
    peers = {
        "JAGS": r,
        "JAGS-glm": r,
        "NIMBLE": [options.nimble, r[1]],
        "MCMCpack": r,
        "nutpie": python,
        "NumPyro": python,
    }

    print("Smallest bulk ESS per CPU second (and seconds to set up and compile)\n")
    print(f"| Model | gibbs | {' | '.join(peers)} | gibbs ÷ fastest | With our warm-up |\n{'|---' * (len(peers) + 4)}|")
    ratios = []
    for name in options.models:
        results = {"gibbs": run_gibbs(name)}
        for peer, command in peers.items():
            linear = name in ("regression", "probit")
            if (peer == "MCMCpack" and not linear) or (peer == "JAGS-glm" and not (linear or name == "hierarchical")):
                continue
            draws = {"MCMCpack": 30_000, "nutpie": 10_000, "NumPyro": 10_000}.get(peer, CASES[name].bugs_draws)
            if result := run_peer(command, peer, name, draws):
                if (gap := disagreement(results["gibbs"], result)) > 5:
                    sys.exit(f"{peer} and gibbs disagree about {name}, by {gap:.1f} standard errors.")
                results[peer] = result
        speeds = {peer: result.speed() for peer, result in results.items()}
        ratio = speeds["gibbs"] / max((speeds[peer] for peer in peers if peer in speeds), default=np.nan)
        ratios.append((ratio, ratio / (1 + results["gibbs"].warm_up / np.median(results["gibbs"].seconds))))
        cells = [
            f"{float(f'{speeds[p]:.3g}'):,.0f} ({results[p].setup:.1f})" if p in speeds else ""
            for p in ["gibbs", *peers]
        ]
        print(f"| {name} | {' | '.join(cells)} | {ratios[-1][0]:.1f} | {ratios[-1][1]:.1f} |", flush=True)
    print("\nGeometric means of the ratios: {:.1f} and {:.1f}".format(*np.exp(np.mean(np.log(ratios), axis=0))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GIBBS_CACHE_DIR"]:  # so that compiling is timed
        main()
