from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.fieldwork import batch_option, opened, paid_kind_option, write_csv
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json

if TYPE_CHECKING:
    from attention_mnist.core.store.batches import Kind


@click.command()
@study_argument
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: print it.")
@click.option(
    "--with-ids", is_flag=True, help="Add completion codes, the recruiter's ids and a roster's names."
)
@paid_kind_option
@batch_option
@json_option
def command(
    study: Path, out: Path | None, with_ids: bool, kind: "Kind | None", batch_id: int | None, as_json: bool
) -> None:
    """Export every payment as CSV, for the lab's accounts."""
    from attention_mnist.core.fieldwork.ledger_export import ledger_columns, ledger_rows

    with opened(study) as (found, _):
        rows = ledger_rows(found, kind=kind, batch_id=batch_id, with_ids=with_ids)
    if out or not as_json:
        write_csv(rows, ledger_columns(with_ids), out or Path("-"))
    if as_json:
        print_json({"payments": rows})
    elif out:
        click.echo(f"Wrote {out} (payments: {len(rows):,}).")
