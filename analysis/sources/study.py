"""A study's database, read in one snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from attention_mnist.analysis.columns import (
    EPISODES,
    SESSIONS,
    TRIALS,
    Column,
)
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.quality.stored import refresh_flags
from attention_mnist.analysis.sets import SetInfo, gather, version_of
from attention_mnist.analysis.sources.free_text import gather_answers
from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.sessions.counts import count
from attention_mnist.core.sessions.coverage import RETIRED
from attention_mnist.core.sessions.masking import PRESENT, study_redactor
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules

CHUNK_ROWS = 20_000
_ARROW = {"text": pa.string(), "number": pa.float64()}
_OF_SESSIONS = f"JOIN sessions s ON s.id = t.session_id WHERE s.kind = :kind AND t.number > 0 AND {PRESENT}"


def load_study(
    study: Study, kind: str | None = None, *, free_text: bool = False, flags: bool = True
) -> Dataset:
    """The trials of one kind of session. Practice and those who withdrew or were forgotten are left out."""
    name = study.folder.resolve().name
    with study.database.read() as tx:
        kind = _choose_kind(name, _trial_counts(tx), kind)
    if flags:
        refresh_flags(study, kind=kind)
    with study.database.read() as tx:
        by_kind, counts, batches = _trial_counts(tx), count(tx, kind), list_batches(tx)
        trials, episodes, sessions = _trials(tx, kind), _episodes(tx, kind), _sessions(tx, kind)
        versions = {key: study.stored_set(tx, key) for key in sorted(trials["set_id"].unique().tolist())}
        retired = tx.tuples(f"SELECT set_name, name, digest FROM stimuli s WHERE {RETIRED}")
        redact = study_redactor(tx)
        if flags:
            sessions = sessions.join(_flags(tx), on="session")
    sets = {name: _with_retired(info, retired) for name, info in gather(versions.values()).items()}
    set_of = {version: info.name for info in sets.values() for version in info.versions}
    set_version = trials["set_id"].map({key: version_of(each) for key, each in versions.items()})
    rules = {text: Rules.from_json(text) for text in trials["rules"].unique()}
    numbers = {each: number for number, each in enumerate(dict.fromkeys(rules.values()), start=1)}
    protocol = trials["rules"].map({text: numbers[each] for text, each in rules.items()})
    answers = gather_answers(study, batches, sessions, redact if free_text else None)
    for table, column in ((trials, "excluded_reason"), (sessions, "excluded_reason"), (sessions, "feedback")):
        table[column] = table[column].astype(object).map(redact, na_action="ignore")
    notes = {
        "Sessions left out because the person withdrew or asked to be forgotten": counts.gone,
        "Provisional sessions, not usable until the recruiter confirms them": counts.provisional,
        "Usable trials of retired stimuli, included and marked": counts.usable_on_retired,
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
        sessions=sessions.drop(columns=[] if free_text else ["feedback"]).join(answers.table),
        sets=sets,
        numbered_rules={number: each for each, number in numbers.items()},
        notes=[*(f"{what}: {n:,}." for what, n in notes.items() if n), *answers.notes],
        credits=[each.provenance.credit for each in versions.values()],
        questions=answers.questions,
    )


def _with_retired(info: SetInfo, retired: Sequence[tuple[str, str, str]]) -> SetInfo:
    """The digest tells an image from another that has since taken its name."""
    own = {version.name for version in info.versions.values()}
    names = [
        name
        for set_name, name, digest in retired
        if set_name in own and (item := info.item(name)) and item.digest == digest
    ]
    return replace(info, retired=frozenset(names))


def _trial_counts(tx: Transaction) -> dict[str, int]:
    return dict(
        tx.tuples(
            "SELECT s.kind, count(*) FROM trials t JOIN sessions s ON s.id = t.session_id"
            f" WHERE t.number > 0 AND {PRESENT} GROUP BY s.kind ORDER BY s.kind"
        )
    )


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


def _trials(tx: Transaction, kind: str) -> pd.DataFrame:
    fields = {"trial": "t.id", "participant": "p.pseudonym", "session": "s.id"}
    fields |= _from("t", "number set_id rules stimulus label status started_at_s ended_at_s software_version")
    fields |= _from("s", "excluded_reason provisional")
    trials = _select(
        tx,
        fields,
        "FROM trials t JOIN sessions s ON s.id = t.session_id JOIN participants p ON p.id = s.participant_id"
        f" WHERE s.kind = :kind AND t.number > 0 AND {PRESENT} ORDER BY t.id",
        (*TRIALS, Column("set_id", "key", ""), Column("rules", "text", "")),
        kind,
    )
    totals = {
        "session": "session_id",
        "number": "trial_number",
        "reloads": "sum(CASE WHEN name = 'reload' THEN 1 ELSE 0 END)",
        "offline_s": "sum(CASE WHEN name = 'offline' THEN duration_s ELSE 0 END)",
        "hidden_s": "sum(CASE WHEN name = 'hidden' THEN duration_s ELSE 0 END)",
    }
    events = _select(
        tx, totals, "FROM events WHERE trial_number > 0 GROUP BY session_id, trial_number", TRIALS, kind
    )
    return trials.merge(events, how="left").fillna({"reloads": 0, "offline_s": 0, "hidden_s": 0})


def _episodes(tx: Transaction, kind: str) -> pd.DataFrame:
    fields = {"trial": "k.trial_id", "wait_s": "coalesce(k.wait_s + c.wait_s, k.wait_s, c.wait_s)"}
    fields |= _from("k", "episode row col x_px y_px duration_s time_to_click_s clicked_at_s")
    fields |= _from("k", "pointer pointer_moves trusted pixel_ratio shown_width_px")
    fields |= _from("c", "classes time_to_choose_s chosen_at_s")
    return _select(
        tx,
        fields,
        "FROM clicks k LEFT JOIN choices c ON c.trial_id = k.trial_id AND c.episode = k.episode"
        f" WHERE k.trial_id IN (SELECT t.id FROM trials t {_OF_SESSIONS})",
        EPISODES,
        kind,
    )


def _sessions(tx: Transaction, kind: str) -> pd.DataFrame:
    fields = {"session": "s.id", "participant": "p.pseudonym", "batch": "b.id", "recruiter": "b.recruiter"}
    fields |= _from("s", "kind outcome left_from trials_planned trials_done score check_attempts provisional")
    fields |= _from("s", "excluded_reason consent_version started_at_s ended_at_s answers feedback")
    return _select(
        tx,
        fields,
        "FROM sessions s JOIN participants p ON p.id = s.participant_id JOIN batches b ON b.id = s.batch_id"
        f" WHERE s.kind = :kind AND {PRESENT}",
        (*SESSIONS, Column("answers", "text", "")),
        kind,
    )


def _flags(tx: Transaction) -> pd.DataFrame:
    rows = tx.tuples("SELECT session_id, flag, explanation FROM flags ORDER BY session_id, flag")
    table = pd.DataFrame(rows, columns=["session", "flags", "flag_explanations"]).astype({"session": "int64"})
    return table.groupby("session").agg("|".join)


def _from(alias: str, names: str) -> dict[str, str]:
    return {name: f'{alias}."{name}"' for name in names.split()}


def _select(
    tx: Transaction, fields: Mapping[str, str], rest: str, columns: Sequence[Column], kind: str
) -> pd.DataFrame:
    """Rows go to Arrow a chunk at a time, so that a million never exist as Python objects."""
    types = {column.name: column.type for column in columns}
    record = pa.struct([(name, _ARROW.get(types[name], pa.int64())) for name in fields])
    chunks = tx.chunks(f"SELECT {', '.join(fields.values())} {rest}", CHUNK_ROWS, kind=kind)
    batches = [pa.RecordBatch.from_struct_array(pa.array(rows, record)) for rows in chunks]
    table: pd.DataFrame = pa.Table.from_batches(batches, pa.schema(record)).to_pandas(
        strings_to_categorical=True
    )
    # Clocks give no more than microseconds, and further digits would not survive a spreadsheet.
    return table.assign(**{name: np.round(table[name], 6) for name in fields if name.endswith("_s")})
