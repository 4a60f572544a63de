"""Running and writing users' files."""

import contextlib
import linecache
import re
import secrets
import shutil
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from gibbs.errors import GibbsError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only once it is whole."""
    path = path.resolve()
    folder = path.with_name(f".gibbs-{secrets.token_hex(8)}")
    try:
        folder.mkdir()  # not by `tempfile`: on Windows, a file would keep that folder's owner-only permissions
        yield (draft := folder / path.name)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise GibbsError(f"Can't write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def as_cell(text: str) -> str:
    """Text for a CSV file. If a spreadsheet would take it for a formula, it gets a leading quote."""
    return re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", text)


def run_file(path: Path) -> ModuleType:
    """Run a user's file as a module, which may import the files beside it."""
    import cloudpickle

    if not path.is_file():
        raise GibbsError(f"There is no file {path}.")
    module = sys.modules[f"gibbs_file_{path.stem}"] = ModuleType(f"gibbs_file_{path.stem}")
    module.__file__ = str(path)
    sys.path.append(str(path.resolve().parent))  # last, so that a student's random.py hides nothing
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", "?")
        kind = "" if isinstance(error, GibbsError) else f"{type(error).__name__}: "
        code = linecache.getline(str(path), lines[-1] or 0) if lines and isinstance(error, NameError) else ""
        unquoted = re.search(r"(Conditional|Draw|Slice|Auto)\((\w+)", code)
        remedy = f'. A step takes a name in quotes: {unquoted[1]}("{unquoted[2]}", ...)' if unquoted else ""
        raise GibbsError(f"{path}, line {line}: {kind}{error}{remedy}") from error
    cloudpickle.register_pickle_by_value(module)  # other processes can't import it
    return module
