"""Time a sweep beside a hand-written Numba loop of the same sampler:  python benchmarks/by_hand.py [MODEL ...]

Each loop fills `out` with the model's top-level parameters. It checks nothing, and has the priors written in.
"""

import math
import sys
import timeit

import numpy as np
from cases import CASES
from numba import njit

import gibbs
from gibbs.decision import diagnostics


@njit
def visitors(rng, out, y):
    lam, total, days = 0.5, y.sum(), 7 * len(y)
    for i in range(len(out)):
        theta = rng.standard_gamma(total + 1.0) / (lam + days)
        lam = rng.standard_gamma(3.0) / (theta + 4)
        out[i, 0], out[i, 1], out[i, 2] = theta, lam, rng.poisson(7 * theta)


@njit
def density(u, beta, theta):
    """Of the pumps' u = log alpha."""
    alpha = math.exp(u)
    total = u - alpha + len(theta) * (alpha * math.log(beta) - math.lgamma(alpha))
    for rate in theta:
        total += (alpha - 1) * math.log(rate)
    return total


@njit
def pumps(rng, out, y, t):
    u, beta, theta = 0.0, 1.0, np.ones(len(y))
    for i in range(len(out)):
        alpha = math.exp(u)
        for j in range(len(y)):
            theta[j] = rng.standard_gamma(alpha + y[j]) / (beta + t[j])
        beta = rng.standard_gamma(0.1 + len(y) * alpha) / (1 + theta.sum())
        level, left = density(u, beta, theta) - rng.standard_exponential(), u - rng.random()
        right = left + 1
        while density(left, beta, theta) > level:
            left -= 1
        while density(right, beta, theta) > level:
            right += 1
        while True:
            new = left + (right - left) * rng.random()
            if density(new, beta, theta) > level:
                break
            left, right = (new, right) if new < u else (left, new)
        u = new
        out[i, 0], out[i, 1] = math.exp(u), beta


@njit
def changepoint(rng, out, y):
    n, totals, k = len(y), np.cumsum(y), len(y) // 2
    weights = np.empty(n - 1)
    for i in range(len(out)):
        early = rng.standard_gamma(0.5 + totals[k - 1]) / (0.5 + k)
        late = rng.standard_gamma(0.5 + totals[-1] - totals[k - 1]) / (0.5 + n - k)
        slope, running = math.log(early / late), 0.0
        for j in range(n - 1):
            weights[j] = totals[j] * slope - (j + 1) * (early - late)
        top = weights.max()
        for j in range(n - 1):
            running += math.exp(weights[j] - top)
            weights[j] = running
        k = 1 + np.searchsorted(weights, running * rng.random())
        out[i, 0], out[i, 1], out[i, 2] = early, late, k


@njit
def mixture(rng, out, y):
    w, mu, tau, z = np.full(2, 0.5), np.array([50.0, 80.0]), np.full(2, 0.03), np.zeros(len(y), np.int64)
    for i in range(len(out)):
        counts, totals, squares, heights = np.zeros(2), np.zeros(2), np.zeros(2), w * np.sqrt(tau)
        for j in range(len(y)):
            first = heights[0] * math.exp(-tau[0] / 2 * (y[j] - mu[0]) ** 2)
            second = heights[1] * math.exp(-tau[1] / 2 * (y[j] - mu[1]) ** 2)
            z[j] = rng.random() * (first + second) > first
            counts[z[j]] += 1
            totals[z[j]] += y[j]
        w[0] = rng.beta(1 + counts[0], 1 + counts[1])
        w[1] = 1 - w[0]
        for k in range(2):
            precision = 1 / 400 + counts[k] * tau[k]
            mu[k] = (70 / 400 + tau[k] * totals[k]) / precision + rng.standard_normal() / math.sqrt(precision)
        for j in range(len(y)):
            squares[z[j]] += (y[j] - mu[z[j]]) ** 2
        for k in range(2):
            tau[k] = rng.standard_gamma(2 + counts[k] / 2) / (50 + squares[k] / 2)
            out[i, k], out[i, 2 + k], out[i, 4 + k] = mu[k], tau[k] ** -0.5, w[k]


@njit
def normal_from(rng, lower, potential):
    """A draw whose precision is lower @ lower.T."""
    x = potential.copy()
    for j in range(len(x)):
        for m in range(j):
            x[j] -= lower[j, m] * x[m]
        x[j] /= lower[j, j]
    for j in range(len(x) - 1, -1, -1):
        x[j] += rng.standard_normal()
        for m in range(j + 1, len(x)):
            x[j] -= lower[m, j] * x[m]
        x[j] /= lower[j, j]
    return x


@njit
def regression(rng, out, y, x):
    xtx, xty, prior, tau = x.T @ x, x.T @ y, np.eye(x.shape[1]) / 100, 1.0
    for i in range(len(out)):
        beta = normal_from(rng, np.linalg.cholesky(tau * xtx + prior), tau * xty)
        residuals = y - x @ beta
        tau = rng.standard_gamma(1 + len(y) / 2) / (1 + residuals @ residuals / 2)
        out[i, :-1], out[i, -1] = beta, tau


@njit
def normal_above(rng, bound):
    """Robert's (1995) method."""
    rate = (bound + math.sqrt(bound**2 + 4)) / 2
    while True:
        z = rng.standard_normal() if bound < 0 else bound + rng.standard_exponential() / rate
        if z > bound and (bound < 0 or 2 * rng.standard_exponential() > (z - rate) ** 2):
            return z


@njit
def probit(rng, out, y, x):
    lower, beta = np.linalg.cholesky(x.T @ x + np.eye(x.shape[1]) / 25), np.zeros(x.shape[1])
    for i in range(len(out)):
        z = x @ beta
        for j in range(len(y)):
            sign = 2 * y[j] - 1
            z[j] += sign * normal_above(rng, -sign * z[j])
        out[i] = beta = normal_from(rng, lower, x.T @ z)


@njit
def hierarchical(rng, out, y, g):
    group = g - 1
    sizes, totals = np.bincount(group), np.bincount(group, y)
    theta, mu, between, within = np.zeros(len(sizes)), 0.0, 1.0, 1.0
    for i in range(len(out)):
        for j in range(len(theta)):
            precision = between + within * sizes[j]
            theta[j] = (between * mu + within * totals[j]) / precision + rng.standard_normal() / np.sqrt(precision)
        precision = 1e-4 + len(theta) * between
        mu = between * theta.sum() / precision + rng.standard_normal() / np.sqrt(precision)
        spread = noise = 0.0
        for j in range(len(theta)):
            spread += (theta[j] - mu) ** 2
        for k in range(len(y)):
            noise += (y[k] - theta[group[k]]) ** 2
        between = rng.standard_gamma(1 + len(theta) / 2) / (1 + spread / 2)
        within = rng.standard_gamma(1 + len(y) / 2) / (1 + noise / 2)
        out[i, 0], out[i, 1], out[i, 2] = mu, between, within


def compare(name: str) -> str:
    """A row of the table, once the two agree on every mean."""
    case, rng = CASES[name], np.random.default_rng(0)

    def ours():
        return gibbs.sample(case.model, draws=case.draws, chains=1, keep=case.keep, compile=True, rng=1)

    def by_hand():
        out = np.empty((1000 + case.draws, drawn.shape[1]))
        globals()[name](rng, out, **case.data())
        return out[1000:]

    posterior = ours()
    drawn = np.column_stack([posterior[variable][0] for variable in case.keep])
    for a, b in zip(drawn.T[:, None, :200_000], by_hand().T[:, None, :200_000], strict=True):
        if abs(a.mean() - b.mean()) > 5 * np.hypot(diagnostics.mcse(a), diagnostics.mcse(b)):
            sys.exit(f"The loop for {name} disagrees with gibbs: a mean is {b.mean()}, not {a.mean()}.")
    mine, theirs = (min(timeit.repeat(run, number=1, repeat=3)) / case.draws * 1e6 for run in (ours, by_hand))
    return f"| {name} | {mine:.2f} | {theirs:.2f} | {mine / theirs:.2f} |"


if __name__ == "__main__":
    print("| Model | gibbs, µs a sweep | By hand | gibbs ÷ by hand |\n|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        print(compare(name), flush=True)
