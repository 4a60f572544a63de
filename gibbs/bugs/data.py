"""Data and starts: R's dump(), BUGS's list(...) and rectangular files, JSON, CSV and dicts.

R fills an array by column, and BUGS by row. Both write structure(..., .Dim=), but only BUGS writes `.Data =`.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gibbs.bugs.syntax import BugsError, parsed, trees
from gibbs.errors import GibbsError, show
from gibbs.model.fields import numbers
from gibbs.reading.read import read_columns
from gibbs.reading.table import MOST_BYTES, MOST_CELLS, decoded, refuse_if_over
from gibbs.types import Arrays, Floats

if TYPE_CHECKING:
    from lark import Token, Tree

type Source = str | Path | Mapping[str, object]
MOST_DEPTH, MOST_AXES = 20, 8
ONE = r"(?:[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?|Inf)|NA(?:_[a-z]+_)?|NaN|TRUE|FALSE)(?![\w.])"
GRAMMAR = rf"""
start: (assignment | call | ";" | ",")*
assignment: (NAME | TEXT) ("<-" | "=") value
?value: call | NUMBERS -> numbers | NUMBERS ":" NUMBERS -> range | TEXT -> text | NAME -> text
call: NAME "(" (argument ("," argument)* ","?)? ")"
argument: ((NAME | TEXT) "=")? value
NUMBERS.2: /{ONE}(?:\s*+,\s*+{ONE}(?!\s*+:))*+/
NAME: /[A-Za-z.][A-Za-z0-9._]*/
TEXT: /"[^"\n]*"|'[^'\n]*'|`[^`\n]*`/
%ignore /[\s\ufeff]+/ | /#[^\n]*/
"""
R_STYLE = re.compile(r"""(?:\s|#[^\n]*+)*+(?:list\s*\(|["'`]?[\w.]+["'`]?\s*(?:<-|=))""")
RECTANGULAR = re.compile(r"(?:\s|#[^\n]*+)*+[\w.]+\[\s*[,\]]")
CONVERSIONS = ("c", "as.integer", "as.numeric", "as.double", "as.vector")


def read_text(path: Path) -> str:
    """A file, in any usual encoding."""
    try:
        refuse_if_over(path.stat().st_size, MOST_BYTES, "bytes")
        return decoded(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise GibbsError(f"it can't be read: {error.strerror}.") from error


def is_bugs_data(path: Path) -> bool:
    """Whether a file is one of R's or BUGS's, and not a table with a plain header."""
    if path.suffix.lower() in (".csv", ".tsv", ".json", ".xlsx", ".xlsm") or not path.is_file():
        return False
    try:
        text = read_text(path)
    except GibbsError:
        return False
    return path.suffix.lower() == ".r" or bool(R_STYLE.match(text) or RECTANGULAR.match(text))


def read_all(sources: Source | Iterable[Source] | None, wanted: Iterable[str]) -> Arrays:
    """The arrays in some files or dicts, with NaN for NA. Only the `wanted` names need be numbers."""
    found: Arrays = {}
    listed = [sources] if isinstance(sources, str | Path) or hasattr(sources, "keys") else sources or ()
    wanted = set(wanted)
    for source in listed:
        try:
            arrays = _read(Path(source), wanted) if isinstance(source, str | Path) else _numeric(source, wanted)  # type: ignore[arg-type]
            for name in arrays.keys() & found.keys() & wanted:
                raise GibbsError(f"`{name}` is given twice. Remove one.")
        except OSError as error:
            raise GibbsError(f"Can't read {source}: {error.strerror}.") from error
        except GibbsError as error:
            raise GibbsError(f"{source if isinstance(source, str | Path) else 'The data'}: {error}") from error
        found |= arrays
    return found


def _read(path: Path, wanted: set[str]) -> Arrays:
    if path.suffix.lower() == ".json":
        try:
            content = json.loads(read_text(path))
        except (json.JSONDecodeError, RecursionError) as error:
            raise GibbsError(f"it is not valid JSON: {error}") from None
        return _numeric(content, wanted)
    if is_bugs_data(path):
        return from_text(read_text(path))
    return _numeric(read_columns(path, wanted), wanted)


def _numeric(values: Mapping[str, object], wanted: set[str]) -> Arrays:
    if not hasattr(values, "keys"):
        raise GibbsError(f'it must give values by name, as in {{"y": [1, 2]}}, not {show(values)[:40]}.')
    found, spelt = {}, {name.replace(".", "_"): name for name in wanted}
    for key in values:
        if (name := key if key in wanted else spelt.get(key, spelt.get(str(key).removesuffix("_")))) is not None:
            try:
                found[name] = numbers(values[key]).astype(float)
            except ValueError as error:
                raise GibbsError(
                    f"`{key}` must be a number or a full array of them, with null or NaN for NA."
                ) from error
    return found


def from_text(text: str) -> Arrays:
    """The arrays in a file of R's or BUGS's."""
    refuse_if_over(text.count(","))
    if RECTANGULAR.match(text):
        return _rectangular(text)
    found: Arrays = {}
    for tree in trees(parsed(GRAMMAR, text, "The file must hold `x <- c(1, 2)` or `list(x = c(1, 2))`.")):
        first, value = str(tree.children[0]), tree if tree.data == "call" else trees(tree)[0]
        is_list = value.data == "call" and value.children[0] == "list"
        if tree is value and not is_list:
            raise BugsError(tree.meta.line, f"`{first}(...)` needs a name, as in x <- {first}(...).")
        pairs = _arguments(value) if is_list else [(first.strip("\"'`"), value)]
        for name, one in pairs:
            if not name or name in found:
                problem = f"`{name}` is given twice. Give one list to a file." if name else "a value has no name."
                raise BugsError(one.meta.line, problem)
            if not name.startswith(".RNG"):
                found[name] = _value(one, is_list, 0)
    refuse_if_over(sum(x.size for x in found.values()))
    return found


def _arguments(call: Tree[Token]) -> list[tuple[str, Tree[Token]]]:
    return [(str(one.children[0]).strip("\"'`") if one.children[1:] else "", trees(one)[0]) for one in trees(call)]


def _numbers(text: str) -> Floats:
    text = re.sub(r"NA(_[a-z]+_)?", "nan", text).replace("TRUE", "1").replace("FALSE", "0").replace("L", "")
    return np.array(text.split(","), float)


def _value(tree: Tree[Token], in_list: bool, depth: int) -> Floats:
    line, word = tree.meta.line, str(tree.children[0])
    if tree.data == "numbers":
        x = _numbers(word)
        if len(x) > 1 and not depth:
            raise BugsError(line, "several numbers need c(...) around them.")
        return x.reshape(()) if len(x) == 1 else x
    if tree.data == "range":
        (first, *more), (last, *after) = (_numbers(str(end)) for end in tree.children)
        if more or not abs(last - first) < MOST_CELLS:
            raise BugsError(line, f"a range must have two ends, and fewer than {MOST_CELLS:,} numbers.")
        return np.append(first + np.sign(last - first) * np.arange(int(abs(last - first)) + 1), after)
    if tree.data == "text" or word not in (*CONVERSIONS, "structure") or depth > MOST_DEPTH:
        raise BugsError(line, f"`{word[:30]}` can't be read as numbers. In R, write the data with dump().")
    arguments = _arguments(tree)
    if word == "structure" and arguments:
        return _structure(arguments, in_list, depth, line)
    parts, size = [], 0
    for _, part in arguments:
        parts.append(_value(part, in_list, depth + 1).ravel("F"))
        refuse_if_over(size := size + len(parts[-1]))
    return np.concatenate([np.zeros(0), *parts])


def _structure(arguments: list[tuple[str, Tree[Token]]], in_list: bool, depth: int, line: int) -> Floats:
    named = dict(arguments[::-1])
    x, shape = _value(named.get(".Data", arguments[0][1]), in_list, depth + 1), named.get(".Dim", named.get("dim"))
    if shape is None:
        return x
    sizes = _value(shape, in_list, depth + 1).ravel()
    if not (0 < len(sizes) <= MOST_AXES and np.all((sizes > 0) & (sizes % 1 == 0))) or math.prod(sizes) != x.size:
        raise BugsError(line, f"{x.size:,} values don't fill an array of dimensions {show(sizes)}.")
    by_row = in_list and ".Data" in named
    from_r = (
        "dim" in named or not in_list or any(t.endswith("L") or ":" in t or t == "as.integer" for t in _words(shape))
    )
    if not (by_row or from_r) and np.sum(sizes > 1) > 1:
        raise BugsError(
            line,
            "BUGS would fill this array by row, and R by column. For rows write structure(.Data = c(...), .Dim = ...); "
            "for columns write `dim =` in place of `.Dim =`.",
        )
    return x.ravel("F").reshape(sizes.astype(int), order="C" if by_row else "F")


def _words(tree: Tree[Token]) -> list[str]:
    return [":"] if tree.data == "range" else [str(t) for t in tree.scan_values(lambda _: True)]


def _rectangular(text: str) -> Arrays:
    """A header such as `n[] y[,1] y[,2]`, then a row for each value of the first index, and END."""
    lines = [
        (number, words) for number, line in enumerate(text.split("\n"), 1) if (words := line.partition("#")[0].strip())
    ]
    columns: list[tuple[str, str]] = []
    while lines and "[" in lines[0][1]:
        number, header = lines.pop(0)
        if not re.fullmatch(r"([\w.]+\[\s*(,\s*[1-9][0-9]{0,3}\s*){0,7}\]\s*)+", header):
            raise BugsError(number, "each column's name must look like n[] or y[,1].")
        columns += re.findall(r"([\w.]+)\[([^\]]*)\]", header)
    rows = [(number, line.split()) for number, line in lines[: -1 if lines and lines[-1][1] == "END" else None]]
    refuse_if_over(len(rows) * len(columns))
    number_like = re.compile(ONE).fullmatch
    for number, cells in rows:
        if len(cells) != len(columns) or not all(map(number_like, cells)):
            raise BugsError(number, f"a row must hold {len(columns)} numbers, one for each column. Write NA for a gap.")
    if not rows:
        raise BugsError(1, "there are no rows after the header.")
    table, found = _numbers(",".join(cell for _, cells in rows for cell in cells)).reshape(len(rows), -1), {}
    for name in dict.fromkeys(name for name, _ in columns):
        own = {
            j: tuple(int(i) - 1 for i in inside.split(",")[1:]) for j, (n, inside) in enumerate(columns) if n == name
        }
        if len(set(own.values())) < len(own) or len(set(map(len, own.values()))) > 1:
            raise BugsError(1, f"the columns of `{name}` must differ, and have the same number of indices.")
        shape = (len(rows), *(max(axis) + 1 for axis in zip(*own.values(), strict=True)))
        refuse_if_over(math.prod(shape))
        found[name] = np.full(shape, np.nan)
        for j, index in own.items():
            np.moveaxis(found[name], 0, -1)[index] = table[:, j]
    return found
