"""Label switching. If renumbering K components leaves the likelihood as it was, the posterior has K! copies of each
mode, and a run may visit one, some or all. The evidence is found for one region, which holds one copy, and scaled up.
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
MOST_ROLES = 10


class Role(NamedTuple):
    """One way in which variables may follow the labels."""

    kind: str  # along an "axis"; as one variable for each label, "apart"; as a "chance" of label 1; or as "labels"
    names: tuple[str, ...]
    axis: int = 0


def renumbered(draws: Arrays, roles: Sequence[Role], order: Sequence[int]) -> Arrays:
    """Draws in which component k is what component `order[k]` was."""
    new = dict(draws)
    for kind, names, axis in (role for role in roles if role.names[0] in draws):
        x = new[names[0]]
        if kind == "axis":
            new[names[0]] = np.take(x, order, 1 + axis)
        elif kind == "apart":
            new |= {name: new[names[old]] for name, old in zip(names, order, strict=True)}
        else:
            new[names[0]] = np.argsort(order)[x] if kind == "labels" else 1 - x if order[0] else x
    return new


@dataclass(frozen=True)
class Relabelling:
    """The renumberings, and a region: the points that are nearer to `pivot` than any of their copies are."""

    labels: int = 1
    roles: tuple[Role, ...] = ()
    symmetric: bool = True  # the prior is unchanged too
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

    def around(self, draws: Arrays, best: int) -> "Relabelling":
        """With its region centred on the mode that one of these draws is in."""
        moved = {name: draws[name] for role in self.roles for name in role.names}
        found = replace(self, pivot={name: x[best] for name, x in moved.items()})
        for _ in range(3):
            found = replace(found, spread={name: x.std(axis=0) + 1e-9 * x.std() + 1e-300 for name, x in moved.items()})
            moved = found.folded(moved)
            found = replace(found, pivot={name: np.median(x, axis=0) for name, x in moved.items()})
        return found


def find_relabelling(likelihood: Likelihood, draws: Arrays) -> Relabelling:
    """Try each set of roles, at a few draws. Those that leave the likelihood unchanged are a renumbering."""
    graph, few = likelihood.graph, {name: x[:: len(x) // 3 + 1] for name, x in draws.items()}
    laws = {name: graph.distribution(name) for name in graph.unknowns if np.ndim(graph.example[name])}
    counts = {np.max(d.support[1]) + 1 for d in laws.values() if d.discrete and np.min(d.support[0]) == 0}
    found = [one for k in counts if 2 <= k <= 100 for one in _for_labels(likelihood, few, int(k))]
    if found[1:] or (found and found[0].labels > MOST_LABELS):
        raise GibbsError(
            f"The evidence must allow for label switching, which is done for one set of at most {MOST_LABELS} "
            "components. Compare these models by LOO."
        )
    if not found:
        return Relabelling()
    some = {name: x[:: len(x) // 200 + 1] for name, x in draws.items()}
    return found[0].around(some, int(likelihood.log_joint(likelihood.last.having(some)).argmax()))


def _for_labels(likelihood: Likelihood, draws: Arrays, k: int) -> Iterator[Relabelling]:
    def heights(values: Arrays) -> Floats:
        """The log prior, and then each item's log likelihood."""
        many = likelihood.last.having(values)
        with contextlib.suppress(GibbsError):
            return np.column_stack([likelihood.log_prior(many), likelihood.items(many, whole=True)])
        return np.full((many.count, 1), np.nan)

    def unchanged(roles: Sequence[Role], first: int) -> bool:
        """Whether those from the `first` are. A shift and a swap generate every order."""
        moved = (heights(renumbered(draws, roles, order)) for order in {(*range(1, k), 0), (1, 0, *range(2, k))})
        return all(np.isclose(one, base, 1e-9, 1e-9)[:, first:].all() for one in moved)

    base, roles, cores = heights(draws), _roles(likelihood, k), list[set[Role]]()
    above = [role for role in roles if set(role.names).isdisjoint(likelihood.reads)]  # as a component's own prior
    for core in _subsets([role for role in roles if role not in above][:MOST_ROLES]):
        if core and not any(other < set(core) for other in cores) and unchanged(core, 1):
            cores.append(set(core))
            whole = (core + extra for extra in _subsets(above[:MOST_ROLES]))
            symmetric = next((roles for roles in whole if unchanged(roles, 0)), None)
            yield Relabelling(k, symmetric or core, bool(symmetric))


def _subsets(roles: list[Role]) -> Iterator[tuple[Role, ...]]:
    """Smallest first. A variable can't be in two different sets of variables."""
    for subset in (s for size in range(len(roles) + 1) for s in itertools.combinations(roles, size)):
        apart = [name for role in subset if role.kind == "apart" for name in role.names]
        if len(apart) == len(set(apart)):
            yield subset


def _roles(likelihood: Likelihood, k: int) -> list[Role]:
    graph, found = likelihood.graph, []
    alike: dict[object, list[str]] = {}
    for name in (name for name in likelihood.parameters if name not in graph.observed):
        law, shape = graph.distribution(name), np.shape(graph.example[name])
        lower, upper = fixed_support(graph, name)
        found += [Role("axis", (name,), axis) for axis, length in enumerate(shape) if length == k]
        if law.discrete and np.all(lower == 0) and np.all(upper == k - 1):
            found.append(Role("labels", (name,)))
        elif k == 2 and isinstance(law, Beta | Uniform) and np.all(lower == 0) and np.all(upper == 1):
            found.append(Role("chance", (name,)))
        alike.setdefault((type(law), shape), []).append(name)
    return found + [Role("apart", names) for kin in alike.values() for names in itertools.combinations(kin[:6], k)]
