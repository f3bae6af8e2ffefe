"""What a researcher can do to a running study. Each action is logged, and none deletes data."""

from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.flow import end_early
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.sessions.trials import restate_coverage
from attention_mnist.core.store.facts import log_action, set_fact
from attention_mnist.core.store.sessions import session_row, sessions_under_way, update_session
from attention_mnist.core.store.stimuli import set_retired, stimulus_row
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study


def set_entry_paused(tx: Transaction, paused: bool, reason: str = "") -> None:
    """Keeps new arrivals out, or lets them in again. Sessions under way go on."""
    set_fact(tx, "entry_paused", str(int(paused)))
    log_action(tx, "pause" if paused else "resume", reason=reason)


def exclude_session(tx: Transaction, session_id: int, reason: str) -> None:
    """Frees the session's slots. Its data stays, marked with the reason, and its pay is untouched."""
    if not reason.strip():
        raise UserError("Give a reason for excluding the session.")
    _set_exclusion(tx, session_id, reason.strip())
    log_action(tx, "exclude", f"session {session_id}", reason)


def restore_session(tx: Transaction, session_id: int, reason: str = "") -> None:
    _set_exclusion(tx, session_id, None)
    log_action(tx, "restore", f"session {session_id}", reason)


def _set_exclusion(tx: Transaction, session_id: int, reason: str | None) -> None:
    if not session_row(tx, session_id):
        raise UserError(f"There is no session {session_id}.")
    update_session(tx, session_id, excluded_reason=reason)
    restate_coverage(tx, session_id)


def confirm_session(tx: Transaction, session_id: int) -> None:
    """The recruiter's records vouch for an arrival that could not be verified."""
    update_session(tx, session_id, provisional=0)
    restate_coverage(tx, session_id)


def retire_stimulus(tx: Transaction, stimulus_id: int, reason: str = "", *, retired: bool = True) -> None:
    """Stops giving out a stimulus, or starts again. Its trials stay."""
    stimulus = stimulus_row(tx, stimulus_id)
    if stimulus is None:
        raise UserError(f"There is no stimulus {stimulus_id}.")
    set_retired(tx, stimulus_id, retired)
    log_action(tx, "retire" if retired else "reinstate", f"{stimulus.set_name} {stimulus.name}", reason)


def end_batch_sessions(study: Study, batch_id: int) -> int:
    """Ends the sessions under way, which are then owed full base pay. Returns how many there were."""
    with study.database.write() as tx:
        under_way = sessions_under_way(tx, batch_id)
        log_action(tx, "end sessions", f"batch {batch_id}")
    for session_id in under_way:
        with open_session(study, session_id=session_id) as session:
            end_early(session, "ended_by_us")
    return len(under_way)
