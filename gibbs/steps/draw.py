"""`Draw`: a sampler of the user's own."""

from gibbs.engine.update import Update
from gibbs.model.formula import Function, formula
from gibbs.model.graph import Graph
from gibbs.steps.named import NamedStep, Names, as_names


class Draw(NamedStep):
    """Update a variable with your own sampler: `function` takes `rng` too, and returns the new value.

    For a tuple of names it returns a tuple of values.
    """

    def __init__(self, name: Names, function: Function, *, integrates_out: Names = ()) -> None:
        super().__init__(name)
        self.function = function
        self.integrates_out = as_names(integrates_out, "integrates_out")

    def bind(self, graph: Graph) -> Update:
        sampler = formula(self.function, graph.known | {"rng"}, repr(self))
        return Update(sampler.function, sampler.reads, integrates_out=self.integrates_out)
