"""One variable's derived conditional. Nothing is shown or used until it has passed the exact test against the joint."""

import contextlib
import itertools
import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gibbs.comparison.exact import check_exactly
from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import Subject
from gibbs.comparison.target import bounded_sum
from gibbs.derivation.elements import without_closed_form
from gibbs.derivation.results import Derived, Line
from gibbs.distributions.numerics import ALMOST_ONE
from gibbs.engine.plan import Plan, bind
from gibbs.engine.update import Step, Update
from gibbs.errors import BAD_LUCK, GibbsError, suggest
from gibbs.model.density import log_density
from gibbs.model.fields import as_data
from gibbs.model.formula import Formula, Statistic
from gibbs.model.graph import Graph
from gibbs.model.model import same
from gibbs.model.support import edge_depends_on
from gibbs.starts.guesses import Guesser
from gibbs.steps.conditional import drawing_from
from gibbs.steps.named import NamedStep
from gibbs.steps.slice import Slice
from gibbs.types import Values

if TYPE_CHECKING:  # SymPy is slow to import
    from gibbs.symbolic.laws import Law
    from gibbs.symbolic.tracing import Symbolic


class Found(NamedTuple):
    """A derivation, and what is needed to run it."""

    derived: Derived
    formula: Formula | None = None  # returns the conditional; None if there is no closed form
    statistics: Mapping[str, Formula] = {}  # the names that it gives to parts that depend on the data alone
    used_values: Values | None = None  # it holds while these data stay the same; with None, for its own data only
    general: type[NamedStep] = Slice  # the step to take if there is no formula
    bounded_by: frozenset[str] = frozenset()  # what the conditional's bounds depend on


_found: dict[Hashable, Found] = {}  # a study asks again for every data set


class ClosedForm(NamedStep):
    """A conditional that was derived."""

    def __init__(self, found: Found) -> None:
        super().__init__(found.derived.name)
        assert found.formula
        self.found, self.function, self.names = found, found.formula.function, found.formula.names

    def conditional(self, graph: Graph) -> Formula:
        """Its formula, with the statistics of these data worked out."""
        statistics = {name: Statistic.of(formula, graph.data) for name, formula in self.found.statistics.items()}
        return Formula(self.function, tuple(statistics.get(name, name) for name in self.names))

    def bind(self, graph: Graph) -> Update:
        return drawing_from(self.conditional(graph), graph, self.variables)


class Deriver:
    """Derives one model's conditionals. They share the states that they are tested at, so each costs only its terms."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def step(self, name: str) -> Step:
        """The ordinary step that `Auto(name)` stands for."""
        found = self.find(name)
        return ClosedForm(found) if found.formula and not _meets_the_edge(self.graph, name) else found.general(name)

    def require(self, names: Iterable[str]) -> None:
        """Refuse any name that has no conditional."""
        for name in names:
            if not self.graph.nodes:
                raise GibbsError(f"Deriving the conditional of `{name}` needs a model with a joint.")
            if name not in self.graph.drawn:
                raise GibbsError(f"`{name}` is not an unknown of the joint. {suggest(name, self.graph.unknowns)}")

    def find(self, name: str) -> Found:
        """One variable's derivation."""
        from gibbs.derivation.working import Working

        graph = self.graph
        self.require([name])
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            problem = Working(graph, name).problem()
            if problem in _found and self._still_holds(_found[problem]):
                return _found[problem]
            found = self._work_out(name)
        if problem is not None and found.used_values is not None:
            _found[problem] = found
        return found

    def _still_holds(self, found: Found) -> bool:
        """Whether a derivation that was made for other data serves these too."""
        if not all(same(self.graph.data[name], value) for name, value in (found.used_values or {}).items()):
            return False
        try:
            return not found.formula or bool(ClosedForm(found).conditional(self.graph).at(self.graph.example))
        except BAD_LUCK:
            return False

    @cached_property
    def _subject(self) -> Subject:
        return Subject(Plan(self.graph, ()), np.random.default_rng(0))

    @property
    def _possible(self) -> Values:
        """A state that meets the joint's constraints, if one was found."""
        return next(iter(self._subject.states), self.graph.example)

    def _work_out(self, name: str, shortcuts: bool = True) -> Found:
        from gibbs.derivation.working import Working
        from gibbs.symbolic.tracing import Untraceable

        graph, working = self.graph, Working(self.graph, name, shortcuts)
        shape = np.shape(graph.example[name])
        try:
            law, family = working.solve()
            found = _as_code(graph, name, law, working.quicker or law)
            size = shape[: len(shape) - law.family.axes]
            if (
                size
                and name not in graph.missing
                and ClosedForm(found).conditional(graph).at(self._possible).draw_shape != shape
            ):
                law = law._replace(given=law.given | {"size": size})
                found = _as_code(graph, name, law, law)
            check_exactly(self._subject, bind(ClosedForm(found), graph, 0), [], simulated=0)
            derived = Derived(name, family, working.lines, found.derived.python)
            found = found._replace(derived=derived, bounded_by=law.bounded_by(working.tracer))
        except (
            Fault,
            NotChecked,
            Untraceable,
            ValueError,
            TypeError,
            IndexError,
            AttributeError,
            RecursionError,
        ) as error:
            if working.tried_shortcut:
                return self._work_out(name, shortcuts=False)
            why = str(error) if isinstance(error, Untraceable) else "no rule covers it"
            lines = working.what_stands(self._is_the_kernel(name, working.kernel))
            derived, general = without_closed_form(graph, name, lines, why)
            found = Found(derived, general=general)
            if isinstance(
                error, (Fault, NotChecked, *BAD_LUCK)
            ):  # the test failed, which other data might not make it do
                return found
        return found._replace(used_values={n: graph.data[n] for n in working.tracer.used_values if n in graph.data})

    def _is_the_kernel(self, name: str, kernel: Symbolic | None) -> bool:
        """Whether a symbolic log density changes with a variable as the joint's does, at several pairs of states."""
        from gibbs.symbolic.code import as_formula
        from gibbs.symbolic.printing import render

        if kernel is None:
            return False
        graph, compared = self.graph, 0
        nodes, claimed = graph.involving([name]), as_formula(graph, render(kernel, "code"))
        for first, other in itertools.pairwise(self._subject.states):
            with contextlib.suppress(*BAD_LUCK, IndexError, TypeError):
                pair = [first, first | {name: other[name]}]
                if log_density(graph, pair[1], nodes) == -np.inf:
                    pair[1] = Guesser(graph, self._subject.rng).leap(name, pair[1], until_possible=True)
                sums = [[bounded_sum(graph.distribution(n, one), one.get(n, 0.0)) for n in nodes] for one in pair]
                gaps = [sum(s.value for s in own) - float(claimed.at(one)) for own, one in zip(sums, pair, strict=True)]
                error = sum(1e3 * s.error for own in sums for s in own) + 1e-9
                if np.isfinite(gaps).all() and error < 0.01:
                    if abs(gaps[0] - gaps[1]) > error:
                        return False
                    compared += 1
        return compared > 0


def _meets_the_edge(graph: Graph, name: str) -> bool:
    """Whether a variable shapes a beta child near 1, where draws are often clamped and a closed form is then wrong."""
    for child in (child for child in graph.children(name) if child in graph.drawn):
        x = np.asarray(graph.example[child])
        at_the_edge = graph.example | {child: as_data(np.full(x.shape, ALMOST_ONE))}
        if x.dtype.kind == "f" and edge_depends_on(graph, name, child, at_the_edge):
            return True
    return False


def _as_code(graph: Graph, name: str, law: Law, to_run: Law) -> Found:
    """The conditional as a line to paste; and as a function whose statistics of the data are computed once."""
    from gibbs.derivation.quick import quick_formula
    from gibbs.symbolic.code import as_formula

    whole = law.show("code")
    python = f'Conditional("{name}", lambda {", ".join(as_formula(graph, whole).names)}: {whole})'
    return Found(Derived(name, None, [], python.replace("lambda :", "lambda:")), *quick_formula(graph, name, to_run))


def formulas(graph: Graph, conditionals: Mapping[str, Formula]) -> tuple[list[Line], list[Line]]:
    """A model's own joint, and these conditionals by name, as mathematics."""
    from gibbs.derivation.working import statement, statements
    from gibbs.symbolic.tracing import Tracer

    tracer = Tracer(graph)
    with np.errstate(all="ignore"):
        joint = statements(tracer, graph.pieces(graph.nodes))
        return joint, [statement(tracer, graph, name, f, given="rest") for name, f in conditionals.items()]
