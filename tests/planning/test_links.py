import numpy as np
import pytest
from helpers import assert_means, model_of, one_chain
from scipy import special, stats

from gibbs import Bernoulli, Binomial, Block, GibbsError, Joint, Metropolis, Newton, Normal, Poisson, Slice
from gibbs.model.building import graph_of
from gibbs.steps.densities import stable_density

X, Y = np.array([1.0, -1, 0.95, -0.7, 0.001]), np.array([0, 1, 1, 0, 1])
PROBABILITIES = {
    "expit": special.expit,
    "1/(1+exp(-x))": lambda x: 1 / (1 + np.exp(-x)),
    "exp(x)/(1+exp(x))": lambda x: np.exp(x) / (1 + np.exp(x)),
    "1-1/(1+exp(x))": lambda x: 1 - 1 / (1 + np.exp(x)),
    "1-expit(-x)": lambda x: 1 - special.expit(-x),
    "(1+exp(-x))**-1": lambda x: (1 + np.exp(-x)) ** -1,
    "1.0/(1.0+exp(-x))": lambda x: 1.0 / (1.0 + np.exp(-x)),
    "tanh": lambda x: (1 + np.tanh(x / 2)) / 2,
}


def model_with(likelihood, y, x=X):
    joint = Joint(
        b=lambda: Normal(mean=0, sd=1),
        eta=lambda b, x: 0.5 + b * x,
        y=likelihood,
    )
    return model_of(joint, x=x, y=y)


def assert_density_is(model, log_likelihood, points):
    """The density that a step evaluates, against the same written by hand."""
    graph = graph_of(model)
    density, reads = stable_density(graph, "b")
    with np.errstate(all="ignore"):
        found = [density(b, tuple(graph.example[name] for name in reads)) for b in points]
    expected = [log_likelihood(0.5 + b * model.x).sum() + stats.norm.logpdf(b) for b in points]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("trials", [1, 3])
@pytest.mark.parametrize("spelling", PROBABILITIES)
def test_a_logistic_link_is_exact_far_out(spelling, trials):
    def likelihood(eta):
        return Binomial(trials, PROBABILITIES[spelling](eta)) if trials > 1 else Bernoulli(PROBABILITIES[spelling](eta))

    def by_hand(eta):
        return np.log(special.comb(trials, Y)) + Y * special.log_expit(eta) + (trials - Y) * special.log_expit(-eta)

    assert_density_is(model_with(likelihood, Y), by_hand, [-800.0, -40.0, 0.3, 40.0, 800.0])


@pytest.mark.parametrize(
    "mean",
    [
        lambda eta: 3 * np.exp(eta),
        lambda eta: np.exp(eta + np.log(3)),
        lambda eta: 3 / np.exp(-eta),
        lambda eta: np.exp(eta / 4) * np.exp(3 * eta / 4) * np.full(5, 3),
    ],
    ids=["exposure", "offset", "reciprocal", "product"],
)
def test_a_log_link_is_exact_far_out(mean):
    model = model_with(lambda eta: Poisson(mean(eta)), Y, x=np.abs(X))
    assert_density_is(model, lambda eta: Y * (eta + np.log(3)) - 3 * np.exp(eta), [-800.0, 0.3, 30.0])


@pytest.mark.parametrize(
    "p",
    [
        lambda eta: 0.25 + 0.75 * special.expit(eta),
        lambda eta: special.expit(eta) ** 2,
        lambda eta: special.expit(eta) * special.expit(2 * eta),
        lambda eta: 1 - np.exp(-np.exp(eta)),
        lambda eta: np.where(X > 0, special.expit(eta), 0.5),
        lambda eta: np.clip(special.expit(eta), 0.3, 0.7),
        lambda eta: special.expit(eta * np.sqrt(X**2)),
        lambda eta: special.expit(np.sqrt(eta**2)),
        lambda eta: special.expit(eta if isinstance(eta, np.ndarray) else 2 * eta),  # a symbol is not an array
    ],
    ids=["guessing", "squared", "product", "cloglog", "where", "clipped", "scaled", "distance", "traced wrongly"],
)
def test_what_only_resembles_a_link_keeps_its_density(p):
    model = model_with(lambda eta: Bernoulli(p(eta)), Y)
    assert_density_is(model, lambda eta: stats.bernoulli.logpmf(Y, p(eta)), [-1.5, 0.3, 2.0])


def test_an_exposure_of_zero():
    exposure = np.array([0, 2, 1, 0, 3])
    model = model_with(lambda eta: Poisson(exposure * np.exp(eta)), Y)
    assert_density_is(model, lambda eta: stats.poisson.logpmf(Y, exposure * np.exp(eta)), [-1.5, 0.3, 2.0])


FAR_OUT = {name: lambda b, p=p: Bernoulli(p(b)) for name, p in list(PROBABILITIES.items())[:3]}
FAR_OUT |= {"logit=": lambda b: Bernoulli(logit=b), "exp": lambda b: Poisson(np.exp(b))}


@pytest.mark.parametrize("Kind", [Slice, Metropolis, Block, Newton])
@pytest.mark.parametrize("spelling", FAR_OUT)
def test_a_step_samples_where_the_probability_underflows(spelling, Kind):
    """Near -800 the likelihood of a success is exp(b), which shifts the normal prior by its variance."""
    joint = Joint(b=lambda: Normal(mean=-801, sd=1), y=lambda b: FAR_OUT[spelling](b))
    draws = one_chain(model_of(joint, [Kind("b")], y=1), 400, burn=600)["b"][0]
    assert_means(draws, -800, 30)


@pytest.mark.parametrize("Kind", [Slice, Metropolis, Block, Newton])
@pytest.mark.parametrize("spelling", list(FAR_OUT)[:4])
@pytest.mark.slow
def test_a_step_samples_where_the_probability_rounds_to_one(spelling, Kind):
    joint = Joint(b=lambda: Normal(mean=801, sd=1), y=lambda b: FAR_OUT[spelling](b))
    draws = one_chain(model_of(joint, [Kind("b")], y=0), 400, burn=600)["b"][0]
    assert_means(draws, 800, 30)


def test_the_new_spellings_mean_what_the_old_ones_do():
    eta, k = np.array([-3.0, 0.0, 2.0]), np.array([0, 4, 1])
    np.testing.assert_allclose(Binomial(4, logit=eta).log_density(k), stats.binom.logpmf(k, 4, special.expit(eta)))
    np.testing.assert_allclose(Poisson(log_mean=eta).log_density(k), stats.poisson.logpmf(k, np.exp(eta)))
    assert Bernoulli(logit=-800).log_density(1) == Poisson(log_mean=-800).log_density(1) == -800
    with pytest.raises(GibbsError, match="logit"):
        Bernoulli(p=0.5, logit=0)
