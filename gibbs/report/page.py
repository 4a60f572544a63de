"""`gibbs.write_report`."""

import base64
import contextlib
import inspect
import io
import platform
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gibbs.checking.check import check
from gibbs.derivation.derive import ClosedForm, formulas
from gibbs.errors import GibbsError
from gibbs.evidence.result import Evidence
from gibbs.files import replacing
from gibbs.model.formula import Function
from gibbs.model.model import describe_fields
from gibbs.model.support import is_certain
from gibbs.planning.auto import derive
from gibbs.posterior.compare import comparison_cells
from gibbs.posterior.posterior import Posterior, missing_means
from gibbs.posterior.results import answers_of, prediction_rows, rounded, rounded_row
from gibbs.report.markup import from_markdown, mathml
from gibbs.types import Arrays, Values

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame

MOST_ROWS = 200
MOST_PLOTTED = 8


def write_report(
    posterior: Posterior,
    path: str | Path,
    *,
    title: str = "",
    author: str = "",
    commentary: str = "",
    comparison: DataFrame | None = None,
    predictions: Mapping[str, DataFrame | Arrays] | None = None,
    evidence: Evidence | None = None,
) -> None:
    """Write the check, the answers, the summary, plots and the derivation as one page that opens offline and prints.

    Args:
        title, author: for the top of the page. The title is the model's name by default.
        commentary: your own text, in Markdown, with formulas between dollar signs.
        comparison: what `gibbs.compare` gave.
        predictions: what `posterior.predict` gave, under a heading for each.
        evidence: what `posterior.evidence` gave.
    """
    import jinja2

    model = posterior.graph.model if posterior.graph else None
    if model is None or posterior.run.plan is None:
        raise GibbsError("A report needs a run of a model. Resume a loaded run with its model first.")
    try:
        source = textwrap.dedent(inspect.getsource(type(model)))
    except OSError, TypeError:  # defined at a prompt
        source = ""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")
    rows = list(posterior.summary_rows().items())
    page = template.render(
        title=title or type(model).__name__,
        author=author,
        commentary=from_markdown(commentary),
        comparison=comparison is not None and (comparison_cells(comparison), comparison.attrs.get("notes", [])),
        predictions={
            name: [["", *table], *prediction_rows(table, MOST_ROWS, "more")]
            for name, table in (predictions or {}).items()
        },
        evidence=evidence,
        derivation=derive(model) if posterior.run.plan.graph.nodes else {},
        is_planned=model.conditionals is None,
        mathml=mathml,
        purpose=(type(model).__doc__ or "").strip().partition("\n")[0],
        fields=describe_fields(model) + ["No data reach the joint, so this is the prior."] * posterior.run.prior,
        steps=posterior.run.plan.updates,
        source=source,
        formulas=_formulas(posterior),
        check=check(model, rng=posterior.seed or 0),
        answers=answers_of(model, posterior),
        problems=posterior.problems() + missing_means(dict(rows)) + posterior.conflicts(),
        rows=rows[:MOST_ROWS],
        more=max(0, len(rows) - MOST_ROWS),
        acceptance=posterior.acceptance,
        pictures=list(_pictures(posterior, dict(rows), comparison)),
        settings=asdict(posterior.settings) | {"compiled": posterior.compiled, "interrupted": posterior.interrupted},
        versions={"Python": platform.python_version()}
        | {name: metadata.version(name) for name in ("gibbs-lab", "numpy", "scipy", *["numba"] * posterior.compiled)},
        rounded=rounded,
        rounded_row=rounded_row,
    )
    with replacing(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8")


def _formulas(posterior: Posterior) -> dict[str, list[str]]:
    """The joint, and the conditionals that the run drew from."""
    plan = posterior.run.plan
    assert plan
    closed = [update.step for update in plan.updates if isinstance(update.step, ClosedForm)]
    conditionals = {
        u.single: u.conditional for u in plan.updates if u.single and u.conditional and u.step not in closed
    }
    joint, own = formulas(plan.graph, conditionals) if plan.graph.nodes else ([], [])
    derived = [step.found.derived.lines[-1] for step in closed]
    groups = {"The joint": joint, "The conditionals": own + derived}
    return {title: [mathml(line.latex) for line in lines] for title, lines in groups.items() if lines}


def _pictures(posterior: Posterior, rows: dict[str, Values], comparison: DataFrame | None) -> Iterator[tuple[str, str]]:
    """Each plot's caption, and its PNG in base 64."""
    from matplotlib.figure import Figure

    from gibbs import plots

    graph = posterior.graph
    assert graph and graph.model
    wanted: dict[str, Function] = {"The model's graph": partial(plots.graph, graph.model)}
    for name in [name for name in graph.observed if not is_certain(graph, name)][:2]:
        wanted[f"Replicates of {name}"] = partial(plots.predictive, posterior, name)
    for name in [name for name in posterior if posterior.series(name)][:MOST_PLOTTED]:
        first, *others = posterior.series(name)
        worst = min([first, *others], key=lambda label: np.nan_to_num(rows[label]["ess"], nan=np.inf))
        wanted[f"Trace of {worst}" + ", which mixes worst" * bool(others)] = partial(plots.trace, posterior, worst)
        wanted[f"Posterior of {name}"] = (
            partial(plots.intervals, posterior, name) if others else partial(plots.marginal, posterior, first)
        )
    if comparison is not None:
        wanted["The comparison"] = partial(plots.comparison, comparison)
    for caption, draw in wanted.items():
        figure, image = Figure(figsize=(5.2, 3), layout="constrained"), io.BytesIO()
        with contextlib.suppress(GibbsError):  # as when the run didn't keep what a replicate needs
            draw(ax=figure.subplots())
            figure.savefig(image, format="png", dpi=130)
            yield caption, base64.b64encode(image.getvalue()).decode()
