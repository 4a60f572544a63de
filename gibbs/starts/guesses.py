"""Guesses at the unknowns: from the prior, from near zero and from the data. No step is needed to make them."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Set

import numpy as np

from gibbs.distributions import Dirichlet, Distribution, Multinomial, Wishart
from gibbs.errors import BAD_LUCK
from gibbs.model import density
from gibbs.model.fields import as_data
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.model.simulation import draw_start
from gibbs.model.state import State
from gibbs.model.transforms import scale_of
from gibbs.steps.independence import by_position
from gibbs.types import Array, Bools, Ints, Rng, Value, Values

IMPOSSIBLE = -1e200  # stands for a term of -inf, so that fewer of them is an improvement
FEW = 12  # elements that depend on one another can still be tried one at a time


class Guesser:
    """Makes guesses, and keeps those that the joint prefers."""

    def __init__(self, graph: Graph, rng: Rng, owners: Mapping[str, Ints | None] | None = None) -> None:
        self.graph, self.rng, self.owners = graph, rng, owners or {}
        self.effort = 0.0  # microseconds so far, judged by sizes
        self.scale = functools.cache(lambda name: scale_of(graph, name))
        self.entries = functools.cache(lambda name: [name, *graph.children(name)])
        data = {n: np.asarray(x) for n, x in graph.data.items() if isinstance(x, np.ndarray | int | float)}
        self.arrays = [1.0 * x for n, x in data.items() if x.dtype.kind in "bif"]
        seen = [1.0 * data[name] for name in graph.observed if name in data] + self.arrays * bool(graph.factors)
        numbers = np.concatenate([x[np.isfinite(x)] for x in [*seen, np.zeros(0)]])
        self.numbers = np.sort(numbers) if numbers.any() else np.ones(1)  # the observations
        self.size = float(np.abs(self.numbers).max())
        given = [x for n, x in data.items() if n in graph.fields and n not in graph.observed and x.dtype.kind in "if"]
        self.covariates = list(filter(len, (1.0 * x[np.isfinite(x) & (x != 0)] for x in given if x.ndim)))

    def state(self, style: str, given: Values) -> State:
        """A guess at every unknown that is not given: "zero", "data", "curve", "narrow" or "prior"."""
        return draw_start(self.graph, self.rng, given, 2, functools.partial(self._guess, style))

    def _guess(self, style: str, prior: Distribution, usual: Value) -> Value:
        """A value in this style; or the `usual` one, from the narrowed prior, where that would be impossible."""
        rng, shape = self.rng, np.shape(usual)
        if style == "prior" and prior.proper and (not prior.discrete or prior.axes == 0):
            new = prior.draw(rng, None if prior.draw_shape == shape else usual)
        elif style in ("narrow", "prior") or prior.discrete or isinstance(prior, Dirichlet | Wishart):
            return usual
        elif style == "zero":  # on the log scale, for a positive number
            noise = rng.standard_normal(shape)
            new = np.where(np.asarray(prior.support[0]) >= 0, np.exp(noise / 3), 1e-12 * noise)
        else:  # a curve's other parameters show only once it is as high as the data
            picks = self._observations(shape) if style == "data" else self.numbers[np.abs(self.numbers).argmax()]
            new = picks * (1 + 1e-9 * rng.standard_normal(shape))
        return where_possible(prior, new, usual)

    def _observations(self, shape: tuple[int, ...]) -> Value:
        """Some at random. A few are chosen far apart, as suits a mixture's means (Arthur and Vassilvitskii 2007)."""
        picks = self.rng.choice(self.numbers, shape)
        for i in range(1, picks.size) if len(shape) == 1 and picks.size <= FEW else ():
            gaps = np.abs(self.numbers[:, None] - picks[:i]).min(axis=1) / self.size + 1e-30
            picks[i] = self.rng.choice(self.numbers, p=gaps**2 / (gaps @ gaps))
        return np.sort(picks) if len(shape) == 1 and picks.size <= FEW else picks  # cut points must be in order

    def among_the_data(self, name: str, values: State) -> State:
        """Replace each imputed entry that lies beyond all the observations by one of them.

        An effect whose data are all missing follows its imputed ones, and they follow it, so neither would come back.
        """
        x, gaps = np.asarray(values[name]), self.graph.missing[name]
        seen = x[~gaps]
        if not seen.size or not np.any(beyond := (x < seen.min()) | (x > seen.max())):
            return values
        new = np.where(beyond, self.rng.choice(seen, x.shape), x)
        with contextlib.suppress(*BAD_LUCK):
            return values | {name: as_data(where_possible(self.graph.distribution(name, values), new, x))}
        return values

    def fit(self, name: str, values: State) -> float:
        """A variable's log likelihood, where its prior allows it. A vague prior's bulk may be far from any fit."""
        prior, *children = (self._terms(values, entry) for entry in self.entries(name))
        return _total(children) if np.all(prior > IMPOSSIBLE) else -np.inf

    def satisfy(self, values: State, fixed: Collection[str] = ()) -> State:
        """Meet the constraints that these values break, element by element, for as long as that makes progress."""
        last = np.inf
        with np.errstate(all="ignore"):
            while 0 < (count := sum((broken := self.broken(values)).values())) < last:
                values = self._in_order(values, fixed, broken.keys()) if last == np.inf else values
                for name in reversed(self.graph.unknowns):  # latent values first
                    if name not in fixed and not broken.keys().isdisjoint(self.entries(name)):
                        values = self.leap(name, values, until_possible=True)
                        broken = self.broken(values)
                last = count
        return values

    def _in_order(self, values: State, fixed: Collection[str], broken: Set[str]) -> State:
        """Sort the short vectors in a broken constraint. Latent values can't fit between cut points until then."""
        for name in (name for name in self.graph.unknowns if name not in (*fixed, *self.graph.missing)):
            x = np.asarray(values[name])
            if x.ndim == 1 and x.size <= FEW and not broken.isdisjoint(self.graph.children(name)):
                trial = values | {name: as_data(np.sort(x))}
                values = trial if self.broken(trial).keys() <= broken else values
        return values

    def broken(self, values: State) -> dict[str, int]:
        """The entries that have terms which are not finite, and how many."""
        counts = {name: int(np.sum(self._terms(values, name) == IMPOSSIBLE)) for name in self.graph.nodes}
        return {name: count for name, count in counts.items() if count}

    def leap(self, name: str, values: State, until_possible: bool = False) -> State:
        """Try values near and far for one variable, and keep each element's best."""
        try:
            prior = self.graph.distribution(name, values)
        except BAD_LUCK:
            return values
        x = np.asarray(values[name])
        free = self.graph.missing.get(name, np.ones(x.shape, bool))
        terms = self._scores(name, values)
        owners = self._owners(name, prior, terms)
        proposals = self._proposals(prior, x)
        if name in self.graph.sequences:  # it may follow a series of the data
            series = [np.where(np.isfinite(one), one, x) for one in self.arrays if one.shape == x.shape][:6]
            proposals = itertools.chain(map(np.round, series) if prior.discrete else series, proposals)
        if _total(terms) <= IMPOSSIBLE and not prior.axes:
            proposals = itertools.chain(self._beside_bounds(name, values, prior.discrete), proposals)
        for proposal in proposals:
            proposal = np.where(free, where_possible(prior, proposal, values[name]), x).astype(x.dtype)
            for chosen in self._choices(name, prior, values | {name: as_data(proposal)}, terms, owners):
                if np.any(chosen & (proposal != values[name])):
                    trial = values | {name: as_data(np.where(chosen, proposal, values[name]))}
                    if _total(scores := self._scores(name, trial)) > _total(terms):
                        values, terms = trial, scores
            if until_possible and _total(terms) > IMPOSSIBLE:
                break
        return values

    def _proposals(self, prior: Distribution, x: Array) -> Iterator[Value]:
        rng, like = self.rng, None if prior.draw_shape == x.shape else x
        for source in [prior.narrowed(2), prior.narrowed(50), prior if prior.proper else prior.narrowed(1e4)] * 2:
            with contextlib.suppress(*BAD_LUCK):  # a sequence may explode
                yield source.draw(rng, like)
        if isinstance(prior, Dirichlet | Multinomial | Wishart):
            return
        finish: Function = np.round if prior.discrete else np.asarray
        for share in (np.arange(4) + rng.random()) / 4:  # an observation from each quarter of them
            places = np.minimum(share + rng.normal(0, 0.1, x.shape), 0.999).clip(0) * len(self.numbers)
            yield finish(self.numbers[places.astype(int)] * (1 + 1e-9 * rng.standard_normal(x.shape)))
        orders = 3 + 2 * abs(np.log10(self.size))  # a variance has the data's units squared, a precision their inverse
        for order in [*np.linspace(-orders, orders, 9) + rng.random(9), np.log10(self.size) + rng.random()]:
            signs = np.where(np.asarray(prior.support[0]) >= 0, 1, rng.choice([-1, 1], x.shape))
            yield finish(signs * 10 ** min(order, 17 if prior.discrete else 290) * (1 + rng.random(x.shape)))

    def _beside_bounds(self, name: str, values: State, whole: bool) -> Iterator[Value]:
        """Values in order; and just beside what may bound them: data of the same shape, and any short unknown."""
        x, graph = np.asarray(values[name]), self.graph
        if x.ndim:
            yield np.sort(x)
        bounds = [array for array in self.arrays if array.shape == x.shape][:6]
        others = {n for entry in self.entries(name) for n in graph.parents_of(entry)} - {name}
        for other in (n for n in graph.unknowns if n in others and np.size(values[n]) <= FEW):
            bounds += [np.full(x.shape, 1.0 * bound) for bound in np.ravel(values[other])]
        for bound in bounds:
            nudge = 1 if whole else (1e-9 * np.abs(bound) + 1e-4 * _least_gap(bound)) * self.rng.random(x.shape)
            yield from (np.round(bound + side) if whole else bound + side * nudge for side in (1, -1, 0))

    def _owners(self, name: str, prior: Distribution, terms: list[Array]) -> Ints | None:
        """The element that each term involves, as far as is known. It is only a guess, which the total then tests."""
        x, known = np.asarray(self.graph.example[name]), self.owners.get(name)
        if known is not None and len(known) == sum(t.size for t in terms) - x.size:
            return np.concatenate([known, np.arange(x.size)])
        guess = by_position(terms, x)
        return guess if x.size > FEW and not prior.axes else None

    def _choices(
        self, name: str, prior: Distribution, new: State, terms: list[Array], owners: Ints | None
    ) -> list[Bools | bool]:
        """Which of a proposal's elements to try: those whose own terms gain, each in turn, or all."""
        x = np.asarray(new[name])
        if x.size > 1 and owners is not None:
            scores = self._scores(name, new)
            if [t.shape for t in scores] == [t.shape for t in terms]:
                gains = np.bincount(owners, _flat(scores) - _flat(terms), x.size + 1)[:-1].reshape(x.shape)
                return [gains > 0] + [True] * (_total(scores) > _total(terms))
        if 1 < x.size <= FEW and not isinstance(prior, Dirichlet | Multinomial | Wishart):
            return [*np.eye(x.size, dtype=bool).reshape(-1, *x.shape), True]
        return [True]

    def _scores(self, name: str, values: State) -> list[Array]:
        """The terms that involve a variable, and last its Jacobian, so that no edge looks like a peak."""
        terms = [self._terms(values, entry) for entry in self.entries(name)]
        return [*terms, np.asarray(self.scale(name).log_jacobian(values[name]))]

    def _terms(self, values: State, entry: str) -> Array:
        each = np.full(np.shape(values.get(entry, 0)), IMPOSSIBLE)
        self.effort += 30 + 0.03 * each.size
        with contextlib.suppress(*BAD_LUCK):
            each = density.terms(self.graph, entry, values)
        return np.where((IMPOSSIBLE < each) & (each < np.inf), each, IMPOSSIBLE)


def where_possible(prior: Distribution, new: Value, old: Value) -> Value:
    """`new`, but `old` for each item that the prior rules out."""
    try:
        possible = np.asarray(np.isfinite(prior.log_density(new)))
    except BAD_LUCK:  # in a sequence, one element can make the next one's parameters invalid
        return old
    return np.where(possible.reshape(possible.shape + (1,) * prior.axes), new, old)


def _least_gap(array: Array) -> float:
    """The smallest difference between finite values, or 1."""
    gaps = np.diff(np.unique(array[np.isfinite(array)]))
    return float(gaps.min()) if len(gaps) else 1.0


def _flat(terms: list[Array]) -> Array:
    return np.concatenate([t.ravel() for t in terms])


def _total(terms: list[Array]) -> float:
    return sum(float(t.sum()) for t in terms)
