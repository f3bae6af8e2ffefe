"""The exam task's table: each answer. Its question and truth are in the stimulus set of its trial."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import sqlalchemy as sa

from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.tables import exam_answers as answers
from attention_mnist.core.store.tables import participants, trials
from attention_mnist.core.store.tables import present_sessions as present
from attention_mnist.core.store.transaction import Transaction, columns_for


class Asked(TypedDict):
    """A question, as the `details` of its scene's item hold it."""

    key: str  # of the scene's content up to and with this question
    kind: str
    text: str
    region: list[float] | None
    objects: list[int]
    terms: list[str]  # of the vocabulary, such as "attributes.tall"
    shares: list[tuple[str, float]]  # of the image that it speaks of, such as ("height", 0.25)
    truth: bool
    estimate: float
    finds: str | None  # describes the object that its truth gives a number


class GivenAnswer(NamedTuple):
    position: int  # of the question in its scene, from 1
    answer: bool
    duration_s: float | None


class StoredAnswer(NamedTuple):
    """An answer with its trial and session."""

    pseudonym: str
    kind: str
    batch_id: int
    session_id: int
    excluded_reason: str | None
    provisional: bool
    trial_id: int
    set_id: int
    stimulus: str
    status: str
    position: int
    answer: bool
    duration_s: float | None
    answered_at_s: float


class Votes(NamedTuple):
    """How one question was answered."""

    stimulus_id: int
    set_id: int
    stimulus: str
    position: int
    answers: int
    yeses: int
    latest_trial: int


_KIND = sa.bindparam("kind", type_=sa.Text)
_STIMULUS = sa.bindparam("stimulus_id", type_=sa.Integer)
_OF_TRIAL = (
    sa.select(*columns_for(GivenAnswer, answers))
    .where(answers.c.trial_id == sa.bindparam("id"))
    .order_by(answers.c.position)
)
_WITHOUT_PRACTICE = sa.select().select_from(answers.join(trials).join(present)).where(trials.c.number > 0)
_STORED = (
    _WITHOUT_PRACTICE.add_columns(*columns_for(StoredAnswer, answers, trials, present, participants))
    .join(participants)
    .order_by(answers.c.trial_id, answers.c.position)
)
_OF_KIND = _STORED.where(present.c.kind == sa.func.coalesce(_KIND, present.c.kind))
_OF_SESSIONS = _STORED.where(present.c.id.in_(sa.bindparam("ids", expanding=True, type_=sa.Integer)))
_QUESTION = (trials.c.stimulus_id, trials.c.set_id, trials.c.stimulus, answers.c.position)
_VOTES = (
    _WITHOUT_PRACTICE.add_columns(*_QUESTION, sa.func.count(), sa.func.sum(answers.c.answer))
    .add_columns(sa.func.max(trials.c.id))
    .where(present.c.kind == _KIND, trials.c.standing == "usable")
    .where(trials.c.stimulus_id == sa.func.coalesce(_STIMULUS, trials.c.stimulus_id))
    .group_by(*_QUESTION)
    .order_by(*_QUESTION)
)


def questions_in(stimulus_set: StimulusSet, stimulus: str) -> list[Asked]:
    questions: list[Asked] = stimulus_set.by_name[stimulus].details["questions"]
    return questions


def judged_answers(tx: Transaction, trial_id: int, questions: Sequence[Asked]) -> list[bool]:
    """Whether each answer of a trial was right."""
    return [each.answer == questions[each.position - 1]["truth"] for each in trial_answers(tx, trial_id)]


def trial_answers(tx: Transaction, trial_id: int) -> list[GivenAnswer]:
    rows = tx.tuples(_OF_TRIAL, id=trial_id)
    return [GivenAnswer(position, bool(answer), duration_s) for position, answer, duration_s in rows]


def read_answers_ahead(tx: Transaction, trial_ids: Sequence[int]) -> None:
    tx.read_ahead(_OF_TRIAL, [{"id": each} for each in trial_ids])


def stored_answers(tx: Transaction, kind: str | None = None) -> list[StoredAnswer]:
    """Of one kind of session or of all, trial by trial, without practice."""
    return tx.rows(StoredAnswer, _OF_KIND, kind=kind)


def answers_of_sessions(tx: Transaction, session_ids: Sequence[int]) -> list[StoredAnswer]:
    return tx.rows(StoredAnswer, _OF_SESSIONS, ids=session_ids)


def usable_votes(tx: Transaction, kind: str, stimulus_id: int | None = None) -> list[Votes]:
    return tx.rows(Votes, _VOTES, kind=kind, stimulus_id=stimulus_id)


def insert_answer(tx: Transaction, **columns: Any) -> None:
    tx.append(answers, **columns)


def delete_answers(tx: Transaction, session_id: int) -> None:
    of_session = sa.select(trials.c.id).where(trials.c.session_id == session_id)
    tx.run(answers.delete().where(answers.c.trial_id.in_(of_session)))
