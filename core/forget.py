"""Erases one participant on request, or every recruiter identity once a study is paid, backups included."""

from collections.abc import Callable
from typing import NamedTuple

from attention_mnist.core.backup import holding_backups
from attention_mnist.core.backup_edits import Edit, edit_backups
from attention_mnist.core.erasures import erase_from_rosters, erase_identities, erase_participant
from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.claims import still_owed
from attention_mnist.core.payments.sealing import open_claims
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.recruiting.roster import one_listed
from attention_mnist.core.store.claims import find_claim
from attention_mnist.core.store.database import LOCK_WAIT_S
from attention_mnist.core.store.erased_bytes import clear_remnants, rewrite_file
from attention_mnist.core.store.people import Person, find_people, people_called
from attention_mnist.core.store.roster import Listed, find_listed, listed_called
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.wording import people


class Forgotten(NamedTuple):
    sessions: int
    awaiting_pay: int  # their data is gone, but their ids stay until they are paid


class Traces(NamedTuple):
    """Of one person, who on a roster may have no session, or a pseudonym in each kind of session."""

    sessions: list[Person]
    listed: list[Listed]

    @property
    def pseudonyms(self) -> list[str]:
        return sorted({each.pseudonym for each in self.sessions})


def traces_of(study: Study, who: str) -> Traces:
    """Of whoever goes by this in the study, or else in a backup."""
    found = _traces(study, [who], by_name=True)

    def look(kept: Study) -> bool:
        sessions, listed = _traces(kept, [who], by_name=True)
        found.sessions.extend(sessions)
        found.listed.extend(listed)
        return False

    if not any(found):  # they were lost in a restore, or an earlier `forget` did not reach the backups
        edit_backups(study, look)
    return found


def find_participant(study: Study, who: str) -> str:
    """What to call them before erasing: their pseudonym or, if they are on a roster, their name."""
    return _the_one(traces_of(study, who))


def forget_participant(study: Study, who: str) -> Forgotten:
    """Erases their trials, answers and ids. What remains is a nameless row with the amounts in the ledger."""
    with holding_backups(study.folder):
        _the_one(found := traces_of(study, who))
        with study.database.read() as tx:
            sessions = [each for name in found.pseudonyms for each in find_people(tx, pseudonym=name)]
        # Someone who came again after a restore has another pseudonym in the replaced database.
        listed_ids = [row.worker_id for row in found.listed]
        ids = [*listed_ids, *filter(None, (each.worker_id for each in sessions))]
        awaiting_pay = _erase(study, _traces(study, [*found.pseudonyms, *listed_ids]), still_owed)

        def erase(kept: Study) -> bool:
            there = _traces(kept, [*found.pseudonyms, *ids])
            _erase(kept, there, lambda *_: awaiting_pay > 0)  # the study knows who is paid
            finish_erasing(kept)
            return any(there)

        _finish_everywhere(study, erase)
    return Forgotten(len(sessions), awaiting_pay)


def forget_identities(study: Study) -> int:
    """Erases every recruiter's id, seals the batches and keeps the data. Returns how many ids there were."""
    with holding_backups(study.folder):
        with study.database.read() as tx:
            _require_all_settled(tx)
            in_use = {batch.link_code for batch in list_batches(tx) if not batch.is_withdrawn}

        def erase(kept: Study) -> bool:
            erase_identities(kept, in_use)
            finish_erasing(kept)
            return True

        known = erase_identities(study, in_use)
        _finish_everywhere(study, erase)
    return known


def finish_erasing(study: Study) -> None:
    """Raises unless the erased bytes have left the disk too."""
    rewrite_file(study.database)
    if not clear_remnants(study.database, patience_s=LOCK_WAIT_S):
        raise UserError(
            "The erased rows are gone from the tables, but their bytes are still in the database's files, "
            "because another program is reading them. Close it, or let an export end, and run this again."
        )


def _finish_everywhere(study: Study, erase: Edit) -> None:
    failed = edit_backups(study, erase)
    finish_erasing(study)
    if failed:
        raise UserError(
            f"The study is erased, but not {', '.join(map(str, failed))}: damaged, in use or short of disk. "
            "Delete what you do not need, or put it right and run this again."
        )


def _traces(study: Study, names: list[str], *, by_name: bool = False) -> Traces:
    """A recruiter's id may be someone else's student id, so only what the researcher typed goes `by_name`."""
    with study.database.read() as tx:
        sessions = [person for name in names for person in people_called(tx, name)]
        ids = {each.worker_id for each in sessions if each.name is not None}
        for name in names:
            rows = listed_called(tx, name) if by_name else find_listed(tx, worker_id=name)
            ids |= {row.worker_id for row in rows}
        sessions += [person for each in ids for person in find_people(tx, worker_id=each)]
        return Traces(sessions, [row for each in ids for row in find_listed(tx, worker_id=each)])


def _the_one(found: Traces) -> str:
    listed = one_listed(found.listed)
    own = {each.pseudonym for each in found.sessions if listed and each.worker_id == listed.worker_id}
    names = [*([listed.label] if listed else []), *(each for each in found.pseudonyms if each not in own)]
    if not names:
        raise UserError(
            "No participant has that pseudonym, completion code, recruiter's id, name or address."
        )
    if len(names) > 1:
        raise UserError(f"That fits {', '.join(names)}. Forget each by its pseudonym.")
    return names[0]


def _erase(study: Study, found: Traces, is_owed: Callable[[Transaction, int], bool]) -> int:
    awaiting_pay = sum(erase_participant(study, each, is_owed) for each in found.pseudonyms)
    erase_from_rosters(study, found.listed)
    return awaiting_pay


def _require_all_settled(tx: Transaction) -> None:
    batches = [batch for batch in list_batches(tx, "live") if not batch.is_over]
    if not all(batch.is_withdrawn for batch in batches):
        raise UserError("The study is still recruiting. Run `stop` and `pay` first.")
    unpaid = sum(still_owed(tx, person.session_id) for person in find_people(tx, kind="live"))
    if unpaid := max(unpaid, sum(open_claims(tx, batch) for batch in batches)):
        raise UserError(
            f"{people(unpaid)} may still be owed money, so nothing was erased. "
            "Run `pay` first, and decide what it lists."
        )
    vanished = sum(
        not (claim := find_claim(tx, session_id=person.session_id)) or not claim.booked or bool(claim.problem)
        for batch in batches
        for person in find_people(tx, batch_id=batch.id, outcome="vanished", forgotten_at_s=None)
        if batch.terms.base_pay_cents and person.trials_finished
    )
    if vanished:
        raise UserError(
            f"{people(vanished)} left part-way and still await your decision, so nothing "
            "was erased. Run `sync`, then `claim compensate` or `claim reject`."
        )
