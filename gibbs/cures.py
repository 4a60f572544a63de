"""Python's errors in a student's formula, as what to type instead."""

import linecache
import os
import re
import sysconfig
import traceback
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import numpy as np

LIBRARIES = (f"{Path(__file__).parent}{os.sep}", sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
# A pattern in the error's text, and what to add to it.
CURES = {
    "truth value of an array": "An `if` takes one value. For arrays, write np.where(condition, a, b), and & for `and`.",
    "converted to Python scalars": "`math` and `float` take one number. For an array, use np.exp, np.log and so on.",
    "builtin_function_or_method": "A method needs its brackets: write x.sum(), not x.sum.",
    r"'(int|float|numpy\.\w+)' object is not callable": "To multiply, write a * (b + c). To index, write x[0].",
    "is out of bounds": "Indices count from 0, so the last of n elements is x[n - 1], or x[-1].",
    "could not be broadcast": "Two arrays in the formula have different lengths: see their shapes below.",
    r"has no len\(\)|'(int|float)' object (is not subscriptable|has no attribute)": (
        "That is one number. If it should be an array, give its distribution size=, or its field a list."
    ),
    "can't multiply sequence|can only concatenate list": "A list is not an array: write np.array([...]).",
    "indices must be|are valid indices": "An index must be a whole number. Declare its field as gibbs.Labels.",
}


def cure(error: BaseException, known: Collection[str]) -> str:
    """What to do about an error, if we know. `known` are the model's names."""
    if isinstance(error, NameError) and error.name:
        return _for_a_name(error, error.name, known)
    if isinstance(error, AttributeError) and (near := get_close_matches(error.name or "", dir(error.obj), 1, 0.75)):
        return f"Did you mean `{near[0]}`?"
    return next((text for pattern, text in CURES.items() if re.search(pattern, str(error))), "")


def _for_a_name(error: NameError, name: str, known: Collection[str]) -> str:
    if name in known:
        return f"Add `{name}` to the parameters, as in `lambda {name}, ...:`."
    if name == "self":
        return "A formula has no `self`. Name each field among its parameters."
    if name in ("np", "math", "scipy"):
        return f"Put `import {name.replace('np', 'numpy as np')}` at the top of the file."
    if name in ("i", "j"):
        return "There is no loop. A formula takes whole arrays, so leave out the index: theta * t."
    if name in ("n", "N"):
        return "For the number of observations, write len(y), with `y` among the parameters."
    if isinstance(getattr(np, name, None), np.ufunc) or name in ("mean", "var", "where", "dot"):
        return f"Write np.{name}."
    frame = [*traceback.walk_tb(error.__traceback__)][-1][0]
    if near := get_close_matches(name, [*known, *frame.f_locals, *frame.f_globals], 1, 0.75):
        return f"Did you mean `{near[0]}`?"
    if name[0].isupper() and name[1:2].islower():
        return f"If it is a distribution, import it: from gibbs import {name}."
    return f"If it is part of the model, add `{name}` to the parameters."


def users_line(error: BaseException) -> str:
    """The last line of the user's own that led to an error, as a sentence."""
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        file = frame.f_code.co_filename
        if not file.startswith((*LIBRARIES, "<generated", "<frozen")):
            code = linecache.getline(file, line).strip()
            return f"See line {line} of {Path(file).name}" + (f": `{code[:200]}`." if code else ".")
    return ""
