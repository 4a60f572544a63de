"""Slice and Metropolis moves. Each moves a vector of independent points, given their log densities.

They are written as loops, and built around the density, so that they compile well.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Rng = np.random.Generator
Densities = Callable[[Any, Any, Any], None]  # (points, out, job): writes the log density of each point into `out`
# (rng, points, new, heights, scales, sweeps tuned or -1, job): fills `new`, and keeps `heights`, the log densities
Mover = Callable[[Rng, Any, Any, Any, Any, float, Any], None]


def slice_move(densities: Densities) -> Mover:
    """Slice sampling with stepping out and shrinking (Neal 2003, figures 3 and 5)."""

    def move(rng: Rng, points: Any, new: Any, heights: Any, widths: Any, tuned: float, job: Any) -> None:
        n, most = len(points), 50 if tuned >= 0 else 1000  # steps out; a heavy tail needs many
        room = np.empty((7, n))
        ends, steps, level, height, settled = room[:2], room[2:4], room[4], room[5], room[6]
        for i in range(n):
            level[i] = heights[i] - rng.standard_exponential()
            ends[0, i] = points[i] - widths[i] * rng.random()
            ends[1, i] = ends[0, i] + widths[i]
            steps[0, i] = math.floor(most * rng.random())
            steps[1, i], settled[i] = most - 1 - steps[0, i], 0
        for side in range(2):
            growing = True
            while growing:
                growing = False
                densities(ends[side], height, job)
                for i in range(n):
                    if steps[side, i] > 0 and height[i] > level[i]:
                        ends[side, i] += (2 * side - 1) * widths[i]
                        steps[side, i] -= 1
                        growing = True
        remaining = n
        for attempt in range(200):
            for i in range(n):
                if not settled[i]:
                    new[i] = ends[0, i] + (ends[1, i] - ends[0, i]) * rng.random()
            densities(new, height, job)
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

    return move


def metropolis_move(densities: Densities) -> Mover:
    """A normal random walk, tuned towards accepting 44% of its proposals (Roberts and Rosenthal 2009)."""

    def move(rng: Rng, points: Any, new: Any, heights: Any, scales: Any, tuned: float, job: Any) -> None:
        for i in range(len(points)):
            new[i] = points[i] + scales[i] * rng.standard_normal()
        proposed = np.empty(len(points))
        densities(new, proposed, job)
        for i in range(len(points)):
            accepted = proposed[i] > heights[i] - rng.standard_exponential()
            if accepted:
                heights[i] = proposed[i]
            else:
                new[i] = points[i]
            if tuned >= 0:
                scales[i] *= math.exp((accepted - 0.44) * 3 / (tuned + 10) ** 0.6)

    return move
