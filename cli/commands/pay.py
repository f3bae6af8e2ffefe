import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.fieldwork import (
    CSV_FILE,
    batch_option,
    dry_run_option,
    fail_on,
    opened,
    paid_kind_option,
    require_room_for_csv,
    show_attention,
    show_rows,
    write_csv,
    yes_option,
)
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, program_name, progress_bar
from attention_mnist.core.wording import people

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.paying import PaymentPlan, PayReport
    from attention_mnist.core.store.batches import Kind
    from attention_mnist.core.store.ledger import Payment
    from attention_mnist.core.study import Study

_PURPOSES = {
    "base": "Approvals",
    "bonus": "Bonuses",
    "partial": "Partial pay",
    "compensation": "Compensation",
}


@click.command()
@study_argument
@click.option(
    "--csv",
    "csv_file",
    type=CSV_FILE,
    help="List whom you must pay yourself, because they came by a link. `-` prints the list.",
)
@click.option("--record-paid", is_flag=True, help="Record that you have paid everyone on a list.")
@click.option("--undo-paid", is_flag=True, help="Take back a --record-paid that was a mistake.")
@click.option("--list", "number", type=click.IntRange(1, 10**9), metavar="N", help="The list that is meant.")
@paid_kind_option
@batch_option
@dry_run_option
@yes_option
@json_option
def command(
    study: Path,
    csv_file: Path | None,
    record_paid: bool,
    undo_paid: bool,
    number: int | None,
    kind: "Kind | None",
    batch_id: int | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Show what people are owed, then pay it.

    It rejects nobody, and is safe to run again at any time.
    """
    from attention_mnist.core.fieldwork import pay, plan_payments, record_list_paid, undo_list_paid

    if sum((csv_file is not None, record_paid, undo_paid, dry_run)) > 1:
        raise click.UsageError("Give only one of --csv, --record-paid, --undo-paid and --dry-run.")
    if (number and not (record_paid or undo_paid)) or (undo_paid and not number):
        raise click.UsageError("--list N goes with --record-paid, and --undo-paid needs it.")
    with opened(study) as (found, recruiters):
        if csv_file:
            return _list(found, csv_file, kind, batch_id, as_json)
        if record_paid:
            rows = record_list_paid(found, kind=kind, batch_id=batch_id, number=number)
            return _show_list(rows, "recorded as paid", f"{_pay(study)} --undo-paid", as_json)
        if number:
            rows = undo_list_paid(found, number)
            return _show_list(rows, "waiting to be paid again", f"{_pay(study)} --record-paid", as_json)
        plan = plan_payments(found, recruiters, kind=kind, batch_id=batch_id)
        _show_plan(plan, study, err=as_json)
        if dry_run or not (plan.payments or plan.returns):
            report = plan.report
        else:
            if not yes:
                money = "REAL money" if plan.report.kind == "live" else "no real money"
                click.confirm(f"Pay this now, with {money}?", abort=True, err=True)
            with progress_bar("Paying") as progress:
                report = pay(found, recruiters, kind=kind, batch_id=batch_id, plan=plan, progress=progress)
    if as_json:
        print_json(asdict(report) | {"planned_cents": sum(each.amount_cents for each in plan.payments)})
    else:
        _show_report(report, study)
    doubts = [f"Unconfirmed payments: {report.unconfirmed:,}. None is sent again by itself."]
    return fail_on(report.errors + (doubts if report.unconfirmed else []))


def _show_plan(plan: "PaymentPlan", folder: Path, *, err: bool) -> None:
    from attention_mnist.core.wording import format_money

    currency = plan.report.currency

    def total(payments: Sequence["Payment"]) -> str:
        return format_money(sum(each.amount_cents for each in payments), currency)

    groups = {
        label: [p for p in plan.payments if p.purpose == purpose] for purpose, label in _PURPOSES.items()
    }
    rows = [(label, f"{len(group):,}, for {total(group)}") for label, group in groups.items() if group]
    if plan.payments:
        rows += [("Total with fees", format_money(sum(each.cost_cents for each in plan.payments), currency))]
    if plan.returns:
        rows += [("Requests to return", f"{plan.returns:,}")]
    if rows:
        show_rows(rows, err=err)
    if plan.by_hand:
        owed = len({each.claim_id for each in plan.by_hand})
        click.echo(
            f"You owe {total(plan.by_hand)} to {people(owed)} who came by a link. "
            f"`{_pay(folder)} --csv FILE` lists them.",
            err=err,
        )
    if not (rows or plan.by_hand or plan.report.errors):
        click.echo("There is nothing to pay now.", err=err)


def _show_report(report: "PayReport", folder: Path) -> None:
    from attention_mnist.core.wording import format_money

    if report.paid:
        click.echo(f"Paid {format_money(report.paid_cents, report.currency)} (payments: {report.paid:,}).")
    if report.sending:
        click.echo(
            f"Payments on their way: {report.sending:,}. `sync` confirms a marketplace's, "
            "and `pay --record-paid` those on your list."
        )
    for notice in report.notices:
        click.echo(notice)
    show_attention(report.attention, report.currency, folder)


def _list(study: "Study", target: Path, kind: "Kind | None", batch_id: int | None, as_json: bool) -> None:
    from attention_mnist.core.fieldwork import payment_list
    from attention_mnist.core.fieldwork.payment_lists import LIST_COLUMNS

    require_room_for_csv(target, as_json)
    listed = payment_list(study, kind=kind, batch_id=batch_id)
    write_csv(listed.rows, LIST_COLUMNS, target)
    said = (
        f"List {listed.number} has {people(len(listed.to_pay))}."
        if listed.number
        else ("Nobody is owed money." if listed.for_credit else "Nobody is on the list.")
    )
    if listed.repeated:
        said += " This is the SAME list as last time, which has not been recorded as paid."
    if listed.number:
        said += f" Once you have paid them, run `{_pay(study.folder)} --record-paid --list {listed.number}`."
    if listed.for_credit:
        said += f" Listed for credit: {people(listed.for_credit)} who finished."
    if vanished := len(listed.rows) - len(listed.to_pay) - listed.for_credit:
        said += f" Also shown, with nothing to pay until you decide: {vanished:,} who vanished."
    click.echo(said, err=True)
    if as_json:
        print_json(
            {
                "list": listed.number,
                "people": len(listed.to_pay),
                "for_credit": listed.for_credit,
                "repeated": listed.repeated,
                "errors": listed.errors,
            }
        )
    fail_on(listed.errors)


def _show_list(rows: list[dict[str, Any]], state: str, way_back: str, as_json: bool) -> None:
    number = rows[0]["list"]
    if as_json:
        print_json({"list": number, "people": len(rows), "claims": [row["claim"] for row in rows]})
        return
    click.echo(f"List {number}, with {people(len(rows))}, is {state}:")
    show_rows(
        [
            (
                row["claim"],
                f"batch {row['batch_id']}, {row['completion_code']}, {row['total']} {row['currency']}"
                + (f", {row['name']}" if row["name"] else ""),
            )
            for row in rows
        ]
    )
    click.echo(f"`{way_back} --list {number}` changes that back.")


def _pay(folder: Path) -> str:
    return f"{program_name()} pay {shlex.quote(str(folder))}"
