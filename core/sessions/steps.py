"""A step within a trial. Nearly every request is one, so it adds only one read to the task's own work."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from attention_mnist.core.sessions.requests import StepRequest
from attention_mnist.core.sessions.session import lock_session
from attention_mnist.core.sessions.states import rest_state, trial_state
from attention_mnist.core.sessions.task import State, Trial, task_named
from attention_mnist.core.sessions.trials import end_trial
from attention_mnist.core.store.batches import keep_batches
from attention_mnist.core.store.sessions import lock_sessions_ahead, was_offline
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import lock_trials_ahead, locked_trial_row
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder


def prepare_steps(study: Study, tx: Transaction, coming: Sequence[tuple[str, int | None]]) -> None:
    """Reads at once what these requests will read first. Each is a token, and the trial that it is about."""
    requests = Counter(token for token, _ in coming)
    # The first of a session's two requests could change what the second must read.
    alone = sorted((token, number) for token, number in coming if requests[token] == 1)
    keep_batches(tx)
    lock_sessions_ahead(tx, [token for token, number in alone if number is None])
    by_task = defaultdict(list)
    for row in lock_trials_ahead(tx, [(token, number) for token, number in alone if number is not None]):
        by_task[study.task_of_batch(tx, row.batch_id)].append(row)
    for name, rows in by_task.items():
        task_named(name).read_ahead(tx, rows)


def take_step(study: Study, path: str, token: str, request: StepRequest) -> State:
    with study.database.write() as tx:
        if not (row := locked_trial_row(tx, token, request.trial)):
            lock_session(study, tx, token=token)  # raises if the token is what is wrong
            raise OutOfOrder(f"Trial {request.trial} has not begun.")
        trial = Trial.of(row, study, tx)
        if not (step := trial.task.steps.get(path)):
            raise OutOfOrder(f"{path} is not a step of this trial.")
        if (view := step.take(trial, request)) is not None:
            return trial_state(trial, view)
        session = lock_session(study, tx, token=token)
        if trial.status == "running":  # unless the last step came twice
            is_spoilt = trial.task.runs_on_offline(trial) and was_offline(tx, session.id, trial.number)
            end_trial(session, trial, "interrupted" if is_spoilt else "complete")
        return rest_state(session, trial.number, trial)
