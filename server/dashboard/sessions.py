"""Finding sessions, and what may be shown of each."""

import re

from attention_mnist.analysis.quality.flags import FLAGS
from attention_mnist.analysis.quality.plays import SESSIONS_PER_READ, listed
from attention_mnist.core.sessions.counts import GONE, STATE
from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.transaction import Row, Transaction

PER_PAGE = SESSIONS_PER_READ

# An excluded session has been dealt with, so the overview does not count its flags either.
_FLAGGED = f"{PRESENT} AND s.excluded_reason IS NULL AND s.id IN (SELECT session_id FROM flags"
FILTERS = {
    "all": "true",
    **{state: f"{STATE} = '{state}'" for state in ("under_way", "finished")},
    "left_early": f"{PRESENT} AND s.outcome <> 'finished'",
    **{state: f"{STATE} = '{state}'" for state in GONE},
    "with_feedback": f"{PRESENT} AND s.feedback IS NOT NULL",
    "provisional": f"{PRESENT} AND s.provisional = 1",
    "excluded": f"{PRESENT} AND s.excluded_reason IS NOT NULL",
    "flagged": f"{_FLAGGED})",
} | {flag: f"{_FLAGGED} WHERE flag = '{flag}')" for flag in FLAGS}

_FROM = "FROM sessions s JOIN participants p ON p.id = s.participant_id"
_MATCHES = (
    "(:text = '' OR s.forgotten_at_s IS NULL AND (lower(p.pseudonym) LIKE :pattern ESCAPE '!'"
    " OR lower(s.completion_code) LIKE :pattern ESCAPE '!'))"
)
_SELECT = (
    "SELECT s.id, s.kind, p.pseudonym, s.completion_code, s.batch_id, s.stage, s.left_from,"
    " s.trials_done, s.trials_planned, s.score, s.check_attempts, s.provisional, s.excluded_reason,"
    f" s.answers, s.feedback, s.started_at_s, s.ended_at_s, {STATE} AS status {_FROM}"
)


def count_sessions(tx: Transaction, text: str, show: str) -> dict[str, int]:
    """Matches by kind."""
    return dict(
        tx.tuples(
            f"SELECT s.kind, count(*) {_FROM} WHERE {FILTERS[show]} AND {_MATCHES} GROUP BY 1", **_like(text)
        )
    )


def find_sessions(
    tx: Transaction, kind: str, text: str = "", show: str = "all", *, page: int = 1, size: int = PER_PAGE
) -> list[Row]:
    """Newest first. `text` is any part of a pseudonym or a completion code, in either case."""
    rows = tx.all(
        f"{_SELECT} WHERE s.kind = :kind AND {FILTERS[show]} AND {_MATCHES}"
        " ORDER BY s.id DESC LIMIT :size OFFSET :skipped",
        kind=kind,
        size=size,
        skipped=(page - 1) * size,
        **_like(text),
    )
    return _for_showing(tx, rows)


def get_session(tx: Transaction, session_id: int) -> Row | None:
    return next(iter(_for_showing(tx, tx.all(f"{_SELECT} WHERE s.id = :id", id=session_id))), None)


def _like(text: str) -> dict[str, str]:
    literal = re.sub("[!%_]", r"!\g<0>", text.lower())
    return {"text": text, "pattern": f"%{literal}%"}


def _for_showing(tx: Transaction, rows: list[Row]) -> list[Row]:
    these, ids = listed([row["id"] for row in rows])
    flags: dict[int, dict[str, str]] = {row["id"]: {} for row in rows}
    for session_id, flag, explanation in tx.tuples(
        f"SELECT session_id, flag, explanation FROM flags WHERE session_id IN ({these}) ORDER BY 1, 2", **ids
    ):
        flags[session_id][flag] = explanation
    return [_shown(row, flags[row["id"]]) for row in rows]


def _shown(row: Row, flags: dict[str, str]) -> Row:
    """Leaving data out here, not in the templates, keeps it off every page."""
    if row["status"] not in GONE:
        return row | {"present": True, "name": row["pseudonym"], "flags": flags}
    name = row["pseudonym"] if row["status"] == "withdrew" else f"Session {row['id']}"
    return {"id": row["id"], "kind": row["kind"], "status": row["status"], "present": False, "name": name}
