"""The commands and their options."""

import inspect
import io
import sys
import warnings
from pathlib import Path
from typing import Annotated

import pydantic
import typer

from gibbs import inference
from gibbs.checking.check import check
from gibbs.cli import loading, output, starter
from gibbs.errors import ConvergenceWarning, GibbsError, SamplingError
from gibbs.model.model import describe_invalid

app = typer.Typer(
    help="Run Gibbs samplers that are written as on paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A name from `gibbs list`, or file.py[:Class].")]
Fields = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a field to a JSON value or a word."),
]
Data = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Fill fields from a CSV, TSV, text, xlsx or JSON file.")
]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="FIELD=COLUMN[,COLUMN]", help="The columns that fill a field.")
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet to read.")]
Seed = Annotated[int | None, typer.Option(help="Makes the result repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command("list")
def list_models() -> None:
    """List the installed models."""
    points = loading.registered()
    for name, point in points.items():
        try:
            summary = (inspect.getdoc(point.load()) or "").partition("\n")[0]
        except Exception as error:  # another package's broken model must not hide the rest
            summary = f"(fails to load: {error})"
        output.console().print(f"{name:{max(map(len, points))}}  {summary}")


@app.command()
def run(
    name: ModelName,
    fields: Fields = None,
    data: Data = None,
    columns: Columns = None,
    sheet: Sheet = None,
    draws: Annotated[int, typer.Option(help="Draws kept from each chain.")] = 10_000,
    burn: Annotated[int, typer.Option(help="Sweeps dropped from the start of each chain.")] = 1_000,
    thin: Annotated[int, typer.Option(help="Keep every THIN-th sweep.")] = 1,
    chains: Annotated[int, typer.Option(help="Independent chains.")] = 4,
    seed: Seed = None,
    start: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A starting value.")] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Store only these variables.")] = None,
    scan: Annotated[str, typer.Option(help="The order of the steps: fixed or random.")] = "fixed",
    compile: Annotated[bool | None, typer.Option(help="By default, long runs are compiled.")] = None,
    jobs: Annotated[int, typer.Option(help="Compiled chains to run at once.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Sample a model, and print its summary and its answers."""
    model = loading.build_model(name, fields, data, columns, sheet)
    posterior = inference.sample(
        model,
        draws=draws,
        burn=burn,
        thin=thin,
        chains=chains,
        rng=seed,
        start=loading.assignments(start, "--start"),
        keep=keep or None,
        scan=scan,
        compile="auto" if compile is None else compile,
        n_jobs=jobs,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # they follow the results, once
        answers = output.answers_of(model, posterior)
    if as_json:
        print(output.run_as_json(posterior, answers))
    else:
        output.print_run(model, posterior, answers)
    for problem in posterior.problems():
        _tell("Warning", problem)


@app.command("check")
def check_model(
    name: ModelName,
    fields: Fields = None,
    data: Data = None,
    columns: Columns = None,
    sheet: Sheet = None,
    seed: Seed = None,
    hints_only: Annotated[bool, typer.Option("--hints-only", help="Say what is wrong, but not the answer.")] = False,
    effort: Annotated[float, typer.Option(help="Multiplies the number of simulations.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Test a model's steps against its joint. The exit status is 0 if all are confirmed, else 1."""
    model = loading.build_model(name, fields, data, columns, sheet)
    report = check(model, rng=seed, hints_only=hints_only, effort=effort)
    print(output.to_json(report.to_dict()) if as_json else report)
    raise typer.Exit(0 if report.ok else 1)


@app.command()
def new(name: Annotated[str, typer.Argument(help="The file's name, such as rainfall.")]) -> None:
    """Write a small working model and its test, to edit."""
    model, test = starter.new_model(name)
    print(f"Wrote {model} and {test}. Next: gibbs check {model}, gibbs run {model}, pytest {test}")


def _tell(kind: str, message: object) -> None:
    output.console(stderr=True).print(f"{kind}: {message}")


def main(args: list[str] | None = None) -> None:
    """Run the command. Bad input exits with status 2, and a failure while sampling with 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # some consoles have no ±
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _tell("Warning", message)
        try:
            app(args, prog_name="gibbs")
        except pydantic.ValidationError as error:
            _tell("Error", describe_invalid(error))
            sys.exit(2)
        except GibbsError as error:
            _tell("Error", error)
            sys.exit(1 if isinstance(error, SamplingError) else 2)
