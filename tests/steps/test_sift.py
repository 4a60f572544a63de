"""Constraints that tie an array's elements together."""

import itertools

import numpy as np
import pytest
from helpers import assert_means, assert_same_when_compiled, model_of, one_chain
from scipy import stats

import gibbs
from gibbs import Bernoulli, Categorical, GibbsError, Joint, Metropolis, Normal, Sift

Y = np.array([-0.4, 0.1, 0.3, 0.5, 0.9, 1.2])
MEANS = np.array([0.0, 2.0])


def labels(least, steps=None):
    joint = Joint(
        z=lambda: Categorical(p=[3, 1], size=6),
        y=lambda z, means: Normal(mean=means[z], sd=1),
        enough=lambda z: Bernoulli(z.sum() >= least),
    )
    return model_of(joint, steps, y=Y, means=MEANS, enough=1)


@pytest.mark.parametrize("least", [1, 2, 4])  # from a third of the draws kept, to almost none
def test_the_labels_have_their_exact_chances(least):
    every = np.array([z for z in itertools.product((0, 1), repeat=6) if sum(z) >= least])
    weights = np.prod(np.where(every, 1, 3) * stats.norm.pdf(Y, MEANS[every]), axis=1)
    posterior = one_chain(labels(least), 2000, burn=10)
    assert posterior.updates == {"z": "Sift"}
    z = posterior["z"][0]
    assert z.sum(axis=1).min() == least
    assert_means(z, np.average(every, axis=0, weights=weights), least_ess=30)


def test_it_needs_a_constraint():
    joint = Joint(z=lambda: Bernoulli(0.5, size=6), y=lambda z: Normal(mean=z, sd=1))
    with pytest.raises(GibbsError, match="but for a constraint"):
        one_chain(model_of(joint, [Sift("z")], y=Y), 1)


def test_a_constraint_that_is_seldom_met_is_never_broken_by_elements_that_move_at_once():
    joint = Joint(
        x=lambda: Normal(mean=0, sd=1, size=20),
        outside=lambda x: Bernoulli(np.abs(x.sum() - 11) > 0.3),  # a narrow gap, which no probe finds
    )
    totals = one_chain(model_of(joint, [Metropolis("x")], outside=1), 1500, chains=3)["x"].sum(axis=-1)
    assert np.all(np.abs(totals - 11) > 0.3) and np.any(totals > 11)


@pytest.mark.slow
def test_it_is_the_same_when_compiled_and_passes_the_check():
    assert_same_when_compiled(labels(2))
    assert gibbs.check(labels(2), rng=1).ok
