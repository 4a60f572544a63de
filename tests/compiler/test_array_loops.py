"""The loops that the compiler writes for array expressions give NumPy's answers, and its errors."""

import math
import tracemalloc

import numpy as np
import pytest
from helpers import on_both_paths
from scipy import special, stats

import gibbs
from gibbs import Binomial, Categorical, Conditional, Draw, Poisson
from gibbs.compiler.support import generator


def compiled_value(function, **data):
    """What a function gives when compiled. The comparison with Python that every run starts with is too loose here."""
    posterior = gibbs.sample([Draw("result", function)], data=data, draws=1, burn=0, chains=1, compile=True)
    return posterior["result"][0, 0]


def expressions(x, y, m, k, one):
    changed = x.copy()
    before = changed * 2  # it must not be put off until after the next line
    changed[0] = 9.0
    square = np.outer(x, x + 1)
    square += square.T  # NumPy reads all of the right side first
    square[1:] -= square[:-1]
    square[0] = abs(x)
    table = np.log(np.abs(x)) + m * (y[:, None] - x) ** 2
    parts = (
        before + changed,
        np.where(x[k] > 0, special.expit(x + one), k // 2) + (x[::-1] * 2)[k - 1] + (x * 0 + 1) // 0.1,
        table.ravel(),
        square.ravel(),
        np.where(k > 0, x // k, np.zeros(len(x), None)) + np.sum(*(x,)),
        np.linalg.solve(np.eye(2), np.ones(2)) + np.linalg.solve(np.eye(2), np.eye(2))[0],
        np.array(list(map(np.sum, m))),
        (m.T * y + 1 + m.T // 0.3).ravel(),
        m.reshape((-1, 1))[:, 0] ** 3,
        np.array([np.sum((x - x[-k]) ** 2), (m - x).mean(), np.sum(m > x), ((x > 0) + (k > 0)).sum()]),
        m @ x + (y @ m) @ m.T + (m @ m.T)[0] + m[:, :0].copy() @ x[:0],
        np.bincount(k, weights=x, minlength=3) + np.bincount(k + 7)[-1],
    )
    return np.concatenate(parts)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (40, 2), (2, 40), (19, 23)])
def test_expressions(rows, columns):
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=columns), "y": rng.normal(size=rows), "m": rng.normal(size=(rows, columns))}
    data |= {"k": rng.integers(columns, size=columns), "one": np.array([0.5])}
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(compiled_value(expressions, **data), expressions(**data), rtol=1e-11)


def gathers(cube, i, j):
    copy = cube.copy()
    copy.ravel()[0] = 5.0  # a view
    index = i, j, j
    i = i * 0  # the tuple keeps the old one
    parts = (
        copy[index] + cube[i, -1 - j, 1] * 2,
        cube.ravel()[j[:, None, None] + np.zeros(cube.shape[1:], np.int64)].ravel(),
        cube[0][j[:, None], j].ravel(),
        np.where(cube[0] > 0, cube[:, :, ::-1], copy).ravel(),
        np.ravel(cube.sum(axis=-1) + cube.max(axis=-1) + (cube > 0).sum(axis=-1) + (cube > 0).all(axis=-1)),
    )
    return np.concatenate(parts)


@pytest.mark.parametrize("side", [2, 9])
def test_several_indices_and_three_axes(side):
    rng = np.random.default_rng(0)
    data = {"cube": rng.normal(size=(4, side, side)), "i": rng.integers(-4, 4, 7), "j": rng.integers(side, size=7)}
    np.testing.assert_allclose(compiled_value(gathers, **data), gathers(**data), rtol=1e-11)


def late_slip(n, x, slip):
    """It goes wrong only once the run is under way."""
    late = int(n > 9)
    index = np.arange(3) + late * (slip == 0) - 4 * late * (slip == 1)
    return np.sum(x[index] + x[late * (slip == 2) :]) + x.reshape((3 - late * (slip == 3), -1))[0, 0]


@pytest.mark.parametrize(("slip", "error"), [*enumerate(["out of bounds", "out of bounds", "broadcast", "reshape"])])
@pytest.mark.replays
def test_a_bad_index_or_shape_gets_numpys_error(slip, error):
    steps = [Draw("n", lambda n: n + 1), Draw("total", late_slip)]
    with pytest.raises(gibbs.SamplingError, match=f"iteration 10.*{error}"):
        gibbs.sample(steps, data={"x": [1.0, 2.0, 3.0], "slip": slip}, start={"n": 0}, compile=True)


def elementary(x):
    values = np.concatenate((np.exp(x), np.log(x), np.log1p(x)))
    return np.where(np.isnan(values), 0.125, np.clip(values, -1.7e308, 1.7e308))  # a run stores only finite values


def test_exp_and_log_are_accurate_everywhere():
    rng = np.random.default_rng(0)
    sizes = np.r_[10 ** rng.uniform(-323, 308, 5000), rng.uniform(0, 750, 5000), rng.uniform(0, 2, 5000)]
    x = np.r_[sizes, -sizes, 0, 1, -1, 5e-324, 709.78, 709.79, -745.1, -745.2, math.inf, -math.inf]
    with np.errstate(all="ignore"):
        expected = elementary(x)
    np.testing.assert_array_max_ulp(compiled_value(elementary, x=x), expected, maxulp=3)  # ours 2, and NumPy's 1
    assert compiled_value(lambda y: elementary(y - y), y=[math.inf]).tolist() == [0.125] * 3


def test_densities_of_counts_within_and_beyond_the_table_of_factorials():
    k = np.array([0, 1, 2, 170, 1023, 1024, 1025, 10**5])
    found = compiled_value(lambda k: Poisson(k + 0.5).log_density(k) + Binomial(2 * k, 0.5).log_density(k), k=k)
    np.testing.assert_allclose(found, stats.poisson.logpmf(k, k + 0.5) + stats.binom.logpmf(k, 2 * k, 0.5), rtol=1e-9)


@pytest.mark.parametrize("shape", [(1, 3), (1100, 2), (3, 50)])
def test_tables_of_categoricals(shape):
    logits = np.random.default_rng(0).normal(-900, 2, shape)
    logits[:, 0] = -math.inf
    steps = [
        Conditional("a", lambda logits: Categorical(logits=logits)),
        Conditional("b", lambda logits: Categorical(p=np.exp(logits[:1] + 900), size=7)),
    ]
    posterior = on_both_paths(steps, data={"logits": logits}, draws=1000)
    expected = special.softmax(logits[0])
    for drawn in (posterior["a"][..., 0], posterior["b"]):
        assert drawn.min() > 0
        counts = np.bincount(drawn.ravel(), minlength=shape[1])
        assert stats.binomtest(counts[expected.argmax()], drawn.size, expected.max()).pvalue > 1e-5


def test_every_method_of_the_generator_gives_numpys_numbers():
    given = {"binomial": "99, 0.3", "negative_binomial": "3.5, 0.3", "geometric": "0.2", "gamma": "0.5, 2.0"}
    given["hypergeometric"] = "40, 30, 25"
    calls = [
        f"rng.{name}({given.get(name) or ', '.join(['1.5', '2.5'][: len(signature.split())])})"
        for name, (signature, _) in generator.METHODS.items()
    ]
    step = eval(f"lambda rng: np.array([{', '.join(f'float({call})' for call in calls)}])")
    for bits in (np.random.PCG64, np.random.MT19937):
        runs = [
            gibbs.sample([Draw("x", step)], draws=50, rng=np.random.Generator(bits(1)), compile=c)
            for c in (False, True)
        ]
        np.testing.assert_allclose(runs[1]["x"], runs[0]["x"], rtol=1e-12)


def test_temporaries_are_freed():
    steps = [Draw("x", lambda x, k: np.sqrt(np.exp(x[k] * 0).reshape((-1, 2)).ravel() + np.zeros(len(x))))]
    settings = {"data": {"k": np.arange(1000)}, "start": {"x": np.ones(1000)}, "draws": 1, "compile": True}
    gibbs.sample(steps, **settings)
    tracemalloc.start()
    gibbs.sample(steps, burn=2000, **settings)  # a leak of one array a sweep would take 64 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
