"""Coverage as the dashboard shows it."""

from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.stimuli import StimulusCoverage
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Image

FEWEST_MISSES = 3
MISSED_SHARE = 0.4


def is_often_missed(stimulus: StimulusCoverage) -> bool:
    return stimulus.state != "retired" and bool(
        stimulus.failed >= FEWEST_MISSES and _missed_share(stimulus) >= MISSED_SHARE
    )


def often_missed(stimuli: list[StimulusCoverage]) -> list[StimulusCoverage]:
    return sorted(filter(is_often_missed, stimuli), key=_missed_share, reverse=True)


def image_of(study: Study, tx: Transaction, stimulus: Row) -> Image:
    return study.stored_set(tx, stimulus["set_id"]).by_name[stimulus["name"]].image


def last_shown_from(tx: Transaction, stimulus_id: int) -> int | None:
    """The stored set in which a stimulus can still be seen, once no present set holds it."""
    set_id: int | None = tx.value("SELECT max(set_id) FROM trials WHERE stimulus_id = :id", id=stimulus_id)
    return set_id


def last_choices(tx: Transaction, kind: str, stimulus_id: int) -> list[Row]:
    """What people ended up choosing, commonest first. `classes` is empty for those who ran out of time."""
    return tx.all(
        "SELECT classes, right_at_end, count(*) AS trials, max(id) AS latest FROM ("
        "SELECT t.id, t.right_at_end, CASE WHEN t.status = 'complete' THEN"
        " (SELECT classes FROM choices WHERE trial_id = t.id ORDER BY episode DESC LIMIT 1) END AS classes"
        " FROM trials t JOIN sessions s ON s.id = t.session_id WHERE t.stimulus_id = :id AND s.kind = :kind"
        f" AND t.standing IN ('usable', 'failed') AND {PRESENT}) AS ended"
        " GROUP BY 1, 2 ORDER BY 3 DESC, 4 LIMIT 12",
        id=stimulus_id,
        kind=kind,
    )


def _missed_share(stimulus: StimulusCoverage) -> float:
    return float(stimulus.failed / (stimulus.failed + stimulus.usable))
