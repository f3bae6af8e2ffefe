"""Each batch names its task and a trial's largest score, and each trial says how many episodes it had."""

import json

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import counter

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("batches", sa.Column("task", sa.Text, nullable=False, server_default="clicks"))
    op.add_column("batches", sa.Column("largest_score", sa.Double, nullable=False, server_default="0"))
    database = op.get_bind()
    for batch_id, rules in database.execute(sa.text("SELECT id, rules FROM batches")).all():
        database.execute(
            sa.text("UPDATE batches SET largest_score = :score WHERE id = :id"),
            {"id": batch_id, "score": json.loads(rules)["episodes"]},
        )
    op.execute("ALTER TABLE trials RENAME COLUMN recognised TO right_at_end")
    op.add_column("trials", counter("episodes"))
    op.execute(
        "UPDATE trials SET episodes = (SELECT count(*) FROM choices c WHERE c.trial_id = trials.id)"
        " WHERE status <> 'running'"
    )
