"""`Posterior`: summaries and Bayes estimates."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gibbs.decision import diagnostics, rules, tails
from gibbs.decision.losses import Loss, find_loss
from gibbs.errors import ConvergenceWarning, GibbsError, element
from gibbs.model.formula import Function
from gibbs.posterior import predictive, storage
from gibbs.posterior.conditionals import conditional_moment
from gibbs.posterior.draws import SMALL, Target
from gibbs.posterior.intervals import interval_rule
from gibbs.posterior.results import Estimate, Interval, latex_table
from gibbs.posterior.scores import Scores
from gibbs.reading.formulas import Table
from gibbs.steps.named import Names, as_names
from gibbs.types import Array, Floats, Seed, Values

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame
    from xarray import DataTree

HEAVY = "its tails are too heavy (Pareto k above 0.7), so either it doesn't exist or a few draws decide it"


class Posterior(Scores):
    """The draws of a run. A *target* is a variable's name, a function whose parameters are names, or predictions."""

    @property
    def seed(self) -> int | None:
        """Passing this as `rng=` repeats the run. None if the run was given a generator."""
        return self.settings.seed

    @property
    def compiled(self) -> bool:
        """Whether the sweep ran as compiled code."""
        return self.run.compiled

    @property
    def acceptance(self) -> dict[str, float]:
        """For each Slice or Metropolis variable, the share of its moves after burn-in that changed its value."""
        return self.run.acceptance

    @property
    def updates(self) -> dict[str, str]:
        """The kind of step that each variable got, such as "derived Gamma" or "Slice"."""
        return self.run.updates

    def describe_updates(self) -> list[str]:
        """The updates, if the library chose any of them; and the acceptance rates."""
        listed = "; ".join(f"{name} by {kind}" for name, kind in self.updates.items())
        lines = [f"Updates: {listed}"] * (" by derived" in listed)
        return lines + [f"Acceptance rate of {name}: {rate:.2f}" for name, rate in self.acceptance.items()]

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C cut the run short."""
        return self.run.interrupted

    def predictive(
        self, name: str, *, data: Table | None = None, draws: int | None = None, redraw: Names = (), rng: Seed = None
    ) -> Array:
        """Replicates of an observed variable, one for each draw, with shape (chains, draws, ...).

        With `data`, they are of new cases that have those covariates, and `name` may be a derived quantity too. `draws`
        uses only that many from each chain, evenly spaced. `redraw` names unknowns to draw afresh from their priors.
        """
        return predictive.Predictor(self, name, data, redraw).replicates(draws, rng)

    def predict(
        self, name: str, data: Table, level: float = 0.95, *, redraw: Names = (), rng: Seed = None
    ) -> DataFrame:
        """A row for each new case: its predictive mean, sd, interval (lower, upper) and median."""
        import pandas as pd

        self.warn(self.worst_of(self.variables), stacklevel=3)
        return pd.DataFrame(predictive.table_of(predictive.Predictor(self, name, data, redraw).usual(rng), level))

    def p_value(
        self, name: str, statistic: Function, *, draws: int | None = None, redraw: Sequence[str] = (), rng: Seed = None
    ) -> Estimate:
        """The posterior predictive p-value: the chance that a replicate's statistic is at least the data's.

        `statistic` takes the data first, as `np.max` does. Its other parameters may name variables.
        """
        replicated, observed = predictive.statistics(self, name, statistic, draws, redraw, rng)
        return self._share((replicated >= observed).astype(float), [])

    def save(self, path: str | Path) -> None:
        """Write the run as netCDF in ArviZ's layout. A failed write leaves any earlier file whole."""
        storage.save(self, Path(path))

    def to_arviz(self) -> DataTree:
        """The run as ArviZ takes it: an `xarray.DataTree`, or an `InferenceData` if ArviZ 0.x is installed."""
        return storage.to_arviz(self)

    def to_latex(self, names: str | Sequence[str] | None = None) -> str:
        """The summary as a LaTeX `tabular`, which needs no package."""
        return latex_table(self.summary_rows(names))

    def to_dataframe(self) -> DataFrame:
        """A row for each draw, indexed by chain and draw, and a column for each element."""
        import pandas as pd

        index = pd.MultiIndex.from_product(
            [range(self.settings.chains), range(self.settings.draws)], names=["chain", "draw"]
        )
        return pd.DataFrame({label: x.ravel() for name in self for label, x in self.series(name).items()}, index)

    def estimate(
        self,
        target: Target,
        loss: str | Function | Loss = "squared",
        *,
        rao_blackwell: bool = False,
        **parameters: object,
    ) -> Estimate:
        """The decision that minimises the posterior expected loss, with that risk and its Monte Carlo error.

        `rao_blackwell=True` averages a variable's conditional mean in place of its draws, for the squared and
        weighted losses. The result's `rao_blackwell` says whether that was possible.
        """
        rule = find_loss(loss)
        rule.check(parameters)
        x, weighed_by = self._finite(target), []

        def evaluate(weight: Target) -> Array:
            weighed_by.extend(self._variables_in(weight))
            return self.evaluate(weight)

        logs = np.zeros(x.shape[:2])
        if rule.log_weights:
            logs = rule.log_weights(evaluate, **parameters)
            if logs.shape not in (x.shape, x.shape[:2]):
                raise GibbsError(f"The weight has shape {logs.shape[2:]}. It must be one number, or fit the target.")
        linear = rao_blackwell and (rule.log_weights or rule.name == "squared")
        moments = conditional_moment(self, target, "mean", weighed_by) if linear else None

        def decide(draws: Array, means: Array, logs: Array) -> tuple[float, ...]:
            value, error = rule.decide(means, logs, parameters)
            losses = rule.at(draws, value, logs, parameters)
            spreads = (losses, (draws - value) ** 2)  # with no variance, most risks are infinite too
            heavy = all(np.isfinite(y).all() and tails.error_of_mean(y) == math.inf for y in spreads)
            return value, error, math.nan if heavy else float(np.mean(losses))

        logs = np.broadcast_to(logs.reshape(logs.shape + (1,) * (x.ndim - logs.ndim)), x.shape)
        value, error, risk = _each_element(decide, x, x if moments is None else moments, logs)
        _refuse_heavy(
            "The mean" if rule.name == "squared" else f"The decision under `{rule.name}` loss", target, x, error
        )
        return Estimate(value, error, risk, moments is not None)

    def mean(self, target: Target, *, rao_blackwell: bool = False) -> Estimate:
        """The posterior mean."""
        x = self._finite(target)
        moments = conditional_moment(self, target, "mean") if rao_blackwell else None
        if moments is None and np.all((x == 0) | (x == 1)):
            return self._share(x, self._variables_in(target))
        value, error = _each_element(rules.mean, x if moments is None else moments)
        _refuse_heavy("The mean", target, x, error)
        return Estimate(value, error, rao_blackwell=moments is not None)

    def variance(self, target: Target, *, rao_blackwell: bool = False) -> Estimate:
        """The posterior variance. Rao-Blackwellised, it is E[Var(x | rest)] + Var(E[x | rest])."""
        x = self._finite(target)
        moments = conditional_moment(self, target, "variance") if rao_blackwell else None
        means = None if moments is None else conditional_moment(self, target, "mean")
        means, variances = (x, 0) if means is None or moments is None else (means, moments)
        value, error = _each_element(rules.mean, variances + (means - means.mean(axis=(0, 1))) ** 2)
        _refuse_heavy("The variance", target, x, error)
        return Estimate(value, error, rao_blackwell=moments is not None)

    def probability(self, event: Target) -> Estimate:
        """The posterior probability of an event, such as `lambda theta: theta > 70`."""
        x = self._finite(event)
        if np.any((x != 0) & (x != 1)):
            raise GibbsError(
                "An event must be true or false, as in `lambda theta: theta > 70`. For a number, use mean."
            )
        return self._share(x, self._variables_in(event))

    def _share(self, happened: Floats, variables: list[str]) -> Estimate:
        """The share of draws at which something happened. If that is none or all, it may still be out by one."""
        value, error = _each_element(rules.mean, happened)
        if np.any(error == 0):
            sizes = [one.ess for one in self.health(self.worst_of(variables)).values() if one.ess > 0]
            error = error + (error == 0) / min([happened.shape[0] * happened.shape[1], *sizes])
        return Estimate(value, error)

    def interval(self, target: Target, level: float = 0.95, kind: str = "equal-tailed") -> Interval:
        """A credible interval: "equal-tailed", or "hdi" for the shortest."""
        ends = interval_rule(level, kind)
        return Interval(*_each_element(ends, self._finite(target)))

    def summary(
        self, names: str | Sequence[str] | None = None, level: float = 0.95, kind: str = "equal-tailed"
    ) -> DataFrame:
        """A DataFrame with a row for each element: mean, sd, interval (lower, upper), mcse, ess and rhat.

        Where the tails are too heavy for a mean, that and its sd and mcse are NaN, and a column of medians is added.
        """
        import pandas as pd

        rows = self.summary_rows(names, level, kind)
        self.warn(dict.fromkeys(self.variables if names is None else as_names(names, "summary")), stacklevel=3)
        for note in missing_means(rows):
            warnings.warn(note, ConvergenceWarning, stacklevel=2)
        table = pd.DataFrame.from_dict(rows, orient="index")
        return table.drop(columns="median", errors="ignore") if not missing_means(rows) else table

    def summary_rows(
        self, names: str | Sequence[str] | None = None, level: float = 0.95, kind: str = "equal-tailed"
    ) -> dict[str, Values]:
        """The summary as plain dicts, with no warnings."""
        ends, rows = interval_rule(level, kind), {}
        for name in self.variables if names is None else as_names(names, "summary"):
            health = self.health([name])
            for label, draws in self.series(name).items():
                x = np.ascontiguousarray(draws, float)
                (mean, error), (lower, upper), (ess, rhat, stuck, _) = rules.mean(x), ends(x), health[label]
                mean, sd, error = (math.nan,) * 3 if error == math.inf else (mean, diagnostics.sd(x), error)
                rows[label] = {"mean": mean, "sd": sd, "lower": lower, "upper": upper}
                rows[label] |= {"mcse": np.nan if stuck else error, "ess": ess, "rhat": rhat}
                rows[label]["median"] = float(np.median(x))
        return rows

    def describe(self) -> str:
        """How the run was made, in one line."""
        s = self.settings
        parts = [f"{s.chains} chain{'s' * (s.chains > 1)} of {s.draws:,} draws", f"burn-in {s.burn:,}"]
        parts += [f"thinned by {s.thin}"] * (s.thin > 1) + ["random scan"] * (s.scan == "random")
        parts += [f"seed {s.seed}"] * (s.seed is not None) + ["compiled" if self.compiled else "in Python"]
        parts += ["interrupted"] * self.interrupted + ["no data, so this is the prior"] * self.run.prior
        return ", ".join(parts)

    def __repr__(self) -> str:
        small = self._small()
        lines = [f"Posterior: {self.describe()}"]
        if small:
            lines.append(self.summary(small).to_string(float_format="{:.5g}".format))
        return "\n".join(lines + self._notes())

    def _repr_html_(self) -> str:
        small = self._small()
        table = self.summary(small).to_html(float_format="{:.5g}".format) if small else ""
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        return f"<p><b>Posterior:</b> {escape(self.describe())}</p>{table}{notes}"

    def _notes(self) -> list[str]:
        notes = [f"{name}: see summary({name!r})" for name in self.variables if name not in self._small()]
        return notes + self.describe_updates()

    def _small(self) -> list[str]:
        return [name for name, draws in self.run.draws.items() if draws[0, 0].size <= SMALL]

    def _variables_in(self, target: Target) -> list[str]:
        if isinstance(target, np.ndarray):
            return []
        reads = [re.sub(r"\[.*", "", target)] if isinstance(target, str) else self.formula(target).names
        return [name for name in (self.graph.parents(reads) if self.graph else reads) if self.is_random(name)]

    def _finite(self, target: Target) -> Array:
        """A target's draws as floats, after any warning about the run."""
        x = self.evaluate(target).astype(float, copy=False)
        if not np.isfinite(x).all():
            raise GibbsError(f"The target is NaN or infinite at {np.sum(~np.isfinite(x)):,} draws. Check its formula.")
        self.warn(self.worst_of([*self._variables_in(target), *self.variables]))
        return x


def load(path: str | Path) -> Posterior:
    """Open a saved run. It holds no code, so `predictive` and Rao-Blackwellising need it resumed with its model."""
    return Posterior(storage.load(Path(path)))


def missing_means(rows: dict[str, Values]) -> list[str]:
    """A note on the rows of a summary that have no mean, if any."""
    medians = [f"{label} {row['median']:.5g}" for label, row in rows.items() if math.isnan(row["mean"])]
    more = f", and {len(medians) - 5:,} more" * (len(medians) > 5)
    return [f"A mean is left out where {HEAVY}. Use the median: {', '.join(medians[:5])}{more}."] * bool(medians)


def _refuse_heavy(what: str, target: Target, x: Floats, error: Floats) -> None:
    for index in np.argwhere(np.isinf(error)):
        name = element(target if isinstance(target, str) else "the target", index)
        raise GibbsError(
            f"{what} can't be estimated for {name}: {HEAVY}. The median, {np.median(x[:, :, *index]):.5g}, is the "
            'estimate under loss="absolute", and an interval gives the spread.'
        )


def _each_element(rule: Callable[..., tuple[float, ...]], *arrays: Array) -> list[Any]:
    """Apply a rule for (chains, draws) arrays to each element. Gives numbers, or arrays of the target's shape."""
    shape = arrays[0].shape[2:]
    results = [rule(*(np.ascontiguousarray(a[:, :, *index]) for a in arrays)) for index in np.ndindex(shape)]
    return [np.reshape(column, shape) if shape else column[0] for column in zip(*results, strict=True)]
