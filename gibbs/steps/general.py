"""What `Slice` and `Metropolis` share: taking each element of a variable to a line, moving it there, and tuning."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from gibbs.distributions.numerics import where
from gibbs.engine.plan import gaps_of
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.density import Given, Terms, Total
from gibbs.model.fields import read_only
from gibbs.model.formula import Function, Read
from gibbs.model.graph import Graph
from gibbs.model.support import fixed_support, is_whole
from gibbs.steps.densities import stable_density
from gibbs.steps.independence import (
    Colouring,
    element_densities,
    find_colouring,
    is_constrained,
    owners_hold,
    with_element,
)
from gibbs.steps.lines import Line, line_for
from gibbs.steps.named import JointStep
from gibbs.types import Array, Floats, Ints, Rng, Value

LogDensity = Callable[..., Value]  # of a point on the line, and what else is given
Held = tuple[Array, Ints, Ints, Given, Floats]

# A step's memory: these counters, then a scale for each element, then any `room` for each.
TUNED, SWEEPS, TRIED, MOVED, ENTANGLED, SCALES = range(6)


@dataclass(frozen=True, eq=False)
class GeneralUpdate(Update):
    """It has a `colouring` if its elements move all at once: see `independence.py`."""

    colouring: Colouring | None = None


class General(JointStep):
    """A step that moves one number at a time. A tuple of names updates each in turn."""

    evaluations: ClassVar[int] = 2  # of the density in a typical move
    vectorised: ClassVar[bool] = False  # `move` also takes vectors of `size` points, which move independently
    room: ClassVar[int] = 0  # numbers that such a move may keep for each point. They are the last item of its `given`

    @staticmethod
    def move(
        log_f: LogDensity, given: Given, x0: Value, height: Value, w: Value, rng: Rng, size: int | None, tuning: bool
    ) -> tuple[Value, Value]:
        """From the point x0, where log_f(x0, given) is `height`, a new point and its height. The scale is w."""
        raise NotImplementedError

    @staticmethod
    def tuned(scale: Value, jump: Value, sweeps: float) -> Value:
        """The scale after a jump in the burn-in, of which this many sweeps have passed."""
        return scale

    def split(self) -> list[Self]:
        """One step for each name."""
        steps = [copy.copy(self) for _ in self.variables]
        for step, name in zip(steps, self.variables, strict=True):
            step.variables = (name,)
        return steps

    def bind(self, graph: Graph) -> Update:
        (name,) = self.variables
        return self.moving(graph, name, find_colouring(graph, name) if self.vectorised else None)

    def moving(self, graph: Graph, name: str, colouring: Colouring | None) -> GeneralUpdate:
        """The update, once it is known whether the elements are independent."""
        density, given = stable_density(graph, name)
        prior, example = graph.distribution(name), np.asarray(graph.example[name])
        if is_whole(graph, name):
            raise GibbsError(
                f"{self} can't update `{name}`: the elements of a {type(getattr(prior, 'second', prior)).__name__} "
                "can't move one at a time. Write its conditional, or build it from unconstrained variables."
            )
        line, gaps = line_for(prior.discrete, *fixed_support(graph, name)), gaps_of(graph, name)
        free = read_only(np.arange(example.size)) if gaps is None else gaps  # the flat positions that may change
        update, passes = _one_by_one(self, line, density, example.ndim > 0), len(free)
        reads: tuple[Read, ...] = ("rng", name, free, given)
        if colouring:
            colours, passes = colouring.colours[free], len(colouring.owners)
            free = free[np.argsort(colours, kind="stable")]
            ends = np.cumsum(np.bincount(colours + 1, minlength=passes + 1))
            own = _within(*map(float, prior.support)) if name in graph.sequences else density.itemised(1)
            update = _all_at_once(self, line, own, density.itemised(), update, is_constrained(graph, name))
            reads = ("rng", name, read_only(free), given, colouring.owners, read_only(ends))
        return GeneralUpdate(
            update,
            reads,
            memory=np.concatenate([np.zeros(SCALES), np.ones(len(free)), np.zeros(self.room * len(free))]),
            acceptance=lambda memory: memory[MOVED] / memory[TRIED] if memory[TRIED] else math.nan,
            cost=self.evaluations * (60 * passes + 2 * len(free)),
            colouring=colouring,
        )


def _within(lower: float, upper: float) -> Function:
    """In place of a sequence's own terms, which involve two elements each: whether each element is in bounds."""
    return lambda x, given: np.where((lower <= x) & (x <= upper), 0.0, -math.inf).ravel()


def _one_by_one(step: General, line: Line, density: Total, is_array: bool) -> Function:
    """The update that moves each element in turn. A number is its own only element."""
    to_point, to_value, log_jacobian = line
    move: Function = step.move
    tuned = step.tuned
    get: Function = (lambda x, i: x.ravel()[i]) if is_array else lambda x, i: x
    put: Function = with_element if is_array else lambda x, i, element: element

    def log_f(point: float, held: tuple[Array, int, Given]) -> float:
        x, i, given = held  # all but element i stays as it is
        return density(put(x, i, to_value(point)), given) + log_jacobian(point)

    def update(rng: Rng, x: Array, free: Ints, given: Given, memory: Floats, tuning: bool) -> Value:
        scales, moved = memory[SCALES:], 0
        at_x = math.nan  # the log density, which each element's move leaves for the next
        for k, i in enumerate(free):
            start, held = to_point(get(x, i), rng), (x, i, given)
            height = at_x + log_jacobian(start) if math.isfinite(at_x) else log_f(start, held)
            end, height = _possible(log_f, held, start, height, rng, None)
            end, height = move(log_f, held, end, height, scales[k], rng, None, tuning)
            at_x = height - log_jacobian(end)
            if end != start and to_value(end) != get(x, i):
                x, moved = put(x, i, to_value(end)), moved + 1
            if tuning:
                scales[k] = tuned(scales[k], end - start, memory[TUNED])
        _count(memory, moved, len(free), tuning)
        return x

    return update


def _all_at_once(
    step: General, line: Line, own: Function, terms: Terms, one_by_one: Function, constrained: bool
) -> Function:
    """The update that moves all the elements of each colour together, for as long as they prove independent."""
    to_point, to_value, log_jacobian = line
    move: Function = step.move
    tuned, room = step.tuned, step.room

    def log_f(points: Floats, held: Held) -> Floats:
        x, free, owners, given, _ = held
        trial, heights = x.ravel().copy(), np.empty(len(free))
        for k in range(len(free)):
            trial[free[k]] = to_value(points[k])
        each = element_densities(own, terms, trial.reshape(x.shape), x, owners, given)
        for k in range(len(free)):
            heights[k] = each[free[k]] + log_jacobian(points[k])
        return heights

    def together(rng: Rng, held: Held, scales: Floats, sweeps: float, tuning: bool) -> Array:
        x, free = held[:2]
        new, starts, size = x.ravel().copy(), np.empty(len(free)), len(free)
        for k in range(size):
            starts[k] = to_point(new[free[k]], rng)
        ends, heights = _possible(log_f, held, starts, log_f(starts, held), rng, size)
        ends, heights = move(log_f, held, ends, heights, scales, rng, size, tuning)
        for k, i in enumerate(free):
            if ends[k] != starts[k]:
                new[i] = to_value(ends[k])
            if tuning:
                scales[k] = tuned(scales[k], ends[k] - starts[k], sweeps)
        return new.reshape(x.shape)

    def update(
        rng: Rng, x: Array, free: Ints, given: Given, owners: Ints, ends: Ints, memory: Floats, tuning: bool
    ) -> Array:
        if memory[ENTANGLED]:
            return one_by_one(rng, x, free, given, memory, tuning).copy()
        now, due = x.copy(), memory[SWEEPS] < 199 or memory[SWEEPS] % 8 == 7
        for colour in range(len(owners)):
            first, stop = ends[colour], ends[colour + 1]
            held = (
                now,
                free[first:stop],
                owners[colour],
                given,
                memory[SCALES + len(free) :][room * first : room * stop],
            )
            new = together(rng, held, memory[SCALES + first : SCALES + stop], memory[TUNED], tuning)
            # A constraint's term is flat, so whom it involves may show only on the one move that breaks it.
            broken = constrained and np.sum(terms(new, given)) == -math.inf < np.sum(terms(now, given))
            if broken or (due and not owners_hold(terms, now, new, owners[colour], given, rng)):
                memory[ENTANGLED] = 1
                break
            now = new
        _count(memory, int(np.sum(now != x)), len(free), tuning)
        return now

    return update


def _possible[X: (float, Floats)](
    log_f: Function, given: Given, x: X, height: X, rng: Rng, size: int | None
) -> tuple[X, X]:
    """A point and its height as they are; but from an impossible start, search ever wider for a possible one."""
    for attempt in range(200):
        if np.all(height > -math.inf):
            break
        trial = where(height > -math.inf, x, x + math.exp(attempt / 10) * (2 * rng.random(size) - 1))
        found = log_f(trial, given)
        x, height = where(found > height, trial, x), where(found > height, found, height)
    return x, height


def _count(memory: Floats, moved: int, tried: int, tuning: bool) -> None:
    memory[SWEEPS] += 1
    if tuning:
        memory[TUNED] += 1
    else:
        memory[TRIED] += tried
        memory[MOVED] += moved
