from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from attention_mnist.cli.options import data_option, json_option, kind_option
from attention_mnist.cli.output import print_json, working_aloud
from attention_mnist.core.wording import counted, itemised


@click.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["csv", "parquet", "attentionmnist"], case_sensitive=False),
    default="csv",
    show_default=True,
    help="attentionmnist is the layout of the published data.",
)
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A folder for the export."
)
@kind_option
@click.option("--free-text", is_flag=True, help="Include what participants wrote in their own words.")
@data_option
@json_option
def command(study: Path, out: Path, as_json: bool, **options: Any) -> None:
    """Write a study's data as CSV, Parquet or the authors' JSON.

    STUDY may also be an export or a published file, to convert it.
    """
    with working_aloud("Exporting") as say:
        from attention_mnist.analysis import export

        done = export(study, out, say=say, **options)
    if as_json:
        print_json(asdict(done))
        return
    click.echo(
        f"Exported {counted(done.trials, f'{done.kind} trial')} ({done.usable_trials:,} usable) to {out}"
    )
    for file, rows in done.rows.items():
        click.echo(f"  {file:<28}{rows:>10,} record{'s' * (rows != 1)}")
    if done.sessions:
        click.echo(f"Sessions: {itemised(done.sessions)}.")
    if done.not_usable:
        left_out = ", and left out of this format" * (done.format == "attentionmnist")
        click.echo(f"Not usable{left_out}: {itemised(done.not_usable)}.")
    for note in done.notes:
        click.echo(note)
    if done.unstated and done.kind == "live":
        click.echo(f"Before you publish, state under [publishing] in study.toml: {', '.join(done.unstated)}.")
    click.echo("DATASHEET.md in that folder describes the files.")
