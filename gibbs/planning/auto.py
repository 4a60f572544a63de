"""`Auto` and `gibbs.derive`: the plan, to run and to read."""

from gibbs.derivation.derive import ClosedForm
from gibbs.derivation.results import Derivation, Planned
from gibbs.engine.update import Update
from gibbs.errors import GibbsError
from gibbs.model.building import graph_of
from gibbs.model.graph import Graph
from gibbs.model.model import Model
from gibbs.planning.choices import Choice, Planner, to_plan
from gibbs.steps.impute import Impute
from gibbs.steps.named import NamedStep


class Auto(NamedStep):
    """Update these variables as a model with no `conditionals` would. Those named together may move together."""

    def bind(self, graph: Graph) -> Update:
        (name,) = self.variables
        return Planner(graph).alone(name).bind(graph)


def derive(model: Model, *names: str) -> Derivation:
    """Derive each unknown's full conditional from the joint, with the working, and a plan; or just those named."""
    if not isinstance(model, Model) or model.joint is None:
        raise GibbsError("derive needs a model with a joint, such as Visitors().")
    planner = Planner(graph := graph_of(model))
    derivation = Derivation({name: planner.deriver.find(name).derived for name in names or graph.unknowns})
    derivation.plan = [] if names else [_planned(choice, derivation) for choice in planner.plan(to_plan(graph))]
    return derivation


def _planned(choice: Choice, derivation: Derivation) -> Planned:
    step, why = choice
    if isinstance(step, ClosedForm | Impute):  # to paste, the full conditional, which is right beside any other step
        return Planned(f'Conditional("{step.variables[0]}")', why, derivation[step.variables[0]].python)
    return Planned(repr(step), why, repr(step))
