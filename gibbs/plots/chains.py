"""How the chains moved."""

import numpy as np
import scipy
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gibbs.errors import GibbsError
from gibbs.plots.style import BLACK, BLUE, MOST_POINTS, ORANGE, axes, by_chain, label, legend, one_number
from gibbs.posterior.draws import Target
from gibbs.posterior.posterior import Posterior
from gibbs.types import Floats


def trace(posterior: Posterior, target: Target, ax: Axes | None = None) -> Axes:
    """Each chain's draws in order, after the burn-in if it was kept. Long chains are thinned for drawing."""
    x, ax = one_number(posterior, target), axes(ax, "draw", label(target))
    early = posterior.burn.get(target, x[:, :0]) if isinstance(target, str) else x[:, :0]
    steps, x = np.arange(-early.shape[1], x.shape[1]), np.concatenate([early, x], axis=1)
    shown = slice(None, None, len(steps) // MOST_POINTS + 1)
    for row, colour, name in by_chain(x):
        ax.plot(steps[shown], row[shown], color=colour, lw=0.5, alpha=0.7, label=name)
    if early.size:
        ax.axvspan(steps[0], 0, color="0.9", zorder=0, label="burn-in")
    legend(ax)
    return ax


def running_mean(posterior: Posterior, target: Target, ax: Axes | None = None) -> Axes:
    """Each chain's average so far."""
    x, ax = one_number(posterior, target), axes(ax, "draws", f"running mean of {label(target)}")
    counts = np.unique(np.geomspace(1, x.shape[1], 500).round().astype(int))
    for row, colour, name in by_chain(x):
        ax.plot(counts, row.cumsum(dtype=float)[counts - 1] / counts, color=colour, lw=1, label=name)
    ax.axhline(x.mean(), color=BLACK, lw=0.8, ls=":")
    ax.set_xscale("log")
    legend(ax)
    return ax


def autocorrelation(posterior: Posterior, target: Target, ax: Axes | None = None, lags: int = 40) -> Axes:
    """The correlation between draws at each distance, averaged over the chains."""
    x, ax = one_number(posterior, target), axes(ax, "lag", f"autocorrelation of {label(target)}")
    x, n = x - x.mean(axis=1, keepdims=True), x.shape[1]
    covariance = np.array([np.einsum("ij,ij", x[:, : n - lag], x[:, lag:]) for lag in range(min(lags + 1, n))])
    ax.bar(range(len(covariance)), covariance / covariance[0] if covariance[0] else 1, color=BLUE, width=0.6)
    ax.axhline(0, color=BLACK, lw=0.8)
    return ax


def rank(posterior: Posterior, target: Target, ax: Axes | None = None) -> Axes:
    """Where each chain's draws rank among all. Chains that agree give flat lines."""
    x, ax = one_number(posterior, target), axes(ax, f"rank of {label(target)}", "share of draws ÷ expected")
    shuffle = np.random.default_rng(0).permutation(x.size)  # breaks ties at random
    ranks = np.empty(x.size)
    ranks[shuffle] = scipy.stats.rankdata(x.ravel()[shuffle], "ordinal") / x.size
    for row, colour, name in by_chain(ranks.reshape(x.shape)):
        ax.stairs(*np.histogram(row, 20, (0, 1), density=True), color=colour, baseline=None, lw=1.3, label=name)
    ax.axhline(1, color=BLACK, lw=0.8, ls=":")
    ax.set_ylim(0, max(2, ax.get_ylim()[1]))
    legend(ax)
    return ax


def _zig_zag(posterior: Posterior, x: str, y: str, sweeps: int, ax: Axes | None) -> tuple[Axes, Line2D, Floats]:
    """Draw the cloud of draws and an empty line; gives the axes, the line, and the first chain's corners."""
    cloud = np.array([one_number(posterior, name) for name in (x, y)])
    early = posterior.burn
    if posterior.settings.thin > 1 and not (x in early and y in early):
        raise GibbsError("A thinned run doesn't show single sweeps. Sample with thin=1, or with keep_burn=True.")
    kept = x in early and y in early and early[x].shape[1] > 1
    states = (np.array([early[x][0], early[y][0]]) if kept else cloud[:, 0])[:, : sweeps + 1]
    order = [name for update in (posterior.run.plan.updates if posterior.run.plan else []) for name in update.variables]
    x_first = order.index(x) < order.index(y) if x in order and y in order else True
    corners = states.repeat(2, axis=1)
    corners = np.array([corners[0, 1:], corners[1, :-1]] if x_first else [corners[0, :-1], corners[1, 1:]])
    ax = axes(ax, label(x), label(y), (4.8, 4.4))
    ax.plot(*cloud.reshape(2, -1)[:, :: cloud[0].size // MOST_POINTS + 1], ".", color="0.8", ms=2)
    ax.plot(*states[:, 0], "s", color=ORANGE, zorder=3)
    (line,) = ax.plot(*corners, "-o", color=BLUE, lw=1, ms=3, markevery=2)
    return ax, line, corners


def path(posterior: Posterior, x: str, y: str, ax: Axes | None = None, sweeps: int = 20) -> Axes:
    """The first chain's zig-zag, one coordinate at a time, from the burn-in if it was kept."""
    return _zig_zag(posterior, x, y, sweeps, ax)[0]


def animate_path(posterior: Posterior, x: str, y: str, ax: Axes | None = None, sweeps: int = 20) -> FuncAnimation:
    """`path`, a step at a time, as a matplotlib animation: use `.save("path.gif")` or `.to_jshtml()`."""
    ax, line, corners = _zig_zag(posterior, x, y, sweeps, ax)
    return FuncAnimation(ax.figure.figure, lambda i: line.set_data(corners[:, : i + 1]), corners.shape[1], interval=300)
