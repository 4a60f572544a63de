"""Gibbs sampling as on paper: type the full conditionals, run them, and estimate under any loss."""

import importlib

from gibbs import distributions
from gibbs.bugs import from_bugs
from gibbs.checking.check import check
from gibbs.comparison.report import Report
from gibbs.decision.losses import losses, register_loss
from gibbs.derivation.collapse import Collapse
from gibbs.derivation.sift import Sift
from gibbs.distributions import *  # noqa: F403
from gibbs.engine.update import Step, Update
from gibbs.errors import CompileError, CompileWarning, ConvergenceWarning, GibbsError, ParameterError, SamplingError
from gibbs.inference import sample, sweeps
from gibbs.model.density import conditional_density
from gibbs.model.fields import Counts, Integers, Labels, Matrix, Numbers, Vector, refuse_entries
from gibbs.model.markov import Markov
from gibbs.model.model import Joint, Model
from gibbs.planning.auto import Auto, derive
from gibbs.posterior.compare import compare
from gibbs.posterior.posterior import Posterior, load
from gibbs.posterior.predictive import prior_predictive
from gibbs.posterior.results import Answer, Estimate, Interval
from gibbs.reading.read import from_file, from_formula
from gibbs.report.page import write_report
from gibbs.steps.block import Block
from gibbs.steps.carry import Carry
from gibbs.steps.conditional import Conditional
from gibbs.steps.draw import Draw
from gibbs.steps.enumerate import Enumerate
from gibbs.steps.forward_backward import ForwardBackward
from gibbs.steps.hop import Hop
from gibbs.steps.metropolis import Metropolis
from gibbs.steps.newton import Newton
from gibbs.steps.slice import Slice
from gibbs.steps.smoother import Smoother
from gibbs.steps.stretch import Stretch
from gibbs.studies.grids import risk_curve, sensitivity
from gibbs.studies.study import Study, study

__all__ = [
    "Answer",
    "Auto",
    "Block",
    "Carry",
    "Collapse",
    "CompileError",
    "CompileWarning",
    "Conditional",
    "ConvergenceWarning",
    "Counts",
    "Draw",
    "Enumerate",
    "Estimate",
    "ForwardBackward",
    "GibbsError",
    "Hop",
    "Integers",
    "Interval",
    "Joint",
    "Labels",
    "Markov",
    "Matrix",
    "Metropolis",
    "Model",
    "Newton",
    "Numbers",
    "ParameterError",
    "Posterior",
    "Report",
    "SamplingError",
    "Sift",
    "Slice",
    "Smoother",
    "Step",
    "Stretch",
    "Study",
    "Update",
    "Vector",
    "check",
    "compare",
    "conditional_density",
    "derive",
    "from_bugs",
    "from_file",
    "from_formula",
    "load",
    "losses",
    "prior_predictive",
    "refuse_entries",
    "register_loss",
    "risk_curve",
    "sample",
    "sensitivity",
    "study",
    "sweeps",
    "write_report",
]
__all__ += distributions.__all__


def __getattr__(name: str) -> object:
    """Submodules with slow imports load on first use."""
    if name in ("course", "plots", "testing"):
        return importlib.import_module(f"gibbs.{name}")
    raise AttributeError(f"module 'gibbs' has no attribute '{name}'")
