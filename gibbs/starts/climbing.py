"""How a scout climbs: by those of the sampler's steps that it can afford, with a count of what they cost."""

import dataclasses
import math
from collections.abc import Collection
from functools import cached_property

import numpy as np

from gibbs.distributions.frozen import Frozen
from gibbs.engine.plan import Plan, python_cost
from gibbs.engine.update import Update
from gibbs.errors import BAD_LUCK
from gibbs.model.density import log_density
from gibbs.model.state import State
from gibbs.starts.basins import WINDOW, Trail
from gibbs.starts.guesses import Guesser
from gibbs.steps.forward_backward import ForwardBackward
from gibbs.steps.general import General, GeneralUpdate
from gibbs.steps.named import JointStep
from gibbs.steps.slice import Slice
from gibbs.steps.smoother import Smoother
from gibbs.types import Rng, Values

# Costs are microseconds, judged by sizes and never by the clock, so that a seed always gives the same starts.
BUDGET = 1e6  # after this, no scouts set out beyond the first four; after twice this, beyond two
WHOLE = ForwardBackward, Smoother  # these can jump anywhere, as a conditional can
MOST_SLICED = 5000  # elements of a sequence, beyond which Metropolis gets no stand-in
MOST_ENTANGLED = 60  # a general step costs the square of this many dependent elements, so scouts skip a longer one


class Climber:
    """Moves the unknowns that are not `given`."""

    def __init__(self, plan: Plan, rng: Rng, given: Values) -> None:
        self.plan, self.graph, self.rng = plan, plan.graph, rng
        coloured = {u.variables[0]: u.colouring for u in plan.updates if isinstance(u, GeneralUpdate) and u.colouring}
        owners = {name: one.owners[0] for name, one in coloured.items() if len(one.owners) == 1}
        self.guesser = Guesser(plan.graph, rng, owners)
        self.free = [name for name in self.graph.unknowns if name not in given]
        self.memory: Values = {}
        self.spent = 0.0

    def _climb(self, values: State, names: Collection[str], leaping: bool = True, brief: bool = False) -> Trail:
        """Sweep over these variables until the density has stopped rising. Gives the last possible states."""
        trail, best, level = [(values, self._height(values))], -math.inf, 0
        for sweep in range(self.most_sweeps if names else 0):
            values = self._sweep(values, names, leaping and sweep == 0)
            if (height := self._height(values)) > -math.inf:
                trail = [*trail[-WINDOW:], (values, height)]
            best, level = (height, 0) if height > best + 1 else (best, level + 1)
            if level >= (2 if brief else WINDOW):
                break
        return trail

    def _sweep(self, values: State, names: Collection[str], leaping: bool = False) -> State:
        """Run the steps of these variables. A conditional can jump anywhere; `leaping` lets the others do so too."""
        values = self._rein_in(values)
        for update in self.plan.updates:
            moving = [name for name in update.variables if name in names]
            for name in moving if leaping and not (update.conditional or isinstance(update.step, WHOLE)) else ():
                self.spent += 20 * self.density_cost
                values = self.guesser.leap(name, values)
            if isinstance(update.step, JointStep) and not set(update.step.variables) <= set(moving):
                continue  # its variables make room for one another
            if moving and (step := self.stand_ins.get(update, update)) in self.costs:
                self.spent += self.costs[step]
                new = step(values | self.memory, self.rng, True)
                values = values | {name: new[name] for name in moving}
        return values

    def _rein_in(self, values: State) -> State:
        """Keep near the rest any missing data that could lead a scout astray."""
        for name in self.graph.missing:
            if name in self.free and self.graph.is_leaf(name):
                values = self.guesser.among_the_data(name, values)
            elif name in self.flat_gaps and self._height(near := self.guesser.among_the_data(name, values)) > -math.inf:
                values = near
        return values

    @cached_property
    def flat_gaps(self) -> list[str]:
        """The data whose gaps have no distribution but a factor's. They may be forecasts, though they aren't leaves."""
        return [n for n in self.graph.missing if n in self.free and not self.graph.distribution(n).proper]

    @cached_property
    def stand_ins(self) -> dict[Update, Update]:
        """Slice steps in place of Metropolis ones, which take long to find their scale."""
        found: dict[Update, Update] = {}
        for update in self.plan.updates:
            is_long = self.graph.size_of(self.graph.sequences.keys() & update.variables) > MOST_SLICED
            if isinstance(update, GeneralUpdate) and type(update.step) is not Slice and not is_long:
                other = Slice(update.variables).moving(self.graph, update.variables[0], update.colouring)
                found[update] = dataclasses.replace(update, function=other.function, cost=other.cost)
        return found

    @cached_property
    def costs(self) -> dict[Update, float]:
        """The steps that scouts can afford, and the cost of each."""
        values, found = self.graph.example, {}
        for update in (self.stand_ins.get(update, update) for update in self.plan.updates):
            name = update.variables[0]
            entangled = isinstance(update, GeneralUpdate) and update.colouring is None
            count = np.sum(self.graph.missing[name]) if name in self.graph.missing else np.size(values[name])
            if not (entangled and count > MOST_ENTANGLED):
                looks = 15 * (count if entangled else 1) * isinstance(update.step, General)
                found[update] = python_cost(values, [update]) + looks * self.density_cost / 4
        return found

    @cached_property
    def most_sweeps(self) -> int:
        """In one climb."""
        return int(np.clip(BUDGET / 8 / (self.density_cost + sum(self.costs.values())), 5, 300))

    @cached_property
    def density_cost(self) -> float:
        """Of evaluating the joint once."""
        graph = self.graph
        sizes = sum(np.size(graph.example.get(name, 0)) for name in graph.nodes)
        scipys = sum(isinstance(graph.distribution(name), Frozen) for name in graph.unknowns)
        return float(30 * len(graph.nodes) + 0.03 * sizes + 1000 * scipys)

    def _height(self, values: State) -> float:
        """The joint's log density, with the free variables on the real line; -inf unless it is finite."""
        self.spent += self.density_cost
        try:
            height = log_density(self.graph, values)
        except BAD_LUCK:
            return -math.inf
        height += sum(float(np.sum(self.guesser.scale(name).log_jacobian(values[name]))) for name in self.free)
        return height if math.isfinite(height) else -math.inf
