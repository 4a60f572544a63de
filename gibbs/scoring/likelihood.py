"""`Likelihood`: the joint as a prior on its parameters times a term for each observation.

An array that has an element for each observation is not a parameter. Given it, the observation would be scored by a
value that was fitted to it alone, so it is integrated out.
"""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbs.errors import GibbsError, ParameterError, suggest
from gibbs.model.density import conditional_density
from gibbs.model.graph import Graph
from gibbs.model.many import Many, Sample
from gibbs.model.model import same
from gibbs.model.support import is_constraint
from gibbs.planning.choices import listing
from gibbs.scoring.integrals import NoIntegral
from gibbs.scoring.latents import HiddenStates, Latents, is_certain
from gibbs.scoring.observations import (
    Groups,
    Observations,
    Source,
    digest_of,
    informed,
    items_of,
    present,
    rows_of,
    scores,
    with_data,
)
from gibbs.steps.independence import probe_owners
from gibbs.steps.tables import NoTables, owners_of_children
from gibbs.types import Bools, Floats, Ints

Owners = dict[str, Ints]  # for each item of some observed variables, the element that it involves, or -1
CONDITION = 'To score each observation given it, keep it and pass given="{}".'


class Likelihood:
    """A run's model, with its latent arrays integrated out, other than those `given`.

    With `rows`, an observation is a whole row of the data. With `whole`, only the sum of the terms is wanted, so any
    discrete array that can be is summed out, and any latent array that can't be is a parameter.
    """

    def __init__(self, sample: Sample, given: Collection[str] = (), rows: bool = False, whole: bool = False) -> None:
        graph = self.graph = informed(sample.graph)
        self.sample, self.given, self.rows, self.whole = replace(sample, graph=graph), given, rows, whole
        self.nodes, self.last = with_data(graph), Many.of(graph, sample.last)
        unknowns = [name for name in graph.unknowns if not (name in self.nodes and graph.is_leaf(name))]
        for name in set(given) - set(unknowns):
            raise GibbsError(f"`given` lists `{name}`, on which no observation depends. {suggest(name, unknowns)}")
        if rows and len({items_of(graph, name)[:1] for name in self.nodes}) > 1:
            raise GibbsError(f"To be scored by rows, {listing(self.nodes)} need the same number of them.")
        self.latents: list[Latents] = []
        self.stubborn: list[str] = []  # those that are one to an observation, but can't be integrated out
        for name in (name for name in reversed(unknowns) if name not in given):
            self._consider(name)
        self.integrated = [name for one in self.latents for name in one.names]
        self.parameters = [name for name in unknowns if name not in self.integrated]
        self.width = graph.size_of([*self.nodes, *self.parameters])

    # Which arrays are integrated out.

    def _consider(self, name: str) -> None:
        graph, law = self.graph, self.graph.distribution(name)
        shape, children = np.shape(graph.example[name]), graph.children(name)
        inner = [one for one in self.latents if not set(children).isdisjoint([*one.names, *one.nodes])]
        if not shape or not set(children) <= {*self.nodes, *(n for one in inner for n in one.names)}:
            return
        lengths = {items_of(graph, child)[:1] for child in children}
        if not (law.discrete or any(2 * np.prod(shape) >= sum(length) for length in lengths)):
            return  # too few to be one each
        owners = self._owners(name, inner)
        if owners is None:
            alike = shape[:1] in lengths and (self.rows or all(len(items_of(graph, c)) == 1 for c in children))
            same = any(shape == items_of(graph, child) for child in children)
            self.stubborn += [name] * ((alike or same) and name not in self.nodes)
            return
        flat = np.concatenate(list(owners.values()))
        if not np.any(flat >= 0):
            return
        if not (self._one_each(owners, self.rows) or (self.whole and law.discrete)):
            same_rows = len({items_of(graph, node)[:1] for node in self.nodes}) == 1
            if not (law.discrete and same_rows and self._one_each(owners, rows=True)):
                return
            self.rows = True  # the items of a row share a label
        if not inner:
            kind = HiddenStates if name in graph.sequences else Latents
            self.latents.append(kind(graph, self.sample.last, [name], list(owners), flat))
        elif self._nests(name, inner, flat):
            inner[0].names.insert(0, name)
        elif name not in self.nodes:
            self.stubborn.append(name)

    def _owners(self, name: str, inner: list[Latents]) -> Owners | None:
        """None unless each term involves at most one of its elements."""
        graph, law, size = self.graph, self.graph.distribution(name), self.graph.size_of([name])
        found = None
        if name not in graph.sequences:
            found = probe_owners(graph, name) if law.proper else None
            found = None if found is None else found[size:]
        elif law.discrete and not law.axes and law.support[1] < 20 and name not in self.nodes and not inner:
            with contextlib.suppress(NoTables):
                found, paired = owners_of_children(graph, name)
                found = None if paired else found
        if found is None:
            return None
        unknown, owners = np.append(np.ravel(graph.missing.get(name, np.ones(size, bool))), False), {}
        for child in conditional_density(graph, name).function.nodes[1:]:
            own, found = np.split(found, [int(np.prod(items_of(graph, child)))])
            if child in self.nodes:
                owners[child] = np.where(unknown[own] & present(graph, child), own, -1)
            elif np.array_equal(own, np.arange(size)):  # a latent array, element for element
                ends = np.cumsum([len(present(graph, node)) for node in inner[0].nodes])
                owners = dict(zip(inner[0].nodes, np.split(inner[0].owners, ends[:-1]), strict=True)) | owners
            else:
                owners[child] = own  # these are shared
        return owners

    def _one_each(self, owners: Owners, rows: bool) -> bool:
        """Whether no element is involved in two observations."""
        elements = np.concatenate(list(owners.values()))
        units = np.concatenate([rows_of(self.graph, n) for n in owners]) if rows else np.arange(len(elements))
        pairs = np.unique((elements * len(elements) + units)[elements >= 0])
        return len(pairs) == len(np.unique(pairs // len(elements)))

    def _nests(self, name: str, inner: list[Latents], owners: Ints) -> bool:
        """Whether its integral can go round another. Two continuous ones would take too long."""
        one, *others = inner
        continuous = sum(not self.graph.distribution(n).discrete for n in (name, *one.names))
        plain = self.graph.sequences.keys().isdisjoint([name, *one.names]) and not others
        return plain and continuous < 2 and one.shape == np.shape(self.last.values[name]) and same(owners, one.owners)

    # The terms.

    def items(self, many: Many, whole: bool) -> Floats:
        """The log likelihood of every item, in a row for each draw."""
        found: dict[str, Floats] = {}
        for one in self.latents:
            try:
                each = one.scores(many, whole)
            except (NoIntegral, ParameterError) as why:
                problem = f"`{one.names[-1]}` has an element for each observation, and can't be integrated out"
                raise GibbsError(f"{problem}: {str(why).rstrip('.')}. {CONDITION.format(one.names[-1])}") from why
            ends = np.cumsum([self._sizes[node] for node in one.nodes])
            found |= dict(zip(one.nodes, np.split(each, ends[:-1], axis=1), strict=True))
        columns = [found[node] if node in found else scores(many, node) for node in self.nodes]
        return np.concatenate(columns, axis=1) if columns[1:] else columns[0]

    def total(self, many: Many) -> Floats:
        """The log likelihood at each draw."""
        return self.items(many, whole=True).sum(axis=1)

    def pointwise(self, many: Many) -> Floats:
        """That of each observation."""
        return self._groups.sums(self.items(many, whole=False))

    def log_prior(self, many: Many) -> Floats:
        """The parameters' own terms. The gaps in some data may be among them."""
        total = many.total(name for name in self.parameters if name not in self.nodes)
        for name in (name for name in self.parameters if name in self.nodes):
            total = total + many.terms(name)[:, ~present(self.graph, name)].sum(axis=1)
        return total

    def log_joint(self, many: Many) -> Floats:
        """The prior times the likelihood, which is evaluated only where the prior allows."""
        total = self.log_prior(many)
        if np.any(possible := total > -np.inf):
            total[possible] += self.total(many if possible.all() else many.where(possible))
        return np.where(total < np.inf, total, -np.inf)

    def at_the_mean(self) -> float:
        """The log likelihood at the posterior mean; or NaN, if some parameter takes only whole values."""
        if any(self.graph.distribution(name).discrete for name in self.reads):
            return np.nan
        means = {n: self.sample.whole(n, self.sample.draws[n].mean(axis=(0, 1))[None]) for n in self.reads}
        return float(self.total(self.last.having(means))[0])

    @cached_property
    def cost(self) -> int:
        """About how many numbers are worked out for each draw."""
        self.total(self.last.having({name: np.array([self.sample.last[name]] * 2) for name in self.parameters}))
        return (self.width + self.last.overhead) * max((one.cost for one in self.latents), default=1)

    @cached_property
    def reads(self) -> list[str]:
        """The parameters that the likelihood depends on."""
        near = {parent for node in (*self.nodes, *self.integrated) for parent in self.graph.parents_of(node)}
        return [name for name in self.parameters if name in near or name in self.nodes]

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {node: len(present(self.graph, node)) for node in self.nodes}

    @cached_property
    def certain(self) -> list[str]:
        """The observed variables that follow for sure from the parameters, and so say nothing that can be scored."""
        scored = {node for one in self.latents for node in one.nodes}
        return [node for node in self.nodes if node not in scored and is_certain(self.last, node)]

    # The observations.

    def _counted(self, node: str) -> Bools:
        counted = present(self.graph, node) & (node not in self.certain)
        for one in (one for one in self.latents if node in one.nodes and one.only_bounded):
            first = sum(self._sizes[other] for other in one.nodes[: one.nodes.index(node)])
            counted &= one.owners[first : first + len(counted)] >= 0
        return counted

    @cached_property
    def _groups(self) -> Groups:
        counted = np.concatenate([self._counted(node) for node in self.nodes])
        units = np.concatenate([rows_of(self.graph, n) for n in self.nodes]) if self.rows else np.arange(len(counted))
        return Groups(np.where(counted, units, -1))

    @cached_property
    def observations(self) -> Observations:
        """What `pointwise` gives. It refuses a model whose observations can't be scored one by one."""
        graph = self.graph
        self._refuse_what_has_no_score()
        scored = [node for node in self.nodes if self._counted(node).any()]
        if self.rows:
            sources = [Source(scored[0], items_of(graph, scored[0])[:1], self._groups.labels)]
        else:
            sources = [Source(node, items_of(graph, node), np.flatnonzero(self._counted(node))) for node in scored]
        unit = "row" if self.rows or any(graph.distribution(node).axes for node in scored) else "value"
        given = [f"`{name}`" for name in self.reads if name not in self.nodes]
        given += [f"the imputed entries of `{name}`" for name in self.reads if name in self.nodes]
        given += ["the value before it"] * any(node in graph.sequences for node in scored)
        given += ["the other observations"] * any(isinstance(one, HiddenStates) for one in self.latents)
        variables = listing(scored) if self.rows else listing(scored).replace("` and `", "` or `")
        about = f"One observation is a {unit} of {variables}, given {', '.join(given) or 'nothing'}"
        about += f", with {listing(self.integrated)} integrated out." if self.integrated else "."
        gaps = sum(int(graph.missing[node].sum()) for node in scored if node in graph.missing)
        about += f" {gaps:,} missing {'value is' if gaps == 1 else 'values are'} left out." * bool(gaps)
        return Observations(sources, about, digest_of(graph, self.nodes, self._groups), self.rows)

    def _refuse_what_has_no_score(self) -> None:
        graph = self.graph
        for name in data_factors(graph):
            raise GibbsError(
                f"The factor `{name}` may hold data, but it doesn't say which term is whose, and it need not be "
                "normalised. Give the data an entry that returns a distribution."
            )
        for node in self.certain:
            parents = [name for name in graph.parents_of(node) if name in self.parameters]
            if parents and (not is_constraint(graph, node) or set(parents) & {*self.stubborn, *self.given}):
                raise GibbsError(
                    f"`{node}` is certain given {listing(parents)}, so it would score 0 in any model. Only an array of "
                    "independent elements, one for each observation, can be integrated out. Write the joint without it."
                )
        for name in self.stubborn:
            raise GibbsError(
                f"`{name}` has an element for each observation, and can't be integrated out one number at a time. "
                f"{CONDITION.format(name)} The evidence needs no such choice."
            )
        if not (self.nodes and len(self._groups.labels)):
            raise GibbsError("No data reach the joint, so there is nothing to score.")
        self.sample.require(self.reads, "The likelihood")


def data_factors(graph: Graph) -> list[str]:
    """The factors that read an array of data, or that stand where there is no other likelihood."""

    def reads_data(name: str) -> bool:
        return any(np.ndim(graph.data.get(source, 0)) for source in graph.sources(graph.nodes[name].names))

    return [name for name in graph.factors if reads_data(name) or not with_data(graph)]
