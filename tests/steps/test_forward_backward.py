"""Hidden states against the enumeration of every path."""

import itertools

import numpy as np
import pytest
from helpers import assert_means, assert_same_when_compiled, model_of, one_chain
from scipy import special, stats

import gibbs
from gibbs import Bernoulli, Categorical, Dirichlet, Draw, ForwardBackward, Joint, Markov, Normal

P = np.array([[0.6, 0.3, 0.1], [0.1, 0.5, 0.4], [0.5, 0.1, 0.4]])
START, MU = np.array([0.2, 0.5, 0.3]), np.array([-1.0, 0, 1.5])
Y = np.array([0.4, -1.2, 1.0, 0.3, 1.9])
GAPPED, SEEN = np.array([0.4, np.nan, 1.0, np.nan, np.nan]), np.array([[1, 1], [0, 0], [1, 0], [0, 0]])
Z = Markov(first=lambda: Categorical(p=START), step=lambda previous: Categorical(p=P[previous]), length=5)


def prior(z):
    return np.log(START[z[0]] * P[z[:-1], z[1:]].prod())


def fit(y, means):
    return np.nansum(stats.norm.logpdf(y, means))


def survival(z):
    chances = np.vstack([[1, 1], np.array([0.6, 0.8]) * z[:-1]])
    return stats.bernoulli.logpmf(z, chances).sum() + stats.bernoulli.logpmf(SEEN, 0.5 * z).sum()


CASES = {  # the joint, its data, the shape and states of z, and the log weight of a path
    "plain": (Joint(z=Z, y=lambda z: Normal(mean=MU[z], sd=1)), {"y": Y}, (5,), 3, lambda z: prior(z) + fit(Y, MU[z])),
    "gaps": (
        Joint(z=Z, y=lambda z: Normal(mean=MU[z], sd=1)),
        {"y": GAPPED},
        (5,),
        3,
        lambda z: prior(z) + fit(GAPPED, MU[z]),
    ),
    "pairs": (
        Joint(z=Z, y=lambda z: Normal(mean=MU[z[1:]] - 2 * z[:-1], sd=1)),
        {"y": Y[1:]},
        (5,),
        3,
        lambda z: prior(z) + fit(Y[1:], MU[z[1:]] - 2 * z[:-1]),
    ),
    "covariate": (
        Joint(
            z=Markov(first=lambda: Bernoulli(0.3), step=lambda previous, t: Bernoulli(logit=Y[t] + previous), length=5),
            y=lambda z: Normal(mean=z[np.array([0, 0, 2, 4, 4])], sd=1),
        ),
        {"y": Y},
        (5,),
        2,
        lambda z: stats.bernoulli.logpmf(z, [0.3, *special.expit(Y[1:] + z[:-1])]).sum() + fit(Y, z[[0, 0, 2, 4, 4]]),
    ),
    "row": (
        Joint(
            z=Markov(
                first=lambda: Bernoulli(1, size=2), step=lambda previous, phi: Bernoulli(phi * previous), length=4
            ),
            y=lambda z: Bernoulli(0.5 * z),
        ),
        {"y": SEEN, "phi": np.array([0.6, 0.8])},
        (4, 2),
        2,
        survival,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_paths_have_their_exact_probabilities(name):
    joint, data, shape, states, log_weight = CASES[name]
    paths = np.array(list(itertools.product(range(states), repeat=np.prod(shape)))).reshape(-1, *shape)
    weights = special.softmax([log_weight(z) for z in paths])
    posterior = one_chain(model_of(joint, **data), 1000, burn=0)
    assert list(posterior.updates.values()) == ["ForwardBackward"]

    def features(z):
        return np.concatenate([z, z[:, 1:] * z[:, :-1] ** 2], axis=1).reshape(len(z), -1)

    varies = np.ptp(features(paths)[weights > 0], axis=0) > 0
    assert_means(features(posterior["z"][0])[:, varies], weights @ features(paths)[:, varies], 600)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_it_is_the_same_when_compiled_and_passes_the_check(name):
    model = model_of(CASES[name][0], **CASES[name][1])
    assert_same_when_compiled(model)
    assert gibbs.check(model, rng=1).ok


def test_gaps_in_an_observed_chain():
    z = one_chain(model_of(Joint(z=Z), z=np.array([0, np.nan, 2, 1, np.nan])), 1000, burn=0)["z"][0]
    assert_means(z[:, [1, 4]], [P[0] * P[:, 2] @ np.arange(3) / (P[0] @ P[:, 2]), P[1] @ np.arange(3)], 600)


def test_a_state_that_underflows_is_not_lost():
    """After the outlier, the first state has a chance of exp(-5000). There is no way back to it, yet it is right."""
    z = Markov(first=lambda: Bernoulli(0), step=lambda previous: Bernoulli(np.maximum(previous, 0.1)), length=6)
    model = model_of(Joint(z=z, y=lambda z: Normal(mean=100 * z, sd=1)), y=np.array([0.0, 100, 0, 0, 100, 100]))
    assert np.all(one_chain(model, 10, burn=0)["z"] == [0, 0, 0, 0, 1, 1])


def test_a_term_with_many_states_takes_another_step():
    joint = Joint(z=Z, y=lambda z: Normal(mean=z.sum(), sd=1))
    with pytest.raises(gibbs.GibbsError, match="not neighbours"):
        gibbs.sample(model_of(joint, [ForwardBackward("z")], y=7.0))
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    weights = special.softmax([prior(z) + fit(7, z.sum()) for z in paths])
    assert_means(one_chain(model_of(joint, y=7.0), 1000, burn=50)["z"][0], weights @ paths, 40)


def test_a_state_that_is_invalid_at_only_some_times():
    """Where the dose is 2, state 1 needs b > -1. That must not rule it out where the dose is 0."""
    dose, y = np.array([0.0, 2]), np.array([2, 2])
    z = Markov(first=lambda: Bernoulli(0.5), step=lambda previous: Bernoulli(0.3 + 0.4 * previous), length=2)
    joint = Joint(b=lambda: Normal(mean=0, sd=1), z=z, y=lambda b, z: gibbs.Poisson(2 + b * dose * z))
    b = np.linspace(-1, 7, 2000)
    on = np.trapezoid(stats.norm.pdf(b) * stats.poisson.pmf(2, 2 + 2 * b), b) / stats.poisson.pmf(2, 2)
    z = one_chain(model_of(joint, [ForwardBackward("z"), gibbs.Slice("b")], y=y), 1500, burn=50)["z"][0]
    assert_means(z, np.array([0.3 + 0.7 * on, on]) / (1 + on), 200)


def by_hand(slip):
    def draw(rng, y, T):
        filtered = np.exp(-((y[:, None] - MU) ** 2) / 2)
        filtered[0] *= START
        for t in range(1, len(y)):
            filtered[t] *= filtered[t - 1] @ (T.T if slip == "forward" else T) / filtered[t - 1].sum()
        z = np.zeros(len(y), int)
        for t in reversed(range(len(y))):
            alone = t == len(y) - 1 or slip == "no backward pass"
            weights = filtered[t] * (1 if alone else T[z[t + 1]] if slip == "backward" else T[:, z[t + 1]])
            z[t] = np.argmax(np.log(weights) + rng.gumbel(size=3))
        return z

    return draw


@pytest.mark.slow
@pytest.mark.parametrize("slip", [None, "forward", "backward", "no backward pass"])
def test_the_check_finds_the_usual_slips(slip):
    joint = Joint(
        T=lambda: Dirichlet(np.ones((3, 3))),
        z=Markov(first=lambda: Categorical(p=START), step=lambda previous, T: Categorical(p=T[previous]), length=30),
        y=lambda z: Normal(mean=MU[z], sd=1),
    )
    report = gibbs.check(model_of(joint, [Draw("z", by_hand(slip)), gibbs.Auto("T")], y=np.tile(Y, 6)), rng=1)
    assert [failure.variable for failure in report.failures] == ["z"] * bool(slip) and report.ok == (not slip)
