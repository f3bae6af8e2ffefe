import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.fieldwork import show_conditions
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, progress_bar
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.simulation.rehearsal.run import Result


@click.command("rehearse")
@study_argument
@click.option(
    "--recruiter",
    type=click.Choice(["prolific", "mturk", "link"], case_sensitive=False),
    required=True,
    help="Whose stand-in to use.",
)
@click.option("--participants", type=int, help="Simulated workers. Default: 10, or none with --in-person.")
@click.option("--faults", is_flag=True, help="Let the marketplace, the workers and `pay` itself go wrong.")
@click.option("--in-person", is_flag=True, help="Take the study yourself first, as a worker.")
@click.option("--no-browser", is_flag=True, help="With --in-person, only print the address.")
@click.option("--seed", type=int, default=0, help="Seeds the workers and the faults.")
@json_option
def command(
    study: Path,
    recruiter: str,
    participants: int | None,
    faults: bool,
    in_person: bool,
    no_browser: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Try the whole paid study on a local stand-in, with no account and no money."""
    from attention_mnist.simulation.rehearsal.run import Script, launched

    if participants is None:
        participants = 0 if in_person else 10
    with launched(study, Script(recruiter, participants, faults, in_person, seed)) as rehearsal:
        if in_person:
            _wait_for_the_researcher(rehearsal.worker_url, open_browser=not no_browser)
        with progress_bar("Simulated workers") as progress:
            result = rehearsal.finish(progress)
        if as_json:
            print_json({"kind": "rehearsal", **asdict(result), "failures": result.failures})
        else:
            _print(result)
        if in_person and rehearsal.market:  # the stand-in stays up, since its pages show the payment
            _wait_for_enter(f"See what you were paid at {rehearsal.worker_url}, then press Enter to end.")
    if result.failures:
        raise click.ClickException(f"The rehearsal went wrong: {'; '.join(result.failures)}.")


def _wait_for_the_researcher(url: str, *, open_browser: bool) -> None:
    import webbrowser

    click.echo(f"Take the study as a worker at {url}", err=True)
    if open_browser:
        webbrowser.open(url)
    _wait_for_enter("When you are through, press Enter here to pay and stop.")


def _wait_for_enter(prompt: str) -> None:
    click.echo(prompt, err=True)
    sys.stdin.readline()


def _print(result: "Result") -> None:
    from attention_mnist.core.wording import format_money

    def money(cents: int) -> str:
        return format_money(cents, result.currency)

    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())

    books = "the lab's account" if result.recruiter == "link" else "the stand-in's books"
    spent_cents = result.paid_cents + result.fees_cents
    lines = {
        "Places": f"{result.places:,}",
        "Sessions": listed(result.sessions) or "none",
        "Turned away": listed(result.turned_away),
        "Faults met": listed(result.faults),
        "Owed": f"{money(result.owed_cents)} by our ledger",
        "Paid": f"{money(result.paid_cents)} by {books}",
        "Unconfirmed": f"{counted(result.unconfirmed, 'payment')}, {money(result.unconfirmed_cents)}",
        "Cost with fees": f"{money(spent_cents)} of a pretend budget of {money(result.budget_cents)}",
    }
    click.echo(f"Rehearsal with {result.recruiter}, as batch {result.batch_id}. No real money moved.")
    for label, text in lines.items():
        if text:
            click.echo(click.wrap_text(text, 100, f"  {label:<16}", " " * 18))
    show_conditions(result.conditions)
    if not result.failures:
        click.echo("Nobody was paid twice, overpaid or forgotten, and the budget held.")
