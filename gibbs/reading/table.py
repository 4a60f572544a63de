"""From a text file to a header and its rows.

The header is the first row that holds the wanted names, under a comma, a semicolon, a tab or whitespace.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gibbs.errors import GibbsError
from gibbs.reading.cells import NUMBER
from gibbs.reading.wanted import Wanted

MOST_CELLS = 10_000_000
MOST_BYTES = 400_000_000
TOP = 200  # the lines in which to look for the header
DELIMITERS = [",", ";", "\t", " "]

Row = tuple[int, Sequence[str]]  # its line number, and its cells


class Merge(NamedTuple):
    """A workbook's merged cell. Only its first line and column hold the value."""

    name: str
    lines: range
    columns: range


@dataclass
class Table:
    """A header, and the rows after it."""

    header: Sequence[str]
    rows: Iterable[Row]
    delimiter: str  # empty for a workbook
    merges: Sequence[Merge] = ()


def refuse_if_over(count: int, limit: int = MOST_CELLS, unit: str = "cells") -> None:
    """Stop before the slow part."""
    if count > limit:
        raise GibbsError(f"it is over the limit of {limit:,} {unit}. Remove the columns or rows that aren't needed.")


def decoded(content: bytes) -> str:
    """The text in a file."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup  # a BOM comes first
    if text is None or "\0" in text:
        raise GibbsError("it is not a text file. Save it as CSV (UTF-8) or xlsx, or a model as plain text.")
    return text


def text_table(content: bytes, wanted: list[Wanted]) -> Table:
    """The table in a delimited text file."""
    refuse_if_over(content.count(b"\n") - 1)
    text = decoded(content)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    tops: dict[str, list[Row]] = {
        delimiter: [(i + 1, _cells(line, delimiter)) for i, line in enumerate(lines[:TOP])] for delimiter in DELIMITERS
    }
    delimiter, number, header = find_header(tops, wanted)
    refuse_if_over((len(lines) - number - 1) * len(header))
    if _has_row_names(lines[number:TOP], delimiter, len(header)):
        header = ["", *header]
    return Table(header, _rows(lines[number:], delimiter, number), delimiter)


def _has_row_names(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R's write.table leaves them."""
    lines = [line.strip(" ") for line in lines if line.strip()]
    rows = [_cells(line, delimiter) for line in lines]
    if any(len(cells) != width + 1 for cells in rows) or not any(cells[-1] for cells in rows):
        return False
    names = [cells[0] for cells in rows]
    counted = len(names) > 2 and delimiter != "," and names == [str(i + 1) for i in range(len(names))]
    named = all(line.startswith('"') for line in lines) or (
        delimiter in "\t;" and not any(map(NUMBER.fullmatch, names))
    )
    return counted or (named and len(set(names)) == len(names))


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    lines = (line.replace("\t", " ").strip() if delimiter == " " else line.strip(" ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _cells(line: str, delimiter: str) -> list[str]:
    return list(next(_reader([line[:100_000]], delimiter, strict=False), []))


def _rows(lines: list[str], delimiter: str, offset: int) -> Iterator[Row]:
    reader, done = _reader(lines, delimiter, strict=True), 0
    try:
        for cells in reader:
            yield offset + done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        raise GibbsError(f"line {offset + done + 1}: {error}. Check the quotation marks.") from None


def is_header(cells: Sequence[str], wanted: list[Wanted]) -> bool:
    """Whether a row holds the wanted names."""
    return all(w.is_in(cells) for w in wanted if w.required) and any(w.is_in(cells) for w in wanted)


def find_header(tops: dict[str, list[Row]], wanted: list[Wanted]) -> tuple[str, int, Sequence[str]]:
    """The delimiter, the header's line number and its cells, from the top rows under each delimiter."""
    found = [(d, n, cells) for d, rows in tops.items() for n, cells in rows if is_header(cells, wanted)]
    found.sort(key=lambda candidate: candidate[1])
    for delimiter, number, header in found:  # a title can hold the names too, but no row of data follows it
        after = next((cells for n, cells in tops[delimiter] if n > number and "".join(cells).strip()), [])
        if len(after) >= len(header) and any(NUMBER.fullmatch(cell.strip()) for cell in after[: len(header) + 1]):
            return delimiter, number, header
    if found:
        return found[-1] if found[-1][1] > found[0][1] else found[0]
    return _implied_header(tops, wanted)


def _implied_header(tops: dict[str, list[Row]], wanted: list[Wanted]) -> tuple[str, int, Sequence[str]]:
    """Bare numbers need no header if just one field is wanted: in one column, or in several for a matrix."""
    one, *others = [w for w in wanted if w.required] or wanted
    for delimiter in sorted(tops, reverse=True) if not others and one.columns in ((), (one.field,)) else ():
        rows = [[cell.strip() for cell in cells] for _, cells in tops[delimiter] if "".join(cells).strip()]
        if rows and len(rows[0]) == 1 and "," in rows[0][0] and one.kind == "matrix":
            continue  # the commas part its columns
        if rows and all(NUMBER.fullmatch(cell) or cell == "NA" for cell in rows[0]):
            if one.kind == "matrix":
                return delimiter, 0, [f"{one.field}{i + 1}" for i in range(len(rows[0]))]
            if len(rows[0]) == 1 and not all("," in cells[0] for cells in rows):
                return delimiter, 0, [one.field]
    raise GibbsError(_no_header(tops, wanted))


def _no_header(tops: dict[str, list[Row]], wanted: list[Wanted]) -> str:
    """Guess at the header, only to say what it lacks."""
    rows = [[c.strip() for c in cells if c.strip()] for d, top in tops.items() if d != " " for _, cells in top]
    if all(len(cells) <= 1 for cells in rows) and " " in tops:
        rows = [list(cells) for _, cells in tops[" "]]
    if not any(rows):
        return "it is empty."
    named = [cells for cells in rows if cells and not any(map(NUMBER.fullmatch, cells))]
    header = max(named, key=lambda cells: (sum(w.is_in(cells) for w in wanted), len(cells)), default=[])
    if len(header) < max(map(len, rows[:3])) and not any(w.is_in(header) for w in wanted):
        header = []
    lacking = [w for w in wanted if w.required and not w.is_in(header)] or wanted
    if not header:
        return (
            f"it has no header. Add a first line that names the columns, such as {', '.join(w.field for w in lacking)}."
        )
    first = lacking[0]
    absent = [name for name, at in zip(first.columns, first.find(header), strict=False) if not at] or [first.field]
    example = "NAME,NAME" if first.kind == "matrix" else "NAME"
    return (
        f"the column `{absent[0]}` is missing. The columns found are: {', '.join(header[:30])}. "
        f"Say which to use with --column {first.field}={example} (in Python, columns=)."
    )
