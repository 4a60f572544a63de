"""Risks, predictive checks and the results of studies."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
import scipy
from matplotlib.axes import Axes

from gibbs.model.formula import Function
from gibbs.plots.models import among_replicates
from gibbs.plots.style import BLACK, BLUE, COLOURS, SKY, axes, bins_for, label, legend, one_number
from gibbs.posterior import predictive as simulation
from gibbs.posterior.draws import Target
from gibbs.posterior.posterior import Posterior
from gibbs.studies.study import Losses, Study, named_losses

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame


def risk(
    posterior: Posterior, target: Target, losses: Losses = ("squared", "absolute"), ax: Axes | None = None
) -> Axes:
    """Each loss's posterior risk against the decision, relative to its least value, which is marked."""
    x = one_number(posterior, target).astype(float)
    ax, shown = axes(ax, f"decision about {label(target)}", "posterior risk ÷ its minimum"), x.shape[1] // 10_000 + 1
    grid = np.linspace(np.quantile(x, 0.05), np.quantile(x, 0.95), 61)
    grid = np.unique(grid.round()) if np.all(x % 1 == 0) and np.ptp(grid) > 8 else grid
    for (name, (loss, parameters)), colour in zip(named_losses(losses).items(), itertools.cycle(COLOURS), strict=False):
        best = posterior.estimate(target, loss, **parameters).value
        logs = loss.log_weights(posterior.evaluate, **parameters)[:, ::shown] if loss.log_weights else None
        points = np.union1d(grid, [best])
        risks = loss.risks(x[:, ::shown], best, points, None if logs is None else logs - logs.max(), parameters)
        risks /= abs(risks[points == best][0]) or 1
        ax.plot(points, risks, color=colour, label=f"{name}: {best:.5g}".replace("$", r"\$"))
        ax.plot(best, risks[points == best], "o", color=colour)
    ax.legend(frameon=False, fontsize="small")
    return ax


def predictive(posterior: Posterior, name: str, statistic: Function | None = None, ax: Axes | None = None) -> Axes:
    """The data among its replicates; or a statistic of each, with its p-value."""
    observed = np.ravel(posterior.data.get(name, np.nan)).astype(float)
    if statistic or len(observed) == 1:
        replicated, actual = simulation.statistics(posterior, name, statistic or np.mean, 500, (), None)
        ax = axes(
            ax, f"{label(statistic)} of {label(name)}" if statistic else f"replicated {label(name)}", "replicates"
        )
        ax.hist(replicated.ravel(), bins_for(replicated), color=SKY, histtype="stepfilled", label="replicates")
        ax.axvline(actual.mean(), color=BLACK, label=f"data (p = {np.mean(replicated >= actual):.2f})")
        legend(ax)
        return ax
    return among_replicates(observed, posterior.predictive(name, draws=10), name, "replicates", ax)


def calibration(study: Study, ax: Axes | None = None) -> Axes:
    """The ranks of the true values. Under the prior, a correct sampler keeps each bar in the band 99% of the time."""
    ax = axes(ax, "rank of the true value among the draws", "replicates")
    ax.axhspan(*scipy.stats.binom.interval(0.99, len(study.ranks), 1 / 20), color="0.88", label="expected")
    ax.hist(study.ranks, 20, range=(0, 1), color=BLUE, histtype="step", lw=1.5, label="seen")
    legend(ax)
    return ax


def curve(table: DataFrame, column: str | None = None, ax: Axes | None = None) -> Axes:
    """A column of `gibbs.risk_curve` or `gibbs.sensitivity` along its grid, with two standard errors each way."""
    column = column or ("estimate" if "estimate" in table else "mse")
    ax = axes(ax, label(table.index.names[0]), column)
    for (name, rows), colour in zip(table.groupby("loss", sort=False), itertools.cycle(COLOURS), strict=False):
        error = rows.get(f"{column}_se", rows.get("mcse", 0))
        ax.errorbar(rows.index.get_level_values(0), rows[column], 2 * error, fmt="o-", color=colour, ms=4, label=name)
    ax.legend(frameon=False, fontsize="small")
    return ax
