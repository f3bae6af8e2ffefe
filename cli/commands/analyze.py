from pathlib import Path
from typing import Any

import click

from attention_mnist.cli.analysis_output import output_options, show
from attention_mnist.cli.options import data_option, kind_option
from attention_mnist.cli.output import working_aloud

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=_PATH, metavar="SOURCE...")
@kind_option
@click.option("--images", type=_PATH, metavar="DIR", help="The pictures that a table of points names.")
@click.option(
    "--against",
    type=_PATH,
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
@output_options
def command(
    sources: tuple[Path, ...],
    kind: str | None,
    images: Path | None,
    against: Path | None,
    sigma_px: float | None,
    data: Path | None,
    **outputs: Any,
) -> None:
    """Measure studies, exports, published files or tables of points, side by side.

    Click maps by class are compared with those of the first SOURCE, and maps by picture with --against.
    A table of points has the columns image, x_px and y_px, and viewer if that is known.
    """
    with working_aloud("Reading") as say:
        from attention_mnist.analysis import analyze

        analysis = analyze(
            *sources,
            kind=kind,
            data=data,
            images=images,
            against=against,
            sigma_px=sigma_px,
            lean=True,
            say=say,
        )
    show(analysis, **outputs)
