"""`Slice` and `Metropolis`: steps that need only the joint."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from gibbs.distributions import Dirichlet, Multinomial, Wishart
from gibbs.errors import GibbsError
from gibbs.model.density import conditional_density, conditional_terms
from gibbs.model.fields import read_only
from gibbs.model.formula import Formula, contents, reference
from gibbs.model.graph import Graph
from gibbs.sampling.independence import element_densities, find_owners, independence_test, owners_key
from gibbs.sampling.lines import Line, line_for
from gibbs.sampling.missing import gap_positions
from gibbs.sampling.moves import Densities, Mover, Rng, metropolis_move, slice_move
from gibbs.sampling.steps import NamedStep, Update

# A step's memory: these counters, then one scale for each element.
TUNED, SWEEPS, TRIED, MOVED, ENTANGLED, SCALES = range(6)


class General(NamedStep):
    """A step that moves each element along a line: see `lines.py`. A tuple of names updates each in turn."""

    mover: ClassVar[Callable[[Densities], Mover]]
    evaluations: ClassVar[int]  # of the density in a typical move

    def split(self) -> list["General"]:
        """One step for each name."""
        return [type(self)(name) for name in self.variables]

    def bind(self, graph: Graph) -> Update:
        (name,) = self.variables
        terms = conditional_terms(graph, name, [name, *graph.children(name)])
        prior, example = graph.evaluate(name, graph.example), np.asarray(graph.example[name])
        if isinstance(prior, Dirichlet | Multinomial | Wishart):
            raise GibbsError(
                f"{self} can't update `{name}`: the elements of a {type(prior).__name__} can't move one at a "
                "time. Write its conditional, or build it from unconstrained variables."
            )
        line = line_for(prior.discrete, *graph.fixed_support(name))

        free, owners = f"<elements of {name}>", owners_key(name)
        gaps = graph.data[gap_positions(graph, name)] if name in graph.missing else None
        graph.data[free] = read_only(np.arange(example.size)) if gaps is None else gaps
        count = len(graph.data[free])
        if owners not in graph.data:
            found = find_owners(graph, name, terms) if count > 1 else None
            graph.data[owners] = found if found is not None else read_only(np.zeros(0, int))
        found = graph.data[owners] if len(graph.data[owners]) else None

        density = conditional_density(graph, name, by_pairs=found is None)
        one = (_one_at_a_time if example.ndim else _one_number)(line, density.function)
        if found is None:
            update = _sweep(line, type(self).mover, one, None)
        else:
            own = conditional_terms(graph, name, [name]).function
            densities = _all_at_once(line, one, element_densities(own, terms.function))
            update = _sweep(line, type(self).mover, densities, independence_test(terms.function))
        groups = count if found is None else 1
        return Update(
            update if example.ndim else _of_a_number(update),
            ("rng", name, free, owners, Formula(reference, (density.reads,))),
            memory=np.concatenate([np.zeros(SCALES), np.ones(count)]),
            acceptance=lambda memory: memory[MOVED] / memory[TRIED] if memory[TRIED] else math.nan,
            cost=self.evaluations * (60 * groups + 2 * count),
        )


class Slice(General):
    """Update a variable by slice sampling from the joint. Its width is tuned during burn-in, never after."""

    mover = slice_move
    evaluations = 6


class Metropolis(General):
    """Update a variable by random-walk Metropolis from the joint. It is tuned during burn-in, never after."""

    mover = metropolis_move
    evaluations = 2


def _one_number(line: Line, total: Callable[..., Any]) -> Densities:
    _, to_value, jacobian = line

    def densities(points: Any, out: Any, job: Any) -> None:
        out[0] = total(to_value(points[0]), contents(job)[3]) + jacobian(points[0])

    return densities


def _one_at_a_time(line: Line, total: Callable[..., Any]) -> Densities:
    _, to_value, jacobian = line

    def densities(points: Any, out: Any, job: Any) -> None:
        value, active, _, given = contents(job)
        flat = value.ravel()
        saved, flat[active[0]] = flat[active[0]], to_value(points[0])
        out[0] = total(value, given) + jacobian(points[0])
        flat[active[0]] = saved

    return densities


def _all_at_once(line: Line, one: Densities, each: Callable[..., Any]) -> Densities:
    _, to_value, jacobian = line

    def densities(points: Any, out: Any, job: Any) -> None:
        value, active, owners, given = contents(job)
        if len(active) == 1:
            one(points, out, job)
            return
        trial = value.copy()
        flat = trial.ravel()
        for i in range(len(active)):
            flat[active[i]] = to_value(points[i])
        sums = each(trial, value, owners, given)
        for i in range(len(active)):
            out[i] = sums[active[i]] + jacobian(points[i])

    return densities


def _sweep(
    line: Line, mover: Callable[[Densities], Mover], densities: Densities, independent: Callable[..., bool] | None
) -> Callable[..., Any]:
    """The update of a whole array: all its elements at once while they are independent, else one by one."""
    to_point, to_value, jacobian = line
    move = mover(densities)
    holds = independent or (lambda rng, old, new, owners, given: True)
    may_join = independent is not None

    def update(rng: Rng, old: Any, free: Any, owners: Any, given: Any, memory: Any, tuning: bool) -> Any:
        value = old.copy()
        flat = value.ravel()
        together = may_join and not memory[ENTANGLED]
        size = len(free) if together else 1
        room = np.empty((3, size))
        points, new, heights = room[0], room[1], room[2]
        current = math.nan  # the log density, which one element's move leaves for the next
        for first in range(0, len(free), size):
            active = free[first : first + size]
            for i in range(size):
                points[i] = to_point(flat[active[i]], rng)
            scales = memory[SCALES + first : SCALES + first + size]
            job = reference((value, active, owners, given))
            if math.isfinite(current):
                heights[0] = current + jacobian(points[0])
            else:
                densities(points, heights, job)
            move(rng, points, new, heights, scales, memory[TUNED] if tuning else -1.0, job)
            current = heights[0] - jacobian(new[0])
            for i in range(size):
                moved = new[i] != points[i] and to_value(new[i]) != flat[active[i]]
                if moved:
                    flat[active[i]] = to_value(new[i])
                if not tuning:
                    memory[TRIED] += 1
                    memory[MOVED] += moved
        memory[TUNED] += tuning
        memory[SWEEPS] += 1
        due = memory[SWEEPS] < 200 or memory[SWEEPS] % 8 == 0
        if together and due and not holds(rng, old, value, owners, given):
            memory[ENTANGLED] = 1
            return old.copy()
        return value

    return update


def _of_a_number(update: Callable[..., Any]) -> Callable[..., Any]:
    """A number moves as an array of one element."""

    def of_a_number(rng: Rng, old: Any, free: Any, owners: Any, given: Any, memory: Any, tuning: bool) -> Any:
        return update(rng, np.full(1, old), free, owners, given, memory, tuning)[0]

    return of_a_number
