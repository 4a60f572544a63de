"""Compiled loops on disk. A missing, damaged or unwritable entry costs only the time to compile again."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs
import scipy
from numba.core import compiler, serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from gibbs.errors import GibbsError
from gibbs.files import replacing

MOST_ENTRIES = 300


def folder() -> Path:
    """Where the entries are kept."""
    return Path(os.environ.get("GIBBS_CACHE_DIR") or platformdirs.user_cache_dir("gibbs"))


@functools.cache
def environment() -> tuple[object, ...]:
    """What compiled code depends on besides its functions: versions, the processor and our own source."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py"))]
    versions = [package.__version__ for package in (numba, llvmlite, np, scipy)]
    settings = sorted((name, value) for name, value in os.environ.items() if name.startswith("NUMBA_"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    return sys.version, versions, settings, processor, hashlib.sha256(b"".join(sources)).hexdigest()


def load(key: str) -> CompileResult | None:
    """The compiled function stored under a key, or None."""
    try:
        content = (folder() / f"{key}.loop").read_bytes()
    except OSError:
        return None
    checksum, payload = content[:32], content[32:]
    if checksum != hashlib.sha256(key.encode() + payload).digest():
        return None
    cpu_target.target_context.refresh()
    return compiler.CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))


def save(key: str, result: CompileResult) -> None:
    """Store a compiled function, in one step so that another process never sees half of it."""
    if result.library.has_dynamic_globals:  # it holds addresses in this process
        return
    payload = serialize.dumps(result._reduce())
    with contextlib.suppress(OSError, GibbsError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder() / f"{key}.loop") as draft:
            draft.write_bytes(hashlib.sha256(key.encode() + payload).digest() + payload)
        for old in sorted(folder().glob("*.loop"), key=os.path.getmtime)[:-MOST_ENTRIES]:
            old.unlink()
