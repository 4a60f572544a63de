"""One variable's derivation: keep the terms that involve it, collect them, and recognise the family."""

from collections.abc import Hashable
from math import inf

import numpy as np
import scipy
import sympy
from sympy import Expr

from gibbs import distributions as families
from gibbs.derivation import blocks
from gibbs.derivation.constraints import Bounds
from gibbs.derivation.cuts import running_totals
from gibbs.derivation.recognition import added, recognise, truncated
from gibbs.derivation.results import Line
from gibbs.derivation.scalars import NO_RULE, Collector, Kernel, X
from gibbs.model.formula import Formula, Piece
from gibbs.model.graph import Graph
from gibbs.symbolic.laws import Law, Term, constant, log_kernel, log_odds, pieces_of, spread, terms_of, trace
from gibbs.symbolic.printing import name_in, render
from gibbs.symbolic.tracing import Symbolic, Tracer, Untraceable

KERNEL = "Its kernel:"
MOST_VALUES = 5000  # to enumerate
FEW = 20  # elements, to draw by inverting a CDF


def statement(tracer: Tracer, graph: Graph, name: str, formula: Formula, given: str = "", index: str = "") -> Line:
    """`name ~ Family(...)`, from a function that returns a distribution."""
    try:
        return law_line(name, trace(tracer, graph, formula, {}), "", given, index)
    except Untraceable:
        reads = {mode: ", ".join(name_in(read, mode) for read in formula.names) for mode in ("text", "latex")}
        return Line(
            "",
            f"{name_in(name, 'text')}{index} ~ f({reads['text']})",
            rf"{name_in(name, 'latex')}{index} \;\sim\; f({reads['latex']})",
        )


def statements(tracer: Tracer, pieces: list[Piece]) -> list[Line]:
    """A line for each of these pieces of the joint."""
    graph = tracer.graph
    firsts = [node.first for node in graph.sequences.values()]
    indices = ["[0]" if one.law in firsts else "[t]" * (one.entry in graph.sequences) for one in pieces]
    return [statement(tracer, graph, one.entry, one.law, index=i) for one, i in zip(pieces, indices, strict=True)]


def law_line(name: str, law: Law, note: str, given: str, index: str = "") -> Line:
    """`name | given ~ Family(...)`."""
    text, latex = (f" | {given}", rf" \mid \text{{{given}}}") if given else ("", "")
    return Line(
        note,
        f"{name_in(name, 'text')}{index}{text} ~ {law.show('text')}",
        rf"{name_in(name, 'latex')}{index}{latex} \;\sim\; {law.show('latex')}",
    )


class Working:
    """Adds each step to `lines` as it goes, so that a derivation that fails still shows how far it got."""

    def __init__(self, graph: Graph, name: str, shortcuts: bool = True) -> None:
        self.shortcuts, self.tried_shortcut = shortcuts, False
        self.tracer, self.graph, self.name = Tracer(graph), graph, name
        self.entries = graph.involving([name])
        self.pieces = pieces_of(graph, self.entries, [name])
        self.collector = Collector(self.tracer, name)
        self.kernel: Symbolic | None = None  # its log density, where no family fits
        self.quicker: Law | None = None  # the conditional, spelt in a way that costs less than the one shown
        self.lines: list[Line] = []

    def problem(self) -> Hashable:
        """All that the derivation starts from, which other data of the same shapes share. None if it is unknown."""
        graph, tracer = self.graph, self.tracer
        if self.name in graph.sequences:  # its step is chosen by probing the data
            return None
        try:
            laws = tuple(_as_key(law) for law, _ in self.terms(self.collector.variable))
        except Untraceable:
            return None
        values = {atom.args[0]: np.asarray(atom.value) for atom in tracer.atoms.values() if atom.kind == "name"}
        names = [(n, x.shape, x.dtype.kind, n in graph.data, n in graph.missing) for n, x in values.items()]
        spellings = [getattr(piece.law.function, "__code__", None) for piece in self.pieces]
        return self.name, laws, *self.entries, *names, *spellings

    def what_stands(self, with_kernel: bool) -> list[Line]:
        """The lines that hold even though no family was confirmed."""
        return self.lines[: len(self.pieces)] + [line for line in self.lines if with_kernel and line.note == KERNEL]

    def terms(self, variable: Symbolic) -> list[Term]:
        """Each term's distribution and value, with this symbol for the variable."""
        return terms_of(self.tracer, self.entries, variable)

    def solve(self) -> tuple[Law, str]:
        """The conditional, and the name of its family."""
        self.lines = statements(self.tracer, self.pieces)
        self.lines[0] = self.lines[0]._replace(note="The terms of the joint that involve it:")
        if self.name in self.graph.sequences:
            raise Untraceable("its elements depend on one another")
        (prior, _), *children = terms = self.terms(self.collector.variable)
        if not children:
            law, note = prior, "Nothing depends on it, so its conditional is its own term:"
        elif np.asarray(self.collector.variable.value).dtype.kind == "i":
            law, note = self.enumerate(prior), "It has finitely many values, so weigh each one:"
        else:
            law, note = self.conjugate(terms), "Recognise the family:"
        self.lines.append(law_line(self.name, law, note, "rest"))
        named = law.given["base"] if law.family is families.Shifted else law
        return law, named.family.__name__

    def conjugate(self, terms: list[Term]) -> Law:
        """Try the rules for single numbers, and then those for blocks."""
        (prior, _), *children = terms
        if prior.family is families.Dirichlet:
            return blocks.dirichlet(self.collector, prior, children)
        if issubclass(prior.family, families.Wishart):
            return blocks.wishart(self.collector, prior, children)
        try:
            if prior.family.axes:
                raise Untraceable(NO_RULE)
            return self.elementwise(terms)
        except Untraceable as first:
            try:
                return blocks.linear(self.collector, prior, children)
            except Untraceable:
                self.show_log_density(terms)
                raise first from None

    def elementwise(self, terms: list[Term]) -> Law:
        """Multiply the terms' kernels, and intersect their bounds."""
        tracer, kernels, prior = self.tracer, [], terms[0][0]
        bounds = Bounds(self.collector, *prior.support())
        children = zip((piece.entry for piece in self.pieces[1:]), terms[1:], strict=True)
        rest = [terms[0], *(term for entry, term in children if not bounds.absorb(entry, *term))]
        lower, upper = bounds.interval()
        try:
            for law, x in rest:
                if law.family is families.MultivariateNormal and not self.collector.variable.ndim and x.ndim == 2:
                    kernels.append(blocks.number_in_a_mean(self.collector, law, x))
                    continue
                density = tracer.wrap(law.log_density(x))
                kernels.append(self.collector.kernel(density, density if law.family.axes else x))
            law = recognise(tracer, kernels, lower, upper)
        except Untraceable:
            is_slow = prior.family.sample_between is families.Distribution.sample_between
            if len(rest) > 1 or not prior.family.proper or (is_slow and self.collector.variable.size > FEW):
                raise
            return truncated(prior, lower, upper)  # it only has to meet constraints
        self.lines.append(self.product("Drop what is constant in it:", [kernel for kernel in kernels if kernel]))
        if sum(map(bool, kernels)) > 1:
            self.lines.append(self.product("Collect the powers and the exponents:", [added(kernels)]))
        whole = law.given["base"] if law.family is families.Truncated else law
        if whole.family is families.Raised:
            self.lines.append(self.change_of_variable(whole))
        return law

    def change_of_variable(self, raised: Law) -> Line:
        """The conditional of the power that has a standard family."""
        power, base = self.collector.variable ** (1 / raised.given["to"]), raised.given["base"]
        return Line(
            "Change the variable, multiplying by the Jacobian. Apart from any bounds:",
            f"{render(power, 'text')} | rest ~ {base.show('text')}",
            rf"{render(power, 'latex')} \mid \text{{rest}} \;\sim\; {base.show('latex')}",
        )

    def product(self, note: str, kernels: list[Kernel]) -> Line:
        """p(x | rest) ∝ x^a exp(-b x) × ..."""
        shown, variable = {}, self.collector.variable.expr
        for mode, power, exp, times in (
            ("text", "{}^({})", "exp({})", " × "),
            ("latex", "{}^{{{}}}", r"\exp\left({}\right)", r" \times "),
        ):

            def show(expr: Expr, mode: str = mode) -> str:
                return render(Symbolic(self.tracer, sympy.sympify(expr).subs(X, variable), 0), mode)

            factors = []
            for kernel in kernels:
                logs = {s.args[0]: c for s, c in kernel.items() if s.func is sympy.log and c != 0}
                bases = {x: show(x) if x == X else f"({show(x)})" for x in logs}
                parts = [bases[x] if c == 1 else power.format(bases[x], show(c)) for x, c in logs.items()]
                rest = sum(_minus_outside(c) * s for s, c in kernel.items() if s.func is not sympy.log)
                factors.append(" ".join(parts + [exp.format(show(rest))] * (rest != 0)) or "1")
            shown[mode] = times.join(factors) or "1"
        text, latex = (name_in(self.name, mode) for mode in shown)
        return Line(
            note, f"p({text} | rest) ∝ {shown['text']}", rf"p({latex} \mid \text{{rest}}) \propto {shown['latex']}"
        )

    def show_log_density(self, terms: list[Term]) -> None:
        """With no family to name, the kernel is still worth seeing."""
        total, names = (
            log_kernel(self.tracer, terms, self.name, False),
            [name_in(self.name, m) for m in ("text", "latex")],
        )
        self.kernel = total
        text = f"log p({names[0]} | rest) = constant + {render(total, 'text')}"
        self.lines.append(Line(KERNEL, text, rf"\log p({names[1]} \mid \text{{rest}}) = c + {render(total, 'latex')}"))

    def enumerate(self, prior: Law) -> Law:
        """The log weight of each value, for all the variable's elements at once."""
        tracer, variable = self.tracer, self.collector.variable
        lower, upper = (tracer.wrap(end) for end in prior.support())
        if (
            lower.ndim
            or upper.ndim
            or variable.ndim > 1
            or constant(upper) == inf
            or upper.value - lower.value > MOST_VALUES
        ):
            raise Untraceable("it has too many values to list")
        if prior.family is families.Bernoulli:
            return Law(families.Bernoulli, {"p": scipy.special.expit(log_odds(tracer, self.name, self.terms))})
        tracer.keep_xlogy = True
        label = next(name for name in ("j", "value", "value_") if name not in self.graph.known)
        each = tracer.name(label, int(lower.value))
        first, stop = (
            int(end) if (end := constant(e)) is not None else tracer.atom("whole", 0, e) for e in (lower, upper + 1)
        )
        values = tracer.atom("np.arange", np.arange(int(lower.value), int(upper.value) + 1), first, stop)
        self.tried_shortcut = self.shortcuts and not variable.ndim
        terms, running = running_totals(self.terms, each, values) if self.tried_shortcut else (self.terms(each), None)
        rest = spread(log_kernel(tracer, terms, label, variable.ndim > 0), variable.shape)
        logits = tracer.atom("columns" if variable.ndim else "each", 0.0 * values.value, rest, each, first, stop)
        if running is not None:
            logits = running if rest.expr == 0 else logits + running
        elif self.shortcuts and constant(lower) == 0 and constant(upper) == 1:
            self.tried_shortcut = True
            self.quicker = Law(families.Bernoulli, {"logit": log_odds(tracer, self.name, self.terms)})
        law = Law(families.Categorical, {"logits": logits})
        return law if constant(lower) == 0 else Law(families.Shifted, {"base": law, "by": lower})


def _as_key(law: Law) -> Hashable:
    return law.family, *((name, _as_key(x) if isinstance(x, Law) else x.expr) for name, x in law.given.items())


def _minus_outside(coefficient: Expr) -> Expr:
    """-(a + b), not -a - b."""
    c = sympy.sympify(coefficient)
    return sympy.Mul(-1, -c, evaluate=False) if c.is_Add and c.could_extract_minus_sign() else c
