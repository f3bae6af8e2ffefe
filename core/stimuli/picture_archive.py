"""The pictures in a set's file, which is a zip archive. Each is read alone, and no file is kept open."""

import struct
import zipfile
from collections.abc import Iterable
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture import Picture, digest_of

FOLDER = "pictures/"
_LOCAL_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the two fields before the content


def append_pictures(path: Path, pictures: Iterable[Picture]) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        for picture in pictures:
            archive.writestr(zipfile.ZipInfo(f"{FOLDER}{picture.digest}.{picture.suffix}"), picture.content())


class PictureArchive:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._places: dict[str, tuple[int, int]] = {}

    def read(self, digest: str) -> bytes:
        try:
            if (content := self._at_known_place(digest)) is None:  # an exclusion writes the file anew
                self._find_places()
                content = self._at_known_place(digest)
        except (zipfile.BadZipFile, FileNotFoundError):
            content = None
        if content is None:
            raise UserError(
                f"{self._path} has lost a picture: it is damaged, or was changed just now. "
                "Try again, or build it again with `stimuli build`."
            )
        return content

    def _find_places(self) -> None:
        with zipfile.ZipFile(self._path) as archive:
            self._places = {
                Path(member.filename).stem: (member.header_offset, member.file_size)
                for member in archive.infolist()
            }

    def _at_known_place(self, digest: str) -> bytes | None:
        if not (place := self._places.get(digest)):
            return None
        with self._path.open("rb") as file:
            file.seek(place[0])
            header = file.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
            file.seek(sum(_LOCAL_HEADER.unpack(header)), 1)
            content = file.read(place[1])
        return content if digest_of(content) == digest else None
