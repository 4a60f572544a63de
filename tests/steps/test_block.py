import numpy as np
import pytest
from helpers import (
    assert_matches_grid,
    assert_means,
    assert_same_when_compiled,
    assert_tuning_stops,
    model_of,
    one_chain,
)
from scipy import stats

import gibbs
from gibbs import (
    Beta,
    Block,
    Dirichlet,
    Exponential,
    Gamma,
    GibbsError,
    InverseWishart,
    Joint,
    Multinomial,
    MultivariateNormal,
    Normal,
    Poisson,
    Truncated,
    Uniform,
    Wishart,
)


def ridge():
    """The correlation is -0.9999, and the scales differ by a factor of 1,000."""
    joint = Joint(
        a=lambda: Normal(mean=0, sd=100),
        b=lambda: Normal(mean=0, sd=0.1),
        y=lambda a, b: Normal(mean=a + 1000 * b, sd=1),
    )
    return model_of(joint, [Block(("a", "b"))], y=50.0)


def test_it_remembers_a_height_only_where_it_left_off():
    run = one_chain(ridge(), 5).run
    (update,), values = run.plan.updates, run.chains[0].values
    forgetful = values[update.memory_name].copy()
    forgetful[-3:] = np.inf
    for elsewhere in ({}, {"a": values["a"] + 4}):
        for seed in range(20):
            states = (
                values | elsewhere | {update.memory_name: m.copy()} for m in (values[update.memory_name], forgetful)
            )
            first, second = (update(run.plan.graph.state(one), np.random.default_rng(seed), False) for one in states)
            assert first == second


def test_it_forgets_the_height_if_another_step_moves_the_density():
    steps = [Block("a"), gibbs.Auto("b")]
    joint = Joint(
        a=lambda: Normal(mean=0, sd=1), b=lambda: Normal(mean=0, sd=1), y=lambda a, b: Normal(mean=a + b, sd=1)
    )
    a = one_chain(model_of(joint, steps, y=0.0), 8000)["a"][0]
    assert_means(np.column_stack([a, a**2]), [0, 2 / 3], least_ess=1000)


def test_it_learns_a_narrow_ridge():
    precision = np.diag([1e-4, 100]) + np.outer([1, 1000], [1, 1000])
    posterior = one_chain(ridge(), 1500, burn=400)
    draws = np.c_[posterior["a"][0], posterior["b"][0]]
    white = (draws - np.linalg.solve(precision, [50, 50_000])) @ np.linalg.cholesky(precision)
    assert_means(np.c_[white, white**2 - 1], 0, 300)


@pytest.mark.parametrize(
    ("prior", "exact"),
    [
        (Gamma(shape=0.7, rate=2), stats.gamma(0.7, scale=0.5)),
        (Beta(0.6, 2), stats.beta(0.6, 2)),
        (Uniform(-3, 5), stats.uniform(-3, 8)),
        (Truncated(Normal(mean=0, sd=1), lower=1), stats.truncnorm(1, np.inf)),
        (Truncated(Normal(mean=0, sd=1), upper=-0.5), stats.truncnorm(-np.inf, -0.5)),
    ],
    ids=["positive", "probability", "interval", "above", "below"],
)
def test_a_bounded_number(prior, exact):
    draws = one_chain(model_of(Joint(x=lambda: prior), [Block("x")]), 1000, burn=100)["x"][0]
    shares = exact.cdf(draws)
    assert_means(np.c_[shares, shares**2], [1 / 2, 1 / 3], 200)


def test_an_array_whose_elements_have_different_bounds():
    lower, upper = np.array([0.0, -1, 2]), np.array([1.0, 4, 3])
    draws = one_chain(model_of(Joint(x=lambda: Uniform(lower, upper)), [Block("x")]), 1500)["x"][0]
    shares = (draws - lower) / (upper - lower)
    assert_means(np.c_[shares, shares**2], [1 / 2] * 3 + [1 / 3] * 3, 50)


def test_a_bound_that_moves_with_another_variable():
    joint = Joint(top=lambda: Gamma(shape=3, rate=1), x=lambda top: Uniform(0, top))
    posterior = one_chain(model_of(joint, [Block(("top", "x"))]), 1500)
    x, rest = posterior["x"][0], posterior["top"][0] - posterior["x"][0]
    assert rest.min() > 0
    assert_means(np.c_[x, rest, x * rest], [1.5, 1.5, 2], 100)


def test_the_shape_and_rate_of_a_gamma():
    y = np.array([1.2, 3.1, 2.2, 0.7, 4.0, 1.9])
    joint = Joint(a=lambda: Exponential(rate=0.5), b=lambda: Uniform(0, 4), y=lambda a, b: Gamma(shape=a, rate=b))

    def log_density(a, b):
        return stats.gamma.logpdf(y, a[..., None], scale=1 / b[..., None]).sum(axis=-1) - a / 2

    posterior = one_chain(model_of(joint, [Block(("a", "b"))], y=y), 1500)
    assert_matches_grid(posterior, log_density, 200, a=np.arange(0.05, 20, 0.1), b=np.arange(0.01, 4, 0.02))


@pytest.mark.parametrize(
    "counts", [[4, 0, 1], pytest.param([[4, 0, 1], [0, 2, 3]], marks=pytest.mark.slow)], ids=["one", "a stack"]
)
def test_a_simplex(counts):
    prior = np.broadcast_to([1.0, 0.8, 2.0], np.shape(counts))
    joint = Joint(p=lambda: Dirichlet(prior), y=lambda p: Multinomial(5, p))
    draws = one_chain(model_of(joint, [Block("p")], y=np.array(counts)), 1200)["p"][0]
    np.testing.assert_allclose(draws.sum(axis=-1), 1)
    alpha = prior + counts
    assert_means(draws, alpha / 8.8, 100)
    assert_means(draws**2, alpha * (alpha + 1) / (8.8 * 9.8), 100)


SCALE = np.array([[2.0, 0.8, 0], [0.8, 1, -0.3], [0, -0.3, 3]])
ROWS = np.random.default_rng(0).normal(size=(6, 3))


@pytest.mark.slow
def test_a_covariance_matrix():
    joint = Joint(S=lambda: InverseWishart(df=6, scale=SCALE), y=lambda S: MultivariateNormal(mean=np.zeros(3), cov=S))
    draws = one_chain(model_of(joint, [Block("S")], y=ROWS), 1500)["S"][0]
    assert_means(np.linalg.inv(draws), 12 * np.linalg.inv(SCALE + ROWS.T @ ROWS), 75)


def several_kinds():
    joint = Joint(
        W=lambda: Wishart(df=4, scale=SCALE[:2, :2]),
        p=lambda: Dirichlet(np.array([2.0, 3.0])),
        rate=lambda: Gamma(shape=3, rate=2, size=2),
    )
    return model_of(joint, [Block(("W", "p", "rate"))])


@pytest.mark.slow
def test_several_kinds_in_one_block():
    posterior = one_chain(several_kinds(), 1200)
    for name, mean in {"W": 4 * SCALE[:2, :2], "p": [0.4, 0.6], "rate": 1.5}.items():
        assert_means(posterior[name][0], mean, 75)


@pytest.mark.parametrize("burn", [0, 20])
def test_it_is_right_with_little_or_no_tuning(burn):
    draws = one_chain(model_of(Joint(x=lambda: Gamma(shape=3, rate=1)), [Block("x")]), 1000, burn=burn)["x"][0]
    assert_means(np.c_[draws, draws**2], [3, 12], 100)


def test_tuning_stops_with_the_burn_in():
    assert_tuning_stops(ridge())


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Block(("rate", "n")), gibbs.Slice("y")], r'only continuous parameters. Use Slice\("n"\)'),
        ([Block(("rate", "y")), gibbs.Slice("n")], r'only continuous parameters. Use Slice\("y"\)'),
        ([Block(("rat", "n"))], "`rat`.*`rate`"),
    ],
)
def test_what_it_cannot_move_is_refused(steps, message):
    joint = Joint(rate=lambda: Exponential(rate=1), n=lambda rate: Poisson(rate), y=lambda n: Normal(mean=n, sd=1))
    with pytest.raises(GibbsError, match=message):
        one_chain(model_of(joint, steps, y=np.array([1.0, np.nan])), 5)


def test_it_needs_a_joint_and_different_names():
    with pytest.raises(GibbsError, match="needs a model with a joint"):
        gibbs.sample([Block("x")], start={"x": 0.0})
    with pytest.raises(GibbsError, match="different names"):
        Block(("x", "x"))


@pytest.mark.slow
def test_the_same_draws_when_compiled():
    assert_same_when_compiled(several_kinds())


@pytest.mark.parametrize("step", [Block, gibbs.Slice])
def test_a_heavy_tail_above_a_positive_bound_is_taken_by_its_log(step):
    x = one_chain(model_of(Joint(x=lambda: gibbs.Pareto(shape=0.5, scale=0.01)), [step("x")]), 2000)["x"][0]
    assert_means(np.log(x / 0.01), 2, least_ess=300)  # that log is exponential
