"""Where files go, and how they get there whole."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from attention_mnist.core.errors import UserError

log = logging.getLogger("attention_mnist")


def cache_folder() -> Path:
    return Path(os.environ.get("ATTENTION_MNIST_CACHE") or user_cache_path("attention-mnist"))


def data_root(given: str | Path | None = None) -> Path:
    """The torchvision root that holds MNIST and EMNIST."""
    return Path(given or os.environ.get("ATTENTION_MNIST_DATA") or cache_folder() / "data").expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield scratch
        write_through(scratch)
        scratch.replace(path)
        write_through(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def taking_turn(folder: Path, name: str) -> Iterator[None]:
    """A lock on one part of a study, which dies with its process."""
    from filelock import FileLock, Timeout  # slow to import, and most commands take no turn

    path = folder / f".{name}.lock"
    lock = FileLock(path, is_singleton=True)  # so a thread can take it twice
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        log.warning("Waiting for another command that is busy with this study's %s.", name)
        held = lock.acquire()
    with held:
        if is_root():  # the folder's owner, who may be a service, could not open a lock of root's
            owner = folder.stat()
            with suppress(OSError):  # some network disks have no owners
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
        yield


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def write_through(path: Path) -> None:
    """Makes a file's content, or the names in a folder, outlast a power cut."""
    if not path.is_dir():
        _sync(os.open(path, os.O_RDWR))
        return
    with suppress(OSError):  # Windows and some network disks cannot sync a folder
        _sync(os.open(path, os.O_RDONLY))


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where that stops at the drive's cache
            import fcntl

            with suppress(OSError):  # not every file system can go further
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def read_text(path: Path) -> str:
    """A text file that a person wrote."""
    if path.stat().st_size > 2**30:
        raise UserError(f"{path} is over 1 GB, which is too large to read.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from error
