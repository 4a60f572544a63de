"""Telling rows of data from blank lines, totals, notes and rows that have slipped a column."""

import bisect
import re
import warnings
from collections.abc import Sequence

import numpy as np

from gibbs.errors import GibbsError
from gibbs.reading.cells import NUMBER
from gibbs.reading.table import Row, Table
from gibbs.types import Floats

SUMMARY = re.compile(r"((grand|sub)[ -]?)?(totals?|sum|mean|average|avg)\s*:?", re.IGNORECASE)


def data_rows(table: Table, used: Sequence[int]) -> list[Row]:
    """The rows that hold data, each with at least the columns in `used`."""
    width, needed, skipped = len(table.header), max(used) + 1, []
    rows: list[Row] = []
    for line, cells in table.rows:
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            skipped.append(line)
            if not (width == len(cells) == 1 and cells[0] == ""):  # "" is how one empty cell is written
                continue
        if len(cells) > width and "".join(cells[width:]).strip():
            raise GibbsError(
                f"line {line} has {len(cells)} cells ({_shown(cells)}), but the header has {width}. Name every "
                "column, and write numbers with a decimal point and no thousands separator."
            )
        if len(cells) < (width if table.delimiter == " " else needed):
            raise GibbsError(
                f"line {line} has {len(cells)} of the {width} cells ({_shown(cells)}). Write NA for a missing "
                "value, or remove the line if it is a note."
            )
        rows.append((line, tuple(cells)))  # the garbage collector stops tracking a tuple of text
    if not rows:
        raise GibbsError("it has no rows below its header.")
    kept = {line for line, _ in rows} if width == 1 and skipped else set()
    if inside := [line for line in skipped if kept and line not in kept and rows[0][0] < line < rows[-1][0]]:
        warnings.warn(
            f"The blank line {inside[0]} was skipped. If it is a missing value, write NA there.", stacklevel=4
        )
    if table.delimiter == ",":
        _refuse_split_numbers(rows, width, used)
    return rows


def fill_merged(text: dict[int, list[str]], lines: list[int], table: Table, labels: Sequence[int]) -> None:
    """A label that is merged down its column holds for each of those rows. A merged number might not."""
    for merge in table.merges:
        first, last = (bisect.bisect_left(lines, line) for line in (merge.lines.start, merge.lines.stop))
        for i in [i for i in text if i in merge.columns and first < last]:
            if i not in labels or i != merge.columns[0] or lines[first] != merge.lines[0]:
                raise GibbsError(
                    f"the cells {merge.name} are merged, so it is not clear what the column "
                    f"`{table.header[i].strip()}` holds there. Unmerge them, and give each row its own value."
                )
            text[i][first:last] = [text[i][first]] * (last - first)


def _refuse_split_numbers(rows: list[Row], width: int, used: Sequence[int]) -> None:
    """An unquoted 1,200 makes its row longer, and may spill into an empty last column."""
    shortest = min(width, *(len(cells) for _, cells in rows[:1000]))
    for line, cells in rows:
        for i in range(min(max(used) + 1, len(cells) - 1)) if len(cells) > shortest else ():
            pair = f"{cells[i]},{cells[i + 1]}"
            merged = [*cells[:i], pair, *cells[i + 2 :], ""]
            if re.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}(\.[0-9]+)?", pair) and all(
                NUMBER.fullmatch(merged[j]) for j in used
            ):
                raise GibbsError(
                    f"line {line} is longer than other rows, and {pair} could be one number or two. Remove "
                    "thousands separators, and give every row the same number of cells."
                )


def refuse_summaries(rows: list[Row], width: int, used: Sequence[int], labels: Sequence[int]) -> None:
    """A row that is named as a total, or a last row whose first cell is of another kind than all above it."""
    for column in [i for i in range(min(width, 3)) if i not in used or i in labels]:
        names = {cells[column] for _, cells in rows if len(cells) > column}
        if summary := {name for name in names if SUMMARY.fullmatch(name.strip())}:
            line, cells = next(row for row in rows if len(row[1]) > column and row[1][column] in summary)
            raise _not_data(line, cells, "a summary")
    if 0 not in used and len(rows) > 2:
        usual = _kind(rows[0][1][0])
        odd = [row for row in rows[-3:] if _kind(row[1][0]) not in (usual, "blank")]
        above = {_kind(cells[0]) for _, cells in rows[: len(rows) - len(odd)][-1000:]}
        if odd and usual in ("number", "dated") and above == {usual}:
            raise _not_data(*odd[0], "a summary or a note")


def refuse_unnamed_total(rows: list[Row], numbers: Floats) -> None:
    """A last value that is the sum of those above it, where chance is an unlikely cause."""
    above, last = numbers[:-1], numbers[-1]
    unlabelled = len(rows) > 2 and not rows[-1][1][0].strip() and bool(rows[0][1][0].strip())
    striking = np.count_nonzero(above > 0) >= 3 and last >= 30 and not np.any(above < 0)
    if (unlabelled or striking) and last != 0 and np.isclose(np.nansum(above), last, rtol=1e-9):
        raise _not_data(*rows[-1], "the total of the rows above it")


def _kind(cell: str) -> str:
    cell = cell.strip()
    if not cell or NUMBER.fullmatch(cell):
        return "number" if cell else "blank"
    return "dated" if re.search("[0-9]", cell) and not re.search(r"[^\W\d]{5,}.*[^\W\d]{5,}", cell) else "words"


def _not_data(line: int, cells: Sequence[str], what: str) -> GibbsError:
    return GibbsError(
        f"line {line} ({_shown(cells)}) looks like {what}, not an observation. Remove it; or, if it is "
        "data, give the values in a JSON file."
    )


def _shown(cells: Sequence[str]) -> str:
    return " | ".join(cell.strip() for cell in cells)[:80]
