"""Data files, and BUGS models through the command."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_near

import gibbs
from gibbs import GibbsError
from gibbs.bugs.data import read_all
from gibbs.cli import main

TABLE = [[1, 2, 3], [4, np.nan, 6]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dump.R", '"y.obs" <-\nstructure(c(1, 4, 2, NA, 3, 6), .Dim = as.integer(c(2, 3)))'),
        ("dump.txt", "`y.obs` <- structure(c(1L, 4L, 2L, NA, 3L, 6L), dim = 2:3, dimnames = list(NULL, c('a', 'b')))"),
        ("dput.R", "list(y.obs = structure(c(1, 4, 2, NA, 3, 6), .Dim = c(2L, 3L)))"),
        (
            "bugs.txt",
            "# rats\r\nlist(n = 2, y.obs = structure(.Data = c(1, 2, 3,\r\n 4, NA, 6.0E+00), .Dim = c(2, 3)))",
        ),
        ("rectangle.dat", "y.obs[,1] y.obs[ , 3]\ty.obs[,2]\n1 3 2\n4 6 NA\nEND\n\n"),
        ("data.json", '{"y.obs": [[1, 2, 3], [4, null, 6]], "note": "text"}'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_r_fills_by_column_and_bugs_by_row(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    np.testing.assert_array_equal(read_all(tmp_path / name, ["y.obs"])["y.obs"], TABLE)


def test_three_axes_too(tmp_path):
    (tmp_path / "r.R").write_text("a <- structure(1:24, .Dim = 2:4)")
    (tmp_path / "b.txt").write_text("list(b = structure(.Data = c(1:24), .Dim = c(2, 3, 4)))")
    found = read_all([tmp_path / "r.R", tmp_path / "b.txt"], "ab")
    assert (found["a"][1, 0, 2], found["b"][1, 0, 2]) == (14, 15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "list(y = structure(c(1, 2, 3, 4), .Dim = c(2, 2)))",
            "line 1: BUGS would fill this array by row, and R by column",
        ),
        ("x <- 1\ny <- structure(c(1, 2, 3), .Dim = c(2, 2))", "line 2: 3 values don't fill"),
        ('y <- system("ls")', "line 1: `system` can't be read as numbers"),
        ("y <- 1\ny <- 2", "line 2: `y` is given twice"),
        ("y[] x[]\n1 2\n3\nEND", "line 3: a row must hold 2 numbers"),
        ("y <- 1:1e9", "fewer than 10,000,000"),
        ("y <- " + "c(" * 3000 + "1" + ")" * 3000, "can't be read"),
    ],
    ids=range(7),
)
def test_a_bad_data_file_is_explained(tmp_path, text, message):
    (tmp_path / "data.R").write_text(text)
    with pytest.raises(GibbsError, match=message):
        read_all(tmp_path / "data.R", ["y"])


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("counts.bug").write_text(
        "model { for (i in 1:N) { y[i] ~ dpois(lambda[g[i]]) }\n for (j in 1:2) { lambda[j] ~ dgamma(a.0, 1) } }"
    )
    Path("sizes.R").write_text("N <- 3\na.0 <- 2")
    Path("rows.csv").write_text("y,g,note\n3,1,a\n5,1,b\n10,2,c\n")

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code == 0, err
        return out

    return run


DATA = "--data sizes.R --data rows.csv"
RUN = "--draws 500 --burn 0 --seed 1 --json"


def test_a_bugs_model_counts_from_one(command):
    posterior = gibbs.sample(gibbs.from_bugs("counts.bug", ["sizes.R", "rows.csv"]), draws=500, burn=0, rng=1)
    assert_near(posterior.mean("lambda_"), [10 / 3, 6])
    assert list(posterior.summary().index) == ["lambda_[1]", "lambda_[2]"]
    np.testing.assert_array_equal(posterior["lambda_[1]"], posterior["lambda_"][..., 0])
    with pytest.raises(GibbsError, match="counts from 1"):
        posterior["lambda_[0]"]
    posterior.save("run.nc")
    assert list(gibbs.load("run.nc").series("lambda_")) == ["lambda_[1]", "lambda_[2]"]


def test_the_printed_source_is_the_model_and_takes_the_same_files(command):
    Path("counts.py").write_text(source := command(f"translate counts.bug {DATA}"))
    assert "y=lambda lambda_, g: Poisson(lambda_[g - 1])," in source
    runs = [
        json.loads(command(f"run {words} {RUN}"))["summary"]
        for words in (f"counts.bug {DATA}", "counts.py", f"counts.py {DATA}")
    ]
    assert runs[0] == runs[1] == runs[2] and list(runs[0]) == ["lambda_[1]", "lambda_[2]"]
    assert "Gamma" in command(f"derive counts.bug {DATA}")


def test_coda_files_hold_every_draw(command):
    command(f"run counts.bug {DATA} {RUN} --thin 2 --keep lambda --coda out --csv all.csv")
    assert Path("outindex.txt").read_text() == "lambda_[1] 1 500\nlambda_[2] 501 1000\n"
    sweeps, values = np.loadtxt("outchain4.txt").T
    np.testing.assert_array_equal(values, np.loadtxt("all.csv", delimiter=",", skiprows=1)[-500:, 2:].T.ravel())
    assert list(sweeps[[0, 499, 500]]) == [2, 1000, 2]


@pytest.mark.parametrize("name", ["absent.R", "absent.csv"])
def test_a_missing_data_file_is_named(tmp_path, name):
    with pytest.raises(GibbsError, match=f"Can't read .*{name}: No such file"):
        read_all(tmp_path / name, ["y"])
