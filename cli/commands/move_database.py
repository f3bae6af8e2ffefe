from pathlib import Path

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, working


@click.command("move-database")
@study_argument
@click.argument("to", required=False)
@json_option
def command(study: Path, to: str | None, as_json: bool) -> None:
    """Move a study's data to or from PostgreSQL.

    TO is "sqlite" or the URL of an empty database, and becomes server.database. Without it, the data goes
    where server.database now says, or an interrupted move is finished.
    """
    from attention_mnist.core.move import move_database

    with working("Copying and verifying"):
        moved = move_database(study, to)
    if as_json:
        print_json(moved._asdict())
        return
    if moved.source == moved.target:
        click.echo(f"The study's data is in {moved.target} already. To move it, name another database.")
    else:
        copied = f"Copied and verified {moved.rows:,} rows. " if moved.rows else ""
        click.echo(f"{copied}The study now uses {moved.target}. Restart `serve` if it is running.")
    if moved.other_tables:
        click.echo(f"These tables are not the study's, and stay behind: {', '.join(moved.other_tables)}.")
    if moved.kept or moved.source != moved.target:
        click.echo(
            f"The old database, in {moved.kept or moved.source}, takes no more writes. "
            "`forget` does not reach it, so delete it once you are satisfied."
        )
