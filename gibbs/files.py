"""Writing a file in one step."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gibbs.errors import GibbsError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only once it is whole."""
    path = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".gibbs-") as folder:
            yield Path(folder, path.name)
            Path(folder, path.name).replace(path)
    except OSError as error:
        raise GibbsError(f"Can't write {path}: {error.strerror or error}.") from error
