from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.fieldwork import batch_option, opened, paid_kind_option
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json

if TYPE_CHECKING:
    from attention_mnist.core.store.batches import Kind


@click.command()
@study_argument
@click.option("--pause", is_flag=True, help="Keep the batch and its budget, for `extend` to offer again.")
@click.option(
    "--end-sessions", is_flag=True, help="Also end sessions under way. They are owed full base pay."
)
@click.option("--give-up", is_flag=True, help="End the one --batch here, because its marketplace is gone.")
@paid_kind_option
@batch_option
@json_option
def command(
    study: Path,
    pause: bool,
    end_sessions: bool,
    give_up: bool,
    kind: "Kind | None",
    batch_id: int | None,
    as_json: bool,
) -> None:
    """Take places off offer. People who are working can finish."""
    from attention_mnist.core.fieldwork import stop

    with opened(study) as (found, recruiters):
        stopped = stop(
            found,
            recruiters,
            kind=kind,
            batch_id=batch_id,
            pause=pause,
            end_sessions=end_sessions,
            give_up=give_up,
        )
    if as_json:
        print_json({"stopped": [asdict(each) for each in stopped]})
        return
    if give_up:
        click.echo(
            f"Batch {batch_id} is given up. `ledger --with-ids` shows whom you still owe; pay them yourself."
        )
        return
    for each in stopped:
        click.echo(
            f"Batch {each.batch_id} ({each.recruiter}) is {'paused' if pause else 'no longer on offer'}."
        )
    if working := sum(each.working for each in stopped):
        click.echo(f"Still working: {working:,}. Keep the server up until `sync --watch` ends, then `pay`.")
    if not stopped:
        click.echo(f"No batch was open{' on a marketplace' if pause else ''}.")
