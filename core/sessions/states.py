"""All that a participant's browser is told. Nothing about a running trial leaves except through `view_of`."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from attention_mnist.core.payments.earnings import owed
from attention_mnist.core.recruiting.recruiter import Arrival, Recruiter
from attention_mnist.core.sessions.documents import filled_document, shown_terms, to_html
from attention_mnist.core.sessions.session import Session
from attention_mnist.core.sessions.trials import PRACTICE, read_progress, running_trial
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.transaction import Row
from attention_mnist.core.task import Board, Image, Progress, Rules, episode_score, view_of
from attention_mnist.core.wording import format_money

State = dict[str, Any]
Recruiters = Mapping[str, Recruiter]


def session_state(session: Session, recruiters: Recruiters) -> State:
    if trial := running_trial(session):
        stimulus_set = session.study.stored_set(session.tx, trial["set_id"])
        return trial_state(
            trial, stimulus_set, read_progress(session.tx, trial["id"]), session.trials_planned
        )
    if session.stage == "rest":
        past_practice = session.trials_done == 0 and session.check_attempts > 0
        return rest_state(session, None if past_practice else session.trials_done)
    state, settings = _outline(session), session.study.settings
    if session.stage == "check":
        state["check"] = {
            "questions": [
                each.model_dump(include={"question", "options"}) for each in session.questions.check
            ],
            "attempt": session.check_attempts + 1,
            "attempts_allowed": settings.session.check_attempts,
        }
    elif session.stage == "debrief":
        state["debrief_html"] = to_html(filled_document(session.study, session.batch, "debrief.md"))
    elif session.stage == "done":
        state |= _parting(session, recruiters[session.batch.recruiter])
    if session.stage == "questionnaire" or (session.stage == "debrief" and session.may_still_answer):
        state["questions"] = [question.model_dump() for question in session.questions.questionnaire]
    return state


def trial_state(trial: Row, stimulus_set: StimulusSet, progress: Progress, trials_planned: int) -> State:
    rules, board, number = Rules.from_json(trial["rules"]), stimulus_set.board, trial["number"]
    view = view_of(rules, board, stimulus_set.by_name[trial["stimulus"]].image, progress)
    fixed = rules.first_glimpse == "fixed" and not progress.clicks
    return {
        "stage": "practice" if number == PRACTICE else "trial",
        "trials_done": max(number - 1, 0),
        "trials_planned": trials_planned,
        "trial": {
            "number": number,
            "episode": progress.episode,
            "episodes": rules.episodes,
            "step": progress.next_step(rules),
            "set": board.name,
            "classes": board.classes,
            **geometry(board, rules),
            "canvas": encoded(view.canvas),
            "clicks": [[row, col] for row, col in progress.clicks],
            "selected": progress.last_choice,
            "fixed_cell": [rules.first_row, rules.first_col] if fixed else None,
            "deadline_at_s": trial["deadline_at_s"],
        },
    }


def rest_state(session: Session, number: int | None) -> State:
    """The rest after the trial with this number."""
    trial = session.tx.one(
        "SELECT * FROM trials WHERE session_id = :id AND number = :number", id=session.id, number=number
    )
    state = _outline(session)
    result = trial and _result(session, trial, state["terms"]["feedback"])
    return state | {"stage": "rest", "trials_done": number or 0, "result": result}


def _outline(session: Session) -> State:
    state: State = {
        "stage": session.stage,
        "trials_done": session.trials_done,
        "trials_planned": session.trials_planned,
        "check_attempts": session.check_attempts,
        "terms": shown_terms(session.study, session.batch),
    }
    if session.outcome:
        state |= {"outcome": session.outcome, "withdrawn": session.withdrawn_at_s is not None}
    else:
        state["expires_at_s"] = session.expires_at_s
    return state


def _result(session: Session, trial: Row, feedback: str) -> State:
    rules, label = Rules.from_json(trial["rules"]), trial["label"]
    if trial["number"] == PRACTICE:
        feedback = "answer"
    result = {"number": trial["number"], "status": trial["status"]}
    if feedback != "none":
        result |= {"score": trial["score"], "max_score": rules.episodes}
    if feedback == "answer":
        stimulus_set = session.study.stored_set(session.tx, trial["set_id"])
        result |= {
            "label": label,
            "image": encoded(stimulus_set.by_name[trial["stimulus"]].image),
            **geometry(stimulus_set.board, rules),
            "episodes": [
                {"row": row, "col": col, "classes": choice, "score": episode_score(rules, choice, label)}
                for (row, col), choice in zip(*read_progress(session.tx, trial["id"]), strict=False)
            ],
        }
    return result


def _parting(session: Session, recruiter: Recruiter) -> State:
    assert session.outcome is not None
    tx, terms = session.tx, session.batch.terms
    arrival = Arrival()
    if who := tx.one("SELECT * FROM identities WHERE session_id = :id", id=session.id):
        arrival = Arrival(who["worker_id"], who["assignment_id"], details=json.loads(who["details"]))
    completion = recruiter.completion(session.batch, arrival, session.outcome, session.completion_code)
    amounts = owed(
        terms,
        session.outcome,
        trials_done=session.trials_done,
        trials_finished=session.trials_finished,
        score=session.score,
    )
    consent = tx.value("SELECT markdown FROM consent_texts WHERE version = :v", v=session.consent_version)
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


def geometry(board: Board, rules: Rules) -> State:
    return {
        "rows": board.rows,
        "cols": board.cols,
        "cell_px": board.cell_px,
        "patch_cells": rules.patch_cells,
    }


def encoded(image: Image) -> str:
    return base64.b64encode(image.tobytes()).decode()
