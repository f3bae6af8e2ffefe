"""Runs an app on granian.

Granian serves from processes of its own. The study is opened only there, so that the first stays small and
never pays for the heavy imports.
"""

import atexit
import gc
import logging
import multiprocessing
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from wsgiref.types import WSGIApplication

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from attention_mnist.core.errors import UserError

if TYPE_CHECKING:
    from attention_mnist.core.study import Study
    from attention_mnist.server.gateway import Gateway

_MOST_OPEN_FILES = 10_240  # as far as macOS goes
_ALLOCATIONS_PER_COLLECTION = 20_000  # at the usual 700, each group of steps is walked while still in use


class Site(NamedTuple):
    app: WSGIApplication
    study: "Study"
    announce: Callable[[], None]  # called once the port answers


def claim_port(host: str, port: int) -> int:
    """Port 0 is any free one. Granian would share a port with another server without a word, so ask first."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UserError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port."
        ) from error


def allow_many_connections() -> None:
    """Each open page holds a socket, and many systems start a process with room for only 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def run_site(
    build: Callable[[], Site], host: str, port: int, *, processes: int = 1, log_level: int = logging.INFO
) -> None:
    """Serves until SIGINT or SIGTERM, then lets requests under way finish. `build` must be picklable."""
    allow_many_connections()
    # The serving process inherits it. A heap for each thread, as is usual on Linux, costs 50 MB on pictures.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    # A blur is too small for more threads, which would spin on the cores that the steps need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    server = Granian(
        "attention-mnist",
        address=host,
        port=port,
        interface=Interfaces.RSGI,
        http=HTTPModes.http1,
        websockets=False,
        backlog=4096,
        workers=1 if sys.platform == "win32" else processes,
        log_level=LogLevels.critical,
        workers_kill_timeout=10,
    )
    with closing(_Turns(server.workers)) as turns:
        server.serve(target_loader=partial(_load, build, host, port, log_level, turns), wrap_loader=False)


class _Turns:
    """Processes open the study one by one, so that only the first upgrades it or reports its faults."""

    def __init__(self, processes: int) -> None:
        self._give, self._take = socket.socketpair()
        self._give.send(bytes([processes]))

    @contextmanager
    def take(self) -> Iterator[bool]:
        """Says whether this turn is the last."""
        [left] = self._take.recv(1)
        yield left == 1
        self._give.send(bytes([max(left - 1, 0)]))  # SIGHUP, as at a logout, has granian start them anew

    def close(self) -> None:
        self._give.close()
        self._take.close()


def _load(build: Callable[[], Site], host: str, port: int, log_level: int, turns: _Turns) -> "Gateway":
    from attention_mnist.server.gateway import Gateway

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("attention_mnist").setLevel(log_level)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        with turns.take() as is_last:
            site = build()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    gc.freeze()  # what is loaded stays for good, so collections need not walk through it
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(_leave, site)
    if is_last:
        threading.Thread(target=_announce_when_listening, args=(site, host, port), daemon=True).start()
    return Gateway(site.app, site.study)


def _leave(site: Site) -> None:
    """Skips the interpreter's teardown, in which a thread of granian's that still wants it would panic."""
    try:
        site.study.database.close()  # which leaves an SQLite study in one file
        logging.shutdown()
    finally:
        os._exit(0)


def _exit_with_parent() -> None:
    """After `kill -9` of the command, no server may linger on its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _announce_when_listening(site: Site, host: str, port: int) -> None:
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port
    while True:
        try:
            socket.create_connection(address, timeout=5).close()
        except OSError:
            time.sleep(0.005)
        else:
            site.announce()
            return
