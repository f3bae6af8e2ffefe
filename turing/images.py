"""Finds the image that an annotation or an exam names, whichever machine wrote the name."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import unquote

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import is_plain_text, is_visible, normalised
from attention_mnist.core.stimuli.picture_files import SUFFIXES
from attention_mnist.turing.scenes import Scene

_USUAL_FOLDERS = ("jpegimages", "images")
# Exports keep masks and previews under their images' names.
_MASK_FOLDER = re.compile(
    r"Segmentation(Class|Object)\w*|\w*Visualization|(panoptic|stuff)_(train|val)\d+\w*"
)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # which Label Studio puts before a file's own name


class AmbiguousImage(UserError):
    pass


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth and in a fixed order, without hidden files such as the `._` copies of macOS."""
    if not folder.exists():
        raise UserError(f"There is no folder {folder}.")
    if folder.is_file():
        return [folder] if folder.suffix.lower() in suffixes else []
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(is_visible, folders))
        wanted = (name for name in names if name[name.rfind(".") :].lower() in suffixes)
        base = Path(parent)
        found += [base / name for name in sorted(filter(is_visible, wanted))]
    return found


def check_name(path: Path) -> None:
    """An exam must be able to hold it. An archive from another system may unpack to faulty names."""
    if not is_plain_text(str(path)):
        raise UserError(f"The name of {str(path)!r} has a control character or a faulty byte. Rename it.")


def stated_path(name: str) -> PureWindowsPath:
    """It splits at either kind of slash. Label Studio may give an address in place of a path."""
    if "?d=" in name:
        name = unquote(name.partition("?d=")[2])
    elif "://" in name:
        name = unquote(name.partition("?")[0])
    return PureWindowsPath(normalised(name))


class ImageIndex:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in dict.fromkeys(path for each in folders for path in files_under(each.resolve(), SUFFIXES)):
            if not any(map(_MASK_FOLDER.fullmatch, path.parts[-3:-1])):
                self._by_stem[_spelling(path.stem)].append(path)

    @classmethod
    def around(cls, place: Path, scenes: Sequence[Scene]) -> "ImageIndex":
        """Under the folder, and beside it in `JPEGImages`, `images` or a folder that the files name."""
        root = (place.parent if place.is_file() else place).resolve()
        wanted = {*_USUAL_FOLDERS, *(name.lower() for scene in scenes for name in _folders_named(scene))}
        beside = sorted(path for path in root.parent.glob("*") if path.name.lower() in wanted)
        return cls([root, *filter(Path.is_dir, beside)])

    def of_scene(self, scene: Scene) -> Path | None:
        """By the scene's own name first, since renaming a pair of files leaves the old name in the XML."""
        stated = stated_path(scene.image_name)
        own = scene.name.rpartition("/")[2]
        return self._best([own, stated.stem, unquote(own), _UPLOAD_PREFIX.sub("", own)], stated, scene.source)

    def moved(self, scene: str, earlier: Path | None) -> Path | None:
        stated = earlier or PurePath(f"{scene}.")
        return self._best([earlier.stem if earlier else scene.rpartition("/")[2]], stated, None)

    def _best(self, stems: list[str], stated: PurePath, source: Path | None) -> Path | None:
        found = next((paths for stem in stems if (paths := self._by_stem.get(_spelling(stem)))), [])
        if len(found) < 2:
            return found[0] if found else None
        whole = source and source.resolve()
        # Annotations/a/1.xml goes with JPEGImages/a/1.jpg, and instances_train.json with images/train/1.jpg.
        words = {*whole.parent.parts, whole.stem.rpartition("_")[2]} if whole else set()

        def closeness(path: Path) -> tuple[int, ...]:
            return (
                _common_start(path.parent.parts[::-1], stated.parent.parts[::-1]),
                _common_start(path.parts, whole.parts if whole else ()),
                len(words.intersection(path.parent.parts)),
                normalised(path.stem) == normalised(stems[0]),
                _spelling(path.name) == _spelling(stated.name),
            )

        best, runner_up = sorted(found, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(runner_up):
            raise AmbiguousImage(
                f"The image of {source or stated} could be {best} or {runner_up}. "
                "Remove one, or name the right one's folder with --images."
            )
        return best


def _folders_named(scene: Scene) -> list[str]:
    """As in labelme's `../photos/1.jpg`, and in COCO's `instances_val2017.json`."""
    in_name = re.findall(r"_([a-z]+\d{4})\.json$", scene.source.name) if scene.source else []
    return in_name + re.findall(r"^\.\.[\\/]([^\\/]+)[\\/]", scene.image_name)


def _spelling(name: str) -> str:
    """Windows and macOS ignore case, so the names that were written there may differ in it."""
    return normalised(name).casefold()


def _common_start(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(eq, map(_spelling, one), map(_spelling, other)))))
