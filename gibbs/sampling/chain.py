"""Where a chain stands, and the checks that a value passes before it joins the state."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from gibbs.distributions import Distribution
from gibbs.errors import GibbsError, ParameterError, SamplingError, element, show
from gibbs.model.fields import read_only
from gibbs.model.graph import Values, reason
from gibbs.sampling.plan import Move


@dataclass
class Chain:
    """Where one chain stands."""

    number: int  # from 1
    rng: np.random.Generator
    state: Values  # each unknown, and each step's memory
    sweeps: int = 0  # done so far

    def snapshot(self) -> tuple[Any, Values, int]:
        """All that `restore` needs to come back here."""
        return self.rng.bit_generator.state, _fresh(self.state), self.sweeps

    def restore(self, snapshot: tuple[Any, Values, int]) -> None:
        """Go back to a snapshot."""
        self.rng.bit_generator.state, state, self.sweeps = snapshot
        self.state = _fresh(state)


def _fresh(state: Values) -> Values:
    """A copy. Only memories can change in place, so only they need copying."""
    return {k: v.copy() if isinstance(v, np.ndarray) and v.flags.writeable else v for k, v in state.items()}


def accept(new: Any, old: Any, name: str) -> Any:
    """A variable's new value, once it is known to be finite and of the old one's shape and type."""
    if type(old) is float and isinstance(new, float) and -inf < new < inf:
        return float(new)
    if type(old) is int and isinstance(new, int | np.int64 | np.bool_) and -9e18 < new < 9e18:
        return int(new)
    if isinstance(new, Distribution) or hasattr(new, "rvs"):
        raise GibbsError("It returned a distribution, not a value. Use Conditional for a distribution.")
    array, like = np.array(new, order="C"), np.asarray(old)
    if array.dtype.kind not in "biuf":
        raise GibbsError(f"It gave `{name}` the value {show(new)}, which is not a number.")
    if array.shape != like.shape:
        raise GibbsError(
            f"It gave `{name}` a value of shape {array.shape}, but `{name}` has shape {like.shape}. "
            "A distribution's shape comes from its parameters, or from size=."
        )
    if array.dtype.kind == "f":
        bad = ~np.isfinite(array) if like.dtype.kind == "f" else ~(np.abs(array) < 9e18) | (array % 1 != 0)
        if bad.any():
            index = tuple(np.argwhere(bad)[0])
            wanted = "finite" if like.dtype.kind == "f" else "a whole number"
            raise ParameterError(f"It gave {element(name, index)} = {show(array[index])}, which is not {wanted}.")
    array = array.astype(like.dtype, copy=False)
    return read_only(array) if array.ndim else array.item()


def parts(new: Any, names: tuple[str, ...]) -> Values:
    """What a step returned, by variable."""
    if len(names) == 1:
        return {names[0]: new}
    if not isinstance(new, tuple | list | np.ndarray) or len(new) != len(names):
        raise GibbsError(f"It must return {len(names)} values, in the order {', '.join(names)}, not {show(new)}.")
    return dict(zip(names, new, strict=True))


def apply(move: Move, values: Values) -> Values:
    """One step's new values. `values` holds all that it reads: data, state, "rng" and the flag for tuning."""
    new = parts(move.formula.at(values), move.variables)
    return {name: accept(part, values[name], name) for name, part in new.items()}


def failure(move: Move, chain: Chain, values: Values, error: Exception) -> SamplingError:
    """The error for a step that failed."""
    return SamplingError(
        f"{move.label} failed in chain {chain.number}, iteration {chain.sweeps}. {reason(error)} "
        f"Inputs: {move.formula.inputs(values)}."
    )
