"""Guessing a curve's parameters from the units of the data. Far from a fit a curve is flat, and no step can climb."""

import itertools
from collections.abc import Callable

import numpy as np
import scipy

from gibbs.model.fields import as_data
from gibbs.model.state import State
from gibbs.starts.guesses import Guesser, where_possible
from gibbs.types import Floats


def units(guesser: Guesser, logs: bool) -> list[Floats]:
    """Typical values in each unit that the data suggest; or their logs, for a variable that is one."""
    sources = [(guesser.numbers, power) for power in (1, 2, -1, -2)]
    sources += [(x, power) for x in guesser.covariates[:6] for power in (1, -1)]
    found = [x[:: len(x) // 100 + 1] ** power for x, power in sources]
    return [*(np.log(np.abs(x)) for x in found), np.array([-2.0, -1, 1, 2])] if logs else found


def by_chance(guesser: Guesser, values: State, names: list[str], choices: list[Floats]) -> State:
    """Give each element any of these units."""
    rng = guesser.rng
    for name in names:
        x = np.array([rng.choice(choices[i]) for i in rng.integers(len(choices), size=np.size(values[name]))])
        prior = guesser.graph.distribution(name, values)
        values = values | {name: as_data(where_possible(prior, x.reshape(np.shape(values[name])), values[name]))}
    return values


def match_units(guesser: Guesser, values: State, names: list[str], choices: list[Floats]) -> State:
    """Give each element the units that fit best, as a half-life has those of time, and a rate their inverse."""
    for name in names * 2:
        best = guesser.fit(name, values)
        for index, unit in itertools.product(np.ndindex(np.shape(values[name])), choices * 2):
            x = np.array(values[name])
            x[index] = guesser.rng.choice(unit)
            if (fit := guesser.fit(name, trial := values | {name: as_data(x)})) > best:
                values, best = trial, fit
    return values


def polish(guesser: Guesser, values: State, names: list[str], height: Callable[[State], float]) -> State:
    """Climb with all these variables at once. Unlike a draw, this can't wander off while the fit is still poor."""
    parts = [np.ravel(guesser.scale(name).to_line(values[name])) for name in names]

    def state(point: Floats) -> State:
        pieces = zip(names, np.split(point, np.cumsum([len(part) for part in parts])), strict=False)
        return values | {n: as_data(guesser.scale(n).from_line(x.reshape(np.shape(values[n])))) for n, x in pieces}

    start = np.concatenate(parts)
    options = {"maxfev": 100 * len(start), "fatol": 0.1, "xatol": np.inf, "adaptive": True}
    found = scipy.optimize.minimize(lambda point: -height(state(point)), start, method="Nelder-Mead", options=options)
    return max(values, state(found.x), key=height)
