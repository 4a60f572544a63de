"""A regression's fields from a formula, through formulaic; and new rows, coded in the same way."""

import contextlib
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gibbs.errors import GibbsError, show, suggest
from gibbs.model.fields import Columns, with_names
from gibbs.model.model import Model, field_values
from gibbs.reading.wanted import Wanted, wanted_by
from gibbs.types import Array, Values

if TYPE_CHECKING:  # slow to import
    from formulaic import ModelMatrix, ModelSpec
    from pandas import DataFrame

type Table = Mapping[str, ArrayLike] | DataFrame
COLUMN = "column "  # before a formula's name, sets it apart from a field's
NAME = re.compile(r"""`([^`]+)`|'[^']*'|"[^"]*"|(?<![\w.])([^\W\d][\w.]*+)(?!\s*(?:\(|=[^=]))""")
HABITS = dict.fromkeys(["factor", "as"], "For categories, write C(x).") | {"mean": "To centre, write center(x)."}
EXAMPLE = "as in 'weight ~ age + smoker * diet'"


class Coding(NamedTuple):
    """How a formula's right side turns columns into covariates."""

    spec: ModelSpec
    levels: dict[str, list[str] | None]  # for each column that it reads, those of a text one
    kept: list[int]  # the covariates that the model takes
    data: DataFrame

    @property
    def wanted(self) -> list[Wanted]:
        """The columns to read from a file."""
        return [Wanted(COLUMN + n, "labels" if text else "vector", True, (n,)) for n, text in self.levels.items()]

    def coded(self, table: Values, lines: Sequence[int] = ()) -> Array:
        """The covariates of new rows."""
        import pandas as pd

        for name in self.levels.keys() - table.keys():
            raise GibbsError(f"The new cases need a column `{name}`, which the formula reads.")
        frame = _frame({name: table[name] for name in self.levels}, lines, list(self.levels))
        for name, levels in ((name, levels) for name, levels in self.levels.items() if levels):
            frame[name] = frame[name].astype(str)
            for row in np.flatnonzero(~frame[name].isin(levels))[:1]:
                label = frame[name].iloc[row]
                raise GibbsError(
                    f"{_place(row, lines)}: `{name}` was never `{label}` in the data. {suggest(label, levels)}"
                )
        with _explained():  # beside the old rows, which show whether a term reads a whole column
            both = pd.concat([self.data, frame], ignore_index=True) if self.levels else self.data
            before, after = (self.spec.get_model_matrix(rows, na_action="ignore") for rows in (self.data, both))
        for j in np.flatnonzero(
            ~np.isclose(before.to_numpy(float), after.to_numpy(float)[: len(before)], 1e-9, 0).all(axis=0)
        ):
            raise GibbsError(
                f"New cases would change `{before.columns[j]}` for the data, since it reads a whole column. Write "
                "center(x) or scale(x), which keep the data's mean and sd; or put the number into the formula."
            )
        return self.covariates(after[len(before) :] if self.levels else after[:1], lines)

    def covariates(self, matrix: ModelMatrix, lines: Sequence[int]) -> Array:
        """What formulaic made, as a field's value."""
        names, x = [_shorter(matrix.columns[j]) for j in self.kept], matrix.to_numpy(float)[:, self.kept]
        for row, j in np.argwhere(~np.isfinite(x))[:1]:
            raise GibbsError(f"{_place(row, lines)}: `{names[j]}` is {x[row, j]}. Mend that row, or drop it.")
        return with_names(x, names, self)


class Design:
    """A formula, for a model with a response and one `Matrix` of covariates."""

    def __init__(self, model: type[Model], formula: str) -> None:
        self.model, self.formula = model, formula
        self.left, tilde, self.right = (part.strip() for part in str(formula).partition("~"))
        if not (self.left and tilde and self.right) or "~" in self.right:
            raise GibbsError(f"A formula has a response, a ~ and the covariates, {EXAMPLE}; not {show(formula)}.")
        if re.search(r"\(\s*[\w+ ]+\|\s*[\w.]+\s*\)|\boffset\(", self.right) or self.right == ".":
            raise GibbsError(
                "A formula lists just the covariates, each by name, with no `.`. Give groups or an exposure as fields: "
                "--column group=NAME (in Python, columns=)."
            )
        arrays = [one for one in wanted_by(model, {}, {}) if one.kind != "number"]
        matrices = [one.field for one in arrays if one.kind == "matrix"]
        entries = getattr(model.model_construct().joint, "entries", ())
        responses = [one.field for one in arrays if one.field in entries and one.kind != "matrix"]
        if len(matrices) != 1 or not responses:
            raise GibbsError(f"{model.__name__} takes no formula: it needs a response, and one Matrix of covariates.")
        self.response, self.matrix = responses[0], matrices[0]

    @property
    def wanted(self) -> list[Wanted]:
        """The columns to read from a file. Some of the names may be Python's, so only the first must be there."""
        labels = _names(" ".join(re.findall(r"\bC\(([^,)]*)", self.right)))
        names = _names(self.formula)
        return [Wanted(COLUMN + n, "categories" if n in labels else "either", n == names[0], (n,)) for n in names]

    def others(self, columns: Mapping[str, str | Sequence[str]], given: Values) -> list[Wanted]:
        """The fields that the formula leaves to be read."""
        for name in {self.response, self.matrix, "intercept"} & {*columns, *given}:
            raise GibbsError(f"The formula gives `{name}`, so leave that out.")
        return wanted_by(self.model, columns, given | dict.fromkeys([self.response, self.matrix]))

    def fields(self, table: Values, lines: Sequence[int] = ()) -> Values:
        """The response and the covariates. A model whose `intercept` is always true adds its own."""
        from formulaic import Formula

        read = [name for name in _names(self.right) if name in table]
        frame = _frame({name: table[name] for name in _names(self.formula) if name in table}, lines, read)
        responses = [name for name in _names(self.left) if name in table]
        if self.left in responses and set(frame[self.left].dropna().astype(str).str.lower()) <= {"yes", "no"}:
            frame[self.left] = frame[self.left].str.lower().map({"yes": 1.0, "no": 0.0})
        with _explained(list(table)):
            matrices = Formula(self.formula).get_model_matrix(frame, na_action="ignore")
        if not hasattr(matrices.rhs, "columns") or matrices.lhs.shape[1] != 1:
            raise GibbsError(
                f"The formula must give one numeric response and one set of covariates, {EXAMPLE}. For a response in "
                "words, write I(outcome == 'well')."
            )
        names, optional = list(matrices.rhs.columns), "intercept" in self.model.model_fields
        own = not optional and getattr(self.model, "intercept", False) is True
        if own and "Intercept" not in names:
            raise GibbsError(f"{self.model.__name__} always has an intercept, so the formula can't remove it.")
        levels = {n: None if frame[n].dtype.kind in "biuf" else sorted(set(frame[n].astype(str))) for n in read}
        coding = Coding(
            matrices.rhs.model_spec,
            levels,
            [j for j, n in enumerate(names) if not own or n != "Intercept"],
            frame[read],
        )
        y = np.where(frame[responses].isna().any(axis=1), np.nan, matrices.lhs.to_numpy(float)[:, 0])
        for name, column in (*matrices.lhs.items(), *matrices.rhs.items()):
            if re.fullmatch(r"I\(.*[=<>].*\)", name) and column.nunique() == 1:
                raise GibbsError(f"`{name}` is the same in every row. Check its spelling, and the column's values.")
        found = {self.response: y, self.matrix: coding.covariates(matrices.rhs, lines)}
        return found | ({"intercept": "Intercept" in names} if optional else {})


def codings(model: Model) -> dict[str, Coding]:
    """For each field that a formula made, how."""
    columns = {name: x for name, x in field_values(model).items() if isinstance(x, Columns)}
    return {name: x.coding for name, x in columns.items() if isinstance(x.coding, Coding)}


def as_columns(table: Table) -> Values:
    """A dict of a table's columns."""
    if not hasattr(table, "keys"):
        raise GibbsError(f'The data must be a DataFrame, or a dict such as {{"x": [1, 2]}}, not {show(table)}.')
    return {str(name): table[name] for name in table}


def taken_from(values: Values) -> Values:
    """Remove a formula's columns from what a file gave, and return them."""
    return {name.removeprefix(COLUMN): values.pop(name) for name in list(values) if name.startswith(COLUMN)}


def _names(formula: str) -> list[str]:
    """The words that may be columns: all but strings, functions and keywords of arguments."""
    return list(dict.fromkeys(quoted or bare for quoted, bare in NAME.findall(formula) if quoted or bare))


def _frame(columns: Values, lines: Sequence[int], covariates: list[str]) -> DataFrame:
    import pandas as pd

    try:
        plain = {name: x.array if isinstance(x, pd.Series) else x for name, x in columns.items()}
        frame = pd.DataFrame(plain, None if any(map(np.ndim, plain.values())) else [0]).infer_objects()
    except ValueError as error:
        raise GibbsError(f"The columns {', '.join(columns)} must be lists of one length.") from error
    for name in frame:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = frame[name].cat.remove_unused_categories()
        for row in np.flatnonzero(frame[name].isna())[:1] if name in covariates else ():
            raise GibbsError(f"{_place(row, lines)}: `{name}` is missing. Fill it in, or drop the row.")
    return frame


def _place(row: int, lines: Sequence[int]) -> str:
    return f"line {lines[row]}" if lines else f"Row {row + 1}"


def _shorter(name: str) -> str:
    """`race[T.black]` as `race=black`, since it goes inside brackets itself."""
    name = re.sub(r"(?<=\d)\.0\]", "]", name)
    return (
        "intercept"
        if name == "Intercept"
        else re.sub(r"(?:C\((\w+)[^\[]*\)|(\w+))\[(?:T\.)?(.*?)\](?=:|$)", r"\1\2=\3", name)
    )


@contextlib.contextmanager
def _explained(columns: Sequence[str] = ()) -> Iterator[None]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with warnings.catch_warnings(action="error", category=DataMismatchWarning), np.errstate(all="ignore"):
            yield
    except GibbsError:
        raise
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError, ValueError) as error:
        problem = re.sub(r"\x1b\[[\d;]*m", "", str(error)).partition(" They are being")[0]
        if unknown := re.search(r"name '(.+)' is not defined|`(.+?)` is not present", problem):
            name = unknown[1] or unknown[2]
            problem = f"There is no column `{name}`. {HABITS.get(name) or suggest(name, columns)}"
        problem += " A power is written x**2." * ("xor" in problem)
        raise GibbsError(f"The formula can't be used. {problem}") from error
