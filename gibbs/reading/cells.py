"""From a column of text to numbers, with no guess at an ambiguous one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gibbs.errors import GibbsError
from gibbs.types import Floats

WORDS = dict.fromkeys(["", "na", "n/a", "#n/a", "nan", "null", "none", "."], "nan") | {"true": "1", "false": "0"}
ANSWERS = dict.fromkeys(["yes", "y", "t"], "1") | dict.fromkeys(["no", "n", "f"], "0")  # only in a column of these
NUMBER = re.compile(r"[-+−]?(?=[.,]?[0-9])[0-9.,]+([eE][-+]?[0-9]+)?")
AMBIGUOUS = re.compile(r"^[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}$", re.MULTILINE)  # 1,200: a thousand, or a fraction?
MARKS = {".": ",", ",": "."}  # each decimal mark, and the thousands separator that goes with it


class BadCell(GibbsError):
    """A cell that can't be read, by its position in the column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def _valid(mark: str) -> str:
    point, group = re.escape(mark), re.escape(MARKS[mark])
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"(?:[-+−]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?|nan)"


def marks_shown(columns: Sequence[Sequence[str]]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    text = "\n".join("\n".join(column) for column in columns)
    present = [mark for mark in MARKS if mark in text]
    patterns = {mark: rf"^(?!{_valid(other)}$){_valid(mark)}$" for mark, other in MARKS.items()}
    return {mark for mark in (MARKS if present else ()) if re.search(patterns[mark], text, re.MULTILINE)}


def to_numbers(cells: Sequence[str], elsewhere: set[str], whole: bool, delimiter: str) -> Floats:
    """A column's numbers, with NaN for a missing one. `elsewhere` holds the marks that other columns show."""
    plain = [cell if cell[-1:].isdigit() else WORDS.get(cell.casefold(), cell) for cell in cells]
    if all(cell == "nan" or cell.casefold() in ANSWERS for cell in plain):
        plain = [ANSWERS.get(cell.casefold(), cell) for cell in plain]
    text, shown = "\n".join(plain), marks_shown([plain]) or elsewhere
    if "\xa0" in text or "\u202f" in text:  # French thousands separators
        text = re.sub("(?<=[0-9])[\xa0\u202f](?=[0-9]{3}(?![0-9]))", "", text)
    mark = "," if shown == {","} else "."
    if len(shown) != 1 and (doubtful := AMBIGUOUS.search(text)):
        # A point is a decimal point if it is used throughout, in a kind of file that comes from such a locale.
        bare = re.search(r"^[0-9]{3}$", text, re.MULTILINE)
        if "," in text or whole or bare or delimiter == ";":
            digits = re.sub("[.,]", "", doubtful[0])
            raise BadCell(
                text.count("\n", 0, doubtful.start()),
                f"is ambiguous: it could be {digits} or {float(digits.replace('−', '-')) / 1000:g}. Remove any "
                "thousands separators, or write decimals with more or fewer than three places",
            )
    if bad := re.search(rf"^(?!{_valid(mark)}$)", text, re.MULTILINE):
        row = text.count("\n", 0, bad.start())
        mixed = re.fullmatch(_valid(MARKS[mark]), plain[row])
        raise BadCell(
            row, "uses another decimal mark than the rest" if mixed else "is not a number. Write NA if it is missing"
        )
    return np.array(text.replace(MARKS[mark], "").replace(mark, ".").replace("−", "-").split("\n"), float)


def to_labels(cells: Sequence[str], delimiter: str) -> list[Any]:
    """A column's labels. Whole numbers stay numbers, so that they sort as numbers."""
    if not delimiter:  # a workbook marks 1.125 as a stored number by an exponent
        cells = [cell[:-2] if cell.endswith("e0") and AMBIGUOUS.fullmatch(cell[:-2]) else cell for cell in cells]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", cell) for cell in set(cells)):
        return [int(cell) for cell in cells]
    tidy = {cell: " ".join(unicodedata.normalize("NFKC", cell).split()) for cell in dict.fromkeys(cells)}
    spellings: dict[str, str] = {}
    for cell, label in tidy.items():
        first = spellings.setdefault(label.casefold().rstrip("."), label)
        if first != label and len(label) > 2:  # short ones, such as Aa and AA, may really differ
            raise BadCell(cells.index(cell), f"is nearly the same label as `{first}`. Make them match, or differ more")
    return [None if cell in ("", "NA", "#N/A", "NaN") else tidy[cell] for cell in cells]


def kind_of(wanted: str, cells: Iterable[str]) -> str:
    """How to read a column. A formula's cells decide; but mostly numbers means some slips, unless it is in C()."""
    if wanted not in ("either", "categories"):
        return wanted
    present = [text for cell in cells if WORDS.get(text := cell.strip().casefold()) != "nan"]
    words = sum(not (text in WORDS or NUMBER.fullmatch(text)) for text in present)
    return "labels" if words > (len(present) / 2 if wanted == "either" else 0) else "vector"
