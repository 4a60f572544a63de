import csv
import json
from pathlib import Path

import pytest
from scipy import stats

import gibbs
from gibbs.cli import main
from gibbs.course import catalogue, exercises, grading, mark
from gibbs.course.gradescope import write_results


def marks(name, student, solved=True, edit=lambda text: text):
    work = {"__name__": "work"}
    exec(edit(catalogue.starter(name, student, solved)), work)
    return catalogue.find(name).mark(work, student)


@pytest.mark.parametrize("name", exercises())
def test_solutions_earn_full_marks_and_starters_none(name):
    assert marks(name, "ada", solved=False).score == 0
    for student in ("ada", '"""; 7'):
        assert marks(name, student).ok


def test_variants_differ_and_repeat():
    assert catalogue.starter("coin", "a") == catalogue.starter("coin", "a")
    assert catalogue.find("coin").code("a", False) != catalogue.find("coin").code("b", False)


@pytest.mark.parametrize(
    ("name", "old", "new", "score", "hint"),
    [
        ("waiting", "shape=1 + a", "shape=1", 0.5, "b: Check the shape"),
        ("waiting", "shape=1 + a, rate=1 + rate", "scale=1 / (rate + 1), shape=a + 1", 1, "100%"),
        ("waiting", "Exponential(rate=1)", "Exponential(rate=2)", 0, "joint or its fields have been edited"),
        (
            "waiting",
            'Conditional("b", lambda rate, a: Gamma(shape=1 + a, rate=1 + rate))',
            'Auto("b")',
            0.5,
            "one Cond",
        ),
        ("waiting", "lambda rate, a: Gamma(shape=1 + a", "lambda rate: Gamma(shape=1 + Waiting().a", 0.5, "formula"),
        ("stock", "0.75", "0.25", 0, "lower risk"),
        ("relative", "np.mean(1 / draws) / np.mean(1 / draws**2)", "draws.mean()", 0, "lower risk"),
    ],
)
def test_partial_credit_and_hints(name, old, new, score, hint):
    result = marks(name, "ada", edit=lambda text: text.replace(old, new))
    assert result.score == score and hint in str(result)


def test_a_sampled_answer_passes_and_the_classic_mistakes_do_not():
    def run(name):
        work = {}
        exec(catalogue.starter(name, "ada"), work)
        return work["model"], gibbs.sample(work["model"], rng=1)

    _, posterior = run("store_estimates")
    squared, theta3 = (posterior.estimate("next_week", loss) for loss in ("squared", "theta3"))
    assert mark("store_estimates", student="ada", squared=squared, theta3=theta3).ok
    assert mark("store_estimates", student="ada", squared=squared, theta3=squared).score == 0.5
    model, posterior = run("store_rush")
    predictive = posterior.probability(lambda visitors, next_week: next_week > visitors[0] + 30)
    plug_in = stats.poisson.sf(model.visitors[0] + 30, posterior.mean("next_week").value)
    assert mark("store_rush", student="ada", rush=predictive).ok
    assert not mark("store_rush", student="ada", rush=plug_in).ok


def test_the_commands(tmp_path, monkeypatch, capsys):
    def status(*args):
        with pytest.raises(SystemExit) as stop:
            main(list(args))
        return stop.value.code

    monkeypatch.chdir(tmp_path)
    assert status("exercise", "list", "--json") == 0 and len(json.loads(capsys.readouterr().out)) >= 12
    assert [status("exercise", "start", "stock", "--out", "mine.py") for _ in range(2)] == [0, 2]
    assert status("exercise", "check", "mine.py") == 1

    Path("class").mkdir()
    good = catalogue.starter("stock", "=cmd()", solved=True)
    files = {
        "crashes": (good + "1 / 0", "ZeroDivisionError"),
        "exits": (good + "raise SystemExit(0)", "stopped the program"),
        "fakes": (
            "import os; print('Marks: 100%'); open('marks.json', 'w').write('[0, 1, []]'); os._exit(0)",
            "stopped",
        ),
        "good": (good, "3 files"),
        "grows": ("x = []\nwhile True: x.append(b'x' * 10**7)", "MB of memory"),
        "loops": ("import time\nwhile True: time.sleep(10**6)", "seconds"),
    }
    for name, (text, _) in files.items():
        Path("class", f"{name}.py").write_text(text)
    assert (
        status(
            *[
                "grade",
                "stock",
                "class",
                "--csv",
                "g.csv",
                "--gradescope",
                "r.json",
                "--seconds",
                "10",
                "--megabytes",
                "400",
            ]
        )
        == 0
    )
    rows = list(csv.DictReader(Path("g.csv").read_text().splitlines()))
    assert [float(row["score"]) for row in rows] == [1, 1, 0, 1, 0, 0] and rows[3]["student"] == "'=cmd()"
    assert all(reason in row["reason"] for row, (_, reason) in zip(rows, files.values(), strict=True))
    assert json.loads(Path("r.json").read_text())["tests"][0]["score"] == 1
    assert status("exercise", "check", "class/good.py") == 0


def test_one_students_files_and_odd_ids(tmp_path):
    good = catalogue.starter("stock", "", solved=True)
    files = {"a.py": good.replace("STUDENT = ''", "STUDENT = 1234"), "b.py": good, "c.ipynb": "{}"}
    for name, text in (files | {"d.py": good.replace("STUDENT = ''", "STUDENT = {['x']}")}).items():
        (tmp_path / name).write_text(text)
    grades = grading.grade("stock", tmp_path, False, 60, 2000)
    assert [(g.student, g.marks.score) for g in grades] == [("1234", 1), ("", 1), ("c", None), ("d", 1)]
    grading.write_csv(grades, tmp_path / "g.csv")
    assert [row["score"] for row in csv.DictReader((tmp_path / "g.csv").read_text().splitlines())][2] == ""
    write_results(grades, tmp_path / "r.json")
    results = json.loads((tmp_path / "r.json").read_text())
    assert results["score"] == 1 == sum(test.get("score", 0) for test in results["tests"])
    with pytest.raises(gibbs.GibbsError, match=r"the work may be in c\.ipynb"):
        write_results([grades[2], grades[3]._replace(marks=gibbs.course.Marks(0))], tmp_path / "r.json")


def test_sampled_answers_to_the_later_exercises_pass():
    def run(name):
        work = {}
        exec(catalogue.starter(name, "ada"), work)
        return gibbs.sample(work["model"], rng=1, compile=False)

    x = run("autocorrelation")["x"]
    lags = {f"lag{k}": (x[:, k:] * x[:, :-k]).mean() / x.var() for k in (1, 3)}
    assert mark("autocorrelation", student="ada", **lags).ok
    assert mark("evidence", student="ada", log_evidence=run("evidence").evidence()).ok
    midge = run("next_midge")
    mean, new = (midge["mu"] > 1.85).mean(), stats.norm.sf(2.1, midge["mu"], midge["sigma"]).mean()
    assert mark("next_midge", student="ada", mean_is_long=mean, next_is_long=new).ok
    plug_in = stats.norm.sf(2.1, midge["mu"].mean(), midge["sigma"].mean())
    assert mark("next_midge", student="ada", mean_is_long=mean, next_is_long=plug_in).score == 0.5
