"""A study's database, read in one snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from attention_mnist.analysis.checks import rule_of
from attention_mnist.analysis.columns import (
    EPISODES,
    SESSIONS,
    TRIALS,
    Column,
)
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.publication import Publication
from attention_mnist.analysis.quality.stored import refresh_flags
from attention_mnist.analysis.sets import SetInfo, gather, version_of
from attention_mnist.analysis.sources.conditions import with_levels
from attention_mnist.analysis.sources.free_text import gather_answers
from attention_mnist.analysis.sources.link_parameters import gather_parameters
from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.earnings import owed
from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.sessions.counts import count
from attention_mnist.core.sessions.masking import study_redactor
from attention_mnist.core.sessions.task import task_named
from attention_mnist.core.store.counts import trials_by_kind
from attention_mnist.core.store.exports import Table, chunks_of, column_names, retired_stimuli, sets_shown
from attention_mnist.core.store.flags import flags_of_kind
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules

CHUNK_ROWS = 2_000
# What is read from the store only to work out other columns.
_STORED = (
    *(Column(name, "text", "") for name in ("answers", "rules", "between_levels", "parameters")),
    *(Column(name, "key", "") for name in ("set_id", "stopped", "trials_finished")),
)
_OUTCOMES = get_args(Outcome)
_ARROW = {"text": pa.string(), "number": pa.float64()}


def load_study(
    study: Study, kind: str | None = None, *, free_text: bool = False, flags: bool = True
) -> Dataset:
    """The trials of one kind of session. Practice and those who withdrew or were forgotten are left out."""
    name = study.folder.resolve().name
    with study.database.read() as tx:
        kind = _choose_kind(name, trials_by_kind(tx), kind)
    if flags:
        refresh_flags(study, kind=kind)
    with study.database.read() as tx:
        by_kind, counts, batches = trials_by_kind(tx), count(tx, kind), list_batches(tx)
        sessions = _read(tx, "sessions", kind, (*SESSIONS, *_STORED))
        trials, episodes = _click_trials(tx, kind), _read(tx, "episodes", kind, EPISODES)
        batches = [batch for batch in batches if (sessions["batch"] == batch.id).any()]
        tasks = [
            task_named(task)
            for task in dict.fromkeys(batch.terms.task for batch in batches)
            if task != "clicks"
        ]
        set_ids = sets_shown(tx, kind) if tasks else sorted(trials["set_id"].unique().tolist())
        versions = {key: study.stored_set(tx, key) for key in set_ids}
        retired = retired_stimuli(tx)
        redact = study_redactor(tx)
        if flags:
            sessions = sessions.join(_flags(tx, kind), on="session")
    task_tables = {
        table: pd.DataFrame(rows) for task in tasks for table, rows in task.tables(study, kind).items()
    }
    trials, sessions, factors, design_notes = with_levels(trials, sessions, batches)
    sets = {name: _with_retired(info, retired) for name, info in gather(versions.values()).items()}
    set_of = {version: info.name for info in sets.values() for version in info.versions}
    set_version = trials["set_id"].map({key: version_of(each) for key, each in versions.items()})
    rules = {text: Rules.from_json(text) for text in trials["rules"].unique()}
    numbers = {each: number for number, each in enumerate(dict.fromkeys(rules.values()), start=1)}
    numbered_rules = {number: each for each, number in numbers.items()}
    protocol = trials["rules"].map({text: numbers[each] for text, each in rules.items()})
    answers = gather_answers(study, batches, sessions, redact if free_text else None)
    from_links, parameters = gather_parameters(sessions, study.settings.links.parameters, factors)
    publication = Publication.of(study.settings, sets).covering(sets)
    for table, column in ((trials, "excluded_reason"), (sessions, "excluded_reason"), (sessions, "feedback")):
        table[column] = table[column].astype(object).map(redact, na_action="ignore")
    trials["sure"] = _sure(trials.assign(protocol=protocol), numbered_rules)
    descriptions = trials.pop("description")
    if free_text and any(each.response == "description" for each in numbers):
        trials["description"] = descriptions.astype(object).map(redact, na_action="ignore")
    notes = {
        "Descriptions left out as free text (`export --free-text` includes them)": 0
        if free_text
        else descriptions.count(),
        "Sessions left out because the person withdrew or asked to be forgotten": counts.gone,
        "Provisional sessions, not usable until the recruiter confirms them": counts.provisional,
        "Usable trials of retired stimuli, included and marked": counts.usable_on_retired,
        "Trials of a task without clicks, not included": 0
        if task_tables
        else by_kind.get(kind, 0) - len(trials),
    } | {
        f"Trials of {other} sessions in the study, not included": n
        for other, n in by_kind.items()
        if other != kind
    }
    return Dataset.build(
        name,
        kind,
        trials=trials.assign(set=set_version.map(set_of), set_version=set_version, protocol=protocol),
        episodes=episodes,
        sessions=sessions.drop(columns=[] if free_text else ["feedback"]).join(
            [answers.table, from_links, _pay(sessions, batches)]
        ),
        sets=sets,
        numbered_rules=numbered_rules,
        notes=[*(f"{what}: {n:,}." for what, n in notes.items() if n), *answers.notes, *design_notes],
        credits=[each.credit for each in publication.sets.values()],
        questions=answers.questions,
        factors=factors,
        task_tables=task_tables,
        parameters=parameters,
        publication=publication,
    )


def _pay(sessions: pd.DataFrame, batches: Sequence[Batch]) -> pd.DataFrame:
    terms_of, rows = {batch.id: batch.terms for batch in batches}, []
    columns = (
        sessions[name].tolist() for name in ("batch", "outcome", "trials_done", "trials_finished", "score")
    )
    for batch, outcome, done, finished, score in zip(*columns, strict=True):
        terms, earned = terms_of[batch], None
        if outcome in _OUTCOMES:
            earned = sum(owed(terms, outcome, trials_done=done, trials_finished=finished, score=score))
        rows.append((terms.currency, terms.base_pay_cents, earned))
    return pd.DataFrame(rows, sessions.index, ["currency", "base_pay_cents", "earned_cents"])


def _sure(trials: pd.DataFrame, numbered_rules: Mapping[int, Rules]) -> "pd.Series":
    """The looking was stopped, and not by the clock."""
    ending, limit, viewing_s = (
        rule_of(trials, numbered_rules, name) for name in ("ending", "limit", "viewing_s")
    )
    by_clock = (limit == "time") & (trials["viewed_s"] >= viewing_s)
    return pd.Series((trials["stopped"] == 1) & (ending == "when_sure") & ~by_clock)


def _with_retired(info: SetInfo, retired: Sequence[tuple[str, str, str]]) -> SetInfo:
    """The digest tells an image from another that has since taken its name."""
    own = {version.name for version in info.versions.values()}
    names = [
        name
        for set_name, name, digest in retired
        if set_name in own and (item := info.item(name)) and item.digest == digest
    ]
    return replace(info, retired=frozenset(names))


def _choose_kind(name: str, counts: Mapping[str, int], asked: str | None) -> str:
    if not counts:
        raise UserError(f"The study {name} has no trials yet. Try one with `attention-mnist pilot`.")
    held = ", ".join(f"{number:,} {kind}" for kind, number in counts.items())
    if asked is not None and asked not in counts:
        raise UserError(f"The study {name} has no {asked} trials. It has {held}.")
    if asked is None and "live" not in counts and len(counts) > 1:
        raise UserError(
            f"The study {name} has {held} trials, and kinds are never mixed. Choose one with --kind."
        )
    return asked or ("live" if "live" in counts else next(iter(counts)))


def _click_trials(tx: Transaction, kind: str) -> pd.DataFrame:
    trials = _read(tx, "click_trials", kind, (*TRIALS, *_STORED))
    events = _read(tx, "events", kind, TRIALS)
    return trials.merge(events, how="left").fillna({"reloads": 0, "offline_s": 0, "hidden_s": 0})


def _flags(tx: Transaction, kind: str) -> pd.DataFrame:
    table = pd.DataFrame(flags_of_kind(tx, kind), columns=["session", "flags", "flag_explanations"])
    return table.astype({"session": "int64"}).groupby("session").agg("|".join)


def _read(tx: Transaction, name: Table, kind: str, columns: Sequence[Column]) -> pd.DataFrame:
    """Rows go to Arrow a chunk at a time, so that a million never exist as Python objects."""
    fields, types = column_names(name), {column.name: column.type for column in columns}
    record = pa.struct([(field, _ARROW.get(types[field], pa.int64())) for field in fields])
    chunks = chunks_of(tx, name, kind, CHUNK_ROWS)
    batches = [pa.RecordBatch.from_struct_array(pa.array(rows, record)) for rows in chunks]
    table: pd.DataFrame = pa.Table.from_batches(batches, pa.schema(record)).to_pandas(
        strings_to_categorical=True
    )
    # Clocks give no more than microseconds, and further digits would not survive a spreadsheet.
    return table.assign(**{field: np.round(table[field], 6) for field in fields if field.endswith("_s")})
