"""New cases, as more rows at the end of a model's data.

The known groups then keep their numbers, a new one makes the array of effects longer, and a sequence goes on. It also
gives a test: the old rows must mean what they did, or else the draws don't belong to the longer model.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.building import graph_of
from gibbs.model.data import with_values
from gibbs.model.density import terms
from gibbs.model.fields import Codes, as_data
from gibbs.model.formula import Function
from gibbs.model.graph import Graph
from gibbs.model.model import field_values
from gibbs.model.simulation import simulate, varied_states
from gibbs.model.state import ReadOnly, State, evaluate
from gibbs.posterior.rows import appended, as_fields, keeping_statistics
from gibbs.reading.formulas import Table
from gibbs.scoring.observations import items_of
from gibbs.types import Array, Values


@dataclass(frozen=True)
class Cases:
    """A model to predict from."""

    graph: Graph
    values: Values  # one for each unknown there
    old: dict[str, int] = field(default_factory=dict)  # for each entry that has grown, the rows that the run had

    def probes(self) -> Iterator[Values]:
        """Those values and some others. What has grown is drawn from its own entry, so that its terms are finite."""
        graph, rng = self.graph, np.random.default_rng(0)
        drawn = [name for name in graph.nodes if name in self.old and name in self.values and name in graph.observed]
        for values in [self.values, *varied_states(graph)]:
            with contextlib.suppress(*BAD_LUCK):
                state = simulate(graph, rng, values, names=[name for name in drawn if name not in graph.sequences])
                yield {name: state[name] for name in self.values}

    def marks(self, probes: Iterable[Values], rows: dict[str, slice]) -> Array:
        """The terms, or the values, of these rows of some entries."""
        found = []
        for state, name in itertools.product(map(self.graph.state, probes), rows):
            each = state[name] if name in self.graph.derived else terms(self.graph, name, state)
            found.append(np.ravel(np.asarray(each)[rows[name]]))
        return np.concatenate([np.zeros(0), *found])

    @property
    def new(self) -> dict[str, slice]:
        """The new rows of each entry that has grown."""
        return {name: slice(rows, None) for name, rows in self.old.items()}


class Extender:
    """Makes the `Cases` for a table of covariates. `last` is a possible value of each of the run's unknowns."""

    def __init__(self, graph: Graph, last: Values, target: str, table: Table) -> None:
        assert graph.model
        self.graph, self.model, self.last, self.target = graph, graph.model, last, target
        self.fields, given = field_values(graph.model), as_fields(graph.model, table)
        lengths = {name: np.shape(self.fields[name])[:1] for name, x in given.items() if np.ndim(x)}
        (self.n,) = max([*lengths.values(), np.shape(graph.data.get(target, 0))[:1] if lengths else (), (0,)])
        self.rows = {
            name: given[name] for name, length in lengths.items() if length in ((self.n,), (1,), ()) and self.n
        }
        self.shared = {name: x for name, x in given.items() if name not in self.rows}
        self.m = max(map(len, self.rows.values()), default=0)
        if self.rows and (not self.m or {len(x) for x in self.rows.values()} - {1, self.m}):
            listed = ", ".join(f"`{name}` has {len(x)}" for name, x in self.rows.items())
            raise GibbsError(f"The new cases need the same number of rows, at least one, but {listed}.")
        self.rows.pop(target, None)

    def cases(self) -> Cases:
        """A column that the table lacks gets a stand-in, which is fine so long as it makes no difference."""
        if not self.m:
            return self._built(self.shared)
        columns = [n for n, x in self.fields.items() if np.shape(x)[:1] == (self.n,) and n not in self.shared]
        lacking = {name: self._stand_ins(name) for name in columns if name not in self.rows}
        new = self.rows | {name: rows[0] for name, rows in lacking.items()}
        cases, fields, mark = self._extended({name: self._appended(name, x) for name, x in new.items()})
        marks = cases.marks(probes := list(cases.probes()), cases.new)
        behind = self.graph.sources(name for n in cases.old for name in (n, *self._entry(n)))
        for name in sorted((n for n in lacking if n in behind and lacking[n][1:]), key=self.target.__eq__):
            other = self._built(fields | {name: self._appended(name, lacking[name][1])}, mark)
            if not _agree(other.marks(probes, cases.new), marks):
                raise GibbsError(
                    f"The new cases need `{name}` too, since `{self.target}` depends on it."
                    + " For a new group, give a new label." * isinstance(self.fields[name], Codes)
                    if name != self.target
                    else f"A new row of `{name}` would depend on its own data. For a series, use a Markov entry."
                )
        with contextlib.suppress(GibbsError, *BAD_LUCK):
            short = self._shortened(cases)
            same = _agree(short.marks(map(self._cut, probes), short.new), marks)
            if same and self.graph.sequences.keys().isdisjoint(cases.old):
                return short
        return cases

    def _entry(self, name: str) -> tuple[str, ...]:
        return (self.graph.nodes.get(name) or self.graph.derived[name]).names

    def _stand_ins(self, name: str) -> list[Array]:
        """One of a column's own rows; and a different one, if it has any."""
        x = self.fields[name]
        x = np.array(x.names, object)[x] if isinstance(x, Codes) else np.asarray(x)
        x = x[(x == x).reshape(len(x), -1).all(axis=1)]
        return [x[:1], *([x[(x != x[0]).reshape(len(x), -1).any(axis=1)][:1]] if np.any(x != x[:1]) else [])]

    def _appended(self, name: str, new: Array) -> Array:
        return appended(self.model, name, new if len(new) else np.zeros(1), self.n, self.m)

    def _extended(self, longer: Values) -> tuple[Cases, Values, Function | None]:
        """The plainest way that leaves the old rows alone. A field may count the rows, or a mean be taken of them."""
        n, m, problem = self.n, self.m, ""
        counts = {name: n + m for name, x in self.fields.items() if x is not True and isinstance(x, int) and x == n}
        counts = {name: total for name, total in counts.items() if self.shared.get(name, m) == m}
        for mark, more in itertools.product((None, keeping_statistics(n, n + m)), (counts, {})[: 1 + bool(counts)]):
            shared = {name: x for name, x in self.shared.items() if name not in more}
            try:
                cases, before = self._built(fields := shared | longer | more, mark), self._built(shared)
                old, probes = {name: slice(rows) for name, rows in cases.old.items()}, list(cases.probes())
                shorter = [{name: x[old[name]] if name in old else x for name, x in one.items()} for one in probes]
                if cases.old.get(self.target) == n and _agree(cases.marks(probes, old), before.marks(shorter, old)):
                    return cases, fields, mark
            except (GibbsError, *BAD_LUCK) as error:
                problem = problem or (
                    f"The model can't take these new cases. {error} Each size in the joint must follow from the data, "
                    "and a new group that is given as a number must be the next one."
                )
        raise GibbsError(
            problem
            or f"`{self.target}` has no row for each new case, or the new rows change what the model says about the "
            "old ones. If it centres, scales or ranks the data, do that beforehand, to old and new alike."
        )

    def _built(self, fields: Values, mark: Function | None = None) -> Cases:
        """The model with these fields, and the run's values in the rows that it had."""
        graph, values, old = self.graph, dict(self.last), {}
        if fields:
            graph = graph_of(with_values(self.model, {name: mark(x) if mark else x for name, x in fields.items()}))
        if mark:
            data = {name: mark(x) for name, x in graph.data.items()}
            for name, entry in graph.constants.items():
                data[name] = mark(evaluate(name, entry, State(data)))
            graph = replace(graph, data=ReadOnly(data))
        behind = self.graph.ancestors(self.graph.parents([self.target])) | {self.target}
        for name in (name for name in graph.order if name in behind and name not in graph.constants):
            before, now = np.shape(self.graph.example[name]), np.shape(graph.example[name])
            if before != now:
                independent = name in graph.derived or items_of(graph, name)
                if before[1:] != now[1:] or not (before and before[0] < now[0] and independent):
                    raise GibbsError(
                        f"`{name}` would change from shape {before} to {now}, not just gain rows of its own."
                    )
                old[name] = before[0]
                if name not in graph.derived:
                    values[name] = as_data(
                        np.concatenate([self.graph.state(self.last)[name], graph.example[name][before[0] :]])
                    )
        unused = {name: x for name, x in graph.drawn.items() if name not in behind}
        kept = {name: x for name, x in values.items() if name in graph.unknowns or name == self.target}
        return Cases(graph, kept | unused, old)

    def _shortened(self, cases: Cases) -> Cases:
        """Without the old rows, which may be many."""
        data, values, total = self._cut(cases.graph.data), self._cut(cases.values), self.n + self.m
        old = {name: rows * (len(cases.graph.example[name]) != total) for name, rows in cases.old.items()}
        return Cases(replace(cases.graph, data=ReadOnly(data), drawn=ReadOnly(values)), values, old)

    def _cut(self, values: Values) -> Values:
        def cut(x: object) -> object:
            if isinstance(x, np.ndarray) and x.shape[:1] == (self.n + self.m,):
                return np.asarray(x)[self.n :]
            return self.m if isinstance(x, int) and x == self.n + self.m else x

        return {name: cut(x) for name, x in values.items()}


def _agree(a: Array, b: Array) -> bool:
    finite = np.abs(b[np.isfinite(b)])
    return bool(a.shape == b.shape and len(finite) and np.allclose(a, b, 1e-7, 1e-9 * np.median(finite)))
