"""The pictures in a folder, opened only when a table names them."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

from PIL import Image as Pillow

from attention_mnist.analysis.pictures.maps import Size
from attention_mnist.analysis.pictures.points import Picture
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import is_visible
from attention_mnist.core.stimuli.picture_files import SUFFIXES, as_seen, frame_of, opened_picture

MOST_FILES = 500_000


class Folder(Mapping[str, Picture]):
    """By each file's path within the folder."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder. Give the folder of the pictures with --images.")
        paths = [path.relative_to(folder) for path in islice(folder.rglob("*"), MOST_FILES + 1)]
        if len(paths) > MOST_FILES:
            raise UserError(
                f"{folder} holds over {MOST_FILES:,} files. Give the folder of just the pictures."
            )
        self._folder, self._opened = folder, dict[str, Picture]()
        self._names = dict.fromkeys(sorted(path.as_posix() for path in paths if _is_picture(path)))
        if not self._names:
            raise UserError(f"{folder} holds no pictures ({', '.join(SUFFIXES)}).")

    def __getitem__(self, name: str) -> Picture:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._opened:
            path = self._folder / name
            self._opened[name] = Picture(Size(*frame_of(path)[:2]), partial(_thumbnail, path))
        return self._opened[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _thumbnail(path: Path, longest_px: int) -> Pillow.Image:
    with opened_picture(path) as opened:
        opened.draft(None, (longest_px, longest_px))
        picture = as_seen(opened)
    picture.thumbnail((longest_px, longest_px))
    return picture


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and all(map(is_visible, path.parts))
