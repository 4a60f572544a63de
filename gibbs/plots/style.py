"""What the plots share: colours, labels and axes."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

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


def text(value: object) -> str:
    """A user's text, which matplotlib must not take for mathematics."""
    return str(value).replace("$", r"\$")


def axes(ax: Axes | None, x: str = "", y: str = "", size: tuple[float, float] = (6.4, 3.2)) -> Axes:
    """The given axes, or new ones, with their labels."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=x, ylabel=y)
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
    """Above the axes, where it hides nothing."""
    if 1 < len(ax.get_legend_handles_labels()[0]) <= 8:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize="small", borderaxespad=0)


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
