from pathlib import Path

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, working


@click.command("backup")
@study_argument
@click.option("--out", type=click.Path(path_type=Path), help="A new folder. Default: STUDY/backups/DATE.")
@click.option("--timed", is_flag=True, help="As a timer does: also delete older timed backups.")
@json_option
def command(study: Path, out: Path | None, timed: bool, as_json: bool) -> None:
    """Copy a study, even while it is served."""
    from attention_mnist.core.backup import backup
    from attention_mnist.core.study import Study
    from attention_mnist.core.timed_backups import timed_backup

    if timed and out:
        raise click.UsageError("Timed backups go to STUDY/backups. Give --timed or --out, not both.")
    with working("Copying and checking"), Study.open(study) as opened:
        copy = timed_backup(opened) if timed else backup(opened, out)
    if as_json:
        print_json({"backup": copy})
    else:
        click.echo(f"Copied the study to {copy}. It holds recruiter ids, so keep it private.")
