from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.fieldwork import (
    CSV_FILE,
    batch_option,
    opened,
    paid_kind_option,
    require_room_for_csv,
    show_rows,
    write_csv,
)
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json
from attention_mnist.core.wording import in_words, itemised

if TYPE_CHECKING:
    from attention_mnist.core.store.batches import Kind


@click.command()
@study_argument
@click.option("--unfinished", is_flag=True, help="Only those who have not finished.")
@click.option("--csv", "csv_file", type=CSV_FILE, help="Write them with their links. `-` prints that.")
@paid_kind_option
@batch_option
@json_option
def command(
    study: Path,
    unfinished: bool,
    csv_file: Path | None,
    kind: "Kind | None",
    batch_id: int | None,
    as_json: bool,
) -> None:
    """Show who on a class list has finished, and who has not."""
    from attention_mnist.core.fieldwork.rosters import ROSTER_COLUMNS, roster_rows

    with opened(study) as (found, _):
        rows = roster_rows(found, kind=kind, batch_id=batch_id, unfinished=unfinished)
    if csv_file:
        require_room_for_csv(csv_file, as_json)
        write_csv(rows, ROSTER_COLUMNS, csv_file)
    if as_json:
        print_json({"people": rows})
        return
    if not rows:
        click.echo(
            "Everyone has finished." if unfinished else "Nobody is listed any more.", err=bool(csv_file)
        )
    for number in dict.fromkeys(row["batch_id"] for row in rows):
        own = [row for row in rows if row["batch_id"] == number]
        click.echo(f"Batch {number}: {itemised(Counter(row['state'] for row in own))}", err=bool(csv_file))
        if not csv_file:
            known_as = ("  ".join(filter(None, (r["name"], r["email"] or r["student_id"]))) for r in own)
            show_rows([(in_words(row["state"]), who) for row, who in zip(own, known_as, strict=True)])
