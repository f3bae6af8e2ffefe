from pathlib import Path

import click

from attention_mnist.cli.fieldwork import carry_out, dry_run_option, live_option, opened, yes_option
from attention_mnist.cli.options import json_option, study_argument

RECRUITERS = ["prolific", "mturk", "link", "single-use", "sona", "connect"]


@click.command()
@study_argument
@click.option(
    "--recruiter",
    required=True,
    type=click.Choice(RECRUITERS, case_sensitive=False),
    help="Where people come from.",
)
@click.option("--places", type=int, metavar="N", help="Default: as many as the coverage target still needs.")
@live_option
@click.option("--draft", is_flag=True, help="Set it up unpublished, to look at on Prolific's site.")
@dry_run_option
@yes_option
@json_option
def command(
    study: Path,
    recruiter: str,
    places: int | None,
    live: bool,
    draft: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show the cost, then open places with a recruiter.

    If it is interrupted, run it again: it goes on with the same batch.
    """
    from attention_mnist.core.fieldwork import plan_launch

    with opened(study) as (found, recruiters):
        plan = plan_launch(found, recruiters, recruiter, places=places, live=live, check=not dry_run)
        carry_out(found, recruiters, plan, yes=yes, dry_run=dry_run, as_json=as_json, draft=draft)
