"""Each way of writing a model gets its closed forms, and they give the posterior."""

import numpy as np
import pytest
import scipy
from forms import FORMS, GROUP, LABEL, LASSO, X, Y, between, padded
from helpers import assert_near, grid_means, model_of, on_both_paths
from scipy import stats

import gibbs
from gibbs import Categorical, Dirichlet, Flat, Joint, Normal, Uniform
from gibbs.checking.check import Checker
from gibbs.comparison.subject import Subject
from gibbs.planning.sweep import make_plan

NO_STEP = ["stack: columns are not rows", "stack: part of a row"]  # Slice can't move a Dirichlet
COMPILED = ["stack: latent classes", "stack: hidden chain", "spread: as in BUGS", "lasso: matrices", "ordinal: padded"]


@pytest.mark.parametrize("name", FORMS)
def test_the_family_is_found_and_its_code_can_be_pasted(name):
    joint, data, families = FORMS[name]
    derivation = gibbs.derive(model_of(joint, **data))
    assert [derived.family for derived in derivation.values()] == families
    if name not in NO_STEP:
        scope = vars(gibbs) | {"np": np, "scipy": scipy}
        exec(derivation.python, scope)
        plan = make_plan(model_of(joint, scope["conditionals"], **data), None, {})
        checker = Checker(Subject(plan, np.random.default_rng(1)), gibbs.Report("pasted", seed=1))
        with np.errstate(all="ignore"):
            checker.exactly(simulated=2)
        assert checker.verified[::-1] == [update for update in plan.updates if update.conditional], checker.finish()


@pytest.mark.parametrize(
    "name",
    [name if name in COMPILED else pytest.param(name, marks=pytest.mark.slow) for name in FORMS if name not in NO_STEP],
)
def test_it_compiles(name):
    joint, data, _ = FORMS[name]
    on_both_paths(model_of(joint, **data), draws=1, burn=0)


def test_the_working_shows_the_change_of_variable():
    lines = str(gibbs.derive(model_of(LASSO, x=X, y=Y), "tau2")).splitlines()
    assert lines[-3].strip() == "1/τ² | rest ~ InverseGaussian(mean=sqrt(λ₂·σ²/β²), shape=λ₂)"


def test_a_markov_chains_rows_count_their_transitions():
    joint = Joint(P=lambda: Dirichlet([1, 2, 3], size=3), y=lambda P, x: Categorical(p=P[x[:-1]]))
    counts = np.tile([1.0, 2, 3], (3, 1))
    np.add.at(counts, (LABEL[:-1], LABEL[1:]), 1)
    posterior = gibbs.sample(model_of(joint, x=LABEL, y=LABEL[1:]), draws=300, burn=0, rng=1, compile=False)
    assert_near(posterior.mean("P"), counts / counts.sum(axis=1, keepdims=True), slack=1e-12)


@pytest.mark.parametrize(("unit", "top"), [(1e-6, 0.2), (1, 2), (1e6, 50)])
def test_an_sd_in_any_units_whether_or_not_its_bound_bites(unit, top):
    joint = Joint(mu=lambda: Flat(), s=lambda top: Uniform(0, top), y=lambda mu, s: Normal(mean=mu, sd=s))
    posterior = gibbs.sample(model_of(joint, y=Y * unit, top=top * unit), draws=500, burn=20, rng=1, compile=False)
    mean = grid_means(lambda s: -11 * np.log(s) - 6 * Y.var() / s**2, s=np.linspace(0.1, top, 2_000_001))
    assert posterior.updates["s"] == "derived Truncated"
    assert_near(posterior.mean("s"), unit * mean(lambda s: s))


def test_the_lasso_has_a_laplace_prior_and_may_start_from_zero():
    joint = Joint(
        tau2=lambda: gibbs.Exponential(rate=9 / 2, size=2),
        beta=lambda tau2: Normal(mean=0, var=tau2),
        y=lambda x, beta: Normal(mean=x @ beta, sd=2),
    )
    model = model_of(joint, x=X[:, ::2], y=Y)
    posterior = gibbs.sample(model, draws=800, burn=20, rng=1, compile=False, start={"beta": np.zeros(2)})

    def log_density(a, b):
        fitted = a[..., None] * X[:, 0] + b[..., None] * X[:, 2]
        return stats.norm.logpdf(Y, fitted, 2).sum(axis=-1) - 3 * (np.abs(a) + np.abs(b))

    mean = grid_means(log_density, a=np.linspace(-5, 5, 401), b=np.linspace(-5, 5, 401))
    assert_near(posterior.mean("beta"), [mean(lambda a, b: a), mean(lambda a, b: b)])
    assert_near(posterior.mean("tau2"), 1 / 9 + np.array([mean(lambda a, b: abs(a)), mean(lambda a, b: abs(b))]) / 3)


def test_cut_points_have_the_ordered_probit_posterior():
    joint = Joint(c=lambda: Flat(size=2), p=padded, z=lambda: Normal(mean=0, sd=1, size=12), ok=between)
    posterior = gibbs.sample(model_of(joint, y=LABEL, ok=[1] * 12), draws=1500, burn=100, rng=1, compile=False)

    def log_density(a, b):
        shares = np.stack([stats.norm.cdf(a), stats.norm.cdf(b) - stats.norm.cdf(a), stats.norm.sf(b)], axis=-1)
        return np.log(shares.clip(1e-300)) @ np.bincount(LABEL)

    mean = grid_means(log_density, a=np.linspace(-4, 4, 401), b=np.linspace(-4, 4, 401))
    assert_near(posterior.mean("c"), [mean(lambda a, b: a), mean(lambda a, b: b)])


def test_many_cut_points_are_put_in_order_for_the_test_and_the_start():
    joint = Joint(
        c=lambda: Normal(mean=0, sd=9, size=7),
        z=lambda: Normal(mean=0, sd=1, size=80),
        ok=lambda z, c, y: gibbs.Bernoulli(np.digitize(z, c) == y),
    )
    posterior = gibbs.sample(model_of(joint, y=np.arange(80) % 8, ok=[1] * 80), draws=5, burn=0, rng=1, compile=False)
    assert set(posterior.updates.values()) == {"derived Truncated"}


def test_a_remembered_derivation_notices_an_empty_category_and_a_lone_observation():
    joint, data, _ = FORMS["ordinal: in order"]
    for y, family in ((LABEL, "Truncated"), (2 * GROUP, None), (LABEL, "Truncated")):
        assert gibbs.derive(model_of(joint, **data | {"y": y}), "c")["c"].family == family
    joint, data, _ = FORMS["spread: by group"]
    for g, family in ((np.arange(12) // 11, None), (GROUP, "Truncated"), (np.arange(12) // 11, None)):
        assert gibbs.derive(model_of(joint, **data | {"g": g}))["s"].family == family


def test_rows_of_coefficients_get_each_groups_own_regression():
    joint, data, _ = FORMS["slopes: long form"]
    model, P = model_of(joint, [gibbs.Auto(name) for name in "BmP"], **data), np.array([[2.0, 0.5], [0.5, 1]])
    update = make_plan(model, None, {}).updates[0]
    law = update.conditional.at({**data, "m": 3.0, "P": P})
    for group in range(3):
        t, y = data["t"][LABEL == group], Y[LABEL == group]
        design = np.column_stack([np.ones(len(t)), t])
        cov = np.linalg.inv(P + design.T @ (design / (1 + t**2)[:, None]))
        np.testing.assert_allclose(law.cov[group], cov)
        np.testing.assert_allclose(law.mean[group], cov @ (P @ [3, 0] + design.T @ ((y + 1) / (1 + t**2))))


def test_a_derivation_for_rows_is_not_reused_where_a_term_spans_two():
    joint, data, _ = FORMS["slopes: rows that share a term"]
    families = [gibbs.derive(model_of(joint, **data | {"h": h}), "B")["B"].family for h in (LABEL, GROUP)]
    assert families == ["MultivariateNormal", None]
