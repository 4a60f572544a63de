"""Gradescope's results.json, and its autograder bundle.

Gradescope unpacks the bundle in /autograder/source and runs setup.sh once. Then, for each student, it fills
/autograder/submission, and run_autograder must write /autograder/results/results.json.
"""

import importlib
import json
import sys
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from gibbs.course import catalogue
from gibbs.course.grading import MEGABYTES, Grade, grade
from gibbs.errors import GibbsError
from gibbs.files import replacing

SETUP = """#!/usr/bin/env bash
set -euo pipefail
cd "${{AUTOGRADER:-/autograder}}"
if ! python{version} -m venv venv; then  # the image has an older Python, so uv fetches this one
    python3 -m pip --version || {{ apt-get update && apt-get install -y python3-pip; }}
    python3 -m pip install --target tools uv
    tools/bin/uv venv --clear --seed --python {version} venv
fi
venv/bin/python -m pip install --quiet -r source/requirements.txt
"""
RUN = """#!/usr/bin/env bash
set -euo pipefail
cd "${AUTOGRADER:-/autograder}"
PYTHONPATH="$PWD/source/lib" exec venv/bin/python -P -c 'from gibbs.course.gradescope import main; main()'
"""


def write_results(grades: list[Grade], path: Path, points: float = 1) -> None:
    """It takes the files as one student's submission, worth the best of them."""
    best = max(grades, key=lambda g: -1 if g.marks.score is None else g.marks.score)
    left = ", ".join(g.file for g in grades if g.marks.score is None)
    if left and not best.marks.score:
        raise GibbsError(f"{path} was not written: its score would be 0, but the work may be in {left}. Mark that.")
    score = points * (best.marks.score or 0)
    tests = [
        {"name": g.file, "output": repr(g.marks)} | ({"score": score, "max_score": points} if g is best else {})
        for g in grades
    ]
    with replacing(path) as draft:
        draft.write_text(json.dumps({"score": score, "test_output_format": "text", "tests": tests}, indent=2))


def write_bundle(name: str, path: Path, points: float, seconds: float) -> None:
    """A zip file that holds this copy of gibbs too, so that the marks are the ones that it gives here."""
    catalogue.find(name)
    is_file = name.endswith(".py")
    needs = [one for one in metadata.requires("gibbs-lab") or [] if "extra ==" not in one]
    settings = {"exercise": "source/exercise.py" if is_file else name, "points": points, "seconds": seconds}
    files: dict[str, str | bytes] = {
        "setup.sh": SETUP.format(version=".".join(map(str, sys.version_info[:2]))),
        "run_autograder": RUN,
        "requirements.txt": "\n".join(needs) + "\n",
        "settings.json": json.dumps(settings),
        **({"exercise.py": Path(name).read_bytes()} if is_file else {}),
        **dict(_library()),
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as bundle:
        for member, content in files.items():
            info = zipfile.ZipInfo(member)
            info.create_system, info.external_attr = (
                3,
                (0o100755 if member in ("setup.sh", "run_autograder") else 0o100644) << 16,
            )
            bundle.writestr(info, content, zipfile.ZIP_DEFLATED)


def _library() -> Iterator[tuple[str, str | bytes]]:
    """The files of gibbs, and of each package that adds models or exercises to it, with their entry points."""
    points = [point for group in ("gibbs.models", "gibbs.exercises") for point in metadata.entry_points(group=group)]
    for package in {"gibbs", *(point.module.partition(".")[0] for point in points)}:
        root = Path(str(importlib.import_module(package).__file__))
        for file in root.parent.rglob("*") if root.name == "__init__.py" else [root]:
            if file.is_file() and "__pycache__" not in file.parts:
                inside = f"{package}/" * (root.name == "__init__.py") + file.relative_to(root.parent).as_posix()
                yield f"lib/{inside}", file.read_bytes()
    for one in (point.dist for point in points if point.dist):
        folder = f"lib/{one.name.replace('-', '_')}-{one.version}.dist-info"
        yield f"{folder}/METADATA", f"Metadata-Version: 2.1\nName: {one.name}\nVersion: {one.version}\n"
        yield f"{folder}/entry_points.txt", one.read_text("entry_points.txt") or ""


def main() -> None:
    """What run_autograder does. A student whose work can't be marked is told why, and may hand it in again."""
    settings, results = json.loads(Path("source/settings.json").read_text()), Path("results/results.json")
    catalogue.find(settings["exercise"])  # a fault here is the instructor's, and must not count as a score of 0
    grades: list[Grade] = []
    try:
        grades = grade(settings["exercise"], Path("submission"), False, settings["seconds"], MEGABYTES)
        write_results(grades, results, settings["points"])
    except GibbsError:
        told = [f"{one.file}: {one.marks}" for one in grades] + ["Hand in your work as a .py or .ipynb file."]
        results.write_text(json.dumps({"score": 0, "output_format": "text", "output": "\n".join(told)}))
