"""The real server and a PostgreSQL cluster, as processes that a drill may harm."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psycopg

from benchmarks.drills.report import PATIENCE_S, CannotRun, wait_until

LOOPBACK = "127.0.0.1"
COMMAND = (sys.executable, "-m", "attention_mnist.cli")


class Service:
    """A process group on a port that stays ours while it is down, so that no retry can reach a stranger."""

    def __init__(self) -> None:
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((LOOPBACK, 0))
        self.port: int = self._reservation.getsockname()[1]
        self.log: list[str] = []
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._reservation.close()

    def start(self) -> None:
        raise NotImplementedError

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def children(self) -> list[int]:
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        return [int(pid) for listed in lists for pid in listed.read_text().split()]

    def send(self, number: signal.Signals) -> None:
        os.killpg(self.pid, number)

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self.send(signal.SIGKILL)
            self.wait()

    def wait(self) -> int:
        """Until every process of the service has gone, which closes their shared log. Gives the exit code."""
        assert self._process
        self._reader.join(PATIENCE_S)
        if self._reader.is_alive():
            raise TimeoutError(f"A process lingers on port {self.port}.")
        code, self._process = self._process.wait(), None
        return code

    def _launch(self, command: list[str], ready: str, **options: Any) -> None:
        self._process = process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0, **options
        )
        first_line, announced = len(self.log), threading.Event()

        def read_log() -> None:
            assert process.stdout
            with process.stdout:
                for line in process.stdout:
                    self.log.append(line)
                    if ready in line:
                        announced.set()

        self._reader = threading.Thread(target=read_log, daemon=True)
        self._reader.start()
        wait_until(lambda: announced.is_set() or not self._reader.is_alive(), f"{ready!r} in the log")
        if not announced.is_set():
            raise RuntimeError(f"{command[0]} did not start: {''.join(self.log[first_line:])}")


class Server(Service):
    """`attention-mnist serve`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def start(self) -> None:
        self._launch([*COMMAND, "serve", str(self._folder), "--port", str(self.port)], "Serving")

    @property
    def worker(self) -> int:
        """A process that answers requests. On SQLite there is only one."""
        return max([self.pid, *self.children()], key=lambda pid: status_number(pid, "Threads"))

    def warnings(self) -> list[str]:
        said = (line.partition(" WARNING ")[2].strip() for line in self.log)
        return [re.sub(r"\d+", "N", each)[:160] for each in said if each]

    def faults(self) -> list[str]:
        pattern = re.compile(r"Traceback| ERROR |panicked")
        found = [place for place, line in enumerate(self.log) if pattern.search(line)]
        return [f"The server logged: {''.join(self.log[place : place + 30])}" for place in found[:2]]


class Cluster(Service):
    """A throwaway PostgreSQL in an empty folder."""

    def __init__(self, folder: Path) -> None:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := shutil.which("initdb") or next(reversed(debian), None)):
            raise CannotRun("PostgreSQL's initdb is not installed")
        self._programs, self._data = Path(initdb).resolve().parent, folder / "data"
        self._owner: dict[str, Any] = {"cwd": folder}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            self._owner["user"] = "nobody"
        options = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "-D", self._data, *options], check=True, capture_output=True, **self._owner)
        super().__init__()
        self._databases = 0

    def start(self) -> None:
        options = ["-D", str(self._data), "-h", LOOPBACK, "-p", str(self.port), "-k", ""]
        self._launch([str(self._programs / "postgres"), *options], "ready to accept", **self._owner)

    def stop(self) -> None:
        """A fast shutdown, as a package upgrade makes it."""
        os.kill(self.pid, signal.SIGINT)
        self.wait()

    def kill(self) -> None:
        """An immediate shutdown: no checkpoint, so the next start recovers from the log as after a crash."""
        if self._process:
            with suppress(ProcessLookupError):
                self.send(signal.SIGQUIT)
            self.wait()

    def new_database(self) -> str:
        self._databases += 1
        url = f"postgresql://postgres@{LOOPBACK}:{self.port}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE drill_{self._databases}")
        return f"{url}/drill_{self._databases}"


@contextmanager
def own_cluster() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="drill-cluster-") as folder, Cluster(Path(folder)) as cluster:
        yield cluster


def status_number(pid: int, name: str) -> int:
    """A line of the kernel's account of a process. Sizes are in kB."""
    found = re.search(rf"(?m)^{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) if found else 0
