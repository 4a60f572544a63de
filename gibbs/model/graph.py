"""`Graph`: a model's structure. It says what each name means, and never changes once `building.py` has made it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gibbs.distributions import Distribution, Factor
from gibbs.errors import GibbsError, MissingError, element
from gibbs.model import data as model_data
from gibbs.model.fields import gaps
from gibbs.model.formula import Formula, Function, Piece, formula
from gibbs.model.markov import SequenceNode
from gibbs.model.model import Model
from gibbs.model.state import ReadOnly, State, evaluate
from gibbs.types import Bools, Values


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """The names that a model's functions may read, sorted by role. Entries of the joint come parents first."""

    model: Model | None  # None for a list of steps
    data: Values  # the fields, the constants, and the properties that are read
    fields: tuple[str, ...]
    properties: tuple[str, ...]
    observed: tuple[str, ...]
    unknowns: tuple[str, ...]  # observations with gaps are among them
    missing: Mapping[str, Bools]  # where those gaps are
    order: tuple[str, ...] = ()  # of all the joint's entries, which are of three kinds:
    nodes: Mapping[str, Formula] = field(default_factory=ReadOnly)  # those that add a term to its density,
    derived: Mapping[str, Formula] = field(default_factory=ReadOnly)  # plain values that depend on unknowns,
    constants: Mapping[str, Formula] = field(default_factory=ReadOnly)  # and plain values that don't
    factors: tuple[str, ...] = ()  # the nodes that have no variable of their own
    drawn: Values = field(default_factory=ReadOnly)  # a value of each unknown, from which `example` is made
    seen: Mapping[str, Bools] = field(default_factory=ReadOnly)  # of data whose gaps are integrated out, what is left

    @cached_property
    def known(self) -> frozenset[str]:
        """The names that a function may read."""
        return frozenset([*self.data, *self.properties, *self.unknowns, *self.derived])

    def formula(self, function: Function, owner: str) -> Formula:
        """A function, with its parameters matched to this model's names."""
        return formula(function, self.known, owner)

    def reading(self, names: Iterable[str]) -> Graph:
        """The graph with any properties among these names evaluated. Data with gaps that stay unfilled are refused."""
        found = {}
        for name in dict.fromkeys(names):
            if self.model and name in self.properties and name not in self.data:
                model_data.refuse_if_it_needs_gaps(
                    self.model, name, {n: m for n, m in self.missing.items() if n in self.fields}
                )
                found[name] = model_data.read_property(self.model, name)
            value = found.get(name, self.data.get(name))
            if value is not None and name not in self.missing and (mask := gaps(value)) is not None:
                raise MissingError(
                    f"`{element(name, np.argwhere(mask)[0])}` is missing (NaN), and `{name}` has no distribution to "
                    "impute it from. Fill it in, drop that observation, or make it a field with an entry in the joint.",
                    name,
                )
        return replace(self, data=ReadOnly({**self.data, **found})) if found else self

    @cached_property
    def sequences(self) -> dict[str, SequenceNode]:
        """The `Markov` entries."""
        return {name: node for name, node in self.nodes.items() if isinstance(node, SequenceNode)}

    def pieces(self, nodes: Iterable[str]) -> list[Piece]:
        """These nodes as plain distributions and their values. A sequence has two: its first element and the rest."""
        found = []
        for node in nodes:
            seen = self.seen.get(node)
            if node in self.sequences:
                first, rest = self.sequences[node].pieces(node)
                found += (
                    [first, rest] if seen is None else [first._replace(seen=seen[0, ...]), rest._replace(seen=seen[1:])]
                )
            else:
                found.append(Piece(node, self.nodes[node], None if node in self.factors else node, seen))
        return found

    def without(self, names: tuple[str, ...]) -> Graph:
        """The joint with these variables integrated out. Nothing that stays may depend on them."""
        if names and names not in self._smaller:
            gone = {*names, *(name for name in self.derived if not set(names).isdisjoint(self.parents([name])))}
            self._smaller[names] = replace(
                self,
                observed=tuple(name for name in self.observed if name not in gone),
                unknowns=tuple(name for name in self.unknowns if name not in gone),
                order=tuple(name for name in self.order if name not in gone),
                nodes=ReadOnly({name: node for name, node in self.nodes.items() if name not in gone}),
                derived=ReadOnly({name: one for name, one in self.derived.items() if name not in gone}),
                drawn=ReadOnly({name: x for name, x in self.drawn.items() if name not in gone}),
            )
        return self._smaller.get(names, self)

    @cached_property
    def _smaller(self) -> dict[tuple[str, ...], Graph]:
        return {}

    def size_of(self, names: Iterable[str]) -> int:
        """How many numbers these variables hold."""
        return sum(np.size(self.example[name]) for name in names)

    # What depends on what.

    def parents(self, names: Iterable[str]) -> list[str]:
        """The variables and data behind these names, looking through derived quantities."""
        return list(dict.fromkeys(parent for name in names for parent in self._behind.get(name, [name])))

    def parents_of(self, node: str) -> list[str]:
        """The variables and data that a node's distribution depends on."""
        return self.parents(self.nodes[node].names)

    def children(self, name: str) -> tuple[str, ...]:
        """The other terms of the joint that involve a variable."""
        return self._children.get(name, ())

    def is_leaf(self, name: str) -> bool:
        """Whether nothing depends on an unknown. In a sequence, the gaps must be whole rows at its end."""
        if name in self.sequences and name in self.missing:
            rows = self.missing[name].reshape(len(self.missing[name]), -1)
            return not self.children(name) and bool(rows[rows.any(axis=1).argmax() :].all())
        return not self.children(name)

    def involving(self, names: Collection[str]) -> list[str]:
        """The terms of the joint that involve any of these variables, parents first."""
        found = {*names, *(child for name in names for child in self.children(name))}
        return sorted(found & self._positions.keys(), key=self._positions.__getitem__)

    def ancestors(self, names: Iterable[str], given: Collection[str] = ()) -> set[str]:
        """These names, and all that their entries depend on, short of what lies behind those `given`."""
        found = set(names)
        for name in reversed(list(self.nodes)):
            if name in found and name not in given:
                found.update(self.parents_of(name))
        return found

    def descendants(self, name: str) -> list[str]:
        """The nodes that depend on a variable at any distance, parents first."""
        found: set[str] = set()
        waiting = [name]
        while waiting:
            waiting += (new := set(self.children(waiting.pop())) - found)
            found |= new
        return sorted(found, key=self._positions.__getitem__)

    def sources(self, names: Iterable[str]) -> set[str]:
        """Every name behind these, looking through derived quantities, constants and properties too."""
        found = set(self.parents(names))
        for name in reversed(list(self.constants)):
            found.update(self.constants[name].names if name in found else ())
        return model_data.names_behind(self.model, found) if self.model else found

    @cached_property
    def _behind(self) -> dict[str, tuple[str, ...]]:
        behind: dict[str, tuple[str, ...]] = {}
        for name, entry in self.derived.items():
            behind[name] = tuple(dict.fromkeys(parent for read in entry.names for parent in behind.get(read, [read])))
        return behind

    @cached_property
    def _children(self) -> dict[str, tuple[str, ...]]:
        children: dict[str, list[str]] = {}
        for child in self.nodes:
            for parent in self.parents_of(child):
                children.setdefault(parent, []).append(child)
        return {name: tuple(found) for name, found in children.items()}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.nodes)}

    # The entries at a state.

    def state(self, values: Values) -> State:
        """These values, with the data."""
        if isinstance(values, State) and values.derived is self.derived:
            return values
        return self.blank | {**self.data, **values}

    @cached_property
    def blank(self) -> State:
        """A state with no values yet."""
        state = State()
        state.derived, state.behind, state.computed = self.derived, self._behind, {}
        return state

    @cached_property
    def example(self) -> State:
        """One state, which gives each variable's shape and type."""
        return self.state(self.drawn)

    def distribution(self, node: str, values: Values | None = None) -> Distribution:
        """What a node returns at these values; by default, at the example."""
        result = evaluate(node, self.nodes[node], self.example if values is None else self.state(values))
        if not isinstance(result, Distribution) or (isinstance(result, Factor) and node in self.observed):
            role = "is observed" if node in self.observed else "is random"
            raise GibbsError(f"`{node}` {role}, so its entry in the joint must return a distribution.")
        return result
