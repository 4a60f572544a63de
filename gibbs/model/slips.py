"""Joints that would run, but could not mean what was intended."""

import contextlib

import numpy as np

from gibbs.distributions import Censored
from gibbs.errors import BAD_LUCK, GibbsError, ParameterError, element
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.types import Array


def refuse_slips(graph: Graph) -> None:
    """Raise at the first one."""
    for name in (name for name in graph.nodes if name not in graph.factors):
        with contextlib.suppress(*BAD_LUCK), np.errstate(all="ignore"):
            law = graph.distribution(name)
            if isinstance(law, Censored):
                _censoring(graph, name, law)
            elif law.discrete and name not in graph.observed and np.ndim(law.support[1]) == 0 and law.support[1] == 1:
                _dead_indicator(graph, name)


def _censoring(graph: Graph, name: str, law: Censored) -> None:
    if name in graph.unknowns and graph.children(name) and not law.discrete:
        raise GibbsError(
            f"`{name}` is censored and not fully observed, so nothing may depend on it. Give the uncensored "
            "value an entry, and derive the other from it with np.clip."
        )
    x = np.asarray(graph.data[name] if name in graph.observed else np.nan, float)
    for bound in (np.broadcast_to(end, x.shape) for end in (law.lower, law.upper) if x.size > 1):
        gap = np.abs(x - bound)
        near = (0 < gap) & (gap < 1e-5 * np.abs(x)) & (gap < 1e-4 * np.nanstd(x))
        if near.sum() > max(1, x.size / 100):
            index = tuple(np.argwhere(near)[0])
            raise GibbsError(
                f"`{element(name, index)}` is {float(x[index])!r} and its bound is {float(bound[index])!r}, so it "
                f"would not count as censored; likewise {near.sum() - 1} more. Round the bound as the data were."
            )


def _dead_indicator(graph: Graph, name: str) -> None:
    """An invalid parameter counts as impossible, so an indicator that always makes one could never take that value."""
    shape, rng = np.shape(graph.example[name]), np.random.default_rng(0)
    size = int(np.prod(shape))

    def problem(x: Array) -> ParameterError | None:
        try:
            for child in graph.children(name):
                graph.distribution(child, graph.example | {name: as_data(x.reshape(shape))})
        except ParameterError as error:
            return error
        return None

    for value in (value for value in (0, 1) if size > 1 and not problem(np.full(size, 1 - value))):
        alone = (np.where(np.arange(size) == at, value, 1 - value) for at in rng.permutation(size)[:20])
        if all(error := problem(x) for x in alone):
            raise GibbsError(
                f"No element of `{name}` could ever be {value}, since that makes a parameter invalid. {error} "
                "For a rate or a spread that is meant to be 0, add a tiny number to it, such as 1e-12."
            )
