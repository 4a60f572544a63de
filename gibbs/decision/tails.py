"""Whether an average can be trusted, judged by the tails of what is averaged (Vehtari et al. 2024).

The largest values are fitted by a generalised Pareto distribution. With shape k, it has a mean only if k < 1 and a
variance only if k < 1/2, and beyond 0.7 no practical number of draws gives a useful average.
"""

import math

import numpy as np

from gibbs.decision import diagnostics
from gibbs.types import Floats

MOST_K = 0.7
LEAST_TAIL = 20  # values, to fit anything
ORDINARY = 6  # a tail that stays within this many sds is not fitted


def fit_pareto(excesses: Floats) -> tuple[float, float]:
    """The shape k and the scale of sorted positive values, by the method of Zhang and Stephens (2009)."""
    n, unit = len(excesses), excesses[-1]
    x, count = np.maximum(excesses / unit, 1e-290), 30 + int(math.sqrt(len(excesses)))
    quartile = x[int(n / 4 + 0.5) - 1]
    rates = 1 + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile)  # candidates for -k / scale
    rates = rates[np.abs(rates) > 1e-9]  # ties can give exactly 0
    shapes = np.log1p(-rates[:, None] * x).mean(axis=1)
    likelihoods = n * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(likelihoods - likelihoods.max()))
    k = float(np.log1p(-rate * x).mean())
    return k, float(-k / rate * unit)


def error_of_mean(x: Floats) -> float:
    """The Monte Carlo error of the mean of (chains, draws) values; inf if their tails are too heavy to have one."""
    error = diagnostics.mcse(x)
    if not error > 0:
        return error
    distances = np.abs(x - x.mean())
    ordinary = distances.max() < ORDINARY * diagnostics.sd(x)
    return error if ordinary else math.hypot(error, _unseen(np.abs(x - np.median(x))))


def _unseen(x: Floats) -> float:
    """How much of the mean of positive values may lie beyond the largest draw; inf if the tail is too heavy."""
    ordered = np.sort(x, axis=None)

    def efficiency(count: int) -> float:
        """The ESS of being among this many largest values, as a share of the draws."""
        return min(np.nan_to_num(diagnostics.ess(x >= ordered[-max(count, 1)], "mean") / x.size, nan=1), 1)

    count = int(min(3 * math.sqrt(x.size / efficiency(x.size // 20)), x.size / 5))
    while len(excesses := ordered[ordered > ordered[-count - 1]] - ordered[-count - 1]) >= LEAST_TAIL:
        (k, scale), effective = fit_pareto(excesses), len(excesses) * efficiency(len(excesses) // 4)
        if k <= 0:
            break
        beyond = effective * math.exp(-np.logaddexp(0, math.log(k / scale) + math.log(excesses[-1])) / k)
        if beyond < 8:  # the draws that the fit expects beyond the largest
            doubt = (1 + k) / math.sqrt(effective)  # in k, which a short run can hardly estimate
            if k > MOST_K + max(2 * doubt - 0.27, 0):
                return math.inf
            k = min(k + doubt, 0.9)
            return len(excesses) / x.size * scale * math.pow(effective, k - 1) / (1 - k)
        # The tail ends sooner than a power would. Unless many draws share its total, fit just its end.
        shares = excesses / excesses.sum()
        if effective / len(excesses) / (shares @ shares) > LEAST_TAIL:
            return float(excesses[-1]) / x.size
        count = len(excesses) // 3
    return 0.0
