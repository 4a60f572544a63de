"""Many one-dimensional sums and integrals at once. Each function maps an array of points to an array of logs."""

import itertools
from collections.abc import Callable
from math import inf

import numpy as np
import scipy

from gibbs.errors import GibbsError
from gibbs.types import Bools, Floats

Logs = Callable[[Floats], Floats]
NEGLIGIBLE = 18  # a term this far below the total, on the log scale
MOST_VALUES = 5000


class NoIntegral(GibbsError):
    """A sum or an integral can't be trusted. The message says why."""


def log_sum(prior: Callable[[int], Floats], likelihood: Callable[[int], Floats], lower: float, upper: float) -> Floats:
    """The sum of prior × likelihood over the whole numbers from `lower`, until neither has anything left to add."""
    if lower == -inf:
        raise NoIntegral("it has no least value")
    total = mass = np.array(-inf)
    for k in range(int(lower), int(min(upper, lower + MOST_VALUES)) + 1):
        weight = prior(k)
        term = weight + likelihood(k)
        total = np.logaddexp(total, term)
        if upper > lower + 50:
            mass = np.logaddexp(mass, weight)
            if np.all((mass > -1e-7) & (term < total - NEGLIGIBLE)):
                return total
    if k < upper:
        raise NoIntegral(f"it has more than {MOST_VALUES:,} likely values")
    return total


def log_integral(f: Logs, lower: Floats, upper: Floats, start: Floats) -> Floats:
    """The integral of a smooth function between bounds. `start` holds points of the usual size."""
    below, above = np.isfinite(lower), np.isfinite(upper)
    if below.any() != below.all() or above.any() != above.all():
        raise NoIntegral("only some of its elements are bounded")
    if not (below.any() or above.any()):
        return _over_the_line(f, start, float(np.std(start) or np.abs(start).max() or 1))
    end, sign, both = (lower, 1, above.any()) if below.any() else (upper, -1, False)

    def on_the_line(u: Floats) -> Floats:  # u is the log of the distance from the end, or the log odds
        if both:
            jacobian = np.log(upper - lower) - np.abs(u) - 2 * np.log1p(np.exp(-np.abs(u)))
            return f(lower + (upper - lower) * scipy.special.expit(u)) + jacobian
        return f(end + sign * np.exp(u)) + u

    least, most = (
        np.where(end == 0, -150, np.log(np.abs(end) / (upper - lower if both else 1)) - 20),
        20 if both else 150,
    )

    def extended(u: Floats) -> Floats:  # where floating point gives out, the function goes on as a power
        inside = np.clip(u, least, most)
        height = on_the_line(inside)
        if np.any(beyond := u != inside):
            slope = height - on_the_line(inside - np.sign(u - inside))
            height = np.where(beyond & (height > -inf), height + slope * np.abs(u - inside), height)
        return height

    u = np.log(sign * (start - end)) - (np.log(upper - start) if both else 0)
    return _over_the_line(extended, np.clip(np.nan_to_num(u), least, most), 1.0)


def _peak(f: Logs, centre: Floats, scale: float) -> tuple[Floats, Floats, Floats]:
    """Newton's method, by differences: roughly the place, the width and the height of each peak."""
    height = f(centre)
    width, reach = np.full(height.shape, scale / 2), np.full(height.shape, 3 * scale)
    for _ in range(60):
        left, right = f(centre - width), f(centre + width)
        bend, rise = 2 * height - left - right, (right - left) / 2
        found = (0.1 < bend) & (bend < 4) & (np.abs(rise) < np.sqrt(bend))
        if np.all(found | (height == -inf)):
            break
        step = np.nan_to_num(np.clip(np.where(bend > 0, width * rise / bend, np.sign(rise) * reach), -reach, reach))
        trial = f(centre + step)
        better = trial > height
        centre, height = np.where(better, centre + step, centre), np.where(better, trial, height)
        reach = np.where(better, np.maximum(reach, 2 * np.abs(step)), np.maximum(np.abs(step), width) / 2)
        width = width * np.where(bend > 0, np.clip(bend**-0.5, 0.1, 3), 2)
    return centre, width, height


def _over_the_line(f: Logs, start: Floats, scale: float) -> Floats:
    """The trapezoid rule, on nodes that spread out from the peak, with the step halved until it makes no difference."""
    centre, width, height = _peak(f, start, scale)

    def sum_from(first: float, step: float) -> Floats:
        total = np.zeros(height.shape)
        for side in (1, -1):
            going = height > -inf
            for t in itertools.count(first, step):
                if not going.any():
                    break
                if t > 40:
                    raise NoIntegral("its tails are too long")
                node = centre + going * (side * 2 * np.sinh(t / 2)) * width
                term = np.where(going, np.exp(f(node) - height) * np.cosh(t / 2), 0)
                total, going = total + term, term > np.exp(-NEGLIGIBLE)
        return total

    step = 1.0
    total = 1 + sum_from(step, step)
    while step > 0.02:
        between, step = sum_from(step / 2, step), step / 2
        settled, total = np.all((np.abs(between - total) < 2e-3 * total) | (height == -inf)), total + between
        if settled:
            return height + np.log(total * step * width)
    raise NoIntegral("the likelihood is not smooth in it")


def interval(allowed: Callable[[Floats], Bools], tries: list[Floats], lower: Floats, upper: Floats) -> list[Floats]:
    """The ends of the interval that is allowed, by bisection from the first of the `tries` that lies in it."""
    inside, found = tries[0], allowed(tries[0])
    for other in tries[1:]:
        if found.all():
            break
        inside, found = np.where(found, inside, other), found | allowed(other)
    if not found.all():
        raise NoIntegral("at some draws, no value of it was found that gives the data")
    span, ends = 100 * (np.ptp(tries) or 1.0) + np.abs(inside) * 1e-6, []
    for far, bound in ((np.maximum(inside - span, lower), lower), (np.minimum(inside + span, upper), upper)):
        near, endless = inside, allowed(far)
        for _ in range(0 if endless.all() else 42):
            fits = allowed(middle := (near + far) / 2)
            near, far = np.where(fits, middle, near), np.where(fits, far, middle)
        ends.append(np.where(endless, bound, near))
    return ends
