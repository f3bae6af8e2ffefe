from pathlib import Path
from typing import Any

import click

from attention_mnist.cli.fieldwork import opened
from attention_mnist.cli.options import study_argument

who_argument = click.argument("who", nargs=-1, required=True)
reason_option = click.option("--reason", required=True, help="The participant reads this.")


@click.group()
def command() -> None:
    """Decide about one person's pay: approve, reject, compensate, settle.

    WHO is a name such as claim-17 from `sync`, a completion code, a pseudonym, a worker id,
    or a name or address from a roster.
    The name of a problem, such as unconfirmed, means everyone who is listed with it.
    """


@command.command()
@study_argument
@who_argument
def approve(study: Path, who: tuple[str, ...]) -> None:
    """Pay a submission in full, whatever data it has."""
    _act("approve", study, who)


@command.command()
@study_argument
@who_argument
@reason_option
def reject(study: Path, who: tuple[str, ...], reason: str) -> None:
    """Reject a submission, or record that nothing will be paid."""
    _act("reject", study, who, reason=reason)


@command.command()
@study_argument
@who_argument
@click.option("--cents", type=int, metavar="N", help="150 is 1.50. Default: what their unpaid work earned.")
def compensate(study: Path, who: tuple[str, ...], cents: int | None) -> None:
    """Pay someone whom an approval cannot reach."""
    _act("compensate", study, who, amount_cents=cents)


@command.command()
@study_argument
@who_argument
@click.option("--paid/--not-paid", default=None, help="What the recruiter's own site shows.")
def settle(study: Path, who: tuple[str, ...], paid: bool | None) -> None:
    """Record what became of an unconfirmed payment."""
    if paid is None:
        raise click.UsageError("Say which it was: --paid or --not-paid.")
    _act("settle", study, who, paid=paid)


@command.command("request-return")
@study_argument
@who_argument
@reason_option
def request_return(study: Path, who: tuple[str, ...], reason: str) -> None:
    """Ask a Prolific participant to return their submission."""
    _act("request_return", study, who, reason=reason)


@command.command()
@study_argument
@who_argument
@click.option("--message", required=True, help="What to tell them.")
def notify(study: Path, who: tuple[str, ...], message: str) -> None:
    """Write to someone through the marketplace."""
    _act("notify", study, who, message=message)


def _act(call: str, folder: Path, who: tuple[str, ...], **options: Any) -> None:
    from attention_mnist.core import fieldwork

    with opened(folder) as (study, recruiters):
        click.echo("\n".join(getattr(fieldwork, call)(study, recruiters, *who, **options)))
