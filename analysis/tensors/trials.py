"""A torch Dataset with one item for each trial."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray

from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.pictures.maps import Size, default_sigma_px, picture_map
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.analysis.tensors.splits import part_of_each
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture import Picture


class TrialDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """The trials of a study, an export, a published file or a loaded `Dataset`.

    Every item is padded to the longest trial and the largest image, so a plain DataLoader can batch them.
    `usable_only=False` adds the trials that are not usable.
    `map_of="stimulus"` pools the map over this dataset's trials of the same image and condition.
    `sigma_px` is the spread of a click in the map, by default that of `analyze`.
    `kind` and `data` are those of `load`. The pictures' files are held in memory, still compressed.
    """

    def __init__(
        self,
        source: str | Path | Dataset,
        *,
        usable_only: bool = True,
        map_of: Literal["trial", "stimulus"] = "trial",
        sigma_px: float | None = None,
        kind: str | None = None,
        data: str | Path | None = None,
    ) -> None:
        _require_one_of("map_of", map_of, ("trial", "stimulus"))
        if sigma_px is not None and not 0 < sigma_px < np.inf:
            raise UserError(f"sigma_px is {sigma_px}. Give a number of pixels above 0.")
        loaded = source if isinstance(source, Dataset) else load(source, kind=kind, data=data, flags=False)
        chosen = _with_trials(loaded, usable_only)
        self.name, self.kind, self.trials = chosen.name, chosen.kind, chosen.trials
        self._map_of, self._sigma_px = map_of, sigma_px
        sets = {name: chosen.sets[name] for name in self.trials["set"].unique()}
        self.classes = tuple(dict.fromkeys(name for info in sets.values() for name in info.classes))
        self._cell_px = {name: info.cell_px for name, info in sets.items()}
        shown = self.trials[["set", "stimulus"]].drop_duplicates().to_numpy()
        self._pictures = {(name, stimulus): _picture(sets[name], stimulus) for name, stimulus in shown}
        self._image_shape = (
            3 if any(info.is_picture for info in sets.values()) else 1,
            max(each.height_px for each in self._pictures.values()),
            max(each.width_px for each in self._pictures.values()),
        )
        self._steps = self._padded_steps(chosen)
        self._index()

    def __len__(self) -> int:
        return len(self.trials)

    def __getitem__(self, index: int) -> dict[str, Any]:
        facts = self._facts[index]
        picture = self._pictures[facts["set"], facts["stimulus"]]
        rows, cols = picture.height_px, picture.width_px
        image, heat = np.zeros(self._image_shape, np.float32), np.zeros(self._image_shape[1:], np.float32)
        image[:, :rows, :cols] = picture.pixels.transpose(2, 0, 1)[: len(image)] / np.float32(255)
        heat[:rows, :cols] = self._map(index, Size(cols, rows), self._cell_px[facts["set"]])
        return {
            **facts,
            "image": torch.from_numpy(image),
            "size": torch.tensor([rows, cols]),
            "map": torch.from_numpy(heat),
            **{name: torch.tensor(values[index]) for name, values in self._steps.items()},
        }

    def __repr__(self) -> str:
        return f"<TrialDataset {self.name!r}: {len(self):,} {self.kind} trials>"

    def split(
        self, by: Literal["stimulus", "participant"], shares: Sequence[float] = (0.8, 0.2), *, seed: int = 0
    ) -> tuple[Self, ...]:
        """One dataset for each share of the images or of the people. None of those is in two."""
        _require_one_of("by", by, ("stimulus", "participant"))
        if by == "stimulus":  # by content, so that a picture's copy under another name stays with it
            groups = [self._pictures[each["set"], each["stimulus"]].digest for each in self._facts]
            classes = [str(each["label"]) for each in self._facts]
        else:
            groups, classes = [each["participant"] for each in self._facts], [""] * len(self)
        if not all(groups):
            raise UserError(f'{self.name} does not say who did its trials. Use split("stimulus") instead.')
        parts = part_of_each(groups, classes, shares, seed, "image" if by == "stimulus" else by)
        return tuple(self._select(parts == number) for number in range(len(shares)))

    def _select(self, keep: NDArray[np.bool_]) -> Self:
        part = copy.copy(self)
        part.trials = self.trials[keep].reset_index(drop=True)
        part._steps = {name: values[keep] for name, values in self._steps.items()}
        part._index()
        return part

    def _index(self) -> None:
        """What an item needs of `trials`, which would be slow to look up there."""
        texts = self.trials[["set", "stimulus", "participant", "condition", "kind"]].astype(object)
        number_of = {name: number for number, name in enumerate(self.classes)}
        facts = texts.where(texts.notna(), "").assign(
            label=[number_of.get(name, -1) for name in self.trials["label"]],
            **{name: self.trials[name] for name in ("trial", "usable")},
        )
        self._facts: list[dict[Any, Any]] = facts.to_dict("records")
        keys = ["trial"] if self._map_of == "trial" else ["set", "stimulus", "condition", "protocol"]
        self._pool = self.trials.groupby(keys, observed=True, dropna=False).ngroup().to_numpy()

    def _padded_steps(self, data: Dataset) -> dict[str, NDArray[Any]]:
        """Each is trial × episode, but for `length`."""
        episodes, trial = data.episodes, data.trial_positions()
        length = np.bincount(trial, minlength=len(data.trials))
        chosen = [text.split(CLASS_SEPARATOR) for text in episodes["classes"].cat.categories] + [[]]
        choices = np.array([[name in each for name in self.classes] for each in chosen], dtype=np.bool_)

        def padded(values: NDArray[Any], fill: float) -> NDArray[Any]:
            table = np.full((len(length), length.max(), *values.shape[1:]), fill, values.dtype)
            table[trial, episodes["episode"].to_numpy() - 1] = values
            return table

        return {
            "length": length,
            "clicks": padded(episodes[["row", "col"]].to_numpy(np.int64), -1),
            "fixed": padded(episodes["fixed"].to_numpy(np.bool_), False),
            "choices": padded(choices[episodes["classes"].cat.codes.to_numpy()], False),
            "time_s": padded(data.scanpaths()["time_s"].to_numpy(np.float32), np.nan),
        }

    def _map(self, index: int, size: Size, cell_px: int) -> NDArray[np.float64]:
        pooled = self._pool == self._pool[index]
        clicks = self._steps["clicks"][pooled]
        rows, cols = clicks[(clicks[..., 0] >= 0) & ~self._steps["fixed"][pooled]].T
        sigma_px = self._sigma_px or default_sigma_px(Size(size.width_px * cell_px, size.height_px * cell_px))
        heat = picture_map(cols, rows, **size._asdict(), sigma_px=sigma_px / cell_px)
        return heat / heat.sum() if len(rows) else heat


def _require_one_of(name: str, value: str, allowed: tuple[str, str]) -> None:
    if value not in allowed:
        raise UserError(f"{name} is {value!r}. Give {allowed[0]!r} or {allowed[1]!r}.")


def _with_trials(data: Dataset, usable_only: bool) -> Dataset:
    if data.trials.empty:
        instead = " An exam's answers are in load(...).task_tables." if data.task_tables else ""
        raise UserError(f"{data.name} has no trials with clicks.{instead}")
    if usable_only and not data.trials["usable"].any():
        raise UserError(f"{data.name} has no usable trials. Pass usable_only=False to take the others.")
    return data.usable() if usable_only else data


def _picture(info: SetInfo, stimulus: str) -> Picture:
    """With its file's bytes in memory, since a DataLoader's workers cannot be handed a file or a database."""
    if (item := info.item(stimulus)) is None:
        raise UserError(f"The image {stimulus} of {info.name} is not at hand. {info.missing_images}".strip())
    return replace(item.picture, content=partial(bytes, item.picture.content()))
