"""The sweep of `gibbs.sampling.sweep`, written out for one plan and compiled."""

import copy
import warnings
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from gibbs.compiler.broadcast import put_row
from gibbs.compiler.build import build
from gibbs.compiler.table import axes_of, is_number, is_sequence, replaces, source
from gibbs.errors import CompileError, CompileWarning, SamplingError, element, show
from gibbs.model.formula import Program, define
from gibbs.model.graph import Values
from gibbs.sampling import sweep
from gibbs.sampling.plan import TUNING, Move, Plan
from gibbs.sampling.sweep import Chain

MOST_REPLAYS = 200


@intrinsic  # type: ignore[untyped-decorator]
def locked(_: Any, array: Any) -> Any:
    """The same array, typed as read-only."""
    kind = array.copy(readonly=True)
    return kind(array), lambda context, builder, _, args: impl_ret_borrowed(context, builder, kind, args[0])


@replaces()
def accept(new: Any, old: Any) -> Any:
    """`sweep.accept`, less the explanations."""
    if not (is_number(new) or is_sequence(new) or isinstance(new, types.Array)) or axes_of(new) != axes_of(old):
        return None
    whole = getattr(old, "dtype", old) != types.float64
    good = "(abs(x) < 9e18) & (x == np.floor(x))" if whole else "abs(x) < np.inf"
    good = good if "float" in str(new) else "True"
    fail = "raise ValueError('a value is not finite, not whole, or of the wrong shape')"
    if not axes_of(old):
        number = "new" if is_number(new) else "new[()]"
        return source(f"x = {number}\nif not ({good}): {fail}\nreturn np.{'bool_' if old == types.boolean else old}(x)")
    ready = isinstance(new, types.Array) and new.dtype == old.dtype and new.layout == "C"
    return source(
        [
            "array = np.asarray(new)" if is_sequence(new) else "array = new",
            "flat, good = array.ravel(), array.shape == old.shape",
            "for i in range(len(flat)):",
            "    x = flat[i]",
            f"    good &= {good}",
            f"if not good: {fail}",
            "return locked(array)" if ready else "return locked(flat.astype(old.dtype).reshape(array.shape))",
        ]
    )


def write_loop(plan: Plan, moves: list[Move], stored: Values, state: Values) -> tuple[Any, list[str]]:
    """The function that runs these moves, and the names of the values that it takes after its own arguments.

    It notes in `reached` the sweep and the move that it is on, in case of an error.
    """
    program = Program()
    variables = [program.value(name) for name in state]
    if not plan.random_scan:
        body = [line for move in moves for line in _lines(program, move, plan.moves.index(move))]
    else:
        body = [
            f"for _ in range({len(moves)}):",
            f"    choice = int({program.value('rng')}.random() * {len(moves)})",
        ]
        for i, move in enumerate(moves):
            body += [
                f"    if choice == {i}:",
                *(f"        {line}" for line in _lines(program, move, plan.moves.index(move))),
            ]
    body += ["countdown -= 1", "if countdown == 0 and storing:", "    countdown = thin"]
    for i, (name, formula) in enumerate(stored.items()):
        value = program.call(*formula) if formula else program.value(name)
        if name in plan.graph.derived:
            value = f"accept({value}, {program.value(f'<example of {name}>')})"
        scalar = np.ndim(state[name] if name in state else plan.graph.example[name]) == 0
        body.append(f"    s{i}[row, 0] = {value}" if scalar else f"    put_row(s{i}, row, {value})")
    arguments = [f"s{i}" for i in range(len(stored))] + [f"v{i}" for i in range(len(program.reads))]
    lines = [
        f"def generated(reached, first, last, thin, storing, {', '.join(arguments)}):",
        "    row, countdown = first // thin, thin - first % thin",
        "    for sweep in range(first, last):",
        "        reached[0] = sweep",
        *(f"        {line}" for line in [*body, "    row += 1"]),
        f"    return ({''.join(name + ', ' for name in variables)})",
    ]
    return define("\n".join(lines), program.namespace | {"accept": accept, "put_row": put_row}), program.reads


def _lines(program: Program, move: Move, position: int) -> list[str]:
    names = [program.value(name) for name in move.variables]
    call = program.call(*move.formula)
    new = [f"new{len(program.namespace)}_{name}" for name in names]
    return [f"reached[1] = {position}", f"{', '.join(new)} = {call}", *map("{1} = accept({0}, {1})".format, new, names)]


class CompiledSweep:
    """Advances chains as `sweep.advance` does. Raises CompileError if it can't give the same draws."""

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
        self.plan, self.replays, self.shapes = plan, 0, list(map(np.shape, store.values()))
        self.empty = {name: np.empty((0, *array.shape[2:]), array.dtype) for name, array in store.items()}
        self.constants = plan.graph.data | {f"<example of {n}>": plan.graph.example[n] for n in plan.graph.derived}

    def _kind(self, chain: Chain) -> Any:
        """All that the compiled code depends on. A step that holds values of its own is never taken to match."""
        functions = [getattr(move.step, "function", move.step) for move in self.plan.moves]
        plain = [f for f in functions if not (getattr(f, "__closure__", None) or getattr(f, "__defaults__", None))]
        joint = self.plan.graph.model.joint if self.plan.graph.model else None
        values = self.constants | chain.state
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
        function, reads = write_loop(self.plan, moves, stored, chain.state)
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
        values = self.constants | chain.state | {"rng": chain.rng, TUNING: tuning}
        tables = [array.reshape(len(array), int(np.prod(array.shape[1:]))) for array in store.values()]
        return tables + [values[name] for name in reads]

    def _run(self, reached: Any, chain: Chain, store: Values, first: int, last: int, thin: int, tuning: bool) -> None:
        arguments = self._arguments(self.reads, chain, store or self.empty, tuning)
        result = self.function(reached, first, last, thin, bool(store), *arguments)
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
            sweep.advance(self.plan, chain, store, at, at + 1, thin, tuning)
            first, self.replays = at + 1, self.replays + 1
            if self.replays > MOST_REPLAYS:
                problem = (
                    f"{self.plan.moves[reached[1]].label} keeps failing when compiled, but not in Python: {cause}."
                )
                if self.strict:
                    raise CompileError(problem)
                warnings.warn(f"{problem} The run goes on in Python.", CompileWarning, stacklevel=2)
        return sweep.advance(self.plan, chain, store, first, last, thin, tuning)

    def _compare(self, rng: np.random.Generator, start: Chain) -> None:
        """Run a few sweeps both ways from the same states and random numbers, on a copy of a chain."""
        chain = Chain(start.number, rng, start.snapshot()[1])
        for _ in range(3):
            snapshot, results = chain.snapshot(), []
            stores = [{n: np.zeros((1, *a.shape[1:]), a.dtype) for n, a in self.empty.items()} for _ in range(2)]
            try:
                self._run(np.zeros(2, int), chain, stores[0], 0, 1, 1, True)
                results.append(chain.state | {name: array[0] for name, array in stores[0].items()})
                chain.restore(snapshot)
                sweep.advance(self.plan, chain, stores[1], 0, 1, 1, True)
            except SamplingError as error:
                raise CompileError(f"Compiled code misses an error that Python finds. {error}") from error
            except Exception:
                return  # the run deals with it, by repeating the sweep in Python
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
