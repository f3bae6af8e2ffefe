"""Keeps the `flags` table in step with the sessions, looking only at those that have changed."""

from collections import defaultdict
from typing import NamedTuple

from attention_mnist.analysis.quality.flags import (
    FLAGS_VERSION,
    SHARED_CLICKS,
    Conduct,
    explain_sharing,
    flags_of,
    path_digests,
)
from attention_mnist.analysis.quality.plays import SESSIONS_PER_READ, listed, read_plays
from attention_mnist.analysis.quality.signs import signs_of
from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.batches import KINDS
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

_GONE = f"(NOT ({PRESENT}))"
# Grows with everything that a rule reads.
_PROGRESS = "s.trials_done + (SELECT count(*) FROM events e WHERE e.session_id = s.id AND e.name = 'hidden')"
_STALE = (
    "FROM sessions s LEFT JOIN flag_checks c ON c.session_id = s.id"
    f" WHERE s.kind = coalesce(:kind, s.kind) AND CASE WHEN {_GONE} THEN c.session_id IS NOT NULL"
    f" ELSE c.session_id IS NULL OR c.rules_version <> {FLAGS_VERSION} OR c.progress <> {_PROGRESS}"
    " OR (c.shares_with IS NOT NULL"
    " AND NOT EXISTS (SELECT 1 FROM click_paths p WHERE p.session_id = c.shares_with)) END"
)


class _Verdict(NamedTuple):
    session_id: int
    progress: int
    flags: dict[str, str]
    digests: set[int]


def flag_backlog(tx: Transaction, kind: str | None = None) -> int:
    """About how many trials `refresh_flags` would read."""
    return int(tx.value(f"SELECT count(*) + coalesce(sum(s.trials_done), 0) {_STALE}", kind=kind))


def refresh_flags(study: Study, kind: str | None = None) -> None:
    """Brings the stored flags up to date. Safe beside a running server, and beside another call of itself."""
    for each in [kind] if kind else KINDS:
        # Twice, since clearing a withdrawn session leaves any that shared its clicks to be judged again.
        if _refresh_stale(study, each):
            _refresh_stale(study, each)


def _refresh_stale(study: Study, kind: str) -> bool:
    with study.database.read() as tx:
        stale = [row[0] for row in tx.tuples(f"SELECT s.id {_STALE} ORDER BY s.id", kind=kind)]
    for start in range(0, len(stale), SESSIONS_PER_READ):
        with study.database.read() as tx:
            verdicts = _judge(study, tx, kind, stale[start : start + SESSIONS_PER_READ])
        with study.database.write() as tx:  # brief, since on SQLite participants wait for it
            _store(tx, verdicts)
    return bool(stale)


def _judge(study: Study, tx: Transaction, kind: str, session_ids: list[int]) -> list[_Verdict]:
    these, ids = listed(session_ids)
    trials, spells = defaultdict(list), defaultdict(list)
    for plays in read_plays(study, tx, session_ids):
        judged = signs_of(plays, simulated=kind == "simulated")
        for session_id, signs in zip(plays.session.tolist(), judged, strict=True):
            trials[session_id].append(signs)
    for session_id, seconds in tx.tuples(
        f"SELECT session_id, duration_s FROM events WHERE session_id IN ({these})"
        " AND name = 'hidden' AND trial_number > 0 AND duration_s IS NOT NULL",
        **ids,
    ):
        spells[session_id].append(seconds)
    return [
        _Verdict(
            session_id,
            progress,
            flags_of(Conduct(trials[session_id], spells[session_id], bool(webdriver))),
            path_digests(kind, trials[session_id]),
        )
        for session_id, webdriver, progress in tx.tuples(
            f"SELECT s.id, s.webdriver, {_PROGRESS} FROM sessions s WHERE s.id IN ({these}) ORDER BY s.id",
            **ids,
        )
    ]


def _store(tx: Transaction, verdicts: list[_Verdict]) -> None:
    tx.lock("flags")
    these, ids = listed([verdict.session_id for verdict in verdicts])
    # Asked again, so that nothing is written about someone who has just been forgotten. The sessions' rows
    # are not locked, since their steps would wait. The next pass clears whoever goes during this commit.
    gone = dict(tx.tuples(f"SELECT s.id, {_GONE} FROM sessions s WHERE s.id IN ({these})", **ids))
    for table in ("flags", "flag_checks", "click_paths"):
        tx.run(f"DELETE FROM {table} WHERE session_id IN ({these})", **ids)
    present = [verdict for verdict in verdicts if not gone[verdict.session_id]]
    tx.run_many(
        f"INSERT INTO flag_checks VALUES (:id, {FLAGS_VERSION}, :progress, NULL)",
        [{"id": each.session_id, "progress": each.progress} for each in present],
    )
    tx.run_many(
        "INSERT INTO flags VALUES (:id, :flag, :text)",
        [
            {"id": each.session_id, "flag": flag, "text": text}
            for each in present
            for flag, text in each.flags.items()
        ],
    )
    tx.run_many(
        "INSERT INTO click_paths VALUES (:digest, :id)",
        [{"id": each.session_id, "digest": digest} for each in present for digest in each.digests],
    )
    for verdict in present:
        for other_id in _sharers(tx, verdict.session_id):
            _flag_sharing(tx, verdict.session_id, other_id)
            _flag_sharing(tx, other_id, verdict.session_id)


def _sharers(tx: Transaction, session_id: int) -> list[int]:
    """For each run of clicks, the first other person's session with it. Any later one is flagged already."""
    rows = tx.tuples(
        "SELECT DISTINCT (SELECT o.session_id FROM click_paths o JOIN sessions s ON s.id = o.session_id"
        f" WHERE o.digest = p.digest AND s.participant_id <> own.participant_id AND NOT {_GONE}"
        " ORDER BY o.session_id LIMIT 1)"
        " FROM click_paths p JOIN sessions own ON own.id = p.session_id WHERE p.session_id = :id",
        id=session_id,
    )
    return sorted(other_id for (other_id,) in rows if other_id)


def _flag_sharing(tx: Transaction, session_id: int, other_id: int) -> None:
    if tx.run(
        "UPDATE flag_checks SET shares_with = :other WHERE session_id = :id AND shares_with IS NULL",
        id=session_id,
        other=other_id,
    ):
        explanation = explain_sharing(session_id, other_id)
        tx.insert("flags", session_id=session_id, flag=SHARED_CLICKS, explanation=explanation)
