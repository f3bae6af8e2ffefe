"""The authors' JSON format."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd

from attention_mnist.analysis import paper
from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.publication import Publication
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import data_root, read_text
from attention_mnist.core.stimuli.datasets import CLASSES
from attention_mnist.core.stimuli.published import set_of_published
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted

# The x-coordinate is the row, despite its name.
KEYS = {
    "raw_row": "x-coordinate",
    "raw_col": "y-coordinate",
    "raw_duration": "Duration (seconds)",
    "raw_classes": "Class",
}
CHOICE_SEPARATOR = "_"
ROWS, COLS = 25, 27
MAX_FILE_BYTES = 2**30


def load_published(file: Path, data: str | Path | None = None) -> Dataset:
    trials, raw = read_records(file, Rules().episodes)
    info = _set_for(file, trials)
    episodes = interpret(file, trials, raw, info)
    info = _with_images(info, file, trials, data)
    first = episodes[episodes["episode"] == 1]
    rules = Rules(first_glimpse="fixed")
    if not ((first["row"] == rules.first_row) & (first["col"] == rules.first_col)).all():
        rules = Rules()
    is_the_papers = len(trials) == paper.SETS[info.name].responses
    notes = ["The published files hold usable trials only, and do not say who did them."]
    if not is_the_papers:
        notes = [f"{file.name} has the published format, but is not one of the authors' three files in full."]
    return Dataset.build(
        file.name,
        "published",
        trials=trials.assign(set=info.name, set_version=next(iter(info.versions), None), protocol=1),
        episodes=episodes,
        sets={info.name: info},
        numbered_rules={1: rules},
        notes=notes,
        credits=[paper.DATA_CREDIT] * is_the_papers
        + [each.provenance.credit for each in info.versions.values()],
        publication=Publication(paper.AUTHORS, citation=paper.CITATION) if is_the_papers else None,
    )


def read_records(
    file: Path, episodes: int, *, may_be_short: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials, numbered by their place in the file, and their episodes with every value as written."""
    records = _parse(file)
    allowed = [f"Glimpse_{number}" for number in range(1, episodes + 1)]
    trials, lengths = [], []
    values: dict[str, list[Any]] = {name: [] for name in KEYS}
    for number, record in enumerate(records, start=1):
        glimpses = allowed
        try:
            trials.append((number, str(record["Stimuli"]).strip(), str(record["Label"]).strip(), "complete"))
            if may_be_short:
                glimpses = allowed[: len(record["Data"]) or 1]
            steps = [record["Data"][glimpse] for glimpse in glimpses]
            for name, key in KEYS.items():
                values[name] += [step[key] for step in steps]
        except (KeyError, TypeError) as error:
            raise UserError(f"{file}: {_name(number, record)} {_lack(record, glimpses)}.") from error
        if len(record["Data"]) > episodes:
            raise UserError(f"{file}: {_name(number, record)} has more than {counted(episodes, 'glimpse')}.")
        lengths.append(len(steps))
    del records
    trial = np.repeat(np.arange(1, len(trials) + 1), lengths)
    raw = pd.DataFrame({name: _as_text(column) for name, column in values.items()}).assign(
        trial=trial, episode=np.arange(len(trial)) - np.repeat(np.cumsum(lengths) - lengths, lengths) + 1
    )
    return pd.DataFrame(trials, columns=["trial", "stimulus", "label", "status"]), raw


def interpret(file: Path, trials: pd.DataFrame, raw: pd.DataFrame, info: SetInfo) -> pd.DataFrame:
    """Adds what the raw values mean."""

    def convert(name: str, read: Callable[[str], Any], expected: str) -> np.ndarray:
        meanings, codes = [], raw[name].cat.codes.to_numpy()
        for code, text in enumerate(raw[name].cat.categories):
            try:
                meanings.append(read(text.strip()))
            except ValueError as error:
                trial, episode = raw[["trial", "episode"]].to_numpy()[np.argmax(codes == code)]
                raise UserError(
                    f"{file}: record {trial} (stimulus {trials['stimulus'][trial - 1]}), Glimpse_{episode} "
                    f"has {KEYS[name]} {text[:40]!r}. It must be {expected}."
                ) from error
        return np.asarray(np.array(meanings, dtype=object if name == "raw_classes" else None)[codes])

    def choice(text: str) -> str:
        chosen = {info.classes.index(name.strip()) for name in text.split(CHOICE_SEPARATOR)}
        return CLASS_SEPARATOR.join(info.classes[index] for index in sorted(chosen))

    return raw.assign(
        row=convert("raw_row", lambda text: _cell(text, info.rows), f"a row from 0 to {info.rows - 1}"),
        col=convert("raw_col", lambda text: _cell(text, info.cols), f"a column from 0 to {info.cols - 1}"),
        duration_s=convert("raw_duration", _seconds, "empty or a number of seconds, such as 2.5"),
        classes=convert(
            "raw_classes", choice, f"classes of {info.name} joined by _, in their own letter case"
        ),
    )


def _parse(file: Path) -> list[Any]:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{file} is over 1 GB. Use a CSV or Parquet export for this much data.")
    try:
        records = orjson.loads(read_text(file))
    except orjson.JSONDecodeError as error:
        number = max(error.doc.count('"Stimuli"', 0, error.pos), 1)
        raise UserError(
            f"{file} is cut short or is not JSON: it breaks off at record {number} ({error})."
        ) from error
    if not isinstance(records, list):
        raise UserError(f"{file} is not an AttentionMNIST file, which is a list of responses.")
    if not records:
        raise UserError(f"{file} holds no responses.")
    return records


def _as_text(values: list[Any]) -> pd.Categorical:
    text = ["" if value is None else str(value) for value in values]
    codes, distinct = pd.factorize(np.array(text, dtype=object))
    return pd.Categorical.from_codes(codes, pd.Index(distinct))


def _name(number: int, record: Any) -> str:
    named = isinstance(record, dict) and "Stimuli" in record
    return f"record {number} (stimulus {str(record['Stimuli'])[:40]})" if named else f"record {number}"


def _lack(record: Any, glimpses: list[str]) -> str:
    def absent(keys: list[str], holder: Any) -> str | None:
        return next((key for key in keys if not isinstance(holder, dict) or key not in holder), None)

    if key := absent(["Stimuli", "Label", "Data"], record) or absent(glimpses, record["Data"]):
        return f"has no {key}"
    return next(
        f"has no {key} in {glimpse}"
        for glimpse in glimpses
        if (key := absent(list(KEYS.values()), record["Data"][glimpse]))
    )


def _cell(text: str, cells: int) -> int:
    value = float(text)
    if not (value.is_integer() and 0 <= value <= cells):
        raise ValueError(text)
    return min(int(value), cells - 1)  # a few published clicks lie one past the edge


def _seconds(text: str) -> float:
    if text and not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text or "nan")


def _set_for(file: Path, trials: pd.DataFrame) -> SetInfo:
    """The set that most labels belong to. A label of another set, such as the other case, is an error."""
    labels = Counter(trials["label"])
    name = max(CLASSES, key=lambda name: sum(labels[label] for label in CLASSES[name]))
    usual = trials.groupby("stimulus")["label"].transform("first")
    for wrong, problem in (
        (
            ~trials["label"].isin(CLASSES[name]),
            f"which is not a class of {name}, the set of the other records",
        ),
        (trials["label"] != usual, "but an earlier record gives that stimulus another"),
    ):
        if wrong.any():
            number, stimulus, label, _ = trials[wrong].iloc[0]
            raise UserError(
                f"{file}: record {number} (stimulus {stimulus}) has the Label {label!r}, {problem}."
            )
    return SetInfo(name, CLASSES[name], ROWS, COLS)


def data_root_for(file: Path, data: str | Path | None = None) -> Path:
    """Where a published file's images are: `data`, else beside the file or one folder up, else the cache."""
    beside = [folder for folder in file.resolve().parents[:2] if (folder / "MNIST" / "raw").is_dir()]
    return beside[0] if beside and data is None else data_root(data)


def _with_images(info: SetInfo, file: Path, trials: pd.DataFrame, data: str | Path | None) -> SetInfo:
    root = data_root_for(file, data)
    try:
        return SetInfo.of(set_of_published(dict(zip(trials["stimulus"], trials["label"], strict=True)), root))
    except UserError as error:
        return without_images(info, str(error))


def without_images(info: SetInfo, how_to_get_them: str) -> SetInfo:
    """MNIST's class means ship with the package, so they are known even then."""
    digits = SetInfo.of(StimulusSet.load(SHIPPED_DIGITS))
    means = digits.class_means if info.name == digits.name and info.same_task(digits) else None
    return replace(info, class_means=means, missing_images=how_to_get_them)
