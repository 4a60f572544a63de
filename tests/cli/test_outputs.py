import json
import re
from pathlib import Path

import pandas as pd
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
