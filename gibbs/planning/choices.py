"""Choosing steps from the joint alone: correlated variables move together, and the rest by their own conditionals.

The joint's structure says which moves are possible. Where a plainer sweep might do, a short trial of it decides.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gibbs.derivation.collapse import Collapse, can_integrate
from gibbs.derivation.derive import ClosedForm, Deriver
from gibbs.derivation.sequences import WHY
from gibbs.derivation.sift import Sift, untied
from gibbs.distributions import Bernoulli, Beta, Wishart
from gibbs.engine.update import Step
from gibbs.errors import GibbsError
from gibbs.model.graph import Graph
from gibbs.model.support import is_certain, is_whole
from gibbs.planning.predictors import MOST_IN_A_BLOCK, Names, effects_in, is_small, is_wide, linear_sets, sequence_sets
from gibbs.planning.ties import Ties
from gibbs.planning.trial import Trial
from gibbs.steps.block import Block
from gibbs.steps.carry import Carry
from gibbs.steps.collapsing import idle, ignoring, leaves_below
from gibbs.steps.enumerate import Enumerate
from gibbs.steps.hop import Hop
from gibbs.steps.impute import Impute
from gibbs.steps.independence import find_colouring
from gibbs.steps.linear import NoLinearModel, nearly_linear_model
from gibbs.steps.newton import Newton
from gibbs.steps.slice import Slice
from gibbs.steps.smoother import Smoother
from gibbs.steps.stretch import Stretch

MANY_TERMS = 50  # then a lone number goes as a Block, which evaluates them less often than Slice does
FEW_NUMBERS = 12  # then a Block mixes about as well as Newton
FEW_ELEMENTS = 5  # then the slowest of them costs Slice little more than the rest
FEW_GROUPS = 20  # then a spread may have mass near zero that a short trial doesn't visit


class Choice(NamedTuple):
    """A step of the plan, and why it is there."""

    step: Step
    why: str


class Extra(NamedTuple):
    """A step that is added only if one of the variables that it helps has an autocorrelation above the limit."""

    choice: Choice
    helps: Names
    limit: float


def to_plan(graph: Graph) -> list[str]:
    """The unknowns that need a step: all but missing data that nothing depends on."""
    return [name for name in graph.unknowns if name not in graph.missing or not graph.is_leaf(name)]


def listing(names: Iterable[str]) -> str:
    """Names, for a sentence."""
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


class Planner:
    """Plans the updates of one model's variables."""

    def __init__(self, graph: Graph, in_order: bool = True) -> None:
        self.in_order = in_order  # in a random scan, nothing comes last
        self.graph, self.deriver, self.ties, self.trial = graph, Deriver(graph), Ties(graph), Trial(graph)
        self._alone: dict[str, Step] = {}
        self._inner: dict[Names, Planner] = {}

    def plan(self, names: Sequence[str]) -> list[Choice]:
        """The steps that update just these variables. Those that no data depend on come last, and slow no other."""
        self.deriver.require(names)
        last = idle(self.graph, names) if self.in_order and len(names) > 1 else ()
        rest = [name for name in names if name not in last]
        choices = [Choice(ignoring(step, last), why) for step, why in self.without(last)._plan(rest)]
        why = "no data depend on it, so the steps above integrate it out, and it is drawn from its own entry"
        return choices + [Choice(ignoring(Impute(name), last[i + 1 :]), why) for i, name in enumerate(last)]

    def without(self, names: Names) -> Planner:
        """The planner of the joint with these integrated out."""
        if names and names not in self._inner:
            self._inner[names] = Planner(self.graph.without(names))
        return self._inner.get(names, self)

    def _plan(self, names: Sequence[str]) -> list[Choice]:
        graph = self.graph
        continuous = [n for n in names if not (graph.distribution(n).discrete or graph.is_leaf(n))]
        real = [n for n in continuous if not (n in graph.missing or n in graph.sequences or is_certain(graph, n))]
        sequences = sequence_sets(graph, self.ties, (name for name in continuous if name in graph.sequences))
        small = [name for name in real if is_small(graph, name)]
        groups = self.ties.groups((name for name in real if is_wide(graph, name)), with_effects=True)
        tied = [group for group in groups if group[1:] or not self._is_closed(group[0])]
        sets = [part for group in tied for part in linear_sets(graph, self.ties, group)]
        blocks = [group for group in self.ties.groups(small) if self._needs_a_block(group, sets)]
        sets = [one for one in sets if graph.size_of(one) > 1 and not any(set(one) <= set(b) for b in blocks)]

        together = [self._block(group) for group in blocks]
        together += [self._newton(one) for one in sets if one[1:] or not self._is_closed(one[0])]
        together += [self._newton(one) for one in sequences if one[1:]]
        extras = [*self._backups(sets, small), *self._carries(sets, sequences, real, small), *self._stretches(real)]
        towed = {name for extra in extras for name in extra.choice.step.variables}
        extras += self._collapses([name for name in real if name not in towed], small)
        return self._in_order(names, self._worth_having(names, together, extras))

    def _worth_having(self, names: Sequence[str], together: list[Choice], extras: list[Extra]) -> list[Choice]:
        """The joint steps, less those that a trial shows to be needless, and with the extras that it calls for."""
        optional = [choice for choice in together if all(map(self._is_closed, choice.step.variables))]
        slowness = self._trial(names, together) if optional or any(extra.limit > 0 for extra in extras) else {}
        if optional:  # closed forms cost far less, so they win if they mix
            plain = self._trial(names, [choice for choice in together if choice not in optional])
            needless = [choice for choice in optional if max(plain[name] for name in choice.step.variables) < 0.6]
            together = [choice for choice in together if choice not in needless]
        for choice, helps, limit in extras:
            if max(slowness.get(name, 1) for name in helps) > limit:
                together = [other for other in together if not self._replaces(choice.step, other.step)] + [choice]
        return together

    def alone(self, name: str) -> Step:
        """The step for a variable by itself."""
        if name not in self._alone:
            step = self.deriver.step(name)
            needs_a_block = is_whole(self.graph, name) and name not in self.graph.missing
            needs_a_block &= not self.graph.distribution(name).discrete
            self._alone[name] = Block(name) if isinstance(step, Slice) and needs_a_block else step
        return self._alone[name]

    def _in_order(self, names: Sequence[str], together: list[Choice]) -> list[Choice]:
        """These steps, each at its first variable, and one for each variable that they don't update in full."""
        choices: list[Choice] = []
        for name in names:
            if any(name in leaves_below(self.graph, choice.step) for choice in choices):
                continue
            own = [choice for choice in together if name in choice.step.variables]
            own += [] if any(name in self._updated_by(choice.step) for choice in own) else [self._one(name)]
            choices += [choice for choice in own if choice not in choices]
        return choices

    def _updated_by(self, step: Step) -> Collection[str]:
        """The variables that need no other step."""
        if isinstance(step, Carry):
            whole = step.model(self.graph).is_whole
            moved = step.variables if step.is_exact(self.graph) else step.leaders if whole else ()
            # A covariance matrix is far from the normal that a Block fits, so its closed form is worth having too.
            return [n for n in moved if not (isinstance(self.graph.distribution(n), Wishart) and self._is_closed(n))]
        return () if isinstance(step, Stretch) else step.variables

    def _replaces(self, step: Step, other: Step) -> bool:
        moved = {*self._updated_by(step)}
        if isinstance(step, Block):
            return isinstance(other, Block) and set(other.variables) <= moved
        return set(other.variables) <= (set(step.variables) if moved and isinstance(other, Block) else moved)

    def _trial(self, names: Sequence[str], together: list[Choice]) -> dict[str, float]:
        """Each variable's autocorrelation under a plan. Among a user's own steps there is no trial, so it is 1."""
        graph, found = self.graph, dict.fromkeys(names, 1.0)
        if set(names) >= set(to_plan(graph)):
            steps = [choice.step for choice in self._in_order(names, together)]
            found |= self.trial.autocorrelations(steps + [Impute(name) for name in graph.missing if name not in names])
        return found

    def _one(self, name: str) -> Choice:
        step, graph = self.alone(name), self.graph
        if isinstance(step, ClosedForm):
            return Choice(step, f"its full conditional is {step.found.derived.family}")
        if name in graph.sequences:
            return Choice(step, WHY[type(step)])
        is_number = isinstance(graph.example[name], float) and name not in graph.missing
        terms = sum(math.prod(_shape_of(graph, child)) for child in graph.children(name))
        step = Block(name) if isinstance(step, Slice) and is_number and terms >= MANY_TERMS else step
        if (
            isinstance(step, Slice)
            and np.sum(graph.missing.get(name, graph.size_of([name]))) > FEW_ELEMENTS
            and find_colouring(graph, name)
        ):
            return Choice(Hop(name), "its elements have no closed form, but are independent, so they jump at once")
        if isinstance(step, Enumerate) and (found := untied(graph, name))[1]:
            return Choice(Sift(name), f"it has a closed form but for {listing(found[0])}, which sifts the draws")
        if isinstance(step, Enumerate):
            return Choice(step, "each element has few values, which are weighed")
        if Beta in (type(graph.distribution(c)) for c in graph.children(name)) and self.deriver.find(name).formula:
            return Choice(step, "its closed form doesn't allow for a beta child that rounds to 1")
        return Choice(step, "its full conditional has no closed form")

    def _is_closed(self, name: str) -> bool:
        return not isinstance(self.alone(name), Slice | Block)

    def _needs_a_block(self, group: Names, sets: list[Names]) -> bool:
        if not 1 < self.graph.size_of(group) <= MOST_IN_A_BLOCK or any(set(group) <= set(one) for one in sets):
            return False
        return not all(map(self._is_closed, group))

    def _block(self, group: Names) -> Choice:
        awkward = listing(name for name in group if not self._is_closed(name))
        shared = "they shape the same terms" if group[1:] else "its elements move together"
        return Choice(Block(group), f"{shared}, with no closed form for {awkward}; the burn-in learns the covariance")

    def _newton(self, names: Names) -> Choice:
        model = nearly_linear_model(self.graph, names)
        if model.band:
            return Choice(Smoother(names), WHY[Smoother])
        why = f"{'they enter' if names[1:] else 'it enters'} one {'curve' if model.rows.bent else 'linear predictor'}"
        why += ", so the draw is an exact normal one" if model.is_normal else ", so a Newton step makes the proposal"
        if (effects := effects_in(model.chains)) and len(model.levels) > 1:
            why += f"; the fixed effects move against {listing(effects)}"
        return Choice(Newton(names), why)

    def _carries(self, sets: list[Names], sequences: list[Names], real: list[str], small: list[str]) -> Iterator[Extra]:
        """One for each chain of effects, and for each sequence."""
        graph, is_effect = self.graph, self.ties.is_effect
        bands = [one for one in sets if nearly_linear_model(graph, one).band]
        chains = [chain for one in sets if one not in bands for chain in nearly_linear_model(graph, one).chains]
        towed = [tuple(n for n in real if any(n in level.names for level in chain)) for chain in chains]
        towed = [
            one for one, chain in zip(towed, chains, strict=True) if effects_in([chain]) or any(map(is_effect, one))
        ]
        linear = {name for one in sets for name in one}
        towed += [(name,) for name in real if name not in linear and is_wide(graph, name) and is_effect(name)]
        latent = [one for one in sequences if np.mean(graph.missing.get(one[0], 1)) > 1 / 3]
        for effects in towed + bands + latent:
            step = Carry("any", effects=effects)
            try:
                model = step.model(graph)
            except NoLinearModel:
                continue
            behind = {parent for node in model.nodes for parent in graph.parents_of(node)}
            skipped = linear if len(model.nodes) > len(effects) and not model.band else set()
            leaders = tuple(name for name in small if name in behind and name not in (*effects, *skipped))
            fixed = tuple(name for name in real if name in leaders or (name in behind & linear and not is_effect(name)))
            if model.band and graph.size_of(fixed) <= MOST_IN_A_BLOCK and set(fixed).isdisjoint(effects):
                leaders = fixed  # a level is confounded with its seasons, say
            if 0 < graph.size_of(leaders) <= MOST_IN_A_BLOCK and (len(model.chains) == 1 or model.band):
                pinned = listing(effects_in(model.chains) or [*filter(is_effect, effects)] or effects)
                why = f"{listing(leaders)} can't go far while {pinned} stay put, so these follow"
                fewest = min((level.groups for level in model.chains[0] if level.groups > 1), default=1)
                is_cheap = step.is_exact(graph) and all(map(self._is_closed, leaders))  # the sweep without it, that is
                limit = -1 if model.band else 0.3 if fewest < FEW_GROUPS else 0.8 if is_cheap else 0.65
                yield Extra(Choice(Carry(leaders, effects=effects), why), leaders, limit)

    def _collapses(self, real: list[str], small: list[str]) -> Iterator[Extra]:
        """One for each conjugate array of rates or chances whose hyperparameters need a general step anyway."""
        graph = self.graph
        for name in (name for name in real if graph.size_of([name]) > 1):
            leaders, step = tuple(n for n in small if n in graph.parents_of(name)), self.alone(name)
            awkward = not all(map(self._is_closed, leaders)) and graph.size_of(leaders) <= MOST_IN_A_BLOCK
            if awkward and isinstance(step, ClosedForm) and can_integrate(graph, step, leaders):
                why = f"{listing(leaders)} can't go far while `{name}` stays put, so it is integrated out"
                yield Extra(Choice(Collapse(leaders, over=name), why), leaders, 0.7)

    def _backups(self, sets: list[Names], small: list[str]) -> Iterator[Extra]:
        """A Block for a few coefficients whose conditional may be far from the normal that Newton proposes."""
        for one in (one for one in sets if not nearly_linear_model(self.graph, one).is_normal):
            beside = {
                parent for name in one for child in self.graph.children(name) for parent in self.graph.parents_of(child)
            }
            names = tuple(name for name in small if name in one or (name in beside and not self._is_closed(name)))
            if set(one) <= set(names) and self.graph.size_of(names) <= FEW_NUMBERS:
                why = "they may be far from normal, so the burn-in learns their covariance too"
                # If some of the rest need a general step anyway, this one costs no more.
                yield Extra(Choice(Block(names), why), one, -1 if len(names) > len(one) else 0.45)

    def _stretches(self, real: list[str]) -> Iterator[Extra]:
        """One for any latent data, of which a constraint shows only the order."""
        graph = self.graph
        for node in (n for n in graph.observed if n in graph.nodes and n not in graph.missing):
            inside = [name for name in real if name in graph.parents_of(node) and is_wide(graph, name)]
            located = {parent for name in inside for parent in self.ties.sides(name)[0]}
            leaders = tuple(name for name in real if name in located or (name in inside and is_small(graph, name)))
            if inside and leaders and set(inside) - set(leaders) and _sees_only_order(graph, node, inside):
                scaled = tuple(name for name in real if name in (*inside, *leaders))
                why = f"`{node}` is the same when all these are scaled together"
                yield Extra(Choice(Stretch(scaled), why), leaders, 0.85)


def _shape_of(graph: Graph, node: str) -> tuple[int, ...]:
    return graph.distribution(node).draw_shape if node in graph.factors else np.shape(graph.example[node])


def _sees_only_order(graph: Graph, node: str, names: list[str]) -> bool:
    try:
        laws = [graph.distribution(node, graph.example | {n: c * graph.example[n] for n in names}) for c in (1, 0.1, 9)]
    except GibbsError:
        return False
    chances = [d.p if isinstance(d, Bernoulli) else np.nan for d in laws]
    return all(np.isin(p, (0, 1)).all() and np.array_equal(p, chances[0]) for p in chances)
