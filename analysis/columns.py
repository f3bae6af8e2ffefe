"""Every column of every table, declared once. Nothing that is not listed here can reach an export."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

CLASS_SEPARATOR = "|"
ANSWER_PREFIX = "answer_"
TEXT_ANSWER_PREFIX = "text_answer_"

DTYPES = {"text": "category", "integer": "Int64", "key": "int64", "number": "float64", "flag": "bool"}
_TEXT = pd.Index([], dtype=str).dtype
_WITH_GAPS = {"key": "Int64", "flag": "boolean"}  # for derived columns that some trials' rules leave empty


class Column(NamedTuple):
    name: str
    type: Literal["text", "integer", "key", "number", "flag"]  # a key is an integer that is never empty
    meaning: str
    # Derived columns are worked out afresh on every load; the others are read. Measures rest on the
    # essential ones, and an optional one is left out where a source has no such thing.
    role: Literal["essential", "recorded", "optional", "derived"] = "recorded"
    levels: tuple[str, ...] = ()  # a factor's, which keep their order


class Asked(NamedTuple):
    """A row of QUESTIONS."""

    batch: int
    column: str
    question: str
    type: str
    options: str
    frozen: bool


_PARTICIPANT = "The person's random pseudonym, if the source has one."
_KIND = "pilot, simulated, rehearsal, live, published or model. Only live and published are study data."
_PROVISIONAL = "1 if the recruiter has not confirmed this session."
_USABLE = (
    "1 if the trial is complete, its last choice has the true class (without classes, it has least_clicks), "
    "and its session is neither excluded nor provisional."
)
_CONDITION = "The level of each factor, such as patch=small|mask=none."
_LABEL = "The true class, if any. Letter case matters."
_PROTOCOL = "The rules in force, as numbered in the datasheet."
_IMAGE = "The image's name; also a picture's path in the pictures folder."
_RETIRED = "1 if the stimulus is no longer shown. Its trials can still be usable."

TRIALS = (
    Column("trial", "key", "Identifies the trial within this source.", "essential"),
    Column("participant", "text", _PARTICIPANT, "essential"),
    Column("session", "integer", "The trial's session."),
    Column("number", "integer", "Its place in the session, from 1, without practice."),
    Column("kind", "text", _KIND, "derived"),
    Column("set", "text", "The stimulus set.", "essential"),
    Column("set_version", "text", "Names the set's file in the sets folder."),
    Column("protocol", "key", _PROTOCOL, "essential"),
    Column("stimulus", "text", "The image's name in its set.", "essential"),
    Column("label", "text", _LABEL, "essential"),
    Column("status", "text", "complete, timed_out, interrupted, abandoned or running.", "essential"),
    Column("usable", "flag", _USABLE, "derived"),
    Column(
        "exclusion",
        "text",
        "Why the trial is not usable: session_excluded, session_provisional, wrong_last_choice, "
        "too_few_clicks, or its status.",
        "derived",
    ),
    Column("excluded_reason", "text", "The researcher's reason for excluding the session.", "essential"),
    Column("provisional", "flag", _PROVISIONAL),
    Column(
        "episodes_done", "key", "Episodes with a click and, where classes are asked for, a choice.", "derived"
    ),
    Column(
        "score",
        "number",
        "The sum over episodes. Those that a complete trial was spared score as its last choice.",
        "derived",
    ),
    Column(
        "samples_to_recognise",
        "key",
        "The episode from which every choice is the true class alone. "
        "A trial that never settles, or is unfinished, counts as all episodes. Empty without classes.",
        "derived",
    ),
    Column(
        "seconds_to_recognise",
        "number",
        "The sum of duration_s up to that episode. Empty if one is unknown.",
        "derived",
    ),
    Column(
        "area_seen",
        "number",
        "The share of the image revealed by then, from 0 to 1; without classes, by the end.",
        "derived",
    ),
    Column("reloads", "integer", "Reloads of the page."),
    Column("offline_s", "number", "Seconds without a connection."),
    Column("hidden_s", "number", "Seconds away from the tab."),
    Column("started_at_s", "number", "The server's Unix time at the start."),
    Column("ended_at_s", "number", "The server's Unix time at the end."),
    Column("software_version", "text", "The version of attention-mnist."),
    Column("retired", "flag", _RETIRED, "derived"),
    Column("clicks", "key", "Glimpses opened.", "derived"),
    Column(
        "correct",
        "flag",
        "1 if the trial is complete and its last choice is the true class alone. Empty without classes.",
        "derived",
    ),
    Column("sure", "flag", "1 if the participant chose to end the looking."),
    Column("confidence", "integer", "The closing rating, from 1 to confidence_levels."),
    Column("viewed_s", "number", "Seconds of looking, by the browser's clock."),
    Column("width_px", "integer", "The picture's or canvas's own width."),
    Column("height_px", "integer", "The picture's or canvas's own height."),
    Column("description", "text", "What the participant typed. Present only on request.", "optional"),
    Column(
        "design",
        "integer",
        "The version of the experiment's design, from 1.",
    ),
    Column("condition", "text", _CONDITION, "derived"),
)

EPISODES = (
    Column("participant", "text", _PARTICIPANT, "derived"),
    Column("trial", "key", "Identifies the trial within this source.", "essential"),
    Column("episode", "key", "From 1.", "essential"),
    Column("kind", "text", _KIND, "derived"),
    Column("set", "text", "The stimulus set.", "derived"),
    Column("stimulus", "text", "The image's name in its set.", "derived"),
    Column("label", "text", _LABEL, "derived"),
    Column(
        "row",
        "key",
        "Row of the glimpse's centre, in cells from 0 at the top. A picture's cells are its pixels.",
        "essential",
    ),
    Column("col", "key", "Column of the glimpse's centre, in cells from 0 at the left.", "essential"),
    Column("classes", "text", "The chosen classes joined by |. Empty if no choice was made.", "essential"),
    Column(
        "duration_s",
        "number",
        "Seconds since the previous click, by the browser's clock. Empty in episode 1 and across a reload.",
        "essential",
    ),
    Column("usable", "flag", _USABLE, "derived"),
    Column("fixed", "flag", "1 if the rules placed this glimpse.", "derived"),
    Column("set_size", "key", "The number of classes chosen.", "derived"),
    Column("hit", "flag", "1 if the true class is among those chosen.", "derived"),
    Column("exact", "flag", "1 if the true class alone was chosen.", "derived"),
    Column("after_recognition", "flag", "1 if the episode is later than samples_to_recognise.", "derived"),
    Column(
        "area_revealed",
        "number",
        "The share revealed so far, vanished glimpses included.",
        "derived",
    ),
    Column("x_px", "number", "The click, in canvas pixels from the left."),
    Column("y_px", "number", "The click, in canvas pixels from the top."),
    Column("time_to_click_s", "number", "Seconds from the paint that invited the click to the click."),
    Column("time_to_choose_s", "number", "Seconds from the glimpse's paint to Next."),
    Column("wait_s", "number", "Seconds of waiting for the server."),
    Column("pointer", "text", "mouse, touch, pen or keyboard."),
    Column("pointer_moves", "integer", "Pointer movements before the click."),
    Column("trusted", "integer", "0 if the browser said that a script clicked."),
    Column("pixel_ratio", "number", "Device pixels per CSS pixel."),
    Column("shown_width_px", "number", "The canvas's width on the screen, in CSS pixels."),
    Column("clicked_at_s", "number", "The server's Unix time at the click."),
    Column("chosen_at_s", "number", "The server's Unix time at the choice."),
    Column("time_s", "number", "Seconds from the trial's first paint to the click, by the browser's clock."),
    Column("condition", "text", _CONDITION, "derived"),
    Column("raw_row", "text", "A published file's x-coordinate, verbatim.", "optional"),
    Column("raw_col", "text", "A published file's y-coordinate, verbatim.", "optional"),
    Column("raw_duration", "text", "A published file's duration, verbatim.", "optional"),
    Column("raw_classes", "text", "A published file's chosen classes, verbatim.", "optional"),
)

SESSIONS = (
    Column("session", "key", "Identifies the session within this source.", "essential"),
    Column("participant", "text", _PARTICIPANT),
    Column("kind", "text", _KIND),
    Column("batch", "integer", "The session's batch."),
    Column("recruiter", "text", "Where the participant came from."),
    Column(
        "outcome",
        "text",
        "finished, ended_by_us, stopped_early, failed_check or vanished. Empty while under way.",
    ),
    Column("left_from", "text", "The stage at which the outcome was settled."),
    Column("trials_planned", "integer", "Trials that the session was to have."),
    Column("trials_done", "integer", "Trials that it got through."),
    Column("score", "number", "The session's total score."),
    Column("check_attempts", "integer", "Attempts at the comprehension check."),
    Column("provisional", "flag", _PROVISIONAL),
    Column("excluded_reason", "text", "The researcher's reason for excluding the session."),
    Column("flags", "text", "Quality flags joined by |."),
    Column("flag_explanations", "text", "What raised each flag, joined by |."),
    Column("consent_version", "text", "The consent text that was agreed to."),
    Column("started_at_s", "number", "The server's Unix time at consent."),
    Column("ended_at_s", "number", "The server's Unix time at the end."),
    Column("currency", "text", "The currency of the batch's pay."),
    Column("base_pay_cents", "integer", "The batch's pay for a whole session, without the bonus."),
    Column(
        "earned_cents", "integer", "Base pay and bonus for this outcome, without fees. Empty while under way."
    ),
    Column("feedback", "text", "The participant's own words. Present only on request.", "optional"),
)

SCANPATHS = (
    Column("participant", "text", _PARTICIPANT),
    Column("trial", "key", "Identifies the trial within this source."),
    Column("image", "text", _IMAGE),
    Column("order", "key", "The glimpse's place in its trial, from 1."),
    Column("x_px", "key", "The glimpse's centre, in image pixels from 0 at the left."),
    Column("y_px", "key", "The glimpse's centre, in image pixels from 0 at the top."),
    Column(
        "time_s",
        "number",
        "Seconds from the first paint, or a published file's first click.",
    ),
)

MAPS = (
    Column("image", "text", _IMAGE),
    Column("map", "text", "The map's grey PNG, which is white at its peak."),
    Column("set", "text", "The stimulus set."),
    Column("condition", "text", _CONDITION),
    Column("protocol", "key", _PROTOCOL),
    Column("viewers", "key", "Usable trials behind the map."),
    Column("clicks", "key", "Their clicks, without any fixed first glimpse."),
    Column("sigma_px", "number", "The standard deviation of the smoothing."),
    Column("peak", "number", "What white stands for, in clicks per pixel."),
)

STIMULI = (
    Column("set", "text", "The stimulus set."),
    Column("stimulus", "text", "The image's name in its set."),
    Column("label", "text", _LABEL),
    Column("trials", "key", "Trials of any status."),
    Column("usable_trials", "key", "Usable trials."),
    Column("image", "text", "The image's file, if the source has pixels."),
    Column("retired", "flag", _RETIRED),
)

QUESTIONS = (
    Column("batch", "key", "The batch whose sessions were asked this."),
    Column("column", "text", "The column of the sessions table that holds the answers."),
    Column("question", "text", "The question's words."),
    Column("type", "text", "choice, number or text."),
    Column("options", "text", "A choice's options in the order shown, joined by |."),
    Column(
        "frozen",
        "flag",
        "1 if this is the batch's own copy, and 0 if it is from study.toml.",
    ),
)


def answer_columns(names: Sequence[str]) -> tuple[Column, ...]:
    """The questionnaire's columns among these names."""
    meanings = {
        ANSWER_PREFIX: "The answer to the question {}, which the questions table words.",
        TEXT_ANSWER_PREFIX: "The answer to the question {}, as typed. Present only on request.",
    }
    return tuple(
        Column(name, "text", meaning.format(name.removeprefix(prefix)), "optional")
        for name in names
        for prefix, meaning in meanings.items()
        if name.startswith(prefix)
    )


def parameter_columns(parameters: Mapping[str, str]) -> tuple[Column, ...]:
    """`parameters` has the name of each column's link parameter."""
    return tuple(
        Column(
            column, "text", f"The value of the link parameter {name}, as text. Empty if the link had none."
        )
        for column, name in parameters.items()
    )


def is_free_text(name: str) -> bool:
    return name in ("feedback", "description") or name.startswith(TEXT_ANSWER_PREFIX)


def conform(table: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """The listed columns and no others, in order and with their types. Absent ones are empty."""
    kept = [column for column in columns if column.name in table or column.role != "optional"]
    return pd.DataFrame(
        {column.name: _typed(table, column) for column in kept}, index=table.index, copy=False
    )


def _typed(table: pd.DataFrame, column: Column) -> Any:
    if column.name not in table:
        return _blank(column, len(table))
    values, dtype = table[column.name], DTYPES[column.type]
    if values.dtype != dtype:
        has_gaps = column.type in _WITH_GAPS and values.hasnans
        values = values.astype(pd.api.types.pandas_dtype(_WITH_GAPS[column.type] if has_gaps else dtype))
    text = values.array
    if not isinstance(text, pd.Categorical) or column.name == "condition":  # in the order of the factors
        return values
    # Sorted text categories make a table the same whichever way it was read.
    found = text.categories.tolist()
    present = np.zeros(len(found) + 1, dtype=np.bool_)
    present[text.codes] = True
    wanted = list(column.levels) or sorted(set(compress(found, present.tolist())) - {""})
    if wanted == found and text.categories.dtype == _TEXT:
        return values
    places = {name: place for place, name in enumerate(wanted)}
    codes = np.array([*(places.get(name, -1) for name in found), -1], dtype=np.int32)[text.codes]
    return pd.Categorical.from_codes(codes, pd.Index(wanted, dtype=str), validate=False)


def _blank(column: Column, rows: int) -> Any:
    if column.type == "text":
        return pd.Categorical.from_codes(np.full(rows, -1, np.int8), pd.Index(column.levels, dtype=str))
    if column.type == "integer":
        return pd.arrays.IntegerArray(np.zeros(rows, np.int64), np.ones(rows, np.bool_))
    return np.full(rows, np.nan if column.type == "number" else 0, DTYPES[column.type])
