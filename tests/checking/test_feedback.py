import re

import numpy as np
import pytest
from corpus import FAULTS, JEFFREYS, STORE, having
from helpers import BIVARIATE, model_of

import gibbs
from gibbs import Conditional, Draw, Factor, Gamma, Joint, Normal


def feedback(name, **options):
    return gibbs.check(having(*FAULTS[name]), rng=2, **options).failures[0].message


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("rate drops lam", r"rate: yours is 14, the joint implies 14\.\d+\..*\nYou don't use `lam`"),
        ("prior shape only", "shape: yours is 2, the joint implies 3.\nInputs"),
        ("rate as scale", "a rate passed as a scale"),
        ("variance as sd", "sd: yours is 0.36, the joint implies 0.6. This looks like a variance passed as a"),
        ("not conjugate", "not Gamma-shaped in `alpha`"),
        ("gamma for inverse gamma", "It is InverseGamma-shaped"),
        ("last group wrong", r"mean for theta\[3\]"),
        ("precision as covariance", "a precision passed as a covariance"),
        ("degrees of freedom", "df: yours is 21, the joint implies 22.\nInputs"),
        ("undeclared collapse", r'integrates_out=\["week2"\]'),
        ("not truncated", r"too wide: it allows z\[\d+\] = "),
        ("truncated too far", "too narrow"),
    ],
)
def test_the_feedback_says_what_is_off(name, pattern):
    assert re.search(pattern, feedback(name))


@pytest.mark.parametrize("name", ["rate drops lam", "prior shape only", "wrong family", "far bound forgotten"])
def test_hints_give_no_values(name):
    hint = feedback(name, hints_only=True)
    assert not re.search(r"\d|It is Gamma", hint) and re.search("rate|shape|support", hint)


def test_two_faults_are_both_reported():
    report = gibbs.check(having(STORE, FAULTS["rate drops lam"][1], FAULTS["days forgotten"][1]), rng=1)
    assert [failure.variable for failure in report.failures] == ["theta", "week2"]


def test_a_layer_that_cannot_run_says_why():
    report = gibbs.check(JEFFREYS, rng=1)
    assert report.ok and report.results[-1].status == "not checked" and "improper prior" in str(report)


def test_without_a_joint_nothing_is_confirmed():
    report = gibbs.check(BIVARIATE, data={"rho": 0.5}, start={"y": 0}, rng=1)
    assert not report.ok and not report.failures and "no joint" in str(report)


def test_a_step_that_no_layer_can_test_is_not_ok():
    joint = Joint(w=lambda: gibbs.Multinomial(3, [0.5, 0.5]), tilt=lambda w: Factor(1.0 * w[0]))
    report = gibbs.check(model_of(joint, [Draw("w", lambda rng: rng.multinomial(3, [0.5, 0.5]))]), rng=1)
    assert not report.ok and report.untested == ['Draw("w")']


def test_a_draw_of_a_simplex_that_ignores_a_factor_is_caught():
    joint = Joint(w=lambda: gibbs.Dirichlet([1, 1]), tilt=lambda w: Factor(w[0]))
    report = gibbs.check(model_of(joint, [Draw("w", lambda rng: rng.dirichlet([1, 1]))]), rng=1)
    assert [failure.variable for failure in report.failures] == ["w"]


def test_draws_that_disagree_with_their_own_density():
    class Sloppy(Gamma):
        def sample(self, rng):
            return 1.25 * super().sample(rng)

    report = gibbs.check(having(STORE, Conditional("lam", lambda theta: Sloppy(shape=3, rate=theta + 4))), rng=1)
    assert [(failure.variable, failure.layer) for failure in report.failures] == [("lam", "moments")]


def test_a_fault_of_the_sweep_alone():
    """Each step is right by itself, but they share a random number."""
    shared = []

    def x(rng):
        shared[:] = [rng.normal()]
        return shared[0]

    joint = Joint(x=lambda: Normal(mean=0, sd=1), y=lambda: Normal(mean=0, sd=1))
    steps = [Draw("x", x), Draw("y", lambda rng: shared.pop() if shared else rng.normal())]
    assert [f.variable for f in gibbs.check(model_of(joint, steps), rng=1, effort=0.25).failures] == [None]


def test_statistics_and_closures_follow_simulated_data():
    class Counts(gibbs.Model):
        y: gibbs.Counts = [3, 1, None]
        z: gibbs.Counts = [2, 2]
        joint = Joint(r=lambda: Gamma(shape=2, rate=1), y=lambda r: gibbs.Poisson(r), z=lambda r: gibbs.Poisson(r))

        @property
        def conditionals(self):
            return [Draw("r", lambda y, rng: rng.gamma(2 + y.sum() + self.z.sum(), 1 / 6))]

    assert gibbs.check(Counts(), rng=1, effort=0.1).ok


def test_a_prior_that_depends_on_the_data():
    class Empirical(gibbs.Model):
        y: gibbs.Vector = [1.0, 3.0]
        centre = property(lambda self: np.mean(self.y))
        joint = Joint(mu=lambda centre: Normal(mean=centre, sd=1), y=lambda mu: Normal(mean=mu, sd=1))
        conditionals = [Draw("mu", lambda centre, rng: rng.normal(centre, 3**-0.5))]

    report = gibbs.check(Empirical(), rng=1)
    assert report.ok and "depends on the observed values" in report.results[-1].message


def test_counts_too_large_to_simulate_do_not_stop_a_check():
    joint = Joint(
        log_mean=lambda: gibbs.Normal(mean=0, sd=30),
        y=lambda log_mean: gibbs.NegativeBinomial(n=2, mean=np.exp(log_mean), size=3),
    )
    assert gibbs.check(model_of(joint, y=[3, 0, 7]), rng=1).ok
    with pytest.raises(gibbs.ParameterError, match="can't be drawn from"):
        gibbs.NegativeBinomial(n=2, p=1e-19).draw(np.random.default_rng(0))
