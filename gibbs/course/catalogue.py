"""Finding exercises, writing their starters, and marking one piece of work."""

import ast
import contextlib
import importlib
import pkgutil
import re
import textwrap
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from gibbs.course.kinds import Exercise, Marks
from gibbs.course.submissions import cells_of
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


def starter(name: str, student: str, solved: bool = False, handout: bool = False) -> str:
    """The file that a student starts from; or, if `solved`, one that earns full marks.

    A `handout` is for a student who doesn't have the exercise's own file.
    """
    exercise = find(name)
    problem = textwrap.indent(textwrap.dedent(exercise.problem).strip(), "# ", lambda _: True)
    ending = (
        "Hand in this file, with its next two lines as they are."
        if handout
        else "To mark it: gibbs exercise check FILE"
    )
    title = Path(name).stem if handout else name
    return f"{problem}\n#\n# {ending}\n\nEXERCISE = {title!r}\nSTUDENT = {student!r}\n\n" + exercise.code(
        student, solved
    )


def as_notebook(script: str) -> str:
    """A starter as a notebook: the problem and the ID in one cell, and the code in the next."""
    import nbformat

    parts = re.split(r"(?m)(?<=\n)\n(?=import )", script, maxsplit=1)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(part.strip()) for part in parts]
    return str(nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})))


def declared(path: Path, name: str) -> str | None:
    """The text or whole number that a file sets EXERCISE or STUDENT to, or gives to `mark`; without running it."""
    code = "\n".join(cells_of(path).values())
    in_a_call = r"\bmark\(\s*" if name == "EXERCISE" else r"\bmark\([^#]{0,300}?\bstudent *= *"
    for pattern in (rf"^{name} *(?::[^=\n]*)?= *(.*)", in_a_call + r"""('[^'\n]*'|"[^"\n]*")"""):
        with contextlib.suppress(Exception):  # whatever is wrong with one file must not stop the others' marking
            value = ast.literal_eval(re.findall(pattern, code, re.MULTILINE)[0])
            return str(value) if type(value) in (str, int) else None
    return None


def mark(name: str, *models_or_rules: Any, student: str = "", **answers: object) -> Marks:
    """Mark work in a notebook: `mark("coin", Coin)`, or `mark("store_estimates", squared=498.2, theta3=501.2)`."""
    return find(name).mark({thing.__name__: thing for thing in models_or_rules} | answers, student)
