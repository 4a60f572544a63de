"""Which variables are likely to be correlated, from where they stand in the joint."""

from collections.abc import Iterable

import numpy as np

from gibbs.distributions.modified import Bounded
from gibbs.model.graph import Graph

LOCATIONS = ("mean", "loc", "meanlog", "p")  # a family's other arguments set its spread or shape


class Ties:
    """Two variables are tied if both set the location of some term, or both set something else about it.

    Truncation or censoring ties them all, since a wider spread then moves the mean.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._sides: dict[str, list[set[str]]] = {}
        self._truncated: set[str] = set()  # among the nodes whose sides are known

    def sides(self, node: str) -> list[set[str]]:
        """The unknowns behind a term's location, and those behind its other arguments."""
        from gibbs.symbolic.laws import trace
        from gibbs.symbolic.tracing import Tracer, Untraceable

        if node not in self._sides:
            tracer = Tracer(self.graph)
            parents = {name for name in self.graph.parents_of(node) if name in self.graph.drawn}
            try:
                located = set[str]()
                for piece in self.graph.pieces([node]):
                    with np.errstate(all="ignore"):
                        law = trace(tracer, self.graph, piece.law, {n: tracer.name(n) for n in parents})
                    if issubclass(law.family, Bounded):
                        law = law.given["base"]
                        self._truncated.add(node)
                    located |= parents & tracer.names_in([x for key, x in law.given.items() if key in LOCATIONS])
            except Untraceable:
                located = parents
            self._sides[node] = [located, parents - located]
        return self._sides[node]

    def is_effect(self, name: str) -> bool:
        """Whether a variable is an array whose spread is unknown."""
        return bool(np.size(self.graph.example[name]) > 1 and self.sides(name)[1])

    def groups(self, names: Iterable[str], with_effects: bool = False) -> list[tuple[str, ...]]:
        """These variables, split where no tie joins them. `with_effects`, a variable is also tied to its own mean."""
        found = {name: {name} for name in names}
        order = list(found)
        for node in self.graph.involving(order):
            parents = [name for name in self.graph.parents_of(node) if name in found]
            own = {node} if with_effects and node in found else set()
            if len(parents) + len(own) > 1:
                located, others = self.sides(node)
                for side in (located | own, others | located if node in self._truncated else others):
                    group = set().union(*(found[name] for name in side if name in found))
                    found |= dict.fromkeys(group, group)
        return list(dict.fromkeys(tuple(name for name in order if name in found[first]) for first in order))
