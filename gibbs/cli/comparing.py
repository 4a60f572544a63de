"""`gibbs compare`."""

import itertools
import warnings
from pathlib import Path
from typing import Annotated

import typer

from gibbs import inference
from gibbs.cli import loading, output
from gibbs.cli.options import AsJson, Author, Columns, Commentary, Data, Fields, Report, Seed, Sheet, Title
from gibbs.errors import ConvergenceWarning, GibbsError
from gibbs.files import replacing
from gibbs.model.building import graph_of
from gibbs.model.model import Model
from gibbs.planning.sweep import MOST_ASIDE
from gibbs.posterior.compare import compare as compare_runs
from gibbs.posterior.compare import comparison_cells
from gibbs.posterior.posterior import Posterior, load
from gibbs.scoring.observations import informed, items_of, with_data


def compare(
    names: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Models to run, or saved runs.")],
    fields: Fields = None,
    data: Data = None,
    columns: Columns = None,
    sheet: Sheet = None,
    formula: Annotated[list[str] | None, typer.Option(help="Repeat it to run each model with each formula.")] = None,
    by: Annotated[str, typer.Option(help="loo, waic, dic or evidence.")] = "loo",
    given: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Don't integrate this out.")] = None,
    rows: Annotated[bool, typer.Option("--rows", help="One observation is a whole row of the data.")] = False,
    draws: Annotated[int, typer.Option(help="Draws kept from each chain.")] = 10_000,
    burn: Annotated[int, typer.Option(help="Sweeps dropped from each chain's start.")] = 1000,
    seed: Seed = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the differences, as PNG, PDF or SVG.")] = None,
    report: Report = None,
    title: Title = "",
    author: Author = "",
    commentary: Commentary = None,
    as_json: AsJson = False,
) -> None:
    """Rank models by how well they predict, and give their Bayes factors."""
    write_report = output.reporter(report, title, author, commentary)
    if report and all(map(_is_a_run, names)):
        raise GibbsError("A report is about the best of the models that are run. Name a model beside the saved runs.")
    output.check_destinations([plot, report], [commentary, *(data or ()), *(Path(name) for name in names)])
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise GibbsError(f"Can't draw {plot}. End its name with .png, .pdf or .svg.")
    if len(set(names)) < len(names):
        raise GibbsError("A model is listed twice. To compare its variants, save a run of each, or repeat --formula.")
    saved = {name: load(Path(name)) for name in names if _is_a_run(name)}
    models = {
        name if one is None else one if len(names) == 1 else f"{name}: {one}": loading.build_model(
            name, fields, data, columns, sheet, one
        )
        for name, one in itertools.product([name for name in names if name not in saved], formula or [None])  # type: ignore[list-item]
    }
    runs: dict[str, Posterior] = saved | {
        name: inference.sample(model, draws=draws, burn=burn, rng=seed, keep=_needed(model, given or []))
        for name, model in models.items()
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # they follow the results, once
        table = compare_runs(runs, by, given=given or (), rows=rows)
    problems = [f"{name}: {text}" for name, run in runs.items() for text in run.problems(run.worst_of(run.variables))]
    if as_json:
        print(output.to_json({"models": table.to_dict("index"), **table.attrs, "warnings": problems}))
    else:
        headings, *cells = comparison_cells(table)
        output.print_table(headings, cells)
        output.console().print("\n".join(["", *table.attrs["notes"]]))
    for problem in problems:
        output.tell("Warning", problem)
    if report:
        best = next(name for name in table.index if name in models)
        write_report(runs[best], report, title=title or best, comparison=table)
    if plot:
        from matplotlib.figure import Figure

        from gibbs import plots

        figure = Figure(figsize=(7, 1.2 + 0.4 * len(table)), layout="constrained")
        plots.comparison(table, figure.subplots())
        with replacing(plot) as draft:
            figure.savefig(draft)


def _is_a_run(name: str) -> bool:
    """By its ending; or by how netCDF files begin."""
    if not Path(name).is_file() or name in loading.registered():
        return name.endswith(".nc")
    with Path(name).open("rb") as file:
        return name.endswith(".nc") or file.read(4) == b"\x89HDF"


def _needed(model: Model, given: list[str]) -> list[str] | None:
    """What the model keeps; and its larger parameters, which a run would not store unasked."""
    if not (model.keep and model.joint):
        return None
    graph = informed(graph_of(model))
    rows = {items_of(graph, name)[:1] for name in with_data(graph)}
    shared = [name for name in graph.unknowns if name in given or items_of(graph, name)[:1] not in rows - {()}]
    kept = [model.keep] if isinstance(model.keep, str) else model.keep
    return [
        *kept,
        *graph.missing,
        *(name for name in shared if graph.size_of([name]) > MOST_ASIDE / 4 or name in given),
    ]
