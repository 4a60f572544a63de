"""From what is typed on the command line to a model."""

import json
import re
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from gibbs.bugs.data import is_bugs_data
from gibbs.bugs.loading import Translation, fields_from, translation
from gibbs.errors import GibbsError, suggest
from gibbs.files import run_file
from gibbs.model.model import Model
from gibbs.reading.read import read_into, some_fields
from gibbs.reading.wanted import wanted_by
from gibbs.types import Values


def registered() -> dict[str, Any]:
    """The entry points of the installed models, by name."""
    return {point.name: point for point in sorted(entry_points(group="gibbs.models"), key=lambda p: p.name)}


def find_model(name: str) -> type[Model]:
    """The class that a registered name, `file.py` or `file.py:Class` stands for."""
    file, _, wanted = name.rpartition(":") if ".py:" in name else (name, "", "")
    if not file.endswith(".py"):
        if name not in registered():
            raise GibbsError(f"There is no model `{name}`. {suggest(name, registered())} For your own, give file.py.")
        found: type[Model] = registered()[name].load()
        return found
    module = run_file(Path(file))
    models = {n: c for n, c in vars(module).items() if isinstance(c, type) and issubclass(c, Model) and c is not Model}
    own = [n for n, c in models.items() if c.__module__ == module.__name__] or list(models)
    if not models:
        raise GibbsError(f"{file} defines no model. Write one as `class MyModel(gibbs.Model):`.")
    if wanted and wanted not in models:
        raise GibbsError(f"{file} has no model `{wanted}`. {suggest(wanted, models)}")
    if not wanted and len(own) > 1:
        raise GibbsError(f"{file} defines {', '.join(own)}. Choose one, as in {file}:{own[0]}.")
    return models[wanted or own[0]]


def _pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise GibbsError(f"{option} takes NAME=VALUE, not `{text}`.")
        if name in pairs:
            raise GibbsError(f"{option} gives `{name}` twice. Give all its values at once.")
        pairs[name] = value
    return pairs


def assignments(texts: list[str] | None, option: str) -> dict[str, Any]:
    """NAME=VALUE pairs, where each value is JSON or a bare word."""
    values = {}
    for name, value in _pairs(texts, option).items():
        try:
            values[name] = json.loads(value)
        except ValueError:
            if "," in value or value.startswith("["):
                raise GibbsError(
                    f"{option} {name}: can't read `{value}`. Write a list as '[500,523]', a missing entry as null, "
                    "and a number with no commas in it."
                ) from None
            values[name] = value
    return values


def loss_named(text: str) -> tuple[str, Values]:
    """`linex:a=0.5` as a name and its parameters."""
    name, *rest = text.split(":")
    return name, assignments(rest, "--loss")


def column_names(columns: list[str] | None) -> dict[str, list[str]]:
    """Each field's columns, from --column."""
    return {field: [part.strip() for part in text.split(",")] for field, text in _pairs(columns, "--column").items()}


def is_bugs(name: str) -> bool:
    """Whether MODEL is a file in the BUGS language."""
    other = name in registered() or re.search(r"\.py(:|$)|\.(nc|ipynb)$", name)
    return not other and (Path(name).is_file() or Path(name).suffix.lower() in (".bug", ".bugs", ".jags", ".txt"))


def translated(name: str, fields: list[str] | None, data: list[Path] | None, inits: Path | None) -> Translation:
    """A BUGS file, with its data from --data and --set."""
    return translation(Path(name), [*(data or ()), assignments(fields, "--set")], inits)


def build_model(
    name: str,
    fields: list[str] | None,
    data: list[Path] | None,
    columns: list[str] | None,
    sheet: str | None,
    formula: str | None,
    inits: Path | None = None,
) -> Model:
    """The model, with its fields from --set and --data."""
    if is_bugs(name):
        if columns or sheet or formula:
            raise GibbsError("A BUGS model reads its data by name, so it takes no --column, --sheet or --formula.")
        return translated(name, fields, data, inits).model()
    if inits:
        raise GibbsError("--inits is for a BUGS model. For this one, use --start NAME=VALUE.")
    model, values = find_model(name), assignments(fields, "--set")
    tables = [path for path in data or () if not is_bugs_data(path)]
    for path in (path for path in data or () if path not in tables[-1:]):
        more = some_fields(model, path, column_names(columns), sheet) if path in tables else fields_from(path, model)
        for field in more.keys() & values.keys():
            raise GibbsError(f"{path} gives `{field}`, which is already given. Remove one.")
        values |= more
    if not tables:
        if columns or sheet or formula:
            raise GibbsError("--column, --sheet and --formula describe a table. Name its file with --data FILE.")
        refuse_mixed_data(model, values, data or [])
        return model(**values)
    named = {field: names for field, names in column_names(columns).items() if not (tables[1:] and field in values)}
    return read_into(model, tables[-1], named, sheet, values, formula)


def refuse_mixed_data(model: type[Model], values: Values, files: list[Path]) -> None:
    """The files must give all the data, or a default of the same length would be mixed in."""
    for one in wanted_by(model, {}, values) if files else ():
        if one.required:
            raise GibbsError(f"`{one.field}` is missing from {', '.join(map(str, files))}. Add it, or use --set.")
