"""Withdrawals and erasures, which must be made again when a study goes back to an older database."""

from typing import NamedTuple

from attention_mnist.core.erasures import erase_from_rosters
from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import finish_erasing, forget_identities, forget_participant
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.store.facts import last_done_s
from attention_mnist.core.store.people import find_people
from attention_mnist.core.store.roster import Listed, find_listed
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

# A session's id and start. Erasing changes its codes, and an id alone may be reused after a restore.
SessionKey = tuple[int, float]


class Wishes(NamedTuple):
    withdrawn: set[SessionKey]
    forgotten: set[SessionKey]
    identities_erased_at_s: float
    unlisted: set[tuple[str, int]]  # erased from a roster: the batch's link code, and their number


class Repeated(NamedTuple):
    withdrawn: int
    forgotten: int  # participants
    to_do: list[str]


def read_wishes(tx: Transaction) -> Wishes:
    people = {(each.session_id, each.started_at_s): each for each in find_people(tx)}
    forgotten = {key for key, each in people.items() if each.forgotten_at_s is not None}
    withdrawn = {key for key, each in people.items() if each.withdrawn_at_s is not None}
    given = {(b.link_code, n + 1) for b in list_batches(tx) for n in range(b.details.get("listed", 0))}
    erased_at_s = last_done_s(tx, "forget", "all identities")
    return Wishes(withdrawn - forgotten, forgotten, erased_at_s, given - _listed(tx).keys())


def repeat_wishes(study: Study, wishes: Wishes) -> Repeated:
    with study.database.read() as tx:
        granted = read_wishes(tx)
        pseudonyms = {
            (each.session_id, each.started_at_s): each.pseudonym
            for each in find_people(tx)
            if not each.pseudonym.startswith("forgotten-")
        }
    withdrawn = (wishes.withdrawn & pseudonyms.keys()) - granted.withdrawn - granted.forgotten
    for session_id, _ in sorted(withdrawn):
        with open_session(study, session_id=session_id) as session:
            withdraw(session)
    to_do = []
    forgotten = sorted({pseudonyms[key] for key in wishes.forgotten & pseudonyms.keys()})
    if unpaid := [who for who in forgotten if forget_participant(study, who).awaiting_pay]:
        to_do.append(
            f"The data of {', '.join(unpaid)} is erased again, but the backup shows them as unpaid, so their "
            "ids stay. After `sync` and `pay`, run `forget` for each."
        )
    if wishes.identities_erased_at_s > granted.identities_erased_at_s:
        try:
            forget_identities(study)
        except UserError as error:
            to_do.append(f"Recruiters' ids are back, so run `forget --identities` again. {error}")
    with study.database.read() as tx:
        unlisted = [row for key, row in _listed(tx).items() if key in wishes.unlisted]
    if unlisted:
        erase_from_rosters(study, unlisted)
        finish_erasing(study)
    return Repeated(len(withdrawn), len(forgotten), to_do)


def _listed(tx: Transaction) -> dict[tuple[str, int], Listed]:
    codes = {batch.id: batch.link_code for batch in list_batches(tx)}
    return {(codes[row.batch_id], row.number): row for row in find_listed(tx)}
