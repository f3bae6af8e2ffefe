"""What the recruiting commands share: options, the open study, and how plans and lists are shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.output import print_json, program_name
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.launch_plan import Plan
    from attention_mnist.core.fieldwork.markets import Recruiters
    from attention_mnist.core.payments.problems import Attention
    from attention_mnist.core.sessions.condition_counts import ConditionCounts
    from attention_mnist.core.study import Study

MOST_SHOWN = 10  # of each problem

batch_option = click.option("--batch", "batch_id", type=int, metavar="N", help="Only this batch.")
paid_kind_option = click.option(
    "--kind",
    type=click.Choice(["live", "rehearsal"], case_sensitive=False),
    help="Which batches. Default: the live ones or, if there are none, the rehearsals.",
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would be done, and stop there.")
live_option = click.option("--live", is_flag=True, help="Recruit real participants, with real money.")


@contextmanager
def opened(folder: Path) -> Iterator[tuple["Study", "Recruiters"]]:
    from attention_mnist.cli.recruiters import recruiters_for
    from attention_mnist.core.study import Study

    with Study.open(folder) as study:
        yield study, recruiters_for(study)


def show_rows(rows: Sequence[tuple[str, str]], *, err: bool = False) -> None:
    width = max(len(label) for label, _ in rows)
    click.echo("\n".join(f"  {label:<{width}}  {value}" for label, value in rows), err=err)


def show_conditions(conditions: Sequence["ConditionCounts"]) -> None:
    if not conditions:
        return
    table = [["Condition", "Finished", "Under way", "Left", "Complete", "Right", "Timed out", "Collected"]]
    for each in conditions:
        counts = each.finished, each.under_way, each.left_early, each.complete_trials
        right = "-" if each.right_share is None else f"{each.right_share:.0%}"
        late, collected = f"{each.timed_out_trials:,}", f"{each.collected:,} of {each.wanted:,}"
        table.append([each.condition, *(f"{count:,}" for count in counts), right, late, collected])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    click.echo()
    for name, *numbers in table:
        click.echo("  ".join(["", name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]))


def show_attention(attention: Sequence["Attention"], currency: str, folder: Path) -> None:
    from attention_mnist.core.wording import format_money

    if not attention:
        return
    click.echo(f"\nFor you to decide ({len(attention)}):")
    for advice, count in Counter(each.advice for each in attention).items():
        names = [
            each.claim + (f" ({format_money(each.amount_cents, currency)})" if each.amount_cents else "")
            for each in attention
            if each.advice == advice
        ]
        more = f" and {count - MOST_SHOWN} more, which --json lists" if count > MOST_SHOWN else ""
        click.echo(f"  {advice}\n    {', '.join(names[:MOST_SHOWN])}{more}")
    click.echo(f"Use `{program_name()} claim ACTION {folder} {attention[0].claim}`.")


def write_csv(rows: Sequence[dict[str, Any]], columns: Sequence[str], target: Path) -> None:
    from attention_mnist.core.fieldwork import to_csv
    from attention_mnist.core.files import replacing

    if str(target) == "-":
        click.echo(to_csv(rows, columns), nl=False)
        return
    with replacing(target) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(to_csv(rows, columns), encoding="utf-8")


def fail_on(errors: Sequence[str]) -> None:
    if errors:
        more = [f"... and {len(errors) - MOST_SHOWN} more."] if errors[MOST_SHOWN:] else []
        raise click.ClickException("\n".join([*errors[:MOST_SHOWN], *more]))


def carry_out(
    study: "Study",
    recruiters: "Recruiters",
    plan: "Plan",
    *,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    draft: bool = False,
) -> None:
    """Shows a plan, asks, and launches it."""
    from attention_mnist.core.fieldwork import launch, links_of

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
    links = links_of(recruiters, batch)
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
    if links:
        click.echo("\n".join(links))
    else:
        click.echo(f"Follow it with `{program_name()} sync {study.folder} --watch`.")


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
        "notices": [*plan.news.notices, *plan.edit_notices],
        "forecast": asdict(plan.forecast),
        "conditions": [each.name for each in plan.terms.conditions if each.name],
        "currency": plan.terms.currency,
        "base_pay_cents": plan.terms.base_pay_cents,
        "budget_cents": plan.funds.budget_cents,
        "balance_cents": plan.quote.balance_cents if plan.quote else None,
        "hourly_cents": round(plan.hourly_cents(plan.pilot_minutes or plan.estimated_minutes)),
    }
