"""Claims, the ledger, and what has been posted on marketplaces."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import counter, integer, key, real, reference, text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "postings",  # each is noted before it is made, so that a killed launch can look for it
        reference("batch_id", "batches"),
        text("name"),
        integer("places"),
        text("remote_id", optional=True),
        sa.PrimaryKeyConstraint("batch_id", "name"),
    )
    op.create_table(
        "claims",  # one person's standing in a batch: our session, the recruiter's submission, or both
        key(),
        reference("batch_id", "batches"),
        reference("session_id", "sessions", optional=True),
        text("digest", optional=True, unique=True),  # of batch, worker and assignment
        text(
            "status"
        ),  # the recruiter's: missing, working, submitted, approved, rejected, returned, timed_out
        counter("return_requested"),
        counter("lapsed"),  # was once returned or timed out, which gave its place to someone else
        text("decision", optional=True),  # a person's: approved, rejected or compensated
        counter("kept_out"),  # of the study's other places
        counter("booked"),  # the ledger holds all that the session earned
        counter("holds_place"),
        text("problem", optional=True),
        counter("earned_cents"),
        sa.UniqueConstraint("session_id"),
    )
    op.create_index("claims_by_batch", "claims", ["batch_id", "holds_place", "status"])
    op.create_table(
        "ledger",
        key(),
        reference("claim_id", "claims"),
        reference("batch_id", "batches"),
        text("purpose"),  # base, bonus, partial or compensation
        integer("amount_cents"),
        integer("fee_cents"),
        text("state"),  # nothing_owed, owed, sending, paid, unconfirmed or waived
        text("note"),
        counter("refusals"),
        real("sent_at_s", optional=True),
        real("confirm_by_s", optional=True),  # set once the recruiter has accepted it
        real("paid_at_s", optional=True),
        sa.UniqueConstraint("claim_id", "purpose"),
        sa.CheckConstraint("amount_cents >= 0 AND fee_cents >= 0"),
    )
    op.create_index("ledger_by_batch", "ledger", ["batch_id", "state", "amount_cents", "fee_cents"])
