"""Compiled code gives Python's answers, or is not used."""

import functools
import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from families import FAMILIES, arguments
from helpers import on_both_paths
from hypothesis import find, settings
from scipy import special, stats

import gibbs
from gibbs import CompileError, CompileWarning, Conditional, Draw, Gamma, Poisson, Shifted, Truncated


def family_step(family, number):
    """A draw, and its log density, with the first argument stacked."""
    given = find(arguments(family), lambda _: True, settings=settings(database=None, derandomize=True))
    first = next(iter(given))
    given[first] = np.array([given[first]] * 2)
    call = ", ".join(f"{name}={name}" for name in given)
    scope = {"family": family, **given}
    exec(f"def step(rng):\n d = family({call})\n x = d.draw(rng)\n return x, d.log_density(x)", scope)
    return Draw((f"x{number}", f"log{number}"), scope["step"])


@pytest.mark.slow
@pytest.mark.parametrize("part", range(3))
def test_every_family(part):
    posterior = on_both_paths([family_step(family, i) for i, family in enumerate(FAMILIES[part::3])], draws=5)
    assert len(posterior.variables) == 2 * len(FAMILIES[part::3])


def test_truncation_and_shifts():
    def step(rng, lower):
        tail, counts = Truncated(Gamma(shape=2, scale=3), lower=lower), Truncated(Shifted(Poisson(4), by=2), upper=3)
        x = tail.draw(rng)
        return x, tail.log_density(x), counts.draw(rng)

    assert on_both_paths([Draw(("x", "log", "k"), step)], data={"lower": [1, 9, 9000]}, draws=50)["k"].max() == 3


def test_a_family_of_your_own():
    from gibbs.distributions.domains import POSITIVE

    class Rayleigh(gibbs.Distribution):
        domains, parameters = {"scale": POSITIVE}, {"scale": 0}

        @staticmethod
        def read(scale):
            return (scale / 2,)  # arguments go through this, even if they share the parameters' names

        def sample(self, rng):
            return self.scale * np.sqrt(2 * rng.standard_exponential(self.size))

    posterior = on_both_paths([Conditional("x", lambda: Rayleigh(4))])
    assert abs(posterior["x"].mean() - 2 * math.sqrt(math.pi / 2)) < 4.5 * 1.32 / 200


SETTINGS = SimpleNamespace(scale=2.0)
PRIOR = {"shape": 3.0}
LEVELS = [1.0, 2.0]


def scaled(x, *, by=2.0):
    return x * by


def reductions(m, rng):
    a = m * rng.random()
    parts = [a.mean(axis=0), a.max(axis=1), np.var(a, axis=0, ddof=1), (a / a.sum(axis=1, keepdims=True))[0]]
    return np.concatenate([parts[0], parts[1], parts[2], parts[3], a.cumsum(axis=1)[1], [a.std(), (a > 1).any()]])


def products(m, k, rng):
    a = m * rng.random()
    counts = np.zeros(3)
    np.add.at(counts, k, a[0])
    by_group = np.array([a[0][k == j].sum() for j in range(3)])
    return (k @ k) + a @ k + (counts + by_group)[:2] + np.where(k > 0, a[1], 0)[1:] + np.clip(a[0, 0], 0.2, 0.4)


def scipy_functions(m, rng):
    a = m * rng.random()
    factor = scipy.linalg.cholesky(a @ a.T + np.eye(2), lower=True)
    solved = scipy.linalg.solve_triangular(factor, a[:, 0], lower=True)
    return (
        solved
        + special.logsumexp(a, axis=1)
        + special.softmax(a[:, 1])
        + special.ndtr(a[0, 0])
        + special.expit(a[1, 1])
    )


def generator_methods(m, rng):
    p = rng.dirichlet(m[0])
    picked = rng.choice(3, p=p) + rng.choice(m[0]) + rng.integers(5)
    return rng.normal(m[0], 2) + rng.gamma(m[1]) + rng.multinomial(9, p) + picked + rng.binomial(400, p)


def lists_and_dtypes(m, k, rng):
    a, out = m * rng.random(), np.zeros(3, dtype=int)
    for t in reversed(range(3)):
        out[t] = t + out[(t + 1) % 3]
    rows = np.array([a[:, k == j].sum(axis=1) for j in (0, 2)]) + np.column_stack([a[i, :2] for i in range(2)])
    outers = sum([np.subtract.outer(r, r) for r in a])
    return (rows @ np.diag([1.0, 2.0]))[0] + [0, 3] + outers[0][[0, 2]] + (out > 2).astype(float)[:2]


def special_cases(m, rng):
    a = m * rng.random()
    stack = np.linalg.inv(np.einsum("ni,nj->nij", a, a) + np.eye(3))
    chance = stats.norm.pdf(0.3) + stats.norm.cdf(a[0], 1, scale=2) + special.comb(5, 2)
    return (
        stack[1, 0]
        + np.linalg.det(stack)[1] * np.linalg.det(stack[0])
        + chance
        + np.einsum("ij,ij", a, a)
        + rng.gumbel(size=3)
        + np.delete(a, 1, axis=1)[0, 1]
        + np.tile(a[0], (2, 1))[1]
    )


def python_features(n, rng, offset=1.5):
    return n**-1 + scaled(rng.random(), by=SETTINGS.scale) + scaled(PRIOR["shape"]) + LEVELS[n % 2] + offset


@pytest.mark.parametrize(
    "function",
    [reductions, products, scipy_functions, generator_methods, lists_and_dtypes, special_cases, python_features],
)
def test_ordinary_numpy(function):
    data = {"m": [[1.0, 2.0, 4.0], [3.0, 0.5, 2.0]], "k": [0, 2, 2], "n": 3}
    assert on_both_paths([Draw("x", function)], data=data, draws=5).compiled


@pytest.mark.replays
def test_rare_integer_overflow_gets_pythons_answer():
    steps = [
        Conditional("n", lambda: gibbs.Bernoulli(0.01)),
        Draw("x", lambda n: (1 + 2_999_999 * n) ** 3 / 1e19 + (1 + n * 2**40) * (1 + n * 2**40) / 2.0**80),
        Draw("y", lambda n: 2 ** (1 - 2 * n) + 0.0),
    ]
    python, compiled = (gibbs.sample(steps, draws=500, burn=0, rng=1, compile=path) for path in (False, True))
    assert python["x"].max() == pytest.approx(3.7) and python["y"].min() == 0.5
    for name in "xy":
        np.testing.assert_allclose(compiled[name], python[name])


@pytest.mark.replays
def test_constant_overflow_falls_back_to_python():
    steps = [Draw("x", lambda n: n**3 / 1e19)]
    with pytest.raises(CompileError, match=r'Draw\("x"\).*too large for 64 bits'):
        gibbs.sample(steps, data={"n": 3_000_000}, compile=True)


@pytest.mark.replays
def test_rare_differences_in_meaning_get_pythons_answer():
    steps = [
        Conditional("t", lambda: gibbs.Uniform(0, 1)),
        Draw("flag", lambda t: 1.0 if t < 0.98 else 1.0 * ~np.bool_(t > 0.99)),
        Draw("first", lambda t, rng: np.argsort(rng.poisson(3, 40))[0] if t > 0.98 else 0),
    ]
    python, compiled = (gibbs.sample(steps, draws=500, burn=0, rng=1, compile=path) for path in (False, True))
    for name in ("flag", "first"):
        np.testing.assert_array_equal(compiled[name], python[name])


def test_a_different_answer_counts_as_not_compilable():
    with pytest.raises(CompileError, match=r'Draw\("x"\) can\'t be compiled: it gives x = 0 compiled, but 1 in Python'):
        gibbs.sample([Draw("x", lambda n: float(len(str(np.sqrt(n))) == 3))], data={"n": 1}, compile=True)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda: float(sys.getrefcount(None) > 0), "getrefcount"),
        (lambda: np.random.normal(), "global generator"),
        (lambda: np.pad(np.ones(2), 1), "pad"),
        (functools.partial(scaled, 1.0), "partial"),
    ],
)
def test_says_which_function_and_why(function, reason):
    steps = [Draw("fine", lambda: 1.0), Draw("x", function)]
    with pytest.raises(CompileError, match=rf'Draw\("x"\) can\'t be compiled: .*{reason}'):
        gibbs.sample(steps, compile=True)


def test_auto_chooses_by_size_and_falls_back(monkeypatch):
    steps = [Draw("x", lambda rng: rng.random())]
    assert not gibbs.sample(steps, draws=100).compiled
    assert gibbs.sample(steps, draws=1, thin=10**6).compiled
    monkeypatch.setattr(gibbs.inference, "WORTH_COMPILING", 0)
    with pytest.warns(CompileWarning, match=r'Draw\("x"\).*stays in Python'):
        assert gibbs.sample([Draw("x", lambda: np.pad(np.ones(2), 1).sum())], draws=5)["x"].max() == 2


@pytest.mark.parametrize("k", [1, 3, 9])
def test_matrices_whose_rows_must_be_swapped(k):
    def step(k, rng):
        a = rng.standard_normal((2, k, k))
        a[0, 0, 0] *= k == 1
        return np.linalg.inv(a)[0] @ a[1] + np.linalg.inv(a[1].T)

    on_both_paths([Draw("x", step)], data={"k": k}, draws=1, burn=0)
