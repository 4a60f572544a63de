"""`gibbs run --predict`."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gibbs.cli.loading import loss_named
from gibbs.decision.losses import find_loss
from gibbs.errors import GibbsError
from gibbs.model.building import graph_of
from gibbs.model.model import Model
from gibbs.posterior.cases import Extender
from gibbs.posterior.posterior import Posterior
from gibbs.posterior.predictive import Predictor, table_of
from gibbs.reading.read import read_cases
from gibbs.types import Arrays, Values


class Request(NamedTuple):
    """What to predict, at which cases, and under what loss."""

    name: str
    cases: Values
    loss: tuple[str, Values] | None

    def predicted(self, posterior: Posterior) -> dict[str, Arrays]:
        """The columns of a table, under the variable's name."""
        predictor = Predictor(posterior, self.name, self.cases)
        weighted = self.loss and find_loss(self.loss[0]).log_weights  # a weight needs every draw
        x = predictor.replicates(None, None) if weighted else predictor.usual(None)
        table = table_of(x, 0.95)
        if self.loss:
            table["decision"] = np.ravel(posterior.estimate(x, self.loss[0], **self.loss[1]).value)
        return {self.name: table}


def read(model: Model, path: Path | None, columns: Mapping[str, list[str]], loss: str | None) -> Request | None:
    """The request, once all that can be refused before the run has been. It is for the last observed array."""
    if path is None:
        if loss:
            raise GibbsError("--loss decides new cases. Name their file with --predict FILE.")
        return None
    graph = graph_of(model)
    names = [
        name for name in graph.observed if name in graph.nodes and name in graph.fields and np.ndim(graph.data[name])
    ]
    if not names:
        raise GibbsError("--predict needs a model whose joint has an observed column.")
    request = Request(names[-1], read_cases(model, path, columns, names[-1]), loss_named(loss) if loss else None)
    if request.loss:
        find_loss(request.loss[0]).check(request.loss[1])
    try:
        Extender(graph, graph.drawn, request.name, request.cases).cases()
    except GibbsError as error:
        raise GibbsError(f"{path}: {error}") from error
    return request
