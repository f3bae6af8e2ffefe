"""Pay for finished trials, numbered payment lists, frozen questions, and unverified trials kept apart."""

from alembic import op

from attention_mnist.core.store.columns import counter, integer, text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("batches", counter("pays_finished_trials"))  # earlier batches keep their terms
    op.add_column("batches", text("questions", optional=True))  # JSON: the check and the questionnaire
    op.add_column("arrivals", counter("declined"))
    op.add_column("arrivals", counter("turned_away"))  # on consenting, as when the last place has just gone
    _finished_trials()
    _payment_lists()
    _unverified_trials()


def _finished_trials() -> None:
    op.add_column("sessions", counter("trials_finished"))  # those done that count towards pay
    op.execute(
        "UPDATE sessions SET trials_finished = (SELECT count(*) FROM trials t"
        " WHERE t.session_id = sessions.id AND t.number BETWEEN 1 AND sessions.trials_done"
        " AND t.status <> 'abandoned' AND EXISTS (SELECT 1 FROM choices c WHERE c.trial_id = t.id))"
    )


def _payment_lists() -> None:
    """Which batches shared a list was not stored, so each batch's part becomes a list of its own."""
    op.add_column("ledger", integer("list_number", optional=True))
    op.execute(
        "UPDATE ledger SET list_number = batch_id WHERE state = 'sending'"
        """ AND batch_id IN (SELECT id FROM batches WHERE details NOT LIKE '%"api_url"%')"""
    )


def _unverified_trials() -> None:
    op.add_column("coverage", counter("unverified"))
    op.execute(
        "UPDATE trials SET standing = 'unverified'"
        " WHERE standing <> 'void' AND session_id IN (SELECT id FROM sessions WHERE provisional = 1)"
    )
    op.execute("UPDATE coverage SET running = 0, usable = 0, failed = 0")
    for standing in ("running", "usable", "failed", "unverified"):
        op.execute(
            f"UPDATE coverage SET {standing} = counted.trials FROM ("
            "SELECT s.kind, t.stimulus_id, count(*) AS trials FROM trials t"
            f" JOIN sessions s ON s.id = t.session_id WHERE t.standing = '{standing}' GROUP BY 1, 2) counted"
            " WHERE counted.kind = coverage.kind AND counted.stimulus_id = coverage.stimulus_id"
        )
