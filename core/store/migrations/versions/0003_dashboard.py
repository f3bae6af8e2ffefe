"""Quality flags, and what the dashboard keeps."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import integer, real, reference, text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _quality()
    _dashboard()


def _quality() -> None:
    op.create_table(
        "flags",
        reference("session_id", "sessions"),
        text("flag"),
        text("explanation"),
        sa.PrimaryKeyConstraint("session_id", "flag"),
    )
    op.create_table(
        "flag_checks",  # how far each session had come when its flags were worked out
        reference("session_id", "sessions"),
        integer("rules_version"),
        integer("progress"),
        integer("shares_with", optional=True),  # another session with the same clicks
        sa.PrimaryKeyConstraint("session_id"),
    )
    op.create_table(
        "click_paths",  # digests of runs of clicks, to find those that two people share
        sa.Column("digest", sa.BigInteger, nullable=False),
        reference("session_id", "sessions"),
        sa.PrimaryKeyConstraint("session_id", "digest"),
        sqlite_with_rowid=False,
    )
    op.create_index("click_paths_by_digest", "click_paths", ["digest", "session_id"])


def _dashboard() -> None:
    op.create_table(
        "logins",
        text("digest"),  # of the secret, which is never stored
        text("purpose"),  # link or browser
        real("expires_at_s"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "arrivals",  # a bare count: nothing about a person is stored before consent
        reference("batch_id", "batches"),
        integer("visits"),
        sa.PrimaryKeyConstraint("batch_id"),
    )
    op.create_table(
        "tallies",  # summed clicks and choices of a block of sessions; safe to empty
        text("kind"),
        integer("block"),
        sa.Column("members", sa.BigInteger, nullable=False),  # a bit for each session counted
        integer("trials_done"),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("kind", "block"),
    )
