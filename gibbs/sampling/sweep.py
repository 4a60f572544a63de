"""The Gibbs sweep, in plain Python. `gibbs.compiler.loop` writes out this same loop for Numba."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from gibbs.distributions import Distribution
from gibbs.errors import GibbsError, ParameterError, SamplingError, element, show
from gibbs.model.fields import read_only
from gibbs.model.graph import Values, reason
from gibbs.sampling.plan import TUNING, Move, Plan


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


def advance(plan: Plan, chain: Chain, store: Values, first: int, last: int, thin: int, tuning: bool) -> None:
    """Run sweeps `first` to `last - 1` of one phase, and write every `thin`-th state into `store`."""
    rng, moves = chain.rng, plan.moves
    values = plan.graph.data | chain.state | {"rng": rng, TUNING: tuning}
    columns = [(name, plan.stored[name], column) for name, column in store.items()]
    with np.errstate(all="ignore"):  # `accept` reports a NaN with more context than NumPy's warning has
        for sweep in range(first, last):
            chain.sweeps += 1
            for move in moves:
                if plan.random_scan:
                    move = moves[int(rng.random() * len(moves))]
                try:
                    new = move.function(*move.arguments(values))
                    if name := move.single:
                        values[name] = accept(new, values[name], name)
                    else:
                        values.update(accept_block(new, values, move.variables))
                except Exception as error:
                    raise failure(move, chain, values, error) from error
            if (sweep + 1) % thin == 0:
                for name, formula, column in columns:
                    column[sweep // thin] = derive(plan, chain, name, values) if formula else values[name]
    chain.state = {name: values[name] for name in chain.state}


def accept(new: Any, old: Any, name: str) -> Any:
    """A variable's new value, once it is known to be finite and of the old one's shape and type."""
    if type(old) is float and isinstance(new, float) and -inf < new < inf:
        return float(new)
    if type(old) is int and type(new) is int and -9e18 < new < 9e18:
        return new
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


def accept_block(new: Any, values: Values, names: tuple[str, ...]) -> Values:
    """The new values of a block."""
    return {name: accept(part, values[name], name) for name, part in parts(new, names).items()}


def parts(new: Any, names: tuple[str, ...]) -> Values:
    """What a step returned, by variable."""
    if len(names) == 1:
        return {names[0]: new}
    if not isinstance(new, tuple | list | np.ndarray) or len(new) != len(names):
        raise GibbsError(f"It must return {len(names)} values, in the order {', '.join(names)}, not {show(new)}.")
    return dict(zip(names, new, strict=True))


def derive(plan: Plan, chain: Chain, name: str, values: Values) -> Any:
    """A quantity that is computed for storing."""
    formula = plan.stored[name]
    assert formula
    try:
        value = formula.at(values)
        return accept(value, plan.graph.example[name], name) if name in plan.graph.derived else value
    except Exception as error:
        raise SamplingError(
            f"The joint's entry `{name}` failed in chain {chain.number}, iteration {chain.sweeps}. "
            f"{reason(error)} Inputs: {formula.inputs(values)}."
        ) from error


def failure(move: Move, chain: Chain, values: Values, error: Exception) -> SamplingError:
    """The error for a step that failed."""
    return SamplingError(
        f"{move.label} failed in chain {chain.number}, iteration {chain.sweeps}. {reason(error)} "
        f"Inputs: {move.formula.inputs(values)}."
    )
