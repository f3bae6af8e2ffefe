"""Consistent, checked copies of a study, which may be running."""

import calendar
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import taking_turn, write_through
from attention_mnist.core.settings.edit import rewrite_settings, with_server_setting
from attention_mnist.core.store.backup_facts import BACKUP_TIME
from attention_mnist.core.store.database import Database, StoreDamaged
from attention_mnist.core.store.facts import set_fact
from attention_mnist.core.store.integrity import require_whole
from attention_mnist.core.store.location import BACKUPS, DATABASE_FILE, SQLITE
from attention_mnist.core.store.migrate import is_outdated, migrate
from attention_mnist.core.store.sqlite_file import clear_serial, files_of
from attention_mnist.core.store.transfer import copy_into_file, size_in_bytes

if TYPE_CHECKING:  # a study makes a backup when it is opened by a newer version
    from attention_mnist.core.study import Study

LEAST_FREE_MB = 200  # that a served study needs
PARTIAL = ".partial-"
_DATE = "%Y-%m-%dT%H%M%SZ"

log = logging.getLogger("attention_mnist")


def backup(study: "Study", out: str | Path | None = None, *, ending: str = "") -> Path:
    """Writes a folder that is itself a study on SQLite. It appears once it is whole, for its owner alone."""
    if out:
        return _write(study.folder, study.database, Path(out), study.clock())
    with holding_backups(study.folder):
        return _write(study.folder, study.database, _dated_name(study.folder, ending), study.clock())


def upgrade(folder: Path, database: Database) -> None:
    """Brings a study's database to the newest schema. An older one is backed up first, as it is."""
    if not is_outdated(database):
        migrate(database)
        return
    with holding_backups(folder):
        if not is_outdated(database):  # another command came first
            return
        copy = _write(folder, database, _dated_name(folder, "-upgrade"), time.time())
        try:
            migrate(database)
        except Exception:
            shutil.rmtree(copy)  # nothing has changed, and a service that keeps trying would fill the disk
            raise
    log.warning("Upgraded the study's database. The study as it was is in %s.", copy)


@contextmanager
def holding_backups(folder: Path) -> Iterator[None]:
    """So that no backup is made of someone who is just being erased."""
    with taking_turn(folder, "backups"):
        for left_by_a_killed_command in (folder / BACKUPS).glob(f"{PARTIAL}*"):
            shutil.rmtree(left_by_a_killed_command)
        yield


def copy_missing_files(source: Path, target: Path) -> list[str]:
    """Copies the settings and texts that the target lacks, and the stimulus sets if it has none."""
    names = ["study.toml", ".gitignore", *sorted(text.name for text in source.glob("[!.]*.md"))]
    if not any((target / "stimuli").glob("[!.]*.npz")):
        names += [file.relative_to(source).as_posix() for file in _stimulus_files(source)]
    missing = [name for name in names if (source / name).is_file() and not (target / name).exists()]
    for name in missing:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        write_through(shutil.copyfile(source / name, target / name))
        write_through((target / name).parent)
    return missing


def copy_database_files(source: Path, into: Path) -> None:
    """Byte for byte, which works however damaged it is. A folder copied by hand may have a log too."""
    into.mkdir(exist_ok=True)
    for file in files_of(source):
        copy = into / (DATABASE_FILE + file.name.removeprefix(source.name))
        copy.touch(mode=0o600)
        shutil.copyfile(file, copy)


def set_database_aside(folder: Path, why: str) -> Path | None:
    """Moves study.db, as it is, into a new folder among the backups."""
    if not (files := files_of(folder / DATABASE_FILE)):
        return None
    kept = _dated_name(folder, f"-{why}")
    kept.mkdir(mode=0o700, parents=True)
    for file in files:
        shutil.move(file, kept)
    write_through(kept)
    return kept


def time_in_name(backup_folder: Path) -> float | None:
    try:
        return calendar.timegm(time.strptime(backup_folder.name.partition("Z")[0] + "Z", _DATE))
    except ValueError:
        return None


def _dated_name(folder: Path, ending: str) -> Path:
    name = time.strftime(_DATE, time.gmtime()) + ending
    paths = (folder / BACKUPS / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists())


def _stimulus_files(folder: Path) -> list[Path]:
    return list(filter(Path.is_file, sorted((folder / "stimuli").rglob("*"))))


def _write(folder: Path, database: Database, out: Path, now_s: float) -> Path:
    if out.exists():
        raise UserError(f"{out} already exists, and nothing is overwritten. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    _require_room(folder, database, out.parent)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=PARTIAL) as scratch:
        copy = Path(scratch) / "study"
        copy.mkdir(mode=0o700)
        _copy_database(database, copy / DATABASE_FILE, now_s)
        copy_missing_files(folder, copy)
        if not database.path:  # or a command on the copy would act on the live database
            settings = copy / "study.toml"
            rewrite_settings(settings, with_server_setting(settings, "database", SQLITE))
        write_through(copy)
        copy.rename(out)
    write_through(out.parent)
    return out


def _require_room(folder: Path, database: Database, where: Path) -> None:
    """A backup that filled the disk would stop the study that it is to protect."""
    size = size_in_bytes(database) + sum(file.stat().st_size for file in _stimulus_files(folder))
    spare_mb = LEAST_FREE_MB if where.stat().st_dev == folder.stat().st_dev else 1
    needed_mb, free_mb = size // 1_000_000 + spare_mb, shutil.disk_usage(where).free // 1_000_000
    if free_mb < needed_mb:
        raise UserError(
            f"No backup was made: it needs {needed_mb:,} MB free in {where}, which has {free_mb:,} MB. "
            "Make room, for example by deleting old backups."
        )


def _copy_database(database: Database, target: Path, now_s: float) -> None:
    try:
        copy_into_file(database, target)
        with closing(Database(target)) as copy:
            require_whole(copy)
            with copy.write() as tx:
                set_fact(tx, BACKUP_TIME, repr(now_s))
    except StoreDamaged as error:
        raise UserError(f"No backup was made. {StoreDamaged(database.name, error.damage)}") from error
    clear_serial(target)
    write_through(target)
