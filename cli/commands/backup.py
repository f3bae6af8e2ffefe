from pathlib import Path

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json


@click.command("backup")
@study_argument
@click.option("--out", type=click.Path(path_type=Path), help="A new folder. Default: STUDY/backups/DATE.")
@json_option
def command(study: Path, out: Path | None, as_json: bool) -> None:
    """Copy an SQLite study, even while it is served."""
    from attention_mnist.core.backup import backup
    from attention_mnist.core.study import Study

    with Study.open(study) as opened:
        copy = backup(opened, out)
    if as_json:
        print_json({"backup": copy})
    else:
        click.echo(f"Copied the study to {copy}. It holds recruiter ids, so keep it private.")
