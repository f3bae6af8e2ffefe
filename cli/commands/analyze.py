from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.options import data_option, json_option, kind_option
from attention_mnist.cli.output import print_json

if TYPE_CHECKING:
    from attention_mnist.analysis import Analysis

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SOURCE...")
@kind_option
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.html", help="Write the report."
)
@click.option("--figures", type=_FOLDER, metavar="DIR", help="Save the report's figures as PDF and SVG.")
@click.option("--tables", type=_FOLDER, metavar="DIR", help="Save every table of measures as CSV.")
@click.option("--images", type=_FOLDER, metavar="DIR", help="The pictures that a table of points names.")
@click.option(
    "--against",
    type=click.Path(path_type=Path),
    metavar="OTHER",
    help="Compare each picture's map with that of another table, study or export.",
)
@click.option(
    "--sigma-px",
    type=float,
    metavar="N",
    help="The σ that smooths a picture's map, in its pixels. Default: 1/42 of its diagonal.",
)
@data_option
@json_option
def command(
    sources: tuple[Path, ...],
    kind: str | None,
    report: Path | None,
    figures: Path | None,
    tables: Path | None,
    images: Path | None,
    against: Path | None,
    sigma_px: float | None,
    data: Path | None,
    as_json: bool,
) -> None:
    """Measure studies, exports, published files or tables of points, side by side.

    Click maps by class are compared with those of the first SOURCE, and maps by picture with --against.
    A table of points has the columns image, x_px and y_px, and viewer if that is known.
    """
    from attention_mnist.analysis import analyze

    analysis = analyze(*sources, kind=kind, data=data, images=images, against=against, sigma_px=sigma_px)
    if not as_json:
        _print(analysis)
    if report or figures:
        from attention_mnist.analysis import write_report

        write_report(analysis, report, figures=figures)
    if tables:
        analysis.save_tables(tables)
    for what, path in (("the report", report), ("the figures", figures), ("the tables", tables)):
        if path:
            click.echo(f"Wrote {what} to {path}", err=True)
    if as_json:
        print_json(analysis.summary())
    elif not (report or figures or tables):
        click.echo("For curves, click maps and replays, add --report report.html", err=True)


def _print(analysis: "Analysis") -> None:
    from attention_mnist.analysis.wording import terminal_lines

    click.echo("\n".join(terminal_lines(analysis)))
