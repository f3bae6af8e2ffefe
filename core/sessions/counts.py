"""How many arrived, took part and gave usable trials. `status` and the dashboard show these very numbers."""

from collections import Counter
from dataclasses import dataclass

from attention_mnist.core.sessions.coverage import RETIRED
from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.wording import largest_first

# An SQL expression on `sessions s`. Each session is in one state, wherever sessions are counted or listed.
STATE = (
    "CASE WHEN s.forgotten_at_s IS NOT NULL THEN 'forgotten'"
    " WHEN s.withdrawn_at_s IS NOT NULL THEN 'withdrew' ELSE coalesce(s.outcome, 'under_way') END"
)
GONE = ("withdrew", "forgotten")  # the states whose data is in no count of trials, and in no export


@dataclass(frozen=True)
class Counts:
    """Of one kind of session. As in an export, trials are without practice and without those who are gone."""

    arrivals: int  # openings of the consent page
    no_session: dict[str, int]  # the arrivals that began none: declined, turned_away or unanswered
    sessions: dict[str, int]  # by state
    provisional: int
    excluded: int
    trials: int
    usable_trials: int
    usable_on_retired: int  # part of usable_trials, but of no target
    not_usable: dict[str, int]  # by the reason that an export gives as `exclusion`

    @property
    def began(self) -> int:
        return sum(self.sessions.values())

    @property
    def gone(self) -> int:
        return sum(self.sessions.get(state, 0) for state in GONE)

    @property
    def left_early(self) -> int:
        return self.began - self.gone - self.sessions.get("finished", 0) - self.sessions.get("under_way", 0)


def count(tx: Transaction, kind: str) -> Counts:
    states = tx.tuples(
        f"SELECT {STATE}, count(*), sum(provisional), count(excluded_reason)"
        " FROM sessions s WHERE kind = :kind GROUP BY 1",
        kind=kind,
    )
    sessions = largest_first({state: number for state, number, _, _ in states})
    present = [row for row in states if row[0] not in GONE]
    no_session = _no_session(tx, kind, sum(sessions.values()))
    [(usable, on_retired, failed)] = tx.tuples(
        f"SELECT coalesce(sum(usable), 0), coalesce(sum(usable) FILTER (WHERE {RETIRED}), 0),"
        " coalesce(sum(failed), 0) FROM coverage c JOIN stimuli s ON s.id = c.stimulus_id WHERE kind = :kind",
        kind=kind,
    )
    not_usable = _not_usable(tx, kind, failed)
    return Counts(
        arrivals=sum(sessions.values()) + sum(no_session.values()),
        no_session=no_session,
        sessions=sessions,
        provisional=sum(row[2] for row in present),
        excluded=sum(row[3] for row in present),
        trials=usable + sum(not_usable.values()),
        usable_trials=usable,
        usable_on_retired=on_retired,
        not_usable=not_usable,
    )


def _no_session(tx: Transaction, kind: str, began: int) -> dict[str, int]:
    """Nothing tells one visitor from another, so whoever reloaded, left or is still reading is unanswered."""
    [(visits, declined, turned_away)] = tx.tuples(
        "SELECT coalesce(sum(visits), 0), coalesce(sum(declined), 0), coalesce(sum(turned_away), 0)"
        " FROM arrivals a JOIN batches b ON b.id = a.batch_id WHERE b.kind = :kind",
        kind=kind,
    )
    unanswered = visits - began - declined - turned_away
    return largest_first({"declined": declined, "turned_away": turned_away, "unanswered": unanswered})


def _not_usable(tx: Transaction, kind: str, failed: int) -> dict[str, int]:
    """Complete trials are nearly all of a study, so they are taken from coverage's counts and never read."""
    trials = f"FROM sessions s JOIN trials t ON t.session_id = s.id WHERE t.number > 0 AND {PRESENT}"
    reasons: Counter[str] = Counter()
    for excluded, number in tx.tuples(
        f"SELECT s.excluded_reason IS NOT NULL, count(*) {trials} AND s.id IN (SELECT id FROM sessions"
        " WHERE kind = :kind AND (excluded_reason IS NOT NULL OR provisional = 1)) GROUP BY 1",
        kind=kind,
    ):
        reasons["session_excluded" if excluded else "session_provisional"] = number
    for status, number in tx.tuples(
        f"SELECT t.status, count(*) {trials} AND s.kind = :kind AND s.excluded_reason IS NULL"
        " AND s.provisional = 0 AND t.status IN ('running', 'timed_out', 'interrupted', 'abandoned')"
        " GROUP BY 1",
        kind=kind,
    ):
        reasons[status] = number
    reasons["wrong_last_choice"] = failed - reasons["timed_out"]
    return largest_first(reasons)
