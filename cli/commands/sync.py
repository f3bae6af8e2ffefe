import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.fieldwork import batch_option, fail_on, opened, paid_kind_option, show_attention
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.sync_report import SyncReport
    from attention_mnist.core.store.batches import Kind


@click.command()
@study_argument
@click.option(
    "--top-up", is_flag=True, help="Add places, within the budget, until every stimulus has its target."
)
@click.option(
    "--watch", "watching", is_flag=True, help="Repeat until nothing is on offer and nobody is working."
)
@click.option(
    "--every",
    type=click.FloatRange(1, 86_400),
    default=60,
    metavar="SECONDS",
    help="With --watch. Default: 60.",
)
@paid_kind_option
@batch_option
@json_option
def command(
    study: Path,
    top_up: bool,
    watching: bool,
    every: float,
    kind: "Kind | None",
    batch_id: int | None,
    as_json: bool,
) -> None:
    """Match sessions with the recruiter's records, and list what needs you.

    It pays nobody.
    """
    from attention_mnist.core.fieldwork import sync, watch

    with opened(study) as (found, recruiters):
        if watching:
            shown = None
            for report in watch(
                found, recruiters, kind=kind, batch_id=batch_id, top_up=top_up, every_s=every
            ):
                if (lines := [_summary(report), *report.notices, *report.errors]) != shown:
                    click.echo(f"{time.strftime('%H:%M:%S')} " + "\n         ".join(shown := lines), err=True)
        else:
            report = sync(found, recruiters, kind=kind, batch_id=batch_id, top_up=top_up)
            if not as_json and (report.batches or not report.errors):
                click.echo("\n".join([_summary(report), *report.notices]))
    if as_json:
        print_json(asdict(report))
    else:
        show_attention(report.attention, report.currency, study)
    fail_on(report.errors)


def _summary(report: "SyncReport") -> str:
    if report.kind is None:
        return "Nothing has been launched."
    counts = f"{counted(report.sessions, 'session')}, {counted(report.submissions, 'submission')}"
    added = f" Places added: {report.places_added:,}." if report.places_added else ""
    ended = " Nothing is on offer and nobody is working." if report.done else ""
    return f"{report.kind.capitalize()}: {counts}, {len(report.attention):,} to decide.{added}{ended}"
