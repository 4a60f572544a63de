"""The commands for exercises."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from gibbs.cli import output, starter
from gibbs.course import catalogue, grading
from gibbs.errors import GibbsError

exercise = typer.Typer(help="Exercises that mark themselves.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(help="A name from `gibbs exercise list`, or an instructor's file.py.")]


@exercise.command("list")
def list_exercises(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List the exercises, easiest first."""
    rows = [
        {"name": name, "level": one.level, "kind": one.kind, "title": one.problem.strip().partition("\n")[0]}
        for name, one in catalogue.exercises().items()
    ]
    print(
        output.to_json(rows) if as_json else "\n".join("{name:17} {level} {kind:23}{title}".format(**r) for r in rows)
    )


@exercise.command()
def start(
    name: Name,
    student: Annotated[str, typer.Option(metavar="ID", help="Gives you your own data and priors.")] = "",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, exercise_NAME.py.")] = None,
) -> None:
    """Write the problem and a starter."""
    path = out or Path(f"exercise_{Path(name).stem}.py")
    starter.write_new({path: catalogue.starter(name, student)})
    print(f"Wrote {path}. Edit it, then: gibbs exercise check {path}")


@exercise.command("check")
def check_file(file: Path) -> None:
    """Mark your file, with hints. The exit status is 0 for full marks, else 1."""
    if file.suffix == ".ipynb":
        raise GibbsError(f"{file} is a notebook. Call gibbs.course.mark in it, or export it as a script.")
    name = catalogue.declared(file, "EXERCISE")
    if name is None:
        raise GibbsError(f'{file} has no line EXERCISE = "name". Start from `gibbs exercise start`.')
    catalogue.find(name)
    marks = grading.mark_file(name, file, catalogue.declared(file, "STUDENT") or "")
    print(marks)
    raise typer.Exit(0 if marks.ok else 1)


def grade(
    name: Name,
    folder: Path,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the marks as CSV.")] = None,
    gradescope: Annotated[Path | None, typer.Option(metavar="FILE", help="Write Gradescope's results.json.")] = None,
    id_from_name: Annotated[bool, typer.Option("--id-from-name", help="Take each ID from the file's name.")] = False,
    seconds: Annotated[float, typer.Option(min=0, help="The time limit for each file.")] = grading.SECONDS,
    megabytes: Annotated[float, typer.Option(min=0, help="The memory limit for each file.")] = grading.MEGABYTES,
) -> None:
    """Mark each .py file in a folder. This runs the students' code, and is not a sandbox."""
    output.check_destinations([csv, gradescope], [Path(name), *folder.rglob("*.py")])
    grades = grading.grade(name, folder, id_from_name, seconds, megabytes)
    for one in grades:
        score = "" if one.marks.score is None else f"{one.marks.score:.0%}"
        line = f"{score:>5}  {one.file:30} {textwrap.shorten(' '.join(one.marks.hints), 100)}"
        print("".join(c if c.isprintable() else "?" for c in line).rstrip())
    if csv:
        grading.write_csv(grades, csv)
    if gradescope:
        grading.write_gradescope(grades, gradescope)
