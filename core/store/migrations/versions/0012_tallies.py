"""Triggers keep the running totals that admission reads."""

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import integer, text

revision = "0012"
down_revision = "0011"

_IN_GROUP = (
    "coalesce({0}.outcome, 'finished') = 'finished' AND {0}.excluded_reason IS NULL"
    " AND {0}.withdrawn_at_s IS NULL AND {0}.forgotten_at_s IS NULL"
)
# For each table: the columns that matter, and its totals, as subject, detail, amount and which rows count.
_TOTALS = {
    "sessions": (
        "batch_id, outcome, excluded_reason, withdrawn_at_s, forgotten_at_s, between_levels, block_order",
        [
            ("sessions", "coalesce({0}.outcome, '')", "1", "TRUE"),
            ("groups", "{0}.block_order || ' ' || {0}.between_levels", "1", _IN_GROUP),
        ],
    ),
    "claims": (
        "batch_id, session_id, booked, holds_place",
        [
            ("claims", "'booked'", "1", "{0}.booked = 1 AND {0}.session_id IS NOT NULL"),
            ("claims", "'holding'", "1", "{0}.holds_place = 1"),
        ],
    ),
    "ledger": (
        "batch_id, state, purpose, amount_cents, fee_cents",
        [("cents", "{0}.state || ' ' || {0}.purpose", "{0}.amount_cents + {0}.fee_cents", "TRUE")],
    ),
}
_CHANGES = {"INSERT": [("NEW", "+")], "UPDATE": [("OLD", "-"), ("NEW", "+")], "DELETE": [("OLD", "-")]}


def upgrade() -> None:
    op.create_table(
        "tallies",
        integer("batch_id"),
        text("subject"),
        text("detail"),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Index("tallies_by_batch", "batch_id", "subject"),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE tallies REPLICA IDENTITY FULL")  # with no key, replication would bar deletes
    for table, (columns, totals) in _TOTALS.items():
        for change, rows in _CHANGES.items():
            entries = [
                f"SELECT {row}.batch_id, '{subject}', {detail}, {sign}({amount}) WHERE {counts}".format(row)
                for row, sign in rows
                for subject, detail, amount, counts in totals
            ]
            event = f"UPDATE OF {columns}" if change == "UPDATE" else change
            body = f"INSERT INTO tallies {' UNION ALL '.join(entries)};"
            _create_trigger(f"tally_{table}_{change.lower()}", f"{event} ON {table}", body)
        for subject, detail, amount, counts in totals:
            sums = f"SELECT batch_id, '{subject}' AS subject, {detail} AS detail, sum({amount}) FROM {table}"
            op.execute(f"INSERT INTO tallies {sums} WHERE {counts} GROUP BY batch_id, detail".format(table))


def _create_trigger(name: str, event: str, body: str) -> None:
    action = f"BEGIN {body} END"
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            f"CREATE OR REPLACE FUNCTION attention_mnist_{name}() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN {body} RETURN NULL; END $$"
        )
        action = f"EXECUTE FUNCTION attention_mnist_{name}()"
    op.execute(f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW {action}")
