"""Moving all of an array's elements at once, when each term of the joint involves at most one of them.

In a sequence, that holds for every second element, so they move in two turns.
`owners[t]` is the element that term t involves, or the array's size if it involves none.
"""

import contextlib
import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Iterator
from math import inf, nan
from typing import NamedTuple

import numpy as np

from gibbs.errors import ParameterError
from gibbs.model import density
from gibbs.model.density import Given, Terms
from gibbs.model.fields import read_only
from gibbs.model.graph import Graph
from gibbs.model.simulation import draw_start
from gibbs.model.state import State
from gibbs.types import Array, Bools, Floats, Ints, Rng

FEW = 12  # elements, which may as well move one at a time
_drawn: weakref.WeakKeyDictionary[Graph, list[State]] = weakref.WeakKeyDictionary()


def probing_states(graph: Graph) -> list[State]:
    """A few states to probe at, which all of a graph's variables share."""
    if graph not in _drawn:
        rng, _drawn[graph] = np.random.default_rng(0), []
        for _ in range(3):
            with contextlib.suppress(ParameterError):
                _drawn[graph].append(draw_start(graph, rng, {}, 0.5))
    return _drawn[graph]


class Colouring(NamedTuple):
    """An array's elements in sets, within each of which they are independent; and the owners for each set."""

    colours: Ints  # of the flat elements
    owners: Ints  # shape (colours, terms)


def find_colouring(graph: Graph, name: str) -> Colouring | None:
    """One colour if that will do; else every second column or each, every second row or third, or both at once."""
    shape = np.shape(graph.example[name])
    size, row = math.prod(shape), math.prod(shape[1:])
    times, columns = np.divmod(np.arange(size), max(row, 1))
    candidates = [] if name in graph.sequences else [0 * times]
    if name not in graph.sequences and size > FEW and row > 1:
        candidates += [columns % 2] + [columns] * (2 < row <= FEW)
    if name in graph.sequences or size > FEW:
        candidates += [times % 2, times % 3] + [times % 2 * row + columns] * (1 < row <= FEW)
    for colours in candidates:
        masks = ((colours == colour).reshape(shape) for colour in range(colours.max(initial=0) + 1))
        found = list(itertools.takewhile(lambda x: x is not None, (find_owners(graph, name, mask) for mask in masks)))
        if len(found) > colours.max(initial=0):
            return Colouring(read_only(colours), read_only(np.array(found)))
    return None


def is_constrained(graph: Graph, name: str) -> bool:
    """Whether some child of a variable has terms that only say yes or no."""
    for state, child in itertools.product(probing_states(graph), graph.children(name)):
        with contextlib.suppress(ParameterError), np.errstate(all="ignore"):
            if np.isin(density.terms(graph, child, state), (0, -inf)).all():
                return True
    return False


def find_owners(graph: Graph, name: str, among: Bools | bool = True) -> Ints | None:
    """Change half the elements at a time and see which terms notice. None if some term involves two."""
    several = np.sum(graph.missing.get(name, np.size(graph.example[name]))) > 1
    return probe_owners(graph, name, among) if several else None


def probe_owners(graph: Graph, name: str, among: Bools | bool = True) -> Ints | None:
    """The same, even if only one element is unknown."""
    terms, beside = density.conditional_density(graph, name).function.itemised(), list[Ints]()

    def tries() -> Iterator[tuple[Given, Array, Array]]:
        for state in probing_states(graph):
            try:
                prior, x, given = graph.distribution(name, state), state[name], tuple(state[n] for n in terms.reads)
                each = [density.terms(graph, node, state) for node in terms.nodes]
            except ParameterError:
                continue
            if prior.axes and name not in graph.sequences:
                return
            beside.append(by_position(each, x))
            for jump in (1, -1, 1000, -1000) if prior.discrete else (0.01, -0.01, 30, -30, 1e6, -1e6):
                (lower, upper), new = prior.support, x + jump
                fits = (lower <= new) & (new <= upper) if name in graph.sequences else prior.log_density(new) > -inf
                yield given, x, np.where(fits & among, new, x)

    size = graph.size_of([name])  # a long array gets fewer tries, and the run tests the result in any case
    if (owners := owners_from(terms, itertools.islice(tries(), 2 + 200_000 // size))) is None:
        return None
    # No probe may have crossed a constraint's bound, so a term that none changed goes with the element beside it.
    is_among = np.append(np.broadcast_to(among, np.shape(graph.example[name])), False)
    return read_only(np.where((owners == size) & is_among[beside[0]], beside[0], owners))


def owners_from(terms: Terms, tries: Iterable[tuple[Given, Array, Array]]) -> Ints | None:
    """What moves from some values to others show. None if some term involves two elements, or no move is valid."""
    owners = None
    for given, x, moved in tries:
        if (found := _probe(terms, given, x, moved)) is None:
            continue
        owners = found if owners is None else owners
        if len(found) != len(owners) or np.any((found < 0) | (found != owners) & (np.maximum(found, owners) < x.size)):
            return None
        owners = np.minimum(owners, found)
    return owners


def by_position(terms: Iterable[Floats], x: Array) -> Ints:
    """A guess at the owners: an entry with the variable's own shape goes element by element."""
    return np.concatenate([np.arange(t.size) if t.shape == x.shape else np.full(t.size, x.size) for t in terms])


def _probe(terms: Terms, given: Given, x: Array, moved: Array) -> Ints | None:
    """Read off each term's owner bit by bit; -1 marks a term with several. None if a parameter is invalid."""
    index = np.arange(x.size).reshape(x.shape)
    with np.errstate(all="ignore"):
        base = terms(x, given)
        halves = [(index >> bit) % 2 == side for bit in range(x.size.bit_length()) for side in (0, 1)]
        results = [terms(np.where(half, moved, x), given) for half in halves]
    if any(np.isnan(result).any() for result in [base, *results]):
        return None
    if any(len(result) != len(base) for result in results):
        return np.full(len(base), -1)
    changed = (np.array(results) != base).reshape(-1, 2, len(base))  # (bit, side, term)
    owners = 2 ** np.arange(len(changed)) @ changed[:, 1]
    owners[~changed.any(axis=(0, 1))] = x.size
    owners[changed.all(axis=1).any(axis=0)] = -1
    return owners


def element_densities(
    own: Callable[[Array, Given], Floats], terms: Terms, trial: Array, x: Array, owners: Ints, given: Given
) -> Floats:
    """Each element's log density at `trial`, were it alone to move there from x. `own` gives the prior's terms."""
    allowed = own(trial, given) > -inf
    if len(allowed) != x.size:
        return np.full(x.size, -inf)
    flat = np.where(allowed, trial.ravel(), x.ravel())  # the other terms never see an impossible value
    sums = _by_owner(terms(flat.reshape(x.shape), given), owners, x.size)
    if np.isnan(sums.sum()):  # some element makes a parameter invalid: find which
        for i in range(x.size):
            sums[i] = _by_owner(terms(with_element(x, i, flat[i]), given), owners, x.size)[i]
    return np.where(allowed & (sums < inf), sums, -inf)


def _by_owner(each: Floats, owners: Ints, size: int) -> Array:
    return np.bincount(owners, each, size + 1)[:size] if len(each) == len(owners) else np.full(size, nan)


def with_element(x: Array, i: int, element: float) -> Array:
    """A copy of an array, with another value at one flat position."""
    copy = x.copy()
    copy.ravel()[i] = element
    return copy


def owners_hold(terms: Terms, old: Array, new: Array, owners: Ints, given: Given, rng: Rng) -> bool:
    """Test the owners on a random mix of two values, since which terms involve what can depend on the state."""
    moved = rng.random(old.size) < 0.5
    mixed = np.where(moved, new.ravel(), old.ravel()).reshape(old.shape)
    before, after, between = terms(old.copy(), given), terms(new, given), terms(mixed, given)
    if np.isnan(before.sum()):
        return True  # a start with an invalid parameter shows nothing
    if not len(before) == len(after) == len(between) == len(owners):
        return False
    for t, owner in enumerate(owners):
        seen = after[t] if owner == old.size else between[t]
        expected = after[t] if owner < old.size and moved[owner] else before[t]
        if not (seen == expected or abs(seen - expected) < 1e-9 * (1 + abs(seen))):
            return False
    return True
