from pathlib import Path

import click

from attention_mnist.cli.fieldwork import (
    CSV_FILE,
    dry_run_option,
    live_option,
    opened,
    require_room_for_csv,
    yes_option,
)
from attention_mnist.cli.launching import carry_out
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
@click.option(
    "--roster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A class list as CSV: each person on it gets a single-use link.",
)
@click.option(
    "--out",
    type=CSV_FILE,
    help="Where the roster's links go. Default: class-links.csv beside class.csv. `-` prints them.",
)
@click.option(
    "--parameter",
    "pairs",
    multiple=True,
    metavar="NAME=VALUE",
    help="Give one of links.parameters this value in all the batch's sessions.",
)
@live_option
@click.option("--draft", is_flag=True, help="Set it up unpublished, to look at on Prolific's site.")
@dry_run_option
@yes_option
@json_option
def command(
    study: Path,
    recruiter: str,
    places: int | None,
    roster: Path | None,
    out: Path | None,
    pairs: tuple[str, ...],
    live: bool,
    draft: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show the cost, then open places with a recruiter.

    If it is interrupted, run it again: it goes on with the same batch.
    """
    from attention_mnist.core.fieldwork import plan_launch, read_roster

    if (out and not roster) or (roster and draft):
        raise click.UsageError("--out needs --roster, and --draft does not go with it.")
    if not all("=" in pair for pair in pairs):
        raise click.UsageError("--parameter takes a name and a value, as in group=a.")
    parameters = dict(pair.split("=", 1) for pair in pairs)
    require_room_for_csv(out, as_json)
    if roster:
        out = out or roster.with_name(f"{roster.stem}-links{'' if live else '-rehearsal'}.csv")
        if out.exists() and out.samefile(roster):
            raise click.UsageError("--out would overwrite the roster. Give it another name.")
    with opened(study) as (found, recruiters):
        listed = read_roster(roster, found.settings.links.parameters) if roster else None
        plan = plan_launch(
            found,
            recruiters,
            recruiter,
            places=places,
            roster=listed,
            parameters=parameters,
            live=live,
            check=not dry_run,
        )
        carry_out(found, recruiters, plan, yes=yes, dry_run=dry_run, as_json=as_json, draft=draft, out=out)
