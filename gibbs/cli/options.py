"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="A name from `gibbs list`, file.py[:Class], or a BUGS file.")
]
Fields = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a field to a JSON value or a word.")
]
Data = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Fill fields from a CSV, TSV, text, xlsx, JSON, R or BUGS file. Repeatable."),
]
Inits = Annotated[Path | None, typer.Option(metavar="FILE", help="Starting values for a BUGS model.")]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="FIELD=COLUMN[,COLUMN]", help="The columns that fill a field.")
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet to read.")]
Seed = Annotated[int | None, typer.Option(help="Makes the result repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Formula = Annotated[str | None, typer.Option(help="For a regression, as in 'weight ~ age + smoker * diet'.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report, as one HTML page.")]
Title = Annotated[str, typer.Option(help="The report's title.")]
Author = Annotated[str, typer.Option(help="The report's author.")]
Commentary = Annotated[Path | None, typer.Option(metavar="FILE", help="Your text for the report, in Markdown.")]
