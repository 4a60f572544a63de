"""From an xlsx workbook to a header and its rows."""

import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from gibbs.errors import GibbsError
from gibbs.reading.cells import AMBIGUOUS
from gibbs.reading.table import MOST_BYTES, TOP, Merge, Row, Table, find_header, is_header, refuse_if_over
from gibbs.reading.wanted import Wanted

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

EMPTY_TEXT = " "  # the result of a formula such as =IF(A3="","",A3), as opposed to no result


def workbook_table(path: Path, wanted: list[Wanted], sheet: str | None) -> Table:
    """The table in an xlsx file."""
    import openpyxl

    try:
        _refuse_if_large(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that it doesn't read
            values, formulas = (openpyxl.load_workbook(path, read_only=True, data_only=flag) for flag in (True, False))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise GibbsError("it is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
    try:
        names = [page.title for page in values.worksheets]
        if sheet is not None and sheet not in names:
            raise GibbsError(f"it has no sheet `{sheet}`. Its sheets are: {', '.join(names)}.")
        tops = {name: list(itertools.islice(_rows(values[name]), TOP)) for name in ([sheet] if sheet else names)}
        holding = [name for name, top in tops.items() if any(is_header(cells, wanted) for _, cells in top)]
        if len(holding) > 1:
            raise GibbsError(f"the sheets {', '.join(holding)} all hold the columns. Choose one with --sheet.")
        name = holding[0] if holding else max(tops, key=lambda name: len(tops[name]))
        _, number, header = find_header({"": tops[name]}, wanted)
        rows = list(_rows(values[name], len(header)))[number:]
        if any("" in cells for _, cells in rows):  # a formula that was never calculated reads as blank
            written = itertools.islice(_rows(formulas[name], len(header)), number, None)
            rows = [
                (n, [a or b for a, b in zip(cells, raw, strict=True)])
                for (n, cells), (_, raw) in zip(rows, written, strict=True)
            ]
        while rows and not "".join(rows[-1][1]).strip():
            rows.pop()
        return Table(header, rows, "", _merges(values[name]))
    finally:
        values.close()
        formulas.close()


def _refuse_if_large(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        refuse_if_over(sum(part.file_size for part in archive.infolist()), 3 * MOST_BYTES, "bytes when unpacked")
        cells = 0
        for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(part) as stream:
                while block := stream.read(2**24):
                    cells += block.count(b"</c>")
                    refuse_if_over(cells)


def _rows(sheet: ReadOnlyWorksheet, width: int = 0) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record too small a range, which would drop rows
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_text(cell.value, cell.data_type) for cell in row]
        yield number, cells + [""] * (width - len(cells))


def _text(value: object, kind: str) -> str:
    if value is None:
        return EMPTY_TEXT if kind == "str" else ""
    # A stored number is never ambiguous, so 1.234 must not look like a typed one.
    return f"{value}e0" if isinstance(value, float) and AMBIGUOUS.fullmatch(str(value)) else str(value)


def _merges(sheet: ReadOnlyWorksheet) -> list[Merge]:
    """The merged ranges, which openpyxl gives only for a workbook that it loads whole."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as stream:
        names = re.findall(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""", stream.read())
    corners = {name.decode(): range_boundaries(name.decode()) for name in names}
    return [
        Merge(name, range(top, end + 1), range(left - 1, right)) for name, (left, top, right, end) in corners.items()
    ]
