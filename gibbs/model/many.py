"""The joint's entries at many draws at once. Every array here has the draws along its first axis."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from gibbs.distributions import Distribution, Factor
from gibbs.distributions.base import holds_symbol
from gibbs.distributions.frozen import as_distribution
from gibbs.errors import BAD_LUCK, GibbsError, ParameterError, reason
from gibbs.model.fields import as_data, as_input
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.model.stack import Stack, one_by_one, padded
from gibbs.model.state import State, to_compute
from gibbs.types import Array, Arrays, Bools, Floats, Rng, Shape, Value, Values

BLOCK = 100_000  # numbers in one array, so that it stays in the processor's cache


class _Stacks(State):
    """A state in which some values are stacks."""

    def __missing__(self, name: str) -> object:
        for needed in to_compute(name, self.derived, self.has):
            result = self.derived[needed].at(self)
            self.computed[needed] = result if isinstance(result, Stack) or holds_symbol(result) else as_input(result)
        return self.computed[name]


@dataclass(frozen=True)
class Many:
    """Some draws. A function is called once for all of them if it can be, and if that gives what one draw does."""

    graph: Graph
    values: State
    count: int
    checked: dict[Function, bool] = field(default_factory=dict)  # whether each function meant the same for stacks

    @classmethod
    def of(cls, graph: Graph, shared: Values) -> Many:
        """One draw, with these values."""
        values = _Stacks()
        values.derived, values.behind, values.computed = graph.derived, graph.blank.behind, {}
        return cls(graph, values | {**graph.data, **shared}, 1)

    def __or__(self, shared: Values) -> Many:
        """With these values at every draw."""
        return replace(self, values=self.values | shared)

    def having(self, draws: Arrays) -> Many:
        """With these draws of some variables."""
        count = len(next(iter(draws.values()))) if draws else self.count
        return replace(self | {name: Stack(x) for name, x in draws.items()}, count=count)

    def where(self, chosen: Bools) -> Many:
        """Just some of the draws."""
        stacks = {name: x.draws[chosen] for name, x in self.values.items() if isinstance(x, Stack)}
        return replace(self.having(stacks), count=int(chosen.sum()))

    @property
    def overhead(self) -> int:
        """The cost of the functions so far that had to be called draw by draw, as so many numbers in each."""
        return 3000 * list(self.checked.values()).count(False)

    def each(self) -> Iterator[State]:
        """An ordinary state for each draw."""
        return map(self.state, range(self.count))

    def state(self, draw: int) -> State:
        """One of them."""
        own = {name: as_data(x.draws[draw]) for name, x in self.values.items() if isinstance(x, Stack)}
        return self.graph.blank | (dict(self.values) | own)

    def value(self, name: str) -> Array:
        """A variable, or a derived quantity."""
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            x = self.values[name]
            draws = x.draws if isinstance(x, Stack) else np.broadcast_to(x, (self.count, *np.shape(x)))
            if name in self.values or np.allclose(draws[-1], self.state(self.count - 1)[name], 1e-9, 0):
                return draws
        return np.array([state[name] for state in self.each()])

    @np.errstate(all="ignore")
    def using(self, law: Formula, ndim: int, use: Function, *arrays: Array, invalid: Value | None = None) -> Array:
        """`use(distribution, *arrays)` at each draw, for the distribution of a value with `ndim` axes.

        It is called for all the draws at once, or for each. `invalid` is the result where a parameter is.
        """
        if self.checked.get(law.function, True):
            try:
                stacked = _settled(as_distribution(law.at(self.values)), ndim)
                if law.function not in self.checked:
                    self.checked[law.function] = self._agrees(law, stacked, ndim)
                if self.checked[law.function]:
                    return np.asarray(use(stacked, *arrays))
            except BAD_LUCK:  # at some draw, which the loop will find
                pass
            except Exception:  # if the fault is real, the loop will meet it too
                self.checked[law.function] = False
        results = []
        for i, state in enumerate(self.each()):
            try:
                results.append(use(as_distribution(law.at(state)), *(x[i % len(x)] for x in arrays)))
            except Exception as error:
                if invalid is None or not isinstance(error, BAD_LUCK):
                    kind = ParameterError if isinstance(error, BAD_LUCK) else GibbsError
                    raise kind(f"The model failed. {reason(error)} Inputs: {state.inputs(law.names)}.") from error
                results.append(invalid)
        return np.array(np.broadcast_arrays(*results))

    def _agrees(self, law: Formula, stacked: Distribution, ndim: int) -> bool:
        """Compare the log densities of a random value, at the last draw."""
        plain = as_distribution(law.at(self.state(self.count - 1)))
        x = 0.0 if isinstance(plain, Factor) else plain.narrowed(1).draw(np.random.default_rng(0))
        together = np.asarray(stacked.log_density(x))
        last = together[-1] if together.ndim > ndim - plain.axes else together
        return bool(np.allclose(last, plain.log_density(x), 1e-8, 1e-8))

    def terms(self, node: str, strict: bool = False) -> Floats:
        """A node's log density, item by item, in a row for each draw. Unless `strict`, invalid means -inf."""
        rows = []
        for _, law, value, _ in self.graph.pieces([node]):
            if value is None:
                shape = np.shape(self.graph.distribution(node).log_pdf(0.0))
                rows.append(self.density(law, np.zeros((1, *shape)), strict))
                continue
            x = self.values[value] if isinstance(value, str) else value.at(self.values)
            rows.append(self.density(law, x.draws if isinstance(x, Stack) else np.asarray(x)[None], strict))
        return np.concatenate(rows, axis=1) if rows[1:] else rows[0]

    def density(self, law: Formula, x: Array, strict: bool = False) -> Floats:
        """The same for any distribution, and any draws of its value."""

        def score(d: Distribution, x: Array) -> Floats:
            each = d.log_score(x)
            return np.broadcast_to(each, np.broadcast_shapes(np.shape(each), x.shape[: x.ndim - d.axes]))

        each = self.using(law, x.ndim - 1, score, x, invalid=None if strict else -np.inf)
        return np.broadcast_to(each.reshape(len(each), -1), (self.count, each[0].size))

    def total(self, nodes: Iterable[str]) -> Floats:
        """The sum of these nodes' terms. A draw that one rules out is not shown to those after it."""
        total, left = np.zeros(self.count), self
        for node in nodes:
            if left.count:
                each = left.terms(node).sum(axis=1)
                possible = np.isfinite(each)
                total[total > -np.inf] += np.where(possible, each, -np.inf)
                left = left if possible.all() else left.where(possible)
        return total

    def draw(self, law: Formula, shape: Shape, rng: Rng) -> Array:
        """A value of this shape from a distribution, at each draw."""
        like = np.broadcast_to(0.0, (self.count, *shape))
        return self.using(law, len(shape), lambda d, like: d.draw(rng, like), like).reshape(like.shape)

    def continued(self, name: str, start: Array, shape: Shape, rng: Rng) -> Array:
        """A `Markov` entry of this shape. `start` holds its first few elements, or none."""
        node = self.graph.sequences[name]
        path = [*np.moveaxis(start, 1, 0)] or [self.draw(node.first, shape[1:], rng)]
        for t in np.arange(len(path), shape[0]):
            path.append((self | {"t": t}).having({"previous": path[-1]}).draw(node.step, shape[1:], rng))
        return np.stack(path, axis=1)


def _settled(d: Distribution, ndim: int) -> Distribution:
    """A distribution that was given stacks, as an ordinary one whose first axis is the draws."""
    if not hasattr(d, "is_symbolic"):
        return d
    family, arguments = type(d), {}
    for name, x in d.arguments().items():
        x = one_by_one(np.array, x) if holds_symbol(x) else x  # type: ignore[assignment]
        wanted = ndim - family.axes + family.domains[name].axes
        arguments[name] = _settled(x, ndim) if isinstance(x, Distribution) else padded(x, wanted)
    return family(**arguments)  # type: ignore[arg-type]


def spaced(length: int, most: int | None) -> slice:
    """At most this many of some draws, evenly spaced."""
    count = min(most or length, length)
    return slice(0, count * (length // count), length // count)


@dataclass(frozen=True)
class Sample:
    """A run's draws of its unknowns, with shape (chains, draws, ...), to be visited a block at a time."""

    graph: Graph
    draws: Arrays  # of data with gaps, only the gaps
    last: Values  # a possible value of every unknown, stored or not
    chains: int
    length: int

    def thinned(self, most: int | None) -> Sample:
        """At most this many draws from each chain, evenly spaced."""
        return self.part(spaced(self.length, most))

    def part(self, rows: slice) -> Sample:
        """These draws of each chain."""
        draws = {name: x[:, rows] for name, x in self.draws.items()}
        return replace(self, draws=draws, length=len(range(self.length)[rows]))

    def require(self, names: Iterable[str], purpose: str) -> None:
        """Refuse unless these unknowns were stored."""
        if lacking := [f"`{name}`" for name in names if name not in self.draws]:
            raise GibbsError(
                f"{purpose} needs {', '.join(lacking)}, which was not stored. Add it to keep= and sample again."
            )

    def whole(self, name: str, stored: Array) -> Array:
        """Some draws of a variable, with any observed entries put back."""
        mask = self.graph.missing.get(name, np.array(True))
        if not mask.ndim:
            return stored
        whole = np.repeat(np.asarray(self.last[name])[None], len(stored), axis=0)
        whole[:, mask] = stored
        return whole

    def flat(self, names: Iterable[str]) -> Arrays:
        """These variables' draws, with the chains end to end."""
        return {n: self.whole(n, self.draws[n].reshape(-1, *self.draws[n].shape[2:])) for n in names}

    def blocks(self, names: Iterable[str], width: int) -> Iterator[Many]:
        """The draws of these unknowns, chain by chain. The others stay at `last`. `width` is the numbers in a draw."""
        base, size, names = Many.of(self.graph, self.last), max(BLOCK // max(width, 1), 1), list(names)
        for chain in range(self.chains):
            for first in range(0, self.length, size):
                block = {name: self.whole(name, self.draws[name][chain, first : first + size]) for name in names}
                yield replace(base.having(block), count=min(size, self.length - first))

    def gathered(self, function: Callable[[Many], Array], names: Iterable[str], width: int) -> Array:
        """A function's result for each draw, with shape (chains, draws, ...)."""
        results, done = np.zeros(0), 0
        for many in self.blocks(names, width):
            block = function(many)
            results = results if done else np.empty((self.chains * self.length, *block.shape[1:]), block.dtype)
            results[done : (done := done + many.count)] = block
        return results.reshape(self.chains, self.length, *results.shape[1:])
