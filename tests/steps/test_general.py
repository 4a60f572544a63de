import numpy as np
import pytest
from helpers import assert_near, grid_means, model_of, on_both_paths
from scipy import special, stats

import gibbs
from gibbs import Bernoulli, Beta, Binomial, Factor, Flat, Gamma, Joint, Metropolis, Normal, Poisson, Slice
from gibbs.steps.general import General

both_kinds = pytest.mark.parametrize("Kind", [Slice, Metropolis])


@both_kinds
def test_real_positive_bounded_and_integer_variables(Kind):
    joint = Joint(
        far=lambda: Flat(),
        y=lambda far: Normal(mean=far, sd=1e4),
        positive=lambda: Gamma(shape=3, rate=1),
        p=lambda: Beta(0.5, 2),
        n=lambda: Poisson(20),
        seen=lambda n: Binomial(n, 0.25),
    )
    posterior = on_both_paths(model_of(joint, [Kind(("far", "positive", "p", "n"))], y=3e5, seen=9))
    for name, mean in {"far": 3e5, "positive": 3, "p": 0.2, "n": 9 + 15}.items():
        assert_near(posterior.mean(name), mean)
    assert_near(posterior.variance("n"), 15)
    assert posterior["n"].dtype == np.int64
    low, high = (0.99, 1) if Kind is Slice else (0.3, 0.6)
    assert low < posterior.acceptance["positive"] <= high


def effects(Kind, groups, calls=None):
    """Poisson counts with an identity link, so that many proposals make a parameter invalid."""

    def counts(rate, group):
        calls.append(1)
        return Poisson(rate[group])

    joint = Joint(
        rate=lambda: Normal(mean=1, sd=2, size=groups),
        y=counts if calls is not None else lambda rate, group: Poisson(rate[group]),
    )
    group = np.arange(2 * groups) % groups
    return model_of(joint, [Kind("rate")], y=group % 5, group=group)


@both_kinds
def test_independent_elements(Kind):
    posterior = on_both_paths(effects(Kind, 5), start={"rate": 1.0})
    grid = (np.arange(20_000) + 0.5) / 1000
    exact = [
        grid_means(lambda r, y=y: 2 * y * np.log(r) - 2 * r - (r - 1) ** 2 / 8, r=grid)(lambda r: r) for y in range(5)
    ]
    assert_near(posterior.mean("rate"), exact)


def test_independent_elements_share_each_evaluation_and_skip_other_factors():
    calls = {"y": 0, "other": 0}

    def count(name, distribution):
        calls[name] += 1
        return distribution

    joint = Joint(
        u=lambda: Normal(mean=0, sd=1, size=300),
        y=lambda u, group: count("y", Bernoulli(special.expit(u[group]))),
        other=lambda: count("other", Normal(mean=0, sd=1)),
    )
    model = model_of(joint, [Metropolis("u")], y=np.arange(600) % 2, group=np.arange(600) // 2, other=0.0)
    gibbs.sample(model, draws=100, burn=0, chains=1, rng=1, start={"u": 0.0}, compile=False)
    assert calls["y"] < 1000 and calls["other"] < 20  # one element at a time would take 60,000


def test_dependent_elements_move_one_at_a_time():
    joint = Joint(x=lambda: Normal(mean=0, sd=1, size=2), y=lambda x: Normal(mean=x.sum(), sd=1))
    posterior = on_both_paths(model_of(joint, [Slice("x")], y=3.0))
    assert_near(posterior.mean(lambda x: x[0] * x[1]), 1 - 1 / 3)


def test_dependence_that_shows_only_in_some_states():
    """Near the start no term links the two elements; once s has moved to 50, one does."""
    joint = Joint(
        s=lambda: Flat(),
        x=lambda: Normal(mean=0, sd=1, size=2),
        y=lambda s: Normal(mean=s, sd=0.1),
        link=lambda x, s: Factor(-((x[0] - (s > 40) * x[1]) ** 2) / 2),
    )
    steps = [gibbs.Conditional("s", lambda y: Normal(mean=y, sd=0.1)), Metropolis("x")]
    posterior = gibbs.sample(model_of(joint, steps, y=50.0), draws=1200, burn=100, rng=1, compile=False)
    assert_near(posterior.mean(lambda x: x[0] * x[1]), 1 / 3)


def test_vague_priors_start_and_scipy_entries_work():
    y = np.array([4.0, 5.5, 7.0, 6.1, 3.9, 5.0])
    joint = Joint(
        mu=lambda: Normal(mean=0, precision=1e-6),
        tau=lambda: Gamma(shape=0.001, rate=0.001),
        y=lambda mu, tau: stats.norm(mu, tau**-0.5),
    )
    steps = [gibbs.Conditional("mu", lambda y, tau: Normal(mean=y.mean(), precision=6 * tau)), Metropolis("tau")]
    with pytest.warns(gibbs.ConvergenceWarning):  # a short run, since SciPy's distributions are slow
        estimate = gibbs.sample(model_of(joint, steps, y=y), draws=150, burn=50, rng=1).mean("tau")
    assert_near(estimate, (0.001 + 2.5) / (0.001 + 3 * y.var()))


@both_kinds
def test_starts_when_the_data_are_far_from_the_prior(Kind):
    joint = Joint(top=lambda: Gamma(shape=0.001, rate=0.001), y=lambda top: gibbs.Uniform(0, top))
    posterior = gibbs.sample(model_of(joint, [Kind("top")], y=[120, 190]), draws=5, burn=0, rng=1)
    assert posterior["top"].min() >= 190


def test_tuning_stops_with_the_burn_in():
    model = model_of(Joint(x=lambda: Normal(mean=0, sd=1e-3)), [Metropolis("x")])
    untuned, tuned = (gibbs.sample(model, draws=500, burn=burn, chains=1, rng=1, compile=False) for burn in (0, 300))
    assert untuned.acceptance["x"] < 0.02 and tuned.acceptance["x"] > 0.25


def test_a_simplex_is_refused():
    with pytest.raises(gibbs.GibbsError, match="can't move one at a time"):
        gibbs.sample(model_of(Joint(w=lambda: gibbs.Dirichlet([1, 1])), [Slice("w")]))


def test_a_general_step_of_your_own_keeps_its_settings_and_moves_one_number_at_a_time():
    class Walk(General):
        def __init__(self, name, note):
            super().__init__(name)
            self.note = note

        @staticmethod
        def move(log_f, given, x0, height, w, rng, size, tuning):
            x1 = x0 + rng.uniform(-3, 3)
            height1 = log_f(x1, given)
            return (x1, height1) if height1 > height + np.log(rng.random()) else (x0, height)

    joint = Joint(x=lambda: Normal(mean=0, sd=1, size=2), s=lambda: Gamma(shape=3, rate=1))
    posterior = on_both_paths(model_of(joint, [Walk(("x", "s"), note="kept")]))
    assert [update.step.note for update in posterior.run.plan.updates] == ["kept"] * 2
    assert_near(posterior.mean(lambda x: x[0] * x[1]), 0)
    assert_near(posterior.mean("s"), 3)
