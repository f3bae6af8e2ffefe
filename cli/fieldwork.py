"""What the recruiting commands share: options, the open study, and how lists are shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.output import program_name

if TYPE_CHECKING:
    from attention_mnist.core.fieldwork.markets import Recruiters
    from attention_mnist.core.payments.problems import Attention
    from attention_mnist.core.sessions.condition_counts import ConditionCounts
    from attention_mnist.core.study import Study

MOST_SHOWN = 10  # of each problem
CSV_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)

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
    table = [["Condition", "Finished", "Under way", "Left", "Complete", "Usable", "Timed out", "Collected"]]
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


def require_room_for_csv(target: Path | None, as_json: bool) -> None:
    if as_json and str(target) == "-":
        raise click.UsageError("--json leaves no room for the list. Give a file in place of `-`.")


def write_csv(rows: Sequence[dict[str, Any]], columns: Sequence[str], target: Path) -> None:
    from attention_mnist.core.fieldwork import to_csv
    from attention_mnist.core.files import replacing

    text = to_csv(rows, columns)
    if str(target) == "-":
        click.echo(text, nl=False)
        return
    with replacing(target) as scratch:
        scratch.touch(mode=0o600)
        # Without a byte order mark, Excel and Word garble a name such as Zoë.
        scratch.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig")


def fail_on(errors: Sequence[str]) -> None:
    if errors:
        more = [f"... and {len(errors) - MOST_SHOWN} more."] if errors[MOST_SHOWN:] else []
        raise click.ClickException("\n".join([*errors[:MOST_SHOWN], *more]))
