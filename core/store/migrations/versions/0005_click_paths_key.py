"""Lets `click_paths` pass SQLite's integrity check.

SQLite 3.40 finds NULLs that are not there in a WITHOUT ROWID table whose key is not in the order of its
columns. So the key and the index change places, which leaves the same two trees.
"""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import reference

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("CREATE TABLE old_click_paths AS SELECT digest, session_id FROM click_paths")
    op.drop_table("click_paths")
    op.create_table(
        "click_paths",
        sa.Column("digest", sa.BigInteger, nullable=False),
        reference("session_id", "sessions"),
        sa.PrimaryKeyConstraint("digest", "session_id"),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO click_paths SELECT digest, session_id FROM old_click_paths ORDER BY 1, 2")
    op.drop_table("old_click_paths")
    op.create_index("click_paths_by_session", "click_paths", ["session_id", "digest"])
