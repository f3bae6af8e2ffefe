"""Stimuli as picture files, at the size at which they were shown, and the maps of the clicks on them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image

from attention_mnist.analysis.columns import MAPS
from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.pictures.points import points_of
from attention_mnist.analysis.sets import SetInfo, image_names
from attention_mnist.analysis.slices import Say
from attention_mnist.core.wording import counted

PICTURES = "pictures"


def file_stem(name: str) -> str:
    """The part of any name that is safe in a file's name on every system."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60].strip("-")


def save_stimuli(data: Dataset, stimuli: pd.DataFrame, folder: Path) -> list[str | None]:
    """Each row's file, relative to `folder`. A full-size picture is copied byte for byte."""
    names = image_names(data.sets)
    files = []
    for number, (set_name, name) in enumerate(zip(stimuli["set"], stimuli["stimulus"], strict=True), start=1):
        info = data.sets[set_name]
        if info.is_picture and (item := info.item(name)):
            file: str | None = f"{PICTURES}/{names[set_name, name]}"
            _new_file(folder / PICTURES / names[set_name, name]).write_bytes(item.picture.content())
        else:
            file = save_stimulus(info, name, f"stimuli/{number:04d}-{file_stem(name)}.png", folder)
        files.append(file)
    return files


def save_stimulus(info: SetInfo, stimulus: str, file: str, folder: Path) -> str | None:
    """Returns `file`, which is relative to `folder`, or None if the pixels are not at hand."""
    if (item := info.item(stimulus)) is None:
        return None
    size = (info.cols * info.cell_px, info.rows * info.cell_px)
    picture = PIL.Image.fromarray(item.image).resize(size, PIL.Image.Resampling.NEAREST)
    picture.save(_new_file(folder / file), quality=100, compress_level=1)
    return file


def save_maps(data: Dataset, folder: Path, say: Say) -> pd.DataFrame:
    """A map for each picture and condition, made and written one at a time. Returns their table."""
    names, rows = image_names(data.sets), []
    parts = [part for part in data.parts() if not part.has_cell_measures]
    conditions = list(dict.fromkeys((part.condition, *part.numbered_rules) for part in parts))
    for part in parts:
        (protocol,) = part.numbered_rules
        place = conditions.index((part.condition, protocol)) + 1
        inside = (
            f"{place}-{file_stem(part.condition) or f'protocol{protocol}'}/"
            if part.condition or len(conditions) > 1
            else ""
        )
        for stimulus, viewed in points_of(part).viewed.items():
            image = names.get((part.set.name, stimulus)) or file_stem(stimulus)
            file, heat = f"maps/{inside}{image}.png", viewed.map()
            grey = np.rint(heat * (255 / (peak := heat.max()))).astype(np.uint8)
            PIL.Image.fromarray(grey).save(_new_file(folder / file), compress_level=1)
            counts = (viewed.viewers, len(viewed.pixels), viewed.sigma(None), peak)
            rows.append((image, file, part.set.name, part.condition or None, protocol, *counts))
            say(counted(len(rows), "map"))
    table = pd.DataFrame(rows, columns=[column.name for column in MAPS])
    return table.astype({"condition": data.trials["condition"].dtype})


def _new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
