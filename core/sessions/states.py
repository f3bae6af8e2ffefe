"""All that a participant's browser is told. Of a trial, that is what its task puts in a view or a review."""

from collections.abc import Mapping

from attention_mnist.core.recruiting.recruiter import Recruiter
from attention_mnist.core.sessions.changes import change_between
from attention_mnist.core.sessions.documents import filled_document, shown_terms, to_html
from attention_mnist.core.sessions.session import Session
from attention_mnist.core.sessions.task import State, Trial
from attention_mnist.core.sessions.texts import texts_for
from attention_mnist.core.sessions.trials import PRACTICE, running_trial
from attention_mnist.core.store.sessions import consent_text
from attention_mnist.core.store.trials import trial_row
from attention_mnist.core.wording import format_money

Recruiters = Mapping[str, Recruiter]

_ABOUT_A_RESULT = ("result_", "review_", "trial_timed_out", "trial_interrupted", "trial_abandoned")


def session_state(session: Session, recruiters: Recruiters) -> State:
    if trial := running_trial(session):
        state = trial_state(trial, trial.task.view(trial))
        return state | _of_condition(session, trial.number) if session.schedule else state
    if session.stage == "rest":
        past_practice = session.trials_done == 0 and session.check_attempts > 0
        return rest_state(session, None if past_practice else session.trials_done)
    state, settings = _outline(session, session.trials_done + 1), session.study.settings
    if session.schedule and session.stage in ("instructions", "check"):
        state["example"] = session.task.example(session.study, session.batch_for(1))
    if session.stage == "check":
        state["check"] = {
            "questions": [
                each.model_dump(include={"question", "options"}) for each in session.questions.check
            ],
            "attempt": session.check_attempts + 1,
            "attempts_allowed": settings.session.check_attempts,
        }
    elif session.stage == "debrief":
        state["debrief_html"] = to_html(filled_document(session.study, session.batch_for(1), "debrief.md"))
    elif session.stage == "done":
        state |= _parting(session, recruiters[session.batch.recruiter])
    if session.stage == "questionnaire" or (session.stage == "debrief" and session.may_still_answer):
        state["questions"] = [question.model_dump() for question in session.questions.questionnaire]
    return state


def trial_state(trial: Trial, view: State) -> State:
    return {
        "stage": "practice" if trial.number == PRACTICE else "trial",
        "trials_done": max(trial.number - 1, 0),
        "trials_planned": trial.trials_planned,
        "trial": {"number": trial.number, **view, "deadline_at_s": trial.deadline_at_s},
    }


def rest_state(session: Session, number: int | None, trial: Trial | None = None) -> State:
    """The rest after the trial with this number, which is read unless it is given."""
    result = None
    if not trial and number is not None and (row := trial_row(session.tx, session.id, number)):
        trial = Trial.of(row, session.study, session.tx)
    if trial:
        review = session.task.review(trial, with_answer=number == PRACTICE or session.kind == "pilot")
        result = {"number": number, "status": trial.status, **review}
    done = number or 0
    state: State = _outline(session, done + 1) | {"stage": "rest", "trials_done": done, "result": result}
    if session.schedule and done:
        before, after = session.batch_for(done), session.batch_for(done + 1)
        state["change"] = change_between(session.study, before, after)
        of_result = texts_for(session.study, before).items()
        state["texts"] |= {key: words for key, words in of_result if key.startswith(_ABOUT_A_RESULT)}
    return state


def _of_condition(session: Session, trial_number: int) -> State:
    """The page was loaded before anyone had a condition, so an experiment's texts travel in its states."""
    study, batch = session.study, session.batch_for(trial_number)
    texts = {"texts": texts_for(study, batch)} if session.schedule else {}
    return {"terms": shown_terms(study, batch), **texts}


def _outline(session: Session, coming: int) -> State:
    state: State = {
        "stage": session.stage,
        "trials_done": session.trials_done,
        "trials_planned": session.trials_planned,
        "check_attempts": session.check_attempts,
        **_of_condition(session, coming),
    }
    if session.outcome:
        state |= {"outcome": session.outcome, "withdrawn": session.withdrawn_at_s is not None}
    else:
        state["expires_at_s"] = session.expires_at_s
    return state


def _parting(session: Session, recruiter: Recruiter) -> State:
    assert session.outcome is not None
    terms, amounts = session.batch.terms, session.owed
    completion = recruiter.completion(
        session.batch, session.arrival, session.outcome, session.completion_code
    )
    consent = consent_text(session.tx, session.consent_version)
    return {
        "score": session.score,
        "owed": {
            "base": format_money(amounts.base_cents, terms.currency),
            "bonus": format_money(amounts.bonus_cents, terms.currency),
        },
        "owed_cents": {"base": amounts.base_cents, "bonus": amounts.bonus_cents},
        "trials_finished": session.trials_finished,
        "code": completion.code,
        "code_is_asked_for": completion.code_is_asked_for,
        "return_url": completion.return_url,
        "form_fields": None if completion.form_fields is None else dict(completion.form_fields),
        "consent_html": consent and to_html(consent),
    }
