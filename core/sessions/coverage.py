"""How well each stimulus is covered, which one comes next, and how many more people the study needs."""

import math
from typing import Literal, NamedTuple

from attention_mnist.core.settings.model import CoverageSettings
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study

Standing = Literal["running", "usable", "failed", "unverified", "void"]

# An SQL condition on `stimuli s`: retired on the dashboard, or no longer in any of the study's sets.
RETIRED = "(s.retired = 1 OR s.set_id IS NULL)"

_IN_USE = f"FROM coverage c JOIN stimuli s ON s.id = c.stimulus_id WHERE c.kind = :kind AND NOT {RETIRED}"
_WITH_STATE = (
    "SELECT s.id, s.set_id, s.set_name, s.name, s.label, c.usable, c.running, c.failed, c.unverified,"
    f" CASE WHEN {RETIRED} THEN 'retired' WHEN c.usable >= :target THEN 'covered'"
    " WHEN c.usable + c.failed >= :cap THEN 'capped' ELSE 'open' END AS state"
    " FROM coverage c JOIN stimuli s ON s.id = c.stimulus_id WHERE c.kind = :kind"
)
_WANTED = ":target - c.usable - c.running"
_ALLOWED = ":cap - c.usable - c.running - c.failed"
_OPEN_SLOTS = f"CASE WHEN {_WANTED} < {_ALLOWED} THEN {_WANTED} ELSE {_ALLOWED} END"


class Need(NamedTuple):
    open_slots: int  # responses still wanted, if every trial under way turns out usable
    sessions_under_way: int
    sessions_needed: int  # beyond those under way


class Totals(NamedTuple):
    """Of the stimuli that are not retired."""

    stimuli: int
    covered: int
    given_up: list[Row]
    wanted: int  # responses
    collected: int  # usable ones, up to each target
    beyond_target: int
    to_come: int  # for the stimuli that are still open


def attempt_cap(settings: CoverageSettings) -> int:
    return math.ceil(round(settings.target * settings.max_attempts_factor, 6))


def _limits(study: Study) -> dict[str, int]:
    return {"target": study.settings.coverage.target, "cap": attempt_cap(study.settings.coverage)}


def stimulus_coverage(study: Study, tx: Transaction, kind: str) -> list[Row]:
    """Each stimulus of the present sets with its counts, and its state: open, covered, capped or retired."""
    return tx.all(f"{_WITH_STATE} AND s.set_id IS NOT NULL ORDER BY s.id", kind=kind, **_limits(study))


def coverage_of(study: Study, tx: Transaction, kind: str, stimulus_id: int) -> Row | None:
    """The same for one stimulus, which may since have been taken out of its set."""
    return tx.one(f"{_WITH_STATE} AND s.id = :id", kind=kind, id=stimulus_id, **_limits(study))


def totals(stimuli: list[Row], target: int) -> Totals:
    in_use = [each for each in stimuli if each["state"] != "retired"]
    return Totals(
        stimuli=len(in_use),
        covered=sum(each["state"] == "covered" for each in in_use),
        given_up=[each for each in in_use if each["state"] == "capped"],
        wanted=len(in_use) * target,
        collected=sum(min(each["usable"], target) for each in in_use),
        beyond_target=sum(max(each["usable"] - target, 0) for each in in_use),
        to_come=sum(target - each["usable"] for each in in_use if each["state"] == "open"),
    )


def need(study: Study, tx: Transaction, kind: str) -> Need:
    [(open_slots, most_for_one)] = tx.tuples(
        f"SELECT coalesce(sum({_OPEN_SLOTS}), 0), coalesce(max({_OPEN_SLOTS}), 0)"
        f" {_IN_USE} AND {_OPEN_SLOTS} > 0",
        kind=kind,
        **_limits(study),
    )
    [(under_way, promised)] = tx.tuples(
        "SELECT count(*),"
        " coalesce(sum(trials_planned - trials_done - CASE WHEN stage = 'trial' THEN 1 ELSE 0 END), 0)"
        " FROM sessions WHERE outcome IS NULL AND kind = :kind AND excluded_reason IS NULL"
        " AND provisional = 0",
        kind=kind,
    )
    by_volume = math.ceil((open_slots - promised) / study.terms.trials_per_session)
    # Nobody sees an image twice, so one stimulus that lacks five responses takes five people.
    return Need(open_slots, under_way, max(by_volume, most_for_one - under_way, 0))


def sessions_needed(study: Study, tx: Transaction, kind: str) -> int:
    return need(study, tx, kind).sessions_needed


def next_stimulus(study: Study, tx: Transaction, kind: str, participant_id: int) -> Row | None:
    """One of the least covered that this participant has not had, at random.

    A stimulus at its cap comes last rather than never, so that whoever is admitted can finish.
    """
    tx.lock("coverage")
    return tx.one(
        f"SELECT s.id, s.set_id, s.name, s.label {_IN_USE} AND s.id NOT IN ("
        "SELECT t.stimulus_id FROM sessions v JOIN trials t ON t.session_id = v.id"
        " WHERE v.participant_id = :participant_id AND t.stimulus_id IS NOT NULL)"
        f" ORDER BY {_ALLOWED} <= 0, c.usable + c.running + c.unverified, random() LIMIT 1",
        kind=kind,
        participant_id=participant_id,
        cap=attempt_cap(study.settings.coverage),
    )


def standing_of(status: str, *, right_at_end: bool, session_counts: bool, provisional: bool) -> Standing:
    """What is void takes no slot and uses no attempt: it says nothing about the image.

    Nor does what is unverified, since anyone can make up an arrival. It only spreads the images evenly.
    """
    if not session_counts or status in ("abandoned", "interrupted"):
        return "void"
    if provisional:
        return "unverified"
    if status == "running":
        return "running"
    return "usable" if right_at_end else "failed"


def move_count(tx: Transaction, kind: str, stimulus_id: int, old: Standing, new: Standing) -> None:
    if old == new:
        return
    tx.lock("coverage")  # always before any coverage row, so that writers cannot deadlock
    changes = [f"{name} = {name} {step}" for name, step in ((old, "- 1"), (new, "+ 1")) if name != "void"]
    tx.run(
        f"UPDATE coverage SET {', '.join(changes)} WHERE kind = :kind AND stimulus_id = :stimulus_id",
        kind=kind,
        stimulus_id=stimulus_id,
    )
