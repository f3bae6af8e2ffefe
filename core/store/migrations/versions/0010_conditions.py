"""Batches keep a design, sessions and trials their conditions, and coverage is counted by rules."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import counter, reference, text

revision = "0010"
down_revision = "0009"

_USUAL_CLICK_RULES = {
    "episodes": 12,
    "patch_cells": 5,
    "time_limit_s": 360,
    "background_strength": 0.25,
    "scoring": "share",
    "extra_class_cost": 0.2,
    "feedback": "total",
    "first_glimpse": "free",
    "first_row": 12,
    "first_col": 14,
}
_STANDINGS = ("running", "usable", "failed", "unverified")


def _name(column: str) -> sa.Column[str]:
    return sa.Column(column, sa.Text, nullable=False, server_default=sa.text("''"))


def _rules_key(task: str, rules: str) -> str:
    usual = _USUAL_CLICK_RULES if task == "clicks" else {}
    values = json.loads(rules, parse_int=float)
    unusual = {name: value for name, value in values.items() if usual.get(name) != value}
    return hashlib.sha256(json.dumps([task, unusual], sort_keys=True).encode()).hexdigest()[:12]


def upgrade() -> None:
    op.add_column("batches", text("design", optional=True))
    op.add_column("batches", _name("rules_key"))
    op.add_column("sessions", _name("between_levels"))
    op.add_column("sessions", counter("block_order"))
    op.add_column("sessions", text("schedule", optional=True))
    op.add_column("trials", _name("condition"))
    database = op.get_bind()
    for batch_id, task, rules in database.execute(sa.text("SELECT id, task, rules FROM batches")).all():
        database.execute(
            sa.text("UPDATE batches SET rules_key = :key WHERE id = :id"),
            {"id": batch_id, "key": _rules_key(task, rules)},
        )
    op.drop_table("coverage")
    op.create_table(
        "coverage",
        text("kind"),
        _name("rules_key"),
        reference("stimulus_id", "stimuli"),
        _name("condition"),
        *map(counter, (*_STANDINGS, "wrong")),
        sa.PrimaryKeyConstraint("kind", "rules_key", "stimulus_id", "condition"),
        sqlite_with_rowid=False,
    )
    counts = ", ".join(f"count(*) FILTER (WHERE t.standing = '{standing}')" for standing in _STANDINGS)
    op.execute(
        f"INSERT INTO coverage (kind, rules_key, stimulus_id, {', '.join(_STANDINGS)})"
        f" SELECT s.kind, b.rules_key, t.stimulus_id, {counts}"
        " FROM trials t JOIN sessions s ON s.id = t.session_id JOIN batches b ON b.id = s.batch_id"
        " WHERE t.stimulus_id IS NOT NULL AND t.standing <> 'void' GROUP BY 1, 2, 3"
    )
