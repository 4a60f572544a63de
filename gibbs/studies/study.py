"""`gibbs.study`."""

import contextlib
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from gibbs import inference
from gibbs.comparison.subject import Subject
from gibbs.decision.losses import Loss, find_loss
from gibbs.engine.plan import python_cost
from gibbs.engine.run import Settings, progress_bar, whole_number
from gibbs.errors import CompileError, CompileWarning, GibbsError, suggest
from gibbs.model.building import graph_of
from gibbs.model.model import Model
from gibbs.planning.sweep import make_plan
from gibbs.posterior.draws import Target
from gibbs.studies.replicate import Design, run_batch, run_one, shared_plan
from gibbs.types import Floats, Seed, Values

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame

Losses = Sequence[Any]  # each a name, a function, or a pair of one and its parameters
BATCH = 50
MOST_REPLICATES = 10_000_000


@dataclass
class Study:
    """The results of `gibbs.study`."""

    table: DataFrame  # with a row for each loss
    replicates: DataFrame  # with a row for each replicate that succeeded
    failures: dict[int, str]  # the reason, by replicate
    seed: int | None

    @property
    def ranks(self) -> Floats:
        """The share of the draws below the true value. With no `truth`, a correct sampler makes these uniform."""
        return self.replicates["rank"].to_numpy()

    def notes(self) -> list[str]:
        """How many replicates there were, and what went wrong in any."""
        notes = [f"{len(self.replicates):,} replicates succeeded and {len(self.failures):,} failed; seed {self.seed}."]
        notes += [f"{count:,} failed: {why}" for why, count in Counter(self.failures.values()).most_common(3)]
        if slow := int((self.replicates["ess"] < 50).sum()):
            notes.append(f"{slow:,} had fewer than 50 effective draws. Ask for more draws.")
        return notes

    def to_dict(self) -> Values:
        """The table and the failures as plain data."""
        table = self.table.to_dict(orient="index")
        return {"table": table, "replicates": len(self.replicates), "failures": self.failures, "seed": self.seed}

    def __repr__(self) -> str:
        return "\n".join([self.table.T.to_string(float_format="{:.5g}".format), *self.notes()])

    def _repr_html_(self) -> str:
        return str(self.table.to_html()) + "".join(f"<p>{escape(note)}</p>" for note in self.notes())


def study(
    model: Model,
    target: Target,
    losses: Losses = ("squared",),
    *,
    truth: Values | None = None,
    replicates: int = 1000,
    draws: int = 2000,
    burn: int = 500,
    level: float = 0.95,
    rng: Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Simulate data sets from the joint, refit each, and measure each loss's Bayes rule as an estimator.

    Args:
        model: gives the priors and the shape of the data.
        target: what is estimated: a name, or a function of names, that is one number.
        losses: each a name, or a pair such as `("linex", {"a": 0.5})`.
        truth: true values by name. The other unknowns are drawn from the prior for each data set.
        replicates, draws, burn: how many data sets, and the length of the one chain for each.
        level: of the credible interval whose coverage is measured.
        rng: a seed. The results don't depend on `n_jobs` or on where the work runs.
        n_jobs: processes, as for joblib. `joblib.parallel_config` chooses other backends.
        progress: as for `gibbs.sample`.
    """
    import joblib

    if whole_number("replicates", replicates, 2) > MOST_REPLICATES or not 0 < level < 1 or n_jobs == 0:
        raise GibbsError(f"A study takes up to {MOST_REPLICATES:,} replicates, a level below 1, and at least one job.")
    generator, seed = inference.seeded(rng)
    settings = Settings(draws, burn, 1, 1, "fixed", None)
    design = _design(model, target, named_losses(losses), dict(truth or {}), settings, level, int(replicates))
    seeds = np.random.SeedSequence(generator.integers(2**63, size=4).tolist()).spawn(int(replicates))
    tasks = (joblib.delayed(run_batch)(design, seeds[i : i + BATCH]) for i in range(0, len(seeds), BATCH))
    results: list[Values | str] = []
    with progress_bar(len(seeds), progress, "replicates") as bar:
        for batch in joblib.Parallel(n_jobs, return_as="generator")(tasks):
            results += batch
            bar.update(len(batch))
    return _summarise(results, list(design.losses), bool(truth), seed)


def named_losses(losses: Losses) -> dict[str, tuple[Loss, Values]]:
    """Each loss and its parameters, by the label that a table gives it."""
    named: dict[str, tuple[Loss, Values]] = {}
    for item in [losses] if isinstance(losses, str) else losses:
        given, parameters = item if isinstance(item, tuple) else (item, {})
        loss = find_loss(given)
        loss.check(parameters)
        shown = ", ".join(f"{key}={getattr(value, '__name__', value)}" for key, value in parameters.items())
        label = f"{loss.name}({shown})" if shown else loss.name
        named[f"{label} {len(named) + 1}" if label in named else label] = loss, parameters
    return named


def _design(
    model: Model,
    target: Target,
    losses: dict[str, tuple[Loss, Values]],
    truth: Values,
    settings: Settings,
    level: float,
    replicates: int,
) -> Design:
    """Check that data can be simulated and fitted, before the work is shared out."""
    if not isinstance(model, Model) or model.joint is None:
        raise GibbsError("A study needs a model with a joint, such as Visitors().")
    make_plan(model, None, {})
    try:
        plan = make_plan(model, None, truth)
    except GibbsError as error:
        raise GibbsError(str(error).replace("The start", "The true value").partition(" To make")[0]) from error
    graph, subject = plan.graph, Subject(plan, np.random.default_rng(0))
    for name in truth:
        if name not in graph.unknowns or name in graph.observed:
            raise GibbsError(f"`truth` gives `{name}`, which is not an unknown. {suggest(name, graph.unknowns)}")
    if subject.constraints or set(graph.observed) & set(graph.properties) or subject.joint_depends_on_data:
        raise GibbsError(
            "This model's data can't be simulated: it has a constraint, or its joint is built from the data."
        )
    for name in (name for name in graph.missing if graph.children(name)):
        raise GibbsError(
            f"This model's data can't be simulated: which entries of `{name}` are missing may depend on them."
        )
    for update in plan.updates:
        for name in subject.held(update) & set(subject.graph.involving(update.variables)):
            raise GibbsError(f"{update.label} doesn't read `{name}`, so it would be wrong for simulated data.")
    truth = {name: graph.example[name] for name in truth}  # checked, and in the right shape and type
    needed = graph.ancestors([*graph.observed, *(n for n in graph.unknowns if not graph.children(n))], truth)
    loose = [name for name in graph.unknowns if name not in needed]
    loose += [f for f in graph.factors if (needed - set(truth) - set(graph.data)).isdisjoint(graph.parents_of(f))]
    cost = replicates * settings.sweeps * python_cost(graph.example, plan.updates)
    design = Design(model, target, losses, truth, loose, settings, level, inference.wants_compiling(cost, "auto"))
    planned = shared_plan(model)
    for attempt in range(5):
        try:
            run_one(design, graph_of(model), planned, np.random.default_rng(attempt), set())
            break
        except CompileError as error:
            warnings.warn(f"{error} The study stays in Python.", CompileWarning, stacklevel=3)
            design = design._replace(compile=False)
        except ValueError:
            if attempt == 4:
                raise
    return design


def _summarise(results: list[Values | str], labels: list[str], fixed_truth: bool, seed: int | None) -> Study:
    import pandas as pd

    failures = {i: result for i, result in enumerate(results) if isinstance(result, str)}
    if len(results) - len(failures) < 2:
        raise GibbsError(f"The replicates failed. The first: {next(iter(failures.values()))}")
    each = pd.DataFrame.from_dict({i: r for i, r in enumerate(results) if i not in failures}, orient="index")
    rows: dict[str, Values] = {}
    for label in labels:
        error = each[f"estimate {label}"] - each["true"]
        varying = each[f"estimate {label}"] if fixed_truth else error
        spread = (varying - varying.mean()) ** 2 * len(each) / (len(each) - 1)
        terms = {
            "bias": error,
            "variance": spread,
            "mse": error**2,
            "risk": each[f"loss {label}"],
            "coverage": each["covered"],
        }
        rows[label] = {}
        for name, values in terms.items():
            rows[label] |= {name: values.mean(), f"{name}_se": values.std() / math.sqrt(len(each))}
    result = Study(pd.DataFrame.from_dict(rows, orient="index").rename_axis("loss"), each, failures, seed)
    if failures:
        warnings.warn(" ".join(result.notes()[:2]), stacklevel=3)
    return result


@contextlib.contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    try:
        import joblib
        from distributed import Client

        client = Client(scheduler, timeout=10)
    except ImportError:
        raise GibbsError('A cluster needs Dask. From a clone: pip install ".[dask]"') from None
    except (OSError, ValueError) as error:
        raise GibbsError(f"Can't reach the Dask scheduler at {scheduler}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield
