"""The ways in which a command gives an analysis."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.options import json_option
from attention_mnist.cli.output import print_json, working

if TYPE_CHECKING:
    from attention_mnist.analysis import Analysis

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[..., Any]] = [
        click.option("--report", type=_FILE, metavar="FILE.html", help="Write the report."),
        click.option("--figures", type=_FOLDER, metavar="DIR", help="Save its figures as PDF and SVG."),
        click.option("--tables", type=_FOLDER, metavar="DIR", help="Save every table of measures as CSV."),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def show(
    analysis: "Analysis", *, report: Path | None, figures: Path | None, tables: Path | None, as_json: bool
) -> None:
    from attention_mnist.analysis.wording import terminal_lines

    with working("Measuring"):
        summary, lines = (analysis.summary(), []) if as_json else ({}, list(terminal_lines(analysis)))
    for line in lines:
        click.echo(line)
    if report or figures:
        with working("Drawing the figures"):
            from attention_mnist.analysis import write_report

            write_report(analysis, report, figures=figures)
    if tables:
        with working("Saving the tables"):
            analysis.save_tables(tables)
    for what, path in (("the report", report), ("the figures", figures), ("the tables", tables)):
        if path:
            click.echo(f"Wrote {what} to {path}", err=True)
    if as_json:
        print_json(summary)
    elif not (report or figures or tables):
        click.echo("For the figures, add --report report.html", err=True)
