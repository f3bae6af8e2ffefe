"""Full-size pictures, trials that close with more than a choice, and answers to an exam."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import counter, integer, real, reference, text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("clicks", real("time_s", optional=True))
    op.create_table(
        "pictures",
        text("digest"),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "closings",
        reference("trial_id", "trials"),
        counter("stopped"),
        real("viewed_s", optional=True),
        text("description", optional=True),
        integer("confidence", optional=True),
        sa.PrimaryKeyConstraint("trial_id"),
    )
    op.create_table(
        "exam_answers",
        reference("trial_id", "trials"),
        integer("position"),
        integer("answer"),
        real("duration_s", optional=True),
        real("answered_at_s"),
        sa.PrimaryKeyConstraint("trial_id", "position"),
        sqlite_with_rowid=False,
    )
