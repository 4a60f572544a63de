"""A sequence as a member of the joint."""

import numpy as np
import pytest
from helpers import Z, assert_near, model_of, on_both_paths, one_chain
from scipy import stats

import gibbs
from gibbs import Categorical, Dirichlet, Gamma, Joint, Markov, MultivariateNormal, Normal, Poisson, Uniform
from gibbs.model.building import graph_of
from gibbs.model.density import terms

Y = np.array([0.3, 1.1, 0.2, -0.9, -0.4, 0.8])
F = np.array([[0.5, 0.3], [-0.2, 0.9]])


def standard():
    return Normal(mean=0, sd=1)


def pair():
    return MultivariateNormal(mean=np.zeros(2), cov=np.eye(2))


def autoregression(length):
    return Markov(first=standard, step=lambda previous, phi: Normal(mean=phi * previous, sd=0.5), length=length)


def test_each_element_has_its_own_term():
    y = Markov(first=standard, step=lambda previous, t, u: Normal(mean=previous + u[t], sd=2), length="n")
    graph = graph_of(model_of(Joint(y=y, other=standard), y=Y, u=np.arange(6.0), n=6))
    expected = [stats.norm.logpdf(Y[0]), *stats.norm.logpdf(Y[1:], Y[:-1] + np.arange(1, 6), 2)]
    np.testing.assert_allclose(terms(graph, "y", graph.example), expected)


def test_a_vector_state_is_simulated_one_step_at_a_time(compile):
    x = Markov(first=pair, step=lambda previous: MultivariateNormal(mean=previous @ F.T, cov=np.eye(2)), length=3)
    posterior = one_chain(model_of(Joint(x=x)), 1000, burn=0, compile=compile)
    assert_near(posterior.mean(lambda x: np.outer(x[2], x[0])), F @ F)


def test_blanks_at_the_end_are_forecasts():
    joint = Joint(phi=lambda: Normal(mean=0, sd=1), y=autoregression(9))
    posterior = one_chain(model_of(joint, y=np.r_[Y, [np.nan] * 3]), 2000, burn=0)
    precision = 1 + Y[:-1] @ Y[:-1] / 0.25
    phi = stats.norm(Y[1:] @ Y[:-1] / 0.25 / precision, precision**-0.5)
    assert_near(posterior.mean("phi"), phi.mean())
    assert_near(posterior.mean("y[8]"), Y[-1] * phi.moment(3))
    assert_near(posterior.mean(lambda y: y[6] ** 2), Y[-1] ** 2 * phi.moment(2) + 0.25)


def test_an_observed_chain_gives_its_matrix_dirichlet_rows():
    z = Markov(first=lambda: Categorical(p=[1, 1]), step=lambda previous, P: Categorical(p=P[previous]), length=7)
    model = model_of(Joint(P=lambda: Dirichlet(np.ones((2, 2))), z=z), z=np.array([0.0, 0, 0, 1, 0, 0, 1]))
    derived = gibbs.derive(model)["P"]
    assert derived.family == "Dirichlet" and "z[t] ~ Categorical(p=P[z[t-1]])" in str(derived)
    estimate = one_chain(model, 500, burn=0).mean("P", rao_blackwell=True)
    np.testing.assert_allclose(estimate.value, [[4 / 7, 3 / 7], [2 / 3, 1 / 3]])


def test_a_replicate_is_a_whole_new_sequence():
    posterior = one_chain(model_of(Joint(phi=lambda: Uniform(0.89, 0.91), y=autoregression(6)), y=Y), 600, burn=0)
    again = posterior.predictive("y", rng=1)[0]
    products = again[:, 0] * again[:, 5]
    assert abs(products.mean() - 0.9**5) < Z * stats.sem(products)


@pytest.mark.slow
def test_a_study_of_a_hidden_sequence_is_calibrated():
    joint = Joint(phi=lambda: Uniform(-1, 1), x=autoregression(6), y=lambda x: Normal(mean=x, sd=0.3))
    study = gibbs.study(model_of(joint, y=Y), "x[2]", replicates=100, draws=200, burn=100, level=0.8, rng=1)
    assert abs(study.replicates["covered"].mean() - 0.8) < Z * 0.04


def test_the_graph_and_the_report_show_it(tmp_path):
    model = model_of(Joint(phi=standard, x=autoregression(6), y=lambda x: Normal(mean=x, sd=1)), y=Y)
    assert any("x[t-1] → x[t]" in text.get_text() for text in gibbs.plots.graph(model).texts)
    gibbs.write_report(one_chain(model, 20, burn=0), tmp_path / "report.html")
    assert "<math" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("first", "step", "length", "message"),
    [
        (pair, lambda previous: MultivariateNormal(mean=F @ previous, cov=np.eye(2)), 6, r"previous @ F\.T"),
        (pair, lambda previous: MultivariateNormal(mean=F @ previous, cov=np.eye(2)), 3, "differs between one time"),
        (standard, lambda previous: Normal(mean=previous if previous > 0 else 0, sd=1), 6, "np.where for `if`"),
        (standard, lambda previous: Normal(mean=np.mean(previous), sd=1), 6, "differs between one time"),
        (standard, lambda prev: Normal(mean=prev, sd=1), 6, "Did you mean `previous`"),
        (standard, lambda previous, t: Normal(mean=Y[t], sd=1), 7, "out of bounds"),
        (standard, lambda previous: previous, 6, "must return a distribution"),
        (lambda: 0.0, lambda previous: standard(), 6, "For a known start"),
        (standard, lambda previous: Poisson(3), 6, "or both continuous"),
        (standard, lambda previous: Normal(mean=previous + np.zeros(2), sd=1), 6, "give `first` size="),
        (pair, lambda previous: Normal(mean=previous, sd=1), 6, "families of vectors"),
        (standard, lambda previous: standard(), "n", "length of `x` is `n`, which is unknown"),
        (standard, lambda previous: standard(), 0, "whole number from 1"),
    ],
)
def test_mistakes_are_explained(first, step, length, message):
    with pytest.raises(gibbs.GibbsError, match=message):
        graph_of(model_of(Joint(x=Markov(first=first, step=step, length=length))))


def test_more_mistakes():
    with pytest.raises(gibbs.GibbsError, match="write Markov"):
        Joint(x=lambda x: Normal(mean=x[:-1], sd=1))
    with pytest.raises(gibbs.GibbsError, match="no lambda of its own"):
        graph_of(model_of(Joint(x=lambda: autoregression(3))))
    with pytest.raises(gibbs.GibbsError, match="Check its length"):
        graph_of(model_of(Joint(phi=standard, y=autoregression(5)), y=Y))
    with pytest.raises(gibbs.GibbsError, match="Rename the model's `t`"):
        graph_of(model_of(Joint(x=Markov(first=standard, step=lambda t: Gamma(shape=t, rate=1), length=6)), t=Y))
    with pytest.raises(gibbs.GibbsError, match=r"`y` has shape \(6,\)"):
        graph_of(model_of(Joint(phi=standard, x=autoregression(5), y=lambda x: Normal(mean=x, sd=1)), y=Y))
    z = Markov(first=lambda: Categorical(p=[1, 1]), step=lambda previous: Categorical(p=F[previous] ** 2), length=3)
    with pytest.raises(gibbs.GibbsError, match=r"`z\[1\]` is 2.*count from 0"):
        graph_of(model_of(Joint(z=z, other=standard), z=np.array([1, 2, 1])))


@pytest.mark.slow
def test_a_dirichlet_start_and_an_absorbing_state_compile():
    joint = Joint(
        start=lambda: Dirichlet(np.ones(2)),
        a=lambda: Uniform(0, 1),
        T=lambda a: np.array([[a, 1 - a], [0, 1]]),
        z=Markov(
            first=lambda start: Categorical(p=start), step=lambda previous, T: Categorical(p=T[previous]), length=3
        ),
        y=lambda z: Normal(mean=100 * z, sd=1),
    )
    posterior = on_both_paths(model_of(joint, y=np.array([0.0, 0, 100])))
    assert_near(posterior.mean("start"), [2 / 3, 1 / 3])
    assert_near(posterior.mean(lambda a: a**2), stats.beta(2, 2).moment(2))
