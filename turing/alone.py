"""Keeps a second run of a command away from the files that the first is writing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from attention_mnist.core.errors import UserError


@contextmanager
def alone(lock_file: Path, refusal: str) -> Iterator[None]:
    """The lock dies with its process, so a run that was killed blocks nothing."""
    try:
        held = FileLock(lock_file, thread_local=False).acquire(blocking=False)
    except Timeout as error:
        raise UserError(refusal) from error
    with held:
        yield
