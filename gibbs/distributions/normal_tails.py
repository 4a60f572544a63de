"""Truncated normal draws, by rejection.

Near the centre, the curve exp(-z²/2) is covered by strips of equal area (Chopin 2011), so that one uniform
number nearly always gives both a strip and a point in it. Far out, the proposals are Robert's (1995).
"""

import math

import numpy as np

STRIPS_PER_UNIT = 256  # each strip has area 1/256


def _edges() -> list[float]:
    """From 0 outwards, until one more strip's area covers all that is left."""
    edges = [0.0, 1 / STRIPS_PER_UNIT]
    while (height := math.exp(-(edges[-1] ** 2) / 2)) / edges[-1] > 1 / STRIPS_PER_UNIT:
        edges.append(edges[-1] + 1 / (STRIPS_PER_UNIT * height))
    return [-edge for edge in edges[:0:-1]] + edges


EDGES = np.array(_edges())
END = float(EDGES[-1])
# Strip 0 and the last are the two tails. Strip i runs from LEFT[i] for WIDTH[i], and a share SURE[i] of its
# height lies wholly under the curve.
LEFT, WIDTH = np.r_[0.0, EDGES[:-1], 0.0], np.r_[0.0, np.diff(EDGES), 0.0]
SURE = np.r_[0.0, np.exp(-np.abs(np.diff(EDGES**2)) / 2), 0.0]
STRETCH = WIDTH / np.where(SURE > 0, SURE, 1)
STRIP_AT = np.searchsorted(EDGES, np.arange(-4, 4.1, 1 / STRIPS_PER_UNIT), side="right").astype(np.int16)


def normal_between(rng: np.random.Generator, mean: float, sd: float, lower: float, upper: float) -> float:
    """A draw of N(mean, sd²) given lower ≤ X ≤ upper."""
    a, b = (lower - mean) * (1 / sd), (upper - mean) * (1 / sd)
    if not ((a < 2) & (b > -2) & (b - a > 0.25)):
        return _far_or_narrow(rng, mean, sd, lower, upper)
    first = int(STRIP_AT[int((max(a, -4.0) + 4) * STRIPS_PER_UNIT)])
    last = int(STRIP_AT[int((min(b, 4.0) + 4) * STRIPS_PER_UNIT) + 1])
    while True:
        place = (last + 1 - first) * rng.random()
        strip, height = first + int(place), place - int(place)
        z = LEFT[strip] + height * STRETCH[strip] if height < SURE[strip] else _near_the_curve(rng, strip, height)
        x = mean + sd * z
        if lower <= x <= upper:
            return float(x)


def _near_the_curve(rng: np.random.Generator, strip: int, height: float) -> float:
    """A point of the strip at this share of its height, or NaN if that is above the curve."""
    if WIDTH[strip] > 0:
        z = LEFT[strip] + WIDTH[strip] * rng.random()
        return float(z) if height < STRIPS_PER_UNIT * WIDTH[strip] * math.exp(-z * z / 2) else math.nan
    excess = rng.standard_exponential() / END
    if height < STRIPS_PER_UNIT / END * math.exp(-(END**2 + excess**2) / 2):
        return END + excess if strip else -END - excess
    return math.nan


def _far_or_narrow(rng: np.random.Generator, mean: float, sd: float, lower: float, upper: float) -> float:
    mirrored = lower - mean < mean - upper  # then work down from the upper end
    a, width = max(lower - mean, mean - upper) / sd, (upper - lower) / sd
    offset = 2 / (a + math.hypot(a, 2))
    while True:
        if a < 0 or width * (2 * a + width) < 2:  # nearly flat: a uniform proposal
            excess = width * rng.random()
            cost = (min(a, 0.0) + excess) * (a + max(a, 0.0) + excess)
        else:  # an exponential proposal, with rate 1 / offset
            excess = rng.standard_exponential() * offset
            cost = (excess - offset) ** 2
        if excess <= width and 2 * rng.standard_exponential() >= cost:
            return min(max(upper - sd * excess if mirrored else lower + sd * excess, lower), upper)
