"""Deciding whether statistics that should average zero do so."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gibbs.comparison.report import Fault
from gibbs.types import Array, Floats, Ints

Statistics = dict[str, Array]  # what each measures, and its value in each independent replicate
SUSPICIOUS = 3.0


def judge(collect: Callable[[int], Statistics], count: int, alpha: float, setting: str) -> None:
    """Raise Fault if some statistic's mean is not 0. A suspicious result is tested again, on more replicates.

    `collect(n)` gives the statistics of n replicates. For z = Σd / √Σd², P(|z| > t) ≤ 2 exp(-t² / 2): exactly
    when d is symmetric (Efron 1969), and with room to spare by the central limit theorem otherwise.
    """
    for replicates in (count, 3 * count):
        scores = {name: _score(d) for name, d in collect(replicates).items()}
        name = max(scores, key=lambda name: abs(scores[name]))
        limit = math.sqrt(2 * math.log(4 * len(scores) / alpha))
        if abs(scores[name]) > limit:
            # The simplest statistic that shows the fault is the easiest to act on.
            name = next(n for n in scores if abs(scores[n]) > max(limit, 0.6 * abs(scores[name])))
            if not name:  # a lone statistic comes with its own explanation
                raise Fault(setting)
            raise Fault(
                f"It changes the distribution that it should preserve. {setting}, it makes {name} too "
                f"{'high' if scores[name] > 0 else 'low'} ({abs(scores[name]):.0f} standard errors)."
            )
        if abs(scores[name]) < SUSPICIOUS + 0.1 * math.log(len(scores)):
            return


def _score(d: ArrayLike) -> float:
    d = np.nan_to_num(np.asarray(d, float), posinf=0, neginf=0)
    size = math.sqrt(np.square(d).sum())
    return float(d.sum()) / size if size > 1e-9 else 0.0


def ranks(x: Floats) -> Floats:
    """Each value's place among all in its column, from -1 to 1. Ties, and values that underflow, share one."""
    from scipy.stats import rankdata

    flat = np.where(np.abs(x) < 1e-30, 0, x).astype(np.float32).reshape(-1, x.shape[-1])
    return ((2 * rankdata(flat, axis=0) - 1) / len(flat) - 1).reshape(x.shape)


def some_columns(count: int, most: int) -> Ints:
    """Positions spread over an array, with both ends."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def shape_statistics(labels: list[str], z: Floats, contrast: Callable[[Floats], Floats], group: str) -> Statistics:
    """Location, spread, shape and association. `z` holds standardised values, with elements along its last axis."""
    found: Statistics = {}
    if len(labels) > 1:
        found[f"the average of {group}"] = contrast(z.mean(axis=-1))
        found[f"the spread of {group}"] = contrast((z**2).mean(axis=-1))
        found[f"the weight in the tails of {group}"] = contrast((z**4).mean(axis=-1))
        found[f"the correlation between neighbours in {group}"] = contrast((z[..., 1:] * z[..., :-1]).mean(axis=-1))
    columns = some_columns(len(labels), 40)
    found |= {f"`{labels[i]}`": contrast(z[..., i]) for i in columns}
    found |= {f"the spread of `{labels[i]}`": contrast(z[..., i] ** 2) for i in columns}
    few = some_columns(len(labels), 8)
    found |= {f"the skewness of `{labels[i]}`": contrast(z[..., i] ** 3) for i in few}
    found |= {f"the weight in the tails of `{labels[i]}`": contrast(z[..., i] ** 4) for i in few}
    for i, j in ((i, j) for i in few for j in few if i < j):
        found[f"the correlation of `{labels[i]}` and `{labels[j]}`"] = contrast(z[..., i] * z[..., j])
    return found
