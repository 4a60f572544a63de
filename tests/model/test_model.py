import math
from functools import cached_property

import numpy as np
import pandas as pd
import pydantic
import pytest
from helpers import Store, assert_near, model_of, on_both_paths
from scipy import stats

import gibbs
from gibbs import Bernoulli, Conditional, Factor, Flat, Gamma, GibbsError, Joint, Normal, Poisson, Slice
from gibbs.model.building import graph_of
from gibbs.model.density import log_density
from gibbs.model.simulation import simulate


class Arrays(gibbs.Model):
    v: gibbs.Vector = [1, 2]
    c: gibbs.Counts = [1.0, 2.0]
    m: gibbs.Matrix = [[1, 2]]


def test_array_fields_take_lists_arrays_and_columns():
    source = np.array([3.0, 4.0])
    model = Arrays(v=source, c=pd.Series([5, None], dtype="Int64"), m=pd.DataFrame({"a": [1, 2], "b": [3, 4]}))
    source[0] = 99
    assert model.v.tolist() == [3, 4] and not model.v.flags.writeable
    np.testing.assert_array_equal(model.c, [5, np.nan])
    assert model.m.tolist() == [[1, 3], [2, 4]]
    assert Arrays().c.dtype == np.int64
    assert np.isnan(Arrays(v=np.ma.array([1, 2], mask=[0, 1])).v[1])
    assert model == model.replace() != Arrays()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"c": [1, -2]}, r"can't be negative, but entry \[1\] is -2"),
        ({"c": [1.5]}, "whole numbers"),
        ({"v": [np.inf]}, "finite"),
        ({"v": ["a"]}, "expected numbers"),
        ({"v": [[1, 2], [3, 4]]}, "a list of numbers"),
        ({"m": [[1, 2], [3]]}, "same length"),
        ({"vv": 1}, "Did you mean `v`"),
    ],
)
def test_bad_fields(fields, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        Arrays(**fields)


def test_log_density_is_the_sum_of_the_terms():
    expected = stats.gamma(2, scale=1 / 4).logpdf(0.1) + stats.expon(scale=10).logpdf(70)
    expected += stats.poisson(490).logpmf([500, 480]).sum()
    graph = graph_of(Store())
    assert log_density(graph, {"lam": 0.1, "theta": 70.0, "week2": 480}) == pytest.approx(expected)
    assert log_density(graph, {"lam": -1.0, "theta": 70.0, "week2": 480}) == -np.inf


def test_simulation_follows_the_joint():
    joint = Joint(y=lambda twice: Normal(mean=twice, sd=1), twice=lambda mu: 2 * mu, mu=lambda: Normal(mean=1, sd=3))
    graph, rng = graph_of(model_of(joint, y=[0.0, 0.0])), np.random.default_rng(0)
    y = np.array([simulate(graph, rng, {})["y"] for _ in range(1000)])
    assert stats.kstest(y[:, 0], stats.norm(2, 37**0.5).cdf).pvalue > 1e-6
    assert stats.kstest(y[:, 0] - y[:, 1], stats.norm(0, 2**0.5).cdf).pvalue > 1e-6


def test_properties_class_variables_and_derived_quantities():
    calls = []

    class Mean(gibbs.Model):
        y: gibbs.Vector = [1.0, 2.0, 6.0]
        joint = Joint(mu=lambda: Flat(), y=lambda mu: Normal(mean=mu, sd=1), square=lambda mu: mu**2)
        conditionals = [Conditional("mu", lambda ybar, n, scale=1: Normal(mean=ybar, var=scale / n))]

        @property
        def ybar(self):
            calls.append(1)
            return self.y.mean()

        @cached_property
        def n(self):
            return len(self.y)

    posterior = gibbs.sample(Mean(), draws=2000, rng=1)
    assert len(calls) == 1
    assert_near(posterior.mean("square"), 9 + 1 / 3)
    np.testing.assert_allclose(posterior["square"], posterior["mu"] ** 2)


def test_constraints_factors_and_observed_parents():
    joint = Joint(
        x=lambda: Normal(mean=0, sd=1),
        z=lambda x: Normal(mean=x, sd=1),
        positive=lambda z: Bernoulli(z > 0),
        tilt=lambda z: Factor(-z),
    )
    posterior = gibbs.sample(model_of(joint, [Slice("z")], x=1.0, positive=1), draws=700, burn=50, rng=1, compile=False)
    assert_near(posterior.mean("z"), np.sqrt(2 / np.pi))  # N(1, 1) tilted by exp(-z) is N(0, 1)


COUNT = Joint(rate=lambda: Gamma(shape=1, rate=1), week1=lambda rate: Poisson(rate))
RATE = Conditional("rate", lambda week1: Gamma(shape=1 + week1, rate=2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: model_of(COUNT, [Conditional("rate", lambda week: None)], week1=3), "Did you mean `week1`"),
        (lambda: model_of(COUNT, [RATE], week_1=3), "Nothing uses the field `week_1`.*Did you mean `week1`"),
        (lambda: model_of(COUNT, None, week_1=3), "Nothing uses the field `week_1`"),
        (lambda: model_of(COUNT, [RATE]), "No step updates `week1`"),
        (lambda: model_of(COUNT, [RATE, Slice("week1")], week1=3), "`week1`, which is observed"),
        (lambda: model_of(COUNT, [RATE, Slice("rat")], week1=3), "Did you mean `rate`"),
        (lambda: model_of(COUNT, [RATE], week1=2.5), "week1 = 2.5 has log density -inf"),
        (lambda: model_of(COUNT, [lambda: 1], week1=3), "not a step"),
        (lambda: model_of(COUNT.replace(week1=lambda rate: rate), [RATE], week1=3), "must return a distribution"),
        (lambda: model_of(COUNT.replace(week1=lambda rate: Poisson(rate, size=2)), [RATE], week1=3), "has shape"),
        (lambda: Joint(a=lambda b: 1, b=lambda a: 1), "circle"),
        (lambda: Joint(a=Poisson(1)), "must be a function"),
        (lambda: Store, r"Store\(\), not its class"),
        (lambda: model_of(None), "needs a `joint`"),
    ],
)
def test_mistakes_are_refused_before_sampling(make, message):
    with pytest.raises(GibbsError, match=message):
        gibbs.sample(make(), draws=10)


def test_annotations_may_name_types_that_were_never_imported():
    def law_of_y(rate: Unimported) -> Unimported:  # noqa: F821
        return Poisson(rate)

    def law_of_rate(y: Unimported) -> Unimported:  # noqa: F821
        return Gamma(shape=2 + y, rate=2)

    joint = Joint(rate=lambda: Gamma(shape=2, rate=1), y=law_of_y)
    posterior = on_both_paths(model_of(joint, [gibbs.Conditional("rate", law_of_rate)], y=4))
    assert posterior["rate"].mean() == pytest.approx(3, abs=4.5 * math.sqrt(1.5 / posterior["rate"].size))
