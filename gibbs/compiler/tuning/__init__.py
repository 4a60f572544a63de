"""Pieces that only add speed. Each has an `install()`, which first checks what the piece assumes.

GIBBS_TUNING_OFF, a list of their names with commas between, leaves some out.
"""

import importlib
import os
import warnings

from gibbs.errors import CompileWarning, suggest

PIECES = ("linking", "borrowing", "fusion", "vectors", "elementary", "random")


def install() -> tuple[str, ...]:
    """Switch on each piece that is wanted and fits this machine; gives their names."""
    off, installed = set(os.environ.get("GIBBS_TUNING_OFF", "").replace(",", " ").split()), []
    for name in sorted(off - set(PIECES)):
        warnings.warn(f"GIBBS_TUNING_OFF lists `{name}`. {suggest(name, PIECES)}", CompileWarning, stacklevel=2)
    for name in (name for name in PIECES if name not in off):
        try:
            importlib.import_module(f"{__name__}.{name}").install()
        except Exception as error:  # a symbol is missing, or an assumption is false
            message = f"Compiled code will be slower: its `{name}` tuning doesn't fit this machine ({error})."
            warnings.warn(message, CompileWarning, stacklevel=2)
        else:
            installed.append(name)
    return tuple(installed)


def assume(holds: object, what: str) -> None:
    """Stop a piece's installation unless this holds."""
    if not holds:
        raise RuntimeError(f"it assumes that {what}")
