import shlex
import time
from pathlib import Path

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, program_name, working
from attention_mnist.core.wording import counted


@click.command("restore")
@study_argument
@click.argument("backup", type=click.Path(path_type=Path))
@json_option
def command(study: Path, backup: Path, as_json: bool) -> None:
    """Put a backup's data in a study's place.

    BACKUP is a folder that `backup` wrote. STUDY may be damaged or gone. The database that is replaced is
    kept in STUDY/backups.
    """
    from attention_mnist.core.restore import restore

    with working("Restoring"):
        done = restore(study, backup)
    if as_json:
        print_json(done._asdict())
        return
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(done.backup_at_s))
    click.echo(f"Restored {study} to how it was at {when}, with {counted(done.sessions, 'session')}.")
    if done.sessions_kept_for_pay:
        click.echo(
            f"Later sessions kept for their pay, without their trials: {done.sessions_kept_for_pay:,}."
        )
    if done.files:
        click.echo(f"Also taken from the backup: {', '.join(done.files)}.")
    if done.withdrawn_again or done.forgotten_again:
        click.echo(f"Withdrawals made again: {done.withdrawn_again}. Erasures: {done.forgotten_again}.")
    if done.kept:
        click.echo(f"The replaced database is in {done.kept}. It holds recruiter ids, so keep it private.")
    for line in done.to_do:
        click.echo(line)
    click.echo(
        f"Serve the study again. If it recruits, run `{program_name()} sync {shlex.quote(str(study))}`."
    )
