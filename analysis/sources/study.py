"""A study's database, read in one snapshot."""

from collections.abc import Generator, Iterator, Mapping, Sequence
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
from attention_mnist.analysis.slices import Say, Tables, filled, is_measured, trials_per_slice
from attention_mnist.analysis.sources.conditions import Designs
from attention_mnist.analysis.sources.free_text import gather_answers
from attention_mnist.analysis.sources.link_parameters import gather_parameters
from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.earnings import owed
from attention_mnist.core.recruiting.batches import Batch, list_batches
from attention_mnist.core.sessions.counts import count
from attention_mnist.core.sessions.masking import study_redactor
from attention_mnist.core.sessions.task import task_named
from attention_mnist.core.store.counts import trials_by_kind
from attention_mnist.core.store.exports import (
    Table,
    batches_used,
    chunks_of,
    column_names,
    has_durations,
    retired_stimuli,
    sets_shown,
    trial_groups,
)
from attention_mnist.core.store.flags import flags_of_kind
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules

CHUNK_ROWS = 2_000
TRIALS_PER_QUERY = 1_000  # PostgreSQL's driver holds a whole result
# What is read from the store only to work out other columns.
_STORED = (
    *(Column(name, "text", "") for name in ("answers", "rules", "between_levels", "parameters")),
    *(Column(name, "key", "") for name in ("set_id", "stopped", "trials_finished", "batch")),
)
_OUTCOMES = get_args(Outcome)
_ARROW = {"text": pa.string(), "number": pa.float64()}


def study_slices(
    study: Study, kind: str | None, *, free_text: bool, flags: bool, lean: bool, say: Say
) -> Generator[Dataset, None, None]:
    """The trials of one kind of session. Practice and those who withdrew or were forgotten are left out."""
    name = study.folder.resolve().name
    with study.database.read() as tx:
        kind = _choose_kind(name, trials_by_kind(tx), kind)
    if flags:
        refresh_flags(study, kind, lambda done, total: say(f"flags of {done:,} of {total:,} sessions"))
    with study.database.read() as tx:
        reader = _Reader(study, tx, kind, free_text=free_text)
        empty = reader.without_trials(name, flags=flags)
        yield from filled(
            empty, reader.recorded(lean=lean), reader.trials, say, timed=has_durations(tx, kind)
        )


class _Reader:
    def __init__(self, study: Study, tx: Transaction, kind: str, *, free_text: bool) -> None:
        self.study, self.tx, self.kind, self.free_text = study, tx, kind, free_text
        self.groups = trial_groups(tx, kind)
        self.trials = sum(each.trials for each in self.groups)
        rules = {each.rules: Rules.from_json(each.rules) for each in self.groups}
        numbers = {each: number for number, each in enumerate(dict.fromkeys(rules.values()), start=1)}
        self.numbered_rules = {number: each for each, number in numbers.items()}
        self.protocols = {text: numbers[each] for text, each in rules.items()}
        self.versions = {key: study.stored_set(tx, key) for key in sets_shown(tx, kind)}
        retired = retired_stimuli(tx)
        self.sets = {
            name: _with_retired(info, retired) for name, info in gather(self.versions.values()).items()
        }
        used = batches_used(tx, kind)
        self.batches = [batch for batch in list_batches(tx) if batch.id in used]
        self.designs = Designs.of(self.batches)
        self.redact = study_redactor(tx)

    def without_trials(self, name: str, *, flags: bool) -> Dataset:
        study, batches, factors = self.study, self.batches, self.designs.factors
        sessions = self.designs.with_levels(self._read("sessions", SESSIONS), "between_levels")
        if flags:
            sessions = sessions.join(_flags(self.tx, self.kind), on="session")
        tasks = [
            task_named(each) for each in dict.fromkeys(b.terms.task for b in batches) if each != "clicks"
        ]
        task_tables = {
            table: pd.DataFrame(rows)
            for task in tasks
            for table, rows in task.tables(study, self.kind).items()
        }
        answers = gather_answers(study, batches, sessions, self.redact if self.free_text else None)
        from_links, parameters = gather_parameters(sessions, study.settings.links.parameters, factors)
        publication = Publication.of(study.settings, self.sets).covering(self.sets)
        sessions = self._redacted(sessions, "feedback", wanted=self.free_text)
        return Dataset.build(
            name,
            self.kind,
            sessions=sessions.join([answers.table, from_links, _pay(sessions, batches)]),
            sets=self.sets,
            numbered_rules=self.numbered_rules,
            notes=[*self._left_out(bool(task_tables)), *answers.notes, *self.designs.notes(self.groups)],
            credits=[each.credit for each in publication.sets.values()],
            questions=answers.questions,
            factors=factors,
            task_tables=task_tables,
            parameters=parameters,
            publication=publication,
        )

    def recorded(self, *, lean: bool) -> Iterator[Tables]:
        size = trials_per_slice(self.trials, sum(each.episodes for each in self.groups))
        start, end = (self.groups[0].first, max(each.last for each in self.groups)) if self.groups else (0, 0)
        columns = [each for each in EPISODES if not lean or is_measured(each.name)]
        for first in range(start, end + 1, size):
            ids = range(first, min(first + size, end + 1))
            trials = self._read("click_trials", TRIALS, ids)
            if len(trials) or not self.trials:  # other kinds of session may have taken all these ids
                events = self._read("events", TRIALS, ids)
                trials = trials.merge(events, how="left").fillna(
                    {"reloads": 0, "offline_s": 0, "hidden_s": 0}
                )
                yield self._interpreted(trials), self._read("episodes", columns, ids)

    def _interpreted(self, trials: pd.DataFrame) -> pd.DataFrame:
        set_of = {version: info.name for info in self.sets.values() for version in info.versions}
        set_version = trials["set_id"].map({key: version_of(each) for key, each in self.versions.items()})
        trials = self.designs.with_levels(trials, "condition").assign(
            set=set_version.map(set_of),
            set_version=set_version,
            protocol=trials["rules"].map(self.protocols),
            design=trials["batch"].map(self.designs.numbers),
        )
        trials["sure"] = _sure(trials, self.numbered_rules)
        describes = any(each.response == "description" for each in self.numbered_rules.values())
        return self._redacted(trials, "description", wanted=self.free_text and describes)

    def _redacted(self, table: pd.DataFrame, typed: str, *, wanted: bool) -> pd.DataFrame:
        """`typed` is the column of participants' own words."""
        table = table if wanted else table.drop(columns=typed)
        names = table.columns.intersection(["excluded_reason", typed])
        return table.assign(
            **{n: table[n].astype(object).map(self.redact, na_action="ignore") for n in names}
        )

    def _left_out(self, has_task_tables: bool) -> list[str]:
        by_kind, counts = trials_by_kind(self.tx), count(self.tx, self.kind)
        withheld = 0 if self.free_text else sum(each.descriptions for each in self.groups)
        without_clicks = 0 if has_task_tables else by_kind.get(self.kind, 0) - self.trials
        numbers = {
            "Descriptions left out as free text (`export --free-text` includes them)": withheld,
            "Sessions left out because the person withdrew or asked to be forgotten": counts.gone,
            "Provisional sessions, not usable until the recruiter confirms them": counts.provisional,
            "Usable trials of retired stimuli, included and marked": counts.usable_on_retired,
            "Trials of a task without clicks, not included": without_clicks,
        } | {
            f"Trials of {other} sessions in the study, not included": n
            for other, n in by_kind.items()
            if other != self.kind
        }
        return [f"{what}: {n:,}." for what, n in numbers.items() if n]

    def _read(self, name: Table, columns: Sequence[Column], ids: range = range(1)) -> pd.DataFrame:
        """Rows go to Arrow a chunk at a time, so that few ever exist as Python objects.

        `ids` are of trials, and do not narrow the sessions.
        """
        types = {column.name: column.type for column in (*_STORED, *columns)}
        fields = tuple(field for field in column_names(name) if field in types)
        record = pa.struct([(field, _ARROW.get(types[field], pa.int64())) for field in fields])
        chunks = (
            rows
            for first in ids[::TRIALS_PER_QUERY]
            for rows in chunks_of(
                self.tx,
                name,
                fields,
                CHUNK_ROWS,
                kind=self.kind,
                first=first,
                last=min(first + TRIALS_PER_QUERY - 1, ids[-1]),
            )
        )
        batches = [pa.RecordBatch.from_struct_array(pa.array(rows, record)) for rows in chunks]
        table: pd.DataFrame = pa.Table.from_batches(batches, pa.schema(record)).to_pandas(
            strings_to_categorical=True, use_threads=False
        )
        # Clocks give no more than microseconds, and further digits would not survive a spreadsheet.
        return table.assign(**{field: np.round(table[field], 6) for field in fields if field.endswith("_s")})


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


def _flags(tx: Transaction, kind: str) -> pd.DataFrame:
    table = pd.DataFrame(flags_of_kind(tx, kind), columns=["session", "flags", "flag_explanations"])
    return table.astype({"session": "int64"}).groupby("session").agg("|".join)
