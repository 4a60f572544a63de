"""What updates a variable that has no closed form as a whole. A discrete array's elements still have one each."""

from gibbs.derivation.results import Derived, Line
from gibbs.derivation.sequences import for_a_sequence
from gibbs.model.graph import Graph
from gibbs.steps.enumerate import MOST_VALUES, Enumerate, count_values, has_fixed_values
from gibbs.steps.independence import find_owners
from gibbs.steps.indicators import Regression, regression_on
from gibbs.steps.named import NamedStep
from gibbs.steps.slice import Slice


def without_closed_form(graph: Graph, name: str, lines: list[Line], why: str) -> tuple[Derived, type[NamedStep]]:
    """The end of a derivation that has these lines so far, and its kind of step."""
    if name in graph.sequences:
        return for_a_sequence(graph, name, lines)
    if count_values(graph, name) > MOST_VALUES or not (
        has_fixed_values(graph, name) or find_owners(graph, name) is None
    ):
        note = f"No closed form was found, since {why}. A general step updates it."
        return Derived(name, None, [*lines, Line(note, "", "")], f'Slice("{name}")'), Slice
    regression = regression_on(graph, name)
    ending = _switching(name, regression) if regression else [_weighing(name)]
    return Derived(name, "Bernoulli" if regression else None, [*lines, *ending], f'Enumerate("{name}")'), Enumerate


def _weighing(name: str) -> Line:
    from gibbs.symbolic.printing import name_in

    text, latex = name_in(name, "text"), name_in(name, "latex")
    return Line(
        "No closed form was found for the whole array. Draw each element in turn, weighing each of its values:",
        f"P({text}[j] = k | rest) ∝ the product of these terms, with {text}[j] = k",
        rf"P({latex}[j] = k \mid \text{{rest}}) \propto \text{{the product of these terms, with }} {latex}[j] = k",
    )


def _switching(name: str, regression: Regression) -> list[Line]:
    from gibbs.symbolic.laws import made_by
    from gibbs.symbolic.printing import render

    odds, design, b, residuals, precision = regression
    tracer = odds.tracer
    j, r = (tracer.name(next(n for n in (first, first + "_") if n not in tracer.graph.known), 0) for first in "jr")
    column, g = design[:, j], tracer.name(name)
    r.value = residuals.value
    without = residuals + g[j] * b[j] * column
    prior = made_by(odds)[1][0] if made_by(odds)[0] == "spread" else odds
    logit = (prior[j] if prior.ndim else prior) + precision * (
        b[j] * (column.T @ r) - b[j] ** 2 * (column.T @ column) / 2
    )
    text, latex = ([render(part, mode) for part in (r, without, g[j], logit)] for mode in ("text", "latex"))
    return [
        Line(
            "Its elements depend on one another, so draw each in turn. Without column j, the residuals are:",
            "{} = {}".format(*text),
            "{} = {}".format(*latex),
        ),
        Line(
            "Subtract the log density at 0 from that at 1:",
            "{2} | rest ~ Bernoulli(p=expit({3}))".format(*text),
            r"{2} \mid \text{{rest}} \;\sim\; \mathrm{{Bernoulli}}(p=\mathrm{{expit}}({3}))".format(*latex),
        ),
    ]
