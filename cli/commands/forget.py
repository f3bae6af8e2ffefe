from pathlib import Path

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, working
from attention_mnist.core.wording import counted

REMINDER = "Exports, and copies outside the study's backups folder, are not changed."
ON_POSTGRESQL = "PostgreSQL's own files and logs hold the old rows until it reuses their space."


@click.command("forget")
@study_argument
@click.argument("who", required=False)
@click.option(
    "--identities", is_flag=True, help="Erase every recruiter's id and roster instead, and keep the data."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def command(study: Path, who: str | None, identities: bool, yes: bool, as_json: bool) -> None:
    """Erase one participant, or all recruiter identities.

    WHO is a pseudonym, a completion code, a recruiter's id, or a name, address or student id from a roster.
    """
    from attention_mnist.core.backup_edits import kept_databases
    from attention_mnist.core.forget import (
        find_participant,
        finish_erasing,
        forget_identities,
        forget_participant,
        traces_of,
    )
    from attention_mnist.core.store.erased_bytes import has_remnants
    from attention_mnist.core.study import Study

    if bool(who) == identities:
        raise click.UsageError("Give either WHO or --identities.")
    with Study.open(study) as opened:
        if has_remnants(opened.database):  # WHO may be the very person whom that run erased
            finish_erasing(opened)
            click.echo("An earlier `forget` is now complete: its bytes have left the disk.", err=True)
            if who and not any(traces_of(opened, who)):
                if as_json:
                    print_json({"sessions": 0, "awaiting_pay": 0})
                return
        reminder = REMINDER if opened.database.path else f"{REMINDER} {ON_POSTGRESQL}"
        if backups := len(kept_databases(study)):
            reminder = f"That includes {counted(backups, 'backup')}. {reminder}"
        subject = (
            f"everything about {find_participant(opened, who)}" if who else "every recruiter's id and roster"
        )
        if not yes:
            click.confirm(f"Erase {subject}? This cannot be undone.", abort=True, err=True)
        with working("Erasing"):
            result = (
                forget_participant(opened, who)._asdict()
                if who
                else {"identities": forget_identities(opened)}
            )
    if as_json:
        print_json(result)
    elif result.get("awaiting_pay"):
        click.echo(f"Their data is erased. Their id stays until you `pay`; then run this again. {reminder}")
    else:
        click.echo(f"Erased {subject}. {reminder}")
