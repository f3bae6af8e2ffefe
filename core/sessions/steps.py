"""A step within a trial. Nearly every request is one, so it adds only one read to the task's own work."""

from attention_mnist.core.sessions.requests import StepRequest
from attention_mnist.core.sessions.session import lock_session
from attention_mnist.core.sessions.states import rest_state, trial_state
from attention_mnist.core.sessions.task import State, Trial
from attention_mnist.core.sessions.trials import end_trial
from attention_mnist.core.store.sessions import was_offline
from attention_mnist.core.store.trials import locked_trial_row
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder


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
        return rest_state(session, trial.number)
