"""An export, read back."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from attention_mnist.analysis.columns import EPISODES, TRIALS, Asked, Column
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.exams.columns import TASK_TABLES
from attention_mnist.analysis.exports.authors_format import NAME_COLUMNS, NAMES_FILE
from attention_mnist.analysis.exports.manifest import FORMAT_VERSIONS, MANIFEST, DataFile, Fingerprints
from attention_mnist.analysis.exports.tables import read_table
from attention_mnist.analysis.factors import Factor, session_columns, with_factors
from attention_mnist.analysis.publication import Publication
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.analysis.slices import Say, Tables, cut, filled, is_measured
from attention_mnist.analysis.sources.exported_sets import read_sets
from attention_mnist.analysis.sources.manifest import Manifest
from attention_mnist.analysis.sources.published import interpret, read_records
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted


@dataclass(frozen=True)
class _Export:
    folder: Path
    name: str
    kind: str
    format: str
    sets: dict[str, SetInfo]
    numbered_rules: dict[int, Rules]
    notes: list[str]
    credits: list[str]
    rows: dict[str, int]
    fingerprints: dict[str, dict[str, str]]
    data_files: list[DataFile]
    questions: list[Asked]
    factors: list[Factor]
    task_tables: list[str]
    parameters: dict[str, str]
    publication: Publication

    def slices(
        self, tables: Tables, say: Say, sessions: pd.DataFrame | None = None, **task_tables: pd.DataFrame
    ) -> Iterator[Dataset]:
        empty = Dataset.build(
            str(self.folder),  # for errors
            self.kind,
            sessions=sessions,
            sets=self.sets,
            numbered_rules=self.numbered_rules,
            notes=self.notes,
            credits=self.credits,
            questions=self.questions,
            factors=self.factors,
            task_tables=task_tables,
            parameters=self.parameters,
            publication=self.publication,
        )
        timed = bool(tables[1]["duration_s"].notna().any())
        slices = filled(empty, cut(*tables), len(tables[0]), say, timed=timed)
        return (replace(each, name=self.name) for each in slices)

    def miscount(self, file: str, found: int) -> str:
        if found == self.rows.get(file):
            return ""
        exported = counted(self.rows.get(file, 0), "was", "were")
        return f"{self.folder / file} has {counted(found, 'record')}, but {exported} exported."


def export_slices(folder: Path, given: Path, kind: str | None, *, lean: bool, say: Say) -> Iterator[Dataset]:
    """The whole export, or just one of its JSON files if `given` is that file."""
    export = _read_manifest(folder)
    if kind not in (None, export.kind) and export.kind not in ("published", "model"):
        raise UserError(f"{folder} holds {export.kind} data only, not {kind}. Leave out --kind.")
    if export.format == "attentionmnist":
        return _from_json(export, given, say)
    return _from_tables(export, say, lean=lean)


def _from_tables(export: _Export, say: Say, *, lean: bool) -> Iterator[Dataset]:
    # Read although it is derived, so that a trial which lost its last episodes is named, not taken as short.
    trials = [each._replace(role="recorded") if each.name == "episodes_done" else each for each in TRIALS]
    layout: dict[str, Sequence[Column]] = {
        "trials": with_factors(trials, export.factors),
        "episodes": [each for each in EPISODES if not lean or is_measured(each.name)],
        "sessions": session_columns([], export.factors, export.parameters),
        **{name: TASK_TABLES[name] for name in export.task_tables},
    }
    files = {name: f"{name}.{export.format}" for name in layout}
    tables = {name: read_table(export.folder / files[name], layout[name]) for name in layout}
    miscounts = " ".join(filter(None, (export.miscount(files[name], len(tables[name])) for name in layout)))
    found = Fingerprints()
    try:
        for piece in export.slices((tables.pop("trials"), tables.pop("episodes")), say, **tables):
            found.add(piece)
            yield piece
    except UserError as error:
        raise UserError(f"{error} {miscounts}".strip()) from error
    if miscounts:
        raise UserError(
            f"{miscounts} Export again; to leave trials out, exclude their session in the dashboard."
        )
    for table, column in found.changed(export.fingerprints):
        raise UserError(
            f"{export.folder / files[table]}: the values of {column} are not those exported. "
            "A spreadsheet or R may have rounded them, misread the decimal point, read names as numbers "
            "or sorted one column alone. Export again."
        )


def _from_json(export: _Export, given: Path, say: Say) -> Iterator[Dataset]:
    files = export.data_files
    if given.is_file() and given.name != MANIFEST and given.suffix == ".json":
        files = [each for each in files if Path(each.file).name == given.name]
        if not files:
            raise UserError(
                f"{given} is not listed in {export.folder / MANIFEST}. Move it out of the export."
            )
    listed = read_table(export.folder / NAMES_FILE, NAME_COLUMNS)
    all_trials, all_episodes, offset = [], [], 0
    for each in files:
        path, info = export.folder / each.file, export.sets[each.set]
        if not path.is_file():
            raise UserError(f"{path} is missing from the export. Keep an export's files together.")
        most = export.numbered_rules[each.protocol].episodes
        trials, raw = read_records(path, most, may_be_short=each.glimpses is not None)
        if miscount := export.miscount(each.file, len(trials)):
            raise UserError(f"{miscount} Export again.")
        if each.glimpses not in (None, len(raw)):
            raise UserError(
                f"{path} has {len(raw):,} glimpses, but {each.glimpses:,} were exported. Export again."
            )
        episodes = interpret(path, trials, raw, info)
        names = {
            name: own
            for set_name, name, own in listed[["set", "published_name", "stimulus"]].to_numpy()
            if set_name == each.set
        }
        all_trials.append(
            trials.assign(
                trial=trials["trial"] + offset,
                stimulus=[names.get(name, name) for name in trials["stimulus"]],
                set=each.set,
                protocol=each.protocol,
                **{factor.name: (each.levels or {}).get(factor.name) for factor in export.factors},
            )
        )
        all_episodes.append(episodes.assign(trial=episodes["trial"] + offset))
        offset += len(trials)
    note = "Read from the authors' format, which holds usable trials only and does not say who did them."
    return replace(export, notes=[*export.notes, note]).slices(
        (pd.concat(all_trials), pd.concat(all_episodes)), say
    )


def _read_manifest(folder: Path) -> _Export:
    path = folder / MANIFEST
    try:
        listed = json.loads(text := read_text(path))
        if listed["format_version"] not in FORMAT_VERSIONS:
            raise UserError(f"{folder} was exported by a newer attention-mnist. Update this one.")
        manifest = Manifest.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UserError(f"{path} is damaged ({where}: {problem['msg']}). Export again.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is not an export's manifest, or is damaged ({error!r}).") from error
    fields = dict(manifest)
    fields["sets"] = read_sets(folder, manifest.sets)
    fields["numbered_rules"] = fields.pop("protocols")
    return _Export(folder, **fields)
