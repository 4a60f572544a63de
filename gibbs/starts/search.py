"""The search for starting values.

A few *scouts* set out from different guesses, and follow the sampler's own steps for as long as they climb. Those
that end in a basin of negligible mass are dropped, and the chains start from the rest, as far apart as they lie.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gibbs.distributions.modified import Bounded
from gibbs.engine.plan import Plan
from gibbs.engine.run import progress_bar
from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.fields import as_data
from gibbs.model.state import State
from gibbs.starts import curves
from gibbs.starts.basins import Trail, rivals, summed_out
from gibbs.starts.climbing import BUDGET, Climber
from gibbs.starts.failures import impossible, is_bad_luck, most_telling
from gibbs.starts.guesses import FEW
from gibbs.starts.hierarchy import effects_and_spreads
from gibbs.starts.pooling import curved_effects, pooled
from gibbs.starts.propriety import refuse_improper
from gibbs.steps.general import General
from gibbs.steps.slice import Slice
from gibbs.types import Rng, Values

PATIENCE = 3e6  # microseconds, for finding any possible state


class Recipe(NamedTuple):
    """How a scout sets out: its style of guess, and how widely random effects may roam at first."""

    style: str
    width: str = ""  # "data", "link" (a few units) or "vast"; with none, it just follows the steps
    pooled: bool = False  # whether one curve is first fitted to all the groups


RECIPES = [Recipe("zero", "data"), Recipe("data", "data"), Recipe("narrow"), Recipe("zero", "link")]
RECIPES += [Recipe("prior"), Recipe("data"), Recipe("narrow", "vast"), Recipe("prior", "data")]


class Search(Climber):
    """Finds where chains may start. The `given` values stay as they are."""

    def __init__(self, plan: Plan, rng: Rng, given: Values) -> None:
        super().__init__(plan, rng, given)
        self.given = given
        self.general = {
            name for update in plan.updates if isinstance(update.step, General) for name in update.variables
        }
        self.problems: list[GibbsError] = []

    def starts(self, progress: bool | None, thorough: bool, recipes: Sequence[Recipe] = ()) -> list[Values]:
        """States for the chains to take in turn. Unless `thorough`, it is the first that works."""
        trails: list[Trail] = []
        recipes = recipes or (self._recipes() if thorough and self.free else RECIPES[2:3])
        with np.errstate(all="ignore"), progress_bar(len(recipes), progress and None, "scouts", "Starting") as bar:
            for tried in range(300):
                enough = len(trails) >= len(recipes) or (
                    len(trails) >= 2 and self.spent > BUDGET * (2 if len(trails) < 4 else 1)
                )
                if (
                    enough
                    or (tried >= 4 and self.spent > PATIENCE)
                    or (tried >= 2 * len(RECIPES) and self._is_faulty())
                ):
                    break
                recipe = recipes[tried] if tried < len(recipes) else RECIPES[tried % len(RECIPES)]
                try:
                    trails.append(self._scout(recipe, thorough and bool(self.free)))
                    bar.update()
                except GibbsError as problem:
                    self.problems.append(problem)
            if not trails:
                raise most_telling(self.problems, bool(self.given))
            gone, trails = summed_out(self.plan, self.free, trails) if trails[1:] else (set(), trails)
            found = rivals(trails, {n: self.guesser.scale(n) for n in self.free if n not in gone}, self._centred)
            refuse_improper(self.graph, found[0])
        return [{name: values[name] for name in self.graph.unknowns} for values in found]

    def out_of_the_tail(self, start: Values) -> Values:
        """A start; or, if it is too far out for steps that learn the posterior's shape, where plain ones lead."""
        values, far = self.graph.state(start), 50 + 2 * self.graph.size_of(self.free)
        self.memory, heights = self.plan.fresh_memory(), [self._height(values)]
        with np.errstate(all="ignore"), contextlib.suppress(GibbsError):
            values = self._sweep(values, [name for name in self.shapers if self.guesser.scale(name).bounded])
            for _ in range(self.most_sweeps):
                values = self._sweep(values, set(self.free) - set(self.flat_gaps))
                heights.append(self._height(values))
                if not heights[-1] > heights[-2] + far / 20:  # the burn-in can do the rest
                    break
            if heights[-1] > heights[0] + far:
                return {name: values[name] for name in self.graph.unknowns}
        return start

    def _centred(self, values: State) -> Values:
        """The values, with each real random effect less its prior mean."""
        real = [name for name in self.hierarchy[0] if not self.guesser.scale(name).bounded]
        laws = {name: self.graph.distribution(name, values) for name in real}
        laws |= {
            name: law.base for name, law in laws.items() if isinstance(law, Bounded)
        }  # its own mean is an integral
        means = {name: np.nan_to_num(getattr(law, "mean", 0.0)) for name, law in laws.items()}
        return {name: values[name] - means.get(name, 0) for name in self.free}

    def _recipes(self) -> list[Recipe]:
        if self.skips_effects:
            return RECIPES[:2]
        may_be_a_curve = self.guesser.covariates and self.general.intersection(self.shapers)
        first = [Recipe("narrow", "link", pooled=True)] * (2 if self.curved_effects else 0)
        return first + RECIPES + [Recipe("curve")] * (2 if may_be_a_curve else 0)

    def _scout(self, recipe: Recipe, climbing: bool) -> Trail:
        """One scout's last few states."""
        self.memory = self.plan.fresh_memory()
        self.spent += self.density_cost
        values = self._make_possible(self.guesser.state(recipe.style, self.given))
        if not climbing or self._height(values) == -math.inf:
            return self._try_out(values)
        free = self.free
        if recipe.style == "data":  # labels follow the guess, before it can follow them
            values = self._sweep(values, [name for name in free if np.asarray(values[name]).dtype.kind == "i"])
        if recipe.style == "curve":
            values = self._fit_curve(values)
        if recipe.pooled:
            values = self._climb(self._pool(values), set(free) - self.hierarchy[1], leaping=False)[-1][0]
            values = self._climb(self._widen(values, recipe.width), set(free) - self.hierarchy[1], leaping=False)[-1][0]
            return self._climb(values, free, leaping=False)
        if recipe.width:
            # Spreads first fit the guess. Then the rest fit the data, before the effects can take their place.
            effects, spreads = self.hierarchy
            scales = [name for name in free if self.guesser.scale(name).bounded and name not in effects]
            values = self._sweep(values, set(scales) - spreads, leaping=True)
            if spreads:
                values = self._climb(values, set(free) - effects - spreads, brief=True)[-1][0]
                values = self._climb(self._widen(values, recipe.width), set(free) - spreads)[-1][0]
            if self.skips_effects:
                free = [name for name in free if name not in spreads]
        trail = self._climb(values, free, leaping=bool(recipe.width))
        return trail if len(trail) > 1 else self._try_out(values)

    def _fit_curve(self, values: State) -> State:
        """Find a curve's shape before a conditional can stretch its height to make up for a bad one."""
        guesser, cost = self.guesser, 50 * sum(np.size(values[name]) for name in self.shapers) * self.density_cost
        bounded = {name for name in self.shapers if guesser.scale(name).bounded}
        names = sorted(self.rng.permutation(self.shapers).tolist(), key=lambda name: name not in self.general)
        fits, noise = [], bounded - self.general
        for attempt in range(int(np.clip(BUDGET / 4 / cost, 1, 8))):  # all but the first take the variables for logs
            self.spent += cost
            choices = curves.units(guesser, logs=attempt > 0)
            with contextlib.suppress(GibbsError):
                guess = self._sweep(curves.by_chance(guesser, values, names, choices) if attempt else values, noise)
                guess = curves.match_units(guesser, guess, names, choices)
                fits.append(self._sweep(guess, bounded if attempt else noise, leaping=attempt > 0))
        best = sorted(fits, key=self._height)[-3:]
        polished = [curves.polish(guesser, fit, names, self._height) for fit in best] if fits[1:] else best
        return max(polished, key=self._height, default=values)

    def _make_possible(self, values: State) -> State:
        """Meet any constraints: by the steps that don't need the joint's density, or else by guessing."""
        if self._height(values) > -math.inf:
            return values
        broken = self.guesser.broken(values).keys()
        involved = [name for name in self.free if not broken.isdisjoint(self.guesser.entries(name))]
        with contextlib.suppress(GibbsError):  # a step may well fail at an impossible state
            values = self._sweep(values, set(involved) - self.general)
        if self._height(values) > -math.inf:
            return values
        self.spent += 50 * len(involved) * self.density_cost
        return self.guesser.satisfy(values, self.given)

    def _try_out(self, start: State) -> Trail:
        """A state as it stands, if a few sweeps from it, which also move what was given, reach a possible one."""
        values, names = start, set(self.graph.unknowns)
        if self._height(start) == -math.inf:  # a general step is slow to find its way from there
            names -= self.general - set(self.given)
        for _ in range(3):
            values = self._sweep(values, names)
            if (height := self._height(values)) > -math.inf:
                return [(start if self.given else values, height)]
        raise impossible(self.graph, values)

    def _pool(self, values: State) -> State:
        """Go to a pooled fit, with spreads so small that the effects can only move together."""
        values = values | next(self.pooled_fits)
        for name in self.curved_effects:
            mean = self.graph.distribution(name, values).mean
            values = values | {name: as_data(mean + 1e-3 * self.rng.standard_normal(np.shape(values[name])))}
        for sweep in range(3):
            values = self._sweep(values, self.hierarchy[1], leaping=sweep == 0)
        return values

    @cached_property
    def pooled_fits(self) -> Iterator[Values]:
        """The starts of a model with no effects, in turn."""
        graph = pooled(self.graph, self.curved_effects)
        moving = [name for name in graph.unknowns if name in self.free and name not in self.hierarchy[1]]
        held = {name: self.given.get(name, graph.drawn[name]) for name in graph.unknowns if name not in moving}
        search = Search(Plan.of(graph, [Slice(name) for name in moving]), self.rng, held)
        return itertools.cycle(search.starts(False, True, [Recipe("narrow"), *[Recipe("curve")] * 4]))

    @cached_property
    def curved_effects(self) -> list[str]:
        """Those that the user hasn't given."""
        return [name for name in curved_effects(self.plan, self.hierarchy[0]) if name in self.free]

    def _widen(self, values: State, width: str) -> State:
        """Fit the spreads to effects that are widely scattered, so that the real ones are free to follow the data."""
        effects, spreads = self.hierarchy
        scattered, size = values, self.guesser.size
        for name in (name for name in self.free if name in effects):
            scale, noise = self.guesser.scale(name), self.rng.standard_normal(np.shape(values[name]))
            reach = 2 if scale.bounded else {"link": 3, "data": 10 * size, "vast": 1e4 * (size + 1)}[width]
            scattered = scattered | {name: as_data(scale.from_line(scale.to_line(values[name]) + reach * noise))}
        for sweep in range(3):
            scattered = self._sweep(scattered, spreads, leaping=sweep == 0)
        widened = values | {name: scattered[name] for name in spreads}
        return widened if self._height(widened) > -math.inf else values

    @cached_property
    def hierarchy(self) -> tuple[set[str], set[str]]:
        """The random effects, and their spreads."""
        for _ in range(20):
            with contextlib.suppress(*BAD_LUCK):
                return effects_and_spreads(self.graph, self.free, self.guesser.state("narrow", self.given))
        return set(), set()

    @cached_property
    def shapers(self) -> list[str]:
        """The unknowns that may shape a curve: real, short, and read by a likelihood."""
        graph, likelihoods = self.graph, {*self.graph.observed, *self.graph.factors}
        examples = {name: np.asarray(graph.example[name]) for name in self.free if name not in graph.missing}
        short = [name for name, x in examples.items() if x.dtype.kind == "f" and x.size <= FEW]
        return [name for name in short if likelihoods.intersection(graph.children(name))]

    @cached_property
    def skips_effects(self) -> bool:
        """Whether some effects can only leap. Their basins' volumes are then unknown, so their spreads stay wide."""
        skipped = set(self.free) - {name for update in self.costs for name in update.variables}
        return bool(skipped and skipped & self.hierarchy[0])

    def _is_faulty(self) -> bool:
        """Whether something has failed in a way that other values are unlikely to avoid."""
        return not all(map(is_bad_luck, self.problems))
