"""A Numba pass for variables that are assigned on some paths only. Python raises on the others; Numba reads 0."""

from numba.core import ir
from numba.core.compiler import StateDict

from gibbs.compiler.support.table import as_pass, helper


@helper
def _require_assigned(assigned: bool) -> None:
    if not assigned:
        raise UnboundLocalError("a variable is read before it is assigned")


@as_pass
def guard_unassigned(state: StateDict) -> None:
    """Gives each such variable a flag, which its assignments set and its doubtful uses test."""
    blocks = state.func_ir.blocks
    first, doubtful = blocks[min(blocks)], _doubtful_uses(blocks)
    flags = {name: first.scope.redefine("assigned", first.loc) for name in sorted(set().union(*doubtful.values()))}
    for label, block in blocks.items():
        body = [ir.Assign(ir.Const(False, block.loc), flag, block.loc) for flag in flags.values() if block is first]
        for statement in block.body:
            loc = statement.loc
            for name in sorted(_reads(statement) & doubtful[label]):
                check, result = block.scope.make_temp(loc), block.scope.make_temp(loc)
                body.append(ir.Assign(ir.Global("check", _require_assigned, loc), check, loc))
                body.append(ir.Assign(ir.Expr.call(check, [flags[name]], (), loc), result, loc))
            body.append(statement)
            if isinstance(statement, ir.Assign) and statement.target.name in flags:
                body.append(ir.Assign(ir.Const(True, loc), flags[statement.target.name], loc))
        block.body = body


def _reads(statement: ir.Stmt) -> set[str]:
    """The user's own variables that a statement reads."""
    source = statement.value if isinstance(statement, ir.Assign) else statement
    variables = [source] if isinstance(source, ir.Var) else getattr(source, "list_vars", list)()
    return {variable.name for variable in variables if not variable.is_temp}


def _doubtful_uses(blocks: dict[int, ir.Block]) -> dict[int, set[str]]:
    """For each block, the variables that it reads and that some path into it leaves unassigned."""
    assigns = {label: {s.target.name for s in block.find_insts(ir.Assign)} for label, block in blocks.items()}
    lacking: dict[int, set[str]] = {label: set() for label in blocks}
    lacking[min(blocks)], waiting = set().union(*assigns.values()), [min(blocks)]
    while waiting:
        label = waiting.pop()
        for following in blocks[label].terminator.get_targets():
            if more := lacking[label] - assigns[label] - lacking[following]:
                lacking[following] |= more
                waiting.append(following)
    doubtful: dict[int, set[str]] = {label: set() for label in blocks}
    for label, block in blocks.items():
        for statement in block.body:
            doubtful[label] |= _reads(statement) & lacking[label]
            lacking[label] -= {statement.target.name} if isinstance(statement, ir.Assign) else set()
    return doubtful
