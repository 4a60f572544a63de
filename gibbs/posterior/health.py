"""Whether a run can be trusted, in plain words."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gibbs.decision import diagnostics
from gibbs.types import Array, Floats

MOST_RHAT = 1.01
LEAST_ESS = 400


class Health(NamedTuple):
    """The diagnostics of one series of draws."""

    ess: float
    rhat: float
    stuck: bool
    late: bool = False  # some chain arrived only after the burn-in


def examine(x: Array, may_be_constant: bool) -> Health:
    """Diagnose draws of shape (chains, draws). A certain discrete value is constant without being stuck."""
    still = x.min(axis=1) == x.max(axis=1)
    stuck = x.shape[1] >= diagnostics.LEAST_DRAWS and bool(still.any()) and not may_be_constant
    if still.all():  # R-hat divides by the variance within chains
        return Health(np.nan, np.nan if x.min() == x.max() else np.inf, stuck)
    return Health(*diagnostics.ess_and_rhat(x), stuck, late_arrival(x))


def late_arrival(x: Floats) -> bool:
    """Whether some chain was still on its way when the burn-in ended. R-hat misses a short way in.

    The opening of each chain is compared with stretches of the same length from the second halves. It must lie
    outside them all by their whole range, and by more if it is so short that it would otherwise not matter.
    """
    if np.ptp(x) < 20 and not np.any(x % 1):  # a label may well begin with a rare spell in another state
        return False
    length = 1
    x = np.log(x) if x.min() > 0 else x
    low, middle, high = np.quantile(x[:, x.shape[1] // 2 :: x.shape[1] // 500 + 1], [0.05, 0.5, 0.95])
    x = np.arcsinh((x - middle) / (high - low)) if high > low else x  # so that a heavy tail raises no alarm
    early, late = x[:, : x.shape[1] // 2], x[:, x.shape[1] // 2 :]  # the means of stretches, in each half
    while late.size >= 32 and late.shape[1] >= 4:
        opening, low, high = early[:, 0], late.min(), late.max()
        margin = (high - low) * max(1, 16 / length) if high > low or length >= 16 else np.inf
        if np.any((opening < low - margin) | (opening > high + margin)):
            return True
        early, late = ((half[:, :-1:2] + half[:, 1::2]) / 2 for half in (early, late))
        length *= 2
    return False


def least_mixed(draws: Floats, count: int) -> NDArray[np.intp]:
    """The flat positions of the elements that most need a closer look: a quick screen of a long array."""
    chains, length = draws.shape[:2]
    flat = draws.reshape(chains, length, -1)
    stretches = [part for chain in flat for part in np.array_split(chain, min(length, 8))]
    means = np.array([part.mean(axis=0) for part in stretches])
    within = np.mean([part.var(axis=0) for part in stretches], axis=0)
    with np.errstate(all="ignore"):
        drift = np.nan_to_num(means.var(axis=0) / within, nan=np.inf if draws.dtype.kind == "f" else 0)
        opening = np.nan_to_num(((flat[:, :16].mean(axis=1) - means[-1]) ** 2).max(axis=0) / within)
    return np.union1d(np.argsort(-drift)[:count], np.argmax(opening))


def problems(health: dict[str, Health], draws: int, advice: Callable[[str], str]) -> list[str]:
    """What is wrong with these series, and what to try. `advice` says what would help one that mixes slowly."""
    if draws < diagnostics.LEAST_DRAWS:
        return [f"With {draws} draws a chain, convergence and Monte Carlo error can't be judged. Ask for more draws."]
    stuck = [name for name, one in health.items() if one.stuck]
    moving = {name: one for name, one in health.items() if not one.stuck}
    apart = sorted((n for n in moving if moving[n].rhat > MOST_RHAT), key=lambda n: -moving[n].rhat)
    slow = sorted((n for n in moving if moving[n].ess < LEAST_ESS), key=lambda n: moving[n].ess)
    found = []
    if stuck:
        found.append(
            f"The run is stuck: {_some(stuck)} never moved in at least one chain, so the draws say nothing about "
            "the posterior. Check that the step returns a new draw, or try another start."
        )
    if apart:
        found.append(
            f"The run has not converged: the chains disagree about {_some(apart)} (R-hat up to "
            f"{health[apart[0]].rhat:.3f}; it should be below {MOST_RHAT}). Try a longer burn-in and more draws. "
            "If that doesn't help, look for several modes, swapped labels or an improper posterior."
        )
    if late := [name for name in moving if moving[name].late and name not in apart]:
        found.append(
            f"The run had not converged when the burn-in ended: in some chain, the first draws of {_some(late)} are "
            "far from all the rest, and they bias its estimates. Try a longer burn-in, or another start."
        )
    if slow:
        found.append(
            f"There are too few effective draws of {_some(slow)} (ESS down to {health[slow[0]].ess:.0f}; aim for "
            f"{LEAST_ESS}). {advice(slow[0])}"
        )
    return found


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
