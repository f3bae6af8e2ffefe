"""A consistent, checked copy of a running SQLite study."""

import calendar
import shutil
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import write_through
from attention_mnist.core.store.backup_facts import BACKUP_TIME
from attention_mnist.core.store.database import Database, StoreDamaged
from attention_mnist.core.store.facts import set_fact
from attention_mnist.core.store.integrity import require_whole
from attention_mnist.core.store.location import BACKUPS, DATABASE_FILE
from attention_mnist.core.store.sqlite_file import clear_serial, files_of
from attention_mnist.core.study import DOCUMENTS, Study

_DATE = "%Y-%m-%dT%H%M%SZ"


def backup(study: Study, out: str | Path | None = None) -> Path:
    """Writes a folder that is itself a study. It appears once it is whole, for its owner alone."""
    if study.database.path is None:
        raise UserError("This study is on PostgreSQL. Back it up with pg_dump, and copy the study's folder.")
    out = Path(out) if out else _dated_name(study.folder)
    if out.exists():
        raise UserError(f"{out} already exists, and nothing is overwritten. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".partial-") as scratch:
        copy = Path(scratch) / "study"
        copy.mkdir(mode=0o700)
        _copy_database(study, copy / DATABASE_FILE)
        copy_missing_files(study.folder, copy)
        write_through(copy)
        copy.rename(out)
    write_through(out.parent)
    return out


def copy_missing_files(source: Path, target: Path) -> list[str]:
    """Copies the settings and texts that the target lacks, and the stimulus sets if it has none."""
    names = ["study.toml", ".gitignore", *DOCUMENTS]
    if not any((target / "stimuli").glob("[!.]*.npz")):
        files = filter(Path.is_file, sorted((source / "stimuli").rglob("*")))
        names += [file.relative_to(source).as_posix() for file in files]
    missing = [name for name in names if (source / name).exists() and not (target / name).exists()]
    for name in missing:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        write_through(shutil.copyfile(source / name, target / name))
        write_through((target / name).parent)
    return missing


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


def _dated_name(folder: Path, ending: str = "") -> Path:
    name = time.strftime(_DATE, time.gmtime()) + ending
    paths = (folder / BACKUPS / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists())


def _copy_database(study: Study, target: Path) -> None:
    started_at_s = study.clock()
    try:
        study.database.copy_to(target)
        with closing(Database(target)) as copy:
            require_whole(copy)
            with copy.write() as tx:
                set_fact(tx, BACKUP_TIME, repr(started_at_s))
    except StoreDamaged as error:
        raise UserError(f"No backup was made. {StoreDamaged(study.database.name, error.damage)}") from error
    clear_serial(target)
    write_through(target)
