"""A batch whose single-use links belong to the people on a list: their links, and how far each has come."""

import re
import secrets
from dataclasses import dataclass
from typing import Any

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.markets import chosen_batches
from attention_mnist.core.fieldwork.roster_file import Roster
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.links import (
    TICKET,
    first_ticket,
    number_of_ticket,
    personal_link,
    renew_tickets,
)
from attention_mnist.core.recruiting.outcomes import PAID_IN_FULL
from attention_mnist.core.recruiting.roster import match, one_listed
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.store.people import Person, find_people
from attention_mnist.core.store.roster import Listed, find_listed, listed_called
from attention_mnist.core.store.sessions import update_session
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import on_lines, people

LINK_COLUMNS = ("number", "name", "first_name", "last_name", "email", "student_id", "link", "mailing")
ROSTER_COLUMNS = (*LINK_COLUMNS, "batch_id", "state")

Row = dict[str, Any]


@dataclass(frozen=True)
class Reissued:
    batch_id: int
    number: int
    name: str  # empty without a roster
    link: str
    state: str


def places_for(
    study: Study, tx: Transaction, kind: Kind, batch: Batch | None, roster: Roster
) -> tuple[int, list[str]]:
    """The batch's total with everyone on the list, and what the researcher should know first."""
    if batch and not batch.has_roster:
        raise UserError(
            f"Batch {batch.id} is open with single-use links that have no names. `stop` it, and launch again."
        )
    matched, notices = match(tx, batch, roster.members), list(roster.notices)
    if matched.forgotten:
        notices.append(f"Forgotten on request, and given no link: {on_lines(matched.forgotten)}.")
    if matched.namesakes:
        notices.append(
            f"Counted as new, though someone listed earlier has that name: {on_lines(matched.namesakes)}. "
            "If they are one person, `forget` the address that `roster` shows as not started."
        )
    took_part = {
        each.worker_id for each in find_people(tx, kind=kind) if not batch or each.batch_id != batch.id
    }
    repeaters = sum(row.worker_id in took_part for row in matched.rows)
    if repeaters and not study.settings.session.allow_repeats:
        notices.append(
            f"{people(repeaters)} on the list took part in an earlier batch, and will be turned away. "
            "To let them in, add allow_repeats = true under [session] in study.toml."
        )
    return max([batch.places if batch else 0, *(row.number for row in matched.rows)]), notices


def personal_links(study: Study, batch: Batch, roster: Roster | None = None) -> list[Row]:
    """For a mail merge, with LINK_COLUMNS: everyone on this list or, without one, in the batch."""
    with study.database.read() as tx:
        batch = get_batch(tx, batch.id)
        rows = match(tx, batch, roster.members).rows if roster else find_listed(tx, batch_id=batch.id)
    return [_with_link(batch, row) for row in rows]


def roster_rows(
    study: Study, *, kind: Kind | None = None, batch_id: int | None = None, unfinished: bool = False
) -> list[Row]:
    """Everyone on a roster, with ROSTER_COLUMNS. It has no pseudonyms, and so does not lead to the data."""
    if not (batches := [batch for batch in chosen_batches(study, kind, batch_id) if batch.has_roster]):
        raise UserError("There is no roster here. `launch --recruiter single-use --roster FILE` makes one.")
    with study.database.read() as tx:
        return [
            _with_link(batch, row) | {"batch_id": batch.id, "state": state}
            for batch in batches
            for row, state in states(tx, batch)
            if not (unfinished and state in PAID_IN_FULL)
        ]


def states(tx: Transaction, batch: Batch) -> list[tuple[Listed, str]]:
    sessions = {each.worker_id: each for each in find_people(tx, batch_id=batch.id)}
    return [(row, _state(sessions.get(row.worker_id))) for row in find_listed(tx, batch_id=batch.id)]


def reissue(study: Study, who: str, *, kind: Kind | None = None) -> Reissued:
    """Gives someone a new link in place of theirs. It leads to the same session, so nobody is paid twice."""
    batches = [each for each in chosen_batches(study, kind) if each.recruiter == "single-use"]
    if not (batch := next((each for each in batches if each.status == "open"), None)):
        raise UserError("No batch of single-use links is open. `launch` opens one, with new links.")
    with study.database.write() as tx:
        number, row = _holder(tx, get_batch(tx, batch.id), who)
        worker_id = row.worker_id if row else first_ticket(batch, number)
        session = next(iter(find_people(tx, batch_id=batch.id, worker_id=worker_id)), None)
        if session:  # a browser that has opened the old link goes on by these
            update_session(
                tx, session.session_id, token=secrets.token_urlsafe(24), visit=secrets.token_hex(16)
            )
        batch = renew_tickets(tx, batch.id, [number])
        log_action(tx, "reissue", f"batch {batch.id}")
    return Reissued(batch.id, number, row.label if row else "", personal_link(batch, number), _state(session))


def _holder(tx: Transaction, batch: Batch, who: str) -> tuple[int, Listed | None]:
    if row := one_listed([each for each in listed_called(tx, who) if each.batch_id == batch.id]):
        return row.number, row
    if (ticket := re.search(TICKET, who)) and (number := number_of_ticket(batch, ticket[0])):
        rows = find_listed(tx, batch_id=batch.id, number=number)
        if rows or not batch.has_roster:
            return number, next(iter(rows), None)
    raise UserError(
        f"Nobody in batch {batch.id} goes by that. Give their present link"
        + (", or their whole name, address or student id as `roster` shows it." if batch.has_roster else ".")
    )


def _state(session: Person | None) -> str:
    return (session.outcome or "under_way") if session else "not_started"


def _with_link(batch: Batch, row: Listed) -> Row:
    values = row._asdict() | {"link": personal_link(batch, row.number) if batch.status == "open" else ""}
    return {name: values[name] for name in LINK_COLUMNS}
