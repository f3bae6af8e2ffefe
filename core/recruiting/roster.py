"""Who on a list is whom we know already, and which link is theirs."""

import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.recruiting.links import renew_tickets, ticket_number, used_mark
from attention_mnist.core.recruiting.recruiter import Arrival, Refusal
from attention_mnist.core.store.backup_facts import money_is_known
from attention_mnist.core.store.batches import update_details
from attention_mnist.core.store.roster import (
    Listed,
    erase_listed,
    find_listed,
    name_key,
    save_listed,
)
from attention_mnist.core.store.transaction import Transaction

_SHORTEST_OWN_ID = 5  # a shorter one may only count the rows of its list
_DETAILS = ("name", "first_name", "last_name", "email", "student_id")


@dataclass(frozen=True, repr=False)
class Member:
    """One person, as a list gives them."""

    line: int
    name: str = ""
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    student_id: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Matched:
    rows: list[Listed]  # one for each member, as the batch's roster is to hold them
    forgotten: list[int]  # the lines of those who have been erased from this batch, and get no row
    namesakes: list[int]  # the lines of newcomers who have the name of someone known, and nothing else


def marks(person: Member | Listed) -> list[str]:
    """Whoever shares one of these is the same person."""
    found = [person.email.lower()] if person.email else []
    if number := person.student_id.lower().lstrip("0"):  # a spreadsheet drops the zeros
        is_own = len(number) >= _SHORTEST_OWN_ID and number.isalnum() and not number.isalpha()
        found.append(f"id {number}" if is_own else f"id {number} of {name_key(person.name)}")
    return found


def match(tx: Transaction, batch: Batch | None, members: Sequence[Member]) -> Matched:
    """Newcomers to the batch get its next numbers, in the order of the list. Nothing is stored."""
    known, batch_id = find_listed(tx), batch.id if batch else 0
    forgotten = {each.line for each in members if batch and _was_forgotten(batch, each)}
    members = [each for each in members if each.line not in forgotten]
    worker_ids = _recognise(members, known)
    own = {each.worker_id: each for each in known if each.batch_id == batch_id}
    number, mailing = (batch.details.get(name, 0) if batch else 0 for name in ("listed", "mailings"))
    rows = []
    for member in members:
        worker_id = worker_ids.get(member.line) or secrets.token_hex(12)
        if not (row := own.get(worker_id)):
            number += 1
            row = Listed(batch_id, number, mailing + 1, worker_id, "", "", "", "", "", "{}")
        parameters = json.dumps(json.loads(row.parameters) | dict(member.parameters))
        given = {name: value for name in _DETAILS if (value := getattr(member, name))}
        rows.append(row._replace(**given, parameters=parameters))
    recognised = set(worker_ids.values())
    others = {name_key(each.name) for each in known if each.name and each.worker_id not in recognised}
    namesakes = [m.line for m in members if m.line not in worker_ids and name_key(m.name) in others]
    return Matched(rows, sorted(forgotten), namesakes)


def enter(tx: Transaction, batch: Batch, members: Sequence[Member]) -> int:
    """Adds the newcomers, takes over corrections, and returns how many places the batch needs."""
    tx.lock("links")
    batch = get_batch(tx, batch.id)
    rows = match(tx, batch, members).rows
    save_listed(tx, rows)
    if batch.details["listed"] and not money_is_known(tx):  # a lost database may have given out these numbers
        renew_tickets(tx, batch.id, [row.number for row in rows if row.number > batch.details["listed"]])
    listed: int = max([batch.details["listed"], *(row.number for row in rows)])
    mailings = max([batch.details.get("mailings", 0), *(row.mailing for row in rows)])
    update_details(tx, batch.id, listed=listed, mailings=mailings)
    return listed


def as_listed(tx: Transaction, batch: Batch, arrival: Arrival) -> Arrival:
    """Someone who came with a ticket, under the id that they have in every batch."""
    if not (rows := find_listed(tx, batch_id=batch.id, number=ticket_number(arrival.worker_id or ""))):
        raise Refusal("invalid_link")
    return replace(arrival, worker_id=rows[0].worker_id)


def one_listed(rows: Sequence[Listed]) -> Listed | None:
    """The latest of these rows, which must all be one person's."""
    if len(people := {each.worker_id: each for each in rows}) > 1:
        labels = ", ".join(each.label for each in people.values())
        raise UserError(f"That fits {labels}. Give the address or the student id of one.")
    return rows[-1] if rows else None


def unlist(tx: Transaction, row: Listed) -> None:
    """Erases a row, which ends its link. While the batch is open, the same list cannot bring them back."""
    tx.lock("links")
    if (batch := get_batch(tx, row.batch_id)).status != "closed":
        # Their name alone will do on a list that has nothing to tell them apart by, as in `_recognise`.
        forms = product({False, not row.email}, {False, not row.student_id}) if row.name else ()
        named = [_name_mark(row.name, *form) for form in forms]
        used = {used_mark(batch, mark) for mark in (*marks(row), *named)}
        update_details(tx, batch.id, used_names=sorted(used.union(batch.details.get("used_names", ()))))
    erase_listed(tx, batch_id=row.batch_id, number=row.number)


def _was_forgotten(batch: Batch, member: Member) -> bool:
    used = batch.details.get("used_names")
    named = _name_mark(member.name, bool(member.email), bool(member.student_id))
    return bool(used and any(used_mark(batch, mark) in used for mark in (*marks(member), named)))


def _name_mark(name: str, has_address: bool, has_id: bool) -> str:
    return f"{name_key(name)} {has_address} {has_id}"


def _recognise(members: Sequence[Member], known: Sequence[Listed]) -> dict[int, str]:
    """Worker ids by line. A name is enough only where no address or id speaks against it."""
    by_mark = defaultdict(list)
    for each in known:
        for mark in marks(each):
            by_mark[mark].append(each)
    found = {
        member.line: row.worker_id
        for member in members
        for mark in reversed(marks(member))  # so that an address wins
        for row in by_mark[mark]
        if "@" in mark or not _are_strangers(member, row)
    }
    taken, by_name = set(found.values()), defaultdict(list)
    for each in known:
        if each.name and each.worker_id not in taken:
            by_name[name_key(each.name)].append(each)
    for member in (each for each in members if each.line not in found):
        rows = by_name[name_key(member.name)]
        fitting = {each.worker_id for each in rows} - {
            each.worker_id for each in rows if _differ(member, each)
        }
        if len(fitting) > 1:
            raise UserError(
                f"Line {member.line} of the list has a name that several people on earlier lists have. "
                "Add the address or the student id that they had there."
            )
        if fitting:
            found[member.line] = fitting.pop()
    for worker_id in (each for each, times in Counter(found.values()).items() if times > 1):
        first, second, *_ = sorted(line for line, each in found.items() if each == worker_id)
        raise UserError(
            f"Lines {first} and {second} of the list both fit one person on an earlier list. "
            "Launch once without the newcomer's line, and then with it."
        )
    return found


def _are_strangers(member: Member, row: Listed) -> bool:
    """Two lists may each count their people from 10001. A name that has changed keeps some of its words."""
    ours, theirs = (set(name_key(each.name).split()) for each in (member, row))
    return bool(ours and theirs and ours.isdisjoint(theirs))


def _differ(member: Member, row: Listed) -> bool:
    """For two who share no mark."""
    return bool((member.email and row.email) or (member.student_id and row.student_id))
