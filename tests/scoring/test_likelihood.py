"""The pointwise log likelihood, against SciPy at the same draws."""

import itertools

import numpy as np
import pytest
from gibbs_models import HiddenMarkov, Lifetimes, LocalLevel, Midge, Mixture, Multivariate, Probit, Pumps, Schools
from helpers import model_of, one_chain
from scipy import stats

import gibbs
from gibbs import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Factor,
    Gamma,
    GibbsError,
    Joint,
    Markov,
    MultivariateNormal,
    Normal,
    Poisson,
    Slice,
    Uniform,
)

pytestmark = pytest.mark.filterwarnings("ignore::gibbs.errors.ConvergenceWarning")


def short(model, **settings):
    """A few draws of every unknown, each as a column; and the log likelihood."""
    keep = [name for name in model.joint.entries if name in gibbs.model.building.graph_of(model).unknowns]
    run = one_chain(model, 6, burn=20, keep=keep)
    return {name: run[name][0].reshape(6, *run[name].shape[2:] or [1]) for name in run}, run.log_likelihood(**settings)[
        0
    ]


def sliced(joint, **fields):
    model = model_of(joint, **fields)
    graph = gibbs.model.building.graph_of(model)
    return model_of(joint, [Slice(name) for name in graph.unknowns], **fields)


def test_gaps_are_left_out():
    d, found = short(Midge(y=[1.6, None, 1.9, 1.7]))
    np.testing.assert_allclose(found, stats.norm(d["mu"], d["tau"] ** -0.5).logpdf([1.6, 1.9, 1.7]))


def test_a_row_with_gaps_is_scored_by_what_is_left_of_it():
    d, found = short(model := Multivariate())
    for mu, cov, row in zip(d["mu"], d["cov"], found, strict=True):
        seen = ~np.isnan(model.y)
        laws = (stats.multivariate_normal(mu[s], cov[s][:, s]) for s in seen)
        np.testing.assert_allclose(row, [law.logpdf(y[s]) for law, y, s in zip(laws, model.y, seen, strict=True)])


def test_probit_has_its_latent_data_integrated_out():
    d, found = short(model := Probit())
    np.testing.assert_allclose(found, stats.norm.logcdf((2 * model.y - 1) * (d["beta"] @ model.design.T)), atol=1e-7)


def test_a_certain_observation_is_never_scored():
    run = one_chain(Probit(), 5, burn=5, keep=["beta", "z"])
    with pytest.raises(GibbsError, match="`y` is certain given `z`"):
        run.log_likelihood(given="z")


def test_cut_points_move_the_intervals():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1),
        cut=lambda: Uniform(0.5, 3),
        z=lambda mu: Normal(mean=mu, sd=1, size=6),
        y=lambda z, cut: Categorical(p=np.eye(3)[(z > 0) * 1 + (z > cut)]),
    )
    d, found = short(sliced(joint, y=(y := np.array([0, 1, 2, 1, 0, 2]))))
    edges = np.hstack([np.full((6, 1), -np.inf), np.zeros((6, 1)), d["cut"], np.full((6, 1), np.inf)])
    np.testing.assert_allclose(found, np.log(np.diff(stats.norm.cdf(edges - d["mu"])))[:, y], atol=1e-7)


def test_two_intervals_are_refused():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=1), z=lambda mu: Normal(mean=mu, sd=2, size=40), y=lambda z: Bernoulli(z**2 > 1)
    )
    with pytest.raises(GibbsError, match="not one interval"):
        short(sliced(joint, y=np.arange(40) % 2))


def test_a_censored_time_is_scored_by_its_tail():
    d, found = short(model := Lifetimes())
    law = stats.gamma(model.shape, scale=1 / d["rate"])
    np.testing.assert_allclose(found, np.hstack([law.logpdf(model.ended), law.logsf(model.limits)]), atol=1e-7)


def test_so_is_one_that_is_a_gap_with_a_flag():
    joint = Joint(
        rate=lambda: Gamma(shape=2, rate=2), t=lambda rate: Gamma(shape=1, rate=rate), over=lambda t: Bernoulli(t > 3)
    )
    d, found = short(sliced(joint, t=np.array([1.0, np.nan, 2.0]), over=np.array([0, 1, 0])))
    np.testing.assert_allclose(found, np.hstack([np.log(d["rate"]) - d["rate"] * [1, 2], -3 * d["rate"]]), atol=1e-7)


def test_a_mixture_is_scored_without_its_labels_even_if_nothing_was_kept():
    model = Mixture()
    d, found = short(model)
    densities = stats.norm(d["mu"][:, None], d["tau"][:, None] ** -0.5).pdf(model.y[:, None])
    np.testing.assert_allclose(found, np.log(np.sum(d["w"][:, None] * densities, axis=2)))
    np.testing.assert_allclose(one_chain(model, 6, burn=20).log_likelihood()[0], found)


def test_the_items_that_share_a_label_are_one_observation():
    joint = Joint(
        w=lambda: Beta(2, 2),
        p=lambda: Beta(2, 2, size=(2, 3)),
        z=lambda w: Bernoulli(w, size=8),
        y=lambda z, p: Bernoulli(p[z]),
    )
    d, found = short(sliced(joint, y=(y := np.random.default_rng(0).integers(2, size=(8, 3)))))
    rows = stats.bernoulli(d["p"][:, :, None]).pmf(y).prod(axis=3)
    np.testing.assert_allclose(found, np.log((1 - d["w"]) * rows[:, 0] + d["w"] * rows[:, 1]))


def test_an_effect_for_each_observation_is_integrated_out_unless_it_is_given():
    d, found = short(model := Schools())
    np.testing.assert_allclose(found, stats.norm(d["mu"], np.sqrt(d["tau2"] + model.se**2)).logpdf(model.y), atol=1e-5)
    np.testing.assert_allclose(short(model, given="theta")[1], stats.norm(d["theta"], model.se).logpdf(model.y))


@pytest.mark.parametrize("unit", [1e-7, 1, 1e8])
@pytest.mark.parametrize("ratio", [1e-4, 1, 1e3])
def test_the_integral_needs_no_particular_units(unit, ratio):
    joint = Joint(
        mu=lambda: Normal(mean=500 * unit, sd=unit),
        theta=lambda mu: Normal(mean=mu, sd=unit * ratio, size=4),
        y=lambda theta: Normal(mean=theta, sd=unit),
    )
    d, found = short(sliced(joint, y=(y := unit * np.array([497, 500, 501, 506.0]))))
    np.testing.assert_allclose(found, stats.norm(d["mu"], unit * np.hypot(1, ratio)).logpdf(y), atol=1e-5)


def test_a_gamma_rate_gives_the_negative_binomial():
    d, found = short(model := Pumps())
    np.testing.assert_allclose(
        found, stats.nbinom(d["alpha"], d["beta"] / (d["beta"] + model.time)).logpmf(model.failures), atol=1e-5
    )


def test_a_spike_at_each_end_of_a_beta_is_counted():
    joint = Joint(a=lambda: Uniform(0.02, 0.3), p=lambda a: Beta(a, a, size=3), y=lambda p: Binomial(9, p))
    d, found = short(sliced(joint, y=(y := np.array([0, 4, 9]))))
    np.testing.assert_allclose(found, stats.betabinom(9, d["a"], d["a"]).logpmf(y), atol=1e-4)


def test_a_count_for_each_observation_is_summed_out():
    joint = Joint(
        lam=lambda: Gamma(shape=20, rate=1), eggs=lambda lam: Poisson(lam, size=3), y=lambda eggs: Binomial(eggs, 0.3)
    )
    d, found = short(sliced(joint, y=(y := np.array([0, 4, 19]))))
    np.testing.assert_allclose(found, stats.poisson(0.3 * d["lam"]).logpmf(y), atol=1e-6)


def test_a_label_and_a_scale_are_both_integrated_out():
    joint = Joint(
        mu=lambda: Normal(mean=[0, 5], sd=1),
        z=lambda: Bernoulli(0.3, size=5),
        scale=lambda: Gamma(shape=2, rate=2, size=5),
        y=lambda mu, z, scale: Normal(mean=mu[z], precision=scale),
    )
    d, found = short(sliced(joint, y=(y := np.array([-9, 0, 1, 5, 7.0]))))
    each = stats.t(4, d["mu"][:, :, None]).pdf(y)
    np.testing.assert_allclose(found, np.log(0.7 * each[:, 0] + 0.3 * each[:, 1]), atol=1e-5)


def test_a_missing_covariate_is_integrated_out():
    joint = Joint(
        b=lambda: Normal(mean=1, sd=1), x=lambda: Normal(mean=0, sd=2), y=lambda b, x: Normal(mean=b * x, sd=1)
    )
    d, found = short(sliced(joint, x=np.array([1, np.nan]), y=np.array([1.0, 3.0])), name="y")
    np.testing.assert_allclose(
        found, stats.norm(d["b"] * [1, 0], np.hypot(1, d["b"] * [0, 2])).logpdf([1, 3]), atol=1e-5
    )


def test_hidden_states_are_summed_over_every_path():
    d, found = short(model := HiddenMarkov(y=[50, 80, 78, 55, 70.0]))
    paths = np.array(list(itertools.product(range(2), repeat=5)))
    for P, mu, tau, row in zip(d["P"], d["mu"], d["tau"], found, strict=True):
        each, prior = (
            stats.norm(mu[paths], tau[paths] ** -0.5).pdf(model.y),
            P[paths[:, :-1], paths[:, 1:]].prod(axis=1),
        )
        without = [prior @ np.delete(each, t, axis=1).prod(axis=1) for t in range(5)]
        np.testing.assert_allclose(row, np.log(prior @ each.prod(axis=1) / without), atol=1e-9)


def test_an_observed_sequence_is_scored_step_by_step():
    step = Markov(
        first=lambda: Normal(mean=0, sd=3), step=lambda previous, phi: Normal(mean=phi * previous, sd=1), length=3
    )
    d, found = short(sliced(Joint(phi=lambda: Uniform(-1, 1), y=step), y=np.array([1.0, 2.0, 0.5])))
    np.testing.assert_allclose(found, stats.norm(d["phi"] * [0, 1, 2], [3, 1, 1]).logpdf([1, 2, 0.5]))


def test_rows_leave_out_a_whole_group():
    joint = Joint(
        mu=lambda: Normal(mean=0, sd=3),
        u=lambda mu: Normal(mean=mu, sd=2, size=4),
        y=lambda u: Normal(mean=u[:, None], sd=1),
    )
    model = sliced(joint, y=(y := np.arange(12.0).reshape(4, 3) / 3))
    d, found = short(model, rows=True)
    exact = [stats.multivariate_normal(np.full(3, mu), 4 + np.eye(3)).logpdf(y) for mu in d["mu"]]
    np.testing.assert_allclose(found, exact, atol=1e-5)
    np.testing.assert_allclose(short(model)[1], stats.norm(d["u"][:, :, None]).logpdf(y).reshape(6, 12))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LocalLevel(), 'pass given="level"'),
        (
            sliced(
                Joint(z=lambda: MultivariateNormal(mean=np.zeros(3), cov=1 + np.eye(3)), y=lambda z: Bernoulli(z > 0)),
                y=[1, 0, 1],
            ),
            "is certain given `z`",
        ),
        (
            sliced(Joint(m=lambda: Normal(mean=0, sd=1), fit=lambda m, x: Factor(-((x - m) ** 2))), x=[1.0, 5.0]),
            "factor `fit`",
        ),
    ],
)
def test_what_cannot_be_scored_is_refused(model, message):
    with pytest.raises(GibbsError, match=message):
        short(model)


def test_the_result_says_what_was_scored():
    about = one_chain(Mixture(y=[1, 2, None, 8, 9]), 100, burn=10).waic().observations.about
    assert about.startswith("One observation is a value of `y`, given `w`, `mu`, `tau`, with `z` integrated out.")
    assert about.endswith("1 missing value is left out.")
