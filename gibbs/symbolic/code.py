"""From printed code back to a function."""

import re
from collections.abc import Collection

from gibbs import distributions
from gibbs.generated import define
from gibbs.model.formula import Formula
from gibbs.model.graph import Graph
from gibbs.symbolic.tracing import NAMESPACE


def as_formula(graph: Graph, code: str, extra: Collection[str] = ()) -> Formula:
    """The function that an expression stands for. It reads the model's names that it mentions, and any `extra`."""
    namespace = NAMESPACE | {key: getattr(distributions, key) for key in distributions.__all__}
    words = re.findall(r"(?<![\w.])[^\W\d]\w*(?![\w(]|=[^=])", code)
    reads = tuple(dict.fromkeys(word for word in words if word in graph.known or word in extra))
    made = define(f"def generated({', '.join(reads)}): return {code}", namespace)
    made.__module__ = "derived"  # it holds the user's indexing, so it is compiled with the user's checks
    return Formula(made, reads)
