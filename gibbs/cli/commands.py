"""The commands and their options."""

import contextlib
import inspect
import io
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import pydantic
import typer

from gibbs import inference
from gibbs.bugs.source import python_name
from gibbs.checking.check import check
from gibbs.cli import comparing, loading, output, predicting, starter, teaching
from gibbs.cli.options import (
    AsJson,
    Author,
    Columns,
    Commentary,
    Data,
    Fields,
    Formula,
    Inits,
    ModelName,
    Report,
    Seed,
    Sheet,
    Title,
)
from gibbs.errors import ConvergenceWarning, GibbsError, SamplingError
from gibbs.model.model import describe_invalid
from gibbs.planning.auto import derive
from gibbs.posterior.posterior import Posterior, load
from gibbs.posterior.results import answers_of
from gibbs.studies.study import on_cluster, study

app = typer.Typer(
    help="Run Gibbs samplers that are written as on paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    formula: Formula = None,
    draws: Annotated[int, typer.Option(help="Draws kept from each chain.")] = 10_000,
    burn: Annotated[int | None, typer.Option(help="Sweeps dropped from each chain's start.  [default: 1000]")] = None,
    thin: Annotated[int | None, typer.Option(help="Keep every THIN-th sweep.  [default: 1]")] = None,
    chains: Annotated[int | None, typer.Option(help="Independent chains.  [default: 4]")] = None,
    seed: Seed = None,
    start: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A starting value.")] = None,
    inits: Inits = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Store only these variables.")] = None,
    scan: Annotated[str | None, typer.Option(help="The order of the steps: fixed (the default) or random.")] = None,
    compile: Annotated[bool | None, typer.Option(help="By default, long runs are compiled.")] = None,
    jobs: Annotated[int, typer.Option(help="Compiled chains to run at once.")] = 1,
    resume: Annotated[Path | None, typer.Option(metavar="FILE", help="Add DRAWS draws to a saved run.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the run, as netCDF.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the draws, as CSV.")] = None,
    coda: Annotated[
        str | None, typer.Option(metavar="STEM", help="Write STEMindex.txt, STEMchain1.txt ... for R.")
    ] = None,
    latex: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the summary, as a LaTeX table.")] = None,
    report: Report = None,
    title: Title = "",
    author: Author = "",
    commentary: Commentary = None,
    predict: Annotated[Path | None, typer.Option(metavar="FILE", help="Predict the new cases in a file.")] = None,
    loss: Annotated[str | None, typer.Option(metavar="NAME[:KEY=VALUE]", help="Decide each case under it.")] = None,
    evidence: Annotated[bool, typer.Option("--evidence", help="Estimate the log marginal likelihood.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sample a model, and print its summary and its answers."""
    model = loading.build_model(name, fields, data, columns, sheet, formula, inits)
    index = None if coda is None else output.coda_file(coda, "index")
    output.check_destinations(
        [save, csv, latex, report, index],
        [
            *(data or ()),
            inits,
            commentary,
            predict,
            Path(name),
            Path(name.partition(".py")[0] + ".py"),
            None if resume == save else resume,
        ],
    )
    write_report = output.reporter(report, title, author, commentary)
    cases = predicting.read(model, predict, loading.column_names(columns), loss)
    posterior = inference.sample(
        model,
        draws=draws,
        burn=burn,
        thin=thin,
        chains=chains,
        rng=seed,
        start=loading.assignments(start, "--start"),
        keep=[python_name(one, False) if loading.is_bugs(name) else one for one in keep] if keep else None,
        scan=scan,
        compile="auto" if compile is None else compile,
        resume=load(resume) if resume else None,
        n_jobs=jobs,
    )
    errors: list[GibbsError] = []
    results = output.Results(model, posterior)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # they follow the results, once
        with _noting(errors):
            results.evidence = posterior.evidence() if evidence else None
        for path, write in (
            (save, Posterior.save),
            (csv, output.write_csv),
            (index, output.write_coda),
            (latex, output.write_latex),
        ):
            with _noting(errors):
                if path:
                    write(posterior, path)
        with _noting(errors):
            results.answers = answers_of(model, posterior)
        with _noting(errors):
            results.predictions = cases.predicted(posterior) if cases else {}
        with _noting(errors):
            if report:
                write_report(posterior, report, predictions=results.predictions, evidence=results.evidence)
    if as_json:
        print(output.run_as_json(results))
    else:
        output.print_run(results)
    for problem in posterior.problems():
        output.tell("Warning", problem)
    if errors:
        raise GibbsError("\n".join(dict.fromkeys(map(str, errors))))
    if posterior.interrupted:
        raise typer.Exit(130)


@contextlib.contextmanager
def _noting(errors: list[GibbsError]) -> Iterator[None]:
    """A run's results are too dear to lose to one file that can't be written, so its error waits."""
    try:
        yield
    except GibbsError as error:
        errors.append(error)


@app.command("study")
def run_study(
    name: ModelName,
    target: Annotated[str, typer.Argument(help="The variable to estimate, such as theta.")],
    fields: Fields = None,
    data: Data = None,
    columns: Columns = None,
    sheet: Sheet = None,
    formula: Formula = None,
    loss: Annotated[
        list[str] | None, typer.Option(metavar="NAME[:KEY=VALUE]", help="As in squared, or linex:a=0.5.")
    ] = None,
    truth: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A true value; else from the prior.")
    ] = None,
    replicates: Annotated[int, typer.Option(help="Simulated data sets.")] = 1000,
    draws: Annotated[int, typer.Option(help="Draws for each.")] = 2000,
    burn: Annotated[int, typer.Option(help="Burn-in for each.")] = 500,
    seed: Seed = None,
    jobs: Annotated[int, typer.Option(help="Processes; -1 for every core.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure estimators on data simulated from the model."""
    model = loading.build_model(name, fields, data, columns, sheet, formula)
    with on_cluster(scheduler):
        result = study(
            model,
            target,
            losses=[loading.loss_named(text) for text in loss or ["squared"]],
            truth=loading.assignments(truth, "--truth"),
            replicates=replicates,
            draws=draws,
            burn=burn,
            rng=seed,
            n_jobs=-1 if scheduler else jobs,
        )
    print(output.to_json(result.to_dict()) if as_json else result)


@app.command("check")
def check_model(
    name: ModelName,
    fields: Fields = None,
    data: Data = None,
    columns: Columns = None,
    sheet: Sheet = None,
    formula: Formula = None,
    seed: Seed = None,
    hints_only: Annotated[bool, typer.Option("--hints-only", help="Say what is wrong, but not the answer.")] = False,
    effort: Annotated[float, typer.Option(help="Multiplies the number of simulations.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Test a model's steps against its joint. The exit status is 0 if all are confirmed, else 1."""
    model = loading.build_model(name, fields, data, columns, sheet, formula)
    report = check(model, rng=seed, hints_only=hints_only, effort=effort)
    print(output.to_json(report.to_dict()) if as_json else report)
    raise typer.Exit(0 if report.ok else 1)


@app.command("derive")
def derive_conditionals(
    name: ModelName,
    variables: Annotated[list[str] | None, typer.Argument(help="Only these unknowns.")] = None,
    fields: Fields = None,
    data: Data = None,
    columns: Columns = None,
    sheet: Sheet = None,
    formula: Formula = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")] = False,
    python: Annotated[bool, typer.Option("--python", help="Print the steps, ready to paste.")] = False,
) -> None:
    """Derive the full conditionals from the joint, and show the working."""
    derivation = derive(loading.build_model(name, fields, data, columns, sheet, formula), *variables or ())
    print(derivation.latex if latex else derivation.python if python else derivation)


@app.command()
def translate(
    file: Annotated[str, typer.Argument(help="A BUGS or JAGS model.")],
    fields: Fields = None,
    data: Data = None,
    inits: Inits = None,
) -> None:
    """Print a BUGS model as Python."""
    print(loading.translated(file, fields, data, inits).source, end="")


@app.command()
def new(name: Annotated[str, typer.Argument(help="The file's name, such as rainfall.")]) -> None:
    """Write a small working model and its test, to edit."""
    model, test = starter.new_model(name)
    print(f"Wrote {model} and {test}. Next: gibbs check {model}, gibbs run {model}, pytest {test}")


app.command()(comparing.compare)
app.add_typer(teaching.exercise, name="exercise")
app.command()(teaching.grade)


def main(args: list[str] | None = None) -> None:
    """Run the command. Bad input exits with status 2, and a failure while sampling with 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected on Windows, output would take a code page with no Greek. Some terminals lack it too.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: output.tell("Warning", message)
        try:
            app(args, prog_name="gibbs")
        except pydantic.ValidationError as error:
            output.tell("Error", describe_invalid(error))
            sys.exit(2)
        except GibbsError as error:
            output.tell("Error", error)
            sys.exit(1 if isinstance(error, SamplingError) else 2)
