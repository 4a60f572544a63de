import mpmath
import numpy as np
import pytest
from gibbs_models import Visitors
from helpers import assert_near, on_both_paths
from hypothesis import given
from hypothesis import strategies as st

import gibbs
from gibbs.model.building import graph_of

EXACT = {
    "mean_squared": 498.159935,
    "mean_theta3": 501.159027,
    "var_theta": 10.1634406,
    "var_lam": 0.000536746,
    "var_next_week": 996.168523,
    "p_more_squared": 0.4553224,
    "p_more_theta3": 0.5087747,
    "p_more_predictive": 0.4641868,
}
TWELVE = [500, 523, 481, 510, 547, 495, 472, 530, 515, 489, 503, 526]


def test_exact_answers():
    assert Visitors().exact() == pytest.approx(EXACT, rel=1e-6)
    twelve = Visitors(visitors=TWELVE).exact()
    assert [twelve[key] for key in ("mean_squared", "mean_theta3", "p_more_predictive")] == pytest.approx(
        [507.42974, 507.67974, 0.207188], abs=1e-5
    )


@pytest.mark.parametrize(("count", "a", "b"), [(0, 2, 4), (1, 0.01, 0.001), (3, 50, 0.5), (5_000_000, 2, 4)])
def test_quadrature_from_no_visitors_to_millions(count, a, b):
    @mpmath.workdps(40)
    def moment(k):  # the integral of θ^(count + k) e^(-7θ) (θ + b)^-(a + 1) is Tricomi's function
        s = mpmath.mpf(count + k + 1)
        if count < 100:
            return mpmath.gamma(s) * mpmath.mpf(b) ** s * mpmath.hyperu(s, s - a, 7 * b)
        points = [s / 7 + z * mpmath.sqrt(s) / 7 for z in range(-15, 16, 5)]
        return mpmath.quad(lambda t: (t / 7e5) ** count * t**k * mpmath.exp(5e6 - 7 * t) * (t + b) ** -(a + 1), points)

    m = [moment(k) for k in range(5)]
    exact = Visitors(visitors=[count], a=a, b=b).exact()
    assert exact["mean_squared"] == pytest.approx(float(7 * m[1] / m[0]), rel=1e-9)
    assert exact["mean_theta3"] == pytest.approx(float(7 * m[4] / m[3]), rel=1e-9)
    assert exact["var_theta"] == pytest.approx(float(m[2] / m[0] - (m[1] / m[0]) ** 2), rel=1e-7)


@given(
    weeks=st.lists(st.integers(0, 10**6), min_size=1, max_size=20),
    a=st.floats(0.01, 100),
    b=st.floats(0.01, 100),
    scheme=st.sampled_from(["augmented", "collapsed"]),
    theta=st.floats(0.01, 1e5),
    lam=st.floats(1e-4, 100),
    next_week=st.integers(0, 10**6),
)
def test_conditionals_have_the_moments_derived_on_paper(weeks, a, b, scheme, theta, lam, next_week):
    counts = weeks + [next_week] * (scheme == "augmented")
    shape, rate = 1 + sum(counts), lam + 7 * len(counts)
    expected = {
        "theta": (shape / rate, shape / rate**2),
        "lam": ((a + 1) / (b + theta), (a + 1) / (b + theta) ** 2),
        "next_week": (7 * theta, 7 * theta),
    }
    model = Visitors(visitors=weeks, a=a, b=b, scheme=scheme)
    graph = graph_of(model)
    for step in model.conditionals:
        conditional = step.bind(graph).conditional.at(
            graph.reading(graph.formula(step.function, "").names).data
            | {"theta": theta, "lam": lam, "next_week": next_week}
        )
        mean, variance = expected[step.variables[0]]
        assert (conditional.mean, conditional.variance) == pytest.approx((mean, variance))
        draws = conditional.resized((2000,)).draw(np.random.default_rng(0))
        assert abs(draws.mean() - mean) < 4.5 * np.sqrt(variance / 2000)


@pytest.mark.parametrize("scheme", ["augmented", "collapsed"])
@pytest.mark.parametrize("weeks", [[500], [0], TWELVE, [500, None, 523], [3_000_000]])
def test_the_sampler_finds_the_exact_answers(weeks, scheme):
    model = Visitors(visitors=weeks, scheme=scheme)
    answers = [a for a in model.answers(on_both_paths(model)) if isinstance(a, gibbs.Answer)]
    assert [answer.key for answer in answers] == list(EXACT)
    for answer in answers:
        assert_near(answer.estimate, answer.exact)


def test_a_missing_week_is_like_no_week():
    assert Visitors(visitors=[500, None, 523, None]).exact() == Visitors(visitors=[500, 523]).exact()
