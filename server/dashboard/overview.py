"""The figures of the first page."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from attention_mnist.core.sessions.counts import STATE, Counts
from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study

ACTIVE_WITHIN_S = 120
RATE_WINDOW_S = 1800
FEWEST_FOR_RATE = 5
LISTED = 8

STEPS = ("Arrived", "Consented", "Practice", "Check", "First image", "Halfway", "Finished")
_STAGE = "coalesce(s.left_from, s.stage)"
_STEP = (
    f"CASE WHEN NOT ({PRESENT}) THEN 1 WHEN s.outcome = 'finished' THEN 6"
    " WHEN 2 * s.trials_done >= s.trials_planned THEN 5"
    f" WHEN s.trials_done > 0 OR {_STAGE} = 'trial' THEN 4"
    f" WHEN {_STAGE} = 'check' OR s.check_attempts > 0 THEN 3"
    f" WHEN {_STAGE} = 'instructions' THEN 1 ELSE 2 END"
)


@dataclass
class Step:
    name: str
    reached: int = 0
    here: int = 0
    unanswered: int = 0  # not known to be here, nor to have left
    left: Counter[str] = field(default_factory=Counter)  # by state or reason


class UnderWay(NamedTuple):
    sessions: int
    active: int
    latest: list[Row]


def funnel(study: Study, tx: Transaction, kind: str, counts: Counts) -> list[Step]:
    steps = [Step(name) for name in STEPS]
    steps[0].reached, steps[0].left = counts.arrivals, Counter(counts.no_session)
    steps[0].unanswered = steps[0].left.pop("unanswered", 0)
    for furthest, state, count in tx.tuples(
        f"SELECT {_STEP}, {STATE}, count(*) FROM sessions s WHERE s.kind = :kind GROUP BY 1, 2", kind=kind
    ):
        for step in steps[1 : furthest + 1]:
            step.reached += count
        if state == "under_way":
            steps[furthest].here += count
        elif state != "finished":
            steps[furthest].left[state] += count
    whole = tx.value("SELECT 1 FROM batches WHERE kind = :kind AND trials_only = 0 LIMIT 1", kind=kind)
    in_use = {1: whole, 2: whole and study.settings.session.practice, 3: whole and study.settings.check}
    return [step for place, step in enumerate(steps) if in_use.get(place, True) or step.here or step.left]


def under_way(study: Study, tx: Transaction, kind: str) -> UnderWay:
    steps = (
        "WITH steps AS (SELECT s.id, p.pseudonym, s.stage, s.trials_done, s.trials_planned, coalesce("
        " (SELECT max(k.clicked_at_s) FROM clicks k WHERE k.trial_id = t.id), t.started_at_s,"
        " s.expires_at_s - :idle_limit_s) AS last_step_at_s"
        " FROM sessions s JOIN participants p ON p.id = s.participant_id"
        " LEFT JOIN trials t ON t.session_id = s.id AND t.ended_at_s IS NULL"
        " WHERE s.outcome IS NULL AND s.kind = :kind)"
    )
    given = {"kind": kind, "idle_limit_s": study.settings.session.idle_limit_s}
    [(sessions, active)] = tx.tuples(
        f"{steps} SELECT count(*), count(*) FILTER (WHERE last_step_at_s > :since_s) FROM steps",
        since_s=study.clock() - ACTIVE_WITHIN_S,
        **given,
    )
    latest = tx.all(
        f"{steps} SELECT * FROM (SELECT * FROM steps ORDER BY last_step_at_s DESC LIMIT {LISTED}) AS latest"
        " ORDER BY id",
        **given,
    )
    return UnderWay(sessions, active, latest)


def responses_per_hour(study: Study, tx: Transaction, kind: str) -> float | None:
    """Usable trials over the last half hour or, if work began within it, since then."""
    now_s = study.clock()
    [(count, first_s)] = tx.tuples(
        "SELECT count(*), min(t.started_at_s) FROM trials t"
        " WHERE t.standing = 'usable' AND t.ended_at_s > :since_s AND t.session_id IN"
        " (SELECT id FROM sessions WHERE kind = :kind AND coalesce(ended_at_s, :now_s) > :since_s)",
        kind=kind,
        now_s=now_s,
        since_s=now_s - RATE_WINDOW_S,
    )
    if count < FEWEST_FOR_RATE:
        return None
    return float(3600 * count / min(max(now_s - first_s, 1), RATE_WINDOW_S))


def flag_counts(tx: Transaction, kind: str) -> tuple[int, list[Row]]:
    """Flagged sessions that still count as data, in all and by flag."""
    flagged = (
        "FROM flags f JOIN sessions s ON s.id = f.session_id"
        f" WHERE s.kind = :kind AND {PRESENT} AND s.excluded_reason IS NULL"
    )
    return (
        tx.value(f"SELECT count(DISTINCT s.id) {flagged}", kind=kind),
        tx.all(f"SELECT f.flag, count(*) AS sessions {flagged} GROUP BY 1 ORDER BY 2 DESC, 1", kind=kind),
    )
