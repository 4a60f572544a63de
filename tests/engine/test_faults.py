"""The faults that people report in hand-written samplers."""

import numpy as np
import pytest
from helpers import assert_near, model_of

import gibbs
from gibbs import Categorical, Conditional, ConvergenceWarning, Dirichlet, Draw, Flat, Gamma, Joint, Normal, Truncated


def late_faults(n, fault, y, groups, rng):
    """Goes wrong in one way, in the 50th sweep, long after any trial run."""
    x = y + rng.normal()
    if n < 50:
        return x
    if fault == 0:
        x[0] = y[int(n)]
    elif fault == 1:
        x = y[groups + 2]
    elif fault == 2:
        x[0] = y[groups[:2] > 0].sum()
    elif fault == 3:
        x[groups + 2] = 0.0
    elif fault == 4:
        x[groups[:2] > 0] = 0.0
    elif fault == 5:
        x = x[:1]
    elif fault == 6:
        x[1] = np.nan
    elif fault == 7:
        x[0] = Gamma(shape=-n, rate=1).draw(rng)
    elif fault == 8:
        x += y[:2]
    elif fault == 9:
        x[0] = rng.normal(0, -1)
    return x


LATE = ["IndexError", "IndexError", "IndexError", "IndexError", "IndexError", r"shape \(1,\), but `x` has shape \(3,\)"]
LATE += [r"x\[1\] = nan", "shape must be positive", "broadcast", "scale < 0"]


@pytest.mark.replays
def test_a_fault_names_the_step_chain_iteration_and_inputs(compile):
    steps = [Draw("n", lambda n: n + 1), Draw("x", late_faults)]
    for fault, message in enumerate(LATE):
        data = {"fault": fault, "y": [1.0, 2.0, 3.0], "groups": [0, 1, 1]}
        starts = [{"n": -1000.0}, {"n": 0.0}]
        pattern = (
            rf'Draw\("x"\) failed in chain 2, iteration 50\..*{message}.*n = 50, fault = {fault}, y = \[1., 2., 3.\]'
        )
        with pytest.raises(gibbs.SamplingError, match=pattern):
            gibbs.sample(steps, data=data, start=starts, burn=20, draws=100, compile=compile)


def subtracts(y, n):
    if n > 50:
        y -= 1
    return y[0]


def sorts(y, n):
    if n > 50:
        y.sort()
    return y[0]


def assigns(state, n):
    if n > 50:
        state[0] = 1.0
    return state[0]


def shuffles(y, n, rng):
    if n > 50:
        rng.shuffle(y)
    return y[0]


def writes_through_a_view(y, n):
    if n > 50:
        np.exp(y, y[:].ravel())
    return y[0]


@pytest.mark.parametrize("function", [subtracts, sorts, assigns, shuffles, writes_through_a_view])
def test_changing_an_input_is_an_error(function, compile):
    y = np.array([3.0, 1.0])
    steps = [Draw("n", lambda n: n + 1), Draw("state", lambda y: y * 2), Draw("x", function)]
    with pytest.raises(gibbs.GibbsError, match=r'Draw\("x"\).*(in place|readonly)'):
        gibbs.sample(steps, data={"y": y}, start={"n": 0.0}, compile=compile)
    assert y.tolist() == [3, 1] and y.flags.writeable


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Conditional("x", lambda: 1.0), "use Draw"),
        (Draw("x", lambda: Normal(mean=0, sd=1)), "Use Conditional"),
        (Draw("x", lambda: None), "not a number"),
        (Draw(("x", "y"), lambda: 1.0), "must return 2 values"),
    ],
)
def test_the_wrong_kind_of_result(step, message):
    with pytest.raises(gibbs.SamplingError, match=message):
        gibbs.sample([step])


def test_underflow_and_far_tails(compile):
    steps = [
        Conditional("precision", lambda: Gamma(shape=0.001, rate=0.001)),
        Conditional("w", lambda: Dirichlet(np.full(2, 1e-4))),
        Conditional("z", lambda: Categorical(logits=np.array([-1e4, -1e4 + np.log(3)]))),
        Conditional("tail", lambda: Truncated(Normal(mean=-40, sd=1), lower=0)),
    ]
    posterior = gibbs.sample(steps, draws=1000, burn=0, rng=1, compile=compile)
    assert posterior["precision"].min() > 0 and 0 < posterior["w"].min() <= posterior["w"].max() < 1
    assert_near(posterior.mean("w"), 0.5)
    assert_near(posterior.mean("z"), 0.75)
    assert_near(posterior.mean("tail"), 0.02497, slack=5e-6)


def test_draws_outside_the_prior_are_reported():
    model = model_of(Joint(s=lambda: Gamma(shape=1, rate=1)), [Conditional("s", lambda: Normal(mean=1, sd=1))])
    assert "impossible under its prior" in gibbs.sample(model, draws=200, burn=0, rng=1).problems()[0]
    with pytest.raises(gibbs.GibbsError, match="The start s = -1 is impossible"):
        gibbs.sample(model, start={"s": -1})


def test_the_global_generator_is_reported():
    with pytest.warns(UserWarning, match="seed won't repeat"):
        gibbs.sample([Draw("x", lambda: np.random.normal())], draws=5, burn=0)


def test_a_stuck_chain_is_reported(compile):
    posterior = gibbs.sample([Draw("x", lambda x: x)], start={"x": 1.0}, draws=500, compile=compile)
    with pytest.warns(ConvergenceWarning, match="stuck: x never moved"):
        assert np.isnan(posterior.summary().loc["x", "ess"])


def test_an_improper_posterior_is_reported(compile):
    joint = Joint(a=lambda: Flat(), b=lambda: Flat(), y=lambda a, b: Normal(mean=a + b, sd=1))
    steps = [
        Conditional("a", lambda b, y: Normal(mean=y - b, sd=1)),
        Conditional("b", lambda a, y: Normal(mean=y - a, sd=1)),
    ]
    posterior = gibbs.sample(model_of(joint, steps, y=2.0), rng=1, compile=compile)
    with pytest.warns(ConvergenceWarning) as caught:
        posterior.mean(lambda a, b: a + b)
    assert "not converged" in str(caught[0].message)
