"""Relations that read each other's earlier elements.

A random one in which each element reads only the one before it becomes a `Markov` entry. Any other gets a stand-in for
its distribution, and a `Factor` that puts the real density in its place. A logical one becomes a function with a loop.
"""

import graphlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gibbs.bugs.arrays import Arrays
from gibbs.bugs.code import TIME, Code, Unusable, indexed
from gibbs.bugs.faults import dependencies, reads
from gibbs.bugs.laws import law_of, lengths, refuse_a_misfit
from gibbs.bugs.layout import Layout
from gibbs.bugs.pieces import Piece
from gibbs.bugs.placing import Placed, place
from gibbs.bugs.rewriting import at_pass
from gibbs.bugs.syntax import Call, Expression, Loop, Ref, parts_of, substituted, with_counters
from gibbs.bugs.writer import Counter, Source, Writer, counter_and_offset

MOST_INLINED = 30


class NotMarkov(Exception):
    """A recurrence is of another kind."""


@dataclass
class Chain:
    """A `Markov` entry: the piece that it defines, and the pieces for its first element and for the others."""

    whole: Piece
    first: Piece
    step: Piece
    time: str  # the step's counter
    replaces: list[Piece]


def as_chain(group: list[Piece], layout: Layout) -> Chain | None:
    """The chain that a group of pieces is, if it is one."""
    main, *others = [piece for piece in group if piece.law]
    if others or main.starts is None or len(main.shape) > 2 + bool(main.placed.shape):
        return None
    for time in main.loops:
        try:
            return _chain_along(time, main, group, layout)
        except NotMarkov, Unusable:
            continue
    return None


def _chain_along(time: str, main: Piece, group: list[Piece], layout: Layout) -> Chain:
    arrays, relation = layout.arrays, main.placed.relation
    (low, high), start = parts_of(dict(relation.loops)[time]), int(main.placed.passes[time][0])
    if main.loops[0] != time and main.placed.shape:
        raise NotMarkov

    def starting_at(first: int) -> Placed:
        begin = low if first == start else float(first)
        loops = tuple(Loop(time, Call(":", (begin, high))) if loop.counter == time else loop for loop in relation.loops)
        return place(replace(relation, loops=loops), arrays)

    # The element before the loop's first is the chain's start, if it is alike. Otherwise the loop's first is.
    try:
        before = np.sort(place(at_pass(relation, {time: start - 1}), arrays).flat)
    except Unusable:
        before = np.zeros(0, int)
    alike = (p for p in layout.own[main.placed.name] if p.law and p.starts is not None and p not in group)
    first = next((p for p in alike if np.array_equal(np.sort(p.placed.flat), before) and _matches(p, main)), None)
    replaced, whole = [main, *([first] if first else [])], Piece.of(starting_at(start - bool(first)), arrays)
    if whole.shape[main.loops.index(time)] < 2:
        raise NotMarkov
    first = first or _inlined(place(at_pass(relation, {time: start}), arrays), group, layout)
    step = _inlined(starting_at(start + 2 - len(replaced)), group, layout)
    inside = [*group, *replaced]
    if any(piece in inside for ref in reads(first.placed) for piece in layout.needed(ref, first.placed)[0]):
        raise NotMarkov
    for ref in reads(step.placed):
        if not _is_previous(ref, step, time, arrays) and any(p in inside for p in layout.needed(ref, step.placed)[0]):
            raise NotMarkov
    return Chain(whole, first, step, time, replaced)


def _matches(first: Piece, main: Piece) -> bool:
    same_kind = (first.is_discrete, first.shift, first.placed.shape) == (
        main.is_discrete,
        main.shift,
        main.placed.shape,
    )
    return same_kind and len(first.shape) == len(main.shape) - 1 and first.law != "dloglik"


def _is_previous(ref: Ref, step: Piece, time: str, arrays: Arrays) -> bool:
    one = step.placed
    if ref.name != one.name:
        return False
    earlier = arrays.elements(one.relation.target, one.passes | {time: one.passes[time] - 1})
    return np.array_equal(arrays.elements(ref, one.passes), earlier)


def _inlined(one: Placed, group: list[Piece], layout: Layout) -> Piece:
    """With the group's logical relations written out wherever it reads them."""
    count = itertools.count()

    def change(ref: Ref) -> Expression:
        if not ref.indices and ref.name in one.passes:
            return ref
        pieces, in_data = layout.needed(ref, one)
        if not any(piece in group and not piece.law for piece in pieces):
            return ref
        inner = pieces[0].placed
        if pieces[1:] or in_data or pieces[0].starts is None or next(count) > MOST_INLINED:
            raise NotMarkov
        counters: dict[str, Expression] = {}
        pairs = zip(
            inner.relation.target.indices, inner.picks, ref.indices, layout.arrays.picks(ref, one.passes), strict=False
        )
        for own, defined, index, read in pairs:
            name, offset = counter_and_offset(own)
            if name in inner.passes and index is not None and not read.is_vector:
                counters[name] = Call("-", (index, float(offset))) if offset else index
            elif not np.array_equal(defined.values, read.values):
                raise NotMarkov
        if counters.keys() != inner.passes.keys() or any(not r.indices and r.name in one.passes for r in reads(inner)):
            raise NotMarkov
        return substituted(with_counters(inner.relation.value, counters), change)

    changed = one.relation.changed(lambda expression: substituted(expression, change))
    return Piece.of(place(replace(changed, target=one.relation.target), layout.arrays), layout.arrays)


def markov(chain: Chain, layout: Layout) -> dict[str, str]:
    """The parts of its entry. Time is its first axis, whichever it is in the variable."""
    first, step, time = chain.first, chain.step, chain.time
    opening = layout.writer(first.placed, layout.scope(first))
    own = layout.scope(step)
    rows = [name for name in step.loops if name != time]
    axes, begins = (TIME, *(own[name].code.axes[0] for name in rows)), int(step.placed.passes[time][0])

    def find(ref: Ref) -> Source | Code:
        if _is_previous(ref, step, time, layout.arrays):
            return Code("previous", axes, step.placed.shape, chain.whole.kind).plus(step.shift)
        return layout.find(ref, step.placed)

    scope = own | {time: Counter(Code("t", (TIME,), (), int).plus(begins - 1))}
    text = law_of(step, layout.writer(step.placed, scope, find), axes, {})
    length = lengths(layout.writer(chain.whole.placed, layout.scope(chain.whole)))[chain.whole.loops.index(time)]
    if not (length.isdigit() or length.isidentifier()):
        layout.module.properties[name := layout.module.fresh(f"{chain.whole.name}_length")] = length
        length = name
    sizes = lengths(opening)
    return {"first": law_of(first, opening, tuple(sizes), sizes), "step": text, "length": length}


def schedule(group: list[Piece], arrays: Arrays) -> tuple[list[tuple[Piece, str]], int] | None:
    """Each piece with the counter that is its time, in an order that works within one time; and time's direction."""
    placed = [piece.placed for piece in group]
    readers, read = dependencies(placed, arrays)
    which = np.repeat(np.arange(len(group)), [len(one.done) for one in placed])
    for counters, direction in itertools.islice(
        itertools.product(itertools.product(*(one.passes for one in placed)), (1, -1)), 100
    ):
        times = direction * np.concatenate([one.passes[name] for one, name in zip(placed, counters, strict=True)])
        if np.all(times[read] <= times[readers]):
            at_once, order = (
                times[read] == times[readers],
                graphlib.TopologicalSorter(dict.fromkeys(range(len(group)), ())),
            )
            for later, earlier in {*zip(which[readers[at_once]].tolist(), which[read[at_once]].tolist(), strict=True)}:
                order.add(later, earlier)
            try:
                return [(group[i], counters[i]) for i in order.static_order()], direction
            except graphlib.CycleError:
                continue
    return None


def add_loop(group: list[Piece], layout: Layout) -> None:
    """Define these logical pieces by a function that fills in their variables, one time after another."""
    module, shape = layout.module, layout.arrays.shape
    local = {name: module.fresh(f"new_{layout.names[name]}") for name in dict.fromkeys(p.placed.name for p in group)}
    module.counters.update(local.values())

    def writer(piece: Piece, scope: dict[str, Counter], arrays: dict[str, str]) -> Writer:
        def find(ref: Ref) -> Source | Code:
            own = ref.name in arrays and Source(arrays[ref.name], (0,) * len(shape(ref.name)), shape(ref.name))
            return own or layout.find(ref, piece.placed)

        return layout.writer(piece.placed, scope, find)

    body = [f"{local[name]} = {_before_the_loop(name, group, layout)}" for name in local]
    body += _loop(group, layout, lambda piece, scope: writer(piece, scope, local))
    first, inputs = layout.names[group[0].placed.name], ", ".join(module.reads("\n".join(body)))
    function, result = module.fresh(f"fill_{first}"), module.fresh(f"{first}_filled")
    body.append(f"return {', '.join(local.values())}")
    module.functions[function] = [f"def {function}({inputs}):", *("    " + line for line in body)]
    defined = module.entries if any(piece.is_random for piece in group) else module.properties
    defined[result], module.lines[result] = f"{function}({inputs})", group[0].placed.relation.line
    results = {name: indexed(result, [str(i)] * (len(local) > 1)) for i, name in enumerate(local)}
    for piece in group:
        defined[piece.name] = writer(piece, layout.scope(piece), results).code(piece.placed.relation.target).text


def _before_the_loop(name: str, group: list[Piece], layout: Layout) -> str:
    """A new array, with what the loop reads of this variable but doesn't define."""
    found = [layout.needed(ref, piece.placed) for piece in group for ref in reads(piece.placed) if ref.name == name]
    outside = list(dict.fromkeys(piece for pieces, _ in found for piece in pieces if piece not in group))
    if outside or any(in_data for _, in_data in found):
        return "1.0 * " + layout.assembled(name, outside, any(in_data for _, in_data in found), "0").text
    return f"np.zeros({layout.arrays.shape(name)})"


def _loop(group: list[Piece], layout: Layout, writer_for: Callable[[Piece, dict[str, Counter]], Writer]) -> list[str]:
    order, direction = schedule(group, layout.arrays) or ([], 0)
    times = np.concatenate([piece.placed.passes[time] for piece, time in order])
    ends = (times.min(), times.max() + 1) if direction > 0 else (times.max(), times.min() - 1, -1)
    layout.module.counters.add(now := layout.module.fresh("now"))
    lines = [f"for {now} in range({', '.join(map(str, ends))}):"]
    for piece, time in order:
        scope, clauses = layout.loops(piece.placed, {time: now})
        if np.ptp(piece.placed.passes[time]) == np.ptp(times) and piece.starts is not None:
            clauses = [clause for clause in clauses if not clause.startswith("if ")]
        writer, relation = writer_for(piece, scope), piece.placed.relation
        value = writer.code(relation.value).number().squeezed()
        if value.shape:
            refuse_a_misfit(value, piece, "the right side")
        steps = [*(clause + ":" for clause in clauses), f"{writer.code(relation.target).text} = {value.text}"]
        lines += ["    " * depth + step for depth, step in enumerate(steps, start=1)]
    return lines
