"""Stimuli, batches, sessions and their trials. Columns ending in `_at_s` are the server's Unix time."""

import secrets

import sqlalchemy as sa
from alembic import op

from attention_mnist.core.store.columns import counter, integer, key, real, reference, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _study()
    _stimuli()
    _sessions()
    _trials()


def _study() -> None:
    facts = op.create_table("facts", text("name"), text("value"), sa.PrimaryKeyConstraint("name"))
    op.bulk_insert(facts, [{"name": "study_id", "value": secrets.token_hex(8)}])
    op.create_table("outages", key(), real("started_at_s"), real("ended_at_s"))
    op.create_table(
        "actions",  # what the researcher did
        key(),
        real("done_at_s"),
        text("action"),
        text("subject"),
        text("reason"),
    )
    op.create_table("consent_texts", text("version"), text("markdown"), sa.PrimaryKeyConstraint("version"))
    op.create_table(
        "batches",
        key(),
        text("kind"),  # pilot, simulated, rehearsal or live
        text("recruiter"),
        text("link_code", unique=True),
        text("status"),  # draft, open or closed
        integer("places"),
        integer("trials_only"),  # a quick pilot: nothing before or after the trials
        # The terms offered, which later edits of study.toml leave alone.
        integer("trials_per_session"),
        text("rules"),  # JSON
        text("currency"),
        integer("base_pay_cents"),
        real("bonus_cents_per_point"),
        text("details"),  # JSON, the recruiter's own
        real("created_at_s"),
    )


def _stimuli() -> None:
    op.create_table(
        "stimulus_sets",  # every version that the study has served, whole
        key(),
        text("content_hash", unique=True),
        text("name"),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "stimuli",
        key(),
        text("set_name"),
        text("name"),
        text("digest"),
        text("label"),
        reference("set_id", "stimulus_sets", optional=True),  # empty once no present set holds the image
        counter("retired"),
        sa.UniqueConstraint("set_name", "name", "digest"),
    )
    op.create_table(
        "coverage",  # trials by standing, kept as counts so that assigning never reads the trials
        text("kind"),
        reference("stimulus_id", "stimuli"),
        counter("running"),
        counter("usable"),
        counter("failed"),
        sa.PrimaryKeyConstraint("kind", "stimulus_id"),
        sqlite_with_rowid=False,
    )


def _sessions() -> None:
    op.create_table("participants", key(), text("pseudonym", unique=True))
    op.create_table(
        "sessions",
        key(),
        reference("participant_id", "participants"),
        reference("batch_id", "batches"),
        text("kind"),
        text("token", unique=True),
        text("visit", unique=True),  # the browser's nonce, which makes a repeated consent harmless
        text("completion_code", unique=True),
        text("consent_version", optional=True),
        # instructions, practice, check, rest, trial, questionnaire, debrief or done
        text("stage"),
        # Empty while under way, then finished, ended_by_us, stopped_early, failed_check or vanished.
        text("outcome", optional=True),
        text("left_from", optional=True),  # the stage at which the outcome was settled
        integer("trials_planned"),
        counter("trials_done"),
        real("score"),
        counter("check_attempts"),
        counter("webdriver"),
        counter("provisional"),  # the recruiter has yet to confirm this arrival
        text("excluded_reason", optional=True),
        text("answers", optional=True),  # JSON: question id to answer
        text("feedback", optional=True),
        real("started_at_s"),  # also the time of consent
        real("expires_at_s"),
        real("ended_at_s", optional=True),
        real("withdrawn_at_s", optional=True),
        real("forgotten_at_s", optional=True),
    )
    op.create_index("sessions_by_outcome", "sessions", ["outcome", "kind"])
    op.create_index("sessions_by_batch", "sessions", ["batch_id", "outcome"])
    op.create_index("sessions_by_participant", "sessions", ["participant_id"])
    op.create_table(
        "identities",  # the only table with ids from a recruiter
        reference("session_id", "sessions"),
        text("recruiter"),
        text("worker_id"),
        text("assignment_id"),
        text("details"),  # JSON: what the way back to the recruiter needs
        sa.PrimaryKeyConstraint("session_id"),
    )
    op.create_index("identities_by_worker", "identities", ["recruiter", "worker_id"])


def _trials() -> None:
    op.create_table(
        "trials",
        key(),
        reference("session_id", "sessions"),
        integer("number"),  # from 1; the practice trial is 0
        reference("set_id", "stimulus_sets"),
        reference("stimulus_id", "stimuli", optional=True),  # empty for practice
        text("stimulus"),  # its name in the set
        text("label"),
        text("rules"),  # JSON
        text("software_version"),
        text("status"),  # running, complete, timed_out, interrupted or abandoned
        counter("recognised"),  # complete, with the true class in the last choice
        text("standing"),  # in coverage: running, usable, failed or void
        real("score"),
        real("started_at_s"),
        real("deadline_at_s"),
        real("ended_at_s", optional=True),
        sa.UniqueConstraint("session_id", "number"),
    )
    op.create_index("trials_by_status", "trials", ["status", "deadline_at_s"])
    # An episode is a click and a choice. Each is acknowledged by itself, so each is a row that never changes.
    op.create_table(
        "clicks",
        reference("trial_id", "trials"),
        integer("episode"),
        integer("row"),
        integer("col"),
        real("x_px"),
        real("y_px"),
        real("duration_s", optional=True),  # since the previous click
        real("time_to_click_s", optional=True),
        real("wait_s", optional=True),  # for the reply that invited this click
        text("pointer", optional=True),  # mouse, touch, pen or keyboard
        integer("pointer_moves", optional=True),
        integer("trusted", optional=True),
        real("pixel_ratio", optional=True),
        real("shown_width_px", optional=True),
        real("clicked_at_s"),
        sa.PrimaryKeyConstraint("trial_id", "episode"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "choices",
        integer("trial_id"),
        integer("episode"),
        text("classes"),  # names joined by |, in the set's order
        real("time_to_choose_s", optional=True),
        real("wait_s", optional=True),  # for the reply that showed the glimpse
        real("chosen_at_s"),
        sa.PrimaryKeyConstraint("trial_id", "episode"),
        sa.ForeignKeyConstraint(["trial_id", "episode"], ["clicks.trial_id", "clicks.episode"]),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        reference("session_id", "sessions"),
        text("nonce"),
        integer("trial_number", optional=True),
        text("name"),  # reload, offline or hidden
        real("duration_s", optional=True),
        real("reported_at_s"),
        sa.PrimaryKeyConstraint("session_id", "nonce"),
    )
