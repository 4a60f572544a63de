"""`numpy.random.Generator` in compiled code: array parameters, argument checks, and the methods Numba lacks.

Each takes the same random numbers as NumPy does, so a seed gives the same draws.
"""

import functools
import re

import numpy as np
from numba import types

from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.samplers import sampler
from gibbs.compiler.support.table import Code, Kind, absent, helper, inlined, replaces, source
from gibbs.generated import define
from gibbs.types import Array, Rng

# Each method's arguments, and what NumPy demands of them. Outside that, the sweep is repeated in Python.
METHODS = {
    "random": ("", "True"),
    "standard_normal": ("", "True"),
    "standard_exponential": ("", "True"),
    "normal": ("loc=0.0, scale=1.0", "{1} >= 0"),
    "uniform": ("low=0.0, high=1.0", "0 <= {1} - {0} < np.inf"),
    "exponential": ("scale=1.0", "{0} >= 0"),
    "gamma": ("shape, scale=1.0", "{0} >= 0 and {1} >= 0"),
    "standard_gamma": ("shape", "{0} >= 0"),
    "beta": ("a, b", "{0} > 0 and {1} > 0"),
    "chisquare": ("df", "{0} > 0"),
    "standard_t": ("df", "{0} > 0"),
    "laplace": ("loc=0.0, scale=1.0", "{1} >= 0"),
    "logistic": ("loc=0.0, scale=1.0", "{1} >= 0"),
    "gumbel": ("loc=0.0, scale=1.0", "{1} >= 0"),
    "lognormal": ("mean=0.0, sigma=1.0", "{1} >= 0"),
    "wald": ("mean, scale", "{0} > 0 and {1} > 0"),
    "weibull": ("a", "{0} >= 0"),
    "pareto": ("a", "{0} > 0"),
    "poisson": ("lam=1.0", "0 <= {0} < 9e18"),
    "binomial": ("n, p", "{0} >= 0 and 0 <= {1} <= 1"),
    "negative_binomial": ("n, p", "{0} > 0 and 0 < {1} <= 1 and {0} < 1e17 * {1}"),
    "geometric": ("p", "0 < {0} <= 1"),
    "hypergeometric": ("ngood, nbad, nsample", "0 <= {0} < 1e9 and 0 <= {1} < 1e9 and 0 <= {2} <= {0} + {1}"),
}
FORMULAS = {  # the others pass their arguments straight to NumPy's C function
    "random": "uniform(rng, ())",
    "standard_normal": "normal(rng, ())",
    "normal": "loc + scale * normal(rng, ())",
    "uniform": "low + (high - low) * uniform(rng, ())",
    "standard_gamma": "gamma(rng, (shape,))",
    "gamma": "scale * gamma(rng, (shape,))",
    "binomial": "in_c(rng, (p, n))",
}
STANDARD = {name: sampler(f"standard_{name}") for name in ("uniform", "normal", "gamma")}  # tuning may swap these
COUNTS = {"poisson", "binomial", "negative_binomial", "geometric", "hypergeometric"}


def _register(method: str, signature: str, rule: str) -> None:
    names = re.findall(r"(\w+)(?:=[\d.]+)?", signature)
    listed = ", ".join(names)
    formula = FORMULAS.get(method, f"in_c(rng, ({listed + ',' * bool(names)}))")
    body = [
        f"def generated(rng, {listed}):",
        f"if not ({rule.format(*names)}): raise ValueError('rng.{method} got an invalid parameter')",
        f"return {formula}",
    ]
    in_c = sampler(method, types.int64 if method in COUNTS else types.float64) if "in_c" in formula else None
    one = functools.cache(lambda: inlined(define("\n    ".join(body), {"np": np, "in_c": in_c, **STANDARD})))

    def write(size: Kind, *kinds: Kind) -> Code:
        loops = Loops()
        loops.span_size(size)
        items = [loops.item(name, kind) for name, kind in zip(names, kinds, strict=True)]
        whole = {"binomial": ["n"], "hypergeometric": names}.get(method, [])
        casts = ["np.int64" if name in whole else "np.float64" for name in names]
        call = f"{loops.use(one())}(rng, {', '.join(f'{c}({i})' for c, i in zip(casts, items, strict=True))})"
        return loops.collect(call, "np.int64" if method in COUNTS else "np.float64")

    chooser = define(
        f"def generated(rng, {signature + ', ' * bool(names)}size=None): return write(size, {listed})", {"write": write}
    )
    chooser.__name__ = method
    replaces(method=method)(chooser)


for _method, (_signature, _rule) in METHODS.items():
    _register(_method, _signature, _rule)


@replaces(method="integers")
def integers(rng: Kind, low: Kind, high: Kind = None, size: Kind = None, endpoint: Kind = False) -> Code:
    return source(f"return rng.integers({'0, low' if absent(high) else 'low, high'}, size, endpoint=endpoint)")


@helper
def _weighted_index(rng: Rng, p: Array, n: int) -> int:
    totals = np.cumsum(p)
    if len(p) != n or p.min() < 0 or not abs(totals[-1] - 1) < 1e-8:
        raise ValueError("rng.choice needs one probability for each option, summing to 1")
    return int(np.searchsorted(totals / totals[-1], rng.random(), side="right"))


@replaces(method="choice")
def choice(rng: Kind, a: Kind, size: Kind = None, replace: Kind = True, p: Kind = None) -> Code:
    whole = isinstance(a, types.Integer)
    lines = ["if not replace: raise ValueError('rng.choice without replacement runs in Python only')"]
    lines.append("options = np.arange(a)" if whole else "options = np.asarray(a)")
    if absent(p):
        return source([*lines, "return options[rng.integers(0, len(options), size)]"])
    loops = Loops()
    loops.setup += lines
    loops.span_size(size)
    index = f"{loops.use(_weighted_index)}(rng, {loops.local('np.asarray(p)')}, len(options))"
    return loops.collect(f"options[{index}]", "np.float64" if "float" in str(a) else "np.int64")


@replaces(method="dirichlet")
def dirichlet(rng: Kind, alpha: Kind) -> Code:
    gamma = STANDARD["gamma"]

    def draw(rng: Rng, alpha: Array) -> Array:
        shapes = np.asarray(alpha)
        if not (shapes.min() >= 0 and shapes.max() >= 0.1):  # below 0.1 NumPy changes its method
            raise ValueError("rng.dirichlet with such small parameters runs in Python only")
        x = np.empty(len(shapes))
        for i in range(len(x)):
            x[i] = gamma(rng, (float(shapes[i]),))
        return x / x.sum()

    return draw


_binomial = sampler("binomial", types.int64)


@replaces(method="multinomial")
def multinomial(rng: Kind, n: Kind, pvals: Kind) -> Code:
    def draw(rng: Rng, n: int, pvals: Array) -> Array:
        p = np.asarray(pvals)
        if not (n >= 0 and p.min() >= 0 and p.max() <= 1 and p[:-1].sum() <= 1 + 1e-12):
            raise ValueError("rng.multinomial got an invalid parameter")
        counts, left, share = np.zeros(len(p), np.int64), np.int64(n), 1.0
        for i in range(len(p) - 1):
            if left > 0:
                counts[i] = _binomial(rng, (min(p[i] / share, 1.0), left))
                left, share = left - counts[i], share - p[i]
        counts[-1] = left
        return counts

    return draw


@replaces(method="multivariate_normal")
def multivariate_normal(rng: Kind, mean: Kind, cov: Kind) -> Code:
    def draw(rng: Rng, mean: Array, cov: Array) -> Array:
        matrix = np.asarray(cov, np.float64)
        z = rng.standard_normal(len(matrix))
        u, s, _ = np.linalg.svd(matrix)
        return np.asarray(mean) + np.ascontiguousarray(u) @ (np.sqrt(s) * z)

    return draw
