"""What a server does between requests: it frees the slots of people who have gone."""

from attention_mnist.core.sessions.flow import end_early
from attention_mnist.core.sessions.outages import beat
from attention_mnist.core.sessions.session import open_session
from attention_mnist.core.sessions.trials import end_overdue_trial
from attention_mnist.core.store.sessions import overdue_sessions
from attention_mnist.core.store.tallies import sum_up_tallies
from attention_mnist.core.study import Study

# A page that is still open asks about its trial at the deadline, and so gets there first.
ABANDONED_AFTER_S = 30


def end_expired(study: Study) -> None:
    now_s = study.clock()
    with study.database.write() as tx:
        beat(tx, now_s)
        sum_up_tallies(tx)
        due = overdue_sessions(tx, now_s=now_s, deadline_before_s=now_s - ABANDONED_AFTER_S)
    for session_id in due:
        with open_session(study, session_id=session_id) as session:
            expires_at_s = session.expires_at_s
            if expires_at_s < now_s:
                end_early(session, "vanished")
            elif session.stage in ("practice", "trial"):
                end_overdue_trial(session, present=False)
                session.update(expires_at_s=expires_at_s)  # this was no step of theirs
