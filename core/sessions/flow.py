"""The steps of a session around its trials. A repeated step changes nothing."""

import json

from attention_mnist.core.recruiting.recruiter import Refusal
from attention_mnist.core.sessions.masking import without_own_id
from attention_mnist.core.sessions.questions import passes, read_answers
from attention_mnist.core.sessions.requests import Advance, CheckAnswers, Events, QuestionnaireAnswers
from attention_mnist.core.sessions.session import Session
from attention_mnist.core.sessions.trials import (
    end_trial,
    restate_coverage,
    running_trial,
    start_practice,
    start_trial,
)
from attention_mnist.core.store.roster import find_listed
from attention_mnist.core.store.sessions import Outcome, count_events, keep_event
from attention_mnist.core.store.trials import excuse_missed_deadline, latest_trial_row
from attention_mnist.core.task import OutOfOrder

MAX_EVENTS_PER_SESSION = 5000


def advance(session: Session, request: Advance) -> None:
    attempts = session.check_attempts if request.check_attempts is None else request.check_attempts
    asked = _position(request.stage, request.trials_done, attempts)
    present = _position(session.stage, session.trials_done, session.check_attempts)
    if asked > present:
        raise OutOfOrder(
            f"The session is at the stage {session.stage!r}, after {session.trials_done} trials."
        )
    if asked < present:
        return
    settings = session.study.settings
    if session.stage == "debrief":
        session.move_to("done")
    elif session.stage == "instructions" and settings.session.practice and start_practice(session):
        return
    elif session.trials_done == session.check_attempts == 0 and session.questions.check:
        session.move_to("check")
    elif session.trials_done < session.trials_planned:
        start_trial(session)
    elif session.batch.trials_only:
        session.settle("finished")
    else:
        session.move_to("questionnaire")


def _position(stage: str, trials_done: int, check_attempts: int) -> tuple[int, int, bool]:
    """Orders the moments of a session, to tell a repeated request from one that comes too soon."""
    if stage in ("rest", "trial") and (trials_done or check_attempts or stage == "trial"):
        return 4, trials_done, stage == "trial"
    order = ("instructions", "practice", "rest", "check", "", "questionnaire", "debrief", "done")
    return order.index(stage), 0, False


def answer_check(session: Session, request: CheckAnswers) -> None:
    if request.attempt <= session.check_attempts:
        return
    settings = session.study.settings
    if session.stage != "check" or request.attempt != session.check_attempts + 1:
        raise OutOfOrder(f"Attempt {request.attempt} at the comprehension check is not due.")
    passed = passes(session.questions.check, request.answers)
    session.move_to("rest" if passed else "check", check_attempts=request.attempt)
    if not passed and request.attempt >= settings.session.check_attempts:
        session.settle("failed_check")


def answer_questionnaire(session: Session, request: QuestionnaireAnswers) -> None:
    if session.outcome and not session.may_still_answer:
        return
    if not session.outcome and session.stage != "questionnaire":
        raise OutOfOrder("The questionnaire comes after the last trial.")
    answers = read_answers(session.questions.questionnaire, request.answers, session.study.settings.texts)
    answers = without_own_id(answers, session.arrival.worker_id)
    for listed in find_listed(session.tx, batch_id=session.batch_id, worker_id=session.arrival.worker_id):
        answers = without_own_id(answers, listed.student_id)
    session.update(answers=json.dumps(answers), feedback=(request.feedback or "").strip() or None)
    if not session.outcome:
        session.settle("finished")


def end_early(session: Session, outcome: Outcome = "stopped_early") -> None:
    if session.outcome:
        return
    if trial := running_trial(session):
        end_trial(session, trial, "interrupted" if outcome == "ended_by_us" else "abandoned", done=False)
    session.settle(outcome)


def reopen(session: Session) -> None:
    """Puts someone who vanished back at the last stage that they can go on from."""
    if session.withdrawn_at_s is not None or session.left_from is None:
        raise Refusal("cannot_go_on")
    if (trial := latest_trial_row(session.tx, session.id)) and trial.number > session.trials_done:
        session.update(trials_done=trial.number)  # they left it running, and it is behind them now
    stage = "rest" if session.left_from in ("practice", "trial") else session.left_from
    session.move_to(stage, outcome=None, left_from=None, ended_at_s=None)


def withdraw(session: Session) -> None:
    """Takes the session's data out of coverage and of every export. What is owed stays owed."""
    end_early(session)
    if session.withdrawn_at_s is None:
        session.update(withdrawn_at_s=session.now_s, answers=None, feedback=None, parameters=None)
        session.task.erase_words(session.tx, session.id)
        restate_coverage(session.tx, session.id)


def record_events(session: Session, request: Events) -> None:
    tx = session.tx
    if session.withdrawn_at_s is not None or count_events(tx, session.id) >= MAX_EVENTS_PER_SESSION:
        return
    for event in request.events:
        keep_event(
            tx,
            session_id=session.id,
            nonce=event.nonce,
            trial_number=event.trial,
            name=event.name,
            duration_s=event.duration_s,
            reported_at_s=session.now_s,
        )
        # The news of a lost connection can come after the deadline that it caused to pass.
        if event.name == "offline" and excuse_missed_deadline(tx, session.id, event.trial):
            restate_coverage(tx, session.id)
