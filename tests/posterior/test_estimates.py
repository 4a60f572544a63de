import math

import numpy as np
import pytest
from helpers import Store, assert_near, bivariate, posterior_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import gibbs
from gibbs import GibbsError


@pytest.fixture(scope="module")
def store():
    return gibbs.sample(Store(), rng=1)


@gibbs.register_loss("lopsided")
def lopsided(value, decision, over=3.0):
    return over * (decision - value) if decision > value else value - decision


@gibbs.register_loss("stein")
def stein(value, decision):
    return decision / value - np.log(decision / value) - 1


@gibbs.register_loss("relative", rule=lambda values: np.mean(1 / values) / np.mean(1 / values**2))
def relative(value, decision):
    return (decision / value - 1) ** 2


@pytest.mark.parametrize(
    ("target", "loss", "parameters", "exact"),
    [
        ("week2", "squared", {}, 498.159935),
        ("week2", "theta3", {}, 501.159027),
        (lambda theta: 7 * theta, "theta3", {}, 501.159027),
        ("theta", "weighted", {"weight": lambda theta: theta**3}, 71.594147),
        ("theta", "weighted", {"log_weight": lambda theta: 900 + 3 * np.log(theta)}, 71.594147),
        ("theta", "absolute", {}, 71.1181),
        ("theta", "quantile", {"q": 0.9}, 75.2807),
        ("theta", "lopsided", {"over": 1 / 9}, 75.2807),
        ("theta", "linex", {"a": 0.5}, 68.7397),
        ("theta", "zero_one", {}, 71.023),
    ],
)
def test_exact_answers_for_the_store(store, target, loss, parameters, exact):
    assert_near(store.estimate(target, loss, **parameters), exact)


LOSSES = [
    ("squared", {}, lambda x, d: (x - d) ** 2),
    ("theta3", {}, lambda x, d: x**3 * (x - d) ** 2),
    ("weighted", {"weight": lambda theta: 1 / theta}, lambda x, d: (x - d) ** 2 / x),
    ("absolute", {}, lambda x, d: abs(x - d)),
    ("quantile", {"q": 0.8}, lambda x, d: np.where(x > d, 0.8 * (x - d), 0.2 * (d - x))),
    ("linex", {"a": -0.1}, lambda x, d: np.exp(-0.1 * (d - x)) + 0.1 * (d - x) - 1),
    ("lopsided", {}, lambda x, d: np.where(d > x, 3 * (d - x), x - d)),
    ("stein", {}, lambda x, d: d / x - np.log(d / x) - 1),
    ("relative", {}, lambda x, d: (d / x - 1) ** 2),
]


@pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")
@given(seed=st.integers(0, 1000), shape=st.floats(10, 40), whole=st.booleans(), case=st.sampled_from(LOSSES))
def test_rules_match_brute_force(seed, shape, whole, case):
    name, parameters, loss = case
    x = np.random.default_rng(seed).gamma(shape, size=(2, 300))
    x = np.ceil(x).astype(int) if whole else x
    estimate = posterior_of(theta=x).estimate("theta", name, **parameters)
    assert estimate.risk == pytest.approx(loss(x, estimate.value).mean())
    assert estimate.risk <= min(loss(x, d).mean() for d in np.linspace(x.min(), x.max(), 1000)) * (1 + 1e-7)


@pytest.mark.parametrize(
    ("ask", "exact"),
    [
        (lambda p: p.estimate("theta"), 10),
        (lambda p: p.estimate("theta", "theta3"), (1e4 + 600 + 3) / (1e3 + 30)),
        (lambda p: p.estimate("theta", "quantile", q=0.9), stats.norm.ppf(0.9, 10)),
        (lambda p: p.estimate("theta", "absolute"), 10),
        (lambda p: p.estimate("theta", "linex", a=0.5), 10 - 0.25),
        (lambda p: p.estimate("theta", "zero_one"), 10),
        (lambda p: p.estimate("theta", lambda value, decision: np.abs(value - decision) ** 1.5), 10),
        (lambda p: p.variance("theta"), 1),
        (lambda p: p.probability(lambda theta: theta > 11), stats.norm.sf(1)),
    ],
)
def test_monte_carlo_errors_are_honest_under_autocorrelation(ask, exact, monkeypatch):
    monkeypatch.setattr(gibbs.Posterior, "warn", lambda *_: None)
    scores = []
    for seed in range(100):
        noise = np.random.default_rng(seed).normal(size=(2, 2100))
        estimate = ask(posterior_of(theta=10 + signal.lfilter([0.8], [1, -0.6], noise)[:, 100:]))
        scores.append((estimate.value - exact) / estimate.mcse)
    assert 0.8 < np.std(scores) < 1.2


def test_a_decision_outside_the_range_of_the_draws(store):
    estimate = store.estimate("theta", lambda value, decision: (np.log(value) - decision) ** 2)
    assert estimate.value == pytest.approx(np.log(store["theta"]).mean(), rel=1e-6)


def test_the_commonest_value():
    x = np.random.default_rng(0).choice([1, 5, 6], p=[0.5, 0.25, 0.25], size=(4, 500))
    estimate = posterior_of(k=x).estimate("k", "zero_one")
    assert (estimate.value, estimate.mcse, estimate.risk) == (1, 0, np.mean(x != 1))


def test_weights_do_not_overflow():
    x = np.random.default_rng(0).gamma(50, size=(4, 500))
    huge, plain = (posterior_of(y=x, theta=scale * x).estimate("y", "theta3") for scale in (1e200, 1))
    assert huge.value == pytest.approx(plain.value) and huge.mcse == pytest.approx(plain.mcse)
    counts = posterior_of(n=np.ceil(1e4 * x).astype(int))
    assert counts.estimate("n", "weighted", weight=lambda n: n**4).value == pytest.approx(
        np.sum(counts["n"] ** 5.0) / np.sum(counts["n"] ** 4.0)
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda p: p.estimate("week2", "square"), "Did you mean `squared`"),
        (lambda p: p.estimate("week3"), "Did you mean `week2`"),
        (lambda p: p.estimate(lambda thta: thta), "Did you mean `theta`"),
        (lambda p: p.estimate("week2", "theta3", of="lamb"), "Did you mean `lam`"),
        (lambda p: p.estimate("week2", "weighted", weight=lambda theta: theta - 70), "can't be negative"),
        (lambda p: p.estimate("week2", "weighted"), "needs weight="),
        (lambda p: p.estimate("week2", "weighted", weight=lambda theta: np.exp(20 * theta)), "log_weight="),
        (lambda p: p.estimate("week2", "weighted", weight=lambda theta: theta > 83), "nearly all the weight"),
        (lambda p: p.estimate(lambda theta: 7 * theta, "linex", a=0.5), "nearly all the weight"),
        (lambda p: p.estimate("theta", "linex"), "takes a="),
        (lambda p: p.estimate("theta", "linex", a=0), "other than 0"),
        (lambda p: p.estimate("theta", "quantile", q=90), "between 0 and 1"),
        (lambda p: p.estimate("theta", lambda value, decision: value - decision), "keeps falling"),
        (lambda p: p.mean(lambda theta: np.log(theta - 70)), "NaN or infinite"),
        (lambda p: p.probability("theta"), "true or false"),
        (lambda p: p.interval("theta", level=95), "such as 0.95"),
        (lambda p: gibbs.register_loss("squared"), "built-in"),
    ],
)
def test_mistakes_are_explained(store, ask, message):
    with pytest.raises(GibbsError, match=message):
        ask(store)


def test_rao_blackwell(store):
    for loss, exact in (("squared", 498.159935), ("theta3", 501.159027)):
        plain, better = (store.estimate("week2", loss, rao_blackwell=flag) for flag in (False, True))
        assert better.rao_blackwell and better.mcse < 0.8 * plain.mcse
        assert_near(better, exact)
    assert_near(store.variance("lam", rao_blackwell=True), 0.000536746)
    assert not store.estimate("theta", "theta3", rao_blackwell=True).rao_blackwell  # the weight depends on theta


def test_probabilities_variances_and_intervals(store):
    assert_near(store.probability(lambda week1, week2: week2 > week1), 0.4641868)
    assert_near(store.variance("week2"), 996.168523)
    assert store.interval("week2") == pytest.approx((438, 561), abs=2.5)  # each end's Monte Carlo error is 0.55
    x = stats.expon.ppf(np.random.default_rng(0).permutation(4000).reshape(4, -1) / 4000)
    assert posterior_of(x=x).interval("x", 0.9, "hdi") == pytest.approx((0, math.log(10)), abs=0.005)
    assert posterior_of(x=x).interval("x", 0.9) == pytest.approx(stats.expon.ppf([0.05, 0.95]), abs=0.01)


@pytest.mark.parametrize(
    "target",
    [
        lambda v: v[0] - v[1],
        lambda v: v - v.mean(),
        lambda v: v.max(),
        lambda s: s - np.mean(s),
        lambda s, v: s if s > 0 else v[0],
        lambda v: np.outer(v, v),
        lambda s: (s > 2.5) & (s >= np.max(s)),
    ],
)
def test_a_function_sees_one_draw_at_a_time(target):
    rng = np.random.default_rng(0)
    draws = {"s": rng.normal(size=(2, 400)), "v": rng.normal(size=(2, 400, 3))}
    names = target.__code__.co_varnames
    expected = [[target(*(draws[name][c, d] for name in names)) for d in range(400)] for c in range(2)]
    np.testing.assert_allclose(posterior_of(**draws).evaluate(target), expected)


def test_summary(store):
    summary = store.summary()
    assert list(summary.columns) == ["mean", "sd", "lower", "upper", "mcse", "ess", "rhat"]
    assert summary.loc["theta", "sd"] == pytest.approx(store["theta"].std(ddof=1))
    assert summary.loc["theta", "ess"] == pytest.approx(40_000 / 3, rel=0.15)  # the autocorrelation is 1/2
    assert store.problems() == [] and "week2" in repr(store)


def test_poor_runs_say_what_to_try():
    with pytest.warns(gibbs.ConvergenceWarning) as caught:
        bivariate(0.9999, draws=300, chains=1).estimate("x")
    assert "longer burn-in" in str(caught[0].message) and "more draws" in str(caught[1].message)
    assert "can't be judged" in bivariate(draws=3).problems()[0]
