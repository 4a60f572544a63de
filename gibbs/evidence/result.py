"""What `Posterior.evidence` returns, and what its two methods share."""

import math
from dataclasses import dataclass

import numpy as np

from gibbs.decision import tails
from gibbs.model.many import Sample
from gibbs.types import Floats

WORK = 2e7  # numbers to evaluate


@dataclass(frozen=True, repr=False)
class Evidence:
    """The log marginal likelihood, with its Monte Carlo error. Printing it shows the working."""

    value: float
    mcse: float
    method: str  # "chib" or "bridge"
    working: list[str]

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        places = min(max(1 - math.floor(math.log10(self.mcse)), 1), 6)
        first = f"Log marginal likelihood {self.value:.{places}f} ± {self.mcse:.2g} (Monte Carlo error)"
        return "\n".join([first, *(f"  {line}" for line in self.working)])


def within_budget(sample: Sample, cost: int) -> Sample:
    """The draws, thinned if each costs many numbers, so that the evidence takes about as long as the run did."""
    least = min(max(sample.chains * sample.length / 8, 400), 2000)
    return sample.thinned(math.ceil(max(WORK / cost, least) / sample.chains))


def log_mean(logs: Floats) -> tuple[float, float]:
    """The log of the mean of (chains, draws) values, given their logs; and its error, which is inf for heavy tails."""
    if not np.isfinite(top := logs.max()):
        return -math.inf, math.inf
    x = np.exp(logs - top)
    return float(top + np.log(x.mean())), float(tails.error_of_mean(x) / x.mean())


def sum_lines(rows: list[tuple[str, float]]) -> list[str]:
    """Some terms, in two columns."""
    width = max(len(words) for words, _ in rows)
    return [f"  {words:{width}} {value:14.6f}" for words, value in rows]
