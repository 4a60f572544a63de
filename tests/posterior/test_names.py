"""Columns and groups go by their names, which stay text wherever they go."""

import copy
import csv
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from gibbs_models import Growth, Hierarchical, Lasso, Logistic, Ordinal, Probit, Regression, SpikeAndSlab, Survival
from helpers import one_chain

import gibbs
from gibbs import GibbsError, Joint, Normal, Slice
from gibbs.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::gibbs.errors.ConvergenceWarning")
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RNG.normal(50, 9, 30), "dose": RNG.uniform(1, 4, 30), "tree": ["oak", "elm", "ash"] * 10})
TABLE["y"] = 0.1 * TABLE.age + TABLE.dose + 3 * (TABLE.tree == "oak") + RNG.normal(size=30)
X, FLAG = TABLE[["age", "dose"]], (TABLE.y > TABLE.y.median()) * 1
AWKWARD = ["=1+1", "<b>$x^$</b>", "a_b & 50% \\x", "[red]x, y]"]


def labels(model, name):
    return list(one_chain(model, 10, burn=10).series(name))


@pytest.mark.parametrize(
    ("model", "name", "inside"),
    [
        (Regression(y=TABLE.y, x=X), "beta", ["intercept", "age", "dose"]),
        (Regression(y=TABLE.y, x=X[["dose"]]), "beta", ["intercept", "dose"]),
        (Regression(y=TABLE.y, x=X, intercept=False), "beta", ["age", "dose"]),
        (Regression(y=TABLE.y, x=X.to_numpy()), "beta", ["0", "1", "2"]),
        (Probit(y=FLAG, x=X), "beta", ["intercept", "age", "dose"]),
        (Lasso(y=TABLE.y, x=X), "beta", ["age", "dose"]),
        (Lasso(y=TABLE.y, x=X[["dose"]]), "beta", ["dose"]),
        (SpikeAndSlab(y=TABLE.y, x=X), "included", ["age", "dose"]),
        (Ordinal(y=1 + np.arange(30) % 3, x=X), "cuts", ["0", "1"]),  # two of them, by chance
        (Logistic(successes=FLAG, x=X, group=TABLE.tree), "u", ["ash", "elm", "oak"]),
        (Logistic(successes=FLAG, x=X, group=TABLE.tree), "beta", ["intercept", "age", "dose"]),
        (Hierarchical(y=TABLE.y, group=[308, 2, 1] * 10), "theta", ["group=1", "group=2", "group=308"]),
        (Hierarchical(y=TABLE.y, group=[3, 2, 1] * 10), "theta", ["0", "1", "2"]),
        (Growth(y=TABLE.y, time=TABLE.age, group=["a", "b"] * 15), "mu", ["0", "1"]),
    ],
)
def test_an_axis_takes_the_names_that_it_follows(model, name, inside):
    assert labels(model, name) == [f"{name}[{one}]" for one in inside]


class Varying(gibbs.Model):
    y: gibbs.Vector = TABLE.y
    tree: gibbs.Labels = TABLE.tree
    soil: gibbs.Vector = [0.2, 1.5, -1]
    x: gibbs.Matrix = X

    joint = Joint(
        raw=lambda: Normal(mean=0, sd=1, size=3),
        slopes=lambda: Normal(mean=0, sd=1, size=(3, 2)),
        level=lambda raw, soil: soil + 2 * raw,
        y=lambda level, slopes, tree, x: Normal(mean=level[tree] + np.sum(slopes[tree] * x, axis=1), sd=9),
    )
    conditionals = [Slice("raw"), Slice("slopes")]


def test_a_users_model_needs_no_declaration():
    run = one_chain(Varying(), 10, burn=10)
    np.testing.assert_array_equal(run["slopes[oak, age]"], run["slopes"][:, :, 2, 0])
    np.testing.assert_array_equal(run["level[elm]"], run["level[1]"])
    with pytest.raises(GibbsError, match=r"Did you mean `raw\[oak\]`"):
        run["raw[oaks]"]


def test_copies_of_a_model_keep_its_names():
    model = gibbs.from_formula(Regression, "y ~ tree", TABLE)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model.replace(a=2)):
        assert other.x.names == ("intercept", "tree=elm", "tree=oak") and other.x.coding
    assert type(model.x.mean()) is np.float64 and type(model.x + 1) is np.ndarray


@pytest.mark.slow
def test_awkward_labels_stay_text_in_every_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"y": np.arange(12.0), "group": AWKWARD * 3}).to_csv("in.csv", index=False)
    command = "run hierarchical --data in.csv --draws 50 --burn 20 --seed 1 --no-compile"
    with pytest.raises(SystemExit, match="0"):
        main(f"{command} --csv o.csv --latex o.tex --report o.html --save o.nc".split())
    expected, printed = [f"theta[{label}]" for label in sorted(AWKWARD)], capsys.readouterr().out
    assert all(label in printed for label in expected)
    assert next(csv.reader([(tmp_path / "o.csv").read_text().partition("\n")[0]]))[-4:] == expected
    assert r"theta[a\_b \& 50\% \textbackslash{}x]" in (tmp_path / "o.tex").read_text()
    assert "<b>$" not in (page := (tmp_path / "o.html").read_text()) and "theta[&lt;b&gt;$x^$&lt;/b&gt;]" in page
    loaded = gibbs.load("o.nc")
    assert list(loaded.summary("theta").index) == expected
    assert list(loaded.to_arviz()["posterior"]["theta_dim_0"].values) == sorted(AWKWARD)
    with pytest.raises(SystemExit, match="0"):
        main(f"{command} --json".split())
    assert json.loads(capsys.readouterr().out)["summary"]["theta[1]"]["label"] == expected[1]


def test_a_formula_codes_text_and_interactions_and_new_rows_alike():
    model = gibbs.from_formula(Regression, "log(y) ~ center(age) + dose * tree", TABLE)
    elm, oak = TABLE.tree == "elm", TABLE.tree == "oak"
    columns = [1 + 0 * elm, TABLE.age - TABLE.age.mean(), TABLE.dose, elm, oak, TABLE.dose * elm, TABLE.dose * oak]
    np.testing.assert_allclose(model.design, np.column_stack(columns))
    np.testing.assert_allclose(model.y, np.log(TABLE.y))
    run = one_chain(model, 10)
    assert list(run.series("beta"))[-1] == "beta[dose:tree=oak]"
    by_hand = run.predictive("y", data={"x": [[1, 40 - TABLE.age.mean(), 2, 0, 1, 0, 2]]})
    np.testing.assert_allclose(run.predictive("y", data={"age": [40], "dose": [2], "tree": ["oak"]}), by_hand)
    with pytest.raises(GibbsError, match=r"`tree` was never `okk`.*Did you mean `oak`"):
        run.predictive("y", data={"age": [40], "dose": [2], "tree": ["okk"]})


@pytest.mark.parametrize(
    ("model", "formula", "options", "inside"),
    [
        (Regression, "y ~ 1", {}, ["intercept"]),
        (Regression, "y ~ 0 + tree", {}, ["tree=ash", "tree=elm", "tree=oak"]),
        (Lasso, "y ~ tree", {}, ["tree=elm", "tree=oak"]),
        (Logistic, "I(y > 9) ~ dose", {"columns": {"group": "tree"}}, ["intercept", "dose"]),
        (Survival, "y ~ C(tree)", {"censored": [0, 0, 1] * 10}, ["intercept", "tree=elm", "tree=oak"]),
    ],
)
def test_each_regression_takes_a_formula_from_a_table_or_a_file(model, formula, options, inside, tmp_path):
    TABLE.to_csv(tmp_path / "in.csv", sep=";", decimal=",")
    made, read = (gibbs.from_formula(model, formula, data, **options) for data in (TABLE, tmp_path / "in.csv"))
    np.testing.assert_allclose(made.x, read.x)
    assert labels(read, "beta") == [f"beta[{one}]" for one in inside]


@pytest.mark.parametrize(
    ("formula", "text", "message"),
    [
        ("y ~ dosage", "1,2\n3,4", "no column `dosage`"),
        ("y ~ dose", "1,2\n3,1O\n4,5", "line 3, column `dose`: `1O` is not a number"),
        ("y ~ dose", "1,a\n3,\n4,b", "line 3: `dose` is missing"),
        ("y ~ log(dose)", "1,2\n3,0", r"line 3: `log\(dose\)` is -inf"),
        ("y ~ dose + (1 | g)", "1,2", "--column group=NAME"),
        ("y dose", "1,2", "a response, a ~"),
        ("y ~ dose +", "1,2", "can't be used"),
        ("dose ~ y", "1,a\n3,b", "numeric response"),
    ],
)
def test_a_bad_formula_is_explained(formula, text, message, tmp_path):
    (tmp_path / "in.csv").write_text("y,dose\n" + text)
    with pytest.raises(GibbsError, match=message):
        gibbs.from_formula(Regression, formula, tmp_path / "in.csv")


@pytest.mark.parametrize("formula", ["ill ~ dose", "I(ill == 'Yes') ~ dose"])
def test_a_response_in_words_keeps_its_gaps(formula, tmp_path):
    (tmp_path / "in.csv").write_text("ill,dose\nYes,1\nNo,2\nNA,3\nYes,4\n")
    for data in (tmp_path / "in.csv", pd.read_csv(tmp_path / "in.csv")):
        np.testing.assert_array_equal(gibbs.from_formula(Logistic, formula, data).successes, [1, 0, np.nan, 1])
    with pytest.raises(GibbsError, match="the same in every row"):
        gibbs.from_formula(Logistic, "I(ill == 'yes') ~ dose", tmp_path / "in.csv")


def test_what_was_fitted_from_a_file_predicts_from_python(tmp_path):
    table = TABLE.assign(dose=[0.5, 1, 2] * 10, ill=["Yes", "No"] * 15, flag=FLAG)
    table.to_csv(tmp_path / "in.csv")
    run = one_chain(
        gibbs.from_formula(Logistic, "flag ~ C(dose) + ill", tmp_path / "in.csv", columns={"group": "tree"}), 10, 5
    )
    by_hand = run.predictive("successes", data={"x": [[1, 1, 0, 0], [1, 0, 1, 1]], "group": ["elm", "ash"]})
    np.testing.assert_array_equal(run.predictive("successes", data=table[1:3]), by_hand)


def test_a_term_that_new_cases_would_change_is_refused():
    run = one_chain(gibbs.from_formula(Regression, "y ~ I(age - age.mean())", TABLE), 10, 5)
    with pytest.raises(GibbsError, match=r"Write center\(x\)"):
        run.predictive("y", data={"age": [70]})
