"""What the posterior looks like."""

import contextlib
import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gibbs.distributions.frozen import as_distribution
from gibbs.errors import GibbsError
from gibbs.model.simulation import simulate
from gibbs.plots.style import BLACK, BLUE, GREEN, ORANGE, SKY, axes, bins_for, label, legend, one_number, text
from gibbs.posterior.conditionals import conditional_of
from gibbs.posterior.draws import Target
from gibbs.posterior.posterior import Posterior
from gibbs.types import Floats

AVERAGED = 400  # densities in a curve


def marginal(posterior: Posterior, target: Target, ax: Axes | None = None, level: float = 0.95) -> Axes:
    """A histogram and the credible interval; and, where known, the prior and the exact or Rao-Blackwellised density."""
    x, ax = one_number(posterior, target), axes(ax, label(target), "density")
    edges = bins_for(x)
    heights = np.histogram(x, edges)[0] / np.diff(edges) / x.size
    ax.stairs(heights, edges, fill=True, color=SKY, alpha=0.6, label="draws")
    ends = np.quantile(x, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
    ax.plot(ends.clip(edges[0], edges[-1]), [0, 0], color=BLACK, lw=4, clip_on=False, label=f"{level:.0%} interval")
    grid = np.linspace(edges[0], edges[-1], 300)
    grid = np.unique(grid[1:-1].round()) if x.dtype.kind == "i" else grid
    model = posterior.graph.model if posterior.graph else None
    if isinstance(target, str) and (exact := getattr(model, "exact_density", lambda _: None)(target)):
        ax.plot(grid, np.interp(grid, exact[0], exact[1], left=0, right=0), color=BLUE, label="exact")
    elif (averaged := _rao_blackwell(posterior, target, grid)) is not None:
        ax.plot(grid, averaged, ".-" if len(grid) < 60 else "-", color=BLUE, label="Rao-Blackwellised")
    prior = _prior(posterior, target, grid)
    if prior is not None and np.any((0.01 * heights.max() < prior) & (prior < 1.5 * heights.max())):  # it would show
        ax.plot(grid, prior, color=ORANGE, ls="--", label="prior")
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.5 * heights.max()))
    legend(ax)
    return ax


def _rao_blackwell(posterior: Posterior, target: Target, grid: Floats) -> Floats | None:
    """The conditional density, averaged over some of the draws."""
    conditional = conditional_of(posterior, target)
    if conditional is None:
        return None
    draws = {name: posterior[name] for name in conditional.names if posterior.is_random(name)}
    chains, count = posterior.settings.chains, posterior.settings.draws
    spots = [divmod(int(i), count) for i in np.linspace(0, chains * count - 1, 5 * AVERAGED)]
    states = (posterior.data | {n: a[spot] if a.ndim > 2 else a.item(spot) for n, a in draws.items()} for spot in spots)
    return np.mean([np.exp(as_distribution(conditional.at(state)).log_density(grid)) for state in states], axis=0)


def _prior(posterior: Posterior, target: Target, grid: Floats) -> Floats | None:
    """The prior density, averaged over draws of the variable's parents. None if any of them is improper."""
    graph, rng = posterior.graph, np.random.default_rng(0)
    if not (graph and isinstance(target, str) and target in graph.nodes and not graph.factors):
        return None
    ancestors = graph.ancestors([target])
    given = {name: graph.example[name] for name in graph.nodes if name not in ancestors or name in graph.observed}
    with contextlib.suppress(GibbsError):
        priors = (graph.distribution(target, simulate(graph, rng, given)) for _ in range(AVERAGED))
        return np.mean([np.exp(prior.log_density(grid)) for prior in priors], axis=0)
    return None


def pairs(posterior: Posterior, names: Sequence[str] | None = None, figure: Figure | None = None) -> Figure:
    """Each variable against each other, for up to six of them."""
    import matplotlib.pyplot as plt

    series = {key: x for name in names or posterior.variables for key, x in posterior.series(name).items()}
    if len(series) > 6 and names:
        raise GibbsError(f'That is {len(series)} numbers. Choose up to six, naming elements as in "theta[0]".')
    keys, k = list(series)[:6], min(len(series), 6)
    figure = figure or plt.figure(figsize=(1.9 * k + 1, 1.9 * k + 0.6), layout="constrained")
    grid = figure.add_gridspec(k, k)
    for j, i in itertools.combinations_with_replacement(range(k), 2):
        x, y = series[keys[j]].ravel() * 1, series[keys[i]].ravel() * 1
        ax = axes(figure.add_subplot(grid[i, j]), label(keys[j]) * (i == k - 1), label(keys[i]) * (j == 0 < i))
        if i == j:
            ax.hist(x, bins_for(x), color=SKY, histtype="stepfilled")
        else:
            ax.hist2d(x, y, [bins_for(x), bins_for(y)], cmap="Blues", rasterized=True)
        ax.tick_params(labelbottom=i == k - 1, labelleft=j == 0 < i, labelsize="small")
    return figure


def intervals(posterior: Posterior, name: str, ax: Axes | None = None, level: float = 0.95) -> Axes:
    """Each element's median, with its 50% and wider credible intervals."""
    series = posterior.series(name)
    shares = [(1 - level) / 2, 0.25, 0.5, 0.75, (1 + level) / 2]
    low, first, middle, third, high = np.array([np.quantile(x * 1, shares) for x in series.values()]).T
    at, few = np.arange(len(series)), len(series) <= 15
    ax = axes(ax, "" if few else "element", label(name))
    ax.vlines(at, low, high, color=SKY, lw=2 if few else 0.7, label=f"{level:.0%}")
    ax.vlines(at, first, third, color=BLUE, lw=5 if few else 1.2, label="50%")
    ax.plot(at, middle, "o", color=BLACK if few else GREEN, ms=4 if few else 1.5, label="median")
    if name in posterior.names and len(series) <= 40:
        ticks = [text(key[len(name) + 1 : -1], 18) for key in series]
        crowded = len(ticks) * max(map(len, ticks)) > 45
        ax.set_xticks(at, ticks, rotation=90 * crowded, fontsize="x-small" if crowded or not few else "medium")
    elif few:
        ax.set_xticks(at, [label(key) for key in series], rotation=45 * (len(series) > 8))
    legend(ax)
    return ax
