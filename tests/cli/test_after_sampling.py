"""`gibbs compare`, and `gibbs run` with --predict and --evidence."""

import json

import numpy as np
import pandas as pd
import pytest
from gibbs_models import Regression

import gibbs

pytestmark = pytest.mark.filterwarnings("ignore::gibbs.errors.ConvergenceWarning")
QUICK = ["--draws", "150", "--burn", "20", "--seed", "1"]
FORMULAS = ["y ~ dose", "y ~ dose + site"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, site = np.random.default_rng(0), np.array(["north", "south"] * 15)
    dose = rng.uniform(size=30)
    pd.DataFrame({"y": dose + 4 * (site == "north") + rng.normal(size=30), "dose": dose, "site": site}).to_csv("in.csv")
    (tmp_path / "new.csv").write_text("Site;dose\nsouth;0,5\nnorth;2,0\n")


@pytest.fixture
def command(command):
    def call(*words, status=0):
        code, out, err = command(*words)
        assert code == status, err
        return json.loads(out) if "--json" in words else out + err

    return call


def in_python(formula):
    return gibbs.sample(gibbs.from_formula(Regression, formula, "in.csv"), draws=150, burn=20, rng=1)


def test_formulas_and_saved_runs_compare_as_in_python(command, tmp_path):
    expected = gibbs.compare({formula: in_python(formula) for formula in FORMULAS})
    options = [word for formula in FORMULAS for word in ("--formula", formula)]
    found = command("compare", "regression", "--data", "in.csv", *options, *QUICK, "--json", "--plot", "out.svg")
    assert list(found["models"]) == FORMULAS[::-1] and (tmp_path / "out.svg").stat().st_size > 1000
    np.testing.assert_allclose(pd.DataFrame(found["models"]).T, expected)

    for name, formula in zip("ab", FORMULAS, strict=True):
        command(
            "run", "regression", "--data", "in.csv", "--formula", formula, *QUICK, "--evidence", "--save", f"{name}.nc"
        )
    np.testing.assert_allclose(pd.DataFrame(command("compare", "a.nc", "b.nc", "--json")["models"]).T, expected, 1e-4)
    for by in ("waic", "dic", "evidence"):
        assert command("compare", "a.nc", "b.nc", "--by", by).splitlines()[1].startswith("b.nc")
    assert "different observations" in command("compare", "a.nc", "midge", *QUICK, status=2)


def test_new_cases_come_from_a_file(command, tmp_path):
    run = ["run", "regression", "--data", "in.csv", "--formula", FORMULAS[1], *QUICK, "--predict", "new.csv"]
    found = command(*run, "--loss", "linex:a=1", "--json")["predictions"]["y"]
    posterior, new = in_python(FORMULAS[1]), {"dose": [0.5, 2], "site": ["south", "north"]}
    np.testing.assert_allclose(
        found.pop("decision"), posterior.estimate(posterior.predictive("y", data=new), "linex", a=1).value
    )
    np.testing.assert_allclose(pd.DataFrame(found), posterior.predict("y", new))
    assert "row 2" in command(*run)
    (tmp_path / "new.csv").write_text("site,dose\nsouth,1\neast,2\n")
    assert "new.csv: line 3: `site` was never `east`" in command(*run, status=2)


def test_a_conflict_is_pointed_out(command):
    assert "conflict" not in command("run", "midge", *QUICK)
    assert "conflict about mu" in command("run", "midge", *QUICK, "--set", "mu0=2.2", "--set", "sd0=0.1")
