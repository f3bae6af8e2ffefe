"""A stimulus set and its file."""

import hashlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.core.task import Board, Image

FORMAT_VERSION = 1
SHIPPED_DIGITS = Path(__file__).parent / "sets" / "mnist.npz"
PER_CLASS = 15  # stimuli, as in the paper
RESERVES = 15  # per class
MAX_SET_BYTES = 256 * 2**20  # unpacked; about 300,000 digits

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

    @property
    def digest(self) -> str:
        """Tells apart two images that had the same name at different times."""
        return hashlib.sha256(self.label.encode() + self.image.tobytes()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class StimulusSet:
    board: Board
    items: tuple[Item, ...]  # within a class and role, the best come first
    provenance: Provenance
    built_roles: tuple[Role, ...] = ()  # each item's role before any exclusion; empty while there is none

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

    @cached_property
    def content_hash(self) -> str:
        digest = hashlib.sha256(json.dumps(self._header(), sort_keys=True).encode())
        digest.update(self.board.class_means.astype("<f4").tobytes())
        for item in self.items:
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
            "width_px": self.board.width_px,
            "height_px": self.board.height_px,
            **asdict(self.provenance),
            "content_hash": self.content_hash,
        }

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(
            buffer,
            header=np.array(json.dumps({**self._header(), "content_hash": self.content_hash})),
            class_means=self.board.class_means.astype("<f4"),
            images=np.stack([item.image for item in self.items]),
        )
        if _unpacked_bytes(content := buffer.getvalue()) > MAX_SET_BYTES:
            raise UserError(f"The set {self.name} would be over 256 MB. Lower --per-class or --cells.")
        return content

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "StimulusSet":
        if path.stat().st_size > MAX_SET_BYTES:
            raise UserError(f"{path} is over 256 MB, the most for a stimulus set.")
        content = path.read_bytes()
        try:
            return cls.from_bytes(content)
        except Exception as error:  # zipfile and numpy raise nearly every kind for a damaged file
            raise UserError(
                f"{path} is not a readable stimulus set ({error}). Build it again with `stimuli build`."
            ) from error

    @classmethod
    def from_bytes(cls, content: bytes) -> "StimulusSet":
        if _unpacked_bytes(content) > MAX_SET_BYTES:
            raise ValueError("it unpacks to over 256 MB")
        with np.load(io.BytesIO(content)) as arrays:
            header, means, images = json.loads(str(arrays["header"])), arrays["class_means"], arrays["images"]
        if header["format"] != FORMAT_VERSION:
            raise ValueError(f"format {header['format']} needs a newer attention-mnist")
        board = Board(
            header["name"], tuple(header["classes"]), means, tuple(header["counts"]), header["cell_px"]
        )
        items = tuple(
            Item(name, label, role, image)
            for (name, label, role), image in zip(header["items"], images, strict=True)
        )
        loaded = cls(board, items, Provenance(**header["provenance"]), tuple(header.get("built_roles", ())))
        if loaded.content_hash != header["content_hash"]:
            raise ValueError("its content does not match its hash")
        return loaded

    def _header(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "name": self.name,
            "classes": self.board.classes,
            "counts": self.board.class_counts,
            "cell_px": self.board.cell_px,
            "items": [(item.name, item.label, item.role) for item in self.items],
            "provenance": asdict(self.provenance),
            **({"built_roles": self.built_roles} if self.built_roles else {}),
        }


def _unpacked_bytes(content: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return sum(member.file_size for member in archive.infolist())
