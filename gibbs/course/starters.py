"""A model's own source as a starter, with nothing left in it that only the solution needs."""

import ast
import builtins
import inspect
import symtable
import sys
import textwrap
from collections.abc import Callable, Iterator

import numpy as np

from gibbs.errors import GibbsError
from gibbs.model.model import Model
from gibbs.types import Values

ALWAYS = "", "joint", "conditionals", "keep", "same_length", "start", "default_priors"  # "" is the docstring


def source_of(model: type[Model], fields: Values, unsolved: Callable[[str], str] | None) -> str:
    """With a student's `fields`; and with the conditionals as `unsolved` rewrites them, if it is given."""
    source = textwrap.dedent(inspect.getsource(model))
    lines, definition = source.splitlines(), ast.parse(source).body[0]
    assert isinstance(definition, ast.ClassDef)
    parts, codes, end = dict[str, str](), dict[str, str](), definition.lineno
    for node in definition.body:
        named = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        name = ast.unparse(named) if named else getattr(node, "name", "")
        above, own, end = lines[end : node.lineno - 1], lines[node.lineno - 1 : node.end_lineno], node.end_lineno or 0
        code = ast.unparse(node) * bool(name)
        if isinstance(node, ast.AnnAssign) and name in fields:
            own = [f"    {name}: {ast.unparse(node.annotation)} = {np.asarray(fields[name]).tolist()!r}"]
        elif name == "conditionals" and unsolved:
            above, own = [""], [code := unsolved("\n".join(own))]
        parts[name], codes[name] = parts.get(name, "") + "".join(f"{line}\n" for line in above + own), code

    needed = [n for n in parts if n in ALWAYS or n in model.model_fields or "validator" in codes[n]]
    for name in needed:  # it grows
        needed += [word for word in {*_names(codes[name])} if word in parts and word not in needed]
    text = "\n".join(lines[: definition.lineno]) + "\n" + "".join(part for n, part in parts.items() if n in needed)
    public = sys.modules["gibbs"].__all__
    at_hand = {"np", "gibbs", model.__name__, *parts, *public, *dir(builtins)}
    for name in sorted({*_globals(symtable.symtable(text, "", "exec"))} - at_hand):
        raise GibbsError(
            f"A student's copy of {model.__name__} would lack `{name}`. It may use only `np` and the names in `gibbs`, "
            "so make that a field or a property."
        )
    return "import numpy as np\n\nimport gibbs\nfrom gibbs import *\n\n\n" + text


def _names(code: str) -> Iterator[str]:
    """All that could refer to a member: a parameter, a plain name, self.name, or text such as length="n"."""
    for node in ast.walk(ast.parse(textwrap.dedent(code))):
        match node:
            case ast.arg(name) | ast.Name(name) | ast.Attribute(ast.Name("self"), name) | ast.Constant(str(name)):
                yield name


def _globals(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (one.get_name() for one in scope.get_symbols() if one.is_global() and not one.is_assigned())
    for inner in scope.get_children():
        yield from _globals(inner)
