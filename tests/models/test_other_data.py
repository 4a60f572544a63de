"""The gallery's default priors follow the user's data."""

import gibbs_models as gallery
import numpy as np
import pytest
from helpers import assert_near, on_both_paths
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import gibbs
from gibbs.model.model import chosen_priors

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 2)) @ [[1, 0.5], [0, 1]]
DESIGN, GROUP = np.column_stack([np.ones(100), X]), np.arange(100) % 10
Y = DESIGN @ [1, 2, -1] + RNG.normal(size=100)
EVENTS = 1 * (DESIGN @ [0.2, 0.8, -0.4] + RNG.normal(size=100) > 0)
GROUPED = RNG.normal(size=10)[GROUP] * 3 + RNG.normal(size=100)
TWO_KINDS = RNG.normal(size=100) + 12 * (GROUP < 4)
TIMES = RNG.gamma(1.5, 2, 100)
FAILURES = RNG.poisson(TIMES)

FIRST = np.array([1, 0])  # the first column

units = st.integers(-6, 6).map(lambda power: 1.7 * 10.0**power)
origins = st.sampled_from([0, -30, 2000, 1e7])  # in the column's own spreads
few = settings(max_examples=8)
pytestmark = pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")


def run(model):
    return gibbs.sample(model, draws=1500, burn=300, chains=2, rng=1, compile=True)


def assert_same(a, b, unit=1.0, origin=0.0):
    """Two estimates agree, once the first is taken back to the second's units."""
    assert np.all(np.abs(a.value / unit - origin - b.value) <= 4.5 * np.hypot(a.mcse / unit, b.mcse))


@pytest.mark.slow
@few
@given(units, origins, units, origins)
def test_regression_agrees_with_least_squares_in_any_units(unit, origin, x_unit, x_origin):
    posterior = run(gallery.Regression(y=(Y + origin) * unit, x=(X + x_origin * FIRST) * [x_unit, 1]))
    beta = posterior["beta"].reshape(-1, 3) * [1, x_unit, 1] / unit
    beta[:, 0] += beta[:, 1] * x_origin - origin
    fit, (squares,), *_ = np.linalg.lstsq(DESIGN, Y)
    errors = np.sqrt(np.diag(np.linalg.inv(DESIGN.T @ DESIGN)) * squares / 97)
    assert np.all(np.abs(beta.mean(axis=0) - fit) < 0.1 * errors) and beta.std(axis=0) == pytest.approx(
        errors, rel=0.07
    )


@pytest.mark.slow
@few
@given(st.sampled_from(["Probit", "Logistic"]), units, origins)
def test_binary_regressions_do_not_depend_on_a_covariates_units(name, unit, origin):
    def fit(x):
        logistic = {"successes": EVENTS, "trials": 1, "group": GROUP}
        return run(getattr(gallery, name)(x=x, **{"y": EVENTS} if name == "Probit" else logistic))

    moved, plain = fit((X + origin * FIRST) * [unit, 1]), fit(X)
    assert_same(moved.mean("beta[1]"), plain.mean("beta[1]"), 1 / unit)
    assert_same(moved.mean(lambda beta: beta[0] + beta[1] * unit * origin), plain.mean("beta[0]"))


def test_probit_on_years_agrees_with_maximum_likelihood():
    fit = optimize.minimize(lambda beta: -special.log_ndtr((2 * EVENTS - 1) * (DESIGN @ beta)).sum(), np.zeros(3))
    posterior = on_both_paths(gallery.Probit(y=EVENTS, x=X * [10, 1] + [2000, 0]))
    assert abs(10 * posterior.mean("beta[1]").value - fit.x[1]) < 0.25 * np.sqrt(fit.hess_inv[1, 1])


CASES = {  # the model in other units; and for a location and a spread, the target and the classical estimate
    "Midge": (lambda y: gallery.Midge(y=y), Y, "mu", Y.mean(), "sigma", Y.std(ddof=1)),
    "Hierarchical": (
        lambda y: gallery.Hierarchical(y=y, group=GROUP),
        *(GROUPED, "mu", GROUPED.mean()),
        *(lambda tau_within: tau_within**-0.5, np.sqrt(GROUPED.reshape(10, 10).var(axis=0, ddof=1).mean())),
    ),
    "Mixture": (
        lambda y: gallery.Mixture(y=y),
        TWO_KINDS,
        "means[1]",
        TWO_KINDS[GROUP < 4].mean(),
        "sds[0]",
        TWO_KINDS[GROUP >= 4].std(ddof=1),
    ),
    "Multivariate": (
        lambda y: gallery.Multivariate(y=np.column_stack([y, X])),
        Y,
        "mu[0]",
        Y.mean(),
        lambda cov: cov[0, 0] ** 0.5,
        Y.std(ddof=1),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
@settings(max_examples=4)
@given(units, origins)
def test_means_and_spreads_follow_the_units(name, unit, origin):
    build, y, location, mean, spread, sd = CASES[name]
    moved, plain = run(build((y + origin) * unit)), run(build(y))
    assert_same(moved.mean(location), plain.mean(location), unit, origin)
    assert_same(moved.mean(spread), plain.mean(spread), unit)
    for target, classical in ((location, mean), (spread, sd)):
        assert abs(plain.mean(target).value - classical) < 0.4 * plain.evaluate(target).std()


@settings(max_examples=4)
@given(units)
def test_rates_follow_the_unit_of_time(unit):
    for build, name in (
        (lambda time: gallery.Lifetimes(time=time, censored=GROUP == 0), "rate"),
        (lambda time: gallery.Pumps(time=time, failures=FAILURES), "theta[0]"),
    ):
        assert_same(run(build(TIMES * unit)).mean(name), run(build(TIMES)).mean(name), 1 / unit)


def test_a_change_point_in_large_counts():
    y = RNG.poisson(np.repeat([50_000, 52_000], [3, 20]))
    assert_near(run(gallery.ChangePoint(y=y)).mean("early"), y[:3].mean(), slack=1)


@pytest.mark.parametrize("name", gallery.__all__)
def test_the_shipped_data_keep_their_textbook_priors(name):
    model = getattr(gallery, name)()
    optional = {"trials", "group", "exposure", "x"} & set(type(model).model_fields)
    data = {field: getattr(model, field) for field in {*model.same_length, *optional}}
    assert chosen_priors(model) == {} and type(model)(**data) == model


def test_a_prior_that_was_set_stays_and_the_others_follow_new_data():
    class Sure(gallery.Midge):
        sd0: float = 0.1

    assert Sure(y=Y).sd0 == 0.1 and Sure(y=Y).mu0 == pytest.approx(Y.mean())
    model = gallery.Midge(y=Y, a=2).replace(y=1000 * Y)
    assert (model.a, model.b) == pytest.approx((2, 2e6 * Y.var())) and gallery.Midge().replace(y=Y).sd0 > 2
    assert gallery.Midge(y=Y + 1e4, mu0=0).sd0 > 1e4  # it must still cover the data
    assert gallery.Visitors(visitors=[1e6]).b == 4


def test_a_given_sd0_is_for_the_coefficients_as_they_stand():
    model = gallery.Regression(y=Y, x=X + 5, sd0=0.5)
    np.testing.assert_allclose(model.root0 @ model.root0.T, 4 * np.eye(3))
    assert not model.mean0.any()


@pytest.mark.parametrize("x", [np.c_[X + 9, np.ones(100)], np.c_[X, X], np.c_[X, np.full(100, 0.1)], np.c_[X, 0 * Y]])
def test_awkward_designs_fit_the_data(x):
    fit = DESIGN @ np.linalg.lstsq(DESIGN, Y)[0]
    model = gallery.Regression(y=Y, x=x)
    assert np.abs(model.design @ on_both_paths(model, draws=1000).mean("beta").value - fit).max() < 0.05


def test_checks_and_studies_see_constants():
    model = gallery.Regression(y=1e3 * Y[:12], x=X[:12] + 2000)
    assert gibbs.check(model, rng=1).ok
    assert gibbs.check(
        gallery.Logistic(successes=EVENTS[:12], trials=1, x=X[:12] + 2000, group=GROUP[:12]), rng=1, effort=0.2
    ).ok
    ranks = gibbs.study(model, "beta[1]", replicates=100, draws=100, burn=20, rng=1).ranks
    assert stats.kstest(ranks, "uniform").pvalue > 1e-5


def test_a_polynomial_is_fitted_or_refused_but_never_shrunk():
    year = np.linspace(1900, 2019, 100)
    y = 1e-3 * (year - 1960) ** 3 + X[:, 0]
    assert_near(
        run(gallery.Regression(y=y, x=year[:, None] ** [1, 2, 3])).mean("beta[3]"),
        np.polyfit(year, y, 3)[0],
        slack=1e-6,
    )
    with pytest.raises(ValueError, match="subtract its mean"):
        gallery.Regression(y=y, x=year[:, None] ** [1, 2, 3, 4, 5])


def test_a_small_tight_component_keeps_its_spread():
    sds = run(gallery.Mixture(y=np.r_[X[:20, 0] / 10, 100 + 10 * Y, 100 - 10 * Y])).interval("sds[0]", 0.5)
    assert sds.lower < X[:20, 0].std(ddof=1) / 10 < sds.upper


def test_group_means_that_happen_to_agree_do_not_pin_the_spread_between():
    y = Y[:20] - np.tile(Y[:20].reshape(5, 4).mean(axis=0), 5)
    between = run(gallery.Hierarchical(y=y, group=np.arange(20) % 4))["tau_between"] ** -0.5
    assert np.quantile(between, 0.975) > y.std() / np.sqrt(5)  # what five observations a group can resolve
