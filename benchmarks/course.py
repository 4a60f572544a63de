"""Run the gallery's course models beside JAGS, one chain on one core, and print the table.

    python benchmarks/course.py [MODEL ...]

JAGS needs Rscript with rjags, and is left out without it.
To add a model, give it a row in CASES and an entry in course.R.
"""

import argparse
from typing import NamedTuple

import cases  # noqa: F401 (it limits BLAS to one thread)
import gibbs_models as gallery
import numpy as np
from timing import disagreement, r_worker, rounded, run_gibbs, run_peer, use_one_core

import gibbs

OURS, PEERS = ["gibbs", "from the joint"], ["JAGS", "JAGS-glm"]
LEGEND = """\
Smallest bulk ESS per CPU second. A * marks an ESS under 100 over all repeats: that speed is rough, and that sampler is
left out of the gap, which is the largest disagreement of either gibbs with a JAGS, in standard errors.
"""


class Case(NamedTuple):
    model: gibbs.Model
    reported: str  # the variables that are compared
    given: str  # the fields and properties that JAGS reads
    draws: int  # what JAGS makes in a second or two

    @property
    def keep(self) -> list[str]:
        return self.reported.split()

    def data(self) -> dict:
        """The data as JAGS takes it, with labels counted from 1."""
        values = {name: getattr(self.model, name) for name in self.given.split()}
        return {name: np.atleast_1d(value) + hasattr(value, "names") for name, value in values.items()}


CASES = {  # a BUGS user would centre the covariates, so the intercepts' priors are placed to match
    "hmm": Case(gallery.HiddenMarkov(), "means sds moves", "y mu0 sd0 a b", 8_000),
    "local_level": Case(gallery.LocalLevel(), "sd_noise sd_step", "y mu0 sd0 a b", 60_000),
    "poisson": Case(gallery.PoissonRegression(centred=True), "beta", "y x exposure sd0", 20_000),
    "polya_gamma": Case(gallery.PolyaGammaLogistic(), "beta", "successes design sd0", 4_000),
    "growth": Case(gallery.Growth(), "mu sds correlation sigma", "y t group sd0 spread a b", 30_000),
    "survival": Case(gallery.Survival(centred=True), "beta shape", "time censored x sd0 a b", 4_000),
    "spike_slab": Case(gallery.SpikeAndSlab(), "share beta mu sigma", "y z sds slab sd0 a b", 15_000),
    "lasso": Case(gallery.Lasso(), "beta mu sigma lam", "y z sds a b", 15_000),
    "ordinal": Case(gallery.Ordinal(), "beta cuts", "y centred_x means highest sd0 gap", 4_000),
    "recapture": Case(gallery.Recapture(), "N p", "new recaptured marked guess", 60_000),
    "topics": Case(gallery.Topics(), "sizes alike", "document word topics vocabulary alpha eta", 10_000),
}


def from_the_joint(model: gibbs.Model) -> gibbs.Model:
    """The same model, with no conditionals."""
    bare = type(type(model).__name__, (type(model),), {"conditionals": None, "__module__": __name__})
    return bare(**dict(model))


def row(name: str) -> list[str]:
    case = CASES[name]
    results = {
        key: run_gibbs(m, case.keep) for key, m in zip(OURS, (case.model, from_the_joint(case.model)), strict=True)
    }
    for peer in PEERS:
        if result := run_peer(r_worker("course.R"), peer, name, case, case.draws):
            results[peer] = result
    speeds = {sampler: result.speed() for sampler, result in results.items()}
    usable = {sampler for sampler, result in results.items() if result.is_usable()}
    best = max((speeds[peer] for peer in PEERS if peer in speeds), default=None)
    gaps = [disagreement(results[a], results[b]) for a in OURS for b in PEERS if {a, b} <= usable]
    cells = [rounded(speeds[s]) + "*" * (s not in usable) if s in speeds else "" for s in OURS + PEERS]
    cells += [rounded(speeds[sampler] / best, 2) if best else "" for sampler in OURS]
    return [name, *cells, f"{max(gaps):.1f}" if gaps else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(CASES))
    names = parser.parse_args().models
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"no model is named {unknown[0]}; choose from {', '.join(CASES)}")
    use_one_core()

    headings = ["Model", *OURS, *PEERS, *(f"{sampler} ÷ better JAGS" for sampler in OURS), "Gap"]
    print(f"{LEGEND}\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for name in names:
        print(f"| {' | '.join(row(name))} |", flush=True)


if __name__ == "__main__":
    main()
