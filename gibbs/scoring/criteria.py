"""LOO and WAIC (Vehtari, Gelman and Gabry 2017), and DIC, from a log likelihood that comes a few draws at a time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from gibbs.errors import GibbsError
from gibbs.scoring.observations import Observations
from gibbs.types import Floats

LEAST_DRAWS = 100
MOST_VARIANCE = 0.4  # of one observation's log likelihood, for WAIC
FLAT_TAIL = 0.2  # log weights as close as this need no smoothing, and get no k. With many data, most are
SLAB = 200_000  # numbers worked on at once


@dataclass(frozen=True, repr=False)
class Score:
    """How well a model predicts. For LOO and WAIC, `value` is the expected log predictive density, so more is better.

    For DIC it is a deviance, so less is better.
    """

    method: str
    value: float
    effective_parameters: float
    observations: Observations
    draws: int
    pointwise: Floats = field(default_factory=lambda: np.zeros(0))  # each observation's share of the value
    pareto_k: Floats = field(default_factory=lambda: np.zeros(0))
    doubtful: list[int] = field(default_factory=list)  # the columns of the unreliable observations, worst first
    remark: str = ""

    @property
    def se(self) -> float:
        """How much the value would vary between data sets like this one. It is not a Monte Carlo error."""
        return error_of_sum(self.pointwise)

    @property
    def unreliable(self) -> list[str]:
        """The observations whose shares can't be trusted, worst first."""
        return [self.observations.label(column) for column in self.doubtful]

    @property
    def warning(self) -> str:
        """What to know about those, if there are any."""
        if not self.doubtful:
            return ""
        named = ", ".join(map(self.observations.spelt_out, self.doubtful[:10]))
        named += f" and {len(self.doubtful) - 10:,} more" * (len(self.doubtful) > 10)
        if self.method == "WAIC":
            return f"WAIC is unreliable for {named}: the log likelihood's variance is above {MOST_VARIANCE}. Use LOO."
        return (
            f"LOO is unreliable for {named}: Pareto k is up to {self.pareto_k[self.doubtful[0]]:.2f}, so the posterior "
            "leans heavily on each. Check those data, or try a likelihood with heavier tails."
        )

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        error = f" ± {self.se:.2f}" * math.isfinite(self.se)
        first = (
            f"{self.method} {self.value:.2f}{error}, with {self.effective_parameters:.2f} effective parameters, from "
            f"{(n := len(self.observations)):,} observation{'s' * (n > 1)} and {self.draws:,} draws."
        )
        return "\n".join(filter(None, [first, self.observations.about, self.remark, self.warning]))


def error_of_sum(x: Floats) -> float:
    """The standard error of a total over the observations."""
    return float(np.sqrt(len(x) * x.var(ddof=1))) if len(x) > 1 else math.nan


def waic(blocks: Iterable[Floats], observations: Observations, draws: int) -> Score:
    """The log of each observation's mean likelihood, less the variance of its log."""
    n, done = len(observations), 0
    fit, mean, squares = np.full(n, -np.inf), np.zeros(n), np.zeros(n)
    for size, slabs in _chunks(blocks, n, draws, 16):
        for part, x in slabs:
            fit[part], own = np.logaddexp(fit[part], _log_sum(x)), x.mean(axis=1)
            squares[part] += size * x.var(axis=1) + (own - mean[part]) ** 2 * done * size / (done + size)
            mean[part] += (own - mean[part]) * size / (done + size)
        done += size
    variance = squares / (draws - 1)
    each = fit - math.log(draws) - variance
    doubtful = _worst(variance, MOST_VARIANCE)
    return Score("WAIC", float(each.sum()), float(variance.sum()), observations, draws, each, doubtful=doubtful)


def loo(blocks: Iterable[Floats], observations: Observations, draws: int) -> Score:
    """Importance sampling, with weights 1 / likelihood. Only the largest are smoothed, so only they are held."""
    n, length = len(observations), int(min(draws / 5, 3 * math.sqrt(draws)))
    fit, rest, least = np.full(n, -np.inf), np.full(n, -np.inf), np.full((n, length + 1), np.inf)
    for _, slabs in _chunks(blocks, n, draws, length):
        for part, x in slabs:
            fit[part] = np.logaddexp(fit[part], _log_sum(x))
            both = np.concatenate([least[part], x], axis=1)
            both.partition(length, axis=1)
            least[part], rest[part] = both[:, : length + 1], np.logaddexp(rest[part], _log_sum(-both[:, length + 1 :]))
    each, k = np.empty(n), np.empty(n)
    for part in _parts(n, 5 * length):
        weights, k[part] = _smoothed(logs := np.sort(least[part], axis=1))
        weighted = np.logaddexp(math.log(draws - length - 1), _log_sum(weights + logs))
        each[part] = weighted - np.logaddexp(rest[part], _log_sum(weights))
    used = float(np.sum(fit - math.log(draws) - each))
    doubtful = _worst(k, min(1 - 1 / math.log10(draws), 0.7))
    return Score("LOO", float(each.sum()), used, observations, draws, each, k, doubtful)


def _smoothed(logs: Floats) -> tuple[Floats, Floats]:
    """The log weights for these sorted log likelihoods, all but the last of them smoothed; and Pareto's k."""
    from arviz_stats.base import array_stats

    weights, k, length = -logs, np.full(len(logs), np.nan), logs.shape[1] - 1
    varied = logs[:, -2] - logs[:, 0] > FLAT_TAIL
    if varied.any():
        # ArviZ takes the log likelihood, and with so small an r_eff it smooths a fifth of what it is given.
        padded = np.hstack([logs[varied], np.repeat(logs[varied, -1:] + 1, 4 * length - 1, axis=1)])
        with np.errstate(all="ignore"):
            smoothed, k[varied] = array_stats.psislw(padded, r_eff=1e-9)
        weights[varied] = smoothed[:, : length + 1] - smoothed[:, -1:] - padded[:, -1:]  # ArviZ rescales them
    spoilt = ~np.isfinite(weights).all(axis=1) | np.isnan(k)  # by ties; or by one weight that dwarfs the rest
    weights[spoilt], k[spoilt] = -logs[spoilt], np.where(np.ptp(logs[spoilt], axis=1) > 5, np.inf, np.nan)
    return weights, k


def dic(totals: Floats, at_the_mean: float, observations: Observations) -> Score:
    """The mean deviance, plus a count of the parameters. `at_the_mean` is NaN where a posterior mean makes no sense."""
    used, remark = 2 * (at_the_mean - totals.mean()), "They are counted by the deviance at the posterior mean."
    if not 0 <= used < 20 * totals.var() + 1:
        used, remark = 2 * totals.var(ddof=1), "They are counted as half the deviance's variance."
        remark += " The posterior mean is not a typical value of the parameters."
    return Score("DIC", float(used - 2 * totals.mean()), float(used), observations, totals.size, remark=remark)


def _chunks(
    blocks: Iterable[Floats], n: int, draws: int, least: int
) -> Iterator[tuple[int, Iterator[tuple[slice, Floats]]]]:
    """At least so many draws at a time: their number, and each few observations with a row of those draws apiece."""
    if draws < LEAST_DRAWS:
        raise GibbsError(f"Scoring a model needs at least {LEAST_DRAWS} draws, not {draws}. Ask for more.")
    held: list[Floats] = []
    size = done = 0
    for block in blocks:
        if not np.isfinite(block).all():
            raise GibbsError("At some draws the data are impossible, so a step is wrong. gibbs.check will say how.")
        held, size, done = [*held, block], size + len(block), done + len(block)
        if size >= max(least, 10 * SLAB // n) or done == draws:
            yield size, ((part, np.concatenate([x[:, part] for x in held]).T) for part in _parts(n, size))
            held, size = [], 0


def _parts(n: int, width: int) -> Iterator[slice]:
    step = max(SLAB // width, 1)
    return (slice(first, first + step) for first in range(0, n, step))


def _log_sum(x: Floats) -> Floats:
    """The log of each row's sum of exponentials."""
    top = np.maximum(x.max(axis=1), -1e300)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(x - top[:, None]).sum(axis=1))


def _worst(x: Floats, most: float) -> list[int]:
    return np.argsort(-x, kind="stable")[: np.sum(x > most)].tolist()
