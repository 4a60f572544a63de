"""Run gibbs and its peers side by side, one chain on one core, and print the table.

    python benchmarks/compare.py [MODEL ...] [--python PYTHON] [--nimble RSCRIPT]

gibbs runs twice: with the model's own conditionals, and with the sweep that it plans from the joint alone.

JAGS and MCMCpack need Rscript with rjags and MCMCpack. --python names an interpreter that has nutpie with PyMC,
or NumPyro; --nimble names an Rscript that has NIMBLE. A peer that is not installed is left out.
"""

import argparse
import os
import sys
import tempfile

import cases  # before NumPy, since it limits BLAS to one thread
import numpy as np
from timing import HERE, disagreement, geometric_mean, r_worker, rounded, run_gibbs, run_peer, use_one_core

import gibbs

OURS = ["gibbs", "gibbs, planned"]


def from_joint(model: gibbs.Model) -> gibbs.Model:
    class Planned(type(model)):
        conditionals = None

    return Planned(**dict(model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(cases.CASES))
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--nimble", default="Rscript")
    options = parser.parse_args()
    use_one_core()
    r, python = r_worker("peers.R"), [options.python, str(HERE / "peers.py")]
    peers = {
        "JAGS": r,
        "JAGS-glm": r,
        "NIMBLE": r_worker("peers.R", options.nimble),
        "MCMCpack": r,
        "nutpie": python,
        "NumPyro": python,
    }

    print("Smallest bulk ESS per CPU second (and seconds to set up and compile)\n")
    headings = ["Model", *OURS, *peers, "Better gibbs ÷ fastest", "With our warm-up"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    ratios = []
    for name in options.models:
        case = cases.CASES[name]
        results = {
            "gibbs": run_gibbs(case.model, case.keep, case.draws),
            "gibbs, planned": run_gibbs(from_joint(case.model), case.keep),
        }
        for peer, command in peers.items():
            linear = name in ("regression", "probit")
            if (peer == "MCMCpack" and not linear) or (peer == "JAGS-glm" and not (linear or name == "hierarchical")):
                continue
            draws = {"MCMCpack": 30_000, "nutpie": 10_000, "NumPyro": 10_000}.get(peer, case.bugs_draws)
            if result := run_peer(command, peer, name, case, draws):
                results[peer] = result
        for other, result in results.items():
            if other != "gibbs" and (gap := disagreement(results["gibbs"], result)) > 5:
                sys.exit(f"'{other}' and gibbs disagree about {name}, by {gap:.1f} standard errors.")
        speeds = {peer: result.speed() for peer, result in results.items()}
        better = max(OURS, key=speeds.get)
        ratio = speeds[better] / max((speeds[peer] for peer in peers if peer in speeds), default=np.nan)
        ratios.append((ratio, ratio / (1 + results[better].warm_up / np.median(results[better].seconds))))
        cells = [f"{rounded(speeds[p])} ({results[p].setup:.1f})" if p in speeds else "" for p in [*OURS, *peers]]
        print(f"| {name} | {' | '.join(cells)} | {ratios[-1][0]:.1f} | {ratios[-1][1]:.1f} |", flush=True)
    print("\nGeometric means of the ratios: {:.1f} and {:.1f}".format(*geometric_mean(ratios)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GIBBS_CACHE_DIR"]:  # so that compiling is timed
        main()
