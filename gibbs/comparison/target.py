"""The two densities that are compared: what the joint implies for a step's variables, and what the step says."""

from collections.abc import Collection
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gibbs.comparison.report import NotChecked
from gibbs.comparison.subject import Subject
from gibbs.distributions import Bernoulli, Binomial, Distribution
from gibbs.distributions.frozen import as_distribution
from gibbs.engine.update import Update
from gibbs.errors import element
from gibbs.model.fields import as_data
from gibbs.model.state import State
from gibbs.types import Array, Value


class LogDensity(NamedTuple):
    """A log density, and a bound on its rounding error."""

    value: float
    error: float = 0.0
    blocked_by: str = ""  # the term that is impossible, if one is


def bounded_sum(d: Distribution, x: Value, where: ArrayLike = True) -> LogDensity:
    """The sum of a distribution's terms, with a bound on its rounding error."""
    terms = np.asarray(d.log_density(x))
    error = 0.0
    if isinstance(d, Bernoulli | Binomial):  # 1 - p has few digits when p is near 1
        room = np.asarray(1.0 - d.p)
        error = 1e-14 * float(np.sum((getattr(d, "n", 1) - np.asarray(x)).clip(0) / np.where(room > 0, room, inf)))
    terms = terms if where is True else terms[np.asarray(where)]
    return LogDensity(float(terms.sum()), error + 1e-12 * float(np.abs(terms).sum()))


class Claim:
    """The distribution that a `Conditional` returns at one state. `x` is its variables, in the shape of a draw."""

    def __init__(self, subject: Subject, update: Update, values: State) -> None:
        graph, self.names, self.values = subject.graph, update.variables, values
        assert update.conditional
        self.d: Distribution = as_distribution(update.conditional.at(values))
        name = self.names[0]
        self.mask = graph.missing.get(name) if len(self.names) == 1 and np.ndim(values[name]) else None
        whole = self.mask is not None and self.d.draw_shape[-1:] in ((), self.mask.shape[-1:])
        self.gaps_only = self.mask is not None and not whole
        self.free = self.mask if self.mask is not None and whole else np.ones(self.get(values).shape, bool)

    def get(self, values: State) -> Array:
        """The variables as the distribution sees them."""
        if len(self.names) > 1:
            return np.concatenate([np.ravel(values[name]) for name in self.names])
        x = np.asarray(values[self.names[0]])
        return x[self.mask] if self.gaps_only else x

    def put(self, x: Array) -> State:
        """The state with the variables set to `x`."""
        values, flat, at = {}, np.ravel(x), 0
        for name in self.names:
            new = np.array(self.values[name])
            if self.mask is not None:
                new[self.mask] = flat if self.gaps_only else x[self.mask]
            else:
                new[...], at = flat[at : at + new.size].reshape(new.shape), at + new.size
            values[name] = as_data(new)
        return self.values | values

    def log_density(self, x: Array) -> LogDensity:
        """The claimed log density."""
        return bounded_sum(self.d, x, self.free.any(axis=tuple(range(-self.d.axes, 0))))

    def label(self, index: tuple[int, ...]) -> str:
        """The name of an element, or a row, of `x`."""
        if len(self.names) > 1:
            return f"({', '.join(self.names)})"
        return element(
            self.names[0], np.argwhere(np.asarray(self.mask))[index[0]] if self.gaps_only and index else index
        )


class Target:
    """The joint as a function of one step's variables, with any that it integrates out summed away.

    A variable that nothing depends on drops out. Otherwise p(x) = p(x, w) / p(w | x) for any w, and the later
    steps that redraw w supply p(w | x), once they have passed their own test.
    """

    def __init__(self, subject: Subject, update: Update, trusted: Collection[Update]) -> None:
        self.subject, self.helpers = subject, []
        graph, updates, gone = subject.graph, subject.plan.updates, set(update.integrates_out)
        if all(set(graph.children(name)) <= gone and name not in graph.missing for name in gone):
            self.entries = [name for name in subject.graph.involving(update.variables) if name not in gone]
            return
        self.own = [name for name in update.variables if gone.isdisjoint(graph.parents_of(name))]
        self.entries, waiting = subject.graph.involving([*update.variables, *gone]), set(gone)
        for later in updates[updates.index(update) + 1 :]:
            if waiting & set(later.variables):
                if later not in trusted or not {*later.variables, *later.integrates_out} <= waiting:
                    raise NotChecked(f"Summing out {', '.join(sorted(gone))} needs a verified Conditional for each.")
                self.helpers.append(later)
                waiting -= set(later.variables)

    def __call__(self, values: State) -> LogDensity:
        subject, graph, parts = self.subject, self.subject.graph, []
        for name in self.own if self.helpers else ():  # the helpers never see an impossible value
            if bounded_sum(graph.distribution(name, values), values[name]).value == -inf:
                return LogDensity(-inf, blocked_by=name)
        for helper in self.helpers:
            helper = subject.for_data(helper, values)
            claim = Claim(subject, helper, values)
            values = subject.apply(helper, values)
            part = claim.log_density(claim.get(values))
            parts.append(part._replace(value=-part.value))
        for name in self.entries:
            parts.append(bounded_sum(graph.distribution(name, values), values.get(name, 0.0)))
            if parts[-1].value == -inf:
                return LogDensity(-inf, blocked_by=name)
        return LogDensity(sum(p.value for p in parts), sum(p.error for p in parts))
