"""Layer 3 where the joint can't be simulated: hold the other variables still, and use the joint's own conditional."""

import contextlib
import heapq
import math
from collections.abc import Callable, Collection

import numpy as np
import scipy

from gibbs.checking.evidence import Statistics, judge, ranks, shape_statistics
from gibbs.checking.invariance import TOO_WIDE, Layout, check_movement
from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import NO_STATE, Subject
from gibbs.comparison.target import Target
from gibbs.engine.chain import Chain
from gibbs.engine.plan import Plan
from gibbs.engine.update import Step, Update
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.inference import choose_path
from gibbs.model.fields import as_data
from gibbs.model.state import State
from gibbs.model.support import is_whole
from gibbs.planning.choices import Planner
from gibbs.steps.metropolis import Metropolis
from gibbs.steps.named import JointStep
from gibbs.steps.slice import Slice
from gibbs.types import Floats

SETTING = "With the other variables held fixed"


def check_at_fixed_states(
    subject: Subject, update: Update, trusted: Collection[Update], count: int, alpha: float
) -> None:
    """Raise Fault unless the step preserves its variables' conditional distribution."""
    states = [values for values in subject.states if subject.is_tame(values, subject.graph.unknowns)] or subject.states
    if not states:
        raise NotChecked(NO_STATE)
    target, layout = Target(subject, update, trusted), Layout(subject, update.variables)
    if len(layout.elements) == 1:
        for values in (states[0], states[-1]):
            _against_a_grid(subject, update, target, layout, values, count, alpha / 2)
    elif target.helpers:
        raise NotChecked("A collapsed step for an array needs a joint that can be simulated.")
    else:
        _against_general_steps(subject, update, target, layout, states[0], count, alpha)


def _refuse_impossible(subject: Subject, update: Update, target: Target, values: State) -> None:
    with contextlib.suppress(*BAD_LUCK):
        if (blocked := target(values).blocked_by) and subject.is_tame(values, update.variables):
            raise Fault(TOO_WIDE.format(blocked))


def _against_a_grid(
    subject: Subject, update: Update, target: Target, layout: Layout, values: State, count: int, alpha: float
) -> None:
    """One number: tabulate its CDF F. After a correct step, F(x) is uniform."""
    ((name, index),), rng = layout.elements, subject.rng
    whole = np.asarray(values[name]).dtype.kind == "i"

    def state(x: float) -> State:
        array = np.array(values[name])
        array[index] = x
        return values | {name: as_data(array)}

    def log_density(x: float) -> float:
        try:
            result = target(state(x)).value
        except BAD_LUCK:
            return -math.inf
        return result if result < math.inf else -math.inf

    seen = [layout.vector(values)[0], *(layout.vector(subject.step(update, values))[0] for _ in range(10))]
    for x in seen[1:]:
        _refuse_impossible(subject, update, target, state(x))
    nodes, cdf = tabulate(log_density, seen, whole)
    direct = name not in subject.reads(update)

    def collect(count: int) -> Statistics:
        before = rng.random(count)
        starts = np.interp(before, cdf, nodes)
        states = [values] * count if direct else [state(x) for x in (np.floor(starts) if whole else starts)]
        ends = np.array([layout.vector(subject.step(update, one))[0] for one in states])
        if not direct or np.ptp(ends) == 0:
            moved = np.sum(ends != (np.floor(starts) if whole else starts)) * (np.ptp(ends) > 0)
            check_movement(subject, update, layout, np.array([moved]), states)
        unmoved = whole & (ends == np.floor(starts)) & (not direct)
        after = np.where(unmoved, before, np.interp(ends + whole * rng.random(count), nodes, cdf))
        z_after, z_before = (scipy.special.ndtri(u.clip(1e-3, 1 - 1e-3)) for u in (after, before))
        if direct:  # these have mean 0 for a uniform value
            z_before = scipy.special.ndtri(((np.arange(10_000) + 0.5) / 10_000).clip(1e-3, 1 - 1e-3))
        powers = {"`{}`": 1, "the spread of `{}`": 2, "the skewness of `{}`": 3, "the weight in the tails of `{}`": 4}
        return {
            label.format(layout.labels[0]): z_after**k - (np.mean(z_before**k) if direct else z_before**k)
            for label, k in powers.items()
        }

    judge(collect, 4 * count if direct else count, alpha, SETTING)


def tabulate(log_density: Callable[[float], float], seen: list[float], whole: bool) -> tuple[Floats, Floats]:
    """Nodes and the CDF at each, by splitting whichever interval's mass is least certain.

    An integer k stands for the interval from k to k + 1.
    """
    centre = seen[-1]
    steps = 4.0 ** np.arange(21) if whole else 4.0 ** np.arange(-20, 21) * (np.ptp(seen) or abs(centre) or 1)
    nodes = {*seen, *(centre + steps), *(centre - steps), *(() if whole else np.sign(centre) * steps)}
    logs = {x: log_density(x) for x in nodes}

    def entry(a: float, b: float) -> tuple[float, float, float]:
        top, gap = max(logs[a], logs[b]), abs(logs[a] - logs[b])
        doubt = top + math.log(b - a) + math.log(min(gap, 1) + 0.02) if top > -math.inf else -math.inf
        return -doubt, a, b

    ordered = sorted(logs)
    heap = sorted(map(entry, ordered[:-1], ordered[1:], strict=True))
    while heap and len(logs) < 900:
        doubt, a, b = heapq.heappop(heap)
        middle = math.floor((a + b) / 2) if whole else (a + b) / 2
        if doubt < math.inf and a < middle < b:
            logs[middle] = log_density(middle)
            heapq.heappush(heap, entry(a, middle))
            heapq.heappush(heap, entry(middle, b))
    x = np.array(sorted(logs))
    density = np.exp(np.array([logs[node] for node in x]) - max(logs.values()))
    width, both = np.diff(x), (density[1:] > 0) & (density[:-1] > 0)
    mass = (density[1:] + density[:-1]) / 2 * (width - whole) * both + whole * density[:-1]
    rough = (np.abs(np.diff(density)) * (width - whole)).max()
    if not mass.sum() > 0 or max(mass[0], mass[-1]) > 1e-4 * mass.sum() or rough > 1e-3 * mass.sum():
        raise NotChecked("Its conditional is improper, or too irregular for a grid.")
    return x, np.concatenate([[0], np.cumsum(mass)]) / mass.sum()


def _against_general_steps(
    subject: Subject, update: Update, target: Target, layout: Layout, values: State, count: int, alpha: float
) -> None:
    """Too many elements for a grid: alternate the step with general steps, which are right by construction.

    If both preserve the conditional, the general steps find nothing to undo, and their changes average zero.
    """
    graph = subject.graph.without(update.integrates_out)
    size, planner = len(layout.elements), Planner(graph)
    is_ours = isinstance(update.step, JointStep)  # then there is no slip to find, and a short test will do
    try:
        plan = Plan.of(graph, [_stand_in(planner, name, size, is_ours) for name in update.variables])
    except GibbsError as error:
        raise NotChecked(f"No general step can stand in for it. {error}") from error
    values = _settled(subject, update, target, values) if is_ours else values
    chain = Chain(1, subject.rng, {name: values[name] for name in graph.unknowns} | plan.fresh_memory())
    least = 200 if is_ours else 1000
    count = max(count, least)
    advance = choose_path(plan, [chain], {}, count // 2, "auto")
    moved, visited = np.zeros(size), []

    def alternate(tuning: bool) -> list[State]:
        start = values | chain.values
        stepped = subject.step(update, start)
        moved[layout.vector(start) != layout.vector(stepped)] += 1
        chain.values |= {name: stepped[name] for name in update.variables}
        _refuse_impossible(subject, update, target, stepped)
        advance(chain, {}, range(1), 1, tuning)
        visited.append(start)
        return [stepped, values | chain.values]

    for _ in range(least // 5):
        alternate(True)

    def collect(count: int) -> Statistics:
        runs = [alternate(False) for _ in range(count // 200 * 200)]
        check_movement(subject, update, layout, moved, visited[::-1])
        z = ranks(np.array([[layout.vector(state) for state in run] for run in runs]))
        found = shape_statistics(layout.labels, z, lambda g: g[:, 0] - g[:, 1], layout.group)
        logs = np.array([[target(state).value for state in run] for run in runs])
        found["the joint's log density"] = (logs[:, 0] - logs[:, 1]).clip(-20 - size, 20 + size)
        batch = 1 if subject.reads(update).isdisjoint(update.variables) else len(runs) // 200
        return {name: d.reshape(-1, batch).sum(axis=1) for name, d in found.items()}

    judge(collect, count, alpha, SETTING)


def _settled(subject: Subject, update: Update, target: Target, values: State) -> State:
    """Where a step stops climbing. On the way up a ridge, any other step would seem to have something to undo."""
    with contextlib.suppress(*BAD_LUCK):
        for _ in range(20):
            height = target(values).value
            for _ in range(20):
                values = subject.apply(update, values, tuning=True)
            if target(values).value < height + 1:
                break
    return values


def _stand_in(planner: Planner, name: str, size: int, quickest: bool) -> Step:
    if (quickest or is_whole(planner.graph, name)) and not isinstance(step := planner.alone(name), Slice):
        return step
    return Slice(name) if size <= 30 else Metropolis(name)
