"""Reading and running what a student hands in: a notebook, a script, or a notebook that was exported as one."""

import ast
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from gibbs.errors import GibbsError
from gibbs.types import Values

SUFFIXES = ".py", ".ipynb"
MOST_BYTES = 100_000_000  # a notebook holds its pictures
WRAPPERS = "time", "timeit", "capture", "prun"  # the magics whose code counts


def cells_of(path: Path) -> dict[str, str]:
    """The code, by the words that say where it is."""
    import nbformat

    if not path.is_file():
        raise GibbsError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise GibbsError(f"{path.name} is over {MOST_BYTES // 10**6} MB. Clear its outputs.")
    try:
        if path.suffix != ".ipynb":
            return {"": decode_source(path.read_bytes())}
        with warnings.catch_warnings(action="ignore"):  # about cells with no ID, say
            cells = nbformat.reads(path.read_text("utf-8-sig"), as_version=4).cells
        return {f"cell {i}, ": cell.source for i, cell in enumerate(cells, 1) if cell.cell_type == "code"}
    except Exception as error:  # a damaged notebook fails in many ways
        raise GibbsError(f"{path.name} can't be read ({type(error).__name__}). Save it again, as UTF-8.") from error


class Session:
    """Runs the code one statement at a time, so that a slip costs only what depends on it.

    It also stands in for the IPython shell. Magics, shell commands and `display` do nothing.
    """

    def __init__(self, path: Path) -> None:
        module = sys.modules["gibbs_submission"] = ModuleType("gibbs_submission")
        self.path, self.slips, self.names = path, list[str](), vars(module)
        self.names |= {"__file__": str(path), "get_ipython": lambda: self, "display": self.system}

    def run(self) -> Values:
        """The names that the file defines."""
        sys.path.append(str(self.path.parent))  # last, so that a student's random.py hides nothing
        try:
            for place, source in cells_of(self.path).items():
                self._run_cell(source, place)
        except SystemExit:
            self.slips.append("It stopped the program, so the rest was not run.")
        except KeyboardInterrupt:
            self.slips.append("It ran out of time, so the rest was not run.")
        return self.names

    def _run_cell(self, source: str, place: str) -> None:
        from IPython.core.inputtransformer2 import TransformerManager

        blank = re.match(r"(\s*\n)*", source)[0].count("\n")  # type: ignore[index]  # IPython drops these lines
        source = re.sub(r"(?m)^(?=(pip|conda) install )", "%", source)  # Jupyter allows these with no %
        code = "\n" * blank + TransformerManager().transform_cell(source)
        file = f"{self.path.name}, {place}".rstrip(", ")
        linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file  # for messages
        self._place = place
        for statement in self._statements(code):
            try:
                exec(compile(ast.Module([statement], []), file, "exec"), self.names)
            except Exception as error:
                self._note(statement.lineno, error)

    def _statements(self, code: str) -> Iterator[ast.stmt]:
        """All but those that can't be parsed, whose lines are blanked."""
        lines = code.split("\n")
        for _ in range(20):
            try:
                yield from ast.parse("\n".join(lines)).body
                return
            except SyntaxError as error:
                self._note(at := min(error.lineno or 1, len(lines)), error)
                starts = [i for i, line in enumerate(lines) if re.match(r"(?!else|elif|except|finally)[\w@]", line)]
                first = max((i for i in starts if i < at), default=0)
                stop = min((i for i in starts if i >= at), default=len(lines))
                lines[first:stop] = [""] * (stop - first)

    def _note(self, line: int, error: Exception) -> None:
        text = error.msg if isinstance(error, SyntaxError) else str(error).replace(str(self.path), self.path.name)
        self.slips.append(f"It skipped {self._place}line {line}: {type(error).__name__}: {text[:300].rstrip('.')}.")

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        """`%%time` and the like run their cell."""
        if name in WRAPPERS:
            self._run_cell(cell, self._place)

    def run_line_magic(self, name: str, line: str) -> object:
        """`%time` runs its line, and gives its value."""
        if name != "time":
            return None
        is_value = isinstance(ast.parse(line).body[0], ast.Expr)
        return (eval if is_value else exec)(line, self.names)

    def system(self, *_: object, **__: object) -> list[str]:
        """`!pip install`, and anything else that marking has no need of."""
        return []

    getoutput = magic = system
