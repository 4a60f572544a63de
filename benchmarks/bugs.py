"""Run JAGS's own examples, unedited, beside JAGS, on one core, and print the table.

    python benchmarks/bugs.py FOLDER [CASE ...]

FOLDER is classic-bugs, which holds vol1 and vol2. A case is a test*.cmd file, named as in rats2. JAGS needs Rscript
with rjags.
"""

import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cases  # noqa: F401 (it limits BLAS to one thread)
import numpy as np
from timing import HERE, REPEATS, Result, disagreement, geometric_mean, rounded

import gibbs
from gibbs.bugs.source import python_name
from gibbs.engine.run import run_chains

LEGEND = """\
Smallest bulk ESS of the monitored values per CPU second. JAGS has the better of its plain and glm set-ups. A * marks
an ESS under 100, which makes that speed rough. The gap is the largest disagreement in a mean or a variance, in
standard errors, from plain JAGS where its ESS allows, since glm's samplers approximate.
The first run is the CPU seconds to translate, plan, compile and burn in three chains.
"""


class Case(NamedTuple):
    model: Path
    data: Path
    inits: Path | None
    monitors: list[str]


def read_case(script: Path) -> Case:
    text = script.read_text()

    def file(command: str) -> Path | None:
        found = re.search(rf'^(?:{command})\s+in\s+"?([^"\s]+)', text, re.MULTILINE)
        return script.parent / found[1] if found else None

    monitors = re.findall(r"^monitor\s+([\w.]+(?:\[[\d,]+\])?)", text, re.MULTILINE)
    return Case(file("model"), file("data"), file("inits|parameters"), [m for m in monitors if m != "deviance"])


def run_jags(case: Case, peer: str) -> tuple[Result, list[str]]:
    """With the labels of its columns. Those that never change are left out."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [folder, peer, *map(str, case[:3]), *case.monitors]
        done = subprocess.run(["Rscript", str(HERE / "bugs.R"), *arguments], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{peer} failed on {case.model}:\n{done.stderr}")
        times, *labels = Path(folder, "notes.txt").read_text().splitlines()
        draws = np.fromfile(Path(folder, "draws.bin")).reshape(REPEATS, -1, len(labels))
    setup, *seconds = map(float, times.split(","))
    moving = np.flatnonzero(np.ptp(draws, axis=(0, 1)) > 1e-12)
    return Result(setup, seconds, draws[:, :, moving]), [labels[i] for i in moving]


def run_gibbs(case: Case, labels: list[str]) -> Result:
    """One chain for each repeat. As for JAGS, only the sweeps after the burn-in are timed."""
    began, seconds = time.process_time(), []
    model = gibbs.from_bugs(case.model, case.data, case.inits)
    targets = [python_name(name, False) + bracket + rest for name, bracket, rest in (x.partition("[") for x in labels)]
    keep = list(dict.fromkeys(target.partition("[")[0] for target in targets))

    def timed(*arguments):
        began = time.process_time()
        run_chains(*arguments)
        seconds.append(time.process_time() - began)

    with mock.patch("gibbs.inference.run_chains", timed):
        pilot = gibbs.sample(model, draws=100, chains=REPEATS, keep=keep, compile=True, rng=1)
        first, size = time.process_time() - began, sum(pilot[name][0, 0].size for name in keep)
        draws = int(np.clip(1100 * REPEATS / seconds[0], 2000, max(min(2e7 / size, 300_000), 2000)))
        posterior = gibbs.sample(model, draws=draws, resume=pilot, compile=True)
    tables = np.stack([posterior[target][:, 100:] * 1.0 for target in targets], axis=-1)
    return Result(first, [seconds[1] / REPEATS] * REPEATS, tables)


def main(folder: str, *chosen: str) -> None:
    warnings.simplefilter("ignore", gibbs.ConvergenceWarning)
    print("| Case | gibbs | JAGS | Ratio | Gap | First run |\n|---|---|---|---|---|---|")
    ratios = []
    for script in sorted(Path(folder).glob("vol*/*/test*.cmd")):
        if (name := script.parent.name + script.stem[-1]) in chosen or not chosen:
            case = read_case(script)
            (plain, labels), (glm, _) = (run_jags(case, peer) for peer in ("JAGS", "JAGS-glm"))
            jags = max(plain, glm, key=lambda one: np.nan_to_num(one.speed()))
            try:
                ours = run_gibbs(case, labels)
            except gibbs.GibbsError as error:
                print(f"| {name} | refused: {error} |", flush=True)
                continue
            ratios.append(ours.speed() / jags.speed())
            speeds = [rounded(one.speed()) + "*" * (not one.is_usable()) for one in (ours, jags)]
            gap = disagreement(ours, plain if plain.is_usable() else jags)
            cells = [name, *speeds, rounded(ratios[-1], 2), f"{gap:.1f}", f"{ours.setup:.0f}"]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{len(ratios)} ran. The ratios' geometric mean is {geometric_mean(ratios):.1f}.\n{LEGEND}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
