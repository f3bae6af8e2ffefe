"""The layout of the published data: Data/NAME.json and Stimuli/NAME/NN_INDEX.jpeg."""

import json
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.columns import CLASS_SEPARATOR, Column
from attention_mnist.analysis.dataset import SHORT_TRIALS_NOTE, Dataset
from attention_mnist.analysis.exports.contents import SCANPATHS_FILE
from attention_mnist.analysis.exports.images import file_stem, save_stimulus
from attention_mnist.analysis.exports.manifest import DataFile
from attention_mnist.analysis.exports.tables import TableWriter
from attention_mnist.analysis.slices import Say, narrowed
from attention_mnist.analysis.sources.published import CHOICE_SEPARATOR, KEYS
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.published import STIMULUS_NAME
from attention_mnist.core.task import Rules

NAMES_FILE = "stimulus_names.csv"
NAME_COLUMNS = (
    Column("set", "text", "The stimulus set.", "essential"),
    Column("published_name", "text", "The value of Stimuli in the JSON file.", "essential"),
    Column("stimulus", "text", "The image's name in its set, which says where it came from.", "essential"),
    Column("label", "text", "The true class. Letter case matters."),
    Column("source", "text", "The data set or folder that the image came from."),
    Column("image", "text", "The image's file in the export. Empty if the source has no pixels."),
    Column("retired", "flag", "1 if the stimulus has been retired or taken out of its set.", "derived"),
)
_RECORDED = {"trial", "session", "set", "protocol", "condition", "stimulus", "label", "episodes_done"}
_RECORDED |= {"row", "col", "duration_s", "classes", *KEYS}
_SEEN_RULES = ("patch_cells", "aperture", "glimpses", "background", "ending", "limit")
_SHORT_RECORDS_NOTE = (
    "A shorter trial has fewer Glimpse entries, which code written for the published files may not expect. "
    "`analyze` reads such a JSON file only inside its export."
)

_Part = tuple[str, str, int]  # set, condition and protocol


def limits_of_format(data: Dataset) -> list[str]:
    """Notes on what the JSON files leave unsaid."""
    all_rules = data.numbered_rules.values()
    unusual = [
        each.name
        for each in fields(Rules)
        if each.name in _SEEN_RULES and any(getattr(rules, each.name) != each.default for rules in all_rules)
    ]
    notes = [_SHORT_RECORDS_NOTE] if SHORT_TRIALS_NOTE in data.notes else []
    if data.factors:
        notes.append(
            "Each condition has a JSON file of its own. With usable trials only, they hide differences in "
            "accuracy and bias the other contrasts. Use --format csv to compare conditions."
        )
    if unusual:
        notes.append(f"The JSON files cannot say that these rules are not the paper's: {', '.join(unusual)}.")
    if any(rules.confidence_levels for rules in all_rules):
        notes.append("The JSON files have no place for ratings of confidence. Use --format csv for those.")
    return notes


class AuthorsFiles(TableWriter):
    """One file for each set, condition and version of the rules, with the usable trials.

    The names of the files and the stimuli depend on all the trials, so the slices wait on disk until then.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._slices = folder, 0
        self._waiting = self.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115

    def add_slice(self, piece: Dataset) -> None:
        _check(piece)
        usable = piece.usable()
        self.append(usable.scanpaths(), self._folder / SCANPATHS_FILE)
        pickle.dump([narrowed(table, _RECORDED) for table in (usable.trials, usable.episodes)], self._waiting)
        self._slices += 1

    def finish(self, data: Dataset, say: Say) -> list[DataFile]:
        if not data.trials["usable"].any():
            raise UserError(
                f"{data.name} has no usable {data.kind} trials, and the authors' format holds no others. "
                "Use --format csv."
            )
        data = replace(data, sessions=data.sessions.iloc[:0])  # which each part would copy
        files, names = self._name_all(data.usable())
        (self._folder / "Data").mkdir()
        self._waiting.seek(0)
        records, glimpses, total = Counter[_Part](), Counter[_Part](), sum(f.records for f in files.values())
        for _ in range(self._slices):
            say(f"{records.total():,} of {total:,} records")
            trials, episodes = pickle.load(self._waiting)
            for part in replace(data, trials=trials, episodes=episodes).parts():
                key = _key(part)
                with (self._folder / files[key].file).open("a", encoding="utf-8") as out:
                    out.write(", " if records[key] else "[")
                    out.write(", ".join(_records(part, names[part.set.name])))
                    records[key] += len(part.trials)
                    out.write("]" * (records[key] == files[key].records))
                glimpses[key] += len(part.episodes)
        return [
            each._replace(glimpses=glimpses[key])
            if glimpses[key] < each.records * data.numbered_rules[each.protocol].episodes
            else each
            for key, each in files.items()
        ]

    def _name_all(self, usable: Dataset) -> tuple[dict[_Part, DataFile], dict[str, dict[str, str]]]:
        """The files, and by set the published name of each stimulus, which it also saves."""
        files, names, listed = {}, {}, []
        for number, set_name in enumerate(
            usable.trials["set"].cat.remove_unused_categories().cat.categories, 1
        ):
            of_set, known = usable.only(set_name), paper.SETS.get(set_name)
            stem = Path(known.file).stem if known else f"set{number}_{file_stem(set_name)}"
            stimuli = _name_stimuli(of_set)
            names[set_name] = dict(zip(stimuli["stimulus"], stimuli["published_name"], strict=True))
            saved = [
                save_stimulus(of_set.set, own, f"Stimuli/{stem.upper()}/{name}.jpeg", self._folder)
                for own, name in zip(stimuli["stimulus"], stimuli["published_name"], strict=True)
            ]
            pixels = of_set.set.stimulus_set
            listed.append(
                stimuli.assign(source=pixels.provenance.source if pixels else None, image=np.array(saved))
            )
            for index, part in enumerate(of_set.parts()):
                (protocol,) = part.numbered_rules
                file = f"Data/{stem}_protocol{protocol}.json" if index else f"Data/{stem}.json"
                if part.condition:
                    file = f"Data/{stem}_{index + 1}_{file_stem(part.condition)}.json"
                files[_key(part)] = DataFile(
                    file, set_name, protocol, len(part.trials), None, part.levels or None
                )
        self.append(pd.concat(listed)[[column.name for column in NAME_COLUMNS]], self._folder / NAMES_FILE)
        return files, names


def _key(part: Dataset) -> _Part:
    return part.set.name, part.condition, next(iter(part.numbered_rules))


def _check(data: Dataset) -> None:
    if data.task_tables or data.has_picture_maps:
        raise UserError(
            "The authors' format holds only clicks on a grid of cells, each with a choice of classes, "
            f"and {data.name} has other trials. Use --format csv."
        )
    for name in (name for info in data.sets.values() for name in info.classes if CHOICE_SEPARATOR in name):
        raise UserError(
            f"The authors' format joins classes with _, so it cannot hold {name!r}. Use --format csv."
        )


def _name_stimuli(of_set: Dataset) -> pd.DataFrame:
    """NN is a stimulus's place in its class. INDEX counts into MNIST like the authors', or just counts."""
    stimuli = of_set.stimuli()
    names = stimuli["stimulus"].tolist()
    if not all(map(STIMULUS_NAME.fullmatch, names)):
        in_mnist = all(re.fullmatch("mnist-[0-9]+", name) for name in names)
        places: Counter[str] = Counter()
        for index, label in enumerate(stimuli["label"]):
            places[label] += 1
            names[index] = (
                f"{places[label]:02d}_{names[index].removeprefix('mnist-') if in_mnist else index + 1}"
            )
    return stimuli.assign(published_name=names)


def _records(part: Dataset, names: Mapping[str, str]) -> Iterator[str]:
    """The text that json.dumps would give, without a dictionary for each of a million episodes."""
    glimpse = "{" + ", ".join(f'"{key}": %s' for key in KEYS.values()) + "}"
    glimpses = [f'"Glimpse_{number}": {glimpse}' for number in range(1, part.rules.episodes + 1)]
    lengths = part.trials["episodes_done"].to_numpy(np.int64)
    record_of = {
        length: '{"Stimuli": %s, "Label": %s, "Data": {' + ", ".join(glimpses[:length]) + "}}"
        for length in np.unique(lengths)
    }
    heads = np.column_stack(
        [_quoted(part.trials["stimulus"], names.__getitem__), _quoted(part.trials["label"])]
    ).tolist()
    steps = np.column_stack(_raw_values(part.episodes)).ravel()
    for index, end in enumerate(np.cumsum(lengths * len(KEYS)).tolist()):
        values = steps[end - lengths[index] * len(KEYS) : end].tolist()
        yield record_of[lengths[index]] % (*heads[index], *values)


def _raw_values(episodes: pd.DataFrame) -> list[np.ndarray]:
    if all(name in episodes for name in KEYS):
        return [_quoted(episodes[name]) for name in KEYS]
    return [
        *(_quoted(episodes[name]) for name in ("row", "col", "duration_s")),
        _quoted(episodes["classes"], lambda text: text.replace(CLASS_SEPARATOR, CHOICE_SEPARATOR)),
    ]


def _quoted(column: "pd.Series", spell: Callable[[str], str] = str) -> np.ndarray:
    """Each value as a JSON string, empty where it is unknown."""
    codes, distinct = pd.factorize(column)
    texts = [*(json.dumps(spell(str(value))) for value in distinct.tolist()), '""']
    return np.asarray(np.array(texts, dtype=object)[codes])
