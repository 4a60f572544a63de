"""`gibbs.from_file` and `gibbs.from_formula`."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from gibbs.errors import GibbsError, MissingError, show, suggest
from gibbs.model.building import graph_of
from gibbs.model.data import names_behind
from gibbs.model.fields import BadEntry, Columns, gaps, with_names
from gibbs.model.model import Model, describe_invalid
from gibbs.reading import formulas
from gibbs.reading import rows as row_rules
from gibbs.reading.cells import BadCell, kind_of, marks_shown, to_labels, to_numbers
from gibbs.reading.table import MOST_BYTES, Table, refuse_if_over, text_table
from gibbs.reading.wanted import Wanted, wanted_by
from gibbs.reading.workbook import workbook_table
from gibbs.types import Values


class Origin(NamedTuple):
    """Where a table's values came from: each row's line, and each field's columns."""

    lines: list[int]
    columns: dict[str, list[str]]

    def place(self, field: str, index: Sequence[int]) -> str:
        """The line and column of one entry."""
        column = self.columns[field][index[1] if len(index) > 1 else 0]
        return f"line {self.lines[index[0] if len(index) else 0]}, `{column}`"


def from_file[M: Model](
    model: type[M],
    path: str | Path,
    /,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    sheet: str | None = None,
    **fields: object,
) -> M:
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


def from_formula[M: Model](
    model: type[M],
    formula: str,
    data: formulas.Table | str | Path,
    /,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    **fields: object,
) -> M:
    """A regression whose response and covariates come from a formula, such as "bwt ~ lwt + smoke * race".

    `data` is a DataFrame, a dict of columns or a file. The other arguments are as for `from_file`.
    """
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise GibbsError('Pass the model\'s class first: from_formula(Regression, "y ~ a + b", table).')
    if isinstance(data, str | Path):
        return read_into(model, Path(data), columns or {}, sheet, fields, formula)
    design, header = formulas.Design(model, formula), list(map(str, formulas.as_columns(data)))
    values = design.fields(table := formulas.as_columns(data))
    for one in design.others(columns or {}, fields):
        if one.is_in(header):
            values[one.field] = table[header[one.find(header)[0][0]]]
        elif one.required:
            raise GibbsError(f"The table has no column for `{one.field}`. Say which to use with columns=.")
    return _noting(model(**values | fields), columns or {})


def read_into[M: Model](
    model: type[M],
    path: Path,
    columns: Mapping[str, str | Sequence[str]],
    sheet: str | None,
    fields: Values,
    formula: str | None = None,
) -> M:
    """`from_file`, with the fields in a dict so that they may have any name."""
    design = formulas.Design(model, formula) if formula else None
    wanted = design.wanted + design.others(columns, fields) if design else wanted_by(model, columns, fields)
    with _naming(path):
        values, origin = _read(path, model, wanted, sheet)
        try:
            if design:
                values = design.fields(formulas.taken_from(values), origin.lines) | values
                origin.columns[design.response] = [design.left]
            built = model(**values | fields)
        except pydantic.ValidationError as error:
            raise GibbsError(_locate(error, origin) or describe_invalid(error)) from error
        _refuse_gaps(built, values, origin)
        return _noting(built, columns)


def _noting[M: Model](model: M, columns: Mapping[str, str | Sequence[str]]) -> M:
    """New cases may then go by the same names."""
    names = {field: [named] if isinstance(named, str) else named for field, named in columns.items()}
    model._columns = {field: one[0] for field, one in names.items() if np.ndim(getattr(model, field)) == 1}
    return model


def some_fields(
    model: type[Model], path: Path, columns: Mapping[str, str | Sequence[str]], sheet: str | None
) -> Values:
    """Those that a file gives, if others will give the rest."""
    with _naming(path):
        return _read(path, model, [replace(one, required=False) for one in wanted_by(model, columns, {})], sheet)[0]


def read_columns(path: Path, names: Iterable[str]) -> Values:
    """Any of these columns that a table has."""
    return _read(path, Model, [Wanted(name, "vector", False, (name,)) for name in names], None)[0]


def read_cases(model: Model, path: Path, columns: Mapping[str, str | Sequence[str]], target: str) -> Values:
    """New cases for a model to predict, from a file whose columns are named as its own data's were."""
    blank, wanted, made = type(model), list[Wanted](), formulas.codings(model)
    for one in wanted_by(blank, {name: one for name, one in columns.items() if name not in made}, made):
        value = getattr(model, one.field)
        names = value.names if isinstance(value, Columns) and value.names else one.columns
        if np.ndim(value) and one.field != target:
            wanted.append(Wanted(one.field, one.kind, False, names))
    wanted += [one for coding in made.values() for one in coding.wanted]
    with _naming(path):
        values, origin = _read(path, blank, wanted, None)
        table = formulas.taken_from(values)
        return values | {name: coding.coded(table, origin.lines) for name, coding in made.items()}


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GibbsError(f"Can't read {path}: {error.strerror}.") from error
    except GibbsError as error:
        raise GibbsError(f"{path}: {error}") from error


def _read(path: Path, model: type[Model], wanted: list[Wanted], sheet: str | None) -> tuple[Values, Origin]:
    refuse_if_over(path.stat().st_size, MOST_BYTES, "bytes")
    if path.suffix.lower() == ".json":
        return _from_json(path.read_bytes(), model, wanted), Origin([], {})
    if not wanted:
        raise GibbsError(f"{model.__name__} has no data left to read from a table.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _from_table(workbook_table(path, wanted, sheet), wanted)
    return _from_table(text_table(path.read_bytes(), wanted), wanted)


def _from_table(table: Table, wanted: list[Wanted]) -> tuple[Values, Origin]:
    """The fields' values, and where each came from."""
    positions = {}
    for one in (one for one in wanted if one.is_in(table.header)):
        for found in one.find(table.header):
            if len(found) > 1:
                raise GibbsError(f"the header names `{table.header[found[0]].strip()}` twice. Rename one of them.")
        positions[one] = [found[0] for found in one.find(table.header)]
    used = sorted({i for found in positions.values() for i in found})
    rows = row_rules.data_rows(table, used)
    kinds = {one: kind_of(one.kind, (cells[at[0]] for _, cells in rows)) for one, at in positions.items()}
    labels = [i for one, found in positions.items() for i in found if kinds[one] == "labels"]
    row_rules.refuse_summaries(rows, len(table.header), used, labels)
    text, lines = {i: [cells[i].strip() for _, cells in rows] for i in used}, [line for line, _ in rows]
    row_rules.fill_merged(text, lines, table, labels)
    marks = marks_shown([text[i][:1000] for i in used if i not in labels])

    def column(i: int, kind: str, hint: str) -> Any:
        try:
            if kind == "labels":
                return to_labels(text[i], table.delimiter)
            numbers = to_numbers(text[i], marks, kind == "counts", table.delimiter)
        except BadCell as bad:
            place = f"line {rows[bad.row][0]}, column `{table.header[i].strip()}`"
            raise GibbsError(f"{place}: `{text[i][bad.row][:40]}` {bad}.{hint}") from None
        row_rules.refuse_unnamed_total(rows, numbers)
        return numbers

    values: Values = {}
    for one, found in positions.items():
        hint = f" For a column of categories, write C({one.columns[0]})." if one.kind == "either" else ""
        parts = [column(i, kinds[one], hint) for i in found]
        if one.kind == "number" and len(rows) > 1:
            raise GibbsError(f"`{one.field}` is a single number, but the file has {len(rows)} rows.")
        if one.kind == "matrix":
            values[one.field] = with_names(np.column_stack(parts), one.columns)
        else:
            values[one.field] = parts[0][0] if one.kind == "number" else parts[0]
    return values, Origin(lines, {w.field: [table.header[i].strip() for i in found] for w, found in positions.items()})


def _refuse_gaps(model: Model, values: Values, origin: Origin) -> None:
    """Find the cell behind a gap that the joint can't impute, even if a property has moved it."""
    entries = model.joint.entries if model.joint else {}
    masks = {n: mask for n in origin.columns if n not in entries and (mask := gaps(values.get(n, 0))) is not None}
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
