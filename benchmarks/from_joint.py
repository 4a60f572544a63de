"""Run models from their joint alone beside JAGS and nutpie, one chain on one core, and print the table.

    python benchmarks/from_joint.py [MODEL ...] [--python PYTHON]

JAGS needs Rscript with rjags. --python names an interpreter that has nutpie with PyMC. A peer that is not
installed is left out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import cases  # noqa: F401 (it limits BLAS to one thread)
import numpy as np
from joints.models import CASES
from timing import HERE, Result, disagreement, geometric_mean, r_worker, rounded, run_gibbs, run_peer, use_one_core

import gibbs

PEERS = ["JAGS", "JAGS-glm", "nutpie"]
DRAWS = {  # what each peer makes in about a second
    "mtcars": (150_000, 120_000, 18_000),
    "birthwt": (7_000, 14_000, 7_000),
    "ships": (60_000, 60_000, 28_000),
    "quine": (1_200, 1_200, 13_000),
    "hills": (7_000, 7_000, 28_000),
    "sleepstudy": (60_000, 32_000, 16_000),
    "penicillin": (140_000, 27_000, 32_000),
    "pastes": (70_000, 70_000, 32_000),
    "cbpp": (43_000, 16_000, 40_000),
    "grouseticks": (3_000, 4_500, 1_500),
    "wtloss": (65_000, 60_000, 18_000),
    "loblolly": (30_000, 30_000, 15_000),
    "contraception": (8_400, 8_400, 20_000),
}
LEGEND = """\
Smallest bulk ESS per CPU second. A * marks an ESS under 100 over all repeats: that speed is rough and probably too
high, and that peer is left out of the gap, which is gibbs's largest disagreement with a peer, in standard errors.
The first answer is gibbs.sample(model, rng=1) in a new process, in CPU seconds; R-hat is that run's largest.
"""
DEFAULT_RUN = """
import sys, time, gibbs, numpy, timing
from gibbs.decision.diagnostics import ess_and_rhat
from joints.models import CASES

model, keep = CASES[sys.argv[1]]
began = time.process_time()
posterior = gibbs.sample(model, rng=1)
seconds = time.process_time() - began
print(seconds, numpy.max([ess_and_rhat(x)[1] for x in timing.columns(posterior, keep).transpose(2, 0, 1)]))
"""


def default_run(name: str) -> tuple[float, float]:
    """The seconds that it takes in a new process, and the largest R-hat of the top-level parameters."""
    code = f"import sys; sys.path.insert(0, {str(HERE)!r}){DEFAULT_RUN}"
    done = subprocess.run([sys.executable, "-P", "-c", code, name], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"gibbs failed on {name}:\n{done.stdout}{done.stderr}")
    seconds, rhat = done.stdout.split()[-2:]
    return float(seconds), float(rhat)


def run_peers(name: str, python: str) -> dict[str, Result]:
    commands = [r_worker("joints/jags.R"), r_worker("joints/jags.R"), [python, str(HERE / "joints/nuts.py")]]
    runs = zip(commands, PEERS, DRAWS[name], strict=True)
    results = {peer: run_peer(command, peer, name, CASES[name], draws) for command, peer, draws in runs}
    return {peer: result for peer, result in results.items() if result}


def show_row(name: str, python: str) -> tuple[list[float], float]:
    """Print a model's row. Give its two ratios and its first answer's seconds."""
    with tempfile.TemporaryDirectory() as os.environ["GIBBS_CACHE_DIR"]:
        (first, rhat), (again, _) = default_run(name), default_run(name)
        ours, began = run_gibbs(*CASES[name]), time.process_time()
        confirmed = gibbs.check(CASES[name].model, rng=1).ok
        checking = f"{time.process_time() - began:.1f}" if confirmed else "not confirmed"
    results = {"gibbs": ours} | run_peers(name, python)
    speeds = {sampler: result.speed() for sampler, result in results.items()}
    usable = [sampler for sampler, result in results.items() if result.is_usable()]
    ratios = [
        speeds["gibbs"] / max((speeds[peer] for peer in rivals if peer in speeds), default=np.nan)
        for rivals in (PEERS, ["JAGS", "JAGS-glm"])
    ]
    gaps = [disagreement(ours, results[peer]) for peer in PEERS if peer in usable]
    cells = [rounded(speeds[s]) + "*" * (s not in usable) if s in speeds else "" for s in ["gibbs", *PEERS]]
    cells += [rounded(ratio, 2) if np.isfinite(ratio) else "" for ratio in ratios]
    cells += [f"{first:.1f}", f"{again:.1f}", checking, f"{rhat:.3f}", f"{max(gaps):.1f}" if gaps else ""]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return ratios, first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(CASES))
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    if unknown := [name for name in options.models if name not in CASES]:
        parser.error(f"no model is named {unknown[0]}; choose from {', '.join(CASES)}")
    use_one_core()

    headings = ["Model", "gibbs", *PEERS, "gibbs ÷ fastest", "gibbs ÷ better JAGS"]
    headings += ["First answer", "From the cache", "Check", "R-hat", "Gap"]
    print(f"{LEGEND}\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    ratios, firsts = zip(*(show_row(name, options.python) for name in options.models), strict=True)
    fastest, jags = (rounded(mean, 2) for mean in geometric_mean(ratios))
    print(f"\nGeometric means: gibbs ÷ fastest {fastest}; gibbs ÷ better JAGS {jags}")
    print(f"First answer: median {np.median(firsts):.1f} s; largest {max(firsts):.1f} s")


if __name__ == "__main__":
    main()
