"""The commands for exercises."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from gibbs.cli import output, starter
from gibbs.course import catalogue, grading
from gibbs.course.gradescope import write_bundle, write_results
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
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .py or .ipynb file; by default, exercise_NAME.py.")
    ] = None,
    handout: Annotated[bool, typer.Option("--handout", help="For a student who won't have your file.py.")] = False,
) -> None:
    """Write the problem and a starter."""
    path = out or Path(f"exercise_{Path(name).stem}.py")
    text = catalogue.starter(name, student, handout=handout)
    starter.write_new({path: catalogue.as_notebook(text) if path.suffix == ".ipynb" else text})
    print(f"Wrote {path}." + f" Edit it, then: gibbs exercise check {path}" * (not handout))


@exercise.command("check")
def check_file(
    file: Path,
    name: Annotated[str | None, typer.Option("--exercise", metavar="NAME", help="In place of the file's own.")] = None,
) -> None:
    """Mark your script or notebook, with hints. The exit status is 0 for full marks, else 1."""
    stated, student = (catalogue.declared(file, one) for one in ("EXERCISE", "STUDENT"))
    if (name := name or stated) is None:
        raise GibbsError(f'{file} has no line EXERCISE = "name". Start from `gibbs exercise start`.')
    try:
        catalogue.find(name)
    except GibbsError as error:
        raise GibbsError(
            f"{error} If it is your instructor's own, they mark it; gibbs.check(model) tests your steps."
        ) from error
    marks = grading.mark_file(name, file, student or "")
    print(marks)
    raise typer.Exit(0 if marks.ok else 1)


@exercise.command("gradescope")
def bundle(
    name: Name,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, autograder_NAME.zip.")] = None,
    points: Annotated[float, typer.Option(min=0, help="For full marks.")] = 1,
    seconds: Annotated[float, typer.Option(min=0, help="The time limit for each file.")] = grading.SECONDS,
) -> None:
    """Write an autograder to upload to Gradescope."""
    path = out or Path(f"autograder_{Path(name).stem}.zip")
    output.check_destinations([path], [Path(name)])
    write_bundle(name, path, points, seconds)
    print(f"Wrote {path}. It holds the solution, so upload it as the autograder, and don't hand it out.")


def grade(
    name: Name,
    folder: Path,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the marks as CSV.")] = None,
    gradescope: Annotated[Path | None, typer.Option(metavar="FILE", help="Write Gradescope's results.json.")] = None,
    id_from_name: Annotated[bool, typer.Option("--id-from-name", help="Take each ID from the file's name.")] = False,
    seconds: Annotated[float, typer.Option(min=0, help="The time limit for each file.")] = grading.SECONDS,
    megabytes: Annotated[float, typer.Option(min=0, help="The memory limit for each file.")] = grading.MEGABYTES,
) -> None:
    """Mark each script and notebook in a folder. This runs the students' code, and is not a sandbox."""
    output.check_destinations([csv, gradescope], [Path(name), *folder.rglob("*.py"), *folder.rglob("*.ipynb")])
    grades = grading.grade(name, folder, id_from_name, seconds, megabytes)
    for one in grades:
        score = "" if one.marks.score is None else f"{one.marks.score:.0%}"
        line = f"{score:>5}  {one.file:30} {textwrap.shorten(' '.join(one.marks.hints), 100)}"
        print("".join(c if c.isprintable() else "?" for c in line).rstrip())
    if csv:
        grading.write_csv(grades, csv)
    if gradescope:
        write_results(grades, gradescope)
