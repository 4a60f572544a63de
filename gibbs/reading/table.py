"""From a text file or a workbook to a header and its rows.

The header is the first row that holds the wanted names, under a comma, a semicolon, a tab or whitespace.
"""

import csv
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbs.errors import GibbsError
from gibbs.reading.cells import AMBIGUOUS, NUMBER
from gibbs.reading.wanted import Wanted

MOST_CELLS = 10_000_000
MOST_BYTES = 400_000_000
TOP = 200  # the lines in which to look for the header
DELIMITERS = [",", ";", "\t", " "]

Row = tuple[int, Sequence[str]]  # its line number, and its cells


@dataclass
class Table:
    """A header, and the rows after it."""

    header: Sequence[str]
    rows: Iterable[Row]
    delimiter: str  # empty for a workbook


def refuse_if_over(count: int, limit: int = MOST_CELLS, unit: str = "cells") -> None:
    """Stop before the slow part."""
    if count > limit:
        raise GibbsError(f"it is over the limit of {limit:,} {unit}. Remove the columns or rows that aren't needed.")


def text_table(content: bytes, wanted: list[Wanted]) -> Table:
    """The table in a delimited text file."""
    from bs4.dammit import UnicodeDammit

    refuse_if_over(content.count(b"\n") - 1)
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup  # a BOM comes first
    if text is None or "\0" in text:
        raise GibbsError("it is not a text file. Save it as CSV (UTF-8) or xlsx.")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    tops: dict[str, list[Row]] = {
        delimiter: [(i + 1, _cells(line, delimiter)) for i, line in enumerate(lines[:TOP])] for delimiter in DELIMITERS
    }
    delimiter, number, header = _find_header(tops, wanted)
    refuse_if_over((len(lines) - number - 1) * len(header))
    return Table(header, _rows(lines[number:], delimiter, number), delimiter)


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


def _is_header(cells: Sequence[str], wanted: list[Wanted]) -> bool:
    return all(w.is_in(cells) for w in wanted if w.required) and any(w.is_in(cells) for w in wanted)


def _find_header(tops: dict[str, list[Row]], wanted: list[Wanted]) -> tuple[str, int, Sequence[str]]:
    found = [(d, n, cells) for d, rows in tops.items() for n, cells in rows if _is_header(cells, wanted)]
    found.sort(key=lambda candidate: candidate[1])
    for delimiter, number, header in found:  # a title can hold the names too, but no row of data follows it
        after = next((cells for n, cells in tops[delimiter] if n > number and "".join(cells).strip()), [])
        if len(after) >= len(header) and any(NUMBER.fullmatch(cell.strip()) for cell in after[: len(header)]):
            return delimiter, number, header
    if found:
        return found[-1] if found[-1][1] > found[0][1] else found[0]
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


def workbook_table(path: Path, wanted: list[Wanted], sheet: str | None) -> Table:
    """The table in an xlsx file."""
    import openpyxl

    try:
        _refuse_large_workbook(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that it doesn't read
            values, formulas = (openpyxl.load_workbook(path, read_only=True, data_only=flag) for flag in (True, False))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise GibbsError("it is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
    try:
        names = [page.title for page in values.worksheets]
        if sheet is not None and sheet not in names:
            raise GibbsError(f"it has no sheet `{sheet}`. Its sheets are: {', '.join(names)}.")
        tops = {name: list(itertools.islice(_sheet_rows(values[name]), TOP)) for name in ([sheet] if sheet else names)}
        holding = [name for name, top in tops.items() if any(_is_header(cells, wanted) for _, cells in top)]
        if len(holding) > 1:
            raise GibbsError(f"the sheets {', '.join(holding)} all hold the columns. Choose one with --sheet.")
        name = holding[0] if holding else max(tops, key=lambda name: len(tops[name]))
        _, number, header = _find_header({"": tops[name]}, wanted)
        rows = list(_sheet_rows(values[name], len(header)))[number:]
        if any("" in cells for _, cells in rows):  # a formula that was never calculated reads as blank
            written = itertools.islice(_sheet_rows(formulas[name], len(header)), number, None)
            rows = [
                (n, [a or b for a, b in zip(cells, raw, strict=True)])
                for (n, cells), (_, raw) in zip(rows, written, strict=True)
            ]
        return Table(header, rows, "")
    finally:
        values.close()
        formulas.close()


def _refuse_large_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        refuse_if_over(sum(part.file_size for part in archive.infolist()), 3 * MOST_BYTES, "bytes when unpacked")
        cells = 0
        for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(part) as stream:
                while block := stream.read(2**24):
                    cells += block.count(b"</c>")
                    refuse_if_over(cells)


def _sheet_rows(sheet: Any, width: int = 0) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record too small a range, which would drop rows
    for number, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else str(value) for value in row]
        # A stored number is never ambiguous, so 1.234 must not look like a typed one.
        cells = [
            c + "e0" if isinstance(v, float) and AMBIGUOUS.fullmatch(c) else c for c, v in zip(cells, row, strict=True)
        ]
        yield number, cells + [""] * (width - len(cells))
