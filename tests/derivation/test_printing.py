"""What is printed means what was derived."""

import numpy as np
import pytest
from helpers import model_of

import gibbs
from gibbs import Categorical, HalfCauchy, Joint, MultivariateNormal, Normal, StudentT, Truncated, Uniform
from gibbs.symbolic import laws

Y = np.array([1.0, 2.0, 4.0])


def test_brackets_follow_precedence():
    joint = Joint(
        b=lambda: MultivariateNormal(mean=np.zeros(2), cov=100 * np.eye(2)),
        y=lambda x, b: Normal(mean=x @ b, sd=1),
    )
    derived = gibbs.derive(model_of(joint, x=np.column_stack([Y, Y**2]), y=Y))["b"]
    assert "+ (100 I)⁻¹" in str(derived) and "{(100 I)}^{-1}" in derived.latex
    joint = Joint(sigma2=lambda: HalfCauchy(1), y=lambda sigma2, x: StudentT(df=3, loc=x.sum() ** 2, scale=sigma2**2))
    derived = gibbs.derive(model_of(joint, x=Y, y=Y))["sigma2"]
    assert "loc=(Σ(x))², scale=(σ²)²" in str(derived) and r"({\sigma^2})^{2}" in derived.latex


def categories():
    return model_of(Joint(b=lambda: Normal(mean=0, sd=1, size=3), z=lambda b: Categorical(p=np.exp(b))), z=[0, 1, 1, 2])


def test_a_kernel_keeps_each_observations_normalising_constant():
    assert "Σ(log(exp(b)[z]) - log(Σ(exp(b))))" in str(gibbs.derive(categories()))
    assert "n(y)·log(t) -" in str(
        gibbs.derive(model_of(Joint(t=lambda: HalfCauchy(1), y=lambda t: Uniform(0, t)), y=Y))
    )


@pytest.mark.parametrize("slip", ["truncation", "planted"])
def test_a_kernel_that_differs_from_the_joint_is_not_shown(slip, monkeypatch):
    joint = Joint(b=lambda: HalfCauchy(1), y=lambda b: Truncated(Normal(mean=b, sd=1), lower=0))
    if slip == "planted":
        monkeypatch.setattr(laws, "_log_total", lambda *_: 0)
        monkeypatch.setattr("gibbs.derivation.derive._found", {})
    text = str(gibbs.derive(categories() if slip == "planted" else model_of(joint, y=Y)))
    assert "No closed form" in text and "kernel" not in text
