"""Lets commands on one machine take turns at paying and at changing offers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from filelock import FileLock, Timeout

from attention_mnist.core.study import Study

log = logging.getLogger("attention_mnist")


@contextmanager
def turn(study: Study, name: Literal["payments", "offers"]) -> Iterator[None]:
    """A lock that dies with its process. Whoever needs both takes `payments` first."""
    lock = FileLock(study.folder / f".{name}.lock", is_singleton=True)  # so a thread can take it twice
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        log.warning("Waiting for another command that is busy with this study's %s.", name)
        held = lock.acquire()
    with held:
        yield
