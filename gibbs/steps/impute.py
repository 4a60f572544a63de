"""`Impute`: the step for missing data that the user's list leaves out."""

from gibbs.engine.update import Update
from gibbs.model.graph import Graph
from gibbs.steps.conditional import drawing_from
from gibbs.steps.named import NamedStep


class Impute(NamedStep):
    """Draws missing entries that nothing else depends on. Their conditional is their own entry in the joint."""

    def bind(self, graph: Graph) -> Update:
        return drawing_from(graph.nodes[self.variables[0]], graph, self.variables)
