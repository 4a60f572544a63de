import inspect

import gibbs_models as gallery
import numpy as np
import pytest
import scipy
from helpers import Store, Z, assert_near, model_of, on_both_paths
from scipy import special

import gibbs
from gibbs import (
    Auto,
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Conditional,
    Dirichlet,
    Exponential,
    Flat,
    Gamma,
    InverseGamma,
    Joint,
    Multinomial,
    MultivariateNormal,
    Normal,
    Poisson,
    Reciprocal,
    Truncated,
    Uniform,
    Wishart,
)

X = np.array([-1.0, 0.2, 0.9, 2.0])
Y = np.array([0.3, 1.1, 1.4, 3.2])


def without_conditionals(model):
    return type(type(model).__name__, (type(model),), {"conditionals": None, "__module__": __name__})(**dict(model))


def test_the_store_models_working():
    derivation = gibbs.derive(Store())
    assert [derived.lines[-1].text for derived in derivation.values()] == [
        "λ | rest ~ Gamma(shape=3, rate=θ + 4)",
        "θ | rest ~ Gamma(shape=week1 + week2 + 1, rate=λ + 14)",
        "week2 | rest ~ Poisson(mean=7·θ)",
    ]
    assert "θ^(week1 + week2) exp(-θ·(λ + 14))" in str(derivation)
    assert r"{\theta} \mid \text{rest} \;\sim\; \mathrm{Gamma}" in derivation.latex


# These have closed forms that no rule finds.
NO_RULE = {"PolyaGammaLogistic": ["beta"], "Recapture": ["N", "b"]}


@pytest.mark.parametrize("name", [name for name in gallery.__all__ if name != "Ising"])
def test_the_gallerys_closed_forms_are_recovered(name):
    model = getattr(gallery, name)()
    derivation = gibbs.derive(model)
    for step in (step for step in model.conditionals if not isinstance(step, gibbs.Carry)):
        closed = isinstance(step, Conditional | gibbs.Draw) and step.variables[0] not in NO_RULE.get(name, [])
        assert (derivation[step.variables[0]].family is not None) == closed, step


@pytest.mark.parametrize("name", ["Probit", pytest.param("Schools", marks=pytest.mark.slow)])
def test_derived_steps_compile_and_agree_with_hand_written_ones(name):
    model = getattr(gallery, name)()
    derived, written = on_both_paths(without_conditionals(model)), gibbs.sample(model, rng=2, compile=True)
    assert "Slice" not in derived.updates.values()
    a, b = derived.mean(model.keep[0]), written.mean(model.keep[0])
    assert np.all(np.abs(a.value - b.value) < Z * np.hypot(a.mcse, b.mcse))


# ruff: noqa: E501 (one case a line)
# fmt: off
OTHERS = {
    "zero-inflated": (Joint(p=lambda: Beta(1, 1), lam=lambda: Exponential(scale=2), r=lambda p: Bernoulli(p, size=4), y=lambda r, lam: Poisson(r * lam)), {"y": [0, 3, 0, 1]}, ["Beta", "Gamma", "Bernoulli"]),
    "scale mixture": (Joint(mu=lambda: Flat(), v=lambda: Reciprocal(), w=lambda: Gamma(shape=2, rate=2, size=4), y=lambda mu, v, w: Normal(mean=mu, var=v / w)), {"y": Y}, ["Normal", "InverseGamma", "Gamma"]),
    "line in scalars": (Joint(a=lambda: Normal(mean=0, var=9), b=lambda: Uniform(0, 5), y=lambda a, b, x: Normal(mean=a + b * x, sd=0.5)), {"y": Y, "x": X}, ["Normal", "Truncated"]),
    "line in a vector": (Joint(b=lambda: MultivariateNormal(mean=[0, 1], cov=[[2, 1], [1, 3]]), y=lambda b, x: Normal(mean=b[0] + b[1] * x, var=1 + x**2)), {"y": Y, "x": X}, ["MultivariateNormal"]),
    "mixed children": (Joint(r=lambda: Gamma(shape=2, scale=3), y=lambda r: Exponential(rate=r), n=lambda r: Poisson(2 * r), z=lambda r: Normal(mean=0, precision=r)), {"y": Y, "n": 3, "z": X}, ["Gamma"]),
    "two-way": (Joint(u=lambda: Normal(mean=0, sd=1, size=2), v=lambda: Normal(mean=0, sd=2, size=2), y=lambda u, v: Normal(mean=u[:, None] + v, sd=1)), {"y": Y.reshape(2, 2)}, ["Normal", "Normal"]),
    "counts": (Joint(w=lambda: Dirichlet([1, 2, 3]), p=lambda: Beta(2, 2, size=2), y=lambda w: Multinomial(6, w), k=lambda p: Binomial(5, p)), {"y": [1, 2, 3], "k": [0, 4]}, ["Dirichlet", "Beta"]),
    "Wishart": (Joint(mu=lambda: Normal(mean=0, sd=3, size=2), P=lambda: Wishart(df=4, scale=np.eye(2)), y=lambda mu, P: MultivariateNormal(mean=mu, precision=P)), {"y": np.c_[X, Y]}, ["MultivariateNormal", "Wishart"]),
    "comparison inside where": (Joint(z=lambda: Normal(mean=1, sd=2, size=4), ok=lambda z, s: Bernoulli(np.where(s > 0, z > s, z <= 0))), {"s": X, "ok": [1] * 4}, ["Truncated"]),
    "ordered": (Joint(a=lambda: Truncated(Gamma(shape=2, rate=1), upper=9), b=lambda: InverseGamma(shape=3, scale=2), ok=lambda a, b: Bernoulli(a < b)), {"ok": 1}, ["Truncated", "Truncated"]),
    "labels": (Joint(k=lambda: Categorical(p=[1, 1, 2]), y=lambda k, m: Normal(mean=m[k], sd=1)), {"y": Y, "m": [0.0, 1, 2]}, ["Categorical"]),
    "not conjugate": (Joint(b=lambda: Normal(mean=0, sd=1), y=lambda b, x: Bernoulli(special.expit(b * x))), {"y": [0, 1, 1, 1], "x": X}, [None]),
    "a branch": (Joint(b=lambda: Normal(mean=0, sd=1), y=lambda b: Normal(mean=b if b > 0 else 0, sd=1)), {"y": Y}, [None]),
    "a uniform's end": (Joint(t=lambda: Gamma(shape=9, rate=1), y=lambda t: Uniform(0, t)), {"y": Y}, ["Truncated"]),
    "a constant that the rules overlook": (Joint(m=lambda: Normal(mean=0, sd=1), y=lambda m: Truncated(Normal(mean=m, sd=1), lower=0)), {"y": Y}, [None]),
    "two rates": (Joint(r=lambda: Gamma(shape=1, rate=1, size=2), y=lambda r, x: Poisson(np.where(x < 0.5, r[0], r[1]))), {"y": [1, 0, 4, 6], "x": X}, ["Gamma"]),
    "selection": (Joint(g=lambda: Bernoulli(0.5, size=2), b=lambda: Normal(mean=0, sd=1, size=2), y=lambda g, b, x: Normal(mean=x @ (g * b), sd=1)), {"y": Y, "x": np.c_[X, X**2]}, ["Bernoulli", "MultivariateNormal"]),
}
# fmt: on


@pytest.mark.parametrize("name", OTHERS)
def test_other_models_and_the_code_printed_for_them(name):
    joint, data, families = OTHERS[name]
    derivation = gibbs.derive(model_of(joint, **data))
    assert [derived.family for derived in derivation.values()] == families
    assert not any("rest ~" in str(derived) for derived in derivation.values() if derived.family is None)
    scope = vars(gibbs) | {"np": np, "scipy": scipy}
    exec(derivation.python, scope)
    assert gibbs.check(model_of(joint, scope["conditionals"], **data), rng=1, effort=0.1).ok


def test_auto_stands_among_hand_written_steps():
    model = model_of(Store.joint, [Auto("theta"), *Store.conditionals[1:]], week1=500)
    posterior = gibbs.sample(model, draws=3000, rng=1)
    assert_near(posterior.mean("theta"), 71.165705)
    assert posterior.updates["theta"] == "derived Gamma" and "theta by derived Gamma" in repr(posterior)


@pytest.mark.replays
def test_a_derived_step_is_compiled_with_bounds_checks():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1, size=2),
        k=lambda: Categorical(p=[1, 1, 0.002]),
        s=lambda: Gamma(shape=1, rate=1),
        y=lambda mu, k, s: Normal(mean=mu[k], precision=s),
    )
    steps = [Conditional("k", lambda: Categorical(p=[1, 1, 0.002])), Auto("s"), Conditional("mu", joint.entries["mu"])]
    with pytest.raises(gibbs.SamplingError, match="IndexError"):
        gibbs.sample(model_of(joint, steps, y=1.0), rng=1, compile=True)


def test_a_remembered_derivation_follows_the_data():
    joint = Joint(r=lambda: Gamma(shape=1, rate=1), y=lambda r, n: Poisson(r * np.arange(1, n + 1).sum()))
    for y, n in (([2, 4], 1), ([9, 9], 1), ([9, 9], 3), ([9, None], 3)):
        counted = [count for count in y if count is not None]
        posterior = gibbs.sample(model_of(joint, y=y, n=n), draws=800, burn=20, rng=1, compile=False)
        assert_near(posterior.mean("r"), (1 + sum(counted)) / (1 + len(counted) * n * (n + 1) / 2))


def test_the_check_shows_the_derived_conditional_unless_it_only_hints():
    model = model_of(
        Store.joint, [Conditional("lam", lambda: Gamma(shape=3, rate=4)), *Store.conditionals[::2]], week1=5
    )
    assert "From the joint: λ | rest ~ Gamma(shape=3, rate=θ + 4)" in str(gibbs.check(model, rng=1))
    assert "From the joint" not in str(gibbs.check(model, rng=1, hints_only=True))


YEARS = np.array([1, 2, 2, 4, 5, 5, 7.5, 9])


@pytest.mark.parametrize(
    ("mean", "years", "quick"),
    [
        (lambda t, k, a: np.where(t < k, a, 1), YEARS, True),
        (lambda t, k, a: np.where(t > k, a * t, 1), YEARS, True),
        (lambda t, k, a: 1 + a * (k >= t), YEARS, True),
        (lambda t, k, a: 1 + a * (k <= t), YEARS, True),
        (lambda t, k, a: np.where(t < k, a, 1), YEARS[::-1], False),
        (lambda t, k, a: 1 + a * (t < k) * k, YEARS, False),
        (lambda t, k, a: 1 + a * np.cumsum(t > k), YEARS, False),
    ],
)
def test_a_change_point_is_weighed_by_running_totals_where_that_is_right(mean, years, quick):
    y, values = np.array([4, 3, 5, 2, 1, 0, 2, 1]), np.arange(11)
    joint = Joint(k=lambda: Binomial(10, 0.4), y=lambda t, k, a: Poisson(mean(t, k, a)))
    model = model_of(joint, y=y, t=years, a=1.5)
    assert ("searchsorted" in gibbs.derive(model)["k"].python) == quick
    likelihood = [scipy.stats.poisson.pmf(y, mean(years, k, 1.5)).prod() for k in values]
    weights = scipy.stats.binom.pmf(values, 10, 0.4) * likelihood
    posterior = gibbs.sample(model, draws=500, burn=0, rng=1, compile=False)
    assert_near(posterior.mean("k"), np.average(values, weights=weights))


def test_a_comparison_may_serve_as_an_index():
    joint = gibbs.Joint(
        cut=lambda: gibbs.Uniform(0, 4),
        mu=lambda: gibbs.Normal(mean=0, sd=9, size=2),
        y=lambda mu, cut: gibbs.Normal(mean=mu[1 * (np.arange(4) >= cut)], sd=1),
    )
    derivation = gibbs.derive(model_of(joint, y=np.array([0.1, 0.3, 2.9, 3.2])))
    assert derivation["mu"].family == "Normal" and derivation["cut"].family is None


def conditional_at(model, name, **values):
    scope = vars(gibbs) | {"np": np}
    step = eval(gibbs.derive(model, name)[name].python, scope)
    known = dict(model) | values
    return step.function(**{key: known[key] for key in inspect.signature(step.function).parameters})


def test_a_number_in_the_mean_of_multivariate_rows():
    y, age, omega = np.array([[1.0, 4], [2, 3], [0, 5]]), np.array([1.0, 3]), np.array([[2, 0.5], [0.5, 1]])
    joint = gibbs.Joint(
        b=lambda: gibbs.Normal(mean=0, precision=0.5),
        y=lambda b, age, omega: gibbs.MultivariateNormal(mean=1 + b * age, precision=omega),
    )
    found = conditional_at(model_of(joint, y=y, age=age, omega=omega), "b")
    # Ω age = (3.5, 3.5), so the precision is 0.5 + 3 × 14, and the rows less 1 add up to 9.
    assert (found.mean, found.variance) == pytest.approx((3.5 * 9 / 42.5, 1 / 42.5))


@pytest.mark.parametrize("family", ["Categorical", "Multinomial"])
def test_a_dirichlet_in_a_table_with_zeros(family):
    row, y = np.array([0, 1, 1, 1, 0, 1]), np.array([0, 1, 0, 1, 0, 1])
    laws = {"Categorical": lambda table, row: gibbs.Categorical(p=table[row])}
    joint = gibbs.Joint(
        w=lambda: gibbs.Dirichlet([1, 2]),
        table=lambda w: np.concatenate((np.array([0.0, 1]), w))[np.array([[1, 0, 0], [2, 3, 0]])],
        y=laws.get(family, lambda table, row: gibbs.Multinomial(1, table[row])),
    )
    model = model_of(joint, row=row, y=y if family in laws else np.eye(3)[y])
    assert conditional_at(model, "w").alpha.tolist() == [2, 5]


def test_part_of_a_dirichlet_is_not_conjugate():
    joint = gibbs.Joint(
        w=lambda: gibbs.Dirichlet([1, 2, 3]),
        y=lambda w: gibbs.Categorical(p=np.concatenate((np.zeros(1), w))[:3]),
    )
    assert gibbs.derive(model_of(joint, y=np.array([1, 2, 2])))["w"].family is None
