from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from attention_mnist.cli.fieldwork import opened, paid_kind_option
from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json

if TYPE_CHECKING:
    from attention_mnist.core.store.batches import Kind

_LEADS_TO = {
    "not_started": "",
    "under_way": " The new one goes on with their session.",
    "vanished": " The new one leads back to the session that they left.",
}


@click.command()
@study_argument
@click.argument("who", nargs=-1, required=True)
@paid_kind_option
@json_option
def command(study: Path, who: tuple[str, ...], kind: "Kind | None", as_json: bool) -> None:
    """Replace one person's single-use link.

    WHO is their link, or their name, e-mail address or student id on the roster.
    """
    from attention_mnist.core.fieldwork import reissue

    with opened(study) as (found, _):
        new = reissue(found, " ".join(who), kind=kind)
    if as_json:
        print_json(asdict(new))
        return
    leads_to = _LEADS_TO.get(new.state, " Their session has ended, so the new one only shows its last page.")
    whose = f" of {new.name}" if new.name else ""
    click.echo(f"The old link{whose} in batch {new.batch_id} no longer works.{leads_to}", err=True)
    click.echo(new.link)
