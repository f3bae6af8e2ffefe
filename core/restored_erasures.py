"""Withdrawals and erasures, which must be made again when a study goes back to an older database."""

from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.sessions.flow import withdraw
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

# A session's id and start. Erasing changes its codes, and an id alone may be reused after a restore.
SessionKey = tuple[int, float]


class Wishes(NamedTuple):
    withdrawn: set[SessionKey]
    forgotten: set[SessionKey]
    identities_erased_at_s: float


class Repeated(NamedTuple):
    withdrawn: int
    forgotten: int  # participants
    to_do: list[str]


def read_wishes(tx: Transaction) -> Wishes:
    withdrawn, forgotten = (
        set(tx.tuples(f"SELECT id, started_at_s FROM sessions WHERE {column} IS NOT NULL"))
        for column in ("withdrawn_at_s", "forgotten_at_s")
    )
    erased_at_s = tx.value(
        "SELECT max(done_at_s) FROM actions WHERE action = 'forget' AND subject = 'all identities'"
    )
    return Wishes(withdrawn - forgotten, forgotten, erased_at_s or 0)


def repeat_wishes(study: Study, wishes: Wishes) -> Repeated:
    with study.database.read() as tx:
        granted = read_wishes(tx)
        pseudonyms = {
            (session_id, started_at_s): pseudonym
            for session_id, started_at_s, pseudonym in tx.tuples(
                "SELECT s.id, s.started_at_s, p.pseudonym FROM sessions s"
                " JOIN participants p ON p.id = s.participant_id WHERE p.pseudonym NOT LIKE 'forgotten-%'"
            )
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
    return Repeated(len(withdrawn), len(forgotten), to_do)
