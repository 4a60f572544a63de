"""Chains start where the posterior is, whatever the units, and rival modes stay apart."""

import numpy as np
import pytest
from gibbs_models import Regression
from helpers import assert_near, grid_means, model_of, on_both_paths
from scipy import special, stats

import gibbs
from gibbs import (
    Auto,
    Bernoulli,
    Binomial,
    Conditional,
    Exponential,
    Gamma,
    HalfCauchy,
    Joint,
    Normal,
    Poisson,
    Slice,
    StudentT,
)

pytestmark = pytest.mark.slow
RNG = np.random.default_rng(0)
SEEDS = range(20)
UNITS = pytest.mark.parametrize("unit", [0.001 / 250, 1.0, 1e6 / 250])  # the data lie near 250 units

# Thirty rats weighed five times, simulated with the estimates of Gelfand et al. (1990).
RAT, AGE = np.repeat(np.arange(30), 5), np.tile([-14.0, -7, 0, 7, 14], 30)
WEIGHT = RNG.normal(242, 14, 30)[RAT] + RNG.normal(6, 0.5, 30)[RAT] * AGE + RNG.normal(0, 6, 150)
DOSE = RNG.normal(250, 60, 40)
COUNTS, EVENTS = RNG.poisson(np.exp(-1 + DOSE / 100)), 1 * (RNG.random(40) < special.expit(-5 + DOSE / 50))


def starts_of(model, seed):
    """Where each of four chains is after one sweep."""
    posterior = gibbs.sample(model, draws=1, burn=0, rng=seed, compile=False)
    return {name: posterior[name][:, 0] for name in posterior}


def vague(unit):
    return Normal(mean=0, sd=1000 * max(unit, 1))


def vague_precision(unit):
    return Gamma(shape=0.001, rate=0.001 * min(unit, 1) ** 2)


def rats(unit):
    joint = Joint(
        **dict.fromkeys(["level", "growth"], vague),
        **dict.fromkeys(["tau_level", "tau_growth", "tau"], vague_precision),
        alpha=lambda level, tau_level: Normal(mean=level, precision=tau_level, size=30),
        beta=lambda growth, tau_growth: Normal(mean=growth, precision=tau_growth, size=30),
        y=lambda alpha, beta, tau, rat, age: Normal(mean=alpha[rat] + beta[rat] * age, precision=tau),
    )
    return model_of(joint, y=WEIGHT * unit, rat=RAT, age=AGE, unit=unit)


@UNITS
def test_random_effects_start_at_their_data(unit):
    model = rats(unit)
    for seed in SEEDS:
        sigma = starts_of(model, seed)["tau"] ** -0.5 / unit
        assert np.all((4 < sigma) & (sigma < 9)), seed  # with the effects huddled together, it is 15 or more


def test_effects_that_huddle_are_not_mistaken_for_a_wide_basin():
    """With ages that aren't centred the effects move as a block, so even huddled ones jump far with their mean."""
    joint = Joint(
        mean=lambda: Normal(mean=0, sd=1e6, size=2),
        sd=lambda: gibbs.Uniform(0, 1e6, size=3),
        a=lambda mean, sd: Normal(mean=mean[0], sd=sd[0], size=30),
        b=lambda mean, sd: Normal(mean=mean[1], sd=sd[1], size=30),
        y=lambda a, b, sd, rat, age: Normal(mean=a[rat] + b[rat] * age, sd=sd[2]),
    )
    model = model_of(joint, y=1000 * WEIGHT, rat=RAT, age=AGE + 14)
    for seed in range(5):
        assert np.all(starts_of(model, seed)["sd"][:, 0] > 3000), seed  # it was simulated as about 15,000


def test_curves_for_each_group_start_from_a_pooled_fit():
    """The parameters are logs with vague priors, so the curve is flat almost everywhere."""

    def curve(logs, age):
        return np.exp(logs[:, :1]) / (1 + np.exp(logs[:, 1:2] - np.exp(logs[:, 2:]) * age))

    rng, age = np.random.default_rng(0), np.linspace(100, 2000, 8)
    joint = Joint(
        mean=lambda: Normal(mean=0, sd=100, size=3),
        between=lambda: Gamma(shape=0.001, rate=0.001, size=3),
        within=lambda: Gamma(shape=0.001, rate=0.001),
        logs=lambda mean, between: Normal(mean=mean, precision=between, size=(6, 3)),
        y=lambda logs, age, within: Normal(mean=curve(logs, age), precision=within),
    )
    model = model_of(joint, y=rng.normal(curve(rng.normal([5, 2, -5.7], 0.1, (6, 3)), age), 3), age=age)
    for seed in range(3):
        assert np.all(np.abs(starts_of(model, seed)["mean"] - [5, 2, -5.7]) < 1), seed


@UNITS
@pytest.mark.parametrize(("curve", "power"), [(lambda k, x: x / (k + x), 1), (lambda k, x: np.exp(-k * x), -1)])
def test_a_curve_starts_in_the_units_of_its_covariate(curve, power, unit):
    x, truth = np.repeat([50, 125, 250, 500, 1000], 4) * unit, (250 * unit) ** power
    joint = Joint(
        height=lambda: Normal(mean=0, sd=1e4),
        k=lambda: HalfCauchy(1e7),
        tau=lambda: Gamma(shape=0.001, rate=0.001),
        y=lambda height, k, tau, x: Normal(mean=height * curve(k, x), precision=tau),
    )
    model = model_of(joint, x=x, y=np.random.default_rng(0).normal(200 * curve(truth, x), 2))
    for seed in range(5):
        assert np.all(np.abs(np.log(starts_of(model, seed)["k"] / truth)) < 0.5), seed  # its sd is below 0.05


def test_small_units_do_not_hide_a_closed_form():
    assert all(derived.family for derived in gibbs.derive(rats(4e-6)).values())


def test_rats_against_quadrature():
    """The design is balanced, so the sums of squares of the residuals, the levels and the slopes are independent."""
    y = WEIGHT.reshape(30, 5)
    levels, slopes = y.mean(axis=1), y @ AGE[:5] / 490
    residual = np.sum((y - levels[:, None] - slopes[:, None] * AGE[:5]) ** 2)

    def log_density(u, v, w):  # of the logs of the three variances
        parts = [(90, residual, np.exp(u)), (29, 30 * levels.var(), np.exp(v) + np.exp(u) / 5)]
        parts += [(29, 30 * slopes.var(), np.exp(w) + np.exp(u) / 490)]
        priors = sum(-0.001 * (x + np.exp(-x)) for x in (u, v, w))
        return priors - sum(df * np.log(var) + squares / var for df, squares, var in parts) / 2

    mean = grid_means(log_density, u=np.linspace(2.5, 5, 60), v=np.linspace(3, 8, 60), w=np.linspace(-10, 2, 120))
    posterior = on_both_paths(rats(1.0))
    assert_near(posterior.mean(lambda tau: tau**-0.5), mean(lambda u, v, w: np.exp(u / 2)))
    assert posterior.problems() == []


@UNITS
def test_effects_that_are_added_to_a_mean_do_not_take_its_place(unit):
    joint = Joint(
        mu=vague,
        between=lambda unit: HalfCauchy(25 * unit),
        tau=vague_precision,
        u=lambda between: Normal(mean=0, sd=between, size=30),
        y=lambda mu, u, tau, rat: Normal(mean=mu + u[rat], precision=tau),
    )
    model = model_of(joint, y=(WEIGHT - 6 * AGE) * unit, rat=RAT, unit=unit)
    for seed in SEEDS[:5]:
        assert np.all(np.abs(starts_of(model, seed)["mu"] / unit - WEIGHT.mean()) < 30), seed


@UNITS
def test_a_heavy_tailed_likelihood_is_not_trapped_by_outliers(unit):
    y = np.array([0, 0, 500.1, 499.8, 500.3, 500.0, 499.6])
    joint = Joint(mu=lambda unit: Normal(mean=0, sd=1000 * unit), y=lambda mu, unit: StudentT(df=4, loc=mu, scale=unit))
    model = model_of(joint, [Slice("mu")], y=y * unit, unit=unit)
    for seed in SEEDS:
        assert np.all(np.abs(starts_of(model, seed)["mu"] / unit - 500) < 5), seed
    mean = grid_means(lambda mu: stats.t.logpdf(y, 4, mu[:, None]).sum(axis=1), mu=np.linspace(480, 520, 4001))
    assert_near(on_both_paths(model, draws=2000).mean("mu"), unit * mean(lambda mu: mu))


@UNITS
@pytest.mark.parametrize(
    ("entry", "y"),
    [(lambda b, x: Poisson(np.exp(x @ b)), COUNTS), (lambda b, x: Bernoulli(1 / (1 + np.exp(-x @ b))), EVENTS)],
    ids=["poisson", "logistic"],
)
def test_a_link_function_with_raw_covariates(unit, entry, y):
    joint = Joint(b=lambda unit: Normal(mean=0, sd=1000 / min(unit, 1), size=2), y=entry)
    x = np.column_stack([np.ones(40), DOSE * unit])
    model = model_of(joint, [Slice("b")], y=y, x=x, unit=unit)
    for seed in SEEDS:
        assert np.abs(starts_of(model, seed)["b"] @ x.T).max() < 15, seed  # the linear predictor


def test_a_prior_in_conflict_with_the_data(compile):
    y = 170 + 7 * stats.norm.ppf((np.arange(40) + 0.5) / 40)
    mean = grid_means(
        lambda b: -(b**2) / 200 - 21 * np.log(1 + (40 * (170 - b) ** 2 + 40 * y.var()) / 2), b=np.arange(-50, 200, 0.1)
    )
    model = Regression(y=y, x=np.ones((40, 1)), sd0=10, a=1, b=1)
    for seed in range(5):
        assert_near(gibbs.sample(model, draws=1000, rng=seed, compile=compile).mean("beta[0]"), mean(lambda b: b))


def test_rival_modes_stay_apart(compile):
    joint = Joint(x=lambda: Normal(mean=0, sd=10), y=lambda x: Normal(mean=x**2, sd=1))
    for seed in range(10):
        posterior = gibbs.sample(
            model_of(joint, [gibbs.Metropolis("x")], y=100.0), draws=100, burn=50, chains=2, rng=seed, compile=compile
        )
        assert "not converged" in posterior.problems()[0]


def test_swapped_labels_that_the_priors_rule_out_get_no_chain():
    joint = Joint(
        mu=lambda: Normal(mean=np.array([-3, 3]), sd=1.2),
        z=lambda: gibbs.Categorical(p=np.ones(2), size=300),
        y=lambda mu, z: Normal(mean=mu[z], sd=1),
        replicate=lambda mu, z: Normal(mean=mu[z], sd=1),
    )
    model = model_of(joint, y=np.add.outer([-3, 3], stats.norm.ppf(np.linspace(0.01, 0.99, 150))).ravel())
    for seed in SEEDS:  # the other labelling has e^-25 of the mass
        assert np.all(starts_of(model, seed)["mu"][:, 0] < 0)


def test_forecasts_do_not_follow_a_start_that_is_far_from_the_series(tmp_path):
    (path := tmp_path / "ar.bug").write_text("""model {
        for (t in 3:68) { y[t] ~ dnorm(mu + a * (y[t - 1] - mu) + b * (y[t - 2] - mu), tau) }
        mu ~ dnorm(0, 1.0E-6); a ~ dnorm(0, 1); b ~ dunif(-1, 1); tau ~ dgamma(0.01, 0.01) }""")
    y = np.append(np.random.default_rng(1).normal(600, 1, 60), [np.nan] * 8)
    model = gibbs.from_bugs(path, {"y": y}, {"mu": 0, "a": 0, "b": 0, "tau": 1})
    for seed in range(3):
        assert np.all(np.abs(starts_of(model, seed)["y_free"] - 600) < 30)


def windows(lows):
    joint = Joint(
        lam=lambda: Gamma(shape=1, rate=1),
        life=lambda lam, lo: Exponential(rate=lam, size=len(lo)),
        seen=lambda life, lo: Bernoulli((life > lo) & (life <= lo + 2)),
    )
    return model_of(joint, [Auto("lam"), Slice("life")], lo=lows, seen=np.ones(len(lows), int))


def test_constraints_are_met_element_by_element():
    lows = np.array([0, 2, 6, 10, 14, 22, 30, 44, 80, 150.0])
    mean = grid_means(
        lambda lam: -lam * (1 + lows.sum()) + 10 * np.log(-np.expm1(-2 * lam)), lam=np.linspace(1e-5, 0.2, 4000)
    )
    assert_near(on_both_paths(windows(lows), draws=3000).mean("lam"), mean(lambda lam: lam))
    many = np.floor(RNG.exponential(1000, 300))
    life = starts_of(windows(many), 1)["life"]
    assert np.all((life > many) & (life <= many + 2))


def test_latent_values_start_between_unknown_cut_points():
    def between(z, cuts, y):
        ends = np.concatenate((np.array([-np.inf]), cuts, np.array([np.inf])))
        return Bernoulli((ends[y] < z) & (z <= ends[y + 1]))

    joint = Joint(cuts=lambda: Normal(mean=0, sd=10, size=4), z=lambda: Normal(mean=0, sd=1, size=100), seen=between)
    y = np.arange(100) % 5
    starts = starts_of(model_of(joint, [Slice(("z", "cuts"))], y=y, seen=np.ones(100, int)), 1)
    assert np.all((starts["z"][:, :, None] > starts["cuts"][:, None]).sum(axis=2) == y)


def test_a_long_series_starts_at_its_data():
    joint = Joint(
        q=vague_precision,
        tau=vague_precision,
        x=lambda: gibbs.Flat(size=150),
        walk=lambda x, q: gibbs.Factor(149 / 2 * np.log(q) - q / 2 * np.sum(np.diff(x) ** 2)),
        y=lambda x, tau: Normal(mean=x, precision=tau),
    )
    starts = starts_of(model_of(joint, [Slice(("q", "tau", "x"))], y=WEIGHT, unit=1), 1)
    assert np.abs(starts["x"] - WEIGHT).mean() < WEIGHT.std()


def test_a_search_that_fails_asks_for_a_start():
    joint = Joint(x=lambda: Normal(mean=0, sd=1), hit=lambda x: Bernoulli(abs(x - 0.123456) < 1e-9))
    model = model_of(joint, [Slice("x")], hit=1)
    with pytest.raises(gibbs.GibbsError, match=r"(?s)hit = 1 has log density -inf.*give start="):
        gibbs.sample(model, rng=1)
    assert gibbs.sample(model, draws=1, burn=0, start={"x": 0.123456})["x"].shape == (4, 1)


@pytest.mark.parametrize("chains", [1, 4])
def test_values_that_pin_each_other_are_reported(chains, compile):
    joint = Joint(a=lambda: Binomial(5, 0.5), b=lambda: Binomial(5, 0.5), one=lambda a, b: Bernoulli(a + b == 1))
    for seed in range(10):
        posterior = gibbs.sample(model_of(joint, one=1), draws=200, burn=0, chains=chains, rng=seed, compile=compile)
        assert any("stuck" in problem or "not converged" in problem for problem in posterior.problems())
    joint = joint.replace(one=lambda a, b: Bernoulli(a + b == 10))  # only one way, so they are certain
    assert gibbs.sample(model_of(joint, one=1), draws=200, burn=0, chains=chains, rng=1).problems() == []


def test_given_values_stay_while_the_rest_are_searched_for():
    joint = Joint(
        a=lambda: Normal(mean=0, sd=100), b=lambda: Normal(mean=0, sd=1e4), y=lambda a, b: StudentT(df=4, loc=a + b)
    )
    model = model_of(joint, [gibbs.Draw("a", lambda a: a), gibbs.Draw("b", lambda b: b)], y=[0, 500, 500, 500, 500])
    posterior = gibbs.sample(model, draws=1, burn=0, start=[{"a": 0}, {"a": 1e-3}], rng=1)
    assert posterior["a"].ravel().tolist() == [0, 1e-3] and np.all(np.abs(posterior["b"] - 500) < 1)


def test_the_search_does_not_depend_on_the_number_of_chains():
    two, five = (gibbs.sample(rats(1.0), draws=3, burn=0, chains=n, rng=1, compile=False)["tau"] for n in (2, 5))
    np.testing.assert_array_equal(two, five[:2])


def test_a_chain_that_arrives_after_the_burn_in_is_reported(compile):
    steps = [Conditional("x", lambda x: Normal(mean=0.7 * x, var=0.51))]
    late, early = (gibbs.sample(steps, start={"x": 1e4}, burn=burn, rng=1, compile=compile) for burn in (0, 100))
    assert late.summary_rows()["x"]["rhat"] < 1.01 and "when the burn-in ended" in late.problems()[0]
    assert early.problems() == []


def test_a_study_does_not_score_a_trapped_chain():
    study = gibbs.study(
        rats(1.0),
        lambda tau: tau**-0.5,
        truth={"level": 242, "growth": 6, "tau": 1 / 36, "tau_level": 1 / 196, "tau_growth": 4},
        replicates=6,
        draws=100,
        burn=20,
        rng=1,
    )
    assert study.replicates["estimate squared"].between(4, 8).all()
