"""The disk fills, the database is locked, and an export and a backup run during load."""

import csv
import errno
import os
import resource
import sqlite3
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from statistics import median

import psycopg

from attention_mnist.core.store.location import DATABASE_FILE
from attention_mnist.core.study import Study
from benchmarks.drills.audit import audit
from benchmarks.drills.processes import COMMAND, Cluster, Server
from benchmarks.drills.report import PATIENCE_S, CannotRun, Report
from benchmarks.drills.rig import CROWD, Rig, serving
from benchmarks.drills.witness import Acknowledged, Crowd

# For each thing acknowledged: the exported table, and its columns for all but the trial's number.
_EXPORTED = {"choice": ("episodes", "episode", "classes"), "answer": ("answers", "position", "answer")}


def full_disk(rounds: int, *, postgresql: bool = False) -> Report:
    """The database lies on a small file system of its own, which is filled to the last byte."""
    size_mb = 160 if postgresql else 32
    with _small_disk(size_mb) as disk:
        if not postgresql:
            return _drill_with(disk, "sqlite", lambda _: _filled(disk, size_mb), rounds)
        with Cluster(disk) as cluster:
            return _drill_with(disk, cluster.new_database(), lambda _: _filled(disk, size_mb), rounds)


def size_limit(folder: Path, rounds: int) -> Report:
    """For those who may not mount a disk: the kernel refuses the server's writes, as a quota does."""
    return _drill_with(folder, "sqlite", lambda rig: _limited(rig.servers[0]), rounds)


def locked(folder: Path, database: str, rounds: int) -> Report:
    """Another program takes the write lock and keeps it, as a database browser with unsaved edits does."""
    return _drill_with(folder, database, lambda rig: _locked(rig.folder, database), rounds)


def _drill_with(
    folder: Path, database: str, trouble: Callable[[Rig], AbstractContextManager[None]], rounds: int
) -> Report:
    """Every second round kills the server in the midst of it, so that nothing is made good from memory."""
    recoveries_s = []
    with serving(folder, database) as rig, rig.crowd() as crowd:
        [server] = rig.servers
        for turn in range(rounds):
            crowd.wait_for(100)
            with trouble(rig):
                crowd.wait_for(CROWD, "asked to retry")
                if turn % 2:
                    server.kill()
            if turn % 2:
                server.start()
            else:
                recoveries_s.append(crowd.wait_for(20))
        rig.report.figures |= {"rounds": rounds, "median recovery, s": median(recoveries_s)}
    return rig.report


@contextmanager
def _small_disk(size_mb: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="drill-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={size_mb}m,mode=700", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode or not os.path.ismount(folder):
            raise CannotRun("mounting a tmpfs needs root")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def _filled(disk: Path, size_mb: int) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=disk, buffering=0) as filler:
        try:
            for _ in range(size_mb + 1):
                filler.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        yield


@contextmanager
def _limited(server: Server) -> Iterator[None]:
    worker, usual = server.worker, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (50_000, usual[1]))  # in the middle of a page
    yield
    if server.is_running:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, usual)


@contextmanager
def _locked(folder: Path, database: str) -> Iterator[None]:
    if database == "sqlite":
        with closing(sqlite3.connect(folder / DATABASE_FILE, timeout=PATIENCE_S)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield
    else:
        with psycopg.connect(database) as connection:
            connection.execute("LOCK TABLE sessions IN EXCLUSIVE MODE")
            yield


def copies(folder: Path, database: str, rounds: int, kind: str = "digits", steps: int = 1000) -> Report:
    """Each export and backup must be whole, and hold all that was acknowledged before it began."""
    with serving(folder, database, kind) as rig, rig.crowd() as crowd:
        for turn in range(rounds):
            crowd.wait_for(steps)
            rig.report.faults += _export(rig, crowd, folder / f"export-{turn}")
            earlier = _run_under_load(rig, crowd, "backup", folder / f"backup-{turn}")
            with Study.open(folder / f"backup-{turn}") as copy:
                rig.report.faults += audit(copy, earlier, may_hold_more=True)
        rig.report.figures["rounds"] = rounds
    return rig.report


def _run_under_load(rig: Rig, crowd: Crowd, command: str, out: Path) -> list[Acknowledged]:
    """Returns what had been acknowledged when the command began."""
    earlier = list(crowd.record)
    ran = subprocess.run(
        [*COMMAND, command, rig.folder, "--out", out], capture_output=True, timeout=PATIENCE_S
    )
    if ran.returncode:
        raise RuntimeError(f"`{command}` failed under load: {ran.stderr.decode()}")
    rig.report.require(len(crowd.record) > len(earlier), f"Nobody was served during `{command}`.")
    return earlier


def _export(rig: Rig, crowd: Crowd, out: Path) -> list[str]:
    from attention_mnist.analysis import load

    earlier = _run_under_load(rig, crowd, "export", out)
    load(out)  # checks the row counts, the fingerprints and that the tables agree
    with Study.open(rig.folder) as study, study.database.read() as tx:
        names = dict(
            tx.tuples("SELECT token, pseudonym FROM sessions JOIN participants p ON p.id = participant_id")
        )
    lacking = Counter(
        (what, names[token], *map(str, value[1:]))
        for token, what, value in earlier
        if what in _EXPORTED and value[0] > 0  # practice stays out
    )
    for what in {what for what, *_ in lacking}:
        table, *columns = _EXPORTED[what]
        with (out / f"{table}.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file)
            lacking -= Counter((what, row["participant"], *map(row.get, columns)) for row in rows)
    return [f"{out.name} lacks {lacking.total()} acknowledged steps."] if lacking else []
