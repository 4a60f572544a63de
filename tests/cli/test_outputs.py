import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from gibbs_models import Hierarchical

import gibbs
from gibbs.cli.output import write_csv

SHORT = ("--draws", "40", "--burn", "0", "--seed", "1")


def test_save_resume_and_csv(command):
    assert command("run", "visitors", *SHORT, "--save", "run.nc")[0] == 0
    assert (
        command("run", "visitors", "--resume", "run.nc", "--save", "run.nc", "--draws", "10", "--csv", "d.csv")[0] == 0
    )
    assert pd.read_csv("d.csv").shape == (200, 5) and gibbs.load("run.nc").settings.draws == 50


def test_an_output_never_replaces_an_input(command):
    Path("weeks.csv").write_text("visitors\n5\n")
    assert command("run", "visitors", "--data", "weeks.csv", "--csv", "./weeks.csv")[0] == 2
    assert Path("weeks.csv").read_text() == "visitors\n5\n"
    assert command("run", "visitors", "--report", "no/folder.html")[0] == 2


def test_the_report_is_self_contained_and_keeps_text_as_text(command):
    Path("g.csv").write_text("group,y\n<script>a</script>,1\nb,2\nb,3\n")
    assert command("run", "hierarchical", "--data", "g.csv", *SHORT, "--report", "out.html")[0] == 0
    page = Path("out.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert "Every step agrees" in page and "seed = 1" in page and page.count("<img") == 10
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert "<script" not in gibbs.from_file(Hierarchical, "g.csv")._repr_html_()


def test_a_name_is_never_a_formula(tmp_path):
    write_csv(gibbs.sample([gibbs.Draw("=1+1", lambda: 1.0)], draws=1, burn=0), tmp_path / "d.csv")
    assert (tmp_path / "d.csv").read_text().startswith("chain,draw,'=1+1")


def test_study(command):
    args = "study visitors theta --loss squared --loss quantile:q=0.9 --truth theta=70 --replicates 5 --json"
    table = json.loads(command(*args.split(), *SHORT[:2], "--burn", "20")[1])["table"]
    assert table["quantile(q=0.9)"]["bias"] > table["squared"]["bias"]


def test_a_full_disk_costs_the_file_but_not_the_summary(tmp_path):
    resource = pytest.importorskip("resource")
    result = subprocess.run(
        [sys.executable, "-m", "gibbs", "run", "visitors", "--seed", "1", "--save", "run.nc"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2 and "next_week" in result.stdout and not list(tmp_path.iterdir())
    assert result.stderr.startswith("Error: Can't write")


@pytest.mark.parametrize("flag", [0, 1])
def test_lifetimes_with_none_or_all_censored(command, flag):
    fields = ("--set", "time=[3,5,9]", "--set", f"censored=[{flag},{flag},{flag}]")
    assert command("check", "lifetimes", *fields, "--seed", "1")[0] == 0
    assert command("run", "lifetimes", *fields, *SHORT, "--report", "out.html")[0] == 0


def test_a_mixture_of_one(command):
    assert command("check", "mixture", "--set", "components=1", "--seed", "1")[0] == 0
    assert "stuck" not in command("run", "mixture", "--set", "components=1", "--keep", "w", *SHORT)[2]


def test_a_run_prints_the_priors_that_it_chose(command):
    options = ("run", "midge", "--set", "y=[3000,3400]", *SHORT)
    assert "Priors from the scale of the data: mu0=3200, sd0=500, b=20000" in command(*options)[1]
    assert json.loads(command(*options, "--json")[1])["priors"] == {"mu0": 3200, "sd0": 500, "b": 20000}
