from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from gibbs_models import Hierarchical, Midge, Probit, Pumps, Visitors
from helpers import Store, assert_near, bivariate, model_of
from scipy import special, stats

import gibbs
from gibbs import Auto, Draw, GibbsError, Slice

PUMPS = Pumps(failures=[5, None, 3], time=[9, 2, 4])
SETTINGS = {"burn": 20, "thin": 2, "chains": 2, "keep_burn": True, "rng": 7}


@pytest.mark.parametrize("rng", [7, np.random.MT19937])
def test_a_resumed_run_equals_a_longer_one(tmp_path, compile, rng):
    def run(draws):
        return gibbs.sample(PUMPS, draws=draws, compile=compile, **SETTINGS | {"rng": rng(7) if callable(rng) else rng})

    first, longer = run(10), run(25)
    first.save(tmp_path / "run.nc")
    for earlier in (first, first, gibbs.load(tmp_path / "run.nc")):
        resumed = gibbs.sample(PUMPS, resume=earlier, draws=15)
        assert resumed.acceptance == longer.acceptance
        for name in longer:
            np.testing.assert_array_equal(resumed[name], longer[name])


def test_format_1_opens():
    saved = gibbs.load(Path(__file__).parent / "saved" / "format-1.nc")
    assert saved["alpha"].sum() == pytest.approx(8.32687020511932) and saved.seed == 7
    assert saved["failures"].shape == (2, 10, 3) and saved.burn["beta"].shape == (2, 20)
    assert saved.evaluate(lambda time, failures: time[0] + failures[2]).max() == 12
    assert gibbs.sample(PUMPS, resume=saved, draws=1)["alpha"].shape == (2, 11)


def herds(conditionals=None, x=(-1.0, 0.0, 0.5, 1.0, 2.0, 3.0)):
    """The model of format-1-derived.nc, which had no conditionals. Each variable then had a step of its own."""
    joint = gibbs.Joint(
        b=lambda: gibbs.Normal(mean=0, sd=3, size=2),
        tau=lambda: gibbs.Gamma(shape=2, rate=1),
        sd=lambda: gibbs.Uniform(0, 5),
        u=lambda tau: gibbs.Normal(mean=0, precision=tau, size=6),
        w=lambda u, sd: gibbs.Normal(mean=u, sd=sd),
        y=lambda b, x: gibbs.Binomial(5, special.expit(b[0] + b[1] * x)),
    )
    w = np.array([0.3, np.nan, -1.2, 0.8, 2.0, -0.4])
    return model_of(joint, conditionals, x=np.array(x), w=w, y=np.array([0, 2, 1, 3, 4, 5]))


def suggested_steps(model, saved):
    with pytest.raises(GibbsError, match=r"the steps changed.*conditionals = ") as refusal:
        gibbs.sample(model, resume=saved, draws=1)
    return str(refusal.value).partition("conditionals = ")[2]


def test_a_run_under_the_old_choice_of_steps_opens_and_resumes():
    saved = gibbs.load(Path(__file__).parent / "saved" / "format-1-derived.nc")
    assert saved["b"].sum() == pytest.approx(4.209196442771861) and saved["w"].shape == (2, 10, 6)
    assert list(saved) == ["b", "tau", "sd", "u", "w"] and saved.burn["u"].shape == (2, 20, 6)
    steps = [Slice(n) if kind == "Slice" else Auto(n) for n, kind in saved.updates.items() if kind != "Impute"]
    resumed = gibbs.sample(herds(steps), resume=saved, draws=5)
    np.testing.assert_array_equal(resumed["b"][:, :10], saved["b"])
    assert resumed.updates == saved.updates and len(np.unique(resumed["b"][..., 0])) == 30
    for listed in (None, [Auto(name) for name in ("b", "tau", "sd", "u")]):
        assert suggested_steps(herds(listed), saved) == repr(steps)
    with pytest.raises(GibbsError, match=r"`x` changed\. Start a new run instead"):
        gibbs.sample(herds(x=np.arange(6.0)), resume=saved, draws=1)


def test_a_refusal_lists_the_old_steps_as_they_are_typed():
    tau = gibbs.Conditional("tau", lambda u: gibbs.Gamma(shape=5, rate=1 + u @ u / 2))
    saved = gibbs.sample(herds([Slice("b"), tau, gibbs.Carry("sd", effects="u")]), draws=2, burn=0, chains=1, rng=1)
    expected = '[Slice("b"), Conditional("tau", ...), Carry("sd", effects="u")]'
    assert suggested_steps(herds([Auto("b"), tau, Auto(("sd", "u"))]), saved) == expected


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (Visitors(visitors=[501]), {}, "`visitors` changed"),
        (Visitors(scheme="collapsed"), {}, "`scheme` changed"),
        (Store(), {}, "can't be resumed"),
        (Visitors(), {"thin": 5}, "leave out `thin`"),
    ],
)
def test_resuming_something_else_is_refused(model, settings, message):
    with pytest.raises(GibbsError, match=message):
        gibbs.sample(model, resume=gibbs.sample(Visitors(), draws=5, burn=0), **settings)


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fail(content):  # once the draws are written, and before the checksum
        raise OSError(28, "No space left on device")

    posterior = bivariate(draws=5)
    posterior.save(tmp_path / "run.nc")
    with monkeypatch.context() as patch, pytest.raises(GibbsError, match="No space left"):
        patch.setattr("hashlib.sha256", fail)
        posterior.save(tmp_path / "run.nc")
    np.testing.assert_array_equal(gibbs.load(tmp_path / "run.nc")["x"], posterior["x"])
    assert len(list(tmp_path.iterdir())) == 1
    (tmp_path / "run.nc").write_text("x,y")
    with pytest.raises(GibbsError, match="not a run saved by gibbs"):
        gibbs.load(tmp_path / "run.nc")


def test_exports_and_awkward_names(tmp_path):
    posterior = gibbs.sample([Draw("draw", lambda rng: rng.random(2)), Draw("a/b", lambda: 1)], draws=3, burn=0)
    posterior.save(tmp_path / "run.nc")
    assert gibbs.load(tmp_path / "run.nc").to_dataframe().equals(posterior.to_dataframe())
    assert list(posterior.to_dataframe()) == ["draw[0]", "draw[1]", "a/b"]
    tree = gibbs.sample(PUMPS, draws=3, burn=0).to_arviz()
    assert tree.posterior["theta"].dims == ("chain", "draw", "theta_dim_0") and "failures" in tree.observed_data


def test_ctrl_c_keeps_the_draws_so_far():
    limit = [500]

    def count(n):
        if n >= limit[0]:
            raise KeyboardInterrupt
        return n + 1

    steps = [Draw("n", count)]
    with pytest.warns(UserWarning, match="Interrupted"):
        cut = gibbs.sample(steps, start={"n": 0.0}, burn=1, thin=3, compile=False)
    kept, limit[0] = cut.settings.draws, np.inf
    assert cut.interrupted and 0 < kept < 200
    assert gibbs.sample(steps, resume=cut, draws=50)["n"][3].tolist() == list(range(4, 3 * (kept + 50) + 2, 3))


def test_predictive_checks():
    posterior = gibbs.sample(Store(), draws=3000, rng=1)
    assert posterior.predictive("week1").shape == (4, 3000)
    assert_near(
        posterior.p_value("week1", lambda y: y),
        Visitors().exact_posterior()[1] @ stats.poisson.sf(499, 7 * Visitors().exact_posterior()[0]),
    )
    midge = gibbs.sample(Midge(), draws=500, rng=1)
    squares = midge.evaluate(lambda y, mu, tau: tau * np.sum((y - mu) ** 2))  # a replicate's is chi-squared
    assert_near(midge.p_value("y", lambda y, mu, tau: tau * np.sum((y - mu) ** 2)), stats.chi2.sf(squares, 9).mean())
    probit = gibbs.sample(Probit(), draws=20, burn=20, rng=1, compile=False)
    assert 0.2 < probit.predictive("y").mean() < 0.5
    many = Hierarchical(y=np.arange(300.0), group=np.arange(300) // 2)  # too many effects to store unasked
    with pytest.raises(GibbsError, match="`theta`, which was not stored"):
        gibbs.sample(many, draws=5, burn=0, keep=["mu"]).predictive("y")


def coin(prior=1.0, step=0.0, bound=9.0, draw=False):
    class Coin(gibbs.Model):
        a: ClassVar = prior
        y: int = 7
        joint = gibbs.Joint(p=lambda a: gibbs.Beta(a, 1), y=lambda p: gibbs.Binomial(10, p * (p < bound)))
        conditionals = [
            Draw("p", lambda a, y, rng: rng.beta(a + y + step, 11 - y))
            if draw
            else gibbs.Conditional("p", lambda a, y: gibbs.Beta(a + y + step, 11 - y))
        ]

    return Coin()


@pytest.mark.parametrize("draw", [False, True])
def test_resuming_compares_what_the_functions_give(tmp_path, draw, compile):
    gibbs.sample(coin(draw=draw), draws=5, burn=0, rng=1, compile=compile).save(tmp_path / "run.nc")
    saved = gibbs.load(tmp_path / "run.nc")
    assert gibbs.sample(coin(draw=draw), resume=saved, draws=5).settings.draws == 10
    for change, message in (({"prior": 2.0}, "entry `p`"), ({"step": 0.01}, "step 1"), ({"bound": 0.0}, "entry `y`")):
        with pytest.raises(GibbsError, match=f"can't be resumed.*{message}"):
            gibbs.sample(coin(draw=draw, **change), resume=saved, draws=5)


def test_format_1_resumes_with_the_priors_that_it_had():
    saved = gibbs.load(Path(__file__).parent / "saved" / "format-1.nc")
    assert PUMPS.b != 1 and gibbs.sample(PUMPS, resume=saved, draws=1).data["b"] == 1
    with pytest.raises(GibbsError, match="`b` changed"):
        gibbs.sample(PUMPS.replace(b=2), resume=saved, draws=1)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # h5netcdf's, after a failed open
def test_damage_anywhere_is_refused(tmp_path):
    bivariate(draws=200).save(tmp_path / "run.nc")
    content = (tmp_path / "run.nc").read_bytes()
    for at in [*range(0, len(content), 512), len(content) - 512]:
        if any(content[at : at + 512]):
            (tmp_path / "run.nc").write_bytes((content[:at] + bytes(512) + content[at + 512 :])[: len(content)])
            with pytest.raises(GibbsError, match="damaged"):
                gibbs.load(tmp_path / "run.nc")


def test_resuming_sees_a_change_that_the_last_states_hide():
    def model(shift=-1, limit=0.5):
        joint = gibbs.Joint(
            z=lambda: gibbs.Bernoulli(0.02),
            x=lambda: gibbs.Normal(mean=0, sd=1),
            y=lambda z: gibbs.Normal(mean=shift * z, sd=1),
            big=lambda x: x > limit,
        )
        return model_of(joint, [gibbs.Slice(("z", "x"))], y=0.0)

    earlier = gibbs.sample(model(), draws=1000, burn=0, chains=1, rng=1, compile=False)
    for other, name in ((model(shift=2), "y"), (model(limit=0.55), "big")):
        with pytest.raises(GibbsError, match=f"entry `{name}` changed"):
            gibbs.sample(other, resume=earlier, draws=1)


def test_a_step_with_its_own_generator_resumes():
    own = np.random.default_rng(0)
    steps = [Draw("x", lambda: own.normal())]
    assert gibbs.sample(steps, resume=gibbs.sample(steps, draws=5, burn=0), draws=5).settings.draws == 10
