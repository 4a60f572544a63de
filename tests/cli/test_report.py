"""The report as a hand-in, and as a browser lays it out."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from gibbs_models import Regression
from helpers import model_of
from matplotlib.figure import Figure

import gibbs
from gibbs import Conditional, Joint, Normal, plots

LONG = "Northern_Territory_outpatient_clinic_with_a_long_name"
COMMENTARY = r"""# Findings
It is *small*: $\beta_1 < \frac{1}{2}$, at $5 or $6. <script>alert(1)</script> $\text{<img src=x>}$
[a](javascript:alert(1)) ![b](picture.png) $\href{javascript:alert(1)}{c}$
"""
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MEASURE = """<script>onload = () => {
  const edge = document.body.getBoundingClientRect().right + 1, all = [...document.body.querySelectorAll("*")];
  const over = all.filter(e => e.getBoundingClientRect().right > edge).map(e => e.tagName);
  document.title = JSON.stringify([over, [...document.images].filter(e => e.naturalWidth).length]);
}</script>"""


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"dose": 1e4 * rng.random(40), "site": rng.choice([LONG, "<b>x</b>", "c$1$"], 40)})
    table["y"] = 1e-5 * (2 + table.dose / 1e4 + rng.normal(size=40))
    models = {f: gibbs.from_formula(Regression, f, table) for f in ("y ~ dose * site", "y ~ dose")}
    return table, {f: gibbs.sample(model, draws=150, burn=20, rng=1, compile=False) for f, model in models.items()}


@pytest.fixture(scope="module")
def page(runs, tmp_path_factory):
    (table, fits), path = runs, tmp_path_factory.mktemp("report") / "out.html"
    posterior = fits["y ~ dose * site"]
    extras = {"comparison": gibbs.compare(fits), "predictions": {"<u>y</u>": posterior.predict("y", table[:3])}}
    gibbs.write_report(posterior, path, title="Doses <i>", author="A & B", commentary=COMMENTARY, **extras)
    return path


def test_it_has_each_part_and_text_stays_text(page):
    soup = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    headings = [one.text for one in soup.find_all(["h1", "h2", "h3"])]
    assert {"Doses <i>", "Findings", "Comparison", "<u>y</u>", "The derivation"} <= set(headings)
    assert soup.find(class_="author").text == "A & B" and "its full conditional is Gamma" in soup.text
    own = soup.find(id="commentary")
    assert own.em.text == "small" and own.find("mfrac") and "at $5 or $6. <script>" in own.text
    assert not own.find_all(["script", "img"]) and [one["href"] for one in own.find_all(href=True)] == ["picture.png"]


def test_the_trace_is_of_the_element_that_mixes_worst(tmp_path):
    rho = np.array([0, 0.99, 0])
    joint = Joint(x=lambda: Normal(mean=0, sd=1, size=3), z=lambda x: Normal(mean=rho * x, var=1 - rho**2))
    steps = [
        Conditional("x", lambda z: Normal(mean=rho * z, var=1 - rho**2)),
        Conditional("z", lambda x: Normal(mean=rho * x, var=1 - rho**2)),
    ]
    gibbs.write_report(gibbs.sample(model_of(joint, steps), draws=200, burn=0, rng=1), tmp_path / "out.html")
    assert "Trace of x[1], which mixes worst" in (tmp_path / "out.html").read_text("utf-8")


@pytest.mark.parametrize(("plot", "target"), [("marginal", "sigma"), ("trace", "beta[1]"), ("intervals", "beta")])
def test_labels_and_legends_fit(runs, plot, target):
    figure = Figure(figsize=(4, 3), layout="constrained")
    ax = getattr(plots, plot)(runs[1]["y ~ dose * site"], target, ax=figure.subplots())
    figure.draw_without_rendering()
    shown = [t for t in ax.get_xticklabels() if ax.get_xlim()[0] <= t.get_position()[0] <= ax.get_xlim()[1]]
    boxes = [one.get_window_extent() for one in (*shown, ax.get_legend(), ax.yaxis.get_offset_text())]
    assert len(shown) > 1 and all(box.count_overlaps(boxes) <= 1 for box in boxes)
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


@pytest.mark.parametrize(("sd", "listed"), [(2, True), (1e4, False)])
def test_a_prior_is_listed_only_if_it_shows(sd, listed):
    joint = Joint(mu=lambda: Normal(mean=0, sd=sd), y=lambda mu: Normal(mean=mu, sd=1))
    ax = plots.marginal(gibbs.sample(model_of(joint, y=1.0), draws=200, burn=0, rng=1), "mu", Figure().subplots())
    assert ("prior" in ax.get_legend_handles_labels()[1]) == listed


def browse(path, *options):
    quiet = "gpu quic background-networking component-update sync"
    flags = [
        *(f"--disable-{one}" for one in quiet.split()),
        "--no-first-run",
        f"--user-data-dir={path.parent / 'user'}",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)  # it won't start as root otherwise
    command = [BROWSER, "--headless", *flags, *options, path.as_uri()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300).stdout


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
@pytest.mark.parametrize("printed", [False, True])
def test_nothing_runs_off_the_page(page, printed):
    text = re.sub("<meta http-equiv.*", MEASURE, page.read_text("utf-8"))
    if printed:  # A4, less its margins
        text = text.replace("@media print {", "@media all { body { width: 174mm; }")
    (copy := page.with_name("measured.html")).write_text(text, "utf-8")
    title = BeautifulSoup(browse(copy, "--window-size=1024,768", "--dump-dom"), "html.parser").title.text
    assert json.loads(title) == [[], 9]


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_it_prints_on_a4(page):
    browse(page, f"--print-to-pdf={page.with_suffix('.pdf')}")
    sizes = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", page.with_suffix(".pdf").read_bytes())
    assert 3 <= len(sizes) <= 8 and np.array(sizes, float) == pytest.approx(np.tile([595, 842], (len(sizes), 1)), abs=1)


def test_the_commands(command, tmp_path):
    (tmp_path / "notes.md").write_bytes("Caf\xe9 *au lait*".encode("cp1252"))
    short = ["--draws", "100", "--burn", "10", "--seed", "1", "--commentary", str(tmp_path / "notes.md")]
    assert command("run", "midge", *short)[0] == 2
    for words, part in (
        (["run", "midge", "--evidence"], "Log marginal likelihood"),
        (["compare", "midge"], "bayes factor"),
    ):
        assert command(*words, *short, "--report", str(tmp_path / "out.html"), "--author", "Me")[0] == 0
        text = (tmp_path / "out.html").read_text("utf-8")
        assert "Café <em>au lait</em>" in text and ">Me<" in text and part in text
