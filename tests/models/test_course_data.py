"""The course's models take other data: in any units, from a file, and without their optional columns."""

import json

import gibbs_models as gallery
import numpy as np
import pandas as pd
import pydantic
import pytest
from helpers import Z
from typer.testing import CliRunner

import gibbs
from gibbs.cli.commands import app

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
ETA, GROUP = X @ [0.8, -0.3], np.arange(60) % 10
Y = ETA + RNG.normal(size=60)
CURVES = Y + RNG.normal(size=10)[GROUP]
TIMES = np.exp(ETA) * RNG.weibull(2, 60)
EXPOSURE = RNG.uniform(1, 3, 60)
COUNTS = RNG.poisson(EXPOSURE * np.exp(ETA))
RATINGS = np.digitize(Y, [-1, 0, 1])

SHIPPED = "HiddenMarkov LocalLevel "
SHIPPED += "PoissonRegression PolyaGammaLogistic Growth Survival SpikeAndSlab Lasso Ordinal Recapture Topics"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SHIPPED.split())
def test_a_default_run_compiles_and_gives_no_warning(name):
    posterior = gibbs.sample(getattr(gallery, name)(), rng=1)
    assert posterior.compiled and posterior.problems() == []


UNITS = {  # the model, given x and the response's unit u; a slope; and whether that slope carries u (None: only u)
    "hmm": (lambda x, u: gallery.HiddenMarkov(y=u * (Y + 9 * (GROUP < 4) + 500)), "sds[0]", None),
    "local_level": (lambda x, u: gallery.LocalLevel(y=u * (np.cumsum(Y) + CURVES + 500)), "sd_step", None),
    "poisson": (lambda x, u: gallery.PoissonRegression(y=COUNTS, x=x, exposure=u * EXPOSURE), "beta[1]", False),
    "polya_gamma": (lambda x, u: gallery.PolyaGammaLogistic(successes=Y > 0, x=x), "beta[1]", False),
    "logistic": (lambda x, u: gallery.Logistic(successes=Y > 0, x=x), "beta[1]", False),
    "growth": (lambda x, u: gallery.Growth(y=u * (CURVES + 500), time=x[:, 0], group=GROUP), "sds[1]", True),
    "survival": (lambda x, u: gallery.Survival(time=u * TIMES, censored=GROUP == 0, x=x), "beta[1]", False),
    "spike_slab": (lambda x, u: gallery.SpikeAndSlab(y=u * (Y + 500), x=x), "beta[0]", True),
    "lasso": (lambda x, u: gallery.Lasso(y=u * (Y + 500), x=x), "beta[0]", True),
    "ordinal": (lambda x, u: gallery.Ordinal(y=RATINGS + 3 * (u > 1), x=x), "beta[0]", False),
}


@pytest.mark.parametrize("name", UNITS)
def test_answers_do_not_depend_on_units_or_origins(name):
    build, slope, carries = UNITS[name]

    def fit(x_unit, origin, unit):
        model = build((X + np.array([origin, 0])) * [x_unit, 1], unit)
        posterior = gibbs.sample(model, draws=4000, chains=2, rng=1, compile=True)
        assert posterior.problems([slope.partition("[")[0]]) == []
        estimate = posterior.mean(slope)
        return np.array([estimate.value, estimate.mcse]) * (1 / unit if carries is None else x_unit / unit**carries)

    plain, error = fit(1, 0, 1.0)
    for moved, its_error in (fit(1e-4, 2000, 1e5), fit(1e5, -30, 1e-5)):
        assert abs(moved - plain) < Z * np.hypot(error, its_error)


COVARIATES = {"x1": X[:, 0], "x2": X[:, 1]}
FILES = [
    ("hmm", {"y": Y + 9 * (GROUP < 4)}, "moves[0, 1]"),
    ("local_level", {"year": np.arange(62), "y": [*np.cumsum(Y), None, None]}, "y[61]"),
    ("poisson", {"y": COUNTS, "exposure": EXPOSURE} | COVARIATES, "beta[2]"),
    ("poisson", {"y": [None, *COUNTS[1:]]} | COVARIATES, "beta[2]"),
    ("polya_gamma", {"successes": 1 * (Y > 0)} | COVARIATES, "beta[2]"),
    ("logistic", {"successes": 1 * (Y > 0)} | COVARIATES, "beta[2]"),
    ("logistic", {"successes": RATINGS, "trials": 3, "group": GROUP} | COVARIATES, "u[9]"),
    ("growth", {"y": [None, *CURVES[1:]], "time": X[:, 0], "group": GROUP}, "correlation"),
    ("survival", {"time": TIMES, "censored": GROUP == 0}, "beta[0]"),
    ("survival", {"time": TIMES, "censored": GROUP == 0} | COVARIATES, "beta[2]"),
    ("spike_slab", {"y": [None, *Y[1:]]} | COVARIATES, "included[1]"),
    ("lasso", {"y": [None, *Y[1:]]} | COVARIATES, "beta[1]"),
    ("ordinal", {"y": [None, *RATINGS[1:]]} | COVARIATES, "cuts[2]"),
    ("recapture", {"caught": [30, 40], "recaptured": [0, 12]}, "N"),
    ("topics", {"document": list("aabb"), "word": ["oil", "gas", "oil", "bid"], "count": [3, 1, 1, 4]}, "related[2]"),
]


@pytest.mark.parametrize(("name", "columns", "reported"), FILES, ids=[case[0] for case in FILES])
def test_the_command_runs_on_a_file(name, columns, reported, tmp_path):
    pd.DataFrame(columns).to_csv(tmp_path / "own.csv", index=False)
    options = ["--draws", "30", "--burn", "20", "--chains", "1", "--seed", "1", "--no-compile", "--json"]
    result = CliRunner().invoke(app, ["run", name, "--data", str(tmp_path / "own.csv"), *options])
    assert result.exit_code == 0, result.output
    assert reported in json.loads(result.stdout)["summary"]


def test_optional_columns_are_read_from_a_file(tmp_path):
    path = tmp_path / "own.csv"
    columns = {"y": COUNTS, "successes": RATINGS, "exposure": EXPOSURE, "trials": 3 + GROUP, "count": 1 + GROUP}
    pd.DataFrame(columns | COVARIATES | {"document": GROUP, "word": RATINGS}).to_csv(path, index=False)
    np.testing.assert_allclose(gibbs.from_file(gallery.PoissonRegression, path).exposure, EXPOSURE)
    for model in (gallery.Logistic, gallery.PolyaGammaLogistic):
        np.testing.assert_array_equal(gibbs.from_file(model, path).trials, 3 + GROUP)
    assert len(gibbs.from_file(gallery.Topics, path).word) == np.sum(1 + GROUP)


def test_optional_columns_go_with_the_shipped_data_only():
    seeds, own = gallery.Logistic(), {"successes": Y > 0, "x": X}
    for model in (seeds, seeds.replace(a=2), gallery.Logistic(successes=seeds.successes // 2)):
        assert model.groups == 21 and model.trials.sum() == 831

    class Mine(gallery.Logistic):
        successes: gibbs.Counts = Y > 0
        x: gibbs.Matrix = X

    for model in (gallery.Logistic(**own), seeds.replace(**own), Mine(), gallery.Logistic(group=None, **own)):
        assert model.group is None and model.trials == 1 and set(model.joint.entries) == {"beta", "successes"}
    assert gallery.Logistic(group=None).keep == ["beta"] and gallery.Logistic(group=GROUP, **own).groups == 10
    assert not gallery.PoissonRegression().replace(y=COUNTS, x=X).offset.any()
    assert gallery.Survival().replace(time=TIMES, censored=GROUP == 0).design.shape == (60, 1)


def test_a_count_stands_for_so_many_tokens():
    counted = gallery.Topics(document=list("aabb"), word=list("xyzw"), count=[2, 1, 3, 0])
    assert counted == gallery.Topics(document=list("aaabbb"), word=list("xxyzzz")) == counted.replace()
    assert counted.word.names == ("x", "y", "z") and counted.vocabulary == 3


def test_the_shipped_vocabulary_is_the_words_that_occur():
    assert gallery.Topics().vocabulary == len(gallery.Topics().word.names)


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("PoissonRegression", {"exposure": [1, 2]}, "one for each of the 64 rows"),
        ("PoissonRegression", {"exposure": 0}, "must be positive"),
        ("PolyaGammaLogistic", {"successes": [2, 0], "x": [[1], [2]]}, "no fewer than the successes"),
        ("PolyaGammaLogistic", {"successes": [2, 0], "x": [[1], [2]], "trials": [2, 0]}, "no trials"),
        ("Logistic", {"group": [1, 2]}, "each of the 21 rows"),
        ("Logistic", {"group": None, "a": 3}, "need a `group`"),
        ("Growth", {"y": [1, 2], "time": [3, 3], "group": [0, 1]}, "two different values"),
        ("Growth", {"y": [1, 2], "time": [3, None], "group": [0, 1]}, "can't be missing"),
        ("Growth", {"spread": [1, 2, 3]}, "at most 2"),
        ("Survival", {"time": [1, 2], "censored": [1, 1]}, "every time is censored"),
        ("Survival", {"time": [1, 2], "censored": [1, 2]}, "0 or 1"),
        ("Survival", {"time": [1, 2], "censored": [0, 0], "x": [[1]]}, "each of the 2 times"),
        ("SpikeAndSlab", {"y": [1, 2], "x": [[1, 3], [1, 4]]}, "must vary"),
        ("SpikeAndSlab", {"y": [1, 2], "x": np.ones((2, 0))}, "at least one column"),
        ("Lasso", {"y": [1, 1], "x": [[3], [4]]}, "improper"),
        ("Ordinal", {"y": [1, 2], "x": [[3], [4]]}, "use probit"),
        ("Ordinal", {"highest": 4}, "from 1 to 4"),
        ("Recapture", {"caught": [5, 3], "recaptured": [0, 4]}, "the number caught"),
        ("Recapture", {"caught": [5, 9], "recaptured": [0, 6]}, "marked before"),
        ("Recapture", {"caught": [5, 9], "recaptured": [0, 0]}, "no recaptures"),
        ("Topics", {"document": [0, 1], "word": ["a", "a"]}, "two different words"),
        ("Topics", {"document": [0, 1], "word": ["a", "b"], "count": [1]}, "for each row"),
    ],
)
def test_unusable_data_is_refused(name, fields, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        getattr(gallery, name)(**fields)
