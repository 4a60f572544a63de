"""Layer 2: a conditional's draws must match its own mean, variance and CDF."""

import contextlib
import itertools
import math

import numpy as np

from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import Subject
from gibbs.comparison.target import Claim
from gibbs.distributions import Distribution
from gibbs.distributions.frozen import Frozen
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.state import State
from gibbs.types import Floats

DRAWS = 1500
MOST_Z = 8  # generous, since the statistics are skewed; under normality it has a chance of 1e-15


def check_moments(subject: Subject, update: Update, states: list[State], alpha: float) -> None:
    """Raise Fault unless the draws follow the distribution that the step returns."""
    if not update.conditional:
        raise NotChecked("The step has no density.")
    items = []
    for values in states:
        with contextlib.suppress(Exception):  # the exact layer reports a step that raises
            d = Claim(subject, update, values).d
            position = int(subject.rng.integers(int(np.prod(d.size or ()))))
            items.append(next(itertools.islice(d.items(), position, None)) if d.size and d.parameters else d)
        if len(items) == 2:
            break
    if not any([_compare(d, subject.rng, alpha / 2) for d in items]):  # noqa: C419 (test every item)
        raise NotChecked("The distribution has no CDF or moments to compare with.")


def _compare(d: Distribution, rng: np.random.Generator, alpha: float) -> bool:
    """Gives whether there was anything to compare."""
    count = max(50, min(DRAWS, 100_000 // int(np.prod(d.draw_shape))))
    count = 50 if isinstance(d, Frozen) else count  # some of SciPy's CDFs take a quadrature each
    x, compared = d.draw(rng, np.empty((count, *d.draw_shape))), False
    with contextlib.suppress(GibbsError):  # if there is no CDF
        blur = 1 if d.discrete else 1e-290 + 1e-15 * np.abs(x)  # a draw stands for all that round to it
        low, high = d.cdf(x - blur), d.cdf(x + blur * (not d.discrete))
        u = np.sort(np.ravel(low + (high - low) * rng.random(x.shape)))
        distance = np.abs(u - (np.arange(len(u)) + 0.5) / len(u)).max()
        if distance > math.sqrt(math.log(2 / alpha) / (2 * len(u))):  # the Dvoretzky-Kiefer-Wolfowitz bound
            raise Fault(f"The draws from {d} don't follow its CDF.")
        compared = True
    mean, variance = getattr(d, "mean", np.nan), getattr(d, "variance", np.nan)
    if not np.all(np.isfinite(mean + variance)):
        return compared
    errors = x - mean
    rounding = 1e-9 * np.abs(mean) + 1e-150
    if np.any(np.abs(errors.mean(axis=0)) > MOST_Z * np.sqrt(np.maximum(variance, _var(errors)) / count) + rounding):
        raise Fault(f"The draws from {d} don't have its mean.")
    excess, margin = (errors**2).mean(axis=0) - variance, MOST_Z * np.sqrt(_var(errors**2) / count) + rounding**2
    # A heavy tail can hold variance that no draw shows, so too little counts only if many draws show a light one.
    light = (
        (_var(errors**2) < 4 * _var(errors) ** 2)
        & (not d.discrete and count == DRAWS)
        & (np.sqrt(variance) > 1e3 * rounding)
    )
    if np.any((excess > margin + 1e-3 * variance) | (light & (excess < -margin - 0.05 * variance))):
        raise Fault(f"The draws from {d} don't have its variance.")
    return True


def _var(x: Floats) -> Floats:
    return x.var(axis=0)
