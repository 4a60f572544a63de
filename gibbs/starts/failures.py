"""Saying why no start was found."""

import numpy as np

from gibbs.errors import BAD_LUCK, GibbsError, ParameterError, element, no_start_worked, show
from gibbs.model.density import terms
from gibbs.model.graph import Graph
from gibbs.model.state import State


def impossible(graph: Graph, values: State) -> ParameterError:
    """Name the first term of the joint that is not finite."""
    for name in graph.nodes:
        each = terms(graph, name, values)
        if not np.isfinite(each).all():
            index, law = tuple(np.argwhere(~np.isfinite(each))[0]), graph.distribution(name, values)
            value, where, counted = "", "", [i + getattr(graph.model, "first_index", 0) for i in index]
            if name not in graph.factors:
                x = np.asarray(values[name])[index]
                value = f" = {show(x)}"
                lower, upper = (np.broadcast_to(end, np.shape(values[name]))[index] for end in law.support)
                if not (law.axes or lower < x < upper) and not (law.discrete and lower <= x <= upper):
                    where = f" It must lie between {show(lower)} and {show(upper)}."
            return ParameterError(
                f"{element(name, counted)}{value} has log density {show(each[index])} under {law}.{where} "
                "Check the data, that entry of the joint, and the steps."
            )
    return ParameterError("The joint's log density overflows. Rescale the data.")


def is_bad_luck(problem: GibbsError) -> bool:
    """Whether other values might avoid it."""
    return isinstance(problem, ParameterError) or isinstance(problem.__cause__, BAD_LUCK)


def most_telling(problems: list[GibbsError], has_start: bool) -> GibbsError:
    """The reason to give when no scout came back."""
    problem = min(problems, key=is_bad_luck)
    return no_start_worked(problem, has_start) if is_bad_luck(problem) else problem
