"""A run's results, for a terminal or as JSON."""

import json
import math
import os
import re
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Column, Table

from gibbs.errors import GibbsError
from gibbs.evidence.result import Evidence
from gibbs.files import as_cell, replacing
from gibbs.model.formula import Function
from gibbs.model.model import Model, chosen_priors, describe_fields
from gibbs.model.naming import named_element
from gibbs.posterior.posterior import Posterior, missing_means
from gibbs.posterior.results import Answer, prediction_rows, rounded, rounded_row
from gibbs.reading.table import decoded
from gibbs.report.page import write_report
from gibbs.types import Arrays

MOST_ROWS = 30  # of one variable, on screen
MOST_CASES = 200


@dataclass
class Results:
    """What `gibbs run` shows."""

    model: Model
    posterior: Posterior
    answers: list[Answer | str] = field(default_factory=list)
    evidence: Evidence | None = None
    predictions: dict[str, Arrays] = field(default_factory=dict)


def check_destinations(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before a long run, a file that can't be written or that would destroy another."""
    taken = [path.resolve() for path in inputs if path]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise GibbsError(f"{path} is already an input or an output of this run. Choose another name.")
        if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
            raise GibbsError(f"Can't write {path}. Give a file's name, in a folder that exists.")
        taken.append(path.resolve())


def write_csv(posterior: Posterior, path: Path) -> None:
    """The draws."""
    table = posterior.to_dataframe().rename(columns=as_cell)
    with replacing(path) as draft:
        table.to_csv(draft)


def coda_file(stem: str, part: str) -> Path:
    """As JAGS names them. A folder gets CODAindex.txt and so on."""
    return Path(stem) / f"CODA{part}.txt" if Path(stem).is_dir() else Path(f"{stem}{part}.txt")


def write_coda(posterior: Posterior, index: Path) -> None:
    """The draws, as the files that R's coda reads: an index, and one for each chain."""
    s, series = posterior.settings, {label: x for name in posterior for label, x in posterior.series(name).items()}
    sweeps = (s.burn + s.thin * np.arange(1, s.draws + 1)).tolist()
    for chain in range(s.chains):
        path = index.with_name(f"{index.name.removesuffix('index.txt')}chain{chain + 1}.txt")
        with replacing(path) as draft, draft.open("w") as file:
            for x in series.values():
                file.writelines(map("{} {!r}\n".format, sweeps, (x[chain] * 1).tolist(), strict=True))
    words = (re.sub(r"""[\s#"']""", "_", label.replace(", ", ",")) for label in series)
    with replacing(index) as draft:
        lines = (f"{word} {i * s.draws + 1} {(i + 1) * s.draws}\n" for i, word in enumerate(words))
        draft.write_text("".join(lines), encoding="utf-8")


def write_latex(posterior: Posterior, path: Path) -> None:
    """The summary."""
    with replacing(path) as draft:
        draft.write_text(posterior.to_latex(), encoding="utf-8")


def to_json(value: object) -> str:
    """Strict JSON: NaN and infinity become null."""

    def plain(item: object) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return plain(item.tolist())
        if isinstance(item, dict):
            return {key: plain(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [plain(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(plain(value), indent=2)


def run_as_json(results: Results) -> str:
    """The summary, the answers and how the run was made. Elements go by position, and `label` gives any name."""
    model, posterior, answers = results.model, results.posterior, results.answers
    rows = posterior.summary_rows()
    keys = {
        label: named_element(name, at, None, posterior.first_index)
        for name in posterior
        for label, at in posterior.places(name).items()
    }
    return to_json(
        {
            "summary": {
                keys[label]: row | ({} if keys[label] == label else {"label": label}) for label, row in rows.items()
            },
            "answers": {
                item.key: {"value": item.estimate.value, "mcse": item.estimate.mcse, "exact": item.exact}
                for item in answers
                if isinstance(item, Answer)
            },
            "evidence": results.evidence and asdict(results.evidence),
            "predictions": results.predictions,
            "conflicts": posterior.conflicts(),
            "priors": chosen_priors(model),
            "acceptance": posterior.acceptance,
            "updates": posterior.updates,
            "warnings": posterior.problems() + missing_means(rows),
            "settings": asdict(posterior.settings) | {"compiled": posterior.compiled, "prior": posterior.run.prior},
        }
    )


def console(stderr: bool = False) -> Console:
    """Users' names and values are printed as text, never read as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def tell(kind: str, message: object) -> None:
    """A warning or an error."""
    console(stderr=True).print(f"{kind}: {message}")


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    """A table that is never cut to fit the terminal."""
    columns = [Column(header, justify="right" if i else "left") for i, header in enumerate(headers)]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    out = console()
    out.width = 500
    out.print(table, soft_wrap=False)


def print_run(results: Results) -> None:
    """The summary; whatever else was asked for; and the model's own answers."""
    model, posterior, answers = results.model, results.posterior, results.answers
    out, rows, shown = console(), [], {}
    out.print(f"{type(model).__name__}: {posterior.describe()}")
    for line in describe_fields(model):
        out.print(line)
    for name in posterior.variables:
        summary = list(posterior.summary_rows(name).items())
        for label, row in summary[:MOST_ROWS]:
            shown[label] = row
            rows.append([label, *rounded_row(row), f"{row['mcse']:.2g}", f"{row['ess']:,.0f}", f"{row['rhat']:.3f}"])
        if len(summary) > MOST_ROWS:
            rows.append([f"({len(summary) - MOST_ROWS:,} more: --json)"])
    print_table(["", "mean", "sd", "2.5%", "97.5%", "mcse", "ess", "rhat"], rows)
    for line in missing_means(shown) + posterior.describe_updates() + posterior.conflicts():
        out.print(line)
    if results.evidence:
        out.print(f"\n{results.evidence}")
    for name, table in results.predictions.items():
        _print_predictions(name, table)
    if answers:
        out.print()
    width = max((len(item.label) for item in answers if isinstance(item, Answer)), default=0)
    for item in answers:
        if isinstance(item, str):
            out.print(item, style=None if item.startswith(" ") else "bold")
        elif np.ndim(item.estimate.value):
            out.print(f"   {item.label:{width}} {item.estimate}")
        else:
            value, error = item.estimate.value, item.estimate.mcse
            exact = "" if item.exact is None else f" exact {rounded(item.exact, error)}"
            out.print(f"   {item.label:{width}} {rounded(value, error):>9} ± {error:<#8.2g}{exact}".rstrip())


def _print_predictions(name: str, table: Arrays) -> None:
    console().print(f"\nPredictions of {name}")
    rows = prediction_rows(table, MOST_CASES, "more: --json")
    print_table(["", "mean", "sd", "2.5%", "97.5%", *list(table)[4:]], rows)


def reporter(path: Path | None, title: str, author: str, commentary: Path | None) -> Function:
    """`write_report` with these options, once those that can be refused before a run have been."""
    if not path and (title or author or commentary):
        raise GibbsError("--title, --author and --commentary go in a report. Name its file with --report FILE.")
    try:
        text = decoded(commentary.read_bytes()) if commentary else ""
    except (OSError, GibbsError) as error:
        raise GibbsError(f"Can't read {commentary}: {getattr(error, 'strerror', error)}") from error
    return partial(write_report, title=title, author=author, commentary=text)
