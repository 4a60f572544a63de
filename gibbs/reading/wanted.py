"""Which columns a model needs from a file."""

import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass

from gibbs.errors import GibbsError, suggest
from gibbs.model.data import names_behind
from gibbs.model.model import Model
from gibbs.types import Values

# What a field holds, by the words in its annotation.
KINDS = {
    "labels": r"Labels|\[str\b",
    "matrix": r"Matrix|list\[list",
    "counts": r"Counts|\[(\w+\.)*(Annotated\[)?int\b",
    "vector": r"Vector|list|tuple|Sequence|ndarray",
    "number": r"\bint\b|float",
}


@dataclass(frozen=True)
class Wanted:
    """A field, and the columns that it is filled from."""

    field: str
    kind: str  # one of KINDS; or for a formula's column, "either" or "categories"
    required: bool
    columns: tuple[str, ...]  # empty for a matrix that takes x1, x2, ...

    def find(self, header: Sequence[str]) -> list[list[int]]:
        """The positions in a row that match each column."""
        keys = [key(cell) for cell in header]
        if not self.columns:
            pattern = re.escape(key(self.field)) + r"(_?\[?\.?\d+\]?)?"
            return [[i] for i, cell in enumerate(keys) if re.fullmatch(pattern, cell)] or [[]]
        exact = [[i for i, cell in enumerate(header) if cell.strip() == name] for name in self.columns]
        loose = [[i for i, cell in enumerate(keys) if cell == key(name)] for name in self.columns]
        return [first or second for first, second in zip(exact, loose, strict=True)]

    def is_in(self, header: Sequence[str]) -> bool:
        """Whether a row holds all its columns."""
        return all(self.find(header))


def key(name: str) -> str:
    """Names match whatever their case, and with spaces for underscores."""
    return "_".join(name.casefold().split())


def wanted_by(model: type[Model], columns: Mapping[str, str | Sequence[str]], given: Values) -> list[Wanted]:
    """The fields that a file may fill. It must fill the data: a default of the same length would be mixed in."""
    for name in columns:
        if name not in model.model_fields:
            raise GibbsError(f"{model.__name__} has no field `{name}`. {suggest(name, model.model_fields)}")
        if name in given:
            raise GibbsError(f"`{name}` is given both a value and a column. Choose one.")
    blank = model.model_construct()
    try:
        observed = names_behind(blank, list(blank.joint.entries))
    except AttributeError, TypeError:  # no joint, or one that needs the data
        observed = set()
    defaults = {name: getattr(blank, name, None) for name in model.model_fields}
    lengths = {len(value) for name, value in defaults.items() if name in observed and isinstance(value, Sized)}
    wanted = []
    for name, info in model.model_fields.items():
        text = f"{info.annotation!r} {[item for item in info.metadata if isinstance(item, str)]}"
        kind = next((kind for kind, pattern in KINDS.items() if re.search(pattern, text)), None)
        if kind is None and name in columns:
            raise GibbsError(f"`{name}` is not a number or an array, so it can't be read from a column.")
        required = name in columns or name in observed or name in model.same_length or info.is_required()
        may_be_one = isinstance(defaults[name], int | float) and re.search(KINDS["number"], text)
        single = kind == "number" or may_be_one  # a hyperparameter, unless required
        if kind is None or name in given or (single and not required):
            continue
        required = required or (isinstance(default := defaults[name], Sized) and len(default) in lengths)
        named = columns.get(name, () if kind == "matrix" else name)
        names = (named,) if isinstance(named, str) else tuple(named)
        if len(names) > 1 and kind != "matrix":
            raise GibbsError(f"`{name}` takes one column, not {len(names)}.")
        wanted.append(Wanted(name, kind, bool(required), names))
    return wanted
