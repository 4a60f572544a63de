"""`gibbs.derive` and `Auto`. Nothing is shown or used until it has passed the exact test against the joint."""

import contextlib
import functools
import re
import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gibbs import distributions
from gibbs.comparison.exact import check_exactly
from gibbs.comparison.report import Fault, NotChecked
from gibbs.comparison.subject import Subject
from gibbs.comparison.target import log_density
from gibbs.derivation.results import Derivation, Derived, Line
from gibbs.distributions.numerics import ALMOST_ONE
from gibbs.errors import GibbsError, suggest
from gibbs.generated import define
from gibbs.model.density import edge_depends_on
from gibbs.model.fields import as_data
from gibbs.model.fingerprint import fingerprint
from gibbs.model.formula import Formula
from gibbs.model.graph import BAD_LUCK, Graph, Values
from gibbs.model.model import Model, same
from gibbs.sampling.general import Slice
from gibbs.sampling.guesses import Guesser
from gibbs.sampling.plan import Plan
from gibbs.sampling.steps import Conditional, NamedStep, Step, Update

if TYPE_CHECKING:  # SymPy is slow to import
    from gibbs.derivation.tracing import Symbolic


class Found(NamedTuple):
    """A derivation, and what is needed to run it."""

    derived: Derived
    function: Any = None  # returns the conditional; None if there is no closed form
    statistics: tuple[tuple[str, Formula], ...] = ()  # parts of it that depend on the data alone
    used_values: tuple[tuple[str, Any], ...] = ()  # it holds only while these data stay the same


_found: dict[Any, Found] = {}


class Auto(NamedStep):
    """Update a variable from its derived conditional, or by `Slice` if it has no closed form."""

    def resolve(self, graph: Graph) -> list[Step]:
        """The ordinary steps that stand for this one."""
        found = {name: find(graph, name) for name in self.variables}
        return [Slice(n) if _meets_the_edge(graph, n) else _step(graph, n, found[n]) for n in self.variables]

    def bind(self, graph: Graph) -> Update:
        (step,) = self.resolve(graph)
        return step.bind(graph)


class ClosedForm(Conditional):
    """A conditional that was derived."""

    family = ""


def _meets_the_edge(graph: Graph, name: str) -> bool:
    """Whether a variable shapes a beta child near 1, where draws are often clamped and a closed form is then wrong."""
    for child in (child for child in graph.children(name) if child in graph.unknowns):
        x = np.asarray(graph.example[child])
        at_the_edge = graph.example | {child: as_data(np.full(x.shape, ALMOST_ONE))}
        if x.dtype.kind == "f" and edge_depends_on(graph, name, child, at_the_edge):
            return True
    return False


def _step(graph: Graph, name: str, found: Found) -> Step:
    if found.function is None:
        return Slice(name)
    for key, formula in found.statistics:
        graph.add_constant(key, formula)
    step = ClosedForm(name, found.function)
    step.family = found.derived.family or ""
    return step


def derive(model: Model, *names: str) -> Derivation:
    """Derive each unknown's full conditional from the joint, or only those named, with the working shown."""
    if not isinstance(model, Model) or model.joint is None:
        raise GibbsError("derive needs a model with a joint, such as Visitors().")
    graph = Graph(model)
    return Derivation({name: find(graph, name).derived for name in names or graph.unknowns})


def find(graph: Graph, name: str) -> Found:
    """One variable's derivation. It is remembered, since a study asks again for every data set."""
    if not (graph.model and graph.nodes):
        raise GibbsError(f"Deriving the conditional of `{name}` needs a model with a joint.")
    if name not in graph.unknowns:
        raise GibbsError(f"`{name}` is not an unknown of the joint. {suggest(name, graph.unknowns)}")
    shapes = [(key, np.shape(value)) for key, value in graph.example.items() if isinstance(value, np.ndarray)]
    key = fingerprint((graph.model.joint.entries, name, graph.unknowns, shapes))
    if key not in _found or not all(same(graph.data.get(n), value) for n, value in _found[key].used_values):
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            _found[key] = _work_out(graph, name)
    return _found[key]


def tracer_for(graph: Graph) -> Any:
    """Symbols for this model's names."""
    from gibbs.derivation.tracing import Tracer

    return Tracer(graph.complete(graph.example), {*graph.unknowns, *graph.derived})


def _work_out(graph: Graph, name: str, shortcuts: bool = True) -> Found:
    from gibbs.derivation.tracing import Untraceable
    from gibbs.derivation.working import Working

    tracer = tracer_for(graph)
    working = Working(tracer, graph, name, shortcuts)
    try:
        law, family = working.solve()
        shape = np.shape(graph.example[name])[: np.ndim(graph.example[name]) - law.family.axes]
        found = _as_code(graph, name, law)
        if shape and name not in graph.missing and _shape_of(graph, name, found) != np.shape(graph.example[name]):
            found = _as_code(graph, name, law._replace(given=law.given | {"size": shape}))
        subject = Subject(Plan.partial(graph, [_step(graph, name, found)]), np.random.default_rng(0))
        check_exactly(subject, subject.plan.moves[0], [], simulated=0)
    except (Fault, NotChecked, Untraceable, ValueError, TypeError, IndexError, AttributeError) as error:
        if working.tried_shortcut:
            return _work_out(graph, name, shortcuts=False)
        why = str(error) if isinstance(error, Untraceable) else "no rule covers it"
    else:
        used = tuple((key, graph.data[key]) for key in tracer.used_values if key in graph.data)
        return found._replace(derived=Derived(name, family, working.lines, found.derived.python), used_values=used)
    note = f"No closed form was found, since {why}. A general step updates it."
    lines = [*working.what_stands(_is_the_kernel(graph, name, working.kernel)), Line(note, "", "")]
    return Found(Derived(name, None, lines, f"Slice({name!r})".replace("'", '"')))


def _is_the_kernel(graph: Graph, name: str, kernel: "Symbolic | None") -> bool:
    """Whether a symbolic log density changes with a variable just as the joint's does, at several pairs of states."""
    from gibbs.derivation.printing import render

    if kernel is None:
        return False
    rng, entries, compared = np.random.default_rng(0), [name, *graph.children(name)], 0
    others = set(graph.unknowns) - {name}
    guesser, claimed = Guesser(graph, rng), _function(graph, render(kernel, "code"))
    for style in ("narrow", "zero", "data") * 4:
        with contextlib.suppress(*BAD_LUCK):
            first = guesser.satisfy(guesser.state(style, {}))
            pair = [
                graph.complete(values)
                for values in (first, guesser.satisfy(first | {name: guesser.state(style, {})[name]}, others))
            ]
            terms = [[log_density(graph.evaluate(e, values), values.get(e, 0.0)) for e in entries] for values in pair]
            gaps = [
                sum(t.value for t in own) - float(claimed.at(values)) for own, values in zip(terms, pair, strict=True)
            ]
            error = sum(1e3 * t.error for own in terms for t in own) + 1e-9
            if np.isfinite(gaps).all() and error < 0.01:
                if abs(gaps[0] - gaps[1]) > error:
                    return False
                compared += 1
    return compared > 0


def _function(graph: Graph, code: str, extra: Collection[str] = ()) -> Formula:
    """The function that printed code stands for."""
    from gibbs.derivation.tracing import NAMESPACE

    namespace = NAMESPACE | {key: getattr(distributions, key) for key in distributions.__all__}
    words = re.findall(r"(?<![\w.])[^\W\d]\w*(?![\w(]|=[^=])", code)
    reads = tuple(dict.fromkeys(word for word in words if word in graph.known or word in extra))
    made = define(f"def generated({', '.join(reads)}): return {code}", namespace)
    made.__module__ = "derived"  # it holds the user's indexing, so it is compiled with the user's checks
    return Formula(made, reads)


def _shape_of(graph: Graph, name: str, found: Found) -> tuple[int, ...]:
    conditional = _step(graph, name, found).bind(graph).conditional
    assert conditional
    return tuple(conditional.at(graph.complete(graph.example)).draw_shape)


def _as_code(graph: Graph, name: str, law: Any) -> Found:
    """The conditional as a line to paste; and as a function whose statistics of the data are computed once."""
    from gibbs.derivation.printing import render_atom

    statistics: dict[str, Formula] = {}
    function = functools.partial(_function, graph)

    def hoist(atom: Any) -> str | None:
        if not atom.names <= set(graph.data) - set(graph.missing) or atom.kind in ("fixed", "whole"):
            return None
        key = f"{name}_statistic_{len(statistics)}"
        statistics[key] = function(render_atom(atom, "code"))
        return key

    quick, whole = law.show("code", hoist), law.show("code")
    python = f'Conditional("{name}", lambda {", ".join(function(whole).reads)}: {whole})'.replace("lambda :", "lambda:")
    return Found(Derived(name, None, [], python), function(quick, statistics).function, tuple(statistics.items()))


def formulas(graph: Graph, conditionals: Values) -> tuple[list[Line], list[Line]]:
    """A model's own joint, and these conditionals by name, as mathematics."""
    from gibbs.derivation.working import statement

    tracer = tracer_for(graph)
    with np.errstate(all="ignore"):
        joint = [statement(tracer, graph, name, node) for name, node in graph.nodes.items()]
        return joint, [statement(tracer, graph, name, f, given="rest") for name, f in conditionals.items()]
