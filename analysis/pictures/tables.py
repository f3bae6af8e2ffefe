"""Lays a table of points on its pictures, and says what had to be left out."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from attention_mnist.analysis.dataset import KIND_NOTES
from attention_mnist.analysis.pictures.maps import pixels_of
from attention_mnist.analysis.pictures.names import match_names
from attention_mnist.analysis.pictures.points import Picture, Points, by_picture
from attention_mnist.analysis.pictures.table_file import COORDINATES, read_points
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import some_of
from attention_mnist.core.wording import counted

_CHECK_SIZE = "Check that x and y are in the picture's own pixels, from its top left corner."


def load_table(path: Path, title: str, pictures: Mapping[str, Picture], whose: str) -> list[Points]:
    """One for each value of the column `condition`. `whose` says where the pictures are from."""
    table, notes = read_points(path), list[str]()
    kinds = sorted(KIND_NOTES.keys() & set(table.get("kind", ())))
    notes += [KIND_NOTES[kind] for kind in kinds]
    table = _with_coordinates(path, table, notes)
    table = _with_pictures(path, table, pictures, whose, notes)
    table = _on_pictures(path, table, pictures, notes)
    if "viewer" not in table:
        notes.append("It has no column viewer, so there is no curve against the number of viewers.")
    name = f"{title} ({', '.join(kinds)})" if kinds else title
    groups = list(table.groupby("condition", observed=True)) if "condition" in table else [("", table)]
    return [
        Points(
            f"{name}, {condition}" if len(groups) > 1 else name,
            kinds[0] if kinds else "table",
            by_picture(
                list(rows["image"].cat.categories),
                rows["image"].cat.codes.to_numpy(),
                pixels_of(rows["x_px"], rows["y_px"]),
                pd.factorize(rows.get("viewer", np.zeros(len(rows))))[0],
                pictures,
            ),
            pictures,
            str(condition),
            has_viewers="viewer" in table,
            notes=tuple(f"{title}: {note}" for note in notes),
        )
        for condition, rows in groups
    ]


def _with_coordinates(path: Path, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    placed = table[list(COORDINATES)].notna().all(axis=1)
    if lacking := int((~placed & (table["image"] != "")).sum()):
        notes.append(f"Left out {counted(lacking, 'row')} without x or y.")
    table = table[placed]
    if "usable" in table and (unusable := table["usable"].str.lower().isin(["0", "false"])).any():
        notes.append(f"Left out {counted(int(unusable.sum()), 'row')} marked as not usable.")
        table = table[~unusable]
    if table.empty:
        raise UserError(f"{path} has no usable row with both x and y.")
    for name in ("image", "viewer"):
        if name in table and (empty := table[name] == "").any():
            raise UserError(f"{path}, line {empty.idxmax()}: {name} is empty. Fill it in, or remove the row.")
    return table


def _with_pictures(
    path: Path, table: pd.DataFrame, pictures: Mapping[str, Picture], whose: str, notes: list[str]
) -> pd.DataFrame:
    names = sorted(table["image"].unique())
    found = match_names(names, pictures, str(path))
    if not found:
        raise UserError(
            f"No picture that {path} names ({some_of(names, 2)}) is in {whose} "
            f"({some_of(list(pictures), 2)}). Give their folder with --images."
        )
    known = table["image"].isin(found)
    if unknown := [name for name in names if name not in found]:
        notes.append(
            f"Left out {counted(int((~known).sum()), 'point')} on {counted(len(unknown), 'picture')} "
            f"not in {whose}: {some_of(unknown)}."
        )
    return table[known].assign(image=table["image"][known].astype(object).map(found).astype("category"))


def _on_pictures(
    path: Path, table: pd.DataFrame, pictures: Mapping[str, Picture], notes: list[str]
) -> pd.DataFrame:
    image, places = table["image"].cat, table[list(COORDINATES)].to_numpy()
    sizes = np.array([pictures[name].size for name in image.categories])[image.codes]
    if np.mean((np.abs(places) <= 1).all(axis=1)) > 0.5 and np.any(places % 1):
        raise UserError(f"{path} seems to give x and y as shares, from 0 to 1. Multiply them into pixels.")
    shares = places / sizes
    off: NDArray[np.bool_] = ~((shares >= 0) & (shares < 1)).all(axis=1)
    if off.mean() > 0.5:
        row = int(off.argmax())
        raise UserError(
            f"{path}: {off.mean():.0%} of the points are off their pictures, as on line {table.index[row]}: "
            f"x {places[row, 0]:g}, y {places[row, 1]:g} on {sizes[row, 0]}×{sizes[row, 1]}. {_CHECK_SIZE}"
        )
    notes += _doubts(off, shares[~off])
    return table.loc[~off]


def _doubts(off: np.ndarray, shares: np.ndarray) -> Iterator[str]:
    if off.any():
        advice = f" That is {off.mean():.0%} of them. {_CHECK_SIZE}" * bool(off.mean() > 0.05)
        yield f"Left out {counted(int(off.sum()), 'point')} off the picture.{advice}"
    elif len(shares) >= 500 and shares.max() < 0.85:
        yield f"No point is beyond {shares.max():.0%} of its picture's width or height. {_CHECK_SIZE}"
