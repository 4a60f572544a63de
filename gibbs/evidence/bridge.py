"""Bridge sampling (Meng and Wong 1996). With f the prior times the likelihood, and g a normal that is fitted to it,

    p(data) = E_g[f h] / E_posterior[g h]    for any h,

and the best h is 1 / (s f + (1 - s) p(data) g), where s is the posterior's share of the effective draws.
"""

import math

import numpy as np
import scipy

from gibbs.decision import diagnostics
from gibbs.errors import GibbsError
from gibbs.evidence.relabelling import Relabelling
from gibbs.evidence.result import Evidence, log_mean, sum_lines, within_budget
from gibbs.model.line import Line
from gibbs.model.many import BLOCK
from gibbs.scoring.likelihood import Likelihood
from gibbs.types import Arrays, Floats, Rng

MOST_DIMENSIONS = 2000
LEAST_OVERLAP = 20  # effective draws that count, on each side


def bridge(likelihood: Likelihood, labels: Relabelling, rng: Rng) -> Evidence:
    """Fit g to the first half of each chain, and use draws from the second."""
    sample, names = likelihood.sample, likelihood.parameters
    line = Line(likelihood.graph, names, sample.last, rng)
    if (size := int(line.ends[-1])) > MOST_DIMENSIONS:
        raise GibbsError(f"there are {size:,} parameters, and the limit is {MOST_DIMENSIONS:,}")
    early, late = sample.part(slice(sample.length // 2)), sample.part(slice(sample.length // 2, None))
    late = within_budget(late, 4 * likelihood.cost)
    fitted = _in_the_region(early.thinned(max(late.length, 25 * size)).flat(names), labels)
    held = _in_the_region(late.flat(names), labels)
    points, count = line.points(fitted), len(held[names[0]])
    if min(len(points) - size, count) < 100:
        raise GibbsError(f"there are too few draws to fit {size:,} parameters")
    centre, scale = points.mean(axis=0), points.std(axis=0)
    z = (points - centre) / scale
    shrink = size / len(z) if 10 * size > len(z) else 1e-14
    root = np.linalg.cholesky((1 - shrink) * z.T @ z / len(z) + shrink * np.eye(size))

    def log_ratios(points: Floats) -> Floats:
        """log f - log g."""
        z = scipy.linalg.solve_triangular(root, ((points - centre) / scale).T, lower=True)
        log_g = -(np.sum(z**2, axis=0) + size * math.log(2 * math.pi)) / 2 - np.log(scale * np.diag(root)).sum()
        logs = []
        for block in np.array_split(points, min(len(points) * likelihood.width // BLOCK + 1, len(points))):
            draws, jacobian = line.back(block)
            log_f = likelihood.log_joint(likelihood.last.having(draws)) + jacobian
            logs.append(np.where(labels.inside(draws), log_f, -np.inf))
        return np.concatenate(logs) - log_g

    chains = sample.chains if labels.symmetric else 1
    own = log_ratios(line.points(held)).reshape(chains, -1)
    proposed = log_ratios(centre + scale * (rng.standard_normal((count, size)) @ root.T))
    value, error = _solved(own, proposed)
    working = [f"By bridge sampling, between {count:,} draws and as many from a normal fitted to {size:,} parameters."]
    if labels.roles:
        copies, doubt = _all_copies(likelihood, labels, held)
        rows = [("log mass of one numbering", value), (f"+ log(all {len(labels.orders)} ÷ that one)", copies)]
        value, error, working = value + copies, math.hypot(error, doubt), working + sum_lines(rows)
    return Evidence(value, error, "bridge", working)


def _in_the_region(draws: Arrays, labels: Relabelling) -> Arrays:
    """Under a prior that favours some numberings, the copies differ, so only the draws in one of them will do."""
    if labels.symmetric:
        return labels.folded(draws)
    inside = labels.inside(draws)
    return {name: x[inside] for name, x in draws.items()}


def _all_copies(likelihood: Likelihood, labels: Relabelling, draws: Arrays) -> tuple[float, float]:
    """The copies' masses are in the mean ratio of their heights."""
    if labels.symmetric:
        return math.log(len(labels.orders)), 0.0
    draws = {name: x[:: len(x) * likelihood.cost // 10**7 + 1] for name, x in draws.items()}
    heights = np.array([likelihood.log_joint(likelihood.last.having(copy)) for copy in labels.copies(draws)])
    return log_mean(np.logaddexp.reduce(heights - heights[0])[None])


def _solved(own: Floats, proposed: Floats) -> tuple[float, float]:
    """The estimate, from log(f / g) at the two sets of draws; and its error (Frühwirth-Schnatter 2004)."""
    if not np.isfinite(own).all():
        raise GibbsError("some draws are impossible under the joint, so a step is wrong")
    effective = min(np.nan_to_num(diagnostics.ess(own, "mean"), nan=own.size), own.size)
    odds, middle = math.log(effective / len(proposed)), float(np.median(own))

    def sides(value: float) -> tuple[Floats, Floats]:
        """f h and p(data) g h, whose means are equal at the answer."""
        return scipy.special.expit(proposed - value + odds) / effective, scipy.special.expit(
            value - own - odds
        ) / own.size

    def gap(value: float) -> float:
        first, second = sides(value)
        return float(first.mean() - second.mean())

    if not gap(middle - 200) > 0 > gap(middle + 200):
        raise GibbsError("the posterior is too far from normal")
    value = float(scipy.optimize.brentq(gap, middle - 200, middle + 200))
    new, old = (side / side.mean() for side in sides(value))
    if min(len(new) / np.mean(new**2), old.size / np.mean(old**2)) < LEAST_OVERLAP:
        raise GibbsError("the posterior is too far from normal")
    return value, math.hypot(new.std() / math.sqrt(len(new)), diagnostics.mcse(old))
