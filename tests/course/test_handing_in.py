"""Notebooks and their exports, an instructor's own exercises, and Gradescope."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gibbs import GibbsError
from gibbs.cli import main
from gibbs.course import catalogue, grading
from gibbs.course.submissions import Session

PRIVATE = """
import gibbs
from gibbs import *
from gibbs.course import Compute, WriteConditionals

class Calls(gibbs.Model):
    y: int = 3
    joint = Joint(rate=lambda: Gamma(shape=2, rate=1), y=lambda rate: Poisson(rate))
    # secret: the shape gains y
    conditionals = [Conditional("rate", lambda shape: Gamma(shape=shape, rate=2))]

    # secret
    @property
    def shape(self):
        return 2 + self.y

    def exact(self):
        return (2 + self.y) / 2  # secret

def vary(rng):
    return {"y": rng.integers(5, 50)}
"""
WRITE = PRIVATE + 'exercise = WriteConditionals("Calls.", 1, Calls, vary)'
COMPUTE = PRIVATE + 'exercise = Compute("Calls.", 1, Calls, vary, lambda model: {"mean": (model.exact(), 0.1)})'


def status(*args):
    with pytest.raises(SystemExit) as stop:
        main(list(args))
    return stop.value.code


def notebook(path, *cells):
    nbformat.write(new_notebook(cells=[new_markdown_cell("x = 1 / 0"), *map(new_code_cell, cells)]), path)
    return path


def test_magics_and_slips_cost_only_themselves(tmp_path):
    cells = [
        "%matplotlib inline\n!echo hello > made.txt\nfiles = !ls",
        "%%time\na = 1",
        "%time b = a + 1",
        "c = %time b + 1",
    ]
    cells += ["%%bash\na = 9", "display(a)\nsum?", "\n\nplt.plot(a)\nd = 4", "e = 5\nprint((e\nf = 6", "input()"]
    names = (session := Session(notebook(tmp_path / "work.ipynb", *cells))).run()
    assert [names[name] for name in "abcde"] == [1, 2, 3, 4, 5] and not Path("made.txt").exists()
    assert session.slips[0] == "It skipped cell 8, line 3: NameError: name 'plt' is not defined."
    assert "cell 9, line 2: SyntaxError" in session.slips[1]


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_an_exported_script(tmp_path, start):
    lines = ["get_ipython().run_line_magic('matplotlib', 'inline')", "get_ipython().system('pip install x')"]
    lines += ["get_ipython().run_cell_magic('time', '', 'a = 1\\n')", "%load_ext autoreload", "plot(a,, 2)", "b = 2"]
    (tmp_path / "work.py").write_bytes((start + "\r\n".join(lines)).encode())
    names = (session := Session(tmp_path / "work.py")).run()
    assert (names["a"], names["b"]) == (1, 2) and len(session.slips) == 1 and "line 5" in session.slips[0]


def test_a_class_of_notebooks(tmp_path):
    solved = catalogue.starter("coin", "s7", solved=True)
    notebook(tmp_path / "a.ipynb", solved, "plots.trace(posterior, 'p')", "while True: pass")
    called = solved.replace("STUDENT = 's7'", "") + "gibbs.course.mark('coin', Coin, student='s8')"
    notebook(tmp_path / "b.ipynb", called)
    (tmp_path / "c.ipynb").write_text(catalogue.as_notebook(catalogue.starter("coin", "s9")))
    (tmp_path / "d.ipynb").write_text((tmp_path / "a.ipynb").read_text()[:300])
    grades = grading.grade("coin", tmp_path, False, 30, 2000)
    assert [(g.student, g.marks.score) for g in grades] == [("s7", 1), ("s8", 1), ("s9", 0), ("d", None)]
    assert "name 'plots' is not defined" in grades[0].marks.hints[0] and "out of time" in grades[0].marks.hints[1]


@pytest.mark.parametrize(
    ("private", "blank", "answer"),
    [
        (WRITE, "lambda: ...", "lambda y: Gamma(shape=y + 2, rate=2)"),
        (COMPUTE, "mean = ...", 'mean = gibbs.sample(model, draws=10, rng=1).mean("rate")'),
    ],
    ids=["conditionals", "compute"],
)
def test_a_handout_has_no_solution_and_the_private_file_marks_it(tmp_path, monkeypatch, capsys, private, blank, answer):
    monkeypatch.chdir(tmp_path)
    (secret := tmp_path / "calls.py").write_text(private)
    assert status("exercise", "start", str(secret), "--student", "s1", "--handout", "--out", "work.py") == 0
    text = Path("work.py").read_text()
    assert "exact" not in text and str(tmp_path) not in text and "gibbs_file" not in text
    assert private is COMPUTE or ("secret" not in text and "2 +" not in text)
    assert status("exercise", "check", "work.py") == 2 and "they mark it" in capsys.readouterr().err
    assert status("exercise", "check", "work.py", "--exercise", "calls.py") == 1
    Path("work.py").write_text(text.replace(blank, answer))
    assert status("exercise", "check", "work.py", "--exercise", "calls.py") == 0


def test_a_starter_that_could_not_run_is_refused(tmp_path):
    (tmp_path / "calls.py").write_text("RATE = 1" + WRITE.replace("rate=1", "rate=RATE"))
    with pytest.raises(GibbsError, match="would lack `RATE`"):
        catalogue.starter(str(tmp_path / "calls.py"), "s1")


def test_hints_name_the_cell_and_a_renamed_model(tmp_path):
    def hints(*cells):
        work = (session := Session(notebook(tmp_path / "work.ipynb", *cells))).run()
        return " ".join(catalogue.find("coin").mark(work, "s1").hints + session.slips)

    solved = catalogue.starter("coin", "s1", solved=True)
    assert hints("pip install numpy", solved, "Coin = Coin()") == ""
    assert "Only `Coin` is marked, and not Mine" in hints(solved.replace("class Coin", "class Mine"))
    assert re.search(r"work.ipynb, cell 2: `.*heds", hints(solved.replace("a + heads", "a + heds")))


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Gradescope runs Linux")
def test_the_bundle_runs_in_gradescopes_layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("calls.py").write_text(WRITE)
    assert status("exercise", "gradescope", "calls.py", "--points", "20") == 0
    root, solved = tmp_path / "autograder", catalogue.starter("calls.py", "s1", solved=True, handout=True)
    Path("calls.py").unlink()
    with zipfile.ZipFile("autograder_calls.zip") as bundle:
        bundle.extractall(root / "source")
        (root / "run_autograder").write_bytes(bundle.read("run_autograder"))
        (root / "run_autograder").chmod(bundle.getinfo("run_autograder").external_attr >> 16)
    (root / "submission").mkdir()
    (root / "results").mkdir()

    def run(*command):
        subprocess.run(command, cwd=root, env=os.environ | {"AUTOGRADER": str(root)}, check=True)

    def results():
        run("./run_autograder")
        return json.loads((root / "results/results.json").read_text())

    run("bash", "source/setup.sh")
    (root / "submission/work.pdf").write_text("")
    assert results() == {"score": 0, "output_format": "text", "output": "Hand in your work as a .py or .ipynb file."}
    notebook(root / "submission/work.ipynb", "%matplotlib inline", solved)
    assert results()["score"] == 20
