"""`gibbs.write_report`."""

import base64
import contextlib
import inspect
import io
import platform
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from importlib import metadata
from pathlib import Path

from gibbs.checking.check import check
from gibbs.derivation.derive import ClosedForm, formulas
from gibbs.errors import GibbsError
from gibbs.files import replacing
from gibbs.model.formula import Function
from gibbs.model.model import describe_fields
from gibbs.model.support import is_certain
from gibbs.posterior.posterior import Posterior, missing_means
from gibbs.posterior.results import answers_of, rounded, rounded_row

MOST_ROWS = 200
MOST_PLOTTED = 8


def write_report(posterior: Posterior, path: str | Path) -> None:
    """Write the model, its check, the answers, the summary and plots as one page that opens offline."""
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
        title=type(model).__name__,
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
        pictures=list(_pictures(posterior)),
        settings=asdict(posterior.settings) | {"compiled": posterior.compiled, "interrupted": posterior.interrupted},
        versions={"Python": platform.python_version()}
        | {name: metadata.version(name) for name in ("gibbs-lab", "numpy", "scipy", *["numba"] * posterior.compiled)},
        rounded=rounded,
        rounded_row=rounded_row,
    )
    with replacing(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8")


def _formulas(posterior: Posterior) -> dict[str, list[str]]:
    """The joint and the conditionals as MathML, which browsers draw with no script or download."""
    from latex2mathml.converter import convert

    plan = posterior.run.plan
    assert plan
    closed = [update.step for update in plan.updates if isinstance(update.step, ClosedForm)]
    conditionals = {
        u.single: u.conditional for u in plan.updates if u.single and u.conditional and u.step not in closed
    }
    joint, own = formulas(plan.graph, conditionals) if plan.graph.nodes else ([], [])
    derived = [step.found.derived.lines[-1] for step in closed]
    groups = {"The joint": joint, "The conditionals": own + derived}
    return {title: [convert(line.latex) for line in lines] for title, lines in groups.items() if lines}


def _pictures(posterior: Posterior) -> Iterator[tuple[str, str]]:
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
        wanted[f"Trace of {first}"] = partial(plots.trace, posterior, first)
        wanted[f"Posterior of {name}"] = (
            partial(plots.intervals, posterior, name) if others else partial(plots.marginal, posterior, first)
        )
    for caption, draw in wanted.items():
        figure, image = Figure(figsize=(5.2, 3), layout="constrained"), io.BytesIO()
        with contextlib.suppress(GibbsError):  # as when the run didn't keep what a replicate needs
            draw(ax=figure.subplots())
            figure.savefig(image, format="png", dpi=130)
            yield caption, base64.b64encode(image.getvalue()).decode()
