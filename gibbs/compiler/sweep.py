"""Running the compiled loop, with Python as its specification and its last resort."""

import contextlib
import copy
import math
import warnings
from dataclasses import replace

import numba
import numpy as np

from gibbs.compiler import tuning
from gibbs.compiler.core.build import build
from gibbs.compiler.core.loop import write_loop
from gibbs.engine.chain import Chain, advance
from gibbs.engine.plan import Plan
from gibbs.errors import CompileError, CompileWarning, SamplingError, element, show
from gibbs.model.fields import as_data
from gibbs.model.formula import Function, Read, arguments
from gibbs.types import Array, Arrays, Ints

np.empty(4_000_000)  # once it has freed this, glibc reuses large temporaries' pages: see mallopt(3)
TUNED = tuning.install()
MOST_REPLAYS = 200
COMPARED = 3  # sweeps of each of two chains


class CompiledSweep:
    """Advances chains as `advance` does. Raises CompileError if it can't give the same draws.

    Its code is first compared with Python, unless it is among the `trusted`, which it then joins.
    """

    compiled = True

    def __init__(self, plan: Plan, chains: list[Chain], store: Arrays, strict: bool, trusted: set[object]) -> None:
        self.plan, self.strict, self.replays = plan, strict, 0
        self.empty = {name: np.empty((0, *array.shape[2:]), array.dtype) for name, array in store.items()}
        if len({tuple(np.asarray(value).dtype for value in chain.values.values()) for chain in chains}) > 1:
            raise CompileError("the chains' variables differ in type")
        try:
            self.function, self.inputs = self._build(plan, self.empty, chains[0])
        except CompileError:
            self._blame(chains[0])
            raise
        for chain in [] if self.function in trusted else chains[:2]:
            self._compare(copy.deepcopy(chain.rng), chain)
        trusted.add(self.function)

    def _build(self, plan: Plan, store: Arrays, chain: Chain) -> tuple[Function, list[Read]]:
        function, inputs = write_loop(plan, chain.values, store)
        values = [np.zeros(2, int), 0, 0, 1, True, False, *self._arguments(inputs, chain, store)]
        try:
            signature = tuple(map(numba.typeof, values))
        except ValueError as error:
            raise CompileError(f"compiled code can't take one of its inputs ({error})") from error
        return build(function, signature, TUNED), inputs

    def _blame(self, chain: Chain) -> None:
        """Compile the parts one by one, to say which is at fault."""
        plan = self.plan
        parts = [(update.label, replace(plan, updates=(update,)), dict[str, Array]()) for update in plan.updates]
        for name in (name for name in self.empty if name in plan.graph.derived):
            parts.append((f"The joint's entry `{name}`", Plan(plan.graph, ()), {name: self.empty[name]}))
        for label, part, store in parts:
            try:
                self._build(part, store, chain)
            except CompileError as error:
                raise CompileError(f"{label} can't be compiled: {error}.") from error.__cause__

    def _arguments(self, inputs: list[Read], chain: Chain, store: Arrays) -> list[object]:
        tables = [a.reshape(len(a), math.prod(a.shape[1:])) if a.ndim > 1 else a for a in store.values()]
        return [*tables, *arguments(inputs, self.plan.graph.state(chain.values), chain.rng)]

    def _run(self, reached: Ints, chain: Chain, store: Arrays, span: range, thin: int, tuning: bool) -> None:
        values = self._arguments(self.inputs, chain, store or self.empty)
        try:
            result = self.function(reached, span.start, span.stop, thin, bool(store), tuning, *values)
        except SystemError as error:  # Ctrl-C is noticed while Numba returns an array, and arrives wrapped in these
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        pairs, unknowns = zip(chain.values, result, strict=True), self.plan.graph.unknowns
        chain.values = {
            name: as_data(x) if name in unknowns else x for name, x in pairs
        }  # a copy: it may view the data
        chain.sweeps += len(span)

    def __call__(self, chain: Chain, store: Arrays, span: range, thin: int, tuning: bool) -> None:
        """When compiled code raises, Python repeats that sweep, and either explains the error or gets past it."""
        reached = np.array([span.start, 0])
        while span and self.replays <= MOST_REPLAYS:
            snapshot = chain.snapshot()
            try:
                return self._run(reached, chain, store, span, thin, tuning)
            except Exception as error:
                cause = error
            chain.restore(snapshot)
            at, part = map(int, reached)
            self._run(reached, chain, store, range(span.start, at), thin, tuning)
            self._replay(chain, store, range(at, at + 1), thin, tuning)
            span = range(at + 1, span.stop)
            if self.replays > MOST_REPLAYS:
                labels = [update.label for update in self.plan.updates] + [f"`{name}`" for name in self.empty]
                problem = f"{labels[part]} keeps failing when compiled, but not in Python: {cause}."
                if self.strict:
                    raise CompileError(problem)
                warnings.warn(f"{problem} The run goes on in Python.", CompileWarning, stacklevel=2)
        return advance(self.plan, chain, store, span, thin, tuning)

    def _replay(self, chain: Chain, store: Arrays, span: range, thin: int, tuning: bool) -> None:
        advance(self.plan, chain, store, span, thin, tuning)
        self.replays += 1

    def _compare(self, rng: np.random.Generator, start: Chain) -> None:
        """Run a few sweeps both ways from the same states and random numbers, on a copy of a chain."""
        chain = Chain(start.number, rng, start.snapshot()[1])
        compared = 0
        for _ in range(MOST_REPLAYS + COMPARED):
            snapshot, results = chain.snapshot(), []
            stores = [{n: np.zeros((1, *a.shape[1:]), a.dtype) for n, a in self.empty.items()} for _ in range(2)]
            with contextlib.suppress(Exception):  # the run would repeat this sweep in Python, so try the next
                self._run(np.zeros(2, int), chain, stores[0], range(1), 1, True)
                results.append(chain.values | {name: array[0] for name, array in stores[0].items()})
            chain.restore(snapshot)
            try:
                advance(self.plan, chain, stores[1], range(1), 1, True)
            except SamplingError as error:
                if not results:
                    return  # the run stops there too
                raise CompileError(f"Compiled code misses an error that Python finds. {error}") from error
            if not results:
                continue
            results.append(chain.values | {name: array[0] for name, array in stores[1].items()})
            culprits = {name: update.label for update in reversed(self.plan.updates) for name in update.variables}
            order = [name for update in self.plan.updates for name in update.variables] + list(self.empty)
            for name in order:
                fast, slow = (np.asarray(result[name], float) for result in results)
                for index in np.argwhere(~np.isclose(fast, slow, 1e-6, 1e-6 * np.abs(slow).max(initial=0))):
                    raise CompileError(
                        f"{culprits.get(name, f'`{name}`')} can't be compiled: it gives {element(name, index)} = "
                        f"{show(fast[*index])} compiled, but {show(slow[*index])} in Python."
                    )
            if (compared := compared + 1) == COMPARED:
                return
