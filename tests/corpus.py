"""Samplers with one planted fault each, and correct ones that might be mistaken for faulty."""

import math

import gibbs_models as gallery
import numpy as np
from gibbs_models.ising import each_pixel_in_turn
from helpers import Store, model_of
from scipy import special, stats

import gibbs
from gibbs import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Conditional,
    Dirichlet,
    Draw,
    Exponential,
    Flat,
    Gamma,
    InverseGamma,
    InverseWishart,
    Joint,
    Metropolis,
    MultivariateNormal,
    Normal,
    Poisson,
    Reciprocal,
    Shifted,
    Slice,
    Truncated,
    Uniform,
)


def having(model, *steps):
    """The model, with these steps in place of its own for the same variables."""
    conditionals = list(model.conditionals)
    for step in steps:
        first = next(i for i, old in enumerate(conditionals) if set(old.variables) & set(step.variables))
        kept = [old for old in conditionals if not set(old.variables) & set(step.variables)]
        conditionals = [*kept[:first], step, *kept[first:]]
    namespace = {"conditionals": conditionals, "__module__": __name__}
    return type(type(model).__name__, (type(model),), namespace)(**dict(model))


RNG = np.random.default_rng(0)
X = np.column_stack([np.linspace(0, 2, 12), np.linspace(0, 2, 12) ** 2])
STORE, MIDGE, PAIR, PUMPS = Store(), gallery.Midge(), gallery.BivariateNormal(), gallery.Pumps()
SCHOOLS, COAL, LIVES, APPLES = gallery.Schools(), gallery.ChangePoint(), gallery.Lifetimes(), gallery.Multivariate()
LINE = gallery.Regression(x=X, y=X @ [1, -1] + RNG.normal(size=12), sd0=2)
PROBIT = gallery.Probit(x=X[:, :1], y=[0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1, 1])
MIXTURE = gallery.Mixture(y=[52, 55, 79, 83, 80, 60, 77, 85], components=3)
GROUPS = gallery.Hierarchical(y=RNG.normal(5, 2, 9), group=[0, 0, 0, 0, 1, 1, 1, 2, 3], sd0=3, mu0=2)
ISING = gallery.Ising(image=RNG.random((4, 4)) < 0.5, coupling=0.6)
Y = np.array([2.1, 0.4, 3.3, 1.8, 2.9, 1.1])
JEFFREYS = model_of(
    Joint(mu=lambda: Flat(), var=lambda: Reciprocal(), y=lambda mu, var: Normal(mean=mu, var=var)),
    [
        Conditional("mu", lambda y, var: Normal(mean=y.mean(), var=var / 6)),
        Conditional("var", lambda y, mu: InverseGamma(shape=3, scale=np.sum((y - mu) ** 2) / 2)),
    ],
    y=Y,
)
VAGUE = model_of(
    Joint(
        mu=lambda: Normal(mean=0, precision=1e-6),
        tau=lambda: Gamma(shape=0.001, rate=0.001),
        y=lambda mu, tau: Normal(mean=mu, precision=tau),
    ),
    [
        Conditional("mu", lambda y, tau: Normal(mean=tau * y.sum() / (6 * tau + 1e-6), precision=6 * tau + 1e-6)),
        Conditional("tau", lambda y, mu: Gamma(shape=3.001, rate=0.001 + np.sum((y - mu) ** 2) / 2)),
    ],
    y=Y,
)
EGGS = model_of(
    Joint(p=lambda: Beta(2, 3), n=lambda: Poisson(10), y=lambda n, p: Binomial(n, p)),
    [
        Conditional("n", lambda y, p: Shifted(Poisson(10 * (1 - p)), by=y)),
        Conditional("p", lambda y, n: Beta(2 + y, 3 + n - y)),
    ],
    y=7,
)
BOUNDED = model_of(
    Joint(mu=lambda: Uniform(0, 9), y=lambda mu: Normal(mean=mu, sd=1)),
    [Conditional("mu", lambda y: Truncated(Normal(mean=y, sd=1), lower=0, upper=9))],
    y=4.0,
)
CHAIN = model_of(
    Joint(a=lambda: Normal(mean=0, sd=1), b=lambda a: Normal(mean=a, sd=1), y=lambda b: Normal(mean=b, sd=1)),
    [
        Conditional("a", lambda y: Normal(mean=y / 3, var=2 / 3), integrates_out="b"),
        Conditional("b", lambda a, y: Normal(mean=(a + y) / 2, var=1 / 2)),
    ],
    y=2.0,
)
FLAT_LINE = model_of(
    Joint(beta=lambda: Flat(size=2), y=lambda x, beta: Normal(mean=x @ beta, sd=1)),
    [Conditional("beta", lambda x, y: MultivariateNormal(potential=x.T @ y, precision=x.T @ x))],
    x=X,
    y=LINE.y,
)


class Signs(gibbs.Model):
    signs: gibbs.Vector = [1, -1]
    agree = property(lambda self: np.ones(2))
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1),
        z=lambda mu: Normal(mean=mu, sd=1, size=2),
        agree=lambda z, signs: Bernoulli(z * signs > 0),
    )
    conditionals = [
        Conditional("z", lambda mu: Truncated(Normal(mean=mu, sd=1), lower=[0, -np.inf], upper=[np.inf, 0])),
        Conditional("mu", lambda z: Normal(mean=z.sum() / 3, precision=3)),
    ]


SIGNS = Signs()


def cholesky_draw(flip):
    def beta(tau, xtx, xty, sd0, rng):
        precision = tau * xtx + np.eye(3) / sd0**2
        root = np.linalg.cholesky(np.linalg.inv(precision))
        return np.linalg.solve(precision, tau * xty) + (root.T if flip else root) @ rng.standard_normal(3)

    return Draw("beta", beta)


def flat_cholesky_draw(flip):
    def beta(x, y, rng):
        lower = np.linalg.cholesky(x.T @ x)
        return np.linalg.lstsq(x, y)[0] + np.linalg.solve(lower if flip else lower.T, rng.standard_normal(2))

    return Draw("beta", beta)


def pair_block(stale):
    def both(x, y, rho, rng):
        new = rng.normal(rho * y, math.sqrt(1 - rho**2))
        return new, rng.normal(rho * (x if stale else new), math.sqrt(1 - rho**2))

    return Draw(("x", "y"), both)


def multiplicative_walk(hastings):
    def alpha(alpha, beta, theta, rng):
        def log_density(a):
            return -a + len(theta) * (a * np.log(beta) - special.gammaln(a)) + a * np.log(theta).sum()

        new = alpha * np.exp(0.6 * rng.normal())
        ratio = log_density(new) - log_density(alpha) + hastings * np.log(new / alpha)
        return new if np.log(rng.random()) < ratio else alpha

    return Draw("alpha", alpha)


def theta_by_loop(skip):
    def theta(theta, y, se, mu, tau2, rng):
        new, precision = theta.copy(), 1 / se**2 + 1 / tau2
        for j in range(len(y) - skip):
            new[j] = rng.normal((y[j] / se[j] ** 2 + mu / tau2) / precision[j], precision[j] ** -0.5)
        return new

    return Draw("theta", theta)


def naive_labels(y, w, mu, tau):
    return Categorical(p=w * stats.norm.pdf(y[:, None], mu, tau**-0.5))


def naive_change(y, early, late):
    k = np.arange(1, len(y))
    return Shifted(Categorical(p=np.exp(k * (late - early)) * (early / late) ** np.cumsum(y)[:-1]), by=1)


def means_by_averaging(y, z, counts, tau, mu0, sd0):
    averages = np.array([y[z == j].sum() for j in range(len(tau))]) / counts  # NaN for an empty component
    precision = 1 / sd0**2 + counts * tau
    return Normal(mean=(mu0 / sd0**2 + counts * tau * averages) / precision, precision=precision)


def group_means(totals, sizes, mu, tau_between, tau_within, slip):
    precision = tau_between + tau_within * sizes
    return Normal(mean=(tau_between * mu + tau_within * slip(totals)) / precision, precision=precision)


def ss(y, mu):
    return np.sum((y - mu) ** 2)


# ruff: noqa: E501 (one case a line)
# fmt: off
FAULTS = {
    "rate drops lam": (STORE, Conditional("theta", lambda week1, week2: Gamma(shape=week1 + week2 + 1, rate=14))),
    "shape off by 1": (STORE, Conditional("theta", lambda week1, week2, lam: Gamma(shape=week1 + week2, rate=lam + 14))),
    "rate as scale": (STORE, Conditional("lam", lambda theta: Gamma(shape=3, scale=theta + 4))),
    "prior shape only": (STORE, Conditional("lam", lambda theta: Gamma(shape=2, rate=theta + 4))),
    "days forgotten": (STORE, Conditional("week2", lambda theta: Poisson(theta))),
    "undeclared collapse": (STORE, Conditional("theta", lambda week1, lam: Gamma(shape=week1 + 1, rate=lam + 7))),
    "wrong collapse": (STORE, Conditional("theta", lambda week1: Gamma(shape=week1 + 1, rate=7), integrates_out="week2")),
    "wrong collapse over a parent": (CHAIN, Conditional("a", lambda y: Normal(mean=y / 2, var=1 / 2), integrates_out="b")),
    "wrong family": (STORE, Conditional("lam", lambda theta: Exponential(rate=theta + 4))),
    "scipy rate as loc": (STORE, Conditional("lam", lambda theta: stats.gamma(3, theta + 4))),
    "negative rate": (STORE, Conditional("lam", lambda theta: Gamma(shape=3, rate=4 - theta))),
    "draw drops lam": (STORE, Draw("theta", lambda week1, week2, rng: rng.gamma(week1 + week2 + 1, 1 / 14))),
    "draw ignores the data": (STORE, Draw("theta", lambda lam, rng: rng.exponential(1 / lam))),
    "draw takes rate for scale": (STORE, Draw("lam", lambda theta, rng: rng.gamma(3, theta + 4))),
    "draw returns the mean": (STORE, Draw("lam", lambda theta: 3 / (theta + 4))),
    "never moves": (STORE, Draw("week2", lambda week2: week2)),
    "variance as sd": (PAIR, Conditional("x", lambda y, rho: Normal(mean=rho * y, sd=1 - rho**2))),
    "sign of rho": (PAIR, Conditional("y", lambda x, rho: Normal(mean=-rho * x, var=1 - rho**2))),
    "uniform with the right moments": (PAIR, Draw("x", lambda y, rho, rng: rho * y + np.sqrt(3 - 3 * rho**2) * rng.uniform(-1, 1))),
    "stale value": (PAIR, pair_block(stale=True)),
    "shape off by a half": (MIDGE, Conditional("tau", lambda y, mu, a, b: Gamma(shape=a + (len(y) - 1) / 2, rate=b + ss(y, mu) / 2))),
    "squares about the mean": (MIDGE, Conditional("tau", lambda y, a, b: Gamma(shape=a + len(y) / 2, rate=b + ss(y, y.mean()) / 2))),
    "prior mean dropped": (MIDGE, Conditional("mu", lambda y, tau, sd0: Normal(mean=tau * y.sum() / (sd0**-2 + len(y) * tau), precision=sd0**-2 + len(y) * tau))),
    "vague prior dropped": (VAGUE, Conditional("tau", lambda y, mu: Gamma(shape=3, rate=ss(y, mu) / 2))),
    "vague draw lacks a half": (VAGUE, Draw("tau", lambda y, mu, rng: rng.gamma(2.501, 1 / (0.001 + ss(y, mu) / 2)))),
    "flat for reciprocal": (JEFFREYS, Conditional("var", lambda y, mu: InverseGamma(shape=2, scale=ss(y, mu) / 2))),
    "gamma for inverse gamma": (JEFFREYS, Conditional("var", lambda y, mu: Gamma(shape=3, rate=ss(y, mu) / 2))),
    "improper draw lacks a half": (JEFFREYS, Draw("var", lambda y, mu, rng: ss(y, mu) / rng.chisquare(5))),
    "improper draw too narrow": (JEFFREYS, Draw("mu", lambda y, var, rng: rng.normal(y.mean(), np.sqrt(var / 7)))),
    "improper never moves": (JEFFREYS, Draw("mu", lambda mu: mu)),
    "Jacobian forgotten": (SCHOOLS, Conditional("tau2", lambda theta, mu: InverseGamma(shape=3, scale=ss(theta, mu) / 2))),
    "loop stops early": (SCHOOLS, theta_by_loop(skip=1)),
    "wrong Cholesky factor": (LINE, cholesky_draw(flip=True)),
    "wrong Cholesky factor, flat prior": (FLAT_LINE, flat_cholesky_draw(flip=True)),
    "precision as covariance": (FLAT_LINE, Conditional("beta", lambda x, y: MultivariateNormal(mean=np.linalg.lstsq(x, y)[0], cov=x.T @ x))),
    "correlations dropped": (FLAT_LINE, Conditional("beta", lambda x, y: Normal(mean=np.linalg.lstsq(x, y)[0], precision=np.diag(x.T @ x)))),
    "no Hastings term": (PUMPS, multiplicative_walk(hastings=False)),
    "not conjugate": (PUMPS, Conditional("alpha", lambda theta: Gamma(shape=len(theta), rate=1 + theta.sum()))),
    "sum over the wrong axis": (PUMPS, Conditional("theta", lambda failures, time, alpha, beta: Gamma(shape=alpha + failures, rate=beta + time.sum()))),
    "wrong shape": (PUMPS, Conditional("theta", lambda alpha, beta: Gamma(shape=alpha, rate=beta))),
    "index off by one": (COAL, Conditional("early", lambda totals, k, a, b: Gamma(shape=a + totals[k], rate=b + k))),
    "counts from 0": (COAL, Conditional("k", lambda totals, early, late: gallery.changepoint.change_given_rates(totals, early, late).base)),
    "groups shifted": (GROUPS, Conditional("theta", lambda totals, sizes, mu, tau_between, tau_within: group_means(totals, sizes, mu, tau_between, tau_within, lambda t: np.roll(t, 1)))),
    "last group wrong": (GROUPS, Conditional("theta", lambda totals, sizes, mu, tau_between, tau_within: group_means(totals, sizes, mu, tau_between, tau_within, lambda t: t * [1, 1, 1, 1.01]))),
    "weights forgotten": (MIXTURE, Conditional("z", lambda y, mu, tau: Categorical(logits=np.log(tau) / 2 - tau / 2 * (y[:, None] - mu) ** 2))),
    "Dirichlet prior doubled": (MIXTURE, Conditional("w", lambda counts: Dirichlet(2 + counts))),
    "empty component": (MIXTURE, Conditional("mu", means_by_averaging)),
    "labels by argmax": (MIXTURE, Draw("z", lambda y, w, mu, tau: gallery.mixture.labels(y, w, mu, tau).p.argmax(axis=1))),
    "not truncated": (PROBIT, Conditional("z", lambda design, beta: Normal(mean=design @ beta, sd=1))),
    "wrong side": (PROBIT, Conditional("z", lambda design, beta, lower, upper: Truncated(Normal(mean=design @ beta, sd=1), -upper, -lower))),
    "absolute value for truncation": (PROBIT, Draw("z", lambda design, beta, y, rng: (2 * y - 1) * np.abs(rng.normal(design @ beta)))),
    "truncated too far": (LIVES, Conditional("hidden", lambda shape, rate, limits: Truncated(Gamma(shape=shape, rate=rate), lower=limits + 1))),
    "lifetimes have no memory": (LIVES, Draw("hidden", lambda shape, rate, limits, rng: limits + rng.gamma(shape, 1 / rate, len(limits)))),
    "far bound forgotten": (BOUNDED, Conditional("mu", lambda y: Truncated(Normal(mean=y, sd=1), lower=0))),
    "needless bound": (JEFFREYS, Conditional("mu", lambda y, var: Truncated(Normal(mean=y.mean(), var=var / 6), lower=-50))),
    "shift forgotten": (EGGS, Conditional("n", lambda p: Poisson(10 * (1 - p)))),
    "beta swapped": (EGGS, Conditional("p", lambda y, n: Beta(3 + n - y, 2 + y))),
    "degrees of freedom": (APPLES, Conditional("cov", lambda y, mu, spread: InverseWishart(df=3 + len(y), scale=spread**2 * np.eye(2) + (y - mu).T @ (y - mu)))),
    "Ising coupling doubled": (ISING, Draw("x", lambda x, image, coupling, noise, rng: each_pixel_in_turn(x, image, 2 * coupling, noise, rng))),
}

CORRECT = {
    "store": (STORE,),
    "collapsed": (STORE, Conditional("theta", lambda week1, lam: Gamma(shape=week1 + 1, scale=1 / (lam + 7)), integrates_out="week2")),
    "collapsed draw": (STORE, Draw("theta", lambda week1, lam, rng: rng.gamma(week1 + 1) / (lam + 7), integrates_out="week2")),
    "collapsed over a parent": (CHAIN,),
    "data copied in": (STORE, Conditional("theta", lambda week2, lam: Gamma(shape=501 + week2, rate=lam + 14))),
    "scipy": (STORE, Conditional("lam", lambda theta: stats.gamma(3, scale=1 / (theta + 4)))),
    "discrete draw": (STORE, Draw("week2", lambda theta, rng: rng.poisson(theta, 7).sum())),
    "general steps": (EGGS, Slice("n"), Metropolis("p")),
    "block": (PAIR, pair_block(stale=False)),
    "overrelaxed": (PAIR, Draw("x", lambda x, y, rho, rng: rho * y - 0.8 * (x - rho * y) + 0.6 * rng.normal(0, np.sqrt(1 - rho**2)))),
    "expanded squares": (MIDGE, Conditional("tau", lambda y, mu, a, b: Gamma(shape=a + len(y) / 2, rate=b + (y @ y - 2 * mu * y.sum() + len(y) * mu**2) / 2))),
    "vague": (VAGUE,),
    "vague draw": (VAGUE, Draw("tau", lambda y, mu, rng: rng.gamma(3.001, 1 / (0.001 + ss(y, mu) / 2)))),
    "improper draw": (JEFFREYS, Draw("var", lambda y, mu, rng: ss(y, mu) / rng.chisquare(6))),
    "loop": (SCHOOLS, theta_by_loop(skip=0)),
    "Cholesky": (LINE, cholesky_draw(flip=False)),
    "Cholesky, flat prior": (FLAT_LINE, flat_cholesky_draw(flip=False)),
    "Hastings": (PUMPS, multiplicative_walk(hastings=True)),
    "weights that underflow": (MIXTURE, Conditional("z", naive_labels)),
    "weights that overflow": (COAL, Conditional("k", naive_change)),
    "probit": (PROBIT,),
    "bounded": (BOUNDED,),
    "Ising": (ISING,),
    "constraint in a property": (SIGNS,),
    "far from zero": (JEFFREYS.replace(y=299_792_458 + Y),),
    "large units": (JEFFREYS.replace(y=1e9 + 1e8 * Y), Draw("var", lambda y, mu, rng: ss(y, mu) / rng.chisquare(6))),
    "evidence built in": (model_of(Joint(rain=lambda: Bernoulli(0.2), wet=lambda rain: Bernoulli(0.1 + 0.8 * rain)), [Draw("rain", lambda rng: rng.random() < 0.18 / 0.26)], wet=1),),
}
# fmt: on
