"""Why a variable mixes slowly, and the step that would help."""

import contextlib

import numpy as np

from gibbs.derivation.collapse import Collapse
from gibbs.engine.plan import quoted
from gibbs.engine.run import Run
from gibbs.errors import GibbsError
from gibbs.planning.choices import Planner, listing, to_plan
from gibbs.steps.collapsing import Collapsing
from gibbs.steps.stretch import Stretch
from gibbs.types import Array, Floats

CORRELATED = 0.5
MOST_DRAWS, MOST_ELEMENTS = 2000, 100  # to look through


def advice(run: Run, label: str, series: Array) -> str:
    """What to do about the slow series with this label, which is a variable or one of its elements."""
    name, graph = label.partition("[")[0], run.plan and run.plan.graph
    own = [n for n in (graph.parents([name]) if graph else [name]) if n in run.exact]
    others = {
        other: _correlation(series, x) for other, x in run.draws.items() if other in run.exact and other not in own
    }
    partners = sorted((other for other in others if others[other] > CORRELATED), key=lambda other: -others[other])[:4]
    found = f"`{label}` is correlated with {listing(partners)} (up to {others[partners[0]]:.2f}). " if partners else ""
    if steps := _better_steps(run, own):
        return f"{found}Try more draws, or add {steps} to the conditionals; `gibbs derive` shows a whole plan."
    names = [n for n in (*own, *partners) if n in run.draws and run.draws[n].dtype.kind == "f" and n not in run.data]
    if not (partners and names[1:]) or _already_together(run, names):
        return f"{found}Try more draws, or another parameterisation."
    step = f"Block({quoted(names)})" if not graph or graph.nodes else f"Conditional({quoted(names)}, ...)"
    return f"{found}Try more draws, or update them together, with {step}."


def _correlation(series: Array, draws: Array) -> float:
    """The largest between a series and any element of a variable; or its mean or spread, as for random effects."""
    every = series.size // MOST_DRAWS + 1
    kept = draws[:, ::every]
    x = kept.reshape(kept.shape[0] * kept.shape[1], -1).astype(float)
    if not x.size:
        return 0.0
    columns = _ranks(np.column_stack([series[:, ::every].ravel(), x[:, :MOST_ELEMENTS], x.mean(axis=1), x.std(axis=1)]))
    return float(np.abs(columns[:, 0] @ columns[:, 1:]).max())


def _ranks(x: Floats) -> Floats:
    """Centred, and scaled to length 1. Equal values share a rank."""
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in x.T])
    centred = ranks - ranks.mean(axis=0)
    return np.asarray(centred / (np.linalg.norm(centred, axis=0) + 1e-300))


def _better_steps(run: Run, names: list[str]) -> str:
    """The planner's moves of these variables with others, unless the run has them already."""
    if not (run.plan and run.plan.graph.nodes and run.plan.graph.model) or run.plan.graph.model.conditionals is None:
        return ""
    graph, used = run.plan.graph, {(type(update.step), frozenset(update.variables)) for update in run.plan.updates}
    with contextlib.suppress(GibbsError):
        steps = [step for step, _ in Planner(graph).plan(to_plan(graph)) if not set(names).isdisjoint(step.variables)]
        joint = [step for step in steps if isinstance(step, Collapsing | Collapse | Stretch)]
        return " and ".join(repr(step) for step in joint if (type(step), frozenset(step.variables)) not in used)
    return ""


def _already_together(run: Run, names: list[str]) -> bool:
    return any(set(names) <= set(variables.split(", ")) for variables in run.updates)
