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
    "answer": f"SELECT token, number, position, answer FROM exam_answers {_OF_TRIAL}",
    "paint": "SELECT token, number FROM trials JOIN sessions s ON s.id = session_id WHERE painted_at_s > 0",
    "stop": f"SELECT token, number FROM closings {_OF_TRIAL} WHERE stopped = 1",
    "description": f"SELECT token, number, description FROM closings {_OF_TRIAL} WHERE description <> ''",
    "rating": f"SELECT token, number, confidence FROM closings {_OF_TRIAL} WHERE confidence > 0",
    "event": "SELECT token, nonce FROM events JOIN sessions s ON s.id = session_id",
    "feedback": "SELECT token, feedback FROM sessions WHERE feedback IS NOT NULL",
    "outcome": "SELECT token, outcome FROM sessions WHERE outcome IS NOT NULL",
    "code": "SELECT token, completion_code FROM sessions WHERE stage = 'done'",
}
_OWN_TRIALS = "FROM trials t WHERE t.session_id = s.id AND t.number > 0"
_CONTRADICTIONS = {
    "coverage counts that differ from the trials": """
        SELECT count(*) FROM coverage c LEFT JOIN (
            SELECT kind, stimulus_id, condition,
                count(*) FILTER (WHERE status = 'running') AS running,
                count(*) FILTER (WHERE right_at_end = 1) AS usable,
                count(*) FILTER (WHERE right_at_end = 0 AND status IN ('complete', 'timed_out')) AS failed
            FROM trials t JOIN sessions s ON s.id = t.session_id
            WHERE withdrawn_at_s IS NULL GROUP BY kind, stimulus_id, condition
        ) n ON n.kind = c.kind AND n.stimulus_id = c.stimulus_id AND n.condition = c.condition
        WHERE (c.running, c.usable, c.failed + c.wrong)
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
        SELECT count(*) FROM trials t WHERE rules LIKE :every_episode AND (status = 'complete')
            <> ((SELECT count(*) FROM choices WHERE trial_id = t.id) = :episodes)""",
    "ended trials whose length is not that of their steps": """
        SELECT count(*) FROM trials t WHERE status <> 'running' AND episodes <> CASE
            WHEN rules LIKE :classes THEN (SELECT count(*) FROM choices WHERE trial_id = t.id)
            ELSE (SELECT count(*) FROM clicks WHERE trial_id = t.id)
                + (SELECT count(*) FROM exam_answers WHERE trial_id = t.id) END""",
    "running totals that differ from the rows": """
        SELECT count(*) FROM (SELECT 1 FROM (
            SELECT batch_id, subject, detail, -amount AS amount FROM tallies
            UNION ALL SELECT batch_id, 'sessions', coalesce(outcome, ''), 1 FROM sessions
            UNION ALL SELECT batch_id, 'groups', block_order || ' ' || between_levels, 1 FROM sessions
                WHERE coalesce(outcome, 'finished') = 'finished' AND excluded_reason IS NULL
                AND withdrawn_at_s IS NULL AND forgotten_at_s IS NULL
            UNION ALL SELECT batch_id, 'claims', 'booked', booked FROM claims WHERE session_id IS NOT NULL
            UNION ALL SELECT batch_id, 'claims', 'holding', holds_place FROM claims
            UNION ALL SELECT batch_id, 'cents', state || ' ' || purpose, amount_cents + fee_cents FROM ledger
        ) lines GROUP BY batch_id, subject, detail HAVING sum(amount) <> 0) wrong""",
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


def wrong_totals(tx: Transaction) -> int:
    return int(tx.value(_CONTRADICTIONS["running totals that differ from the rows"]))


def contradictions(study: Study, tx: Transaction) -> list[str]:
    rules = {
        "episodes": study.settings.task.episodes,
        "every_episode": '%"ending":"all_episodes","limit":"clicks"%"response":"classes"%',
        "classes": '%"response":"classes"%',
    }
    found = [f"{n} {what}" for what, sql in _CONTRADICTIONS.items() if (n := tx.value(sql, **rules))]
    if not tx.is_postgresql and (verdict := tx.value("PRAGMA integrity_check")) != "ok":
        found.append(f"The database file is damaged: {verdict}")
    return found
