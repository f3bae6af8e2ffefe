"""Starting and ending trials, and what each means for coverage."""

import secrets
from functools import cache
from importlib.metadata import version
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, get_batch
from attention_mnist.core.sessions.coverage import next_stimulus, scope_of, standing_of
from attention_mnist.core.sessions.outages import is_out_of_time
from attention_mnist.core.sessions.session import Session
from attention_mnist.core.sessions.task import Trial
from attention_mnist.core.store.sessions import SessionRow, session_row, was_offline
from attention_mnist.core.store.stimuli import move_count, sets_in_use, stimulus_row
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import (
    Standing,
    TrialRow,
    insert_trial,
    latest_trial_row,
    outage_between,
    trial_rows,
    update_trial,
)

PRACTICE = 0


@cache
def software_version() -> str:
    return version("attention-mnist")


def start_trial(session: Session) -> None:
    if order := session.batch.details.get("stimuli"):  # an exam's takers all get the same scenes
        stimulus = stimulus_row(session.tx, order[session.trials_done])
    else:
        scope = scope_of(session.batch_for(session.trials_done + 1))
        stimulus = next_stimulus(session.study, session.tx, session.kind, session.participant_id, scope)
    if stimulus and stimulus.set_id:
        _start(session, session.trials_done + 1, stimulus.set_id, stimulus.name, stimulus.id)
    else:  # the images that they have not had were retired meanwhile
        session.settle("ended_by_us")


def start_practice(session: Session) -> bool:
    """Says whether there was an image to practise on."""
    shown = {each.name for each in session.study.sets_of(session.batch_for(PRACTICE))}
    sets = {set_id: session.study.stored_set(session.tx, set_id) for set_id in sets_in_use(session.tx)}
    images = [
        (set_id, item.name)
        for set_id, each in sets.items()
        if each.name in shown
        for item in each.with_role("practice")
    ]
    if images:
        _start(session, PRACTICE, *secrets.choice(images))
    return bool(images)


def _start(session: Session, number: int, set_id: int, stimulus: str, stimulus_id: int | None = None) -> None:
    stimulus_set = session.study.stored_set(session.tx, set_id)
    batch = session.batch_for(number)
    scope = scope_of(batch)
    rules, time_limit_s = session.task.start(session.study, batch, stimulus_set)
    excluded = number == PRACTICE or session.excluded_reason is not None
    standing = standing_of("running", right_at_end=False, provisional=session.provisional, excluded=excluded)
    columns: dict[str, Any] = {
        "number": number,
        "set_id": set_id,
        "stimulus_id": stimulus_id,
        "stimulus": stimulus,
        "label": stimulus_set.by_name[stimulus].label,
        "rules": rules,
        "condition": scope.condition,
        "status": "running",
        "standing": standing,
        "score": 0.0,
        "right_at_end": 0,
        "started_at_s": session.now_s,
        "deadline_at_s": session.now_s + time_limit_s,
        "painted_at_s": None,
    }
    session.new_trial = Trial(
        id=insert_trial(session.tx, session_id=session.id, software_version=software_version(), **columns),
        **columns,
        batch_id=session.batch_id,
        trials_planned=session.trials_planned,
        study=session.study,
        tx=session.tx,
        is_new=True,
    )
    if stimulus_id is not None:
        move_count(session.tx, scope, stimulus_id, "void", standing)
    session.move_to("practice" if number == PRACTICE else "trial", busy_for_s=time_limit_s)


def running_trial(session: Session) -> Trial | None:
    if session.stage not in ("practice", "trial"):
        return None
    if session.new_trial:
        return session.new_trial
    row = latest_trial_row(session.tx, session.id)
    return Trial.of(row, session.study, session.tx) if row else None


def end_trial(session: Session, trial: Trial, status: str, *, done: bool = True) -> None:
    """Scores the steps so far. A trial that is not `done` earns its points but no share of base pay."""
    result = trial.task.result(trial, complete=status == "complete")
    trial.status, trial.score, trial.right_at_end = status, result.score, result.right_at_end
    update_trial(
        session.tx,
        trial.id,
        status=status,
        episodes=result.length,
        score=result.score,
        right_at_end=int(result.right_at_end),
        standing=_recount(session.tx, session, session.batch, trial),
        ended_at_s=session.now_s,
    )
    tally = {}
    if trial.number != PRACTICE:
        finished = done and result.length > 0 and status != "abandoned"
        tally = {
            "score": session.score + result.score,
            "trials_done": session.trials_done + done,
            "trials_finished": session.trials_finished + finished,
        }
    if done:
        session.move_to("rest", **tally)
    elif tally:
        session.update(**tally)


def end_overdue_trial(session: Session, *, present: bool = True) -> None:
    """Ends a trial whose time is up, as interrupted if an outage or a lost connection fell within it."""
    tx, trial = session.tx, running_trial(session)
    if trial is None or not is_out_of_time(tx, trial, session.now_s):
        return
    if was_offline(tx, session.id, trial.number) or outage_between(
        tx, trial.started_at_s, trial.deadline_at_s
    ):
        end_trial(session, trial, "interrupted")
    else:
        end_trial(session, trial, "timed_out" if present else "abandoned")


def restate_coverage(tx: Transaction, session_id: int) -> None:
    """Brings the coverage counts in line with a session's trials. The caller holds the session's row."""
    if session := session_row(tx, session_id):
        batch = get_batch(tx, session.batch_id)
        for trial in trial_rows(tx, session_id):
            if (standing := _recount(tx, session, batch, trial)) != trial.standing:
                update_trial(tx, trial.id, standing=standing)


def _recount(tx: Transaction, session: SessionRow, batch: Batch, trial: TrialRow) -> Standing:
    """Moves a trial to the count of the standing that it has now, which the caller stores."""
    if trial.stimulus_id is None:
        return trial.standing
    condition = (batch := batch.under(trial.condition)).condition
    has_left = session.withdrawn_at_s is not None or session.forgotten_at_s is not None
    standing = standing_of(
        trial.status,
        right_at_end=trial.right_at_end,
        provisional=session.provisional,
        excluded=session.excluded_reason is not None or has_left,
        wrong_counts=condition is not None and condition.largest_score > 0,
    )
    move_count(tx, scope_of(batch), trial.stimulus_id, trial.standing, standing)
    return standing
