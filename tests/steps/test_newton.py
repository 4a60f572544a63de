import numpy as np
import pytest
from helpers import (
    assert_matches_grid,
    assert_means,
    assert_same_when_compiled,
    assert_tuning_stops,
    model_of,
    one_chain,
)
from scipy import linalg, special, stats

import gibbs
from gibbs import (
    Bernoulli,
    Binomial,
    Flat,
    Gamma,
    GibbsError,
    Joint,
    MultivariateNormal,
    Newton,
    Normal,
    Poisson,
    Slice,
    StudentT,
    Uniform,
)

RNG = np.random.default_rng(0)
X, Y = RNG.normal(50, 3, 30), RNG.normal(3, 2, 30)
GROUP, OTHER = RNG.integers(7, size=30), np.arange(30) % 6  # there are eight groups, so the last is empty
ONES, BY_GROUP, BY_OTHER = np.ones((30, 1)), np.eye(8)[GROUP], np.eye(6)[OTHER]
COV = np.array([[2.0, -0.6], [-0.6, 0.5]])


def assert_normal_posterior(model, design, y, noise, prior, least_ess=500):
    """For y ~ N(design @ coefficients, noise), and coefficients ~ N(0, prior) in the order of the first step."""
    precision = design.T @ np.linalg.solve(noise, design) + np.linalg.inv(prior)
    mean = np.linalg.solve(precision, design.T @ np.linalg.solve(noise, y))
    posterior = one_chain(model, 1000, burn=20)
    draws = np.hstack([posterior[name].reshape(1000, -1) for name in model.conditionals[0].variables])
    white = (draws - mean) @ np.linalg.cholesky(precision)
    assert_means(np.column_stack([white, white**2 - 1, (white**2).mean(axis=1) - 1]), 0, least_ess)
    assert np.abs(np.corrcoef(white.T) - np.eye(len(mean))).max() < 4.5 / np.sqrt(1000)
    assert not posterior.acceptance


def test_fixed_effects_with_a_raw_covariate_an_offset_and_unequal_variances():
    joint = Joint(
        a=lambda: Normal(mean=0, sd=100),
        b=lambda: Normal(mean=0, precision=0.25, size=2),
        y=lambda a, b, x: Normal(mean=7 + a + b[0] * x - b[1] * x**2, var=x / 50),
    )
    model = model_of(joint, [Newton(("a", "b"))], x=X, y=Y)
    assert_normal_posterior(model, np.c_[ONES, X, -(X**2)], Y - 7, np.diag(X / 50), np.diag([1e4, 4, 4]))


def test_crossed_effects():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=10),
        u=lambda: Normal(mean=0, sd=2, size=8),
        v=lambda: Normal(mean=0, sd=3, size=6),
        y=lambda mu, u, v, group, other: Normal(mean=mu + u[group] + v[other], sd=1),
    )
    model = model_of(joint, [Newton(("mu", "u", "v"))], y=Y, group=GROUP, other=OTHER)
    prior = np.diag([100] + [4] * 8 + [9] * 6)
    assert_normal_posterior(model, np.c_[ONES, BY_GROUP, BY_OTHER], Y, np.eye(30), prior, least_ess=200)


def test_nested_effects_each_centred_on_its_parent():
    school = np.arange(15) % 6
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=10),
        s=lambda mu: Normal(mean=mu, sd=0.5, size=6),
        c=lambda s, school: Normal(mean=s[school], sd=0.2),
        y=lambda c, room: Normal(mean=c[room], sd=2),
    )
    model = model_of(joint, [Newton(("mu", "s", "c"))], y=Y, school=school, room=np.arange(30) // 2)
    of_school = np.vstack([np.zeros(6), np.eye(6), np.eye(6)[school]])
    prior = 100 + 0.25 * of_school @ of_school.T + np.diag([0] * 7 + [0.04] * 15)
    assert_normal_posterior(model, np.c_[np.zeros((30, 7)), np.eye(15).repeat(2, axis=0)], Y, 4 * np.eye(30), prior)


@pytest.mark.parametrize("spread", [{"cov": COV}, {"precision": np.linalg.inv(COV)}], ids=["cov", "precision"])
def test_correlated_intercepts_and_slopes(spread):
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=10, size=2),
        b=lambda mu: MultivariateNormal(mean=mu, size=8, **spread),
        y=lambda b, x, group: Normal(mean=b[group, 0] + b[group, 1] * x, sd=1),
    )
    model = model_of(joint, [Newton(("mu", "b"))], y=Y, x=X - 48, group=GROUP)
    design = np.c_[np.zeros((30, 2)), (BY_GROUP[:, :, None] * np.c_[ONES, X - 48][:, None]).reshape(30, -1)]
    prior = np.kron(np.ones((9, 9)), 100 * np.eye(2)) + linalg.block_diag(np.zeros((2, 2)), *[COV] * 8)
    assert_normal_posterior(model, design, Y, np.eye(30), prior)


def test_a_multivariate_likelihood():
    design, y = np.c_[ONES, X], np.c_[Y, Y[::-1]]
    joint = Joint(B=lambda: Normal(mean=0, sd=5, size=(2, 2)), y=lambda B, X: MultivariateNormal(mean=X @ B, cov=COV))
    model = model_of(joint, [Newton("B")], X=design, y=y)
    assert_normal_posterior(model, np.kron(design, np.eye(2)), y.ravel(), np.kron(np.eye(30), COV), 25 * np.eye(4))


DOSE, COUNTS = np.array([1.0, 2, 2, 3, 4, 4, 5, 6]), np.array([0, 1, 0, 2, 1, 4, 3, 5])
LIKELIHOODS = {  # the family, the data, and SciPy's log density
    "logistic": (lambda eta: Binomial(5, logit=eta), COUNTS, lambda y, e: stats.binom.logpmf(y, 5, special.expit(e))),
    "poisson": (lambda eta: Poisson(2 * np.exp(eta)), COUNTS, lambda y, e: stats.poisson.logpmf(y, 2 * np.exp(e))),
    "probit": (lambda eta: Bernoulli(special.ndtr(eta)), COUNTS % 2, lambda y, e: stats.norm.logcdf((2 * y - 1) * e)),
    "t": (lambda eta: StudentT(df=3, loc=eta, scale=0.7), COUNTS / 2, lambda y, e: stats.t.logpdf(y, 3, e, 0.7)),
}


def regression(kind="logistic", steps=None, prior=None):
    family, y, _ = LIKELIHOODS[kind]
    joint = Joint(
        a=prior or (lambda: Normal(mean=0, sd=2)),
        b=lambda: Normal(mean=0, sd=1),
        y=lambda a, b, dose: family(a + b * dose),
    )
    return model_of(joint, steps or [Newton(("a", "b"))], y=y, dose=DOSE)


def log_likelihood(kind, a, b):
    _, y, log_density = LIKELIHOODS[kind]
    return log_density(y, a[..., None] + b[..., None] * DOSE).sum(axis=-1)


@pytest.mark.parametrize("kind", LIKELIHOODS)
def test_a_smooth_likelihood(kind):
    posterior = one_chain(regression(kind), 2000)
    axes = {"a": np.linspace(-9, 7, 161), "b": np.linspace(-2, 3, 151)}
    assert_matches_grid(posterior, lambda a, b: log_likelihood(kind, a, b) - a**2 / 8 - b**2 / 2, 300, **axes)
    assert 0.4 < posterior.acceptance["a, b"] < 1


def test_a_uniform_prior_keeps_its_bounds():
    posterior = one_chain(regression(prior=lambda: Uniform(-2, 2)), 2000)
    assert posterior["a"].min() > -2
    axes = {"a": np.arange(-1.99, 2, 0.02), "b": np.linspace(-2, 3, 151)}
    assert_matches_grid(posterior, lambda a, b: log_likelihood("logistic", a, b) - b**2 / 2, 50, **axes)


def mixed_poisson():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=2),
        u=lambda: Normal(mean=0, sd=0.8, size=8),
        y=lambda mu, u: Poisson(log_mean=mu + u),
    )
    return model_of(joint, [Newton(("mu", "u"))], y=3 * COUNTS)


def test_each_group_is_accepted_or_rejected_by_itself():
    mu, u = np.linspace(-1, 4, 201), np.linspace(-5, 5, 401)
    each = stats.poisson.pmf(3 * COUNTS[:, None, None], np.exp(mu[:, None] + u)) * stats.norm.pdf(u, 0, 0.8)
    weights = each.sum(axis=2).prod(axis=0) * stats.norm.pdf(mu, 0, 2)
    posterior = one_chain(mixed_poisson(), 2000)
    for power in (1, 2):
        assert_means(posterior["mu"][0] ** power, np.average(mu**power, weights=weights), 200)
        assert_means(posterior["u"][0] ** power, np.average(each @ u**power / each.sum(axis=2), 1, weights), 200)


@pytest.mark.slow
def test_a_normal_mean_that_is_a_curve():
    y = np.array([4.1, 2.6, 3.3, 2.0, 1.1, 1.9, 1.2, 0.4])
    joint = Joint(
        a=lambda: Normal(mean=4, sd=2),
        b=lambda: Normal(mean=0, sd=0.5),
        y=lambda a, b, dose: Normal(mean=a * np.exp(-b * dose), sd=0.5),
    )

    def log_density(a, b):
        fit = stats.norm.logpdf(y, a[..., None] * np.exp(-b[..., None] * DOSE), 0.5).sum(axis=-1)
        return fit - (a - 4) ** 2 / 8 - 2 * b**2

    posterior = one_chain(model_of(joint, [Newton(("a", "b"))], y=y, dose=DOSE), 4000)
    assert_matches_grid(posterior, log_density, 200, a=np.linspace(0, 13, 261), b=np.linspace(-0.2, 1.2, 281))


def test_a_design_that_another_unknown_switches():
    joint = Joint(
        on=lambda: Bernoulli(0.5),
        b=lambda: Normal(mean=0, sd=1, size=6),
        y=lambda on, b: Normal(mean=b + on * b[::-1], sd=1),
    )
    y, designs = np.array([1.0, -1, 2, 1, 0, 2]), [np.eye(6), np.eye(6) + np.eye(6)[::-1]]
    chances = special.softmax([stats.multivariate_normal.logpdf(y, cov=d @ d.T + np.eye(6)) for d in designs])
    posterior = one_chain(model_of(joint, [Newton("b"), gibbs.Auto("on")], y=y), 1500, burn=20)
    assert_means(posterior["on"][0], chances[1], 100)
    assert_means(posterior["b"][0], chances @ [np.linalg.solve(d.T @ d + np.eye(6), d.T @ y) for d in designs], 200)


def test_wrong_weights_cost_only_speed(monkeypatch):
    monkeypatch.setattr("gibbs.steps.newton.usable", lambda w: w * np.where(np.arange(len(w)) < 4, 6, 1))
    axes = {"a": np.linspace(-9, 7, 161), "b": np.linspace(-2, 3, 151)}
    posterior = one_chain(regression(), 2000)
    assert_matches_grid(posterior, lambda a, b: log_likelihood("logistic", a, b) - a**2 / 8 - b**2 / 2, 100, **axes)


def test_a_formula_that_is_traced_wrongly_is_not_used():
    def mean(a, b, x):
        return a + b * x if isinstance(b, float) else a + 2 * b * x  # a symbol is not a float

    joint = Joint(
        a=lambda: Normal(mean=0, sd=2),
        b=lambda: Normal(mean=0, sd=1),
        y=lambda a, b, x: Normal(mean=mean(a, b, x), sd=1),
    )
    with pytest.raises(GibbsError, match="no linear model was found that matches the joint"):
        one_chain(model_of(joint, [Newton(("a", "b"))], x=DOSE, y=COUNTS / 2), 5)

    def log_density(a, b):
        return -((COUNTS / 2 - a[..., None] - b[..., None] * DOSE) ** 2).sum(axis=-1) / 2 - a**2 / 8 - b**2 / 2

    posterior = one_chain(model_of(joint, x=DOSE, y=COUNTS / 2), 1000)
    assert_matches_grid(posterior, log_density, 100, a=np.linspace(-6, 6, 121), b=np.linspace(-2, 3, 151))


def test_tuning_stops_with_the_burn_in():
    assert_tuning_stops(mixed_poisson())


@pytest.mark.parametrize(
    ("prior", "mean", "message"),
    [
        (lambda: Normal(mean=0, sd=1), lambda a, b: np.floor(a) + b, "slope is unknown"),
        (lambda: Gamma(shape=2, rate=1), lambda a, b: a + b, "is bounded"),
        (lambda: Poisson(3), lambda a, b: a + b, "`a` is not a continuous parameter"),
        (lambda: Flat(), lambda a, b: a + b, "tell some of them apart"),
    ],
)
def test_what_is_not_a_linear_model_is_refused(prior, mean, message):
    joint = Joint(a=prior, b=lambda: Flat(), y=lambda a, b: Normal(mean=mean(a, b), sd=1))
    with pytest.raises(GibbsError, match=rf'Newton\(\("a", "b"\)\) can\'t update.*{message}.*Use Block or Slice'):
        one_chain(model_of(joint, [Newton(("a", "b"))], y=Y), 5)


@pytest.mark.parametrize(("names", "message"), [(("a", "bb"), "`bb`.*`b`"), (("a", "y"), "`y`, which is observed")])
def test_a_name_that_is_not_an_unknown_is_refused(names, message):
    with pytest.raises(GibbsError, match=message):
        one_chain(regression(steps=[Newton(names), Slice("b")]), 5)


@pytest.mark.slow
def test_the_same_draws_when_compiled():
    assert_same_when_compiled(mixed_poisson())


@pytest.mark.parametrize(
    "prior", [lambda: gibbs.Normal(mean=0, sd=2, size=2), lambda s: gibbs.Normal(mean=0, sd=s, size=2)]
)
def test_keeping_the_basis_changes_no_draw(monkeypatch, prior):
    joint = gibbs.Joint(
        s=lambda: gibbs.Exponential(rate=1),
        b=prior,
        y=lambda b, x: gibbs.Poisson(np.exp(b[0] + b[1] * x)),
    )
    model = model_of(joint, [gibbs.Slice("s"), Newton("b")], x=[-1.0, 0, 1, 2], y=[1, 3, 4, 9])
    kept = one_chain(model, 30, burn=20)["b"]
    monkeypatch.setattr("gibbs.steps.newton.MOST_KEPT", 0)
    np.testing.assert_allclose(kept, one_chain(model, 30, burn=20)["b"], rtol=1e-9)
