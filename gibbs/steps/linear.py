"""A linear predictor as `Newton` needs it: a design, with each level's columns, once it has passed a test."""

import contextlib
import itertools
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gibbs.errors import BAD_LUCK, GibbsError
from gibbs.model.density import Given, terms
from gibbs.model.fields import as_data, read_only
from gibbs.model.formula import Formula, Function, arguments
from gibbs.model.graph import Graph
from gibbs.model.state import State
from gibbs.steps.band import Band, band_of
from gibbs.steps.collapsing import collapsed
from gibbs.steps.groups import along, orthonormal
from gibbs.steps.independence import probing_states
from gibbs.steps.levels import MOST_FIXED, Level, chains_of
from gibbs.steps.tangent import bender, straightener
from gibbs.types import Array, Floats, Ints, Value

if TYPE_CHECKING:  # SymPy is slow to import
    from gibbs.symbolic.rows import Rows

LONG = 30  # an array with more coefficients that share terms may be a sequence, though it was not written as one
MOST_NEIGHBOURS = 48
FAR = 2.0**100  # a probe this long swamps the rounding in any offset


class NoLinearModel(GibbsError):
    """Some variables aren't the coefficients of one."""


@dataclass(frozen=True, eq=False)
class Linear:
    """The rows, and the design. A level that lies on two chains is listed in each."""

    nodes: list[str]  # the entries of the joint that it covers
    rows: Rows
    chains: list[list[Level]]
    design: (
        Floats | Formula
    )  # shape (columns, rows). Each row sees its own group's coefficients. If bent, see `tangent`
    levels: Ints  # for each: its first column, the end of its columns, the end of its chain's, and its groups
    owners: Ints  # shape (levels, rows)
    is_whole: bool  # whether its nodes are all that involve the coefficients
    band: Band | None  # for a sequence. Each of its colours is a level, on a chain of its own

    @property
    def is_normal(self) -> bool:
        """Whether the coefficients' conditional is exactly normal."""
        return not (self.rows.curved or self.rows.bent)

    @property
    def cost(self) -> float:
        """Roughly the microseconds that Python takes to go through it once."""
        columns = int(self.levels[-1, 1])
        return float(40 * columns + 100 * len(self.levels) + 0.005 * self.owners.shape[1] * columns**2)


_found: weakref.WeakKeyDictionary[Graph, dict[object, Linear | str]] = weakref.WeakKeyDictionary()


def linear_model(graph: Graph, names: tuple[str, ...], priors_only: bool = False, bent: bool = False) -> Linear:
    """The linear model that these variables are the coefficients of. Raises NoLinearModel with the reason."""
    graph = collapsed(graph, names)
    found, key = _found.setdefault(graph, {}), (names, priors_only, bent)
    if key not in found:
        nodes = [node for node in graph.involving(names) if node in names or not priors_only]
        try:
            found[key] = _find(graph, names, nodes, bent)
        except NoLinearModel as why:
            found[key] = str(why)
    if isinstance(model := found[key], str):
        raise NoLinearModel(model)
    return model


def nearly_linear_model(graph: Graph, names: tuple[str, ...]) -> Linear:
    """Their linear model; or else one in which a normal's mean is bent."""
    try:
        return linear_model(graph, names)
    except NoLinearModel:
        with contextlib.suppress(NoLinearModel):
            return linear_model(graph, names, bent=True)
        raise


def _find(graph: Graph, names: tuple[str, ...], nodes: list[str], bent: bool) -> Linear:
    from gibbs.symbolic.rows import rows_of
    from gibbs.symbolic.tracing import Untraceable

    for name in names:
        if (
            name not in graph.drawn
            or name in graph.missing.keys() - graph.sequences
            or graph.distribution(name).discrete
        ):
            raise NoLinearModel(f"`{name}` is not a continuous parameter of the joint")
    if graph.sequences.keys() & set(names) and not _are_alike(graph, names):
        raise NoLinearModel("they are not sequences of one length")
    try:
        with np.errstate(all="ignore"):
            model = _laid_out(graph, names, nodes, rows_of(graph, names, nodes, bent))
            _test(graph, names, model)
    except Untraceable as error:
        raise NoLinearModel(str(error)) from error
    except (*BAD_LUCK, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise NoLinearModel("no rule covers their terms") from error
    return model


def _laid_out(graph: Graph, names: tuple[str, ...], nodes: list[str], rows: Rows) -> Linear:
    shapes = {name: np.shape(graph.example[name]) for name in names}
    size, probe = graph.size_of(names), _prober(rows.predictor[0], rows)
    state = [*probing_states(graph), graph.example][0]
    values, given = arguments((names, rows.predictor[1]), state)

    def notices(change: Floats) -> Array:
        if rows.bent or rows.switches or rows.logged:  # a slope may be 0 just here, but it can't hide a NaN
            return np.asarray(np.isnan(rows.predictor[0](rows.moved(values, np.where(change, np.nan, 0)), given)))
        return np.asarray(probe(values, change[None], given, 0.0)[0] != 0)

    is_sequence, band = not graph.sequences.keys().isdisjoint(names), None
    chains = [] if is_sequence else chains_of(shapes, notices, not rows.switches)
    is_long = any(len(level.places) > LONG for chain in chains for level in chain) and _are_alike(graph, names)
    if (is_sequence or is_long) and not rows.selects:
        observed = np.concatenate([~graph.missing.get(n, np.ones(shapes[n], bool)).ravel() for n in names])
        colours, band = band_of(shapes, observed, notices, MOST_NEIGHBOURS if is_sequence else 4) or ([], None)
        chains = [[colour] for colour in colours] or chains
    if not chains:
        raise NoLinearModel("their terms involve more than a few neighbours in time")
    if rows.bent and chains[1:] and not band:
        raise NoLinearModel("they are crossed effects in a curve")
    levels, changes = [], list[Floats]()
    for chain in chains:
        end = len(changes) + sum(len(level.places) for level in chain)
        if end - len(changes) > MOST_FIXED:
            raise NoLinearModel(f"more than {MOST_FIXED} of their elements share terms")
        for level in chain:
            levels.append((len(changes), len(changes) + len(level.places), end, level.groups))
            changes += [np.bincount(column, minlength=size).astype(float) for column in level.places]
    columns = read_only(np.array(changes))
    owners = read_only(np.array([np.maximum(level.owner, 0) for chain in chains for level in chain]))
    design: Floats | Formula = columns if rows.bent else read_only(probe(values, columns, given, 0.0))
    if rows.varying:  # only those rows are probed afresh each time
        again, reads = _prober(rows.varying[0], rows), (names, columns, rows.varying[1])
        design = Formula(again, (*reads, read_only(design - again(*arguments(reads, state), 0.0))))
    return Linear(
        nodes, rows, chains, design, read_only(np.array(levels)), owners, nodes == graph.involving(names), band
    )


def _are_alike(graph: Graph, names: tuple[str, ...]) -> bool:
    """Whether these are arrays of one length."""
    lengths = {np.shape(graph.example[name])[:1] for name in names}
    return len(lengths) == 1 and () not in lengths


def _prober(predictor: Function, rows: Rows) -> Function:
    moved, far = rows.moved, 16.0 if rows.logged else FAR

    def probe(values: tuple[Value, ...], changes: Floats, given: Given, known: Value) -> Floats:
        """How η responds to each of some changes in the coefficients, plus any response that is `known` already."""
        eta = predictor(moved(values, 0.0 * changes[0]), given)
        design = np.empty((len(changes), len(eta)))
        for c in range(len(changes)):
            np.copyto(design[c], (predictor(moved(values, far * changes[c]), given) - eta) / far)
        design += known
        return design

    return probe


def _test(graph: Graph, names: tuple[str, ...], model: Linear) -> None:
    """After a random move, the rows must have changed as the joint has."""
    rng, verdicts = np.random.default_rng(0), []
    for state, shrink in itertools.product([*probing_states(graph), graph.example], (0, 1)):
        shrunk = {n: as_data(state[n] ** shrink if n in model.rows.logged else shrink * state[n]) for n in names}
        with contextlib.suppress(*BAD_LUCK):
            verdicts += _compare(graph, names, model, state | shrunk, rng)
        if len(verdicts) >= 3 and all(verdicts):
            break
    if sum(verdicts) < max(2, len(verdicts) / 2):
        raise NoLinearModel("no linear model was found that matches the joint")


def _compare(graph: Graph, names: tuple[str, ...], model: Linear, state: State, rng: np.random.Generator) -> list[bool]:
    """Whether the rows and the joint agree about a move from this state; nothing if the joint can't say."""
    rows, nodes = model.rows, model.nodes
    values, design, *given = arguments((names, model.design, rows.predictor[1], rows.weights[1], rows.curve[1]), state)
    eta, size = rows.predictor[0](values, given[0]), graph.size_of(names)
    design, moved = straightener(rows)(values, eta[-size:], design, model.levels, model.owners, given[0])
    weights = np.abs(rows.weights[0](0 * eta, given[1]))
    for (first, stop, _, groups), owner in zip(model.levels, model.owners, strict=True):
        reach = 1 / np.abs(design[first:stop]).max(axis=1, keepdims=True)
        moved = along(
            moved, design[first:stop], np.ravel(reach * rng.standard_normal((stop - first, groups)) / 2), owner, groups
        )
    moved = bender(rows)(moved, (values, eta[-size:], given[0]))
    other = state | dict(zip(names, map(as_data, rows.moved(values, (moved - eta)[-size:])), strict=True))
    before, after = (np.concatenate([terms(graph, node, one).ravel() for node in nodes]) for one in (state, other))
    if not np.isfinite(before.sum() + after.sum()):
        return []
    usual = np.where(np.arange(len(eta)) < rows.curved, 1.0, weights)
    lengths = np.sqrt(design**2 @ usual)[:, None]
    if not model.band and not np.all(
        np.abs(orthonormal(design, usual, model.levels, model.owners)[0][:, -size:]) * lengths < 1e13
    ):
        raise NoLinearModel("neither the data nor the priors tell some of them apart")
    heights = [-weights * eta**2 / 2, -weights * moved**2 / 2]
    for point, each in zip((eta, moved), heights, strict=True):
        rows.curve[0](point, each, np.empty(len(eta)), given[2])
    gap = np.sum(heights[1] - heights[0]) - np.sum(after - before)
    gap -= sum(np.sum(np.log(other[name] / state[name])) for name in rows.logged)  # the Jacobian
    return [bool(abs(gap) < 1e-7 * np.abs(after - before).sum() + 1e-13 * np.abs(before).sum())]
