"""Which model is better, and what a model predicts."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from gibbs.errors import GibbsError, suggest
from gibbs.model.model import Model
from gibbs.plots.style import BLACK, BLUE, ORANGE, SKY, axes, bins_for, label, legend, text
from gibbs.posterior import predictive as simulation
from gibbs.posterior.posterior import Posterior
from gibbs.reading.formulas import Table, as_columns
from gibbs.steps.named import Names
from gibbs.types import Array, Seed

if TYPE_CHECKING:  # slow to import
    from pandas import DataFrame


def comparison(table: DataFrame, ax: Axes | None = None) -> Axes:
    """The result of `gibbs.compare`: each model's distance from the best, with two standard errors each way."""
    by = table.attrs.get("by", "loo")
    if "difference" in table:
        gaps, errors = table["difference"], table.get("difference_se")
    else:
        gaps, errors = table["log_evidence"] - table["log_evidence"].max(), table["log_evidence_mcse"]
    title = "log Bayes factor against the best" if by == "evidence" else f"{by.upper()}, less that of the best"
    ax, places = axes(ax, title, "", (6.4, 1.2 + 0.4 * len(table))), -np.arange(len(table))
    ax.axvline(0, color=BLACK, lw=0.8, ls=":")
    ax.errorbar(gaps, places, xerr=None if errors is None else 2 * errors, fmt="o", color=BLUE, capsize=3)
    ax.set_yticks(places, [text(name) for name in table.index])
    ax.set_ylim(0.5 - len(table), 0.5)
    return ax


def band(
    posterior: Posterior,
    name: str,
    data: Table,
    along: str | None = None,
    ax: Axes | None = None,
    level: float = 0.95,
    redraw: Names = (),
) -> Axes:
    """Predictions at new cases, with their 50% and wider intervals, against the column `along`.

    By default that is the only column that varies. Otherwise, the cases are shown apart, in their order.
    """
    x = simulation.Predictor(posterior, name, data, redraw).usual(None)
    if x.ndim != 3:
        raise GibbsError(f"A band needs one number for each case, but `{name}` has shape {x.shape[2:]}.")
    wide, narrow = (simulation.table_of(x, share) for share in (level, 0.5))
    columns = {key: column for key, column in _columns(data).items() if len(column) == x.shape[2] and key != name}
    varying = [key for key, column in columns.items() if len(set(column.tolist())) > 1]
    if along is not None and along not in columns:
        raise GibbsError(f"The new cases have no column `{along}`. {suggest(along, columns)}")
    along = along or (varying[0] if len(varying) == 1 else None)
    at = columns[along] if along else np.arange(1, x.shape[2] + 1)
    ax = axes(ax, text(along or "case"), label(name))
    joined = along and at.dtype.kind in "if" and set(varying) <= {along}
    order = np.argsort(at) if joined else np.arange(len(at))
    places = at[order] if at.dtype.kind in "if" else order
    chance = bool(np.all((x == 0) | (x == 1)))  # an interval would say nothing
    for table, share, colour, width in () if chance else ((wide, level, SKY, 2), (narrow, 0.5, BLUE, 5)):
        ends = (places, table["lower"][order], table["upper"][order])
        if joined:
            ax.fill_between(*ends, color=colour, alpha=0.4, lw=0, label=f"{share:.0%}")
        else:
            ax.vlines(*ends, color=colour, lw=width if len(at) <= 30 else width / 4, label=f"{share:.0%}")
    middle, meaning = ("mean", "chance of 1") if chance else ("median", "median")
    ax.plot(places, wide[middle][order], "-" if joined else "o", color=BLACK, ms=3, label=meaning)
    if at.dtype.kind not in "if" and len(at) <= 30:
        ax.set_xticks(places, [text(value) for value in at], rotation=45 * (len(at) > 8))
    seen, outcome = posterior.data.get(along or "", 0), posterior.data.get(name, 0)
    if joined and np.size(seen) == np.size(outcome) > 1:
        shown = slice(None, None, np.size(seen) // 2000 + 1)
        ax.plot(np.ravel(seen)[shown], np.ravel(outcome)[shown], ".", color=ORANGE, ms=3, label="data")
    legend(ax)
    return ax


def _columns(data: Table) -> dict[str, Array]:
    """With each matrix split up."""
    found: dict[str, Array] = {}
    for key, value in as_columns(data).items():
        x, names = np.atleast_1d(value), getattr(value, "names", None) or getattr(value, "columns", ())
        if x.ndim == 2:
            names = names if len(names) else [key] if x.shape[1] == 1 else [f"{key}[{j}]" for j in range(x.shape[1])]
        found |= dict(zip(map(str, names), x.T, strict=True)) if x.ndim == 2 else {key: x}
    return found


def prior_predictive(model: Model, name: str, ax: Axes | None = None, rng: Seed = 0) -> Axes:
    """What the prior expects of a variable, beside its data if it has any."""
    observed = np.ravel(np.asarray(getattr(model, name, np.nan), float))
    draws = simulation.prior_predictive(model, name, draws=40 if len(observed) > 1 else 2000, rng=rng)
    if len(observed) > 1:
        return among_replicates(observed, draws, name, "prior draws", ax)
    ax = axes(ax, label(name), "prior draws")
    ax.hist(draws.ravel() * 1, bins_for(draws * 1), color=SKY, histtype="stepfilled", label="prior draws")
    if not np.isnan(observed[0]):
        ax.axvline(observed[0], color=BLACK, label="data")
    legend(ax)
    return ax


def among_replicates(observed: Array, replicates: Array, name: str, kind: str, ax: Axes | None) -> Axes:
    """The cumulative distribution of the data, over those of up to 40 replicates."""
    ax, present = axes(ax, label(name), "share at or below"), ~np.isnan(observed)
    shares = np.linspace(0, 1, min(present.sum(), 500) + 1)
    for i, values in enumerate(replicates.reshape(-1, len(observed))[:40, present]):
        points = np.quantile(values, shares, method="inverted_cdf")
        ax.step(points, shares, where="post", color=SKY, lw=0.6, alpha=0.6, label=None if i else kind)
    ax.step(
        np.quantile(observed[present], shares, method="inverted_cdf"), shares, where="post", color=BLACK, label="data"
    )
    legend(ax)
    return ax
