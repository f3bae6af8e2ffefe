"""Every table of a study's database. A test holds the migrations to this.

Columns that end in `_at_s` are the server's Unix time.
"""

from typing import Any

import sqlalchemy as sa

from attention_mnist.core.store.columns import counter, integer, key, real, reference, text

SCHEMA = sa.MetaData()


def _table(name: str, *parts: Any, keyed_by: str = "", compact: bool = False) -> sa.Table:
    """A compact table is stored in the order of its key, which must be its first columns."""
    primary_key = [sa.PrimaryKeyConstraint(*keyed_by.split())] if keyed_by else []
    return sa.Table(name, SCHEMA, *parts, *primary_key, sqlite_with_rowid=not compact)


def _name(column: str) -> sa.Column[Any]:
    """Empty, rather than null, where there is nothing to name."""
    return sa.Column(column, sa.Text, nullable=False, server_default=sa.text("''"))


# The study

facts = _table("facts", text("name"), text("value"), keyed_by="name")
actions = _table("actions", key(), real("done_at_s"), text("action"), text("subject"), text("reason"))
outages = _table("outages", key(), real("started_at_s"), real("ended_at_s"))

# Stimuli

stimulus_sets = _table(
    "stimulus_sets",  # every version that the study has served, whole
    key(),
    text("content_hash", unique=True),
    text("name"),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
pictures = _table(
    "pictures",  # of full-size sets, whose own content is only a header
    text("digest"),
    sa.Column("content", sa.LargeBinary, nullable=False),
    keyed_by="digest",
)
stimuli = _table(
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
coverage = _table(
    "coverage",  # trials by standing, kept as counts so that assigning never reads the trials
    text("kind"),
    _name("rules_key"),
    reference("stimulus_id", "stimuli"),
    _name("condition"),
    counter("running"),
    counter("usable"),
    counter("failed"),
    counter("unverified"),
    counter("wrong"),
    keyed_by="kind rules_key stimulus_id condition",
    compact=True,
)

# Batches

batches = _table(
    "batches",
    key(),
    text("kind"),  # pilot, simulated, rehearsal or live
    text("recruiter"),
    text("link_code", unique=True),
    text("status"),  # draft, open or closed
    integer("places"),
    integer("trials_only"),  # a quick pilot: nothing before or after the trials
    text("details"),  # JSON, the recruiter's own
    real("created_at_s"),
    # The terms offered, which later edits of study.toml leave alone.
    sa.Column("task", sa.Text, nullable=False, server_default="clicks"),
    text("rules"),  # JSON, the task's own
    sa.Column("largest_score", sa.Double, nullable=False, server_default="0"),  # of one trial
    integer("trials_per_session"),
    text("questions", optional=True),  # JSON: the check and the questionnaire
    text("currency"),
    integer("base_pay_cents"),
    real("bonus_cents_per_point"),
    counter("pays_finished_trials"),
    text("design", optional=True),  # JSON: the factors and conditions
    _name("rules_key"),  # batches with the same one share their coverage
)
postings = _table(
    "postings",  # each is noted before it is made, so that a killed launch can look for it
    reference("batch_id", "batches"),
    text("name"),
    integer("places"),
    text("remote_id", optional=True),
    keyed_by="batch_id name",
)
arrivals = _table(
    "arrivals",  # bare counts: nothing about a person is stored before consent
    reference("batch_id", "batches"),
    integer("visits"),
    counter("declined"),
    counter("turned_away"),  # on consenting, as when the last place has just gone
    keyed_by="batch_id",
)
tallies = _table(
    "tallies",  # filled by triggers on sessions, claims and ledger, which a migration must keep
    integer("batch_id"),
    text("subject"),
    text("detail"),
    sa.Column("amount", sa.BigInteger, nullable=False),
    sa.Index("tallies_by_batch", "batch_id", "subject"),
)

# Sessions

participants = _table("participants", key(), text("pseudonym", unique=True))
consent_texts = _table("consent_texts", text("version"), text("markdown"), keyed_by="version")
sessions = _table(
    "sessions",
    key(),
    reference("participant_id", "participants"),
    reference("batch_id", "batches"),
    text("kind"),
    text("token", unique=True),
    text("visit", unique=True),  # the browser's nonce, which makes a repeated consent harmless
    text("completion_code", unique=True),
    text("consent_version", optional=True),
    text("stage"),  # instructions, practice, check, rest, trial, questionnaire, debrief or done
    text("outcome", optional=True),  # empty while under way
    text("left_from", optional=True),  # the stage at which the outcome was settled
    integer("trials_planned"),
    counter("trials_done"),
    counter("trials_finished"),  # those done that count towards pay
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
    _name("between_levels"),  # its group, such as "mask=none"
    counter("block_order"),  # which of the counterbalanced orders it has
    text("schedule", optional=True),  # JSON: the condition of each trial
    text("parameters", optional=True),  # JSON: the values of the link parameters that the study names
    sa.Index("sessions_by_outcome", "outcome", "kind"),
    sa.Index("sessions_by_batch", "batch_id", "outcome"),
    sa.Index("sessions_by_participant", "participant_id"),
)
# Whatever shows or counts people's data reads this, and so cannot meet anyone who withdrew or was forgotten.
present_sessions = (
    sa.select(sessions)
    .where(sessions.c.withdrawn_at_s.is_(None), sessions.c.forgotten_at_s.is_(None))
    .subquery("present_sessions")
)
identities = _table(
    "identities",  # the only table with ids from a recruiter
    reference("session_id", "sessions"),
    text("recruiter"),
    text("worker_id"),
    text("assignment_id"),
    text("details"),  # JSON: what the way back to the recruiter needs
    sa.Index("identities_by_worker", "recruiter", "worker_id"),
    keyed_by="session_id",
)
roster = _table(
    "roster",  # the only table with names: the researcher's list of who gets which single-use link
    reference("batch_id", "batches"),
    integer("number"),  # of their link
    integer("mailing"),  # 1 for the first list, and one more for each that added someone
    text("worker_id"),  # random, and the same for a person in every batch
    text("name"),
    text("first_name"),
    text("last_name"),
    text("email"),
    text("student_id"),
    text("parameters"),  # JSON, from the columns that are named as link parameters
    sa.UniqueConstraint("worker_id", "batch_id"),
    keyed_by="batch_id number",
)
events = _table(
    "events",
    reference("session_id", "sessions"),
    text("nonce"),
    integer("trial_number", optional=True),
    text("name"),  # reload, offline or hidden
    real("duration_s", optional=True),
    real("reported_at_s"),
    keyed_by="session_id nonce",
)
trials = _table(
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
    text("status"),  # running, or why it ended: complete, timed_out, interrupted or abandoned
    counter("episodes"),  # how many it had when it ended
    counter("right_at_end"),  # complete, with the true class in the last choice
    text("standing"),  # in coverage: running, usable, wrong, failed, unverified or void
    real("score"),
    real("started_at_s"),
    real("deadline_at_s"),
    real("ended_at_s", optional=True),
    real("painted_at_s", optional=True),  # the first paint, from which viewing time runs
    _name("condition"),  # such as "patch=small|mask=none"
    sa.UniqueConstraint("session_id", "number"),
    sa.Index("trials_by_status", "status", "deadline_at_s"),
)

# The click task. A click and a choice are each acknowledged by itself, so each is a row that never changes.

clicks = _table(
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
    real("time_s", optional=True),  # since the trial's first paint
    keyed_by="trial_id episode",
    compact=True,
)
choices = _table(
    "choices",
    integer("trial_id"),
    integer("episode"),
    text("classes"),  # names joined by |, in the set's order
    real("time_to_choose_s", optional=True),
    real("wait_s", optional=True),  # for the reply that showed the glimpse
    real("chosen_at_s"),
    sa.ForeignKeyConstraint(["trial_id", "episode"], ["clicks.trial_id", "clicks.episode"]),
    keyed_by="trial_id episode",
    compact=True,
)
closings = _table(
    "closings",  # what ended a trial besides its last episode. Each value is set once.
    reference("trial_id", "trials"),
    counter("stopped"),  # the looking ended with clicks to spare
    real("viewed_s", optional=True),
    text("description", optional=True),  # free text
    integer("confidence", optional=True),  # from 1
    keyed_by="trial_id",
)

# The visual Turing test

exam_answers = _table(
    "exam_answers",
    reference("trial_id", "trials"),
    integer("position"),  # in the scene, from 1
    integer("answer"),  # 1 for yes
    real("duration_s", optional=True),  # by the browser's clock
    real("answered_at_s"),
    keyed_by="trial_id position",
    compact=True,
)

# Payments

claims = _table(
    "claims",  # one person's standing in a batch: our session, the recruiter's submission, or both
    key(),
    reference("batch_id", "batches"),
    reference("session_id", "sessions", optional=True),
    text("digest", optional=True, unique=True),  # of batch, worker and assignment
    text("status"),  # the recruiter's
    counter("return_requested"),
    counter("lapsed"),  # was once returned or timed out, which gave its place to someone else
    text("decision", optional=True),  # a person's: approved, rejected or compensated
    counter("kept_out"),  # of the study's other places
    counter("booked"),  # the ledger holds all that the session earned
    counter("holds_place"),
    text("problem", optional=True),
    counter("earned_cents"),
    sa.UniqueConstraint("session_id"),
    sa.Index("claims_by_batch", "batch_id", "holds_place", "status"),
)
ledger = _table(
    "ledger",
    key(),
    reference("claim_id", "claims"),
    reference("batch_id", "batches"),
    text("purpose"),
    integer("amount_cents"),
    integer("fee_cents"),
    text("state"),  # nothing_owed, owed, sending, paid, unconfirmed or waived
    text("note"),
    counter("refusals"),
    real("sent_at_s", optional=True),
    real("confirm_by_s", optional=True),  # set once the recruiter has accepted it
    real("paid_at_s", optional=True),
    integer("list_number", optional=True),
    sa.UniqueConstraint("claim_id", "purpose"),
    sa.CheckConstraint("amount_cents >= 0 AND fee_cents >= 0"),
    sa.Index("ledger_by_batch", "batch_id", "state", "amount_cents", "fee_cents"),
)

# Quality flags and the dashboard

flags = _table(
    "flags",
    reference("session_id", "sessions"),
    text("flag"),
    text("explanation"),
    keyed_by="session_id flag",
)
flag_checks = _table(
    "flag_checks",  # how far each session had come when its flags and summaries were worked out
    reference("session_id", "sessions"),
    integer("rules_version"),
    integer("progress"),
    integer("shares_with", optional=True),  # another session with the same clicks
    keyed_by="session_id",
)
click_paths = _table(
    "click_paths",  # digests of runs of clicks, to find those that two people share
    sa.Column("digest", sa.BigInteger, nullable=False),
    reference("session_id", "sessions"),
    sa.Index("click_paths_by_session", "session_id", "digest"),
    keyed_by="digest session_id",
    compact=True,
)
click_summaries = _table(
    "click_summaries",  # each complete trial in a line, so that the dashboard's results read no episodes
    reference("session_id", "sessions"),
    integer("trial_id"),
    integer("episodes"),
    text("cells"),  # of the glimpses that the participant placed, counted row by row from 0: "337 120 391"
    text("inexact_episodes"),  # those whose choice was not the true class alone: "1 2 4"
    keyed_by="session_id trial_id",
    compact=True,
)
logins = _table(
    "logins",
    text("digest"),  # of the secret, which is never stored
    text("purpose"),  # link or browser
    real("expires_at_s"),
    keyed_by="digest",
)
