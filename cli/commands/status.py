from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.fieldwork import MOST_SHOWN, opened, show_attention, show_rows
from attention_mnist.cli.options import json_option, kind_option, study_argument
from attention_mnist.cli.output import print_json, program_name

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.overview import KindStatus
    from attention_mnist.core.recruiting.batches import Kind


@click.command()
@study_argument
@kind_option
@json_option
def command(study: Path, kind: "Kind | None", as_json: bool) -> None:
    """Show sessions, coverage and money, by kind of session.

    It calls no recruiter: `sync` does that.
    """
    from attention_mnist.core.fieldwork import status

    with opened(study) as (found, _):
        kinds = status(found, kind=kind)
    if as_json:
        print_json({"title": found.settings.title, "kinds": {name: _as_json(kinds[name]) for name in kinds}})
        return
    click.echo(found.settings.title)
    if not kinds:
        click.echo(f"No sessions yet. Try it with `{program_name()} pilot {study}`.")
    for name, each in kinds.items():
        click.secho(f"\n{name.capitalize()}", bold=True)
        show_rows([*_progress_rows(each), *_money_rows(each)])
        if each.money:
            show_attention(each.attention, each.money.currency, study)


def _as_json(status: "KindStatus") -> dict[str, Any]:
    result = asdict(status)
    if funds := status.money:
        result["money"] |= {"committed_cents": funds.committed_cents, "left_cents": funds.left_cents}
    return result


def _progress_rows(status: "KindStatus") -> list[tuple[str, str]]:
    sessions = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in status.sessions.items())
    marks = {"provisional": status.provisional, "excluded": status.excluded}
    marked = ", ".join(f"{count:,} {name}" for name, count in marks.items() if count)
    coverage = status.coverage
    given_up = f", {coverage.given_up:,} given up" if coverage.given_up else ""
    rows = [
        ("Sessions", (sessions or "none") + (f" ({marked})" if marked else "")),
        ("Responses", f"{coverage.usable_responses:,} usable"),
        (
            "Coverage",
            f"{coverage.covered:,} of {coverage.stimuli:,} stimuli have {coverage.target}{given_up}",
        ),
    ]
    if status.money:
        rows += [("Still needed", f"at least {coverage.sessions_needed:,} sessions")]
    if status.hourly:
        rows += [("Median time", f"{status.hourly.median_minutes:.1f} minutes")]
    return rows


def _money_rows(status: "KindStatus") -> list[tuple[str, str]]:
    from attention_mnist.core.recruiting.owed import format_money

    if not (funds := status.money):
        return []

    def money(cents: float) -> str:
        return format_money(cents, funds.currency)

    rows = []
    if status.hourly and status.hourly.total_cents:
        hourly = status.hourly
        rows += [
            ("Pay per hour", f"{money(hourly.base_cents)}, or {money(hourly.total_cents)} with the bonus")
        ]
    if funds.budget_cents or funds.committed_cents:
        rows += [
            ("Spent", f"{money(funds.spent_cents)}, fees included"),
            *([("On its way", money(funds.in_doubt_cents))] if funds.in_doubt_cents else []),
            ("Owed", money(funds.owed_cents)),
            ("Held for places", money(funds.held_cents)),
            ("Budget left", f"{money(funds.left_cents)} of {money(funds.budget_cents)}"),
        ]
    recent = status.batches[-MOST_SHOWN:]
    return rows + [
        (
            f"Batch {batch.id}",
            f"{batch.recruiter}, {batch.places:,} places, {batch.sessions:,} sessions, {batch.state}",
        )
        for batch in status.batches
        if batch in recent or batch.state != "closed"
    ]
