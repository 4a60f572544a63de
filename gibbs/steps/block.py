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
from gibbs.errors import GibbsError
from gibbs.model.density import Given, conditional_density
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.steps.charts import chart_of, joined
from gibbs.steps.named import JointStep
from gibbs.steps.slice import Slice
from gibbs.types import Floats, Rng

DF = 8.0  # of the t distribution, whose tails should be the heavier
WIDTH = 3.0  # of a slice along one axis
FITS = (20, 40, 60, 80, 100, 300, 900, 2700, 8100, 24300)  # after these sweeps, from those since the fit before


class Block(JointStep):
    """Update correlated continuous variables together from the joint. It learns their covariance during burn-in."""

    def bind(self, graph: Graph) -> Update:
        density, given = conditional_density(graph, self.variables)
        for name in self.variables:
            if name in graph.missing or graph.distribution(name).discrete:
                raise GibbsError(f'{self} moves only continuous parameters. Use Slice("{name}") for `{name}`.')
        charts = [chart_of(graph, name) for name in self.variables]
        points = tuple(
            Formula(chart.to_point, (name, "rng")) for name, chart in zip(self.variables, charts, strict=True)
        )
        d, to_values = sum(chart.size for chart in charts), joined(charts)
        finish: Function = (lambda point: to_values(point)[0]) if charts[1:] else lambda point: to_values(point)[0][0]

        def log_f(point: Floats, given: Given) -> float:
            values, log_jacobian = to_values(point)
            return density(values, given) + log_jacobian

        # Its rows: the count of tuning sweeps; the centre; the root; its inverse; and sums of (1, u) times u.
        memory = np.vstack([np.zeros((2, d)), np.eye(d), np.eye(d), np.zeros((d + 1, d))])
        return Update(_update(log_f, finish), ("rng", points, given), memory=memory, cost=250 + 100 * d)


def _update(log_f: Callable[[Floats, Given], float], finish: Function) -> Function:
    slice_move: Function = Slice.move

    def on_line(t: float, held: tuple[Floats, Floats, Given]) -> float:
        return log_f(held[0] + t * held[1], held[2])

    def update(rng: Rng, points: tuple[Floats, ...], given: Given, memory: Floats, tuning: bool) -> object:
        point, d = np.concatenate(points), memory.shape[1]
        centre, root, inverse = memory[1], memory[2 : 2 + d], memory[2 + d : 2 + 2 * d]
        height = log_f(point, given)
        if tuning or memory[0, 0] < FITS[0]:
            for i in range(d):
                t, height = slice_move(on_line, (point, root[:, i], given), 0.0, height, WIDTH, rng, None, tuning)
                point = point + t * root[:, i]
            if tuning:
                _learn(memory, times(inverse, point - centre))
            return finish(point)

        # A t is a normal with a random variance. Draw that, and a second point v, which with u makes an ellipse.
        u = times(inverse, point - centre)
        v = rng.standard_normal(d) * math.sqrt((DF + np.sum(u * u)) / 2 / rng.standard_gamma((DF + d) / 2))
        y = height - _log_t(u) - rng.standard_exponential()
        angle = 2 * math.pi * rng.random()
        left, right = angle - 2 * math.pi, angle
        for _ in range(100):  # draw from the ellipse, and shrink the arc towards u after each miss
            u1 = u * math.cos(angle) + v * math.sin(angle)
            point1 = centre + times(root, u1)
            if log_f(point1, given) - _log_t(u1) > y:
                return finish(point1)
            left, right = (angle, right) if angle < 0 else (left, angle)
            angle = left + (right - left) * rng.random()
        return finish(point)

    return update


def _log_t(u: Floats) -> float:
    return -(DF + len(u)) / 2 * math.log1p(np.sum(u * u) / DF)


def _learn(memory: Floats, u: Floats) -> None:
    """Add a draw to the sums; and when a fit is due, take their mean and covariance as the new standard."""
    d = len(u)
    centre, root, inverse, sums = memory[1], memory[2 : 2 + d], memory[2 + d : 2 + 2 * d], memory[2 + 2 * d :]
    memory[0, 0] += 1
    for i in range(d):
        sums[0, i] += u[i]
        for j in range(d):
            sums[1 + i, j] += u[i] * u[j]
    if memory[0, 0] in FITS:
        n = max(20.0, memory[0, 0] * 2 / 3 * (memory[0, 0] > 100))
        mean = sums[0] / n
        cov = sums[1:] / n - np.outer(mean, mean)
        lower = factor(cov + np.eye(d) * cov * (d / (n + d)) ** 3)  # few draws say little about correlations
        if lower[-1, -1] > 0:
            centre += times(root, mean)
            root[:] = root @ lower
            inverse[:] = invert_lower(root)
        sums[:] = 0.0
