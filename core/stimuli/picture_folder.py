"""Builds a set of full-size pictures from a researcher's folder."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from statistics import mode

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.stimuli.folder_files import FolderFiles, ImageFile, drawn_lot
from attention_mnist.core.stimuli.folder_reading import FolderReader
from attention_mnist.core.stimuli.names import normalised, some_of
from attention_mnist.core.stimuli.picture import MAX_SIDE_PX, Picture
from attention_mnist.core.stimuli.picture_set import picture_set
from attention_mnist.core.stimuli.practice_picture import practice_item
from attention_mnist.core.stimuli.stimulus_set import RESERVES, PictureItem, Provenance, Role, StimulusSet
from attention_mnist.core.task import Size
from attention_mnist.core.wording import counted

LEAST_MAX_PX = 64
SCREEN_PX = 1920


def build_picture_set(
    files: FolderFiles,
    name: str,
    *,
    per_class: int | None,
    seed: int,
    max_px: int | None,
    practice: Collection[str],
    scratch: Path | None,
    progress: Callable[[int, int], None],
    note: Callable[[str], None],
) -> StimulusSet:
    if max_px is not None and not LEAST_MAX_PX <= max_px <= MAX_SIDE_PX:
        raise UserError(f"--max-px must be from {LEAST_MAX_PX} to {MAX_SIDE_PX}, not {max_px}.")
    roles = _roles(files, per_class, seed, {normalised(each) for each in practice})
    reader = FolderReader(len(roles), progress)

    def items() -> Iterator[PictureItem]:
        sizes: list[Size] = []  # the items would hold every picture in memory
        for file, picture in reader.each(list(roles), partial(Picture.from_file, max_px=max_px)):
            yield PictureItem(file.name, file.label, roles[file], picture)
            sizes.append(Size(rows=picture.height_px, cols=picture.width_px))
        reader.require_no_faults()
        if "practice" not in roles.values() and (drawn := practice_item(files.classes, mode(sizes))):
            yield drawn

    rule = f"Scaled down to at most {max_px:,} px a side." if max_px else "Kept at their own size."
    rule += " Picked at random." if per_class else ""
    provenance = Provenance(f"A folder of {counted(len(files.images), 'image')}", rule, seed, credit="")
    built = picture_set(name, items(), provenance, classes=files.classes, scratch=scratch)
    if large := [item.name for item in built.items if max(item.width_px, item.height_px) > SCREEN_PX]:
        note(
            f"Larger than most screens: {some_of(large, 3)}. The page shrinks such pictures, and their blur "
            f"and glimpses with them. `--max-px {SCREEN_PX}` scales them down."
        )
    if not built.with_role("practice"):
        note("The set has no picture to practise on. Choose one with `--practice CLASS/FILE`.")
    return built


def _roles(files: FolderFiles, per_class: int | None, seed: int, practice: set[str]) -> dict[ImageFile, Role]:
    """The files that go into the set. Without `per_class` they all do."""
    names = [file.name for file in files.images]
    if unknown := practice.difference(names):
        raise UserError(f"The folder has no picture {min(unknown)!r}. {suggestion(min(unknown), names[:50])}")
    groups: dict[str, list[ImageFile]] = {label: [] for label in files.classes or [""]}
    for file in files.images:
        if file.name not in practice:
            groups[file.label].append(file)
    needed = per_class or 1
    if short := [
        f"{label or 'the folder'} has {len(each)}" for label, each in groups.items() if len(each) < needed
    ]:
        raise UserError(
            f"Too few pictures: {some_of(short)}. Put at least {needed} PNG or JPEG directly in each folder, "
            "besides any for practice."
        )
    roles: dict[ImageFile, Role] = {}
    for group in groups.values():
        if per_class:
            group.sort(key=lambda file: drawn_lot(seed, file.name))
        shown, spare = group[:per_class], group[per_class or len(group) :]
        roles |= dict.fromkeys(shown, "stimulus")
        if spare and not practice:
            roles[spare.pop(0)] = "practice"
        roles |= dict.fromkeys(spare[:RESERVES], "reserve")
    return roles | {file: "practice" for file in files.images if file.name in practice}
