"""Power scaling (Kallioinen et al. 2023): how the posterior would move if the prior, or the data, counted for more.

Raising either to the power α weights each draw by its density to the power α - 1, so one run shows the effect.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from gibbs.distributions import Normal
from gibbs.errors import GibbsError
from gibbs.model.graph import Graph
from gibbs.model.line import Line
from gibbs.model.many import Many, Sample
from gibbs.scoring.latents import is_certain
from gibbs.scoring.likelihood import Likelihood, data_factors
from gibbs.scoring.observations import informed, items_of, with_data
from gibbs.steps.independence import probe_owners
from gibbs.types import Floats

POWER = 1.01
SENSITIVE = 0.05  # the paper's threshold
PULLED = 0.3  # posterior sds, each way, for a conflict
CONFLICT = "prior-data conflict"


class Leaning(NamedTuple):
    """How one number responds. A shift is the change in its mean, per doubling of a weight."""

    prior: float
    likelihood: float
    prior_shift: float
    likelihood_shift: float
    diagnosis: str


def log_densities(sample: Sample) -> Floats:
    """The log prior, the log likelihood, and the log prior of the parameters' logs or log odds, at each draw."""
    graph = informed(sample.graph)
    last, observed = Many.of(graph, sample.last), with_data(graph)
    bounded = {p for n in observed if is_certain(last, n) for p in graph.parents_of(n)}
    needed = {parent for node in observed for parent in graph.parents_of(node)} & set(graph.unknowns)
    likelihood = Likelihood(sample, (needed - bounded) & sample.draws.keys(), whole=True)
    held = data_factors(graph)
    free = [name for name in likelihood.parameters if _is_prior(graph, name)]
    single = [n for n in graph.factors if all(np.ndim(sample.last.get(p, 0)) == 0 for p in graph.parents_of(n))]
    priors = free + [name for name in single if name not in held]
    near = {name for node in (*priors, *held) for name in (node, *graph.parents_of(node))}
    names = [name for name in likelihood.parameters if name in near or name in likelihood.reads]
    sample.require(names, "Power scaling")

    def at(many: Many) -> Floats:
        prior = on_the_line = many.total(priors)
        for name in free:
            with contextlib.suppress(GibbsError):
                line = Line(graph, [name], sample.last, np.random.default_rng(0))
                on_the_line = on_the_line + line.back(line.points({name: many.value(name)}))[1]
        return np.column_stack([prior, many.total(held) + (likelihood.total(many) if observed else 0), on_the_line])

    logs = np.moveaxis(likelihood.sample.gathered(at, names, likelihood.width), 2, 0)
    if not np.isfinite(logs).all():
        raise GibbsError("Some draws are impossible under the joint, so a step is wrong. gibbs.check will say how.")
    return logs


def _is_prior(graph: Graph, name: str) -> bool:
    """Random effects are part of the model: an array with a learnt distribution, a row's own value, or standard normals
    that each serve one group."""
    law, items = graph.distribution(name), items_of(graph, name)
    if name in graph.observed or name in graph.sequences or not items:
        return not items and name not in graph.observed
    learnt = any(parent in graph.unknowns for parent in graph.parents_of(name))
    own = any(items[:1] == items_of(graph, child)[:1] for child in graph.children(name) if child not in graph.factors)
    standard = isinstance(law, Normal) and items[0] > 4 and np.all(law.mean == 0) and np.all(law.variance == 1)
    return not (learnt or own or (standard and probe_owners(graph, name) is not None))


def leaning(x: Floats, densities: Floats) -> Leaning:
    """For the draws of one number, and their `log_densities`."""
    order = np.argsort(x, axis=None)
    x, logs = x.ravel()[order], np.array([each.ravel()[order] - each.mean() for each in densities])
    if x[0] == x[-1]:
        return Leaning(0.0, 0.0, 0.0, 0.0, "")
    prior, likelihood, diagnosis = _sensitivity(x, logs[0]), _sensitivity(x, logs[1]), ""
    shifts = logs @ (x - x.mean()) / len(x) * math.log(2)
    if prior >= SENSITIVE:
        diagnosis = CONFLICT if shifts[0] * shifts[1] < 0 and _pull_apart(x, logs[2], logs[1]) else "informative prior"
        diagnosis = diagnosis if likelihood >= SENSITIVE else "strong prior, weak likelihood"
    return Leaning(prior, likelihood, float(shifts[0]), float(shifts[1]), diagnosis)


def _pull_apart(x: Floats, log_prior: Floats, log_likelihood: Floats) -> bool:
    """A firm prior that agrees with the data is sensitive too, so a conflict needs more.

    If both are normal, z standard errors apart, and the prior has a share s of the precision, then each pulls the mean
    its own way by z √(s(1 - s)) posterior sds.
    """
    z = (x - x.mean()) / x.std()
    pulls, share = np.array([log_prior, log_likelihood]) @ z / len(z), np.clip(-np.mean(z**2 * log_prior), 0, 1)
    return bool(pulls.prod() < 0 and np.abs(pulls).min() > max(PULLED, 2 * np.sqrt(share * (1 - share))))


def _sensitivity(x: Floats, logs: Floats) -> float:
    """How fast the distribution of sorted draws moves, per doubling of the power."""
    distances = []
    for power in (1 / POWER, POWER):
        weights = np.exp((power - 1) * logs - np.max((power - 1) * logs))
        distances.append(max(_distance(np.diff(x), weights), _distance(np.diff(x)[::-1], weights[::-1])))
    return float(np.mean(distances) / math.log2(POWER))


def _distance(gaps: Floats, weights: Floats) -> float:
    """The cumulative Jensen-Shannon distance between the draws and the weighted draws, from 0 to 1."""
    p, q = np.arange(1, len(weights)) / len(weights), np.cumsum(weights)[:-1] / weights.sum()
    divergence = p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))
    return math.sqrt(max(float(gaps @ divergence), 0) / (gaps @ (p + q)))
