"""A plain summary of each trial takes the place of the dashboard's packed sums."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import integer, reference, text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.drop_table("tallies")
    op.create_table(
        "click_summaries",
        reference("session_id", "sessions"),
        integer("trial_id"),
        integer("episodes"),
        text("cells"),
        text("inexact_episodes"),
        sa.PrimaryKeyConstraint("session_id", "trial_id"),
        sqlite_with_rowid=False,
    )
