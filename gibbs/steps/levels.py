"""How coefficients fall into levels. Each level splits the rows into groups that share none of its coefficients.

Random effects make a level with many groups, and fixed effects one with a single group. A *chain* of levels runs from
fine to coarse, each nested in the next: pupils, schools, everything. Crossed effects lie on different chains.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gibbs.types import Array, Floats, Ints, Shape

Response = Callable[[Floats], Array]  # from a change in the flat coefficients to whether each row notices it
FEW = 5  # an array this short counts as fixed effects
MOST_FIXED = 300  # a sweep costs the square of this for each row
NONE = -1  # the owner of a row that a level doesn't involve


class Level(NamedTuple):
    """Some coefficients: `places[c, j]` is the flat position of group j's c-th."""

    names: tuple[str, ...]
    places: Ints
    owner: Ints  # each row's group

    @property
    def groups(self) -> int:
        return int(self.places.shape[1])


def chains_of(shapes: dict[str, Shape], response: Response, may_group: bool) -> list[list[Level]]:
    """The chains of these variables, from how the rows respond to them."""
    sizes = [math.prod(shape) for shape in shapes.values()]
    total, levels = sum(sizes), list[Level]()
    everything = np.zeros(len(response(np.zeros(total))), int)
    for (name, shape), places in zip(shapes.items(), np.split(np.arange(total), np.cumsum(sizes)), strict=False):
        ways = [places[None], places.reshape(shape[0], -1).T, places.reshape(-1, shape[-1])] if shape else []
        found = (
            grouped(name, way, total, response) for way in ways if may_group and way.size > FEW and way.shape[1] > 1
        )
        level = next(filter(None, found), None) or Level((name,), places[:, None], everything)
        twin = next((i for i, other in enumerate(levels) if _has_same_groups(level, other)), len(levels))
        levels[twin : twin + 1] = [_merged(levels[twin], level) if twin < len(levels) else level]
    levels.sort(key=lambda level: -level.groups)
    chains: list[list[Level]] = []
    for i, finest in enumerate(levels):
        if not any(finest.names == level.names for chain in chains for level in chain):
            chains += _chains_from([finest], levels[i + 1 :])
    return chains


def grouped(name: str, places: Ints, total: int, response: Response) -> Level | None:
    """The level with these groups, unless some row involves two. Each bit of its group's number takes two probes."""
    groups, amounts = np.arange(places.shape[1]), 1 + np.random.default_rng(0).random(total)
    owner: Ints = np.zeros(1, int)
    for bit in range(max(int(groups[-1]).bit_length(), 1)):
        halves = (places[:, (groups >> bit) % 2 == side].ravel() for side in (0, 1))
        low, high = (response(np.bincount(half, minlength=total) * amounts) for half in halves)
        if np.any(low & high):
            return None
        owner = owner + 2**bit * high
    return Level((name,), places, np.where(low | high, owner, NONE))


def _has_same_groups(a: Level, b: Level) -> bool:
    both = (a.owner != NONE) & (b.owner != NONE)
    return a.groups == b.groups and np.array_equal(a.owner[both], b.owner[both])


def _merged(a: Level, b: Level) -> Level:
    return Level(a.names + b.names, np.vstack([a.places, b.places]), np.maximum(a.owner, b.owner))


def _around(fine: Level, coarse: Level) -> Level | None:
    """A level, with all the rows of the finer groups that it touches. None unless each of those is in just one."""
    both = (fine.owner != NONE) & (coarse.owner != NONE)
    parent = np.full(fine.groups + 1, NONE)  # the last is for rows with no owner
    parent[fine.owner[both]] = coarse.owner[both]
    if not np.array_equal(parent[fine.owner[both]], coarse.owner[both]):
        return None
    return coarse._replace(owner=np.maximum(coarse.owner, parent[fine.owner]))


def _chains_from(chain: list[Level], coarser: list[Level]) -> list[list[Level]]:
    """The longest chains that begin so."""
    found: list[list[Level]] = []
    for i, level in enumerate(coarser):
        if not any(level.names == other.names for other in itertools.chain(*found)):
            wider: Level | None = level
            for fine in chain:
                wider = wider and _around(fine, wider)
            found += _chains_from([*chain, wider], coarser[i + 1 :]) if wider else []
    return found or [chain]
