"""Marking files, each in its own process under a time and memory limit. This runs their code: it is no sandbox."""

import contextlib
import csv
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from gibbs.course import catalogue
from gibbs.course.kinds import Marks
from gibbs.errors import GibbsError
from gibbs.files import as_cell, replacing, run_file

SECONDS, MEGABYTES = 60, 2000


class Grade(NamedTuple):
    """One submission's result."""

    file: str
    student: str
    marks: Marks


def mark_file(name: str, path: Path, student: str, seconds: float = SECONDS, megabytes: float = MEGABYTES) -> Marks:
    """The marks come back in a file, with a secret that the submission isn't given, so printing can't fake them."""
    import psutil

    if path.suffix != ".py":
        return Marks(None, ["It is not a .py file, so it was not marked. Export a notebook as a script."])
    name, secret = str(Path(name).resolve()) if name.endswith(".py") else name, secrets.token_hex()
    environment = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1") | {"MPLBACKEND": "agg"}
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "marks.json")
        command = [sys.executable, "-P", "-c", f"from {__name__} import _worker; _worker()"]
        quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process: Any = psutil.Popen(command, stdin=subprocess.PIPE, cwd=folder, env=environment, **quiet)
        with process.stdin:
            process.stdin.write(json.dumps([name, str(path.resolve()), student, secret, str(result)]).encode())
        deadline, family, problem = time.monotonic() + seconds, {process}, ""
        try:
            while process.poll() is None and not problem:
                with contextlib.suppress(psutil.Error):
                    family |= set(process.children(recursive=True))
                    if sum(p.memory_info().rss for p in family if p.is_running()) > megabytes * 1e6:
                        problem = f"It used more than {megabytes:g} MB of memory."
                if time.monotonic() > deadline:
                    problem = f"It ran for more than {seconds:g} seconds."
                time.sleep(0.05)
        finally:
            for member in family:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            process.wait()
        with contextlib.suppress(OSError, ValueError, TypeError):
            signature, score, hints = json.loads(result.read_text())
            if signature == secret and not problem:
                return Marks(score, hints)
        return Marks(0, [problem or "It stopped the program before it could be marked."])


def _worker() -> None:
    name, path, student, secret, result = json.load(sys.stdin)
    exercise = catalogue.find(name)
    try:
        marks = exercise.mark(vars(run_file(Path(path))), student)
    except Exception as error:
        marks = Marks(0, [f"It crashed: {str(error).replace(path, Path(path).name)[:500].rstrip('.')}."])
    Path(result).write_text(json.dumps([secret, marks.score, marks.hints]))
    os._exit(0)  # before anything that the submission left to run at exit


def grade(name: str, folder: Path, by_file_name: bool, seconds: float, megabytes: float) -> list[Grade]:
    """Mark each .py file in a folder, as many at once as there are cores."""
    catalogue.find(name)
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [
        path
        for path in paths
        if not any(part[0] == "." or part == "__pycache__" for part in path.relative_to(folder).parts)
    ]
    if not any(path.suffix == ".py" for path in paths):
        raise GibbsError(f"There are no .py files in {folder}.")
    stated = [None if by_file_name else catalogue.declared(path, "STUDENT") for path in paths]
    students = [path.stem if student is None else student for path, student in zip(paths, stated, strict=True)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        marks = list(
            pool.map(lambda path, student: mark_file(name, path, student, seconds, megabytes), paths, students)
        )
    counts = Counter(student for student, one in zip(students, marks, strict=True) if one.score is not None)
    for student, one in zip(students, marks, strict=True):
        one.hints += [f"{counts[student]} files give this student ID."] * (bool(student) and counts[student] > 1)
    return [Grade(str(path.relative_to(folder)), *rest) for path, *rest in zip(paths, students, marks, strict=True)]  # type: ignore[arg-type]


def write_csv(grades: list[Grade], path: Path) -> None:
    """A row for each submission."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "student", "score", "reason"])
        for name, student, marks in grades:
            score = "" if marks.score is None else round(float(marks.score), 4)
            writer.writerow([as_cell(name), as_cell(student or Path(name).stem), score, as_cell(" ".join(marks.hints))])


def write_gradescope(grades: list[Grade], path: Path) -> None:
    """Gradescope's results.json. It takes the folder as one student's submission, worth the best of its files."""
    marked = [g for g in grades if g.marks.score is not None]
    best = max(marked, key=lambda g: g.marks.score or 0)
    if not best.marks.score and len(marked) < len(grades):
        left = ", ".join(g.file for g in grades if g.marks.score is None)
        raise GibbsError(f"{path} was not written: its score would be 0, but the work may be in {left}. Mark that.")
    tests = [
        {"name": g.file, "output": repr(g.marks)} | ({"score": g.marks.score, "max_score": 1} if g is best else {})
        for g in grades
    ]
    with replacing(path) as draft:
        draft.write_text(
            json.dumps({"score": best.marks.score, "test_output_format": "text", "tests": tests}, indent=2)
        )
