from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.fieldwork import MOST_SHOWN, opened, show_attention, show_conditions, show_rows
from attention_mnist.cli.options import json_option, kind_option, study_argument
from attention_mnist.cli.output import print_json, program_name
from attention_mnist.core.wording import counted, itemised

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.status_report import KindStatus
    from attention_mnist.core.store.batches import Kind


@click.command()
@study_argument
@kind_option
@json_option
def command(study: Path, kind: "Kind | None", as_json: bool) -> None:
    """Show sessions, coverage and money, by kind of session.

    It calls no recruiter: `sync` does that.
    """
    from attention_mnist.core.fieldwork import status
    from attention_mnist.core.store.facts import is_entry_paused

    with opened(study) as (found, _):
        kinds = status(found, kind=kind)
        with found.database.read() as tx:
            paused = is_entry_paused(tx)
    if as_json:
        by_kind = {name: _as_json(each) for name, each in kinds.items()}
        print_json({"title": found.settings.title, "entry_paused": paused, "kinds": by_kind})
        return
    click.echo(found.settings.title)
    if paused:
        click.secho("Entry is paused: newcomers are turned away. Resume it on the dashboard.", bold=True)
    if not kinds:
        click.echo(f"No sessions yet. Try it with `{program_name()} pilot {study}`.")
    for name, each in kinds.items():
        click.secho(f"\n{name.capitalize()}", bold=True)
        show_rows([*_count_rows(each), *_coverage_rows(each), *_money_rows(each), *_batch_rows(each)])
        show_conditions(each.conditions)
        if each.money:
            show_attention(each.attention, each.money.currency, study)


def _as_json(status: "KindStatus") -> dict[str, Any]:
    result = asdict(status)
    if funds := status.money:
        result["money"] |= {"committed_cents": funds.committed_cents, "left_cents": funds.left_cents}
    return result


def _count_rows(status: "KindStatus") -> list[tuple[str, str]]:
    def aside(numbers: dict[str, int], form: str) -> str:
        return form.format(itemised(numbers)) if any(numbers.values()) else ""

    marks = {"provisional": status.provisional, "excluded": status.excluded}
    spare = {
        "beyond a target": status.coverage.beyond_target * (not status.conditions),
        "on retired stimuli": status.usable_on_retired,
        "under other rules": status.coverage.under_other_rules,
    }
    rows = {
        "Arrivals": aside(status.no_session, f"{status.arrivals:,}: {status.began:,} consented, {{}}"),
        "Sessions": (itemised(status.sessions) or "none") + aside(marks, "; of all these, {}"),
        "Responses": f"{status.usable_trials:,} usable of {counted(status.trials, 'trial')}"
        + aside(spare, "; of the usable, {}"),
        "Not usable": itemised(status.not_usable),
        "Not counted": f"the trials of {counted(status.gone, 'session')} withdrawn or forgotten"
        * bool(status.gone),
    }
    return [(label, text) for label, text in rows.items() if text]


def _coverage_rows(status: "KindStatus") -> list[tuple[str, str]]:
    coverage = status.coverage
    stimuli = counted(coverage.stimuli, "stimulus", "stimuli")
    have = "has" if coverage.covered == 1 else "have"
    where = " in every condition" * bool(status.conditions)
    rows = [("Coverage", f"{coverage.covered:,} of {stimuli} {have} {coverage.target:,}{where}")]
    if status.lacks_images:
        rows += [("Held up", "too few images are left for the design, so newcomers are turned away")]
    if names := coverage.given_up_stimuli:
        more = f" and {len(names) - MOST_SHOWN:,} more, which --json lists" if names[MOST_SHOWN:] else ""
        rows += [("Given up", f"{len(names):,}, missed too often: {', '.join(names[:MOST_SHOWN])}{more}")]
    if status.money:
        needed = coverage.sessions_needed
        rows += [("Still needed", f"at least {counted(needed, 'session')}" if needed else "no more sessions")]
    if status.hourly:
        rows += [("Median time", f"{status.hourly.median_minutes:.1f} minutes")]
    return rows


def _money_rows(status: "KindStatus") -> list[tuple[str, str]]:
    from attention_mnist.core.wording import format_money

    if not (funds := status.money):
        return []

    def money(cents: float) -> str:
        return format_money(cents, funds.currency)

    rows = []
    if status.hourly and status.hourly.total_cents:
        hourly = status.hourly
        with_bonus = f", or {money(hourly.total_cents)} with the bonus" * (
            hourly.total_cents > hourly.base_cents
        )
        rows += [("Pay per hour", money(hourly.base_cents) + with_bonus)]
    if funds.budget_cents or funds.committed_cents:
        unexplained = (
            f"{money(funds.unexplained_cents)} of that is in the marketplace's books, but not sent from here"
        )
        rows += [
            ("Spent", f"{money(funds.spent_cents)}, fees included"),
            *([("Unexplained", unexplained)] if funds.unexplained_cents else []),
            *([("On its way", money(funds.in_doubt_cents))] if funds.in_doubt_cents else []),
            ("Owed", money(funds.owed_cents)),
            ("Held for places", money(funds.held_cents)),
            ("Budget left", f"{money(funds.left_cents)} of {money(funds.budget_cents)}"),
        ]
    return rows


def _batch_rows(status: "KindStatus") -> list[tuple[str, str]]:
    recent = status.batches[-MOST_SHOWN:]
    return [
        (
            f"Batch {batch.id}",
            f"{batch.recruiter}, {counted(batch.places, 'place')}, {batch.sessions:,} taken, {batch.state}"
            + ": its identities are erased, so nothing more can be paid" * (batch.state == "sealed")
            + f"; {batch.unfinished} not finished, whom `roster --unfinished` names" * bool(batch.unfinished),
        )
        for batch in status.batches
        if status.money and (batch in recent or batch.state not in ("closed", "sealed"))
    ]
