"""What must be the same for a run to be resumed: the data, and what the model's functions give.

Functions are compared by their results, not their code, which changes from one version of Python to the next.
"""

import hashlib
import math
import re
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gibbs.distributions.frozen import as_distribution
from gibbs.engine.chain import Chain
from gibbs.engine.plan import Plan, quoted
from gibbs.engine.run import Run
from gibbs.engine.update import Update
from gibbs.model.density import terms
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.planning.auto import Auto
from gibbs.steps.carry import Carry
from gibbs.steps.named import JointStep
from gibbs.types import Values

Behaviour = dict[str, list[float]]
STRETCHES = (0.9, 1.1, 0.5, 2.0, -1.0)  # of the saved values, so that a moved bound shows too
STEPS = "the steps"
MOST_DRAWS = 2000  # of the first chain, to look through


def identity_of(plan: Plan) -> dict[str, str]:
    """The steps, the variables' shapes, and a digest of each piece of data."""
    graph, found = plan.graph, {STEPS: ", ".join(_name(update) for update in plan.updates)}
    for name in graph.fields:
        value = graph.data[name]
        numeric = isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "bif"
        content = (
            (np.nan_to_num(np.asarray(value, float), nan=np.pi) + 0.0).tobytes() if numeric else repr(value).encode()
        )
        found[f"`{name}`"] = hashlib.sha256(f"{np.shape(value) if numeric else ''}".encode() + content).hexdigest()
    return found


@np.errstate(all="ignore")
def behaviour_of(plan: Plan, chains: list[Chain], draws: Values) -> Behaviour:
    """What each entry of the joint, and each step, gives where the first few chains stand, and at extreme draws."""
    graph = plan.graph
    found: Behaviour = {}
    states = [graph.state(chain.values) for chain in chains[:4]]
    real = [name for name in graph.unknowns if np.asarray(states[0][name]).dtype.kind == "f"]
    stretched = [states[0] | {name: as_data(states[0][name] * by) for name in real} for by in STRETCHES]
    stored = {n: draws[n][0, :MOST_DRAWS] for n in graph.unknowns if n in draws and n not in graph.missing}
    rows = {int(find(x)) // x[0].size for x in stored.values() if x.size for find in (np.argmin, np.argmax)}
    extremes = [states[0] | {n: as_data(x[row]) for n, x in stored.items()} for row in sorted(rows)[:6]]
    for name in [*graph.nodes, *(name for name in graph.derived if name in plan.kept)]:
        found[f"the joint's entry `{name}`"] = [
            _digest(partial(_entry, graph, name, values)) for values in states + stretched + extremes
        ]
    for position, update in enumerate(plan.updates, start=1):
        if not isinstance(update.step, JointStep):  # those have no function but the joint
            tests = list(enumerate(states + extremes if update.conditional else states))
            first = [_digest(partial(_step, update, values, seed)) for seed, values in tests]
            again = first if update.conditional else [_digest(partial(_step, update, v, s)) for s, v in tests]
            found[f"step {position}, {_name(update)},"] = (
                first if _close(first, again) else []
            )  # it has its own generator
    return found


def changes(old: Run, plan: Plan, chains: list[Chain]) -> list[str]:
    """What differs between an earlier run and this plan. `chains` stand where that run stopped."""
    graph, identity = plan.graph, identity_of(plan)
    if found := [key for key in old.identity if identity.get(key) != old.identity[key]]:
        return found
    if old.behaviour:
        new = behaviour_of(plan, chains, old.draws)
        pairs = {key: (old.behaviour.get(key, [0.0]), new.get(key, [0.0])) for key in old.behaviour | new}
        found = [key for key, (before, now) in pairs.items() if before and now and not _close(before, now)]
    else:  # format 1 has only data to go by. A field that the model has gained since must be at its default
        names = [
            n for n in graph.properties if n in old.data.keys() & graph.data and not _close(old.data[n], graph.data[n])
        ]
        given = graph.model.model_fields_set if graph.model else graph.fields
        found = [f"`{name}`" for name in [*names, *(name for name in given if f"`{name}`" not in old.identity)]]
    return found or [f"the joint's entry `{n}`" for n in graph.derived if not _gives_its_draws(graph, n, old.draws)]


def remedy(old: Run, plan: Plan, changed: list[str]) -> str:
    """What to do about these changes. If only the library's choice of steps differs, the old choice can be listed."""
    listed = plan.graph.model.conditionals if plan.graph.model else []
    if changed != [STEPS] or not (listed is None or any(isinstance(step, Auto) for step in listed)):
        return "Start a new run instead."
    steps = re.sub(r', Impute\("\w+"\)', "", old.identity[STEPS]).replace("ClosedForm(", "Auto(")
    steps = re.sub(r'\b((?:Conditional|Draw)\((?:"\w+"|\(.*?\)))\)', r"\1, ...)", steps)
    return f"Start a new run, or give the model the steps that this one took: conditionals = [{steps}]"


def _name(update: Update) -> str:
    if isinstance(update.step, Carry):  # its variables have two roles
        return repr(update.step)
    return f"{type(update.step).__name__}({quoted(getattr(update.step, 'variables', ()))})"


def _gives_its_draws(graph: Graph, name: str, draws: Values) -> bool:
    """Whether a derived quantity still gives what was stored, where all that it reads was stored too."""
    parents = [parent for parent in graph.parents([name]) if parent in graph.unknowns]
    if not {name, *parents} <= set(draws) - set(graph.missing):
        return True
    stored = draws[name][0, :MOST_DRAWS]
    states = ({parent: as_data(draws[parent][0, row]) for parent in parents} for row in range(len(stored)))
    now = np.array([graph.state(values)[name] for values in states], float)
    return now.shape == stored.shape and np.allclose(now, stored, 1e-6, 1e-9 * np.abs(now).max(initial=0))


def _close(old: ArrayLike, new: ArrayLike) -> bool:
    return np.shape(old) == np.shape(new) and np.allclose(old, new, 1e-8, 0, equal_nan=True)


def _entry(graph: Graph, name: str, values: State) -> ArrayLike:
    result: ArrayLike = values[name] if name in graph.derived else terms(graph, name, values)
    return result


def _step(update: Update, values: State, seed: int) -> ArrayLike:
    """A conditional's log density; or what another step draws with a fixed seed."""
    if update.conditional and update.single and not update.gaps:
        distribution = as_distribution(update.conditional.at(values))
        return np.asarray(distribution.log_density(values[update.single]))
    memory = {update.memory_name: np.array(values[update.memory_name])} if update.memory_name else {}
    new = update(values | memory, np.random.default_rng(seed), False)
    return np.concatenate([np.ravel(value) for value in new.values()])


def _digest(result: Callable[[], ArrayLike]) -> float:
    """One number that changes with any element of a result, and in which nothing cancels. NaN if it fails."""
    try:
        with warnings.catch_warnings(action="ignore"):
            x = np.ravel(result()).astype(float)
    except Exception:  # a stretched state may be impossible
        return math.nan
    return float(np.abs(x) * np.where(x < 0, 2, 1) @ (2 + np.cos(np.arange(x.size))))
