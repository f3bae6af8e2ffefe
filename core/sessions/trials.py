"""Starting and ending trials, and what each means for coverage."""

import secrets
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.coverage import next_stimulus, standing_of
from attention_mnist.core.sessions.outages import is_out_of_time, outage_between
from attention_mnist.core.sessions.session import Session
from attention_mnist.core.store.stimuli import move_count
from attention_mnist.core.store.transaction import Row, Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Cell, Progress, Rules, outcome_of

PRACTICE = 0
CLASS_SEPARATOR = "|"


@cache
def software_version() -> str:
    return version("attention-mnist")


def start_trial(session: Session) -> None:
    stimulus = next_stimulus(session.study, session.tx, session.kind, session.participant_id)
    if stimulus is None:  # the images that they have not had were retired meanwhile
        session.settle("ended_by_us")
        return
    _start(session, "trial", session.trials_done + 1, stimulus._asdict())


def start_practice(session: Session) -> bool:
    """Says whether there was an image to practise on."""
    study, tx = session.study, session.tx
    images = [
        {"id": None, "set_id": set_id, "name": item.name, "label": item.label}
        for (set_id,) in tx.tuples("SELECT DISTINCT set_id FROM stimuli WHERE set_id IS NOT NULL")
        for item in study.stored_set(tx, set_id).with_role("practice")
    ]
    if images:
        _start(session, "practice", PRACTICE, secrets.choice(images))
    return bool(images)


def rules_on(board: Board, study: Study, batch: Batch) -> Rules:
    """The batch's rules. On images too small for its fixed first glimpse, that moves onto the canvas."""
    rules = batch.terms.rules
    if rules.first_glimpse != "fixed":
        return rules
    wanted = (Cell(each.first_row, each.first_col) for each in (rules, study.settings.task))
    centre = Cell(board.rows // 2, board.cols // 2)
    cell = next((cell for cell in wanted if cell.row < board.rows and cell.col < board.cols), centre)
    return replace(rules, first_row=cell.row, first_col=cell.col)


def _start(session: Session, stage: str, number: int, stimulus: Row) -> None:
    study = session.study
    rules = rules_on(study.stored_set(session.tx, stimulus["set_id"]).board, study, session.batch)
    counts = number != PRACTICE and session.excluded_reason is None
    standing = standing_of(
        "running", right_at_end=False, excluded=not counts, provisional=session.provisional
    )
    session.tx.insert(
        "trials",
        session_id=session.id,
        number=number,
        set_id=stimulus["set_id"],
        stimulus_id=stimulus["id"],
        stimulus=stimulus["name"],
        label=stimulus["label"],
        rules=rules.to_json(),
        software_version=software_version(),
        status="running",
        standing=standing,
        score=0.0,
        started_at_s=session.now_s,
        deadline_at_s=session.now_s + rules.time_limit_s,
    )
    move_count(session.tx, session.kind, stimulus["id"], "void", standing)
    session.move_to(stage, busy_for_s=rules.time_limit_s)


def latest_trial(session: Session) -> Row | None:
    return session.tx.one(
        "SELECT * FROM trials WHERE session_id = :id ORDER BY number DESC LIMIT 1", id=session.id
    )


def running_trial(session: Session) -> Row | None:
    return latest_trial(session) if session.stage in ("practice", "trial") else None


def read_progress(tx: Transaction, trial_id: int) -> Progress:
    rows = tx.tuples(
        "SELECT k.row, k.col, c.classes FROM clicks k"
        " LEFT JOIN choices c ON c.trial_id = k.trial_id AND c.episode = k.episode"
        " WHERE k.trial_id = :id ORDER BY k.episode",
        id=trial_id,
    )
    return Progress(
        tuple([Cell(row, col) for row, col, _ in rows]),
        tuple([tuple(classes.split(CLASS_SEPARATOR)) for _, _, classes in rows if classes]),
    )


def end_trial(session: Session, trial: Row, status: str, *, done: bool = True) -> None:
    """Scores the episodes so far. A trial that is not `done` earns its points but no share of base pay."""
    rules, choices = Rules.from_json(trial["rules"]), read_progress(session.tx, trial["id"]).choices
    episodes, score, right, _ = outcome_of(rules, choices, trial["label"], complete=status == "complete")
    session.tx.update(
        "trials",
        trial["id"],
        status=status,
        score=score,
        episodes=episodes,
        right_at_end=int(right),
        ended_at_s=session.now_s,
    )
    restate_coverage(session.tx, session.id)
    if trial["number"] != PRACTICE:
        finished = done and bool(choices) and status != "abandoned"
        session.update(
            score=session.score + score,
            trials_done=session.trials_done + done,
            trials_finished=session.trials_finished + finished,
        )
    if done:
        session.move_to("rest")


def end_overdue_trial(session: Session, *, present: bool = True) -> None:
    """Ends a trial whose time is up, as interrupted if an outage or a lost connection fell within it."""
    trial = running_trial(session)
    if trial is None or not is_out_of_time(session.tx, trial, session.now_s):
        return
    tx = session.tx
    was_offline = tx.value(
        "SELECT count(*) FROM events WHERE session_id = :id AND trial_number = :number AND name = 'offline'",
        id=session.id,
        number=trial["number"],
    )
    if was_offline or outage_between(tx, trial["started_at_s"], trial["deadline_at_s"]):
        end_trial(session, trial, "interrupted")
    else:
        end_trial(session, trial, "timed_out" if present else "abandoned")


def restate_coverage(tx: Transaction, session_id: int) -> None:
    """Brings the coverage counts in line with a session's trials. The caller holds the session's row."""
    for trial_id, stimulus_id, status, right_at_end, old, kind, provisional, counts in tx.tuples(
        "SELECT t.id, t.stimulus_id, t.status, t.right_at_end, t.standing, s.kind, s.provisional,"
        " s.excluded_reason IS NULL AND s.withdrawn_at_s IS NULL AND s.forgotten_at_s IS NULL"
        " FROM sessions s JOIN trials t ON t.session_id = s.id"
        " WHERE s.id = :id AND t.stimulus_id IS NOT NULL",
        id=session_id,
    ):
        new = standing_of(status, right_at_end=right_at_end, excluded=not counts, provisional=provisional)
        if new != old:
            move_count(tx, kind, stimulus_id, old, new)
            tx.update("trials", trial_id, standing=new)
