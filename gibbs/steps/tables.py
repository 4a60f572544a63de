"""What the joint says about a sequence of discrete states, as the tables that `ForwardBackward` needs.

To find the evidence for state k, set every element to k, and give each term of the children to the element that it
involves. If some terms involve two neighbours, as in a switching autoregression, set the elements to i and j by turns,
and count those terms with the transitions. A row of chains is read as one long one, which starts afresh at each join.
"""

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.density import Given, Terms, conditional_density, inputs_at, terms
from gibbs.model.fields import read_only
from gibbs.model.formula import Function, Read, arguments
from gibbs.model.graph import Graph
from gibbs.model.markov import OWN
from gibbs.steps.independence import owners_from, probing_states
from gibbs.types import Floats, Ints

MOST_STATES = 200  # a sweep costs the square of this for each element
Inputs = tuple[Ints, Ints, Ints, Ints, Given, Given]


class NoTables(GibbsError):
    """A variable is not such a sequence."""


class Tables(NamedTuple):
    """`tabulate(given)` gives the log evidence, of shape (elements, states), and a stack of log transition matrices."""

    tabulate: Function
    reads: tuple[Read, ...]  # make up `given`
    which: Ints  # the matrix that leads into each element
    states: int


def tables_of(graph: Graph, name: str) -> Tables:
    """The tables, once they have matched the joint. Raises NoTables with the reason."""
    if name not in graph.sequences or not (prior := graph.distribution(name)).discrete or prior.axes:
        raise NoTables(f"`{name}` is not a Markov entry of whole numbers")
    if prior.support[0] != 0 or prior.support[1] >= MOST_STATES:
        raise NoTables(f"`{name}` is not Bernoulli, or Categorical with at most {MOST_STATES} states")
    if prior.draw_shape[0] < 2:
        raise NoTables(f"`{name}` has only one time")
    node, shape, count = graph.sequences[name], prior.draw_shape, int(prior.support[1]) + 1
    children = _children(graph, name)
    owners, paired = owners_of_children(graph, name) if children.nodes else (np.zeros(0, int), False)

    n, chains = shape[0], int(np.prod(shape[1:]))
    times = np.arange(1, n) if paired or "t" in node.step.names else np.arange(1, 2)
    which = np.minimum(np.arange(n), len(times)) * chains + np.arange(chains)[:, None]
    levels = np.arange(count).reshape(-1, *[1] * len(shape)) + np.zeros((len(times), *shape[1:]), int)
    odd = np.indices(shape)[0] % 2
    laws, for_laws = inputs_at(graph, OWN, (node.first, node.step))
    tabulate = _tabulator(laws, children if children.nodes else lambda z, given: np.zeros(0), paired)
    reads: tuple[Read, ...] = (*map(read_only, (levels, times, odd, owners)), for_laws, children.reads)
    tables = Tables(tabulate, reads, read_only(which.ravel()), count)
    _test(graph, name, tables)
    return tables


def _children(graph: Graph, name: str) -> Terms:
    whole = conditional_density(graph, name).function
    return Terms(graph, name, whole.nodes[1:], whole.reads)


def _tabulator(laws: Function, children: Function, paired: bool) -> Function:
    def evidence_for(z: Ints, owners: Ints, given: Given) -> Floats:
        """Each element's terms, by time and chain. They are NaN if a parameter is invalid."""
        each = children(z, given)
        sums = np.bincount(owners, each, z.size + 1)[:-1] if len(each) == len(owners) else np.full(z.size, np.nan)
        return np.asarray(sums, float).reshape((len(z), -1))

    def tabulate(inputs: Inputs) -> tuple[Floats, Floats]:
        levels, times, odd, owners, for_laws, given = inputs
        k, n, chains = len(levels), len(odd), odd.size // len(odd)
        evidence, transitions = np.zeros((chains, n, k)), np.empty((1 + len(times), chains, k, k))
        for i in range(k):
            first, step = laws((levels[i], times), for_laws)
            np.copyto(transitions[0, :, i], first.log_density(levels[:, 0]).reshape((k, -1)).T)
            np.copyto(transitions[1:, :, i], step.log_density(levels).reshape((k, -1, chains)).transpose(1, 2, 0))
            if not paired:
                np.copyto(evidence[:, :, i], evidence_for(0 * odd + i, owners, given).T)
        for i in range(k * paired):
            for j in range(k):
                sums = evidence_for(i + (j - i) * odd, owners, given)
                for t in range(n):
                    for chain in range(chains):
                        transitions[t, chain, i if t % 2 else j, j if t % 2 else i] += sums[t, chain]
        for j in range(k):
            evidence[0, 0, j] += transitions[0, 0, 0, j]
        return evidence.reshape((-1, k)), transitions.reshape((-1, k, k))

    return tabulate


def owners_of_children(graph: Graph, name: str) -> tuple[Ints, bool]:
    """The last element that each of the children's terms involves; and whether any involves the one before it too."""
    shape, rng = np.shape(graph.example[name]), np.random.default_rng(0)
    children, count = _children(graph, name), int(graph.distribution(name).support[1]) + 1
    size, chains = int(np.prod(shape)), int(np.prod(shape[1:]))

    def tries(parity: int) -> Iterator[tuple[Given, Ints, Ints]]:
        for state, shift in itertools.product([*probing_states(graph), graph.example], {1, count // 2}):
            z = rng.integers(count, size=shape)
            yield tuple(state[n] for n in children.reads), z, (z + shift * (np.indices(shape)[0] % 2 == parity)) % count

    even, odd = (owners_from(children, tries(parity)) for parity in (0, 1))
    if even is None or odd is None or np.any((both := np.maximum(even, odd) < size) & (np.abs(even - odd) != chains)):
        raise NoTables(f"some term involves elements of `{name}` that are not neighbours")
    return np.where(both, np.maximum(even, odd), np.minimum(even, odd)), bool(both.any())


def _test(graph: Graph, name: str, tables: Tables) -> None:
    """Along any path, the tables must add up to the joint."""
    rng, shape, verdicts = np.random.default_rng(0), np.shape(graph.example[name]), []
    for state in [*probing_states(graph), graph.example]:
        with contextlib.suppress(*BAD_LUCK), np.errstate(all="ignore"):
            evidence, transitions = tables.tabulate(tuple(arguments(tables.reads, state)))
            if np.isnan(evidence.sum() + transitions.sum()):
                continue
            for z in (np.asarray(state[name]), *(rng.integers(tables.states, size=shape) for _ in range(2))):
                path, at = z.reshape(len(z), -1).T.ravel(), state | {name: read_only(z)}
                claimed = evidence[np.arange(z.size), path]
                claimed[1:] += transitions[tables.which[1:], path[:-1], path[1:]]
                owners = np.concatenate([np.arange(z.size), np.asarray(tables.reads[3])])
                each = np.concatenate([terms(graph, node, at).ravel() for node in graph.involving([name])])
                actual = np.bincount(owners, each, z.size + 1)[:-1].reshape(len(z), -1).T.ravel()
                verdicts.append(np.allclose(claimed, actual, rtol=1e-9, atol=1e-9))
    if not (len(verdicts) > 3 and all(verdicts)):
        raise NoTables("no tables were found that match the joint")
