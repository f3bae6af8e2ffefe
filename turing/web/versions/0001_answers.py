"""What people answered, as operators and as takers."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import integer, key, real, reference, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "turing_sittings",
        key(),
        text("role"),  # operator or taker
        text("name"),
        text("fingerprint"),  # of what the answers depend on
        sa.UniqueConstraint("role", "name"),
    )
    op.create_table(
        "turing_answers",
        key(),
        reference("sitting_id", "turing_sittings"),
        integer("position"),  # in the sitting, from 0
        text("scene"),
        text("question"),  # JSON
        real("estimate"),
        text("answer"),  # yes, no, ambiguous, or skip for the rest of the scene
        text("mark", optional=True),  # JSON: the box that the operator drew round an instantiated object
        real("answered_at_s"),
        sa.UniqueConstraint("sitting_id", "position"),
    )
    op.create_index("turing_answers_by_scene", "turing_answers", ["sitting_id", "scene"])
