"""What the plots share: colours, labels and axes."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from gibbs.errors import GibbsError
from gibbs.posterior.draws import Target
from gibbs.posterior.posterior import Posterior
from gibbs.symbols import symbol
from gibbs.types import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK = COLOURS
MOST_POINTS = 2000  # in one line


def label(target: Target) -> str:
    """A target's name, with Greek letters as symbols and no character that matplotlib would interpret."""
    name = target if isinstance(target, str) else getattr(target, "__name__", "")
    return "value" if name == "<lambda>" else text(re.sub(r"^\w+", lambda word: symbol(word[0]), name))


def text(value: object, most: int = 32) -> str:
    """A user's text, which matplotlib must not take for mathematics. If it is too long, it loses its middle."""
    whole = str(value)
    return (whole if len(whole) <= most else f"{whole[: most // 2]}…{whole[1 - most // 2 :]}").replace("$", r"\$")


def axes(ax: Axes | None, x: str = "", y: str = "", size: tuple[float, float] = (6.4, 3.2)) -> Axes:
    """The given axes, or new ones, with their labels."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=x, ylabel=y)
    for axis in (axis for axis in (ax.xaxis, ax.yaxis) if isinstance(axis.get_major_formatter(), ScalarFormatter)):
        axis.set_major_formatter(formatter := ScalarFormatter(useMathText=True))
        formatter.set_powerlimits((-3, 6))  # longer numbers would run into each other
    if isinstance(locator := ax.xaxis.get_major_locator(), MaxNLocator):
        locator.set_params(nbins=5)
    return ax


def one_number(posterior: Posterior, target: Target) -> Floats:
    """A target's draws, with shape (chains, draws)."""
    x = posterior.evaluate(target)
    if x.ndim > 2:
        raise GibbsError(f'This plot shows one number. Name an element, as in "{target}[0]", or use plots.intervals.')
    return x * 1


def by_chain(rows: Floats) -> Iterator[tuple[Floats, str, str]]:
    """Each chain's row, colour and name."""
    return zip(rows, itertools.cycle(COLOURS), (f"chain {i + 1}" for i in range(len(rows))), strict=False)


def legend(ax: Axes) -> None:
    """Above the axes and their power of ten, where it hides nothing; in as many rows as it needs."""
    names = ax.get_legend_handles_labels()[1]
    if 1 < len(names) <= 8:
        inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
        widths = sorted((0.6 + 0.07 * len(name) for name in names), reverse=True)
        columns = max(1, int(np.sum(np.cumsum(widths) < inches)))
        style = {"frameon": False, "fontsize": "small", "columnspacing": 1, "handlelength": 1.5, "borderaxespad": 1}
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, **style)


def bins_for(x: Floats) -> Sequence[float]:
    """Histogram edges that leave out extreme tails, and give each integer the same width."""
    low, high = np.quantile(x, [0.001, 0.999])
    first, third = np.quantile(x, [0.25, 0.75])
    if third > first:
        low, high = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    if np.all(x % 1 == 0):
        width = max(1, np.ceil((high - low + 1) / 60))
        return np.arange(np.floor(low) - 0.5, high + width, width).tolist()
    return np.histogram_bin_edges(x, 50, (low, high)).tolist()
