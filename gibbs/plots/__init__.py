"""Pictures of a run. Each takes an optional axes (or figure) and returns it, and changes no global setting."""

from gibbs.plots.chains import animate_path, autocorrelation, path, rank, running_mean, trace
from gibbs.plots.decisions import calibration, curve, predictive, risk
from gibbs.plots.marginals import intervals, marginal, pairs
from gibbs.plots.models import band, comparison, prior_predictive
from gibbs.plots.structure import graph

__all__ = [
    "animate_path",
    "autocorrelation",
    "band",
    "calibration",
    "comparison",
    "curve",
    "graph",
    "intervals",
    "marginal",
    "pairs",
    "path",
    "predictive",
    "prior_predictive",
    "rank",
    "risk",
    "running_mean",
    "trace",
]
