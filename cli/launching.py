"""How `launch` and `extend` show a plan, and carry it out."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.fieldwork import fail_on, show_rows, write_csv
from attention_mnist.cli.output import print_json, program_name
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.markets import Recruiters
    from attention_mnist.core.fieldwork.plan import Plan
    from attention_mnist.core.study import Study


def carry_out(
    study: "Study",
    recruiters: "Recruiters",
    plan: "Plan",
    *,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    draft: bool = False,
    out: Path | None = None,
) -> None:
    """Shows a plan, asks, and launches it. `out` is for the links of a roster."""
    from attention_mnist.core.fieldwork import launch, links_of, personal_links
    from attention_mnist.core.fieldwork.rosters import LINK_COLUMNS

    result = _plan_summary(plan)
    for notice in result["notices"]:
        click.echo(notice, err=True)
    if plan.unpublished_places:
        show_plan(plan, err=as_json)
    if dry_run:
        if as_json:
            print_json(result)
        fail_on(plan.obstacles)
        return
    if plan.unpublished_places and not yes:
        money = "REAL money" if plan.kind == "live" and plan.place_cents else "no real money"
        click.confirm(f"{'Draft' if draft else 'Open'} these places, with {money}?", abort=True, err=True)
    batch = launch(study, recruiters, plan, draft_only=draft)
    named = personal_links(study, batch, plan.roster) if batch.has_roster else []
    links = [row["link"] for row in named] if batch.has_roster else links_of(recruiters, batch)
    if out:
        write_csv(named, LINK_COLUMNS, out)
        result["links_file"] = str(out)
    if as_json:
        print_json(result | {"batch": batch.id, "status": batch.status, "links": links})
        return
    if batch.status == "draft":
        said = f"Batch {batch.id} is drafted. Launch again without --draft to publish it."
    else:
        state = (
            "open" if plan.unpublished_places or plan.resumes else "open already; nothing new was published"
        )
        places = counted(batch.places, "place")
        said = f"Batch {batch.id} ({batch.kind}, {batch.recruiter}, {places}) is {state}."
    click.echo(said, err=bool(links))  # so that the links alone can be sent to a file
    if out:
        click.echo(_about_links(named, out, plan.unpublished_places, batch.kind), err=True)
    elif links:
        click.echo("\n".join(links))
    else:
        click.echo(f"Follow it with `{program_name()} sync {study.folder} --watch`.")


def _about_links(rows: list[dict[str, Any]], out: Path, added: int, kind: str) -> str:
    said = f"{'The table' if str(out) == '-' else out} has {counted(len(rows), 'link')} for a mail merge."
    if 0 < added < len(rows):
        said += (
            f" New: {added:,}, with `mailing` {max(row['mailing'] for row in rows)}. The rest are as before."
        )
    return said + " They are for a rehearsal, and collect no real data." * (kind == "rehearsal")


def show_plan(plan: "Plan", *, err: bool) -> None:
    from attention_mnist.core.wording import format_money

    def money(cents: float) -> str:
        return format_money(cents, plan.terms.currency)

    rows = [
        ("Recruiter", f"{plan.recruiter}, {plan.kind}"),
        ("Address", plan.details["public_url"] or "not set"),
        ("Places", f"{plan.unpublished_places:,}, of {counted(plan.terms.trials_per_session, 'image')} each"),
    ]
    if design := plan.terms.design:
        factors = (f"{each.name} ({each.vary}: {', '.join(each.levels)})" for each in design.factors)
        rows += [("Design", " by ".join(factors))]
    if plan.place_cents:
        hourly = [f"{money(plan.hourly_cents(plan.estimated_minutes))} at {plan.estimated_minutes:g} minutes"]
        if plan.pilot_minutes:
            hourly += [
                f"{money(plan.hourly_cents(plan.pilot_minutes))} at the pilots' {plan.pilot_minutes:.1f}"
            ]
        rows += [
            ("Base pay", money(plan.terms.base_pay_cents)),
            ("Largest bonus", money(plan.largest_bonus_cents)),
            (
                "Fees",
                f"up to {money(plan.fee_cents)} a place ({plan.fees.percent:g}%)"
                if plan.fee_cents
                else "none",
            ),
            ("Worst-case total", f"{money(plan.worst_case_cents)} for these places"),
            (
                "Budget for places",
                f"{money(plan.funds.for_places_cents)} of {money(plan.funds.budget_cents)}",
            ),
            *(
                [("Balance", format_money(plan.quote.balance_cents, plan.quote.currency))]
                if plan.quote
                else []
            ),
            ("Base pay per hour", "; ".join(hourly)),
        ]
    else:
        rows += [("Pay", "no money")]
    show_rows(rows + _forecast_rows(plan), err=err or not plan.quote)
    if plan.kind == "rehearsal":
        click.echo("This is a rehearsal: its data is kept apart. Add --live to collect real data.", err=True)


def _forecast_rows(plan: "Plan") -> list[tuple[str, str]]:
    from attention_mnist.core.wording import format_money

    ahead = plan.forecast
    if not ahead.wanted_responses:
        return [("Target", "needs no more responses")]
    basis = (
        "a guess, until a pilot shows it"
        if ahead.basis == "assumed"
        else f"as in your {ahead.basis} sessions"
    )
    counts = "complete" if plan.terms.design else "usable"
    cost = format_money(ahead.places_for_target * plan.place_cents, plan.terms.currency)
    return [
        (
            "Target",
            f"the free places fill about {ahead.expected_responses:,} of the "
            f"{counted(ahead.wanted_responses, 'response')} still wanted "
            f"({ahead.expected_responses / ahead.wanted_responses:.0%}),",
        ),
        (
            "",
            f"if {ahead.counted_share:.0%} of trials are {counts} ({basis})",
        ),
        (
            "To finish",
            f"about {counted(ahead.places_for_target, 'free place')}"
            + f", up to {cost}" * bool(plan.place_cents),
        ),
    ]


def _plan_summary(plan: "Plan") -> dict[str, Any]:
    names = (
        "recruiter",
        "kind",
        "places",
        "largest_bonus_cents",
        "fee_cents",
        "worst_case_cents",
        "obstacles",
    )
    return {name: getattr(plan, name) for name in names} | {
        "notices": [*plan.news.notices, *plan.edit_notices, *plan.roster_notices],
        "forecast": asdict(plan.forecast),
        "conditions": [each.name for each in plan.terms.conditions if each.name],
        "currency": plan.terms.currency,
        "base_pay_cents": plan.terms.base_pay_cents,
        "budget_cents": plan.funds.budget_cents,
        "balance_cents": plan.quote.balance_cents if plan.quote else None,
        "hourly_cents": round(plan.hourly_cents(plan.pilot_minutes or plan.estimated_minutes)),
    }
