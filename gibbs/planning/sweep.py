"""Which steps a sweep takes: the user's, derived ones for any that are left to us, and those for missing data."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gibbs.derivation.collapse import Collapse
from gibbs.engine.plan import Plan, label
from gibbs.engine.sweep import SCANS, Scan, in_order
from gibbs.engine.update import Step
from gibbs.errors import GibbsError, show, suggest
from gibbs.model.building import graph_of
from gibbs.model.data import refuse_unused_fields
from gibbs.model.fields import as_data
from gibbs.model.formula import Formula, Read, Statistic
from gibbs.model.graph import Graph
from gibbs.model.model import Model
from gibbs.model.reach import refuse_idle_data
from gibbs.model.slips import refuse_slips
from gibbs.planning.auto import Auto
from gibbs.planning.choices import Planner, listing, to_plan
from gibbs.planning.predictors import linear_step
from gibbs.steps.block import Block
from gibbs.steps.carry import Carry
from gibbs.steps.collapsing import ignoring, leaves_below
from gibbs.steps.hop import Hop
from gibbs.steps.impute import Impute
from gibbs.steps.linear import nearly_linear_model
from gibbs.steps.lists import as_steps
from gibbs.steps.named import Names, as_names
from gibbs.steps.newton import Newton
from gibbs.steps.slice import Slice
from gibbs.steps.stretch import Stretch
from gibbs.types import Values

MOST_ASIDE = 100  # numbers in a draw
Sampler = Model | Sequence[Step]  # what a user hands to `sample` or `check`


def with_data(sampler: Sampler, data: Values | None) -> Model | Values:
    """The model with any other data in its fields; for a list of steps, just the data."""
    if isinstance(sampler, type) and issubclass(sampler, Model):
        raise GibbsError(f"Pass a model, {sampler.__name__}(), not its class.")
    if data is not None and not hasattr(data, "keys"):
        raise GibbsError(f'`data` must be a dict such as {{"y": [1, 2]}}, not {show(data)}.')
    values = {} if data is None else dict(data)
    if isinstance(sampler, Model):
        return sampler.replace(**values) if values else sampler
    return values


def make_plan(
    source: Model | Values, sampler: Sampler | None, start: Values, scan: str = "fixed", keep: Names | None = None
) -> Plan:
    """Bind a model's conditionals to its data; or, if `source` is just data, the steps that `sampler` lists."""
    if not (isinstance(scan, str) and scan in SCANS):
        raise GibbsError(f'`scan` must be "fixed" or "random", not {show(scan)}.')
    listed = source.conditionals if isinstance(source, Model) else as_steps(sampler)
    if listed is None and isinstance(source, Model) and source.joint is None:
        raise GibbsError(f"{type(source).__name__} needs a `joint`, a list of `conditionals`, or both.")
    steps = as_steps(listed or [])
    graph = graph_of(source, [name for step in steps for name in step.variables], start)
    if listed is None:
        steps = [Auto(names) for names in [to_plan(graph)] if names]
    refuse_slips(graph)
    planner = Planner(graph, in_order=scan == "fixed")
    written, steps = steps, _with_imputation(planner, [one for step in steps for one in _expanded(planner, step)])
    plan = _bound(graph, steps, written, SCANS[scan])
    if graph.model:
        formulas = [*plan.updates, *graph.nodes.values(), *graph.derived.values(), *graph.constants.values()]
        used = {*graph.observed, *graph.unknowns, *(name for formula in formulas for name in formula.names)}
        refuse_unused_fields(graph.model, used, [*graph.nodes] or graph.unknowns)
    _check_coverage(plan)
    _check_collapsing(plan)
    kept = _kept(graph, keep)
    refuse_idle_data(plan.graph)
    scouts = _for_scouts(planner, steps)
    return replace(plan, kept=kept, scouting=_bound(graph, scouts, written, in_order) if scouts else None)


def for_other_data(plan: Plan, model: Model) -> Plan:
    """A plan that was made from the joint alone, for the same model with other observations."""
    graph = graph_of(model).reading(name for update in plan.updates for name in update.names)

    def refreshed(read: Read) -> Read:
        if isinstance(read, Statistic):
            return Statistic.of(read, graph.data)
        if isinstance(read, Formula):
            return replace(read, reads=tuple(map(refreshed, read.reads)))
        return tuple(map(refreshed, read)) if isinstance(read, tuple) else read

    updates = tuple(replace(update, reads=tuple(map(refreshed, update.reads))) for update in plan.updates)
    return replace(plan, graph=graph, updates=updates, scouting=plan.scouting and for_other_data(plan.scouting, model))


def _bound(graph: Graph, steps: Sequence[Step], written: Sequence[Step], scan: Scan) -> Plan:
    """The plan of these steps. Messages call one that the user didn't write by its variables alone."""
    plan = Plan.of(graph, steps, scan)
    updates = (
        u if u.step in written else replace(u, label=f"The step for {listing(u.variables)}") for u in plan.updates
    )
    return replace(plan, updates=tuple(updates))


def _expanded(planner: Planner, step: Step) -> list[Step]:
    return [choice.step for choice in planner.plan(step.variables)] if isinstance(step, Auto) else [step]


def _for_scouts(planner: Planner, steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps that search for a start, if they differ. A block is still untuned, so each variable goes alone."""
    newtons = [(s, planner.graph.without(s.ignores)) for s in steps if isinstance(s, Newton)]
    bent = [s for s, graph in newtons if nearly_linear_model(graph, s.variables).rows.bent]
    untuned = [step for step in steps if isinstance(step, Block | Carry | Collapse | Hop | Stretch) or step in bent]
    covered = {name for step in steps if step not in untuned for name in step.variables}
    found: list[Step] = []
    for step in steps:
        inner = planner.without(last := getattr(step, "ignores", ()))
        if isinstance(step, Carry) and not covered.issuperset(step.effects) and step.is_exact(inner.graph):
            found.append(ignoring(linear_step(inner.graph, step.effects), last))
            covered.update(step.effects)
        own = [*step.variables, *(n for n in leaves_below(planner.graph, step) if n not in planner.graph.missing)]
        found += [ignoring(inner.alone(n), last) for n in own if n not in covered] if step in untuned else [step]
        found += [step] * (step in bent)
        covered.update(own)
    return tuple(_with_imputation(planner, found)) if untuned else ()


def _with_imputation(planner: Planner, steps: Sequence[Step]) -> list[Step]:
    """The user's steps, then one for each variable with missing entries that they leave out."""
    graph = planner.graph
    for step in steps:
        for name in step.variables:
            if name in graph.observed and name not in graph.missing:
                raise GibbsError(f"{label(step)} updates `{name}`, which is observed. Remove the step or the data.")
            if name not in graph.unknowns:
                hint = suggest(name, graph.unknowns)
                raise GibbsError(f"{label(step)} updates `{name}`, which is not an unknown of the joint. {hint}")
    if not graph.unknowns:
        raise GibbsError("There is nothing to sample: no variable is unknown.")
    updated = {name for step in steps for name in (*step.variables, *leaves_below(graph, step))}
    left_out = [name for name in graph.missing if name not in updated]
    general = {name: planner.alone(name) if name in graph.sequences else Slice(name) for name in left_out}
    return [*steps, *(Impute(name) if graph.is_leaf(name) else general[name] for name in left_out)]


def _check_coverage(plan: Plan) -> None:
    updated = {name for update in plan.updates for name in update.variables}
    for name in plan.graph.unknowns:
        if name not in updated:
            raise GibbsError(
                f'No step updates `{name}`. Add Conditional("{name}", ...) or Slice("{name}") to the list; '
                f"or, if it is observed, add a field called `{name}`."
            )


def _check_collapsing(plan: Plan) -> None:
    """A variable that a step integrates out is stale until it is redrawn, so nothing may use it."""
    graph = plan.graph
    stale: dict[str, str] = {}
    for update in plan.updates:
        for name in update.integrates_out:
            if name not in graph.unknowns or name in update.variables:
                others = set(graph.unknowns) - set(update.variables)
                raise GibbsError(f"{update.label} can't integrate out `{name}`. {suggest(name, others)}")
            if plan.scan is not in_order:
                raise GibbsError(
                    f"{update.label} integrates out `{name}`, which must be redrawn next, so the order of "
                    'the steps can\'t be random. Use scan="fixed".'
                )
            stale[name] = update.label
        for name in graph.parents((update.conditional or update).names):
            if name in stale:
                raise GibbsError(
                    f"{update.label} reads `{name}`, which {stale[name]} integrates out. `{name}` must be "
                    "redrawn, from a conditional that doesn't read it, before any step reads it."
                )
        for name in update.variables:
            stale.pop(name, None)
    for name, culprit in stale.items():
        raise GibbsError(
            f"{culprit} integrates out `{name}`, which would be stored before it is redrawn. "
            f"Move the step for `{name}` after it."
        )


def storable(graph: Graph, asked: Collection[str] = ()) -> tuple[str, ...]:
    """The unknowns, and the derived quantities that are numbers, or finite arrays, or arrays that were asked for."""
    values = {name: as_data(graph.example[name]) for name in graph.derived}
    numeric = [n for n, x in values.items() if not isinstance(x, tuple) and np.asarray(x).dtype.kind in "bif"]
    padded = [n for n in numeric if np.ndim(values[n]) and np.isinf(values[n]).any()]  # as cut points are, with ±inf
    return (*graph.unknowns, *(name for name in numeric if name in asked or name not in padded))


def _kept(graph: Graph, keep: Names | None) -> tuple[str, ...]:
    """The names to store."""
    if keep is None and graph.model and graph.model.keep is not None:
        keep = [*as_names(graph.model.keep, "keep"), *graph.missing]
    names = storable(graph) if keep is None else tuple(dict.fromkeys(as_names(keep, "keep")))
    available = storable(graph, names)
    for name in sorted(set(names) - set(available)):
        raise GibbsError(f"`keep` lists `{name}`, which the run doesn't draw. {suggest(name, available)}")
    if not names:
        raise GibbsError("`keep` is empty, so the run would store nothing. List at least one variable.")
    return names


def worth_storing(plan: Plan, draws: int) -> list[str]:
    """The smallest unknowns that `keep` leaves out. Scoring and predicting need them, and they cost little."""
    graph = plan.graph
    left_out = [n for n in graph.unknowns if n in graph.nodes and n not in plan.kept and not graph.is_leaf(n)]
    left_out.sort(key=lambda name: graph.size_of([name]))
    sizes = np.cumsum([graph.size_of([name]) for name in left_out])
    return left_out[: int(np.sum(sizes <= min(MOST_ASIDE, 1e7 / draws)))]


def with_aside(plan: Plan, names: list[str]) -> Plan:
    """The plan, storing these too."""
    return replace(plan, kept=(*plan.kept, *names), aside=tuple(names)) if names else plan
