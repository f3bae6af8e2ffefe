"""Batches may have a roster, and sessions keep the parameters of their link."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import integer, reference, text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("sessions", text("parameters", optional=True))
    op.create_table(
        "roster",
        reference("batch_id", "batches"),
        integer("number"),
        integer("mailing"),
        *map(text, ("worker_id", "name", "first_name", "last_name", "email", "student_id", "parameters")),
        sa.UniqueConstraint("worker_id", "batch_id"),
        sa.PrimaryKeyConstraint("batch_id", "number"),
    )
