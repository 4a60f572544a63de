"""One replicate of a study: simulate a data set, fit it, and score each estimator."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from gibbs import inference
from gibbs.decision import diagnostics
from gibbs.decision.losses import Loss
from gibbs.engine.plan import Plan
from gibbs.engine.run import Settings
from gibbs.errors import GibbsError, reason
from gibbs.model.building import graph_of
from gibbs.model.density import log_density
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.model.model import Model, field_values
from gibbs.model.simulation import model_for, simulate
from gibbs.planning.sweep import for_other_data, make_plan
from gibbs.posterior.draws import Draws, Target
from gibbs.types import Values


class Design(NamedTuple):
    """All that a worker needs."""

    model: Model
    target: Target
    losses: dict[str, tuple[Loss, Values]]
    truth: Values
    loose: list[str]  # entries that only lead to the true values, so needn't be drawn exactly
    settings: Settings
    level: float
    compile: bool


def shared_plan(model: Model) -> Plan | None:
    """The plan for every replicate, if it comes from the joint alone: planning takes longer than most fits."""
    return make_plan(model, None, {}, keep=graph_of(model).unknowns) if model.conditionals is None else None


def run_batch(design: Design, seeds: list[np.random.SeedSequence]) -> list[Values | str]:
    """Each replicate's results, or the reason that it failed."""
    graph, results = graph_of(design.model), []
    trusted: set[object] = set()
    planned = shared_plan(design.model)
    for seed in seeds:
        try:
            result = run_one(design, graph, planned, np.random.default_rng(seed), trusted)
        except ValueError as error:  # ours, or pydantic's
            result = reason(error)
        results.append(result)
    return results


def run_one(
    design: Design, graph: Graph, planned: Plan | None, rng: np.random.Generator, trusted: set[object]
) -> Values | str:
    """One replicate's results. Compiled code is compared with Python only until it is `trusted`."""
    true = simulate(graph, rng, design.truth, design.loose)
    model = design.model.replace(**field_values(model_for(graph, true)))
    kept = [name for name in graph.unknowns if name in true]
    plan = planned and for_other_data(planned, model)
    for thorough in (False, True):  # a search for starts would take longer than most fits, and few need one
        run = inference.begin(model, None, design.settings, rng, None, kept, False, thorough=thorough, plan=plan)
        assert run.plan
        path = inference.choose_path(run.plan, run.chains, run.draws, 0, design.compile, trusted)
        posterior = inference.finish(run, path)
        if posterior.interrupted:
            raise KeyboardInterrupt
        if _has_arrived(run.plan.graph, run.draws, true):
            break
    assert run.plan
    stored = {n: np.asarray(run.plan.record(n, true))[None, None] for n in kept}
    at_truth = Draws(dataclasses.replace(run, draws=stored, settings=dataclasses.replace(run.settings, draws=1)))
    x, actual = posterior.evaluate(design.target).astype(float), at_truth.evaluate(design.target).astype(float)
    if x.ndim > 2 or not np.isfinite(x).all():
        raise GibbsError('A study\'s target must be one finite number. For an array, name an element: "theta[0]".')
    lower, upper = np.quantile(x, [(1 - design.level) / 2, (1 + design.level) / 2], method="inverted_cdf")
    result = {"true": actual.item(), "covered": bool(lower <= actual <= upper), "ess": diagnostics.ess(x, "mean")}
    result["rank"] = (np.sum(x < actual) + rng.random() * (np.sum(x == actual) + 1)) / (x.size + 1)
    for label, (loss, parameters) in design.losses.items():
        logs = [loss.log_weights(d.evaluate, **parameters) if loss.log_weights else None for d in (posterior, at_truth)]
        result[f"estimate {label}"] = decision = loss.decide(x, logs[0], parameters)[0]
        result[f"loss {label}"] = float(np.mean(loss.at(actual, decision, logs[1], parameters)))
    return result


def _has_arrived(graph: Graph, draws: Values, true: Values) -> bool:
    """Whether a chain's first draw fits the data about as well as the truth does, as a draw of the posterior would."""
    truth = {name: true[name] for name in graph.unknowns}
    first = truth | {name: as_data(draws[name][0, 0]) for name in graph.unknowns if name not in graph.missing}
    fits = [log_density(graph, values, graph.observed) for values in (first, truth)]
    return fits[0] > fits[1] - 10 - 4 * math.sqrt(sum(map(np.size, truth.values())))
