"""The manual's code runs, and imports go one way."""

import ast
import re
from pathlib import Path

import pytest

import gibbs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_manual_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, scope = page.read_text(encoding="utf-8"), {"__name__": "manual"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(compile(block, str(page), "exec"), scope)
    for link in re.findall(r"\]\((?!http)([\w./-]+)(?:#[\w-]+)?\)", text):
        assert (page.parent / link).exists(), link


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## ")[0]
    order = ["errors", *re.findall(r"^\| `(\w+)`", table, re.MULTILINE)]
    for path in (ROOT / "gibbs").rglob("*.py"):
        package = path.relative_to(ROOT / "gibbs").parts[0].removesuffix(".py")
        for name in [] if package.startswith("__") else imports_in(path):
            assert not name.startswith("gibbs_models"), path
            if name.startswith("gibbs."):
                assert order.index(name.split(".")[1]) <= order.index(package), f"{path} imports {name}"


def test_every_public_name_has_a_docstring():
    for module in (gibbs, gibbs.plots, gibbs.course):
        for name in module.__all__:
            thing = getattr(module, name)
            assert thing.__doc__ or name in ("Counts", "Labels", "Matrix", "Vector"), name  # those are aliases


def test_models_use_only_public_names():
    for path in (ROOT / "models").glob("*.py"):
        for name in imports_in(path):
            assert not name.startswith("gibbs.") or name.removeprefix("gibbs.") in gibbs.__all__, path
