from types import SimpleNamespace

import numpy as np
import pytest
from helpers import BIVARIATE, Store, assert_near, bivariate, model_of, on_both_paths
from scipy import stats

import gibbs
from gibbs import Conditional, Draw, Gamma, GibbsError, Joint, MultivariateNormal, Normal, Poisson

COUNTER = [Draw("n", lambda n: n + 1)]


def test_burn_in_and_thinning_keep_the_right_sweeps(compile):
    posterior = gibbs.sample(COUNTER, start={"n": 0}, draws=400, burn=5, thin=3, keep_burn=True, compile=compile)
    assert posterior["n"].tolist() == [list(range(8, 1206, 3))] * 4
    assert posterior.burn["n"].tolist() == [[1, 2, 3, 4, 5]] * 4


def test_each_step_sees_the_latest_values(compile):
    assert_near(bivariate(draws=3000, compile=compile).mean(lambda x, y: x * y), 0.8)


def test_random_scan():
    posterior = on_both_paths(BIVARIATE, data={"rho": 0.8}, start={"x": 0, "y": 0}, scan="random")
    assert_near(posterior.mean(lambda x, y: x * y), 0.8)
    assert np.mean(np.diff(posterior["x"]) == 0) == pytest.approx(0.25, abs=4.5 * np.sqrt(0.25 * 0.75 / 40_000))


def test_streams_are_reproducible_and_independent(compile):
    a, b = (bivariate(0.0, draws=2000, rng=None if seed is None else seed, compile=compile) for seed in (7, 7))
    np.testing.assert_array_equal(a["x"], b["x"])
    assert np.abs(np.corrcoef(a["x"]) - np.eye(4)).max() < 4.5 / np.sqrt(2000)
    np.testing.assert_array_equal(bivariate(0.0, draws=9, chains=2, rng=7, compile=compile)["x"], a["x"][:2, :9])
    np.testing.assert_array_equal(bivariate(0.0, draws=2000, rng=7, n_jobs=2, compile=compile)["x"], a["x"])


def test_an_unseeded_run_records_its_seed():
    first = bivariate(draws=5, burn=0, rng=None)
    np.testing.assert_array_equal(first["x"], bivariate(draws=5, burn=0, rng=first.seed)["x"])
    assert first.seed != bivariate(draws=5, burn=0, rng=None).seed


@pytest.mark.parametrize("rng", [np.random.default_rng(1), np.random.SeedSequence(1), np.random.MT19937(1), [1, 2]])
def test_other_kinds_of_seed(rng):
    assert len(np.unique(bivariate(draws=5, burn=0, rng=rng)["x"])) == 20


def test_keep():
    some, every = (gibbs.sample(Store(), draws=20, burn=0, rng=1, keep=keep) for keep in (["lam"], None))
    assert list(some) == ["lam"] and every["week2"].dtype == np.int64
    np.testing.assert_array_equal(some["lam"], every["lam"])
    with pytest.raises(KeyError, match="was not stored"):
        some["theta"]


def test_blocks_and_arrays():
    steps = [
        Conditional(("a", "b"), lambda cov: MultivariateNormal(mean=np.array([1.0, 2.0]), cov=cov)),
        Draw(("c", "d"), lambda a, rng: (rng.normal(a, 1, size=(2, 3)), rng.poisson(3))),
    ]
    posterior = on_both_paths(steps, data={"cov": [[1, 0.5], [0.5, 1]]}, draws=2000)
    assert posterior["c"].shape == (4, 2000, 2, 3) and posterior["d"].dtype == np.int64
    assert_near(posterior.mean(lambda b, c: b * c), 2.5)


def test_frozen_scipy_distributions():
    steps = [
        Conditional("x", lambda: stats.gamma([2, 3])),
        Conditional("k", lambda x: stats.poisson(x[1])),
        Conditional("v", lambda: stats.dirichlet([1, 3])),
    ]
    posterior = gibbs.sample(steps, draws=150, burn=0, rng=1)
    for name, mean in {"x": [2, 3], "k": 3, "v": [0.25, 0.75]}.items():
        assert_near(posterior.mean(name), mean)
    with pytest.raises(gibbs.CompileError, match=r'Conditional\("x"\) can\'t be compiled'):
        gibbs.sample(steps, compile=True)


def test_a_whole_number_start_does_not_make_an_integer():
    steps = [
        Draw("x", lambda x, rng: x + rng.normal() if rng.random() < 0.02 else x),
        Draw("picked", lambda k, y: y[k]),
        Conditional("k", lambda: gibbs.DiscreteUniform(0, 1)),
    ]
    posterior = gibbs.sample(steps, data={"y": [0.5, 1.5]}, start={"x": 0, "k": 0}, draws=500, rng=1, compile=False)
    assert np.any(posterior["x"] % 1) and posterior["k"].dtype == np.int64


def test_starts():
    class Started(gibbs.Model):
        joint = Joint(a=lambda: Normal(mean=0, sd=1), b=lambda: Normal(mean=0, sd=1))
        conditionals = [Draw("a", lambda a: a), Draw("b", lambda b: b)]

        def start(self, rng):
            return {"a": 3.0}

    posterior = gibbs.sample(Started(), draws=1, burn=0, rng=1)
    assert set(posterior["a"].flat) == {3} and len(set(posterior["b"].flat)) == 4
    assert gibbs.sample(Started(), draws=1, burn=0, start=[{"a": 1}, {"a": 2}])["a"].tolist() == [[1], [2]]


def test_a_step_of_a_new_kind():
    class Independence:
        """Metropolis with proposals from Exponential(1/3), whatever the current value."""

        variables = ("x",)

        def bind(self, graph):
            log_density, given = gibbs.conditional_density(graph, "x")

            def update(rng, x, given, memory, tuning):
                new = rng.exponential(3.0)
                ratio = log_density(new, given) - log_density(x, given) + (new - x) / 3
                accepted = np.log(rng.random()) < ratio
                memory[0], memory[1] = memory[0] + accepted, memory[1] + 1
                return new if accepted else x

            return gibbs.Update(update, ("rng", "x", given), memory=np.zeros(2), acceptance=lambda m: m[0] / m[1])

    joint = Joint(x=lambda: Gamma(shape=2, rate=0.5), y=lambda x: Poisson(x))
    posterior = on_both_paths(model_of(joint, [Independence()], y=3))
    assert_near(posterior.mean("x"), 5 / 1.5)
    assert 0.3 < posterior.acceptance["x"] < 0.8


COLLAPSED = Conditional("theta", lambda week1, lam: Gamma(shape=week1 + 1, rate=lam + 7), integrates_out=["week2"])
LAM, WEEK2 = Store.conditionals[1:]


@pytest.mark.parametrize(
    ("steps", "scan", "message"),
    [
        ([WEEK2, COLLAPSED, LAM], "fixed", "stored before it is redrawn"),
        ([COLLAPSED, Store.conditionals[0], LAM, WEEK2], "fixed", "reads `week2`"),
        ([COLLAPSED, LAM, gibbs.Slice("week2")], "fixed", "reads `week2`"),
        ([COLLAPSED, LAM, WEEK2], "random", "can't be random"),
    ],
)
def test_invalid_collapsing_is_refused(steps, scan, message):
    with pytest.raises(GibbsError, match=message):
        gibbs.sample(model_of(Store.joint, steps, week1=500), scan=scan)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thin": 0}, "`thin` must be a whole number, at least 1"),
        ({"draws": 2.5}, "`draws`"),
        ({"burn": -1}, "`burn`"),
        ({"chains": 10**9}, "limit"),
        ({"draws": 10**13}, "GB of memory"),
        ({"burn": 10**15}, "limit"),
        ({"scan": "any"}, "`scan`"),
        ({"compile": "yes"}, "`compile`"),
        ({"rng": -1}, "seed"),
        ({"keep": ["z"]}, "`keep` lists `z`"),
        ({"start": {}}, "reads `y` before any step draws it"),
        ({"start": {"y": np.nan}}, "must be finite"),
        ({"start": {"yy": 0}}, "Did you mean `y`"),
        ({"start": [{"y": 0}], "chains": 2}, "Make them agree"),
        ({"data": {"rho": [0.1, None]}}, r"`rho\[1\]` is missing"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(GibbsError, match=message):
        bivariate(**settings)


def test_progress_goes_to_stderr(capsys):
    bivariate(draws=10, progress=True)
    out, err = capsys.readouterr()
    assert not out and "100%" in err
    bivariate(draws=10)
    assert capsys.readouterr() == ("", "")


SHARING = [
    Draw("a", lambda counts, head: counts[0] - 100),
    Draw("b", lambda head: head[0]),
    Draw("n", lambda n: n + 1),
    Draw("c", lambda counts: counts[0]),
]


def sharing_model():
    unknowns = dict.fromkeys("abcn", lambda: Normal(mean=0, sd=1e4))
    return model_of(Joint(**unknowns, counts=lambda n: np.full(2, 10 * n), head=lambda counts: counts[:1]), SHARING)


def test_a_shared_derived_quantity_is_always_fresh(compile):
    posterior = gibbs.sample(sharing_model(), start={"n": 0}, draws=3, burn=0, chains=1, compile=compile)
    found = [posterior[name][0].tolist() for name in "abc"]
    assert found == [[-100, -90, -80], [0, 10, 20], [10, 20, 30]]
    assert posterior["counts"][0, :, 0].tolist() == [10, 20, 30]


def test_a_step_cannot_change_a_derived_quantity(compile):
    def spends(counts):
        counts[0] -= 100
        return counts[0]

    model = model_of(sharing_model().joint, [Draw("a", spends), *SHARING[1:]])
    with pytest.raises(GibbsError, match=r'Draw\("a"\).*in place'):
        gibbs.sample(model, compile=compile)


def test_a_derived_quantity_is_fresh_under_a_random_scan(compile):
    posterior = gibbs.sample(sharing_model(), start={"n": 0}, draws=200, scan="random", rng=1, compile=compile)
    np.testing.assert_array_equal(posterior["counts"][..., 0], 10 * posterior["n"])


def test_a_derived_quantity_is_computed_once_for_each_change():
    calls = []
    joint = Joint(
        **dict.fromkeys("abcn", lambda: Normal(mean=0, sd=1e4)),
        counts=lambda n: calls.append(n) or np.full(2, n),
        head=lambda counts: counts[:1],
    )
    gibbs.sample(model_of(joint, SHARING), start={"n": 0}, draws=50, burn=0, chains=1, compile=False)
    assert 1 <= calls.count(30) <= 2  # twice if a round of sweeps ends there


def test_a_step_may_return_its_memory(compile):
    def shift(pair, memory, tuning):
        memory[0] += 1
        memory[1] = pair[0]
        return memory

    step = SimpleNamespace(variables=("pair",), bind=lambda graph: gibbs.Update(shift, ("pair",), np.zeros(2)))
    posterior = gibbs.sample([step], start={"pair": np.zeros(2)}, draws=99, burn=0, chains=1, compile=compile)
    assert posterior["pair"][0].tolist() == [[i + 1, i] for i in range(99)]
