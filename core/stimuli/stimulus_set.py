"""A stimulus set and its file."""

import hashlib
import io
import json
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Literal, cast

import numpy as np

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.picture_archive import FOLDER, PictureArchive, append_pictures
from attention_mnist.core.task import Board, Image
from attention_mnist.core.task.board import Size

GRID_FORMAT, PICTURE_FORMAT = 1, 2
SHIPPED_DIGITS = Path(__file__).parent / "sets" / "mnist.npz"
PER_CLASS = 15  # stimuli, as in the paper
RESERVES = 15  # per class
MAX_SET_BYTES = 256 * 2**20  # unpacked, and without any full-size pictures; about 300,000 digits

Role = Literal["stimulus", "reserve", "practice", "excluded"]


@dataclass(frozen=True)
class Provenance:
    source: str
    rule: str
    seed: int
    credit: str


@dataclass(frozen=True, eq=False)
class Item:
    """One image of a set. Its name is unique in the set and says where the image came from."""

    name: str
    label: str
    role: Role
    image: Image
    details: Any = field(default=None, kw_only=True)  # JSON for its task alone; only picture sets store it

    @cached_property
    def picture(self) -> Picture:
        """The image as a file."""
        return Picture.from_pixels(self.image)

    @property
    def width_px(self) -> int:
        return int(self.image.shape[1])

    @property
    def height_px(self) -> int:
        return int(self.image.shape[0])

    @property
    def digest(self) -> str:
        """Tells apart two images that had the same name at different times."""
        return hashlib.sha256(self.label.encode() + self.image.tobytes()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class PictureItem(Item):
    """A full-size picture of a set. Only `image` decodes it."""

    picture: Picture = field()
    image: Image = field(
        init=False, repr=False, default=cast(Any, property(lambda self: self.picture.pixels))
    )

    @property
    def width_px(self) -> int:
        return self.picture.width_px

    @property
    def height_px(self) -> int:
        return self.picture.height_px

    @property
    def digest(self) -> str:
        identity = json.dumps([self.label, self.picture.digest, self.details], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]


def usual_size(items: Iterable[Item]) -> Size:
    [(size, _)] = Counter(map(_size_of, items)).most_common(1)
    return size


def _without_pictures(digest: str) -> bytes:
    raise LookupError(f"The picture {digest} is not part of these bytes. Read the set with `load`.")


def _size_of(item: Item) -> Size:
    return Size(rows=item.height_px, cols=item.width_px)


@dataclass(frozen=True, eq=False)
class StimulusSet:
    board: Board  # of full-size pictures, that of the commonest size
    items: tuple[Item, ...]  # within a class and role, the best come first
    provenance: Provenance
    built_roles: tuple[Role, ...] = ()  # each item's role before any exclusion; empty while there is none

    def __deepcopy__(self, memo: object) -> "StimulusSet":
        """A set never changes, and its pictures may lie in an open file. Gymnasium copies its arguments."""
        return self

    @property
    def name(self) -> str:
        return self.board.name

    @property
    def stimuli(self) -> list[Item]:
        return self.with_role("stimulus")

    def with_role(self, role: Role) -> list[Item]:
        return [item for item in self.items if item.role == role]

    @cached_property
    def by_name(self) -> dict[str, Item]:
        return {item.name: item for item in self.items}

    def board_of(self, name: str) -> Board:
        """The board on which one image is shown. Pictures of one size share theirs."""
        return self._boards[_size_of(self.by_name[name])] if self.board.is_picture else self.board

    @property
    def boards(self) -> list[Board]:
        """Every board on which an image may be shown."""
        if not self.board.is_picture:
            return [self.board]
        sizes = dict.fromkeys(_size_of(item) for item in self.items if item.role != "excluded")
        return [self._boards[size] for size in sizes]

    @cached_property
    def _boards(self) -> dict[Size, Board]:
        return {size: replace(self.board, size=size) for size in set(map(_size_of, self.items))}

    @property
    def pictures(self) -> list[Picture]:
        """The full-size pictures, each once. A grid has none."""
        items = self.items if self.board.is_picture else ()
        return list({item.picture.digest: item.picture for item in items}.values())

    @cached_property
    def content_hash(self) -> str:
        digest = hashlib.sha256(json.dumps(self._header(), sort_keys=True).encode())
        digest.update(self.board.class_means.astype("<f4").tobytes())
        for item in () if self.board.is_picture else self.items:  # the header has the pictures' digests
            digest.update(item.image.tobytes())
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "classes": len(self.board.classes),
            "class_names": list(self.board.classes),
            "stimuli": len(self.stimuli),
            "reserves": len(self.with_role("reserve")),
            "practice": len(self.with_role("practice")),
            "excluded": len(self.with_role("excluded")),
            "full_size": self.board.is_picture,
            "width_px": self.board.width_px,
            "height_px": self.board.height_px,
            **asdict(self.provenance),
            "content_hash": self.content_hash,
        }

    def to_bytes(self) -> bytes:
        """All but any full-size pictures, of which it holds the digests."""
        buffer = io.BytesIO()
        np.savez_compressed(
            buffer,
            header=np.array(json.dumps({**self._header(), "content_hash": self.content_hash})),
            class_means=self.board.class_means.astype("<f4"),
            images=np.array([] if self.board.is_picture else [item.image for item in self.items]),
        )
        if _unpacked_bytes(buffer) > MAX_SET_BYTES:
            raise UserError(f"The set {self.name} would be over 256 MB. Lower --per-class or --cells.")
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self.to_bytes())
            if self.board.is_picture:
                append_pictures(scratch, self.pictures)

    @classmethod
    def load(cls, path: Path, read: Callable[[str], bytes] | None = None) -> "StimulusSet":
        """`read` gives a full-size picture by its digest, where the file holds only `to_bytes`."""
        with path.open("rb") as file:
            try:
                return cls._read(file, read or PictureArchive(path).read)
            except Exception as error:  # zipfile and numpy raise nearly every kind for a damaged file
                raise UserError(
                    f"{path} is not a readable stimulus set ({error}). Build it again with `stimuli build`."
                ) from error

    @classmethod
    def from_bytes(cls, content: bytes, read: Callable[[str], bytes] = _without_pictures) -> "StimulusSet":
        """`read` gives the content of a full-size picture by its digest."""
        return cls._read(io.BytesIO(content), read)

    @classmethod
    def _read(cls, file: IO[bytes], read: Callable[[str], bytes]) -> "StimulusSet":
        if _unpacked_bytes(file) > MAX_SET_BYTES:
            raise ValueError("it unpacks to over 256 MB")
        file.seek(0)
        with np.load(file) as arrays:
            header, means, images = json.loads(str(arrays["header"])), arrays["class_means"], arrays["images"]
        items: tuple[Item, ...]
        if header["format"] == GRID_FORMAT:
            rows = zip(header["items"], images, strict=True)
            items, size = tuple(Item(name, label, role, image) for (name, label, role), image in rows), None
        elif header["format"] == PICTURE_FORMAT:
            rows = zip(header["items"], header["pictures"], strict=True)
            items = tuple(
                PictureItem(
                    name, label, role, Picture(digest, w, h, suffix, partial(read, digest)), details=more
                )
                for (name, label, role), (digest, w, h, suffix, more) in rows
            )
            size = usual_size(items)
        else:
            raise ValueError(f"format {header['format']} needs a newer attention-mnist")
        board = Board(
            header["name"], tuple(header["classes"]), means, tuple(header["counts"]), header["cell_px"], size
        )
        loaded = cls(board, items, Provenance(**header["provenance"]), tuple(header.get("built_roles", ())))
        if loaded.content_hash != header["content_hash"]:
            raise ValueError("its content does not match its hash")
        return loaded

    def _header(self) -> dict[str, Any]:
        header = {
            "format": GRID_FORMAT,
            "name": self.name,
            "classes": self.board.classes,
            "counts": self.board.class_counts,
            "cell_px": self.board.cell_px,
            "items": [(item.name, item.label, item.role) for item in self.items],
            "provenance": asdict(self.provenance),
            **({"built_roles": self.built_roles} if self.built_roles else {}),
        }
        if not self.board.is_picture:
            return header
        pictures = [
            (item.picture.digest, item.width_px, item.height_px, item.picture.suffix, item.details)
            for item in self.items
        ]
        return {**header, "format": PICTURE_FORMAT, "pictures": pictures}


def _unpacked_bytes(file: IO[bytes]) -> int:
    with zipfile.ZipFile(file) as archive:
        return sum(each.file_size for each in archive.infolist() if not each.filename.startswith(FOLDER))
