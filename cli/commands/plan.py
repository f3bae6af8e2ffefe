from pathlib import Path
from typing import Any

import click

from attention_mnist.cli.options import data_option, json_option, kind_option, study_argument
from attention_mnist.cli.output import print_json, working


@click.command()
@study_argument
@click.option(
    "--effect",
    type=float,
    required=True,
    metavar="X",
    help="The smallest difference worth finding, in the measure's unit: 0.05 for five percentage points.",
)
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    metavar="SOURCE",
    help="A study, an export or a published file, whose variation is assumed.",
)
@click.option(
    "--observer",
    metavar="humanlike",
    help="Let this model play a pilot. It learns from SOURCE, or mnist.json.",
)
@click.option(
    "--measure",
    metavar="NAME",
    help="accuracy, samples, seconds, area, clicks, viewed_s or confidence. Default: samples, "
    "or clicks without classes.",
)
@click.option("--factor", metavar="NAME", help="Plan for this factor only. Default: for all of them.")
@click.option("--power", type=float, metavar="P", help="The chance of finding the effect. Default: 0.8.")
@click.option(
    "--participant-share",
    type=float,
    metavar="S",
    help="How much of an image's variance is between people, from 0 to 1.",
)
@click.option(
    "--effect-sd", type=float, metavar="SD", help="How much the effect varies among people, and among images."
)
@click.option("--fee-percent", type=float, metavar="F", help="The recruiter's fee. Default: 40.")
@kind_option
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Write the plan with its curve.",
)
@data_option
@json_option
def command(study: Path, report: Path | None, as_json: bool, **options: Any) -> None:
    """Say how many participants an experiment needs, and what they cost."""
    from attention_mnist.analysis import plan

    with working("Planning"):
        found = plan(study, **{name: value for name, value in options.items() if value is not None})
    if report:
        from attention_mnist.analysis import Analysis, write_report

        write_report(Analysis([], [found]), report)
        click.echo(f"Wrote the plan to {report}", err=True)
    if as_json:
        print_json(found.summary())
    else:
        click.echo("\n".join(found.lines()))
