"""`gibbs.from_file`."""

import json
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pydantic

from gibbs.errors import GibbsError, MissingError, show, suggest
from gibbs.model.building import graph_of
from gibbs.model.data import names_behind
from gibbs.model.fields import BadEntry, gaps
from gibbs.model.model import Model, describe_invalid
from gibbs.reading import rows as row_rules
from gibbs.reading.cells import BadCell, marks_shown, to_labels, to_numbers
from gibbs.reading.table import MOST_BYTES, Table, refuse_if_over, text_table
from gibbs.reading.wanted import Wanted, wanted_by
from gibbs.reading.workbook import workbook_table
from gibbs.types import Values

AnyModel = TypeVar("AnyModel", bound=Model)


class Origin(NamedTuple):
    """Where a table's values came from: each row's line, and each field's columns."""

    lines: list[int]
    columns: dict[str, list[str]]

    def place(self, field: str, index: Sequence[int]) -> str:
        """The line and column of one entry."""
        column = self.columns[field][index[1] if len(index) > 1 else 0]
        return f"line {self.lines[index[0] if len(index) else 0]}, `{column}`"


def from_file(
    model: type[AnyModel],
    path: str | Path,
    /,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    sheet: str | None = None,
    **fields: object,
) -> AnyModel:
    """A model whose data come from a CSV, TSV, whitespace-separated, xlsx or JSON file.

    Args:
        model: the model's class.
        path: the file. Its columns, or its keys, have the names of fields.
        columns: other names for fields, as in `{"y": "weight", "x": ["age", "height"]}`.
        sheet: the sheet to read, if several in a workbook hold the columns.
        fields: values for fields that the file doesn't give.
    """
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise GibbsError("Pass the model's class first, then the file: from_file(Visitors, 'weeks.csv').")
    return read_into(model, Path(path), columns or {}, sheet, fields)


def read_into(
    model: type[AnyModel], path: Path, columns: Mapping[str, str | Sequence[str]], sheet: str | None, fields: Values
) -> AnyModel:
    """`from_file`, with the fields in a dict so that they may have any name."""
    wanted = wanted_by(model, columns, fields)
    origin = Origin([], {})
    try:
        refuse_if_over(path.stat().st_size, MOST_BYTES, "bytes")
        if path.suffix.lower() == ".json":
            values = _from_json(path.read_bytes(), model, wanted)
        elif not wanted:
            raise GibbsError(f"{model.__name__} has no data left to read from a table.")
        elif path.suffix.lower() in (".xlsx", ".xlsm"):
            values, origin = _from_table(workbook_table(path, wanted, sheet), wanted)
        else:
            values, origin = _from_table(text_table(path.read_bytes(), wanted), wanted)
        built = model(**values | fields)
        _refuse_gaps(built, values, origin)
        return built
    except OSError as error:
        raise GibbsError(f"Can't read {path}: {error.strerror}.") from error
    except pydantic.ValidationError as error:
        raise GibbsError(f"{path}: {_locate(error, origin) or describe_invalid(error)}") from error
    except GibbsError as error:
        raise GibbsError(f"{path}: {error}") from error


def _from_table(table: Table, wanted: list[Wanted]) -> tuple[Values, Origin]:
    """The fields' values, and where each came from."""
    positions = {}
    for one in (one for one in wanted if one.is_in(table.header)):
        for found in one.find(table.header):
            if len(found) > 1:
                raise GibbsError(f"the header names `{table.header[found[0]].strip()}` twice. Rename one of them.")
        positions[one] = [found[0] for found in one.find(table.header)]
    used = sorted({i for found in positions.values() for i in found})
    labels = [i for one, found in positions.items() for i in found if one.kind == "labels"]
    rows = row_rules.data_rows(table, used)
    row_rules.refuse_summaries(rows, len(table.header), used, labels)
    text, lines = {i: [cells[i].strip() for _, cells in rows] for i in used}, [line for line, _ in rows]
    row_rules.fill_merged(text, lines, table, labels)
    marks = marks_shown([text[i][:1000] for i in used if i not in labels])

    def column(i: int, kind: str) -> Any:
        try:
            if kind == "labels":
                return to_labels(text[i], table.delimiter)
            numbers = to_numbers(text[i], marks, kind == "counts", table.delimiter)
        except BadCell as bad:
            place = f"line {rows[bad.row][0]}, column `{table.header[i].strip()}`"
            raise GibbsError(f"{place}: `{text[i][bad.row][:40]}` {bad}.") from None
        row_rules.refuse_unnamed_total(rows, numbers)
        return numbers

    values: Values = {}
    for one, found in positions.items():
        parts = [column(i, one.kind) for i in found]
        if one.kind == "number" and len(rows) > 1:
            raise GibbsError(f"`{one.field}` is a single number, but the file has {len(rows)} rows.")
        values[one.field] = (
            np.column_stack(parts) if one.kind == "matrix" else parts[0][0] if one.kind == "number" else parts[0]
        )
    return values, Origin(lines, {w.field: [table.header[i].strip() for i in found] for w, found in positions.items()})


def _refuse_gaps(model: Model, values: Values, origin: Origin) -> None:
    """Find the cell behind a gap that the joint can't impute, even if a property has moved it."""
    entries = model.joint.entries if model.joint else {}
    masks = {n: mask for n in origin.columns if n not in entries and (mask := gaps(values[n])) is not None}
    for name in masks if entries else ():
        try:
            graph_of(model)
        except MissingError as error:
            if name in names_behind(model, [error.name]):
                raise GibbsError(
                    f"{origin.place(name, np.argwhere(masks[name])[0])}: the value is missing, and `{name}` has no "
                    "distribution to impute it from. Fill it in, or drop the row."
                ) from None
        except GibbsError:  # a fault of the model, which the run explains
            return


def _from_json(content: bytes, model: type[Model], wanted: list[Wanted]) -> Values:
    def no_repeats(pairs: list[tuple[str, Any]]) -> Values:
        if len(found := dict(pairs)) < len(pairs):
            raise GibbsError("a key appears twice in one object. Remove one of them.")
        return found

    refuse_if_over(content.count(b","))
    try:
        data = json.loads(content, object_pairs_hook=no_repeats)
    except (ValueError, RecursionError) as error:
        raise GibbsError(f"it is not valid JSON: {error}") from None
    if isinstance(data, list) and data and all(isinstance(record, dict) for record in data):
        data = {name: [record.get(name) for record in data] for name in {name: None for r in data for name in r}}
    if not isinstance(data, dict):
        raise GibbsError(
            f'it must hold an object whose keys are fields, such as {{"y": [1, 2]}}, not {show(data)[:40]}.'
        )
    keys = list(data)
    values = {name: data[name] for name in keys if name in model.model_fields}
    used = set(values)
    for one in wanted:
        if one.is_in(keys):
            names = [keys[found[0]] for found in one.find(keys)]
            parts, used = [data[name] for name in names], used | set(names)
            if one.kind == "matrix" and names != [one.field]:
                if len({len(part) if isinstance(part, list) else -1 for part in parts} - {-1}) != 1:
                    raise GibbsError(f"{', '.join(names)} must be lists of one length, to make `{one.field}`.")
                parts = [np.array(parts, object).T.tolist()]
            values[one.field] = parts[0]
        elif one.required:
            raise GibbsError(
                f"`{', '.join(one.columns) or one.field}` is missing. The keys found are: {', '.join(keys[:30])}. "
                f"Say which to use with --column {one.field}=NAME (in Python, columns=)."
            )
    for name in set(keys) - used:  # other keys are ignored, as other columns are, unless they look like a slip
        if not values or (not isinstance(data[name], list) and get_close_matches(name, model.model_fields)):
            raise GibbsError(f"{model.__name__} has no field `{name}`. {suggest(name, model.model_fields)}")
    return values


def _locate(error: pydantic.ValidationError, origin: Origin) -> str:
    """The line of the first invalid entry, if it came from a table."""
    for problem in error.errors():
        bad, (field, *inside) = problem.get("ctx", {}).get("error"), problem["loc"] or ("",)
        if field in origin.columns and isinstance(bad, BadEntry):
            return f"{origin.place(str(field), bad.index)}: {bad.reason}, but it is {show(bad.value)}."
        if field in origin.columns and inside and isinstance(inside[0], int):
            return f"{origin.place(str(field), [inside[0]])}: {problem['msg']}, but it is {show(problem['input'])}."
    return ""
