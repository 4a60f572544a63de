"""What a posterior's methods return."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gibbs.errors import GibbsError, show
from gibbs.types import Arrays, Value, Values


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo estimate. For an array target, each number is an array of that shape."""

    value: Any
    mcse: Any  # how far `value` typically is from what endless draws would give
    risk: Any = None  # the posterior expected loss, for a decision; NaN if its tails are too heavy
    rao_blackwell: bool = False  # whether analytic moments stood in for draws

    def __float__(self) -> float:
        return float(self.value)

    def __round__(self, digits: int = 0) -> float:
        return round(float(self), digits)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else repr(self)

    def __repr__(self) -> str:
        if np.ndim(self.value):
            return f"{show(self.value)} ± {show(self.mcse)} (Monte Carlo error)"
        risk = "" if self.risk is None or math.isnan(self.risk) else f"; posterior risk {self.risk:.4g}"
        return f"{rounded(self.value, self.mcse)} ± {self.mcse:.2g} (Monte Carlo error{risk})"


class Interval(NamedTuple):
    """A credible interval, ends included."""

    lower: Value
    upper: Value


@dataclass(frozen=True)
class Answer:
    """One line of a model's `answers`: `key` names it in JSON, and `label` describes it on screen."""

    key: str
    label: str
    estimate: Estimate
    exact: float | None = None


def rounded(value: float, error: float) -> str:
    """A number to the decimal place that matches two digits of its error."""
    if not (0 < error < math.inf and 0 < abs(value) < math.inf):
        return f"{value:.6g}"
    places = 1 - math.floor(math.log10(error))
    if 1e-5 < abs(value) < 1e12:
        return f"{value:.{min(max(places, 0), 12)}f}"
    return f"{value:.{min(max(places + math.floor(math.log10(abs(value))), 0), 15)}e}"


def rounded_row(row: dict[str, float]) -> list[str]:
    """A summary's mean, sd and interval, to a tenth of its spread."""
    spread = (row["upper"] - row["lower"]) / 4 if math.isnan(row["sd"]) else row["sd"]
    return [rounded(row[key], spread / 10) for key in ("mean", "sd", "lower", "upper")]


def prediction_rows(table: Arrays, most: int, more: str) -> list[list[str]]:
    """A table of predictions as text. After the `most` rows, a last one counts the rest with the word `more`."""
    columns, count, rows = {key: np.asarray(table[key]) for key in table}, len(table["mean"]), []
    for i in range(min(count, most)):
        row = {key: float(column[i]) for key, column in columns.items()}
        rows.append([f"row {i + 1}", *rounded_row(row), *(f"{row[key]:.6g}" for key in list(row)[4:])])
    return rows + [[f"({count - most:,} {more})"]] * (count > most)


def answers_of(model: object, posterior: object) -> list[Answer | str]:
    """What a model's `answers` method returns, if it has one."""
    items = method(posterior) if callable(method := getattr(model, "answers", None)) else []
    if not (isinstance(items, list | tuple) and all(isinstance(item, Answer | str) for item in items)):
        raise GibbsError(f"`answers` must return a list of gibbs.Answer objects and headings, not {show(items)}.")
    return list(items)


def latex_table(rows: dict[str, Values]) -> str:
    """A summary. Its labels stay text, whatever characters they hold."""
    words = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
    escapes = {c: "\\" + c for c in "&%$#_{}"} | {c: rf"\text{word}{{}}" for c, word in words.items()}
    lines = [r"\begin{tabular}{lrrrrrrr}", r" & mean & sd & 2.5\% & 97.5\% & MCSE & ESS & $\hat R$ \\ \hline"]
    for label, row in rows.items():
        numbers = [*rounded_row(row), f"{row['mcse']:.2g}", f"{row['ess']:.0f}", f"{row['rhat']:.3f}"]
        cells = [label.translate(str.maketrans(escapes)), *(x.replace("-", "$-$").replace("nan", "") for x in numbers)]
        lines.append(" & ".join(cells) + r" \\")
    return "\n".join([*lines, r"\end{tabular}", ""])
