"""Label switching. If K components can be renumbered with no change to the data's terms, the posterior has K! copies of
each mode. A run may visit only some, so the evidence is found for a region that holds one copy, and scaled up.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gibbs.distributions import Beta, Uniform
from gibbs.errors import GibbsError
from gibbs.model.support import fixed_support
from gibbs.scoring.likelihood import Likelihood
from gibbs.types import Arrays, Bools, Floats, Ints

MOST_LABELS = 6
MOST_TRIES = 1000


class Role(NamedTuple):
    """One way in which variables may follow the labels."""

    kind: str  # along an "axis", as "labels", or "apart" with one for each label. See `renumbered` for the others
    names: tuple[str, ...]
    axis: int = 0  # for labels, the lowest


def renumbered(draws: Arrays, roles: Sequence[Role], order: Sequence[int]) -> Arrays:
    """Draws in which component k is what component `order[k]` was."""
    new = dict(draws)
    for kind, names, axis in (role for role in roles if role.names[0] in draws):
        x = new[names[0]]
        if kind == "axis":
            new[names[0]] = np.take(x, order, 1 + axis)
        elif kind == "apart":
            new |= {name: new[names[old]] for name, old in zip(names, order, strict=True)}
        elif kind == "labels":
            new[names[0]] = axis + np.argsort(order)[x - axis]
        elif order[0] and kind == "gap":  # c + d z, for z of 0 or 1
            new[names[0]], new[names[1]] = x + new[names[1]], -new[names[1]]
        elif order[0]:
            new[names[0]] = 1 - x if kind == "chance" else -x
    return new


@dataclass(frozen=True)
class Relabelling:
    """The renumberings, and a region: the points that are nearer to `pivot` than any of their copies are."""

    labels: int = 1
    roles: tuple[Role, ...] = ()
    symmetric: bool = True  # the copies are exact
    pivot: Arrays | None = None
    spread: Arrays | None = None

    @property
    def orders(self) -> list[tuple[int, ...]]:
        """The first changes nothing."""
        return list(itertools.permutations(range(self.labels)))

    def copies(self, draws: Arrays) -> Iterator[Arrays]:
        """The draws under each renumbering."""
        return (renumbered(draws, self.roles, order) for order in self.orders)

    def nearest(self, draws: Arrays) -> Ints:
        """Which renumbering brings each draw into the region."""
        pivot, spread = self.pivot or {}, self.spread or {}

        def distance(copy: Arrays) -> Floats:
            return sum((((copy[n] - pivot[n]) / spread[n]) ** 2).reshape(len(copy[n]), -1).sum(axis=1) for n in pivot)  # type: ignore[return-value]

        return np.argmin([distance(copy) for copy in self.copies({name: draws[name] for name in pivot})], axis=0)

    def inside(self, draws: Arrays) -> Bools | bool:
        """Whether each is there already."""
        return self.nearest(draws) == 0 if self.roles else True

    def folded(self, draws: Arrays) -> Arrays:
        """Each draw's copy in the region."""
        if not self.roles:
            return draws
        nearest, orders, found = self.nearest(draws), self.orders, {name: x.copy() for name, x in draws.items()}
        for i in np.unique(nearest):
            for name, x in renumbered({n: x[nearest == i] for n, x in draws.items()}, self.roles, orders[i]).items():
                found[name][nearest == i] = x
        return found

    def around(self, draws: Arrays, best: int) -> Relabelling:
        """With its region centred on the mode that one of these draws is in."""
        moved = {name: draws[name] for role in self.roles for name in role.names}
        found = replace(self, pivot={name: x[best] for name, x in moved.items()})
        for _ in range(3):
            found = replace(found, spread={name: x.std(axis=0) + 1e-9 * x.std() + 1e-300 for name, x in moved.items()})
            moved = found.folded(moved)
            found = replace(found, pivot={name: np.median(x, axis=0) for name, x in moved.items()})
        return found


def find_relabelling(likelihood: Likelihood, draws: Arrays) -> Relabelling:
    """Renumber each array of labels, and try sets of roles at a few draws, until its children's terms are restored."""
    few = {name: x[:: len(x) // 3 + 1] for name, x in draws.items()}
    labels = label_arrays(likelihood)
    found = [one for name, (lowest, k) in labels.items() if (one := _for_labels(likelihood, few, name, lowest, k))]
    if found[1:] or (found and found[0].labels > MOST_LABELS):
        raise GibbsError(
            f"The evidence must allow for label switching, which is done for one set of at most {MOST_LABELS} "
            "components. Compare these models by LOO."
        )
    if not found:
        return Relabelling()
    some = {name: x[:: len(x) // 200 + 1] for name, x in draws.items()}
    return found[0].around(some, int(likelihood.log_joint(likelihood.last.having(some)).argmax()))


def label_arrays(likelihood: Likelihood) -> dict[str, tuple[int, int]]:
    """Each unknown array that takes a few whole values: the lowest, and their number."""
    graph, found = likelihood.graph, {}
    for name in (name for name in graph.unknowns if np.ndim(graph.example[name]) and name not in graph.observed):
        law = graph.distribution(name)
        lowest, highest = np.min(law.support[0]), np.max(law.support[1])
        if law.discrete and not law.axes and 1 <= highest - lowest < 100:
            found[name] = int(lowest), int(highest - lowest + 1)
    return found


def _for_labels(likelihood: Likelihood, draws: Arrays, name: str, lowest: int, k: int) -> Relabelling | None:
    graph, own = likelihood.graph, (Role("labels", (name,), lowest),)
    orders = {(*range(1, k), 0), (1, 0, *range(2, k))}  # a shift and a swap generate all the others
    count = len(next(iter(draws.values())))
    given = {name: np.repeat(likelihood.last.value(name), count, axis=0)} | draws

    def children(values: Arrays) -> Floats:
        return np.hstack([likelihood.last.having(values).terms(child) for child in graph.children(name)])

    def joint(roles: Sequence[Role], order: Sequence[int]) -> Floats:
        return likelihood.log_joint(likelihood.last.having(renumbered(draws, roles, order)))

    def restores(roles: tuple[Role, ...]) -> bool:
        with contextlib.suppress(GibbsError):
            return all(np.allclose(children(renumbered(given, roles, one)), terms, 1e-9, 1e-9) for one in orders)
        return False

    terms, roles = children(given), _roles(likelihood, k, name)
    near = {parent for child in graph.children(name) for parent in graph.parents_of(child)}
    cores = _subsets([role for role in roles if near.issuperset(role.names)])
    if not (core := next((roles for roles in cores if restores(roles + own)), None)):
        return None
    # The rest, such as the weights, need only be a good match. Any difference that remains is measured.
    core, base, gaps = core + own * (name in draws), joint((), ()), {}
    for extra in _subsets([role for role in roles if near.isdisjoint(role.names)]):
        gaps[core + extra] = gap = max(np.abs(joint(core + extra, order) - base).max() for order in orders)
        if gap < 1e-9 * (1 + np.abs(base).max()):
            return Relabelling(k, core + extra)
    return Relabelling(k, min(gaps, key=gaps.__getitem__), symmetric=False)


def _subsets(roles: list[Role]) -> Iterator[tuple[Role, ...]]:
    """Smallest first. Only along several axes can a variable have several roles."""
    every = (subset for size in range(len(roles) + 1) for subset in itertools.combinations(roles, size))
    for subset in itertools.islice(every, MOST_TRIES):
        taken = [name for role in subset if role.kind != "axis" for name in role.names]
        if len(taken) == len(set(taken)):
            yield subset


def _roles(likelihood: Likelihood, k: int, labels: str) -> list[Role]:
    graph, found, real = likelihood.graph, [], []
    alike: dict[object, list[str]] = {}
    for name in (name for name in likelihood.parameters if name not in (labels, *graph.observed)):
        law, shape = graph.distribution(name), np.shape(graph.example[name])
        lower, upper = fixed_support(graph, name)
        found += [Role("axis", (name,), axis) for axis, length in enumerate(shape) if length == k]
        if k == 2 and isinstance(law, Beta | Uniform) and np.all(lower == 0) and np.all(upper == 1):
            found.append(Role("chance", (name,)))
        real += [name] * bool(k == 2 and not shape and lower < 0 < upper and not law.discrete)
        alike.setdefault((type(law), shape), []).append(name)
    found += [Role("apart", names) for kin in alike.values() for names in itertools.combinations(kin[:6], k)]
    return (
        found + [Role("sign", (n,)) for n in real] + [Role("gap", two) for two in itertools.permutations(real[:4], 2)]
    )
