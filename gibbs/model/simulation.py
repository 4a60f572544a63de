"""Drawing from the joint: each variable from its own entry, parents first."""

import contextlib
from collections.abc import Callable, Collection, Iterable

import numpy as np

from gibbs.distributions import Distribution, Factor
from gibbs.distributions.frozen import Frozen
from gibbs.errors import BAD_LUCK, GibbsError, ParameterError, show
from gibbs.model import data as model_data
from gibbs.model.density import check_shape, log_density
from gibbs.model.fields import as_data
from gibbs.model.graph import Graph
from gibbs.model.model import Model
from gibbs.model.state import State, evaluate
from gibbs.types import Array, Rng, Value, Values


def forward(graph: Graph, values: Values, names: Iterable[str], draw: Callable[[str, Distribution], Value]) -> State:
    """These values, with each named entry evaluated afresh in turn. `draw` gets a value from a distribution."""
    state = graph.state(values)
    with np.errstate(all="ignore"):
        for name in names:
            if name in graph.observed:
                result = graph.distribution(name, state)
            else:
                result = evaluate(name, graph.nodes.get(name) or graph.constants[name], state)
            state = state | {name: as_data(draw(name, result)) if isinstance(result, Distribution) else result}
    return state


def simulate(
    graph: Graph,
    rng: Rng,
    given: Values,
    loose: Collection[str] = (),
    reach: float = 2,
    names: Iterable[str] | None = None,
) -> State:
    """An exact draw of the named variables; by default, of all that are not given, the observed ones included.

    The `loose` entries need not be exact: such a prior is narrowed, and such a factor is left out.
    """

    def draw(name: str, d: Distribution) -> Value:
        if name not in loose and not d.proper:
            what = "is a Factor" if name in graph.factors else "has an improper prior"
            raise GibbsError(f"The joint can't be simulated, because `{name}` {what}.")
        example = np.asarray(graph.example[name])
        return (d.narrowed(reach) if name in loose else d).draw(rng, None if d.draw_shape == example.shape else example)

    if names is None:
        skipped = {*given, *graph.derived, *(name for name in graph.factors if name in loose)}
        names = [name for name in graph.order if name not in skipped]
    return forward(graph, given, names, draw)


def draw_start(
    graph: Graph, rng: Rng, given: Values, reach: float, revise: Callable[[Distribution, Value], Value] | None = None
) -> State:
    """A prior draw of each unknown that is not given, with vague and improper priors narrowed. The data stay.

    `revise(prior, draw)` may put another value in each draw's place, before its children are drawn.
    """

    def draw(name: str, prior: Distribution) -> Value:
        if isinstance(prior, Factor):
            return 0.0
        like = np.zeros(graph.missing[name].shape) if name in graph.missing else None
        if like is not None:
            check_shape(name, prior, like)
        if name in given:
            value: Value = _given(name, given[name], prior, like)
        else:
            value = prior.narrowed(reach).draw(rng, like)
            value = revise(prior, value) if revise else value
        if like is not None:
            value = np.where(graph.missing[name], value, np.array(graph.data[name], float))
            if prior.discrete and np.any(value % 1):
                raise GibbsError(f"`{name}` must hold whole numbers, but it is {show(graph.data[name])}.")
        return np.asarray(value, int if prior.discrete else float)

    return forward(graph, {}, graph.unknowns, draw)


def varied_states(graph: Graph) -> list[Values]:
    """Some values of the unknowns to test a model at. Labels are spread evenly, so that every part is switched on."""
    rng, found = np.random.default_rng(0), []

    def evenly(prior: Distribution, draw: Value) -> Value:
        labels = prior.discrete and not prior.axes and np.all(prior.support[0] == 0) and np.max(prior.support[1]) < 50
        return rng.integers(np.asarray(prior.support[1], int) + 1, size=np.shape(draw)) if labels else draw

    for _ in range(10 if graph.size_of(graph.nodes.keys() - graph.factors) < 20_000 else 2):
        with contextlib.suppress(*BAD_LUCK):
            state = draw_start(graph, rng, {}, 0.5, evenly)
            log_density(graph, state)
            found.append({name: state[name] for name in graph.unknowns})
    return found


def reach_of(attempt: int) -> float:
    """How widely to draw starting values: after failures, alternately more narrowly and more widely."""
    return float(2 * 2 ** (attempt / 4 * (-1) ** attempt))


def finite_start(name: str, value: object) -> Array:
    """A start that the user gave, as an array."""
    array = np.asarray(as_data(value))
    if array.dtype.kind not in "bif" or not np.isfinite(array).all():
        raise GibbsError(f"The start for `{name}` must be finite numbers, not {show(value)}.")
    return array


def _given(name: str, value: object, prior: Distribution, like: Array | None) -> Array:
    array, shape = finite_start(name, value), prior.draw_shape if like is None else like.shape
    if array.shape not in ((), shape):
        raise GibbsError(
            f"The start for `{name}` has shape {array.shape}, but the joint gives it shape {shape}. "
            "To make a variable an array, give its prior size=."
        )
    if prior.discrete and np.any(array % 1):
        raise GibbsError(f"`{name}` is discrete, so its start must be whole numbers, not {show(value)}.")
    array = np.broadcast_to(array, shape)
    if like is None and not isinstance(prior, Frozen) and not np.all(prior.contains(array.astype(float))):
        raise ParameterError(f"The start {name} = {show(value)} is impossible under its prior, {prior}.")
    return array


def model_for(graph: Graph, values: Values) -> Model:
    """The model, had it observed these values, with the same entries missing."""
    assert graph.model
    observed = {name: values[name] for name in graph.observed}
    observed |= {name: as_data(np.where(mask, np.nan, values[name])) for name, mask in graph.missing.items()}
    return model_data.with_values(graph.model, observed)


def with_statistics(graph: Graph, state: State) -> State:
    """The state with the properties and constants evaluated afresh, for the observations in it."""
    if used := [name for name in graph.properties if name in graph.data and name not in graph.observed]:
        model = model_for(graph, state)
        state = state | {name: model_data.read_property(model, name) for name in used}
    for name, entry in graph.constants.items():
        state = state | {name: evaluate(name, entry, state)}
    return state
