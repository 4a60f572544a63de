"""`gibbs.sweeps`, and the plain loop behind it."""

import traceback
from itertools import islice

import numpy as np
import pytest
from gibbs_models import Mixture, Pumps
from helpers import BIVARIATE, Store, assert_near, model_of, on_both_paths

import gibbs
from gibbs import Conditional, Draw, Gamma, Joint, Metropolis, Normal, Slice


def test_each_state_follows_from_the_one_before():
    steps = [Draw("a", lambda a, b: a + b), Draw("b", lambda a, b, step: a + step * b)]
    states = islice(gibbs.sweeps(steps, data={"step": 1}, start={"a": 0, "b": 1}), 3)
    assert list(states) == [{"a": 1, "b": 2}, {"a": 3, "b": 5}, {"a": 8, "b": 13}]


@pytest.mark.parametrize("scan", ["fixed", "random"])
def test_the_states_are_those_of_the_first_chain(scan, compile):
    states = list(islice(gibbs.sweeps(Pumps(), rng=3, scan=scan, tune=10), 30))
    posterior = gibbs.sample(Pumps(), rng=3, scan=scan, burn=10, draws=20, keep_burn=True, compile=compile)
    assert set(states[0]) == set(posterior)
    for name in posterior:
        expected = np.concatenate([posterior.burn[name][0], posterior[name][0]])
        np.testing.assert_allclose([state[name] for state in states], expected, rtol=1e-6)


def test_changing_a_state_does_not_reach_the_chain():
    def states():
        return gibbs.sweeps(BIVARIATE, data={"rho": 0.8}, start={"y": 0}, rng=1)

    meddled, plain = states(), states()
    next(meddled)["y"], _ = 1e6, next(plain)
    assert next(meddled) == next(plain)
    with pytest.raises(ValueError, match="read-only"):
        next(gibbs.sweeps(Mixture(), rng=1))["counts"][0] = 0


def test_bad_input_is_refused_before_the_first_state():
    for settings, message in (({"scan": "any"}, "`scan`"), ({"tune": -1}, "`tune`"), ({"start": [{}]}, "one dict")):
        with pytest.raises(gibbs.GibbsError, match=message):
            gibbs.sweeps(Store(), **settings)


def test_a_state_can_be_a_start_and_a_bad_derived_quantity_is_located():
    model = model_of(Joint(n=lambda: Normal(mean=0, sd=9), root=lambda n: np.sqrt(3 - n)), [Draw("n", lambda n: n + 1)])
    states = gibbs.sweeps(model, start=next(gibbs.sweeps(model, start={"n": 1})))
    assert next(states) == {"n": 3, "root": 0}
    with pytest.raises(gibbs.SamplingError, match="`root` failed in chain 1, iteration 2"):
        next(states)


def frames_of(model, **settings):
    with pytest.raises(gibbs.SamplingError) as caught:
        gibbs.sample(model, compile=False, rng=1, **settings)
    error, frames = caught.value, []
    while error:
        frames, error = frames + traceback.extract_tb(error.__traceback__), error.__cause__
    return frames


COUNTING = Joint(n=lambda: Normal(mean=0, sd=1e3), x=lambda n: Gamma(shape=1, rate=1), room=lambda n: 20 - n)


@pytest.mark.parametrize("step", [Conditional("x", lambda *, room: Gamma(shape=room, rate=1)), Slice("x")], ids=str)
def test_a_traceback_has_only_real_code(step):
    joint = COUNTING.replace(x=lambda room: Gamma(shape=[1.0][int(room < 1)], rate=1))
    frames = frames_of(model_of(joint, [Draw("n", lambda n: n + 1), step]), start={"n": 0})
    assert "state = state | update(state, rng, tuning)" in [frame.line for frame in frames]
    assert all(frame.filename.endswith(".py") for frame in frames) and __file__ in [f.filename for f in frames[1:]]


def test_a_derived_conditional_shows_its_source_in_a_traceback():
    joint = COUNTING.replace(x=lambda n: Gamma(shape=abs(20 - n), rate=1))
    frames = frames_of(model_of(joint, [Draw("n", lambda n: n + 1), gibbs.Auto("x")]), start={"n": 0})
    assert any("return Gamma(" in frame.line for frame in frames if not frame.filename.endswith(".py"))


def test_a_step_for_several_variables_at_once():
    class Together:
        variables = ("a", "b")

        def bind(self, graph):
            log_density, given = gibbs.conditional_density(graph, self.variables)

            def update(rng, old, given):
                new = (old[0] + rng.standard_normal(), old[1] + rng.standard_normal(2))
                if np.log(rng.random()) < log_density(new, given) - log_density(old, given):
                    return new
                return old[0], old[1].copy()

            return gibbs.Update(update, reads=("rng", self.variables, given))

    joint = Joint(
        a=lambda: Normal(mean=0, sd=1),
        b=lambda: Normal(mean=0, sd=1, size=2),
        total=lambda a, b: a + b.sum(),
        y=lambda total: Normal(mean=total, sd=1),
    )
    posterior = on_both_paths(model_of(joint, [Together()], y=4.0))
    assert_near(posterior.mean("b"), 1)
    assert_near(posterior.mean(lambda a, b: a * b[0]), 1 - 1 / 4)


@pytest.mark.parametrize("General", [Slice, Metropolis])
def test_a_general_step_leaves_an_impossible_start(General):
    joint = Joint(top=lambda: Normal(mean=0, sd=1e3), y=lambda top: gibbs.Uniform(-1, top))
    assert next(gibbs.sweeps(model_of(joint, [General("top")], y=190.0), start={"top": 1}, rng=1))["top"] > 190
