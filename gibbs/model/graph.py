"""A model bound to its data: what each name means, and the joint's log density and simulation."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from gibbs.distributions import Bernoulli, Beta, Dirichlet, Distribution, Factor
from gibbs.distributions.frozen import as_distribution
from gibbs.distributions.positive import Positive
from gibbs.errors import GibbsError, MissingError, ParameterError, element, show
from gibbs.model import data as model_data
from gibbs.model.fields import as_data, gaps
from gibbs.model.formula import Formula, Program, formula
from gibbs.model.model import Joint, Model, field_values

Values = dict[str, Any]
BAD_LUCK = (ParameterError, ArithmeticError, np.linalg.LinAlgError)  # errors that other values might avoid
START_TRIES = 100


def reach_of(attempt: int) -> float:
    """How widely to draw starting values: after failures, alternately more narrowly and more widely."""
    return float(2 * 2 ** (attempt / 4 * (-1) ** attempt))


class Graph:
    """The names that a model's functions may read, sorted by role."""

    def __init__(
        self, source: Model | Mapping[str, Any], updated: Collection[str] = (), start: Values | None = None
    ) -> None:
        self.model = source if isinstance(source, Model) else None
        given = field_values(source) if isinstance(source, Model) else source
        joint = self.model.joint if self.model else None
        if not isinstance(joint, Joint | None):
            raise GibbsError(f"`joint` must be a Joint(...), not {show(joint)}.")
        entries = joint.entries if joint else {}
        self.data: Values = {name: as_data(value) for name, value in given.items()}
        self.given = list(given)
        self.properties = model_data.property_names(self.model)
        variables = list(entries or dict.fromkeys(updated))
        self.known = {*self.data, *self.properties, *variables}
        if "rng" in self.known:
            raise GibbsError("The name `rng` is reserved for the random generator. Choose another.")
        self.missing = {n: mask for n in variables if n in self.data and (mask := gaps(self.data[n])) is not None}
        self.observed = [name for name in variables if name in self.data or name in self.properties]
        self.unknowns = [name for name in variables if name not in self.observed or name in self.missing]
        self.order = list(entries)  # parents first
        self.used = set(variables)
        self.derived: dict[str, Formula] = {}
        self.constants: dict[str, Formula] = {}  # derived from the data alone, so evaluated once
        self.factors: list[str] = []
        self.nodes = {name: self.formula(fn, f"The joint's entry `{name}`") for name, fn in entries.items()}
        for name in self.observed:
            self.load(name)
        self.example: Values = {}  # one state, which gives each variable's shape and type
        if entries:
            self._explore(start or {})

    def formula(self, function: Callable[..., Any], owner: str, extra: Iterable[str] = ()) -> Formula:
        """Resolve a function's parameter names, and evaluate the properties among them."""
        result = formula(function, {*self.known, *extra} - set(self.factors), owner)
        for name in result.reads:
            self.load(name)
        return result

    def load(self, name: str) -> None:
        """Note that a name is used, and evaluate it if it is a property."""
        self.used.add(name)
        if self.model and name in self.properties and name not in self.data:
            model_data.refuse_if_it_needs_gaps(self.model, name, self.missing)
            self.data[name] = model_data.read_property(self.model, name)
        value = self.data.get(name)
        if value is not None and name not in self.missing and (mask := gaps(value)) is not None:
            raise MissingError(
                f"`{element(name, np.argwhere(mask)[0])}` is missing (NaN), and `{name}` has no distribution to "
                "impute it from. Fill it in, drop that observation, or make it a field with an entry in the joint.",
                name,
            )

    def add_constant(self, name: str, formula: Formula) -> None:
        """A new name for a statistic of the data."""
        for read in formula.reads:
            self.load(read)
        self.known.add(name)
        self.constants[name] = formula
        self.data[name] = self.evaluate(name, self.data)

    def _explore(self, start: Values) -> None:
        """Evaluate each entry once, to learn which are random, derived or factors."""
        rng = np.random.default_rng(0)
        for attempt in range(START_TRIES):
            try:
                self.example = self.draw_start(rng, start, reach_of(attempt))
                break
            except ParameterError:
                if attempt == START_TRIES - 1:
                    raise
        for name in [name for name in self.unknowns if name not in self.missing]:
            result = self.evaluate(name, self.example)
            if isinstance(result, Distribution) and not isinstance(result, Factor):
                continue
            self.unknowns.remove(name)
            if isinstance(result, Factor):
                self.factors.append(name)
            elif set(self.parents(self.nodes[name].reads)).isdisjoint(self.unknowns):
                self.constants[name] = self.nodes.pop(name)
                self.data[name] = as_data(result)
            else:
                self.derived[name] = self.nodes.pop(name)

    def parents(self, reads: Iterable[str]) -> list[str]:
        """The variables and data behind these names, looking through derived quantities."""
        found: list[str] = []
        for name in reads:
            found += self.parents(self.derived[name].reads) if name in self.derived else [name]
        return list(dict.fromkeys(found))

    def sources(self, reads: Iterable[str]) -> set[str]:
        """Every name behind these, looking through derived quantities, constants and properties too."""
        names = set(self.parents(reads))
        for name in reversed(self.constants):
            names |= set(self.constants[name].reads) if name in names else set()
        return model_data.names_behind(self.model, names) if self.model else names

    def ancestors(self, names: Iterable[str], given: Collection[str] = ()) -> set[str]:
        """These names, and all that their entries depend on, short of what lies behind those `given`."""
        found = set(names)
        for name in reversed(self.nodes):
            if name in found and name not in given:
                found.update(self.parents(self.nodes[name].reads))
        return found

    def children(self, name: str) -> list[str]:
        """The other terms of the joint that involve a variable."""
        return [child for child, node in self.nodes.items() if name in self.parents(node.reads)]

    def fixed_support(self, name: str) -> tuple[Any, Any]:
        """Bounds on a variable that hold at every state."""
        prior = self.evaluate(name, self.example)
        fixed = set(self.parents(self.nodes[name].reads)).isdisjoint(self.unknowns)
        return prior.support if fixed or isinstance(prior, Positive | Beta) else (-np.inf, np.inf)

    def is_certain(self, name: str) -> bool:
        """Whether a variable has only one possible value, as an empty array or a mixture's only weight has."""
        if np.size(self.example[name]) == 0:
            return True
        prior = self.evaluate(name, self.example)
        lower, upper = self.fixed_support(name)
        return prior.item_shape == (1,) if isinstance(prior, Dirichlet) else bool(np.all(lower == upper))

    def is_constraint(self, name: str) -> bool:
        """Whether an observation only says "this condition holds"."""
        try:
            d = self.evaluate(name, self.example)
        except GibbsError:
            return False
        return isinstance(d, Bernoulli) and bool(np.isin(d.p, (0, 1)).all() and np.all(self.data[name] == 1))

    def program(self) -> Program:
        """A builder for functions that read this model's names."""
        return Program(self.derived)

    def complete(self, values: Values) -> Values:
        """These values with the data and every derived quantity."""
        values = self.data | values
        for name in self.derived:
            values[name] = self.evaluate(name, values)
        return values

    def evaluate(self, name: str, values: Values) -> Any:
        """What an entry of the joint returns at these values. Derived quantities are always computed afresh."""
        node = self.nodes.get(name) or self.derived.get(name) or self.constants[name]
        if derived := [parent for parent in node.reads if parent in self.derived]:
            values = values | {parent: self.evaluate(parent, values) for parent in derived}
        try:
            with np.errstate(all="ignore"):
                result = as_distribution(node.at(values))
        except Exception as error:
            kind = ParameterError if isinstance(error, BAD_LUCK) else GibbsError
            raise kind(f"The joint's entry `{name}` failed. {reason(error)} Inputs: {node.inputs(values)}.") from error
        if result is None:
            raise GibbsError(f"The joint's entry `{name}` returned None. Does it lack a `return`?")
        if name in self.observed and (isinstance(result, Factor) or not isinstance(result, Distribution)):
            raise GibbsError(f"`{name}` is observed, so its entry in the joint must return a distribution.")
        return result if isinstance(result, Distribution) else as_data(result)

    def draw_start(
        self,
        rng: np.random.Generator,
        given: Values,
        reach: float,
        revise: Callable[[Distribution, Any], Any] | None = None,
    ) -> Values:
        """A prior draw of each unknown that is not given, with vague and improper priors narrowed.

        `revise(prior, draw)` may put another value in each draw's place, before its children are drawn.
        """
        values = dict(self.data)
        for name in self.nodes:
            if name not in self.unknowns:
                continue
            prior = self.evaluate(name, values)
            if isinstance(prior, Factor):
                continue
            if not isinstance(prior, Distribution):
                values[name] = prior
                continue
            like = None
            if name in self.missing:
                like = np.zeros(self.missing[name].shape)
                check_shape(name, prior, like)
            if name in given:
                value = self._given(name, given[name], prior)
            else:
                with np.errstate(all="ignore"):
                    value = prior.narrowed(reach).draw(rng, like)
                    value = revise(prior, value) if revise else value
            if name in self.missing:
                value = np.where(self.missing[name], value, np.array(self.data[name], float))
                if prior.discrete and np.any(value % 1):
                    raise GibbsError(f"`{name}` must hold whole numbers, but it is {show(self.data[name])}.")
            values[name] = as_data(np.asarray(value, int if prior.discrete else float))
        return values

    def _given(self, name: str, value: Any, prior: Distribution) -> Any:
        shape = self.missing[name].shape if name in self.missing else prior.draw_shape
        array = np.asarray(as_data(value))
        if array.dtype.kind not in "bif" or not np.isfinite(array).all():
            raise GibbsError(f"The start for `{name}` must be finite numbers, not {show(value)}.")
        if array.shape not in ((), shape):
            raise GibbsError(
                f"The start for `{name}` has shape {array.shape}, but the joint gives it shape {shape}. "
                "To make a variable an array, give its prior size=."
            )
        if prior.discrete and np.any(array % 1):
            raise GibbsError(f"`{name}` is discrete, so its start must be whole numbers, not {show(value)}.")
        array = np.broadcast_to(array, shape)
        with np.errstate(all="ignore"):
            possible = name in self.missing or not prior.domains or np.all(prior.contains(array.astype(float)))
        if not possible:
            raise ParameterError(f"The start {name} = {show(value)} is impossible under its prior, {prior}.")
        return array

    def terms(self, values: Values, names: Iterable[str] | None = None) -> Values:
        """Each entry's log density at these values, item by item."""
        values = self.data | values
        terms = {}
        for name in self.nodes if names is None else names:
            distribution = self.evaluate(name, values)
            if name in self.factors:
                terms[name] = np.asarray(distribution.term)
            else:
                check_shape(name, distribution, values[name])
                terms[name] = np.asarray(distribution.log_score(values[name]))
        return terms

    def log_density(self, values: Values, names: Iterable[str] | None = None) -> float:
        """The joint's log density, or the part that these entries give."""
        total = 0.0
        for name in self.nodes if names is None else names:  # parents first, so that none gets an impossible value
            total += float(self.terms(values, [name])[name].sum())
            if not total > -np.inf:
                return -np.inf
        return total

    def simulate(
        self, rng: np.random.Generator, given: Values | None = None, loose: Collection[str] = (), reach: float = 2
    ) -> Values:
        """An exact draw of every variable that is not given, the observed ones included.

        The `loose` entries need not be exact: such a prior is narrowed, and such a factor is left out.
        """
        values = self.data | (given or {})
        for name in self.order:
            if name in (given or {}) or (name in self.factors and name in loose):
                continue
            result = self.evaluate(name, values)
            if isinstance(result, Distribution):
                if name not in loose and not result.proper:
                    what = "is a Factor" if name in self.factors else "has an improper prior"
                    raise GibbsError(f"The joint can't be simulated, because `{name}` {what}.")
                result = result.narrowed(reach) if name in loose else result
                example = np.asarray(self.example[name])
                with np.errstate(all="ignore"):
                    result = as_data(result.draw(rng, None if result.draw_shape == example.shape else example))
            values[name] = result
        return {name: value for name, value in values.items() if name not in self.derived}

    def with_statistics(self, values: Values) -> Values:
        """These values, with the properties and constants evaluated afresh for the observations among them."""
        values = dict(values)
        if used := [name for name in self.properties if name in self.data and name not in self.observed]:
            model = self.model_for(values)
            values |= {name: model_data.read_property(model, name) for name in used}
        for name in self.constants:
            values[name] = self.evaluate(name, values)
        return values

    def model_for(self, values: Values) -> Model:
        """The model, had it observed these values, with the same entries missing."""
        assert self.model
        observed = {name: values[name] for name in self.observed}
        observed |= {name: as_data(np.where(mask, np.nan, values[name])) for name, mask in self.missing.items()}
        return model_data.with_values(self.model, observed)


def check_shape(name: str, distribution: Distribution, value: Any) -> None:
    """A distribution must broadcast to its variable's shape, or terms would be counted twice."""
    shape, wanted, axes = distribution.draw_shape, np.shape(value), distribution.axes
    fits = len(shape) <= len(wanted) and all(a in (1, b) for a, b in zip(shape[::-1], wanted[::-1], strict=False))
    if not fits or (axes and shape[-axes:] != wanted[-axes:]):
        raise GibbsError(f"`{name}` has shape {wanted}, but its distribution in the joint has shape {shape}.")


def reason(error: BaseException) -> str:
    """An error as a sentence, with a remedy where we know one."""
    if isinstance(error, GibbsError):
        return str(error)
    if "read-only" in str(error):
        return "It changes its input in place, as `y -= mu` does. Make a new array: `y - mu` or `y.copy()`."
    if "bitwise_xor" in str(error) or "for ^" in str(error):
        return "It uses ^, which is not a power in Python. Write x**2."
    return f"{type(error).__name__}: {str(error).strip().rstrip('.')}."
