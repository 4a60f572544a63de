"""`engine.chain.advance`, written out for one plan. For the store model it comes to this:

for sweep in range(first, last):
    theta = accept(draw_from(conditional_of_theta(week1, week2, lam), rng), theta)
    lam = accept(draw_from(conditional_of_lam(theta), rng), lam)
    week2 = accept(draw_from(conditional_of_week2(theta), rng), week2)
    if this is a thin-th sweep:
        thetas[row], lams[row], week2s[row] = theta, lam, week2
"""

from collections.abc import Collection

import numpy as np

from gibbs.compiler.core.program import Program
from gibbs.compiler.core.values import accept, own_copy
from gibbs.compiler.support.broadcast import put_row
from gibbs.compiler.support.table import lasting
from gibbs.engine.plan import Plan, gaps_of
from gibbs.engine.sweep import in_order
from gibbs.engine.update import Update
from gibbs.engine.values import keep_observed, take_gaps
from gibbs.model.formula import Formula, Function, Read
from gibbs.steps.gaps import fill_gaps
from gibbs.types import Arrays


def write_loop(plan: Plan, names: Collection[str], store: Arrays) -> tuple[Function, list[Read]]:
    """The loop, which returns the values of these names; and what it takes after its own arguments and the tables.

    It notes in `reached` the sweep, and the update or stored quantity, that it is on, in case of an error.
    """
    program = Program(plan.graph)
    result, count = program.value(tuple(names)), len(plan.updates)
    program.lines.append("row, countdown = first // thin, thin - first % thin")
    with program.block("for sweep in range(first, last):"):
        program.lines.append("reached[0] = sweep")
        if plan.scan is in_order:
            for position, update in enumerate(plan.updates):
                _apply(program, update, position)
        else:
            with program.block(f"for _ in range({count}):"):
                choice = program.assign(f"int({program.value('rng')}.random() * {count})")
                for position, update in enumerate(plan.updates):
                    with program.block(f"if {choice} == {position}:"):
                        _apply(program, update, position)
                    program.changed(names)
        program.lines.append("countdown -= 1")
        with program.block("if countdown == 0 and storing:"):
            for i, (name, table) in enumerate(store.items()):
                program.lines.append(f"reached[1] = {count + i}")
                value, put = _record(program, name, np.zeros(table.shape[1:], table.dtype)), program.use(put_row)
                program.lines.append(f"{put}(s{i}, row, {value})" if table.ndim > 1 else f"s{i}[row] = {value}")
            program.lines.append("row, countdown = row + 1, thin")
    tables, inputs = [f"s{i}" for i in range(len(store))], [f"v{i}" for i in range(len(program.inputs))]
    program.lines[:0] = [f"{name} = {program.use(lasting)}({name})" for name in [*tables, *inputs[len(names) :]]]
    arguments = ["reached", "first", "last", "thin", "storing", "tuning", *tables, *inputs]
    return program.finish(arguments, result), program.inputs


def _apply(program: Program, update: Update, position: int) -> None:
    """`Update.apply`."""
    program.lines.append(f"reached[1] = {position}")
    result = program.call(update, *([program.value(update.memory_name), "tuning"] if update.memory_name else []))
    new = [f"new{position}_{i}" for i in range(len(update.variables))]
    program.lines.append(f"{', '.join(new)} = {result}")
    for name, value in zip(update.variables, new, strict=True):
        old = program.value(name)
        if name in update.gaps and update.function is not fill_gaps:  # which keeps them itself
            value = f"{program.use(keep_observed)}({value}, {old}, {program.value(update.gaps[name])})"
        elif update.memory_name:  # the value could be the memory itself, which changes later
            value = f"{program.use(own_copy)}({value})"
        program.lines.append(f"{old} = {program.use(accept)}({value}, {old})")
    program.changed(update.variables)


def _record(program: Program, name: str, like: np.ndarray) -> str:
    """`Plan.record`."""
    if name in program.graph.derived:
        return f"{program.use(accept)}({program.value(name)}, {program.value(like)})"
    gaps = gaps_of(program.graph, name)
    return program.value(name if gaps is None else Formula(take_gaps, (name, gaps)))
