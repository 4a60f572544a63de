"""One chain: where it stands, and advancing it while its draws are stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gibbs.engine.plan import Plan
from gibbs.engine.sweep import sweeps
from gibbs.errors import SamplingError
from gibbs.types import Arrays, Rng, Values

Snapshot = tuple[Mapping[str, object], dict[str, object], int]


@dataclass
class Chain:
    """Where one chain stands."""

    number: int  # from 1
    rng: Rng
    values: Values  # of each unknown, and each step's memory
    sweeps: int = 0  # done so far

    def snapshot(self) -> Snapshot:
        """All that `restore` needs to come back here."""
        return self.rng.bit_generator.state, _fresh(self.values), self.sweeps

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot."""
        self.rng.bit_generator.state, values, self.sweeps = snapshot
        self.values = _fresh(values)


def _fresh(values: dict[str, object]) -> dict[str, object]:
    """A copy. Only memories can change in place, so only they need copying."""
    return {k: v.copy() if isinstance(v, np.ndarray) and v.flags.writeable else v for k, v in values.items()}


def advance(plan: Plan, chain: Chain, store: Arrays, span: range, thin: int, tuning: bool) -> None:
    """Run these sweeps of the burn-in, or of what follows it, and write every `thin`-th state into `store`."""
    state = plan.graph.state(chain.values)
    states = sweeps(plan.updates, state, chain.rng, plan.scan, tuning)
    try:
        with np.errstate(all="ignore"):  # `accept` reports a NaN with more context than NumPy's warning has
            for sweep in span:
                chain.sweeps += 1
                state = next(states)
                if (sweep + 1) % thin == 0:
                    for name, draws in store.items():
                        draws[sweep // thin] = plan.record(name, state)
    except SamplingError as error:
        error.locate(chain.number, chain.sweeps)
        raise
    chain.values = {name: state[name] for name in chain.values}


Advance = Callable[[Chain, Arrays, range, int, bool], None]  # `advance` for one plan, in Python or compiled
