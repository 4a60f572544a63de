"""Whether a run can be trusted, in plain words."""

from typing import Any, NamedTuple

import numpy as np

from gibbs.decision import diagnostics

MOST_RHAT = 1.01
LEAST_ESS = 400


class Health(NamedTuple):
    """The diagnostics of one series of draws."""

    ess: float
    rhat: float
    stuck: bool


def examine(x: Any, may_be_constant: bool) -> Health:
    """Diagnose draws of shape (chains, draws). A certain discrete value is constant without being stuck."""
    still = x.min(axis=1) == x.max(axis=1)
    stuck = x.shape[1] >= diagnostics.LEAST_DRAWS and bool(still.any()) and not may_be_constant
    if still.all():  # R-hat divides by the variance within chains
        return Health(np.nan, np.nan if x.min() == x.max() else np.inf, stuck)
    return Health(*diagnostics.ess_and_rhat(x), stuck)


def problems(health: dict[str, Health], draws: int) -> list[str]:
    """What is wrong with these series, and what to try."""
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
    if slow:
        found.append(
            f"There are too few effective draws of {_some(slow)} (ESS down to {health[slow[0]].ess:.0f}; aim for "
            f"{LEAST_ESS}). Try more draws, or update correlated variables together as a block."
        )
    return found


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
