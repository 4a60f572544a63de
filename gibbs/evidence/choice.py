"""Which method a run gets, and which models have no evidence."""

import math
from collections.abc import Iterable
from dataclasses import replace

from gibbs.engine.update import Update
from gibbs.errors import GibbsError, show
from gibbs.evidence.bridge import bridge
from gibbs.evidence.chib import Known, chib
from gibbs.evidence.relabelling import Relabelling, find_relabelling, label_arrays
from gibbs.evidence.result import Evidence
from gibbs.model.graph import Graph
from gibbs.model.many import Sample
from gibbs.model.support import is_constraint
from gibbs.planning.choices import listing
from gibbs.scoring.likelihood import Likelihood
from gibbs.types import Rng

GOOD_ERROR, MOST_ERROR = 0.05, 0.5
LEAST_DRAWS = 400


def evidence(sample: Sample, updates: Iterable[Update], method: str | None, rng: Rng) -> Evidence:
    """Chib's method if the conditionals are known and it is precise; otherwise bridge sampling."""
    if method not in (None, "chib", "bridge"):
        raise GibbsError(f'`method` must be "chib" or "bridge", not {show(method)}.')
    if (total := sample.chains * sample.length) < LEAST_DRAWS:
        raise GibbsError(f"The evidence needs at least {LEAST_DRAWS} draws, not {total}. Ask for more.")
    likelihood = Likelihood(sample, whole=True)
    _refuse_unnormalised(likelihood)
    if not likelihood.parameters:
        value = float(likelihood.total(likelihood.last)[0])
        return Evidence(value, 1e-9, "chib", [f"Exactly, with {listing(likelihood.integrated)} integrated out."])
    sample.require(likelihood.parameters, "The evidence")
    labels = find_relabelling(likelihood, sample.thinned(500).flat(likelihood.parameters))

    whys = []
    for name in ("chib", "bridge") if method is None else (method,):
        try:
            if name == "chib":
                blocks, redrawn = _conditionals(likelihood, sample.graph, updates, labels, insist=bool(method))
                found = chib(likelihood, sample, blocks, redrawn, labels, rng)
            else:
                found = bridge(likelihood, labels, rng)
            if not found.mcse <= (GOOD_ERROR if (name, method) == ("chib", None) else MOST_ERROR):
                raise GibbsError("its Monte Carlo error would be too large")
        except GibbsError as why:
            title = "Chib's method" if name == "chib" else "Bridge sampling"
            whys.append(f"{title} won't do, since {str(why).rstrip('.')}.")
        else:
            gone = (
                [f"The likelihood has {listing(likelihood.integrated)} integrated out."]
                if likelihood.integrated
                else []
            )
            if (unmatched := label_arrays(likelihood)) and not labels.roles:
                gone.append(f"No renumbering of {listing(unmatched)} was found to give another mode.")
            return replace(found, mcse=math.hypot(found.mcse, 1e-9), working=[*found.working, *gone, *whys])
    raise GibbsError(f"The evidence can't be estimated. {' '.join(whys)} Try more draws, or compare by LOO.")


def _refuse_unnormalised(likelihood: Likelihood) -> None:
    graph = likelihood.graph
    for name in graph.factors:
        raise GibbsError(
            f"The evidence is not defined, because `{name}` is a Factor. Any constant could be added to it, and would "
            "be added to the answer. Write that term as a distribution."
        )
    for name in (name for name in graph.nodes if not graph.distribution(name).proper):
        raise GibbsError(
            f"The evidence is not defined, because `{name}` has an improper prior. Its height is arbitrary, and so a "
            "Bayes factor would be. Give it a proper prior that you believe, or compare by LOO."
        )
    for name in (name for name in likelihood.certain if is_constraint(graph, name)):
        if set(graph.parents_of(name)) & set(likelihood.parameters):
            raise GibbsError(
                f"The evidence is not defined, because `{name}` is a constraint, which cuts the prior down without "
                "normalising it. Write that prior with Truncated, or compare by LOO."
            )
    if not likelihood.nodes:
        raise GibbsError("No data reach the joint, so there is no evidence to estimate.")


def _conditionals(
    likelihood: Likelihood, graph: Graph, updates: Iterable[Update], labels: Relabelling, insist: bool
) -> tuple[list[Known], list[Known]]:
    """One for each parameter, and for each latent array that they read but the run didn't store."""
    if not labels.symmetric or (len(labels.orders) > 6 and not insist):
        raise GibbsError("the labels can switch")
    known, leaves = dict[str, Known](), set(graph.unknowns) - {*likelihood.parameters, *likelihood.integrated}
    collapsed = set[str]()
    for update in updates:
        usable = leaves.issuperset(update.integrates_out) and graph.missing.keys().isdisjoint(update.variables)
        if update.conditional and usable and known.keys().isdisjoint(update.variables):
            known |= dict.fromkeys(update.variables, Known(update.variables, update.conditional))
            collapsed.update(update.integrates_out)
    if lacking := [
        n for n in likelihood.parameters if n not in known or set(known[n].variables) - {*likelihood.parameters}
    ]:
        raise GibbsError(f"no conditional is known for {listing(lacking)}")
    blocks = list({known[name].variables: known[name] for name in likelihood.parameters}.values())

    def reads(block: Known) -> set[str]:
        return set(graph.parents(block.law.names)) & set(graph.unknowns) - set(block.variables)

    read = set().union(*map(reads, blocks))
    if both := read & collapsed:
        raise GibbsError(f"some conditionals read {listing(sorted(both))}, and some integrate it out")
    unstored = sorted(read - likelihood.sample.draws.keys())
    for name in unstored:
        alone = name in known and known[name].variables == (name,) and reads(known[name]).isdisjoint(unstored)
        if not (alone and (insist or known[name].law.at(graph.state(likelihood.sample.last)).vectorised)):
            raise GibbsError(f"`{name}` was not kept")
    return blocks, [known[name] for name in unstored]
