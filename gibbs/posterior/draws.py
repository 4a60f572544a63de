"""A run's draws by name, functions of them, and their diagnostics."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from gibbs.engine.run import Run
from gibbs.errors import ConvergenceWarning, GibbsError, suggest
from gibbs.model.fields import as_data, read_only
from gibbs.model.formula import Formula, Function, formula
from gibbs.model.graph import Graph
from gibbs.model.many import Sample
from gibbs.model.naming import AxisNames, named_element
from gibbs.model.state import to_compute
from gibbs.model.support import fixed_support, is_certain
from gibbs.posterior import traps
from gibbs.posterior.advice import advice
from gibbs.posterior.evaluate import at_each_draw
from gibbs.posterior.health import Health, examine, least_mixed, problems
from gibbs.types import Array, Arrays, Rng, Seed, Shape, Values

SMALL = 25  # variables with at most this many elements are diagnosed whole for every estimate, and displayed
Target = str | Function | Array  # an array holds draws, with shape (chains, draws, ...)


class UnknownName(GibbsError, KeyError):
    """A name that the posterior doesn't hold."""

    __str__ = GibbsError.__str__


class Draws:
    """The part of `Posterior` that holds the draws."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.settings = run.settings
        self.graph = run.plan.graph if run.plan else None
        self.data: Values = run.data
        gapped = [name for name in run.exact if name in run.data and np.ndim(run.data[name])]
        self.missing: Values = {name: np.isnan(run.data[name]) for name in gapped}
        self._health: dict[str, dict[str, Health]] = {}
        self._suspects: dict[str, list[str]] = {}
        self._places: dict[str, dict[str, Shape]] = {}
        self._advice: dict[str, str] = {}
        for array in [*run.draws.values(), *run.burn.values()]:
            read_only(array)

    @property
    def variables(self) -> list[str]:
        """The names of the stored variables."""
        return list(self.run.draws)

    @property
    def burn(self) -> Values:
        """The burn-in draws by name, if the run had `keep_burn=True`."""
        return {name: self._whole(name, array) for name, array in self.run.burn.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self.run.draws)

    def __getitem__(self, name: str) -> Array:
        """A variable's draws, with shape (chains, draws, ...). "theta[2]" gives one element's."""
        if name in self.run.draws:
            return self._whole(name, self.run.draws[name])
        if (whole := str(name).partition("[")[0]) in self.names and name in self.places(whole):
            return self[whole][:, :, *self.places(whole)[name]]  # type: ignore[arg-type]
        if match := re.fullmatch(r"(\w+)\[(-?\d+(?:, *-?\d+)*)\]", str(name)):
            draws, index = self[match[1]], tuple(map(int, match[2].split(",")))
            try:
                if min(index) < self.first_index > 0:
                    raise UnknownName(f"There is no `{name}`: this model counts from {self.first_index}.")
                return draws[:, :, *(i - self.first_index for i in index)]  # type: ignore[arg-type]
            except IndexError:
                raise UnknownName(f"There is no `{name}`: `{match[1]}` has shape {draws.shape[2:]}.") from None
        if self.graph and name in self.graph.derived:
            return self._derived(self.graph, name)
        if name in self.run.exact:
            raise UnknownName(f"`{name}` was not stored. Add it to keep= and sample again.")
        if whole in self.names:
            raise UnknownName(f"There is no `{name}`. {suggest(name, list(self.places(whole))[:200])}")
        if not str(name).isidentifier():
            raise UnknownName(f"`{name}` is not a name. For an expression, write a function: lambda x: x > 0.")
        raise UnknownName(f"The posterior has no variable `{name}`. {suggest(str(name), self.variables)}")

    def _derived(self, graph: Graph, name: str) -> Array:
        """A derived quantity that was not stored, from the nearest values behind it that were."""
        formulas = {n: entry for n, entry in graph.derived.items() if n not in self.run.draws}
        needed: dict[str, Formula] = {}
        for one in to_compute(name, formulas, needed.__contains__):
            needed[one] = formulas[one]
        reads = tuple(dict.fromkeys(n for entry in needed.values() for n in entry.names if n not in needed))
        return self.over_draws(
            Formula(lambda *values: (graph.blank | dict(zip(reads, values, strict=True)))[name], reads)
        )

    def _whole(self, name: str, stored: Array) -> Array:
        """Of data with gaps, only the gaps are stored."""
        if name not in self.missing:
            return stored
        mask = self.missing[name]
        whole = np.empty((*stored.shape[:2], *mask.shape), stored.dtype)
        whole[:] = np.nan_to_num(self.data[name])
        whole[:, :, mask] = stored
        return read_only(whole)

    def formula(self, target: Function) -> Formula:
        """A function of names, resolved against the variables and the data."""
        if self.graph:
            return self.graph.formula(target, "The function")
        return formula(target, [*self.run.draws, *self.data], "The function")

    def evaluate(self, target: Target) -> Array:
        """The draws of a variable, or of a function of variables and data, with shape (chains, draws, ...)."""
        if isinstance(target, np.ndarray):
            if target.ndim < 2 or len(target) != self.settings.chains:
                raise GibbsError(f"An array of draws must have shape (chains, draws, ...), not {target.shape}.")
            return target
        return self[target] if isinstance(target, str) else self.over_draws(self.formula(target))

    def over_draws(self, function: Formula) -> Array:
        """A formula's result at each draw."""
        drawn = {name: self[name] for name in function.names if self.is_random(name)}
        data = self.graph.reading(function.names).data if self.graph else self.data
        return at_each_draw(function, drawn, data, (self.settings.chains, self.settings.draws))

    def sample(self, purpose: str, otherwise: str = "") -> Sample:
        """The draws of the joint's unknowns, with the model."""
        graph, run = self.graph, self.run
        if not (graph and graph.nodes):
            loaded = f"A saved run holds no code, so resume it with its model first.{otherwise}"
            raise GibbsError(f"{purpose} needs a model with a joint. {loaded * (graph is None)}".strip())
        draws = {name: x for name, x in (run.draws | run.aside).items() if name in graph.unknowns}
        last = {name: as_data(run.chains[0].values[name]) for name in graph.unknowns}
        return Sample(graph, draws, last, self.settings.chains, self.settings.draws)

    def generator(self, rng: Seed, stream: int) -> Rng:
        """Unless `rng` is given, the run's own seed decides."""
        return np.random.default_rng(
            [self.settings.seed, stream] if rng is None and self.settings.seed is not None else rng
        )

    def is_random(self, name: str) -> bool:
        """Whether a name changes from draw to draw."""
        fixed = name in self.data or (self.graph is not None and name in self.graph.properties)
        return name in self.run.draws or not fixed or name in self.run.exact

    @property
    def names(self) -> dict[str, AxisNames]:
        """For each variable that the data give names to, those along each of its axes."""
        return self.run.notes.get("names", {})

    @property
    def first_index(self) -> int:
        """What an array's elements are counted from."""
        return self.run.notes.get("first_index", 0)

    def places(self, name: str) -> dict[str, Shape]:
        """Each unknown element's label, such as `theta[elm]`, and its index."""
        if name not in self._places:
            shape = (self.run.draws[name] if name in self.run.draws else self[name]).shape[2:]
            indices = map(tuple, np.argwhere(self.missing[name])) if name in self.missing else np.ndindex(shape)
            self._places[name] = {
                named_element(name, index, self.names.get(name), self.first_index): index for index in indices
            }
        return self._places[name]

    def series(self, name: str) -> Arrays:
        """Each unknown element of a variable by its label, as an array of shape (chains, draws)."""
        draws = self.run.draws[name] if name in self.run.draws else self[name]
        columns = draws.reshape(*draws.shape[:2], math.prod(draws.shape[2:]))
        return {label: columns[:, :, i] for i, label in enumerate(self.places(name))}

    def health(self, names: Iterable[str]) -> dict[str, Health]:
        """The diagnostics of each element of these variables, computed once."""
        found: dict[str, Health] = {}
        for name in names:
            if name not in self._health:
                self._health[name] = self._examine(name)
            found |= self._health[name]
        return found

    def _examine(self, name: str) -> dict[str, Health]:
        """Diagnose a variable, or one element."""
        whole = name if name in self.run.draws else name.partition("[")[0]
        draws, may_rest = self.run.draws.get(whole), True
        if draws is not None and whole in self.run.exact:
            # A draw from a conditional repeats only when that value is nearly certain.
            discrete = draws.dtype.kind != "f"
            may_rest = discrete and bool(self.run.exact[whole] or (draws.min(1) < draws.max(1)).all(axis=0).any())
            may_rest = may_rest or self._is_certain(whole)
        each = self.series(whole) if name in self._suspects.get(whole, ()) else {}
        series = {name: each[name]} if name in each else self.series(name)
        return {label: examine(np.ascontiguousarray(x, float), may_rest) for label, x in series.items()}

    def _is_certain(self, name: str) -> bool:
        return self.graph is not None and name in self.graph.nodes and is_certain(self.graph, name)

    def suspects(self, name: str) -> list[str]:
        """What to diagnose of a stored variable: all of it; or if it is long, the elements that seem to mix worst."""
        if self.run.draws[name][0, 0].size <= SMALL:
            return [name]
        if name not in self._suspects:
            labels = list(self.series(name))
            self._suspects[name] = [labels[i] for i in least_mixed(self.run.draws[name], 5)]
        return self._suspects[name]

    def worst_of(self, names: list[str]) -> list[str]:
        """The stored variables among these; but for a long array, just the elements that mix worst."""
        return [part for name in dict.fromkeys(names) if name in self.run.draws for part in self.suspects(name)]

    def problems(self, names: Iterable[str] | None = None) -> list[str]:
        """Each reason not to trust the draws of these variables (by default, all), with what to try."""
        names = self.variables if names is None else list(names)
        strays = [
            f"Some draws of {name} are impossible under its prior, so a step is wrong. gibbs.check will say how."
            for name in dict.fromkeys(name.partition("[")[0] for name in names)
            if self._strays(name)
        ]
        return strays + problems(self.health(names), self.settings.draws, self._advise) + self._traps

    def _advise(self, label: str) -> str:
        if label not in self._advice:
            self._advice[label] = advice(self.run, label, self[label])
        return self._advice[label]

    @cached_property
    def _traps(self) -> list[str]:
        found = [
            f"{step} takes each draw of {name} as exact, but some are at the edge of floating point, and stand for "
            "the whole tail beyond it. That biases the run. Slice allows for it, if the variable's own entry is its "
            "distribution."
            for step, name in traps.misread_edges(self.run)
        ]
        if names := traps.pinned(self.run):
            found.append(
                f"The run is stuck: other values of {' and '.join(names)} are likely too, but the steps can't reach "
                "them one element at a time. Update those elements together, with a Draw."
            )
        return found

    def _strays(self, name: str) -> bool:
        """Whether a variable leaves a support that is the same at every state."""
        graph = self.graph
        if not graph or name not in graph.nodes or name not in self.run.draws or name in self.missing:
            return False
        lower, upper = fixed_support(graph, name)
        return bool(np.any(self[name].min(axis=(0, 1)) < lower) or np.any(self[name].max(axis=(0, 1)) > upper))

    def warn(self, names: Iterable[str], stacklevel: int = 4) -> None:
        """Raise a ConvergenceWarning for each problem with these variables."""
        for problem in self.problems(names):
            warnings.warn(problem, ConvergenceWarning, stacklevel=stacklevel)
