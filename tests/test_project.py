"""The manual's code runs, and imports go one way."""

import ast
import math
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

import gibbs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_manual_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text(encoding="utf-8"), {"__name__": "manual"}
    blocks = re.findall(r"^```python\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", text, re.DOTALL | re.MULTILINE)
    assert sum(bool(shown) for _, shown in blocks) == text.count("```output\n")
    for block, shown in blocks:
        exec(compile(block, str(page), "exec"), scope)
        printed, pattern = capsys.readouterr().out, ".*".join(map(re.escape, shown.strip().split("...")))
        assert not shown or re.fullmatch(pattern, printed.strip(), re.DOTALL), printed
    for link in re.findall(r"\]\((?!http)([\w./-]+)(?:#[\w-]+)?\)", text):
        assert (page.parent / link).exists(), link


def test_the_reference_page_is_up_to_date():
    assert runpy.run_path(ROOT / "docs/reference.py")["page"]() == (ROOT / "docs/reference.md").read_text("utf-8")


def test_the_syllabus_sets_every_exercise():
    weeks = (ROOT / "docs/teaching.md").read_text("utf-8").split("## ")[1]
    assert sorted(re.findall(r"`(\w+)`", weeks)) == sorted(gibbs.course.exercises())


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## Packages")[1].split("## ")[0]
    order = ["cures", "errors", *re.findall(r"^\| `(\w+)`", table, re.MULTILINE)]
    for path in (ROOT / "gibbs").rglob("*.py"):
        package = path.relative_to(ROOT / "gibbs").parts[0].removesuffix(".py")
        for name in [] if package.startswith("__") else imports_in(path):
            assert not name.startswith("gibbs_models"), path
            if name.startswith("gibbs."):
                assert order.index(name.split(".")[1]) <= order.index(package), f"{path} imports {name}"


def test_the_compiler_keeps_its_parts_apart():
    order = ["support", "core", "tuning"]
    for position, part in enumerate(order):
        for path in (ROOT / "gibbs/compiler" / part).glob("*.py"):
            names = {name.split(".")[2] for name in imports_in(path) if name.startswith("gibbs.compiler.")}
            assert names <= set(order[: position + 1]), path


def test_every_public_name_has_a_docstring():
    for module in (gibbs, gibbs.plots, gibbs.course):
        for name in module.__all__:
            thing = getattr(module, name)
            assert thing.__doc__ or name in ("Counts", "Labels", "Matrix", "Vector"), name  # those are aliases


def test_models_use_only_public_names():
    for path in (ROOT / "models").glob("*.py"):
        for name in imports_in(path):
            assert not name.startswith("gibbs.") or name.removeprefix("gibbs.") in gibbs.__all__, path


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_the_r_column_can_be_pasted():
    table = re.findall(
        r"^\| `(\w+\(.*?\))`.*?\| `(.*?)` \|", (ROOT / "docs/distributions.md").read_text("utf-8"), re.MULTILINE
    )
    numbers = {
        "m": 0.3,
        "s": 1.5,
        "k": 4,
        "a": 2,
        "b": 3,
        "v": 0.7,
        "n": 5,
        "p": 0.4,
        "scale": 2,
        "mean": 2,
        "lower": 0,
        "upper": 4,
    }
    scope = vars(gibbs) | numbers | {"w": [1, 2, 3]}
    rows = [(ours, r) for ours, r in table if re.search(r"\bx\b", r) and not ours.startswith("Multi")]
    points = [1 if eval(ours, scope).discrete else 0.6 for ours, _ in rows]
    lines = [f"{name} = {value}" for name, value in numbers.items()] + ["w = 1:3"]
    lines += [f"x = {x}; print({r}, digits=12)" for x, (_, r) in zip(points, rows, strict=True)]
    printed = subprocess.run(
        ["Rscript", "-"], input="\n".join(lines), capture_output=True, text=True, check=True
    ).stdout
    expected = [math.exp(eval(ours, scope).log_density(x)) for x, (ours, _) in zip(points, rows, strict=True)]
    assert len(rows) == 25 and [float(line.split()[1]) for line in printed.splitlines()] == pytest.approx(expected)
