"""`gibbs.from_bugs`; and R's and BUGS's data for a model that is written in Python."""

import linecache
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gibbs.bugs.data import Source, read_all, read_text
from gibbs.bugs.source import RESERVED, python_name
from gibbs.bugs.syntax import parse, parts_of, refs_in
from gibbs.bugs.translating import translate
from gibbs.errors import GibbsError
from gibbs.model.model import Model
from gibbs.types import Values


class Translation(NamedTuple):
    """A module's source, the name of its class, and the values of that class's fields."""

    source: str
    title: str
    fields: Values

    def model(self) -> Model:
        """Run the source."""
        name, scope = f"<{self.title}, translated {zlib.crc32(self.source.encode()):08x}>", {"__name__": self.title}
        linecache.cache[name] = len(self.source), None, self.source.splitlines(keepends=True), name  # for tracebacks
        exec(compile(self.source, name, "exec"), scope)
        kind: type[Model] = scope[self.title]  # type: ignore[assignment]
        return kind(**self.fields)


def translation(path: Path, data: Source | Iterable[Source] | None, inits: Source | None) -> Translation:
    """Of a file, for these data."""
    title = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", path.stem))
    title = title if title[:1].isalpha() and title not in RESERVED else f"Model{title}"
    try:
        program = parse(read_text(path))
    except GibbsError as error:
        raise GibbsError(f"{path}: {error}") from error
    waiting = [ref for _, ref in program.declared]
    waiting += [e for r in program.relations for e in (r.target, *r.expressions, *dict(r.loops).values())]  # type: ignore[misc]
    names = set[str]()
    for expression in waiting:  # it grows
        names.update(ref.name for ref in refs_in(expression) if ref is expression)
        waiting += parts_of(expression)  # type: ignore[arg-type]
    values, starts = ({n: x for n, x in read_all(one, names).items() if n in names} for one in (data, inits))
    try:
        module = translate(program, values, starts)
    except GibbsError as error:
        raise GibbsError(f"{path}: {error}") from error
    return Translation(module.text(title), title, module.data())


def from_bugs(path: str | Path, data: Source | Iterable[Source] | None = None, inits: Source | None = None) -> Model:
    """The model in a BUGS or JAGS file. `gibbs translate` prints the source that it is made from.

    Args:
        path: the file.
        data: a dict; or a file of R's dump(), BUGS's list(...) or rectangular form, JSON or CSV; or a list of these.
        inits: starting values, in the same forms. They are seldom needed.
    """
    if not isinstance(path, str | Path) or re.search(r"model\s*\{", str(path)):
        raise GibbsError("from_bugs takes the name of a file. Save the model's text in one first.")
    return translation(Path(path), data, inits).model()


def fields_from(path: Path, model: type[Model]) -> Values:
    """The fields that one of R's or BUGS's files gives. `x.bar` fills x_bar; or x_bar_data, as a translation has it."""
    found = {}
    for name, x in read_all(path, ()).items():
        own = python_name(name)
        for field in [field for field in (own, f"{own}_", f"{own}_data") if field in model.model_fields][:1]:
            found[field] = x.item() if x.size == 1 and model.model_fields[field].annotation in (int, float) else x
    if not found:
        raise GibbsError(
            f"{path} gives none of the fields of {model.__name__}, which are {', '.join(model.model_fields)}."
        )
    return found
