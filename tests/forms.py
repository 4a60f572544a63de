"""The many ways to write a few models. Each case is a joint, its data, and the family of each unknown."""

# ruff: noqa: E501 (one case a line)
# fmt: off
import numpy as np
from numpy import inf

from gibbs import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Dirichlet,
    Exponential,
    Factor,
    Flat,
    Gamma,
    InverseGamma,
    Joint,
    LogNormal,
    Multinomial,
    MultivariateNormal,
    Normal,
    Poisson,
    Reciprocal,
    StudentT,
    Uniform,
    Wishart,
)

rng = np.random.default_rng(0)
X = rng.normal(size=(12, 3))
Y = X @ [1.0, 0, -2] + rng.normal(size=12)
GROUP, LABEL = np.arange(12) % 2, np.array([0, 2, 1, 1, 0, 2, 2, 2, 1, 0, 1, 2])
TABLE, ANSWERS = rng.multinomial(5, [0.2, 0.3, 0.5], 12), rng.integers(3, size=(12, 4))


def stack(size=2, k=3):
    return lambda: Dirichlet(np.ones(k), size=size)


def classes():
    return Categorical(p=[1, 2], size=12)


D = "Dirichlet"
STACKS = {
    "by group": (Joint(P=stack(), y=lambda P, g: Categorical(p=P[g])), {"y": LABEL, "g": GROUP}, [D]),
    "whole rows": (Joint(P=stack(), y=lambda P, g: Categorical(p=P[g - 1, :])), {"y": 1.0 * LABEL, "g": GROUP + 1}, [D]),
    "Markov chain": (Joint(P=lambda: Dirichlet(1 + np.eye(3)), y=lambda P, x: Categorical(p=P[x[:-1]])), {"y": LABEL[1:], "x": LABEL}, [D]),
    "second order": (Joint(P=stack((3, 3)), y=lambda P, x: Categorical(p=P[x[:-2], x[1:-1]])), {"y": LABEL[2:], "x": LABEL}, [D]),
    "panel of chains": (Joint(P=stack(3), y=lambda P, x: Categorical(p=P[x[:, :-1]])), {"y": ANSWERS[:, 1:], "x": ANSWERS}, [D]),
    "table": (Joint(P=stack(12), y=lambda P: Multinomial(5, P)), {"y": TABLE}, [D]),
    "tables by group": (Joint(P=stack(), y=lambda P, g: Multinomial(5, P[g])), {"y": TABLE, "g": GROUP}, [D]),
    "several children": (Joint(P=stack(), y=lambda P, g: Multinomial(5, P[g]), u=lambda P: Categorical(p=P[0]), v=lambda P: Multinomial(5, P[-1]), w=lambda P: Categorical(p=P)), {"y": TABLE, "g": GROUP, "u": LABEL, "v": TABLE[0], "w": [2, 0]}, [D]),
    "mixture": (Joint(P=stack(), z=classes, y=lambda P, z: Multinomial(5, P[z])), {"y": TABLE}, [D, "Categorical"]),
    "latent classes": (Joint(P=stack((2, 4)), z=classes, y=lambda P, z: Categorical(p=P[z])), {"y": ANSWERS}, [D, "Categorical"]),
    "an item at a time": (Joint(P=stack((2, 2)), z=classes, u=lambda P, z: Categorical(p=P[z, 0]), v=lambda P, z: Categorical(p=P[:, 1][z])), {"u": LABEL, "v": ANSWERS[:, 0]}, [D, "Categorical"]),
    "long form": (Joint(P=stack((3, 2)), y=lambda P, a, g: Categorical(p=P[a, g, :])), {"y": LABEL, "a": ANSWERS[:, 0], "g": GROUP}, [D]),
    "binary items": (Joint(P=lambda: Beta(1, 1, size=(2, 4)), z=classes, y=lambda P, z: Bernoulli(P[z])), {"y": ANSWERS % 2}, ["Beta", "Categorical"]),
    "a column of pairs": (Joint(P=stack(2, 2), y=lambda P, g: Binomial(2, P[g, 1])), {"y": LABEL, "g": GROUP}, [D]),
    "hidden chain": (Joint(P=stack(2, 2), E=stack(), z=classes, chain=lambda P, z: Factor(np.sum(np.log(P[z[:-1], z[1:]]))), y=lambda E, z: Categorical(p=E[z])), {"y": LABEL}, [D, D, None]),
    "columns are not rows": (Joint(P=stack(3), y=lambda P, g: Categorical(p=P.T[g])), {"y": LABEL, "g": GROUP}, [None]),
    "part of a row": (Joint(P=stack(), y=lambda P, g: Categorical(p=P[g, :2])), {"y": GROUP, "g": GROUP}, [None]),
}

R, T = "Raised", "Truncated"
SPREADS = {
    "uniform": (Joint(s=lambda: Uniform(0, 100), y=lambda s: Normal(mean=1, sd=s)), {"y": Y}, [T]),
    "flat": (Joint(s=lambda: Flat(lower=0), y=lambda s, x: Normal(mean=0, sd=s * x)), {"y": Y, "x": np.exp(X[:, 0])}, [R]),
    "reciprocal": (Joint(s=lambda: Reciprocal(), y=lambda s: LogNormal(meanlog=0, sdlog=s)), {"y": np.exp(Y)}, [R]),
    "power law": (Joint(s=lambda: Flat(lower=0.5), prior=lambda s: Factor(-2.5 * np.log(s)), y=lambda s: Normal(mean=0, var=s**2)), {"y": Y}, [T]),
    "beta": (Joint(s=lambda: Beta(3, 1), y=lambda s: Normal(mean=0, precision=1 / s**2)), {"y": Y}, [T]),
    "by group": (Joint(s=lambda: Uniform(0.1, 2, size=2), y=lambda s, g: Normal(mean=0, sd=s[g])), {"y": Y, "g": GROUP}, [T]),
    "as in BUGS": (Joint(s=lambda: Uniform(0, 9, size=2), tau=lambda s: s**-2, y=lambda tau, g: Normal(mean=0, precision=tau[g])), {"y": Y, "g": GROUP}, [T]),
    "listed": (Joint(s=lambda: Uniform(0, 9), t=lambda: Reciprocal(), y=lambda s, t, g: Normal(mean=0, sd=np.array([s, t])[g])), {"y": Y, "g": GROUP}, [T, R]),
    "by column": (Joint(s=lambda: Reciprocal(size=3), y=lambda s: Normal(mean=0, sd=s)), {"y": X}, [R]),
    "effects": (Joint(s=lambda: Uniform(0, 9), u=lambda s: Normal(mean=0, sd=s, size=3), y=lambda u, g: Normal(mean=u[g], sd=1)), {"y": Y, "g": LABEL}, [T, "Normal"]),
    "a known correlation": (Joint(s=lambda: Uniform(0, 9), y=lambda s, C: MultivariateNormal(mean=np.zeros(3), cov=s**2 * C)), {"y": Y[:3], "C": 1 + np.eye(3)}, [T]),
    "root precision": (Joint(s=lambda: Reciprocal(), y=lambda s: Normal(mean=0, sd=1 / s)), {"y": Y}, [R]),
    "one observation": (Joint(s=lambda: Uniform(0, 9), y=lambda s: Normal(mean=0, sd=s)), {"y": 1.5}, [None]),
    "a group of one": (Joint(s=lambda: Uniform(0, 9, size=2), y=lambda s, g: Normal(mean=0, sd=s[g])), {"y": Y[:3], "g": GROUP[:3]}, [None]),
    "a group that may empty": (Joint(s=lambda: Uniform(0, 9, size=2), z=classes, y=lambda s, z: Normal(mean=0, sd=s[z])), {"y": Y}, [None, "Categorical"]),
    "either sign": (Joint(s=lambda: Uniform(-9, 9), y=lambda s: Normal(mean=0, var=s**2)), {"y": Y}, [None]),
}

LASSO = Joint(
    lam2=lambda: Gamma(shape=1, rate=1),
    sigma2=lambda: Reciprocal(),
    tau2=lambda lam2: Exponential(rate=lam2 / 2, size=3),
    beta=lambda sigma2, tau2: Normal(mean=0, var=sigma2 * tau2),
    y=lambda x, beta, sigma2: Normal(mean=x @ beta, var=sigma2),
)
XY, M = {"x": X, "y": Y}, "MultivariateNormal"
FOUND = ["Gamma", "InverseGamma", R, M]
LASSOS = {
    "variances": (LASSO, XY, FOUND),
    "roots": (LASSO.replace(tau2=lambda lam2: Gamma(shape=1, scale=2 / lam2, size=3), beta=lambda sigma2, tau2: Normal(mean=0, sd=np.sqrt(sigma2 * tau2))), XY, FOUND),
    "an sd": (LASSO.replace(beta=lambda sigma2, tau2: Normal(mean=0, sd=sigma2 * tau2**0.5), y=lambda x, beta, sigma2: Normal(mean=x @ beta, sd=sigma2)), XY, ["Gamma", R, R, M]),
    "matrices": (LASSO.replace(beta=lambda sigma2, tau2: MultivariateNormal(mean=np.zeros(3), cov=sigma2 * np.diag(tau2)), y=lambda x, beta, sigma2: MultivariateNormal(mean=x @ beta, cov=sigma2 * np.eye(len(x)))), XY, FOUND),
    "a named matrix": (Joint(**LASSO.entries | {"D": lambda tau2: np.diag(tau2), "beta": lambda sigma2, D: MultivariateNormal(mean=np.zeros(3), cov=sigma2 * D)}), XY, FOUND),
    "a precision matrix": (LASSO.replace(beta=lambda sigma2, tau2: MultivariateNormal(mean=np.zeros(3), precision=np.diag(1 / tau2) / sigma2)), XY, FOUND),
    "inverses": (LASSO.replace(tau2=lambda lam2: InverseGamma(shape=1, scale=lam2 / 2, size=3), beta=lambda sigma2, tau2: Normal(mean=0, precision=tau2 / sigma2)), XY, ["Gamma", "InverseGamma", "InverseGaussian", M]),
    "groups": (LASSO.replace(tau2=lambda lam2, m: Gamma(shape=(m + 1) / 2, rate=lam2 / 2), beta=lambda sigma2, tau2, g: Normal(mean=0, var=sigma2 * tau2[g])), XY | {"g": GROUP[:3], "m": [2, 1]}, FOUND),
    "another shape": (LASSO.replace(tau2=lambda lam2: Gamma(shape=2, rate=lam2 / 2, size=3)), XY, ["Gamma", "InverseGamma", None, M]),
}


def ordinal(ok, y=LABEL, families=(T, T), **entries):
    cuts = {} if "a" in entries else {"c": lambda: Normal(mean=np.array([-1, 1]), sd=2)}
    data = {"y": y, "ok": [1] * 12} | ({"order": 1} if "order" in entries else {})
    return Joint(**cuts | entries, z=lambda: Normal(mean=0, sd=1, size=12), ok=ok), data, list(families)


def between(z, y, p):
    return Bernoulli((p[y] < z) & (z <= p[y + 1]))


def padded(c):
    return np.concatenate(([-inf], c, [inf]))


TWO, GAP = {"a": lambda: Normal(mean=-1, sd=2), "b": lambda: Flat()}, np.where(LABEL == 1, 0, LABEL)
ORDINALS = {
    "padded": ordinal(between, p=padded),
    "flat": ordinal(between, p=padded, c=lambda: Flat(size=2), families=["Uniform", T]),
    "any prior": ordinal(between, p=padded, c=lambda: StudentT(df=3, size=2)),
    "the first fixed": ordinal(lambda z, y, c: between(z, y, np.r_[-inf, 0, c, inf]), c=lambda: Uniform(0, 9, size=1), families=["Uniform", T]),
    "appended": ordinal(lambda z, y, c: Bernoulli((z > np.insert(c, 0, -inf)[y]) * (z < np.append(c, inf)[y]))),
    "where, on the conditions": ordinal(lambda z, y, c: Bernoulli(np.where(y > 0, z > c[y - 1], True) & np.where(y < 2, z <= c[np.minimum(y, 1)], True))),
    "where, on the ends": ordinal(lambda z, y, c: Bernoulli(np.logical_and(z > np.where(y == 0, -inf, c[y - 1]), z <= np.where(y == 2, inf, c[y % 2])))),
    "or": ordinal(lambda z, y, c: Bernoulli(((y == 0) | (z > c[y - 1])) & ((y == 2) | ~(z > c[y % 2])))),
    "by category": ordinal(lambda z, y, c: Bernoulli((y == 0) & (z <= c[0]) | (y == 1) & (c[0] < z) & (z <= c[1]) | (y == 2) & (c[1] < z))),
    "searchsorted": ordinal(lambda z, y, c: Bernoulli(np.searchsorted(c, z) == y)),
    "digitize, from 1": ordinal(lambda z, y, c: Bernoulli(y == np.digitize(z, np.sort(c)) + 1), y=LABEL + 1.0),
    "counted": ordinal(lambda z, y, c: Bernoulli((z[:, None] > c).sum(axis=1) == y)),
    "reshaped": ordinal(lambda z, y, c: Bernoulli((z.reshape(-1, 1) > c).sum(1) == y), order=lambda c: Bernoulli(np.all(c[1:] > c[:-1]))),
    "counted, in order": ordinal(lambda z, y, c: Bernoulli(np.sum(c[None, :] < z[:, None], 1) == y), order=lambda c: Bernoulli(np.all(np.diff(c) > 0))),
    "in order": ordinal(between, p=padded, order=lambda c: Bernoulli(c[0] < c[1])),
    "sorted": ordinal(between, p=lambda c: padded(np.sort(c))),
    "each threshold": ordinal(lambda z, y, c: Bernoulli(np.all((z[:, None] > c) == (y[:, None] > np.arange(2)), axis=1))),
    "scalars in an array": ordinal(between, p=lambda a, b: np.array([-inf, a, b, inf]), **TWO, families=[T, "Uniform", T]),
    "scalars, counted": ordinal(lambda z, y, a, b: Bernoulli((z > a).astype(int) + (z > b) == y), **TWO, order=lambda a, b: Bernoulli(a < b), families=[T, "Uniform", T]),
    "scalars in a list": ordinal(lambda z, y, a, b: Bernoulli(np.digitize(z, [a, b]) == y), **TWO, order=lambda a, b: Bernoulli(a < b), families=[T, "Uniform", T]),
    "scalars, nested": ordinal(lambda z, y, a, b: Bernoulli(np.where(z < a, 0, np.where(z < b, 1, 2)) == y), **TWO, families=[T, "Uniform", T]),
    "an empty category": ordinal(between, y=GAP, p=padded),
    "an empty category, in order": ordinal(between, y=GAP, p=padded, order=lambda c: Bernoulli(np.all(c[1:] > c[:-1])), families=[None, T]),
}


def selection(y, family="Bernoulli", **entries):
    parts = {"g": lambda: Bernoulli(0.4, size=3), "b": lambda: Normal(mean=0, sd=2, size=3)} | entries
    return Joint(**parts, y=y), XY, [family, M]


SELECTIONS = {
    "coefficients": selection(lambda x, g, b: Normal(mean=x @ (g * b), sd=1)),
    "columns": selection(lambda x, g, b: Normal(mean=1 + (x * g) @ b, var=2)),
    "a row": selection(lambda x, g, b: Normal(mean=(x * g[None, :]) @ b, sd=1)),
    "in groups": selection(lambda x, g, b: Normal(mean=x @ (g[GROUP[:3]] * b), sd=1), g=lambda: Bernoulli(0.5, size=2)),
    "summed": selection(lambda x, g, b: Normal(mean=np.sum(x * g * b, axis=1), sd=1)),
    "where": selection(lambda x, g, b: Normal(mean=np.dot(np.where(g == 1, b, 0), x.T) / 2, sd=1)),
    "weights": selection(lambda x, g, b: Normal(mean=x @ (g * b), var=1 + x[:, 0] ** 2)),
    "pseudo-priors": selection(lambda x, theta: Normal(mean=x @ theta, sd=1), g=lambda: Bernoulli(np.array([1, 0.5, 0.2])), b=lambda g: Normal(mean=0, sd=np.where(g == 1, 3, 1)), theta=lambda g, b: g * b),
    "a prior on the size": selection(lambda x, g, b: Normal(mean=x @ (g * b), sd=1), family=None, few=lambda g: Factor(-g.sum() ** 2)),
    "counts": (Joint(g=lambda: Binomial(2, 0.4, size=3), y=lambda x, g: Poisson(np.exp(x @ g / 3))), {"x": X, "y": LABEL}, [None]),
}

PRIOR = {"m": lambda: Normal(mean=0, sd=5), "P": lambda: Wishart(df=3, scale=np.eye(2)), "B": lambda m, P: MultivariateNormal(mean=np.array([m, 0]), precision=P, size=3)}
FOUND = ["Normal", "Wishart", "MultivariateNormal"]
SLOPES = {
    "a row each": (Joint(**PRIOR, y=lambda B, t: Normal(mean=B[:, 0][:, None] + B[:, 1][:, None] * t, sd=2)), {"y": X.T, "t": Y}, FOUND),
    "long form": (Joint(**PRIOR, y=lambda B, g, t: Normal(mean=B[g, 0] + B[g, 1] * t - 1, var=1 + t**2)), {"y": Y, "g": LABEL, "t": X[:, 0]}, FOUND),
    "rows that share a term": (Joint(**PRIOR, y=lambda B, g, h: Normal(mean=B[g, 0] + B[h, 1], sd=1)), {"y": Y, "g": LABEL, "h": GROUP}, ["Normal", "Wishart", None]),
}

SITES = {"psi": lambda: Beta(1, 1), "p": lambda: Beta(2, 2), "z": lambda psi: Bernoulli(psi, size=12)}
SEEN = 1 * (ANSWERS == 0) * GROUP[:, None]
OCCUPANCIES = {
    "visits": (Joint(**SITES, y=lambda z, p: Bernoulli((z * p)[:, None] * np.ones((12, 4)))), {"y": SEEN}, ["Beta", "Beta", "Bernoulli"]),
    "counts": (Joint(**SITES, y=lambda z, p: Binomial(4, z * p)), {"y": SEEN.sum(axis=1)}, ["Beta", "Beta", "Bernoulli"]),
    "a factor that is no switch": (Joint(p=SITES["p"], y=lambda t, p: Binomial(4, t * p)), {"y": LABEL, "t": 1 - GROUP / 2}, [None]),
}

KINDS = {"slopes": SLOPES, "occupancy": OCCUPANCIES, "stack": STACKS, "spread": SPREADS, "lasso": LASSOS, "ordinal": ORDINALS, "selection": SELECTIONS}
FORMS = {f"{kind}: {name}": case for kind, cases in KINDS.items() for name, case in cases.items()}
