"""Marking files, each in its own process under a time and memory limit. This runs their code: it is no sandbox."""

import _thread
import contextlib
import csv
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from gibbs.course import catalogue
from gibbs.course.kinds import Marks
from gibbs.course.submissions import SUFFIXES, Session, cells_of
from gibbs.errors import GibbsError
from gibbs.files import as_cell, replacing

SECONDS, MEGABYTES = 60, 2000
MOST_SLIPS = 3  # to report: later ones mostly follow from these


class Grade(NamedTuple):
    """One submission's result."""

    file: str
    student: str
    marks: Marks


def mark_file(name: str, path: Path, student: str, seconds: float = SECONDS, megabytes: float = MEGABYTES) -> Marks:
    """The marks come back in a file, with a secret that the submission isn't given, so printing can't fake them."""
    import psutil

    if path.suffix not in SUFFIXES:
        return Marks(None, ["It is not a .py or .ipynb file, so it was not marked."])
    try:
        cells_of(path)
    except GibbsError as error:
        return Marks(None, [str(error)])
    name, secret = str(Path(name).resolve()) if name.endswith(".py") else name, secrets.token_hex()
    last_call = time.time() + 0.8 * seconds  # which leaves time to mark what is done by then
    environment = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1") | {"MPLBACKEND": "agg"}
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "marks.json")
        command = [sys.executable, "-P", "-c", f"from {__name__} import _worker; _worker()"]
        quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process: Any = psutil.Popen(command, stdin=subprocess.PIPE, cwd=folder, env=environment, **quiet)
        with process.stdin:
            process.stdin.write(
                json.dumps([name, str(path.resolve()), student, secret, str(result), last_call]).encode()
            )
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
    name, path, student, secret, result, last_call = json.load(sys.stdin)
    exercise, session = catalogue.find(name), Session(Path(path))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
    timer = threading.Timer(last_call - time.time(), _thread.interrupt_main)
    timer.start()
    work = session.run()
    timer.cancel()
    try:
        marks = exercise.mark(work, student)
    except Exception as error:
        marks = Marks(0, [f"It crashed: {str(error).replace(path, Path(path).name)[:500].rstrip('.')}."])
    marks.hints += session.slips[:MOST_SLIPS]
    Path(result).write_text(json.dumps([secret, marks.score, marks.hints]))
    os._exit(0)  # before anything that the submission left to run at exit


def grade(name: str, folder: Path, by_file_name: bool, seconds: float, megabytes: float) -> list[Grade]:
    """Mark each script and notebook in a folder, as many at once as there are cores."""
    catalogue.find(name)
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [
        path
        for path in paths
        if not any(part[0] == "." or part == "__pycache__" for part in path.relative_to(folder).parts)
    ]
    if not any(path.suffix in SUFFIXES for path in paths):
        raise GibbsError(f"There are no .py or .ipynb files in {folder}.")
    students = [path.stem if by_file_name else _student_of(path) for path in paths]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        marks = list(
            pool.map(lambda path, student: mark_file(name, path, student, seconds, megabytes), paths, students)
        )
    counts = Counter(student for student, one in zip(students, marks, strict=True) if one.score is not None)
    for student, one in zip(students, marks, strict=True):
        one.hints += [f"{counts[student]} files give this student ID."] * (bool(student) and counts[student] > 1)
    return [Grade(str(path.relative_to(folder)), *rest) for path, *rest in zip(paths, students, marks, strict=True)]  # type: ignore[arg-type]


def _student_of(path: Path) -> str:
    with contextlib.suppress(GibbsError):
        if path.suffix in SUFFIXES and (student := catalogue.declared(path, "STUDENT")) is not None:
            return student
    return path.stem


def write_csv(grades: list[Grade], path: Path) -> None:
    """A row for each submission."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "student", "score", "reason"])
        for name, student, marks in grades:
            score = "" if marks.score is None else round(float(marks.score), 4)
            writer.writerow([as_cell(name), as_cell(student or Path(name).stem), score, as_cell(" ".join(marks.hints))])
