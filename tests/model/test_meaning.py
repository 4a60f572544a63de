"""Models that aren't what was meant, and copies of models."""

import copy
import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from gibbs_models import BivariateNormal, Hierarchical, Midge
from helpers import model_of

import gibbs
from gibbs import Factor, Gamma, GibbsError, Joint, Normal, Poisson

DATA = {"t": [2.0, 3.0, 5.0], "d": [1, 0, 1]}
PRIOR = Joint(rate=lambda: Gamma(shape=1, rate=1))


def log_likelihood(rate, t, d):
    return np.sum(d * np.log(rate) - rate * t)


@pytest.mark.parametrize("use", [gibbs.sample, gibbs.check])
@pytest.mark.parametrize("name", ["loglik", "term"])
def test_a_likelihood_without_its_factor_is_refused(use, name):
    with pytest.raises(GibbsError, match=f"reach no term.*`{name}` returns a plain value.*Factor"):
        use(model_of(PRIOR.replace(**{name: log_likelihood}), **DATA))


def test_so_is_one_of_a_single_number_and_one_beside_other_data_is_pointed_out():
    joint = PRIOR.replace(loglik=lambda rate, k: k * np.log(rate) - rate)
    with pytest.raises(GibbsError, match="`k` reach no term"):
        gibbs.sample(model_of(joint, k=3))
    with pytest.warns(UserWarning, match="`k` reach no term"):
        gibbs.sample(model_of(joint.replace(y=lambda rate: Poisson(rate)), k=3, y=2), draws=1, burn=0)


def test_half_a_likelihood_is_pointed_out_but_a_forecast_is_not(recwarn):
    joint = PRIOR.replace(y=lambda rate: Poisson(rate))
    forecast = joint.replace(future=lambda rate, years: Poisson(rate, size=len(years)))
    gibbs.sample(model_of(forecast, y=[1, 2], years=[2027, 2028, 2029]), draws=1, burn=0)
    assert not recwarn
    with pytest.warns(UserWarning, match="`survived` returns a plain value"):
        gibbs.sample(
            model_of(joint.replace(survived=lambda rate, t: -rate * t.sum()), y=1, t=DATA["t"]), draws=1, burn=0
        )


def test_a_log_likelihood_of_data_that_the_joint_has_is_only_a_summary(recwarn):
    joint = PRIOR.replace(y=lambda rate: Poisson(rate), loglik=lambda rate, y, c: y * np.log(rate) - rate - c)
    assert "loglik" in gibbs.sample(model_of(joint, y=2, c=0.693), draws=1, burn=0) and not recwarn


class Misnamed(gibbs.Model):
    y: gibbs.Counts = [3, 1, 4]
    n = property(lambda self: len(self.y))
    joint = PRIOR.replace(y_obs=lambda rate, n: Poisson(rate, size=n))


class BesideOtherData(Misnamed):
    z: int = 2
    joint = PRIOR.replace(y_obs=lambda rate, y: Poisson(rate, size=len(y)), z=lambda rate: Poisson(rate))


@pytest.mark.parametrize("model", [Misnamed(), BesideOtherData()])
def test_data_that_are_read_only_for_their_length_are_refused(model):
    with pytest.raises(GibbsError, match=r"`y` reach no term.*the entry `y_obs` the same name"):
        gibbs.sample(model)


@pytest.mark.parametrize("start", [{"b": 0.0, "g": 1}, {"b": 1.0, "g": 0}, {}])
def test_a_covariate_is_not_idle_because_its_coefficient_starts_at_zero(start, recwarn):
    joint = Joint(
        b=lambda: Normal(mean=0, sd=1),
        g=lambda: gibbs.Bernoulli(0.01),
        y=lambda b, g, x: Normal(mean=g * b * x, sd=1),
        loglik=lambda b, g, x, y: -((y - g * b * x) ** 2) / 2,
        replicate=lambda b: Normal(mean=b, sd=1, size=3),
    )
    posterior = gibbs.sample(model_of(joint, x=[1.0, 4, 2], y=[1.0, 2, 3]), draws=1, burn=0, chains=1, start=start)
    assert "b" in posterior and not recwarn


def test_a_joint_that_no_guess_can_evaluate_asks_for_a_start():
    joint = PRIOR.replace(x=lambda rate: Poisson(rate - 1e6), y=lambda x: Normal(mean=x, sd=1))
    with pytest.raises(GibbsError, match=r"(?s)`x` failed.*give start="):
        gibbs.sample(model_of(joint, y=3.0))


class Constant(gibbs.Model):
    weights: ClassVar = np.array([0.2, 0.8])
    joint = Joint(x=lambda: Normal(mean=0, sd=1, size=2), average=lambda x, weights: x @ weights)


@pytest.mark.parametrize(
    "model",
    [
        BivariateNormal(),
        Constant(),
        model_of(PRIOR.replace(y=lambda rate, t: Poisson(rate * t)), t=DATA["t"]),
        model_of(PRIOR.replace(expected=lambda rate, t: rate * t), t=DATA["t"]),
        model_of(PRIOR.replace(total=lambda rate, t: rate * np.sum(t)), t=DATA["t"]),
    ],
)
def test_a_model_with_no_data_says_that_it_is_the_prior(model, tmp_path):
    gibbs.sample(model, draws=1, burn=0).save(tmp_path / "run.nc")
    assert "this is the prior" in gibbs.load(tmp_path / "run.nc").describe()


def test_a_model_with_data_does_not():
    factor = model_of(PRIOR.replace(loglik=lambda rate, t, d: Factor(log_likelihood(rate, t, d))), **DATA)
    assert not any("prior" in gibbs.sample(model, draws=1, burn=0).describe() for model in (Midge(), factor))


@pytest.mark.parametrize("wrap", [lambda x: x, pd.Series])
def test_ordered_labels_keep_their_order(wrap):
    levels = pd.Categorical(["Low", "Medium", "High"], ["Low", "Medium", "High"], ordered=True)
    group = Hierarchical(y=[1, 2, 3], group=wrap(levels)).group
    assert group.tolist() == [0, 1, 2] and group.names == ("Low", "Medium", "High")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_is_a_true_copy(duplicate):
    model = Hierarchical(y=[1, 2, 4], group=["b", "a", "b"])
    twin = duplicate(model)
    assert twin == model and twin.group.names == ("a", "b") and twin._repr_html_() == model._repr_html_()
    assert not twin.y.flags.writeable and not twin.group.flags.writeable
