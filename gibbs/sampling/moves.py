"""Slice and Metropolis moves. Each moves a vector of independent points, given their log densities.

They are written as loops, and built around the density, so that they compile well.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Rng = np.random.Generator
Densities = Callable[[Any, Any], Any]  # (points, job) to the log density of each point
# (rng, points, their log densities, scales, sweeps tuned or -1, job) to new points; it updates the log densities
Mover = Callable[[Rng, Any, Any, Any, float, Any], Any]


def slice_move(densities: Densities) -> Mover:
    """Slice sampling with stepping out and shrinking (Neal 2003, figures 3 and 5)."""

    def move(rng: Rng, points: Any, heights: Any, widths: Any, tuned: float, job: Any) -> Any:
        n = len(points)
        level, ends, steps = np.empty(n), np.empty((2, n)), np.empty((2, n))
        for i in range(n):
            level[i] = heights[i] - rng.standard_exponential()
            ends[0, i] = points[i] - widths[i] * rng.random()
            ends[1, i] = ends[0, i] + widths[i]
            steps[0, i] = math.floor(50 * rng.random())
            steps[1, i] = 49 - steps[0, i]
        for side in range(2):
            growing = True
            while growing:
                growing, height = False, densities(ends[side], job)
                for i in range(n):
                    if steps[side, i] > 0 and height[i] > level[i]:
                        ends[side, i] += (2 * side - 1) * widths[i]
                        steps[side, i] -= 1
                        growing = True
        new, settled, remaining = points.copy(), steps[0], n
        for i in range(n):
            settled[i] = 0
        for attempt in range(200):
            for i in range(n):
                if not settled[i]:
                    new[i] = ends[0, i] + (ends[1, i] - ends[0, i]) * rng.random()
            height = densities(new, job)
            for i in range(n):
                if settled[i]:
                    continue
                if height[i] > level[i]:
                    settled[i], remaining, heights[i] = 1, remaining - 1, height[i]
                    if tuned >= 0:
                        widths[i] += (4 * abs(new[i] - points[i]) - widths[i]) / min(tuned + 2, 30)
                elif attempt == 199:
                    new[i] = points[i]
                elif level[i] > -math.inf:
                    ends[int(new[i] > points[i]), i] = new[i]
                else:  # from an impossible start, search ever wider
                    reach = math.exp(attempt / 10)
                    ends[0, i], ends[1, i] = points[i] - reach, points[i] + reach
            if remaining == 0:
                break
        return new

    return move


def metropolis_move(densities: Densities) -> Mover:
    """A normal random walk, tuned towards accepting 44% of its proposals (Roberts and Rosenthal 2009)."""

    def move(rng: Rng, points: Any, heights: Any, scales: Any, tuned: float, job: Any) -> Any:
        new = points.copy()
        for i in range(len(points)):
            new[i] += scales[i] * rng.standard_normal()
        proposed = densities(new, job)
        for i in range(len(points)):
            accepted = proposed[i] > heights[i] - rng.standard_exponential()
            if accepted:
                heights[i] = proposed[i]
            else:
                new[i] = points[i]
            if tuned >= 0:
                scales[i] *= math.exp((accepted - 0.44) * 3 / (tuned + 10) ** 0.6)
        return new

    return move
