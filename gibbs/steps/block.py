"""`Block`: correlated continuous variables, moved together once the burn-in has learnt their mean and covariance.

The variables are written as one point with no bounds, centre + root @ u, so that u is roughly standard normal. The
burn-in slice samples each element of u in turn, and fits the centre and the root again from time to time. After it,
all of u moves at once, by elliptical slice sampling about a t distribution: Nishihara, Murray and Adams (2014),
"Parallel MCMC with generalized elliptical slice sampling", JMLR 15.
"""

import math
from collections.abc import Callable

import numpy as np

from gibbs.distributions.matrices import factor, invert_lower, times
from gibbs.engine.update import Update
from gibbs.model.density import Given
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.steps.charts import coordinates
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.densities import reads_only_data, stable_density
from gibbs.steps.named import as_result
from gibbs.steps.slice import Slice
from gibbs.types import Floats, Rng

DF, DF_APART = 8.0, 4.0  # of the t distribution, whose tails should be the heavier
WIDTH = 3.0  # of a slice along one axis
FITS = (20, 40, 60, 80, 100, 300, 900, 2700, 8100, 24300)  # after these sweeps, from those since the fit before
# In a step's memory. After the centre come the root, its inverse, sums of (1, u) times u, the last u and its height.
TUNED, CENTRE = 0, 1
NOWHERE = 1e100  # as the last u


class Block(Collapsing):
    """Update correlated continuous variables together from the joint. It learns their covariance during burn-in."""

    def moving(self, graph: Graph) -> Update:
        density, given = stable_density(graph, self.variables)
        d, points, to_values = coordinates(graph, self.variables, repr(self))

        def log_f(point: Floats, given: Given) -> float:
            values, log_jacobian = to_values(point)
            return density(values, given) + log_jacobian

        move, finish = mover(log_f, reads_only_data(graph, given)), as_result(len(self.variables))

        def update(rng: Rng, points: tuple[Floats, ...], given: Given, memory: Floats, tuning: bool) -> object:
            return finish(to_values(move(rng, np.concatenate(points), given, memory, tuning))[0])

        return Update(update, ("rng", points, given), memory=untuned(d), cost=250 + 100 * d)


def untuned(d: int) -> Floats:
    """The memory for a point of this many numbers."""
    return np.concatenate(
        [np.zeros(1 + d), np.eye(d).ravel(), np.eye(d).ravel(), np.zeros(d + d * d), np.full(d + 1, NOWHERE)]
    )


def mover(log_f: Callable[..., float], unchanging: bool = False) -> Function:
    """The function that moves a point under log_f(point, given), which it evaluates last where the point ends.

    If the density is `unchanging`, the height at the start is the one that the last move ended with.
    """
    slice_move: Function = Slice.move

    def on_line(t: float, held: tuple[Floats, Floats, Given]) -> float:
        return log_f(held[0] + t * held[1], held[2])

    def move(rng: Rng, point: Floats, given: Given, memory: Floats, tuning: bool) -> Floats:
        d, sweeps = len(point), memory[TUNED]
        table = memory[CENTRE : CENTRE + (2 + 3 * d) * d].reshape((-1, d))
        centre, root, inverse = table[0], table[1 : 1 + d], table[1 + d : 1 + 2 * d]
        u, last = times(inverse, point - centre), memory[CENTRE + table.size : CENTRE + table.size + d + 1]
        height = last[d] if unchanging and np.sum((u - last[:d]) ** 2) < 1e-20 else log_f(point, given)
        if sweeps < FITS[0] or (tuning and (sweeps < 100 or sweeps % 10 == 0)):
            for i in range(d):
                t, height = slice_move(on_line, (point, root[:, i], given), 0.0, height, WIDTH, rng, None, tuning)
                point = point + t * root[:, i]
        else:
            # A t is a normal with a random variance. Draw that, and a second point v, which with u makes an ellipse.
            # Half the time each element has its own variance, which finds the way back from one long tail.
            apart = d > 1 and rng.random() < 0.5
            v, shared = rng.standard_normal(d), (DF + np.sum(u * u)) / 2 / rng.standard_gamma((DF + d) / 2)
            for i in range(d):
                v[i] *= math.sqrt(
                    (DF_APART + u[i] ** 2) / 2 / rng.standard_gamma((DF_APART + 1) / 2) if apart else shared
                )
            y = height - _log_t(u, apart) - rng.standard_exponential()
            angle = 2 * math.pi * rng.random()
            left, right = angle - 2 * math.pi, angle
            for _ in range(100):  # draw from the ellipse, and shrink the arc towards u after each miss
                u1 = u * math.cos(angle) + v * math.sin(angle)
                point1 = centre + times(root, u1)
                height = log_f(point1, given)
                if height - _log_t(u1, apart) > y:
                    point, last[d] = point1, height
                    np.copyto(last[:d], u1)
                    break
                left, right = (angle, right) if angle < 0 else (left, angle)
                angle = left + (right - left) * rng.random()
        if tuning:
            memory[TUNED], last[0] = sweeps + 1, NOWHERE  # u may have a new meaning
            _learn(table, times(inverse, point - centre), sweeps + 1)
        return point

    return move


def _log_t(u: Floats, apart: bool) -> float:
    if apart:
        return -(DF_APART + 1) / 2 * float(np.sum(np.log1p(u * u / DF_APART)))
    return -(DF + len(u)) / 2 * math.log1p(np.sum(u * u) / DF)


def _learn(table: Floats, u: Floats, sweeps: float) -> None:
    """Add a draw to the sums; and when a fit is due, take their mean and covariance as the new standard."""
    d = len(u)
    centre, root, inverse, sums = table[0], table[1 : 1 + d], table[1 + d : 1 + 2 * d], table[1 + 2 * d :]
    for i in range(d):
        sums[0, i] += u[i]
        for j in range(d):
            sums[1 + i, j] += u[i] * u[j]
    if sweeps in FITS:
        n = sweeps * 2 / 3 if sweeps > 100 else 20.0
        mean, cov = sums[0] / n, np.empty((d, d))
        for i in range(d):
            for j in range(d):
                cov[i, j] = sums[1 + i, j] / n - mean[i] * mean[j]
            cov[i, i] *= 1 + (d / (n + d)) ** 3  # few draws say little about correlations
        lower = factor(cov)
        if lower[-1, -1] > 0:
            np.copyto(centre, centre + times(root, mean))
            np.copyto(root, np.vecdot(root[:, None], lower.T))
            np.copyto(inverse, invert_lower(root))
        sums.fill(0.0)
