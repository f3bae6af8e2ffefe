"""What the analysis knows about a source's stimulus sets."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet

# What Windows refuses in a name, and what would lead out of a folder.
_UNSAFE = re.compile(r'[<>:"\\|?*\x00-\x1f]|(?<![^/])(/|\.+(?![^/]))')
_SUFFIXES = {"jpg": (".jpg", ".jpeg"), "png": (".png",)}


@dataclass(frozen=True, eq=False)
class SetInfo:
    """A stimulus set, with its pixels if they are at hand."""

    name: str
    classes: tuple[str, ...]
    rows: int
    cols: int
    class_means: NDArray[np.float32] | None = field(default=None, repr=False)
    versions: Mapping[str, StimulusSet] = field(default_factory=dict, repr=False)  # oldest first
    missing_images: str = ""  # how to get them, if there are no versions
    retired: frozenset[str] = frozenset()  # the stimuli that the study no longer gives out
    cell_px: int = 10
    is_picture: bool = False  # full-size pictures, each with a size of its own; `rows` and `cols` are then 0

    @classmethod
    def of(cls, stimulus_set: StimulusSet) -> "SetInfo":
        board = stimulus_set.board
        versions = {version_of(stimulus_set): stimulus_set}
        if board.is_picture:
            return cls(board.name, board.classes, 0, 0, None, versions, cell_px=1, is_picture=True)
        return cls(
            board.name,
            board.classes,
            board.rows,
            board.cols,
            board.class_means,
            versions,
            cell_px=board.cell_px,
        )

    @property
    def stimulus_set(self) -> StimulusSet | None:
        """The newest version."""
        return next(reversed(list(self.versions.values())), None)

    def item(self, stimulus: str) -> Item | None:
        found = [each.by_name[stimulus] for each in self.versions.values() if stimulus in each.by_name]
        return found[-1] if found else None

    def same_task(self, other: "SetInfo") -> bool:
        return (self.classes, self.rows, self.cols) == (other.classes, other.rows, other.cols)


def centre_px(cell: Any, cell_px: Any) -> Any:
    """Of a row or a column, or of an array of them."""
    return cell * cell_px + cell_px // 2


def version_of(stimulus_set: StimulusSet) -> str:
    # The letter keeps a spreadsheet from reading a hash such as 12e345 as a number.
    return f"v{stimulus_set.content_hash[:12]}"


def image_names(sets: Mapping[str, SetInfo]) -> dict[tuple[str, str], str]:
    """By set and stimulus, a name that no other image has, and that any system takes as a relative path.

    It is the stimulus's own wherever that will do.
    """
    items = {
        (info.name, item.name): (item, info.is_picture)
        for info in sets.values()
        for version in info.versions.values()
        for item in version.items
    }
    uses = Counter(name for (_, name), (item, _) in items.items() if item.role != "practice")
    is_shared = max(uses.values(), default=0) > 1
    names, taken = {}, set()
    for (set_name, name), (item, is_picture) in items.items():
        path = _UNSAFE.sub("-", f"{set_name}/{name}" if is_shared else name)
        if is_picture and not path.lower().endswith(_SUFFIXES[item.picture.suffix]):
            path += f".{item.picture.suffix}"
        while path.casefold() in taken:
            path = f"_{path}"
        taken.add(path.casefold())
        names[set_name, name] = path
    return names


def gather(versions: Iterable[StimulusSet]) -> dict[str, SetInfo]:
    """Joins the versions of each set, unless they differ in classes, size or what a stimulus name means."""
    sets: dict[str, SetInfo] = {}
    for version in versions:
        new = SetInfo.of(version)
        earlier = [known for known in sets.values() if _continues(known, version)]
        if earlier:
            new = replace(new, name=earlier[0].name, versions={**earlier[0].versions, **new.versions})
        elif new.name in sets:
            new = replace(new, name=f"{new.name}-{version_of(version)}")
        sets[new.name] = new
    return sets


def _continues(known: SetInfo, version: StimulusSet) -> bool:
    return known.same_task(SetInfo.of(version)) and all(
        earlier.name == version.name
        and all(earlier.by_name.get(item.name, item).digest == item.digest for item in version.items)
        for earlier in known.versions.values()
    )
