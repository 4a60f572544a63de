"""A function that is called once for many draws must give what it gives for each."""

import numpy as np
import pytest
import scipy
from helpers import model_of

from gibbs import Bernoulli, Joint, Normal, Poisson
from gibbs.model.building import graph_of
from gibbs.model.many import Many
from gibbs.model.stack import Stack

X = np.arange(12.0).reshape(4, 3)
INDEX = np.array([2, 0, 0, 1])
STACKABLE = [
    lambda a, v, m, k: a + v * m,
    lambda a, v, m, k: X @ v + a,
    lambda a, v, m, k: v @ m + m @ v + v @ v,
    lambda a, v, m, k: m @ m.T + (X @ m)[:3] + m @ X[:3],
    lambda a, v, m, k: v[INDEX] * m[INDEX, 1] + m[1, INDEX] + m[..., 0][INDEX],
    lambda a, v, m, k: m[INDEX[:3], None, [0, 1, 2]] + v[:, None],
    lambda a, v, m, k: v[k] + m[k, 0] + m[k][:, 1],
    lambda a, v, m, k: np.where(v > a, m, X[0]) + np.clip(a, -0.2, v[0] ** 2),
    lambda a, v, m, k: m.sum(axis=-1) + np.mean(m, axis=0) + v.max() + m.std(1) + m.sum(axis=1, keepdims=True),
    lambda a, v, m, k: np.cumsum(v) + np.diag(m) + np.linalg.solve(m, v) + np.sort(v) + m.reshape(-1)[:3],
    lambda a, v, m, k: np.concatenate([X[0], v]) * len(v) + scipy.special.expit(a) + sum(v),
    lambda a, v, m, k: np.bincount(k, minlength=3) + np.logaddexp.reduce(m),
]


@pytest.mark.parametrize("function", STACKABLE)
@pytest.mark.parametrize("count", [1, 3, 5])  # 3 is the length of every other axis too
def test_a_stack_acts_as_each_of_its_draws(function, count):
    rng = np.random.default_rng(0)
    values = [rng.normal(size=(count, *shape)) for shape in [(), (3,), (3, 3)]] + [rng.integers(3, size=(count, 2 * 2))]
    expected = [function(*draw) for draw in zip(*values, strict=True)]
    np.testing.assert_allclose(function(*map(Stack, values)).draws, expected, rtol=1e-10)


@pytest.mark.parametrize(
    "mean",
    [
        lambda a, b: a if a > b else 2 * b,
        lambda a, b: (a > 0) + (b > 0),  # 2 in Python, where NumPy gives True
        lambda a, b: max(a, b),
        lambda a, b: a if isinstance(a, float) else 0 * b,
        lambda a, b: np.array([a, b]).sum(),
    ],
)
def test_what_a_stack_cannot_mimic_is_done_draw_by_draw(mean):
    joint = Joint(
        a=lambda: Normal(mean=0, sd=1), b=lambda: Normal(mean=0, sd=1), m=mean, y=lambda m: Normal(mean=m, sd=2)
    )
    graph = graph_of(model_of(joint, y=[1.0, 2.0]))
    a, b = np.random.default_rng(1).normal(size=(2, 30))
    expected = [scipy.stats.norm(mean(*pair), 2).logpdf([1, 2]) for pair in zip(a.tolist(), b.tolist(), strict=True)]
    np.testing.assert_allclose(Many.of(graph, graph.drawn).having({"a": a, "b": b}).terms("y"), expected)


def test_an_invalid_parameter_rules_out_its_own_draw_alone():
    joint = Joint(a=lambda: Normal(mean=9, sd=1), y=lambda a: Poisson(a), flag=lambda a: Bernoulli(1 / (1 + a)))
    graph = graph_of(model_of(joint, y=[1, 2], flag=1))
    total = Many.of(graph, graph.drawn).having({"a": np.array([2.0, -1.0, 3.0])}).total(["y", "flag"])
    exact = [scipy.stats.poisson(a).logpmf([1, 2]).sum() - np.log(1 + a) for a in (2, 3)]
    np.testing.assert_allclose(total, [exact[0], -np.inf, exact[1]])
