from pathlib import Path

import click

from attention_mnist.cli.fieldwork import dry_run_option, live_option, opened, yes_option
from attention_mnist.cli.launching import carry_out
from attention_mnist.cli.options import json_option, study_argument


@click.command()
@study_argument
@click.option("--batch", "batch_id", type=int, required=True, metavar="N", help="As `status` lists it.")
@click.option("--places", type=int, metavar="TOTAL", help="The batch's new total. Default: as it is.")
@live_option
@dry_run_option
@yes_option
@json_option
def command(
    study: Path, batch_id: int, places: int | None, live: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Add places to a batch, or offer paused and expired ones again."""
    from attention_mnist.core.fieldwork import plan_extension

    with opened(study) as (found, recruiters):
        plan = plan_extension(found, recruiters, batch_id, places=places, check=not dry_run)
        if plan.kind == "live" and not (live or dry_run):
            raise click.ClickException(f"Batch {batch_id} is live. Add --live to offer more of it.")
        carry_out(found, recruiters, plan, yes=yes, dry_run=dry_run, as_json=as_json)
