"""From what is typed on the command line to a model."""

import json
import sys
import traceback
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pydantic

from gibbs.errors import GibbsError, show, suggest
from gibbs.model.model import Model


def registered() -> dict[str, Any]:
    """The entry points of the installed models, by name."""
    return {point.name: point for point in sorted(entry_points(group="gibbs.models"), key=lambda p: p.name)}


def find_model(name: str) -> type[Model]:
    """The class that a registered name, `file.py` or `file.py:Class` stands for."""
    file, _, wanted = name.rpartition(":") if ".py:" in name else (name, "", "")
    if not file.endswith(".py"):
        if name not in registered():
            raise GibbsError(f"There is no model `{name}`. {suggest(name, registered())} For your own, give file.py.")
        found: type[Model] = registered()[name].load()
        return found
    module = run_file(Path(file))
    models = {n: c for n, c in vars(module).items() if isinstance(c, type) and issubclass(c, Model) and c is not Model}
    own = [n for n, c in models.items() if c.__module__ == module.__name__] or list(models)
    if not models:
        raise GibbsError(f"{file} defines no model. Write one as `class MyModel(gibbs.Model):`.")
    if wanted and wanted not in models:
        raise GibbsError(f"{file} has no model `{wanted}`. {suggest(wanted, models)}")
    if not wanted and len(own) > 1:
        raise GibbsError(f"{file} defines {', '.join(own)}. Choose one, as in {file}:{own[0]}.")
    return models[wanted or own[0]]


def run_file(path: Path) -> ModuleType:
    """Run a user's file as a module, which may import the files beside it."""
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
        raise GibbsError(f"{path}, line {line}: {type(error).__name__}: {error}") from error
    return module


def assignments(texts: list[str] | None, option: str) -> dict[str, Any]:
    """NAME=VALUE pairs, where each value is JSON or a bare word."""
    values = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise GibbsError(f"{option} takes NAME=VALUE, not `{text}`.")
        if name in values:
            raise GibbsError(f"{option} gives `{name}` twice. For several values, write a list: {name}=[1,2].")
        try:
            values[name] = json.loads(value)
        except ValueError:
            if "," in value or value.startswith("["):
                raise GibbsError(
                    f"{option} {name}: can't read `{value}`. Write a list as '[500,523]', a missing entry as null, "
                    "and a number with no commas in it."
                ) from None
            values[name] = value
    return values


def describe_invalid(error: pydantic.ValidationError) -> str:
    """Pydantic's complaints, one line each."""
    lines = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            lines.append(f"{field} has no default. Give it with --set {field}=VALUE.")
        elif problem["type"] == "value_error":
            lines.append(f"{field + ': ' if field else ''}{problem['ctx']['error']}")
        else:
            lines.append(f"{field}: {problem['msg']}, but it is {show(problem['input'])}.")
    return "\n".join(lines)
