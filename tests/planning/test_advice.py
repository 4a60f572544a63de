import re

import numpy as np
import pytest
from helpers import bivariate, model_of, one_chain

import gibbs
from gibbs import Auto, Draw, Exponential, Joint, Normal, Slice

X = np.arange(20.0, 32)
Y = np.random.default_rng(0).normal(size=12)


def line(steps):
    joint = Joint(
        a=lambda: Normal(mean=0, sd=100),
        b=lambda: Normal(mean=0, sd=100),
        apart=lambda: Normal(mean=0, sd=1),
        y=lambda a, b, x: Normal(mean=a + b * x, sd=1),
    )
    return model_of(joint, steps, x=X, y=Y)


def funnel(steps):
    joint = Joint(
        tau=lambda: Exponential(rate=1),
        u=lambda tau: Normal(mean=0, sd=tau, size=12),
        y=lambda u: Normal(mean=u, sd=3),
    )
    return model_of(joint, steps, y=Y)


def advice_in(posterior):
    (problem,) = (problem for problem in posterior.problems() if "too few effective draws" in problem)
    return problem.partition("aim for 400). ")[2]


@pytest.mark.parametrize(
    ("model", "steps", "names"),
    [
        (line, [Auto("a"), Auto("b"), Auto("apart")], {"a", "b"}),
        pytest.param(funnel, [Slice("tau"), Auto("u")], {"tau", "u"}, marks=pytest.mark.slow),
    ],
    ids=["line", "funnel"],
)
def test_it_names_the_correlated_variables_and_a_step_that_helps(model, steps, names):
    advice = advice_in(slow := one_chain(model(steps), 600, burn=1000))
    assert set(re.findall(r"`(\w+)`", advice)) == names
    step = eval(re.search("add (.*) to the conditionals", advice)[1], vars(gibbs))
    before, after = (run.health(names).values() for run in (slow, one_chain(model([*steps, step]), 600, burn=1000)))
    assert min(one.ess for one in after) > 5 * min(one.ess for one in before)


def test_a_step_that_the_run_has_is_not_suggested():
    advice = advice_in(one_chain(line([gibbs.Newton(("a", "b")), Auto("apart")]), 100, burn=0))
    assert "Try more draws" in advice and "Newton" not in advice and "Block" not in advice


def test_with_no_joint_it_suggests_a_joint_conditional():
    advice = advice_in(bivariate(0.99, draws=500, chains=1, compile=False))
    assert re.search(r'Conditional\(\("[xy]", "[xy]"\), \.\.\.\)', advice) and "Block" not in advice


def test_a_slow_variable_with_no_partner_blames_none():
    steps = [Draw("x", lambda x, rng: 0.95 * x + rng.normal()), Draw("y", lambda rng: rng.normal())]
    advice = advice_in(one_chain(steps, 1000, start={"x": 0.0}))
    assert advice == "Try more draws, or another parameterisation."


@pytest.mark.slow
def test_a_saved_run_still_names_the_correlated_variables(tmp_path):
    one_chain(line([Auto("a"), Auto("b"), Auto("apart")]), 300).save(tmp_path / "run.nc")
    assert set(re.findall(r"`(\w+)`", advice_in(gibbs.load(tmp_path / "run.nc")))) == {"a", "b"}
