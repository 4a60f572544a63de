"""`Impute`: the step for missing data and predictions."""

import numpy as np

from gibbs.engine.update import Update
from gibbs.model.density import Given, inputs_at
from gibbs.model.fields import read_only
from gibbs.model.formula import Formula, Function
from gibbs.model.graph import Graph
from gibbs.model.markov import OWN, initial
from gibbs.steps.conditional import draw_from, drawing_from
from gibbs.steps.named import NamedStep
from gibbs.types import Array, Ints, Rng, Value


class Impute(NamedStep):
    """Draws unknowns that no data depend on, from their own entry in the joint."""

    def bind(self, graph: Graph) -> Update:
        (name,) = self.variables
        if name not in graph.sequences:
            return drawing_from(graph.nodes[name], graph, self.variables)
        node, x = graph.sequences[name], graph.example[name]
        gaps = graph.missing.get(name, np.ones(x.shape, bool))
        times = read_only(np.flatnonzero(gaps.reshape(len(x), -1)[:, 0]))
        first = Formula(draw_from, (node.first, "rng")) if times[0] == 0 else Formula(initial, (name,))
        inputs, given = inputs_at(graph, OWN, (node.step,))
        step: Function = inputs

        def forecast(rng: Rng, x: Array, times: Ints, first: Value, given: Given) -> Array:
            x = x.copy()
            x[0] = first
            for t in times[times > 0]:
                x[t] = step((x[t - 1], t), given)[0].draw(rng, x[t])
            return x

        old = name if name in graph.missing else read_only(np.array(x))  # with no data, it gives only the shape
        return Update(forecast, ("rng", old, times, first, given), cost=30 * len(times))
