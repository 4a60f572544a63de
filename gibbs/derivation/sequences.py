"""The end of a `Markov` entry's derivation. Its conditional is no named family, but can often be drawn whole."""

import contextlib

from gibbs.derivation.results import Derived, Line
from gibbs.model.graph import Graph
from gibbs.steps.collapsing import collapsed
from gibbs.steps.enumerate import MOST_VALUES, Enumerate, count_values
from gibbs.steps.forward_backward import ForwardBackward
from gibbs.steps.impute import Impute
from gibbs.steps.independence import find_colouring
from gibbs.steps.linear import NoLinearModel, nearly_linear_model
from gibbs.steps.metropolis import Metropolis
from gibbs.steps.named import NamedStep
from gibbs.steps.smoother import Smoother
from gibbs.steps.tables import NoTables, tables_of

WHY: dict[type, str] = {
    Impute: "nothing depends on it, so each element is drawn from its own term in turn",
    ForwardBackward: "it has finitely many states, so it is drawn whole, by forward filtering and backward sampling",
    Smoother: "each term involves only neighbours in time, so it moves whole, by a forward pass and a backward one",
    Enumerate: "its terms involve many elements each, so each element is drawn in turn, by weighing its values",
    Metropolis: "its full conditional has no closed form, so each element moves given its neighbours",
}


def for_a_sequence(graph: Graph, name: str, lines: list[Line]) -> tuple[Derived, type[NamedStep]]:
    """The derivation, after the terms that involve it; and its kind of step."""
    from gibbs.symbolic.printing import name_in

    step: type[NamedStep] = Impute if graph.is_leaf(name) else Metropolis
    family, working, (text, latex) = None, list[Line](), (name_in(name, mode) for mode in ("text", "latex"))
    with contextlib.suppress(NoTables, NoLinearModel):
        if step is Metropolis and graph.distribution(name).discrete:
            tables_of(collapsed(graph, [name]), name)
            step, family, working = ForwardBackward, "Markov", _filtering(text, latex)
        elif step is Metropolis:
            model, step = nearly_linear_model(graph, (name,)), Smoother
            exact = model.is_normal and not model.rows.logged
            family, working = ("MultivariateNormal", _smoothing(text, latex)) if exact else (None, [])
    if step is Metropolis and count_values(graph, name) <= MOST_VALUES and not find_colouring(graph, name):
        step = Enumerate
    python = f'{"Auto" if step is Impute else step.__name__}("{name}")'
    return Derived(name, family, [*lines, Line(f"{WHY[step].capitalize()}.", "", ""), *working], python), step


def _filtering(text: str, latex: str) -> list[Line]:
    return [
        Line(
            "Let T[t](i, j) be its own term for a step from i to j, and e[t](j) the others' at time t. Going forward:",
            "f[t](j) = e[t](j)·Σ(f[t-1](i)·T[t](i, j))",
            r"f_t(j) = e_t(j) \textstyle\sum_i f_{t-1}(i)\,T_t(i, j)",
        ),
        Line(
            "Draw the last element with weights f. Then, going back:",
            f"P({text}[t] = i | {text}[t+1], rest) ∝ f[t](i)·T[t+1](i, {text}[t+1])",
            rf"P({latex}[t] = i \mid {latex}[t+1], \text{{rest}}) \propto f_t(i)\,T_{{t+1}}(i, {latex}[t+1])",
        ),
    ]


def _smoothing(text: str, latex: str) -> list[Line]:
    return [
        Line(
            "Each term is normal in a residual that is linear in it. Stack these, with precisions W:",
            f"p({text} | rest) ∝ exp(-(D {text} - c)ᵀ W (D {text} - c)/2)",
            rf"p({latex} \mid \text{{rest}}) \propto \exp\left(-(D{latex} - c)^\top W (D{latex} - c) / 2\right)",
        ),
        Line(
            "Complete the square. The precision is a band, so a draw takes linear time:",
            f"{text} | rest ~ MultivariateNormal(potential=Dᵀ W c, precision=Dᵀ W D)",
            rf"{latex} \mid \text{{rest}} \;\sim\; \mathrm{{MultivariateNormal}}"
            r"(\mathrm{potential}=D^\top W c, \mathrm{precision}=D^\top W D)",
        ),
    ]
