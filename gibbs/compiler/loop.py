"""The sweep of `gibbs.sampling.sweep`, compiled."""

import contextlib
import copy
import warnings
from typing import Any

import numba
import numpy as np

from gibbs.compiler.accepting import accept
from gibbs.compiler.broadcast import put_row
from gibbs.compiler.build import build
from gibbs.errors import CompileError, CompileWarning, SamplingError, element, show
from gibbs.model.formula import Program
from gibbs.model.graph import Values
from gibbs.sampling.chain import Chain
from gibbs.sampling.plan import TUNING, Move, Plan
from gibbs.sampling.sweep import Sweep, own_copy

MOST_REPLAYS = 200
COMPARED = 3  # sweeps of each of two chains


class CompiledSweep(Sweep):
    """Advances chains as `Sweep` does. Raises CompileError if it can't give the same draws."""

    compiled = True

    def __init__(self, plan: Plan, chains: list[Chain], store: Values, strict: bool) -> None:
        self.strict = strict
        self._bind(plan, store)
        if len({str(self._types(chain.state.values())) for chain in chains}) > 1:
            raise CompileError("the chains' variables differ in type")
        try:
            self.function, self.reads = self._build(plan.moves, plan.stored, chains[0])
        except CompileError:
            self._blame(chains[0])
            raise
        for chain in chains[:2]:
            self._compare(copy.deepcopy(chain.rng), chain)

    def for_plan(self, plan: Plan, chains: list[Chain], store: Values) -> "CompiledSweep":
        """The sweep for the same model with other data. It is built afresh only if the code or the types differ."""
        other = copy.copy(self)
        other._bind(plan, store)
        if other._kind(chains[0]) == self._kind(chains[0]) and list(map(np.shape, store.values())) == self.shapes:
            return other
        return CompiledSweep(plan, chains, store, self.strict)

    def _bind(self, plan: Plan, store: Values) -> None:
        super().__init__(plan)
        self.python, self.replays, self.shapes = Sweep(plan), 0, list(map(np.shape, store.values()))
        self.empty = {name: np.empty((0, *array.shape[2:]), array.dtype) for name, array in store.items()}

    def _result(self, program: Program, move: Move) -> str:
        result = move.write(program)  # it could be the step's memory, which changes later
        return f"{program.use(own_copy)}({result})" if move.memory else result

    def _accepted(self, program: Program, name: str, new: str, old: str, example: Any) -> str:
        return f"{program.use(accept)}({new}, {old})"

    def _unpacked(self, program: Program, result: str, names: tuple[str, ...]) -> str:
        return result

    def _put(self, program: Program, column: str, value: str) -> str:
        return f"{program.use(put_row)}({column}, row, {value})"

    def _kind(self, chain: Chain) -> Any:
        """All that the compiled code depends on. A step that holds values of its own is never taken to match."""
        functions = [getattr(move.step, "function", move.step) for move in self.plan.moves]
        plain = [f for f in functions if not (getattr(f, "__closure__", None) or getattr(f, "__defaults__", None))]
        joint = self.plan.graph.model.joint if self.plan.graph.model else None
        values = self.constants() | chain.state
        kinds = [(type(v), getattr(v, "dtype", 0), getattr(v, "ndim", 0)) for v in map(values.get, self.reads)]
        owners = [np.size(value) > 0 for name, value in values.items() if name.startswith("<owners")]
        return [getattr(f, "__code__", f) if f in plain else f for f in functions], joint, kinds, owners

    @staticmethod
    def _types(values: Any) -> tuple[Any, ...]:
        try:
            return tuple(map(numba.typeof, values))
        except ValueError as error:
            raise CompileError(f"compiled code can't take one of its inputs ({error})") from error

    def _build(self, moves: list[Move], stored: Values, chain: Chain) -> tuple[Any, list[str]]:
        function, reads = self.write(moves, stored, chain.state)
        store = {name: self.empty[name] for name in stored}
        signature = self._types([np.zeros(2, int), 0, 0, 1, True, *self._arguments(reads, chain, store, False)])
        return build(function, signature), reads

    def _blame(self, chain: Chain) -> None:
        """Compile the parts one by one, to say which is at fault."""
        parts: list[tuple[str, list[Move], Values]] = [(move.label, [move], {}) for move in self.plan.moves]
        parts += [(f"The joint's entry `{n}`", [], {n: f}) for n, f in self.plan.stored.items() if f]
        for label, moves, stored in parts:
            try:
                self._build(moves, stored, chain)
            except CompileError as error:
                raise CompileError(f"{label} can't be compiled: {error}.") from error.__cause__

    def _arguments(self, reads: list[str], chain: Chain, store: Values, tuning: bool) -> list[Any]:
        values = self.constants() | chain.state | {"rng": chain.rng, TUNING: tuning}
        tables = [a.reshape(len(a), int(np.prod(a.shape[1:]))) if a.ndim > 1 else a for a in store.values()]
        return tables + [values[name] for name in reads]

    def _run(self, reached: Any, chain: Chain, store: Values, first: int, last: int, thin: int, tuning: bool) -> None:
        arguments = self._arguments(self.reads, chain, store or self.empty, tuning)
        try:
            result = self.function(reached, first, last, thin, bool(store), *arguments)
        except SystemError as error:  # Ctrl-C is noticed while Numba returns an array, and arrives wrapped in these
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        chain.state = dict(zip(chain.state, result, strict=True))
        chain.sweeps += last - first

    def __call__(self, chain: Chain, store: Values, first: int, last: int, thin: int, tuning: bool) -> None:
        """When compiled code raises, Python repeats that sweep, and either explains the error or gets past it."""
        reached = np.array([first, 0])
        while first < last and self.replays <= MOST_REPLAYS:
            snapshot = chain.snapshot()
            try:
                return self._run(reached, chain, store, first, last, thin, tuning)
            except Exception as error:
                cause = error
            chain.restore(snapshot)
            at = int(reached[0])
            self._run(reached, chain, store, first, at, thin, tuning)
            self._replay(chain, store, at, thin, tuning)
            first = at + 1
            if self.replays > MOST_REPLAYS:
                labels = [move.label for move in self.plan.moves] + [f"`{name}`" for name in self.plan.stored]
                problem = f"{labels[reached[1]]} keeps failing when compiled, but not in Python: {cause}."
                if self.strict:
                    raise CompileError(problem)
                warnings.warn(f"{problem} The run goes on in Python.", CompileWarning, stacklevel=2)
        return self.python(chain, store, first, last, thin, tuning)

    def _replay(self, chain: Chain, store: Values, at: int, thin: int, tuning: bool) -> None:
        """Run one sweep in Python."""
        self.python(chain, store, at, at + 1, thin, tuning)
        self.replays += 1

    def _compare(self, rng: np.random.Generator, start: Chain) -> None:
        """Run a few sweeps both ways from the same states and random numbers, on a copy of a chain."""
        chain = Chain(start.number, rng, start.snapshot()[1])
        compared = 0
        for _ in range(MOST_REPLAYS + COMPARED):
            snapshot, results = chain.snapshot(), []
            stores = [{n: np.zeros((1, *a.shape[1:]), a.dtype) for n, a in self.empty.items()} for _ in range(2)]
            with contextlib.suppress(Exception):  # the run would repeat this sweep in Python, so try the next
                self._run(np.zeros(2, int), chain, stores[0], 0, 1, 1, True)
                results.append(chain.state | {name: array[0] for name, array in stores[0].items()})
            chain.restore(snapshot)
            try:
                self.python(chain, stores[1], 0, 1, 1, True)
            except SamplingError as error:
                if not results:
                    return  # the run stops there too
                raise CompileError(f"Compiled code misses an error that Python finds. {error}") from error
            if not results:
                continue
            results.append(chain.state | {name: array[0] for name, array in stores[1].items()})
            culprits = {name: move.label for move in reversed(self.plan.moves) for name in move.variables}
            order = [name for move in self.plan.moves for name in move.variables] + list(self.empty)
            for name in order:
                fast, slow = (np.asarray(result[name], float) for result in results)
                for index in np.argwhere(~np.isclose(fast, slow, 1e-6, 1e-6 * np.abs(slow).max(initial=0))):
                    raise CompileError(
                        f"{culprits.get(name, f'`{name}`')} can't be compiled: it gives {element(name, index)} = "
                        f"{show(fast[*index])} compiled, but {show(slow[*index])} in Python."
                    )
            if (compared := compared + 1) == COMPARED:
                return
