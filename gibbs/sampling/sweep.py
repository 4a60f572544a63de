"""The Gibbs sampler's loop. It is written out for each plan; Python runs it as it is, and Numba compiles it.

For the store model it comes to this, where `accept` checks that a value is finite and of the right shape:

    for sweep in range(first, last):
        theta = accept(draw_from(conditional_of_theta(total, next_week, lam, days), rng))
        lam = accept(draw_from(conditional_of_lam(theta, a, b), rng))
        next_week = accept(draw_from(conditional_of_next_week(theta), rng))
        if this is a thin-th sweep:
            thetas[row], lams[row], next_weeks[row] = theta, lam, next_week
"""

import contextlib
import copy
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from gibbs.distributions import Distribution
from gibbs.errors import SamplingError
from gibbs.generated import define
from gibbs.model.formula import Program
from gibbs.model.graph import Graph, Values, reason
from gibbs.sampling.chain import Chain, accept, failure, parts
from gibbs.sampling.plan import TUNING, Move, Plan
from gibbs.sampling.steps import draw_from


def own_copy(value: Any) -> Any:
    """A copy that shares nothing with the original."""
    return value.copy() if isinstance(value, np.ndarray) else copy.deepcopy(value)


class SweepProgram(Program):
    """A program that computes a derived quantity again only once a variable behind it has changed."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.derived)
        self.graph = graph
        self.computed: dict[str, str] = {}

    def current(self, name: str) -> str:
        """The source for a name's value as it stands, which nothing may change."""
        if name not in self.derived:
            return self.value(name)
        if name not in self.computed:
            function, reads = self.derived[name]
            self.computed[name] = self.assign(f"{self.use(function)}({', '.join(map(self.current, reads))})")
        return self.computed[name]

    def derive(self, name: str) -> str:
        """A step gets its own copy, which it may change."""
        value = self.current(name)
        return value if np.isscalar(self.graph.example[name]) else self.assign(f"{self.use(own_copy)}({value})")

    def changed(self, variables: Collection[str]) -> None:
        """Note that a step has ended, and has updated these variables."""
        self.locals = {name: local for name, local in self.locals.items() if name not in self.derived}
        self.computed = {n: kept for n, kept in self.computed.items() if not {*self.graph.parents([n])} & {*variables}}

    @contextlib.contextmanager
    def block(self, head: str) -> Iterator[None]:
        """Put the lines that are added meanwhile under a `for` or an `if`."""
        self.lines.append(head)
        first = len(self.lines)
        yield
        self.lines[first:] = ["    " + line for line in self.lines[first:]]


class Sweep:
    """Advances chains in Python."""

    compiled = False

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._loops: dict[bool, tuple[Any, list[str]]] = {}  # with storing and without

    def __call__(self, chain: Chain, store: Values, first: int, last: int, thin: int, tuning: bool) -> None:
        """Run sweeps `first` to `last - 1` of one phase, and write every `thin`-th state into `store`."""
        if bool(store) not in self._loops:
            self._loops[bool(store)] = self.write(self.plan.moves, self.plan.stored if store else {}, chain.state)
        loop, reads = self._loops[bool(store)]
        values = self.constants() | chain.state | {"rng": chain.rng, TUNING: tuning}
        reached = [first, 0]
        try:
            with np.errstate(all="ignore"):  # `accept` reports a NaN with more context than NumPy's warning has
                state = loop(reached, first, last, thin, bool(store), *store.values(), *map(values.get, reads))
        except Exception as error:
            chain.sweeps += reached[0] + 1 - first
            raise self._explain(error, chain, reached[1], reads) from error
        chain.state = dict(zip(chain.state, state, strict=True))
        chain.sweeps += last - first

    def constants(self) -> Values:
        """The data, and an example of each derived quantity."""
        graph = self.plan.graph
        return graph.data | {f"<example of {name}>": graph.example[name] for name in graph.derived}

    def write(self, moves: list[Move], stored: Values, state: Values) -> tuple[Any, list[str]]:
        """The loop over these moves, and the names of the values that it takes after its own arguments.

        It notes in `reached` the sweep, and the move or stored quantity, that it is on, in case of an error.
        """
        program = SweepProgram(self.plan.graph)
        variables = "".join(program.value(name) + ", " for name in state)
        program.lines.append("row, countdown = first // thin, thin - first % thin")
        with program.block("for sweep in range(first, last):"):
            program.lines.append("reached[0] = sweep")
            if self.plan.random_scan:
                self._write_random_scan(program, moves, state)
            else:
                for move in moves:
                    self._write_move(program, move, state)
            program.lines.append("countdown -= 1")
            with program.block("if countdown == 0 and storing:"):
                for i, name in enumerate(stored):
                    self._write_storing(program, name, f"s{i}", state)
                program.lines.append("row, countdown = row + 1, thin")
        arguments = [f"s{i}" for i in range(len(stored))] + [f"v{i}" for i in range(len(program.reads))]
        head = f"def generated(reached, first, last, thin, storing, {', '.join(arguments)}):"
        return define("\n    ".join([head, *program.lines, f"return ({variables})"]), program.namespace), program.reads

    def _write_random_scan(self, program: SweepProgram, moves: list[Move], state: Values) -> None:
        with program.block(f"for _ in range({len(moves)}):"):
            choice = program.assign(f"int({program.value('rng')}.random() * {len(moves)})")
            for i, move in enumerate(moves):
                with program.block(f"if {choice} == {i}:"):
                    self._write_move(program, move, state)
                program.changed(state)

    def _write_move(self, program: SweepProgram, move: Move, state: Values) -> None:
        program.lines.append(f"reached[1] = {self.plan.moves.index(move)}")
        result = self._result(program, move)
        new = [f"new{len(program.lines)}_{i}" for i in range(len(move.variables))]
        old = [program.value(name) for name in move.variables]
        result = result if move.single else self._unpacked(program, result, move.variables)
        accepted = [self._accepted(program, name, new[i], old[i], state[name]) for i, name in enumerate(move.variables)]
        program.lines += [f"{', '.join(new)} = {result}", f"{', '.join(old)} = {', '.join(accepted)}"]
        program.changed(move.variables)

    def _write_storing(self, program: SweepProgram, name: str, column: str, state: Values) -> None:
        formula, example = self.plan.stored[name], (self.plan.graph.example | state)[name]
        if name in self.plan.graph.derived:
            program.lines.append(f"reached[1] = {len(self.plan.moves) + list(self.plan.stored).index(name)}")
            value = self._accepted(program, name, program.current(name), program.value(f"<example of {name}>"), example)
        else:
            value = program.value(formula or name)
        program.lines.append(self._put(program, column, value) if np.ndim(example) else f"{column}[row] = {value}")

    # The compiled sweep writes these four in its own way.

    def _result(self, program: Program, move: Move) -> str:
        """The source for a step's result. A single distribution is asked for its draw directly."""
        if move.update.function is not draw_from:
            return move.write(program)
        d, rng = program.assign(program.value(move.update.conditional)), program.value("rng")
        single = f"isinstance({d}, {program.use(Distribution)}) and {d}.size is None"
        return f"{d}.sample({rng}) if {single} else {program.use(draw_from)}({d}, {rng})"

    def _accepted(self, program: Program, name: str, new: str, old: str, example: Any) -> str:
        """The source for a new value, checked. A plain number in range needs no call."""
        call = f"{program.use(accept)}({new}, {old}, {program.use(name)})"
        if type(example) not in (int, float):
            return call
        limit = "1e999" if isinstance(example, float) else 9 * 10**18
        return f"{new} if type({new}) is {type(example).__name__} and -{limit} < {new} < {limit} else {call}"

    def _unpacked(self, program: Program, result: str, names: tuple[str, ...]) -> str:
        """The source for a block's new values."""
        return f"{program.use(parts)}({result}, {program.use(names)}).values()"

    def _put(self, program: Program, column: str, value: str) -> str:
        """The line that stores an array."""
        return f"{column}[row] = {value}"

    def _explain(self, error: Exception, chain: Chain, position: int, reads: list[str]) -> SamplingError:
        """The error for a step or a derived quantity that failed, with the values that the loop had reached."""
        assert error.__traceback__ and error.__traceback__.tb_next
        held = error.__traceback__.tb_next.tb_frame.f_locals
        values = {name: held[f"v{i}"] for i, name in enumerate(reads)}
        if position < len(self.plan.moves):
            return failure(self.plan.moves[position], chain, values, error)
        name, formula = list(self.plan.stored.items())[position - len(self.plan.moves)]
        assert formula
        return SamplingError(
            f"The joint's entry `{name}` failed in chain {chain.number}, iteration {chain.sweeps}. "
            f"{reason(error)} Inputs: {formula.inputs(values)}."
        )
