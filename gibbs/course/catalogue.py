"""Finding exercises, writing their starters, and marking one piece of work."""

import ast
import importlib
import pkgutil
import re
import textwrap
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from gibbs.course.kinds import Exercise, Marks
from gibbs.errors import GibbsError, suggest
from gibbs.files import run_file


def exercises() -> dict[str, Exercise]:
    """The installed exercises by name, easiest first. Each is a module, in a package that an entry point names."""
    found = {}
    for point in entry_points(group="gibbs.exercises"):
        for module in pkgutil.iter_modules(point.load().__path__):
            found[module.name] = importlib.import_module(f"{point.module}.{module.name}").exercise
    return dict(sorted(found.items(), key=lambda item: (item[1].level, item[0])))


def find(name: str) -> Exercise:
    """An installed exercise, or the one in an instructor's file.py."""
    if name.endswith(".py"):
        exercise = getattr(run_file(Path(name)), "exercise", None)
        if not isinstance(exercise, Exercise):
            raise GibbsError(f"{name} must set `exercise` to one of the kinds in gibbs.course.")
        return exercise
    installed = exercises()
    if name not in installed:
        raise GibbsError(f"There is no exercise `{name}`. {suggest(name, installed)}")
    return installed[name]


def starter(name: str, student: str, solved: bool = False) -> str:
    """The file that a student starts from; or, if `solved`, one that earns full marks."""
    exercise = find(name)
    problem = textwrap.indent(textwrap.dedent(exercise.problem).strip(), "# ", lambda _: True)
    header = f"{problem}\n#\n# To mark it: gibbs exercise check FILE\n\nEXERCISE = {name!r}\nSTUDENT = {student!r}\n\n"
    return header + exercise.code(student, solved)


def declared(path: Path, name: str) -> str | None:
    """The text or whole number that a file sets EXERCISE or STUDENT to, read without running it."""
    if not path.is_file():
        raise GibbsError(f"There is no file {path}.")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            line = re.search(rf"^{name} *(?::[^=\n]*)?= *(.*)", file.read(100_000), re.MULTILINE)
        value = ast.literal_eval(line[1]) if line else None
        return str(value) if type(value) in (str, int) else None
    except Exception:  # whatever is wrong with one file must not stop the others' marking
        return None


def mark(name: str, *models_or_rules: Any, student: str = "", **answers: object) -> Marks:
    """Mark work in a notebook: `mark("coin", Coin)`, or `mark("store_estimates", squared=498.2, theta3=501.2)`."""
    return find(name).mark({thing.__name__: thing for thing in models_or_rules} | answers, student)
