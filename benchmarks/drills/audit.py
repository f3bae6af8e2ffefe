"""Compares what was acknowledged with what is stored, and the stored rows with each other."""

from collections import Counter
from collections.abc import Iterable

from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from benchmarks.drills.witness import Acknowledged

_OF_TRIAL = "JOIN trials t ON t.id = trial_id JOIN sessions s ON s.id = t.session_id"
_STORED = {
    "session": "SELECT token FROM sessions",
    "click": f"SELECT token, number, episode, x_px, y_px FROM clicks {_OF_TRIAL}",
    "choice": f"SELECT token, number, episode, classes FROM choices {_OF_TRIAL}",
    "event": "SELECT token, nonce FROM events JOIN sessions s ON s.id = session_id",
    "feedback": "SELECT token, feedback FROM sessions WHERE feedback IS NOT NULL",
    "outcome": "SELECT token, outcome FROM sessions WHERE outcome IS NOT NULL",
    "code": "SELECT token, completion_code FROM sessions WHERE stage = 'done'",
}
_OWN_TRIALS = "FROM trials t WHERE t.session_id = s.id AND t.number > 0"
_CONTRADICTIONS = {
    "coverage counts that differ from the trials": """
        SELECT count(*) FROM coverage c LEFT JOIN (
            SELECT kind, stimulus_id,
                count(*) FILTER (WHERE status = 'running') AS running,
                count(*) FILTER (WHERE right_at_end = 1) AS usable,
                count(*) FILTER (WHERE right_at_end = 0 AND status IN ('complete', 'timed_out')) AS failed
            FROM trials t JOIN sessions s ON s.id = t.session_id
            WHERE withdrawn_at_s IS NULL GROUP BY kind, stimulus_id
        ) n ON n.kind = c.kind AND n.stimulus_id = c.stimulus_id
        WHERE (c.running, c.usable, c.failed)
            <> (coalesce(n.running, 0), coalesce(n.usable, 0), coalesce(n.failed, 0))""",
    "sessions whose score is not that of their trials": f"""
        SELECT count(*) FROM sessions s
        WHERE abs(s.score - (SELECT coalesce(sum(t.score), 0) {_OWN_TRIALS})) > 1e-9""",
    "sessions that were given an image twice": f"""
        SELECT count(*) FROM sessions s
        WHERE (SELECT count(*) - count(DISTINCT stimulus_id) {_OWN_TRIALS}) > 0""",
    "sessions whose stage disagrees with their running trials": """
        SELECT count(*) FROM sessions s WHERE CASE WHEN stage IN ('practice', 'trial') THEN 1 ELSE 0 END
            <> (SELECT count(*) FROM trials t WHERE t.session_id = s.id AND status = 'running')""",
    "trials whose status disagrees with their choices": """
        SELECT count(*) FROM trials t WHERE (status = 'complete')
            <> ((SELECT count(*) FROM choices WHERE trial_id = t.id) = :episodes)""",
    "sessions too many or too few in the running totals": """
        SELECT abs(count(*) - (SELECT coalesce(sum(amount), 0) FROM tallies WHERE subject = 'sessions'))
        FROM sessions""",
    "participants without a session": """
        SELECT count(*) FROM participants WHERE id NOT IN (SELECT participant_id FROM sessions)""",
}


def audit(study: Study, record: Iterable[Acknowledged], *, may_hold_more: bool = False) -> list[str]:
    """The faults found. A copy taken under load `may_hold_more` than had been acknowledged when it began."""
    with study.database.read() as tx:
        stored = Counter(
            Acknowledged(token, what, tuple(value))
            for what, sql in _STORED.items()
            for token, *value in tx.tuples(sql)
        )
        faults = contradictions(study, tx)
    acknowledged = Counter(record)
    if lost := acknowledged - stored:
        faults.append(f"{lost.total()} acknowledged but not stored, such as {next(iter(lost))}")
    if not may_hold_more and (extra := stored - acknowledged):
        faults.append(f"{extra.total()} stored twice or never acknowledged, such as {next(iter(extra))}")
    return faults


def contradictions(study: Study, tx: Transaction) -> list[str]:
    episodes = study.settings.task.episodes
    found = [
        f"{n} {what}" for what, sql in _CONTRADICTIONS.items() if (n := tx.value(sql, episodes=episodes))
    ]
    if not tx.is_postgresql and (verdict := tx.value("PRAGMA integrity_check")) != "ok":
        found.append(f"The database file is damaged: {verdict}")
    return found
