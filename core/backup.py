"""A consistent copy of a running SQLite study."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.study import DATABASE_FILE, DOCUMENTS, Study


def backup(study: Study, out: str | Path | None = None) -> Path:
    """Writes a folder that is itself a study. It appears once it is whole, for its owner alone."""
    if study.database.path is None:
        raise UserError("This study is on PostgreSQL. Back it up with pg_dump, and copy the study's folder.")
    out = Path(out or study.folder / "backups" / time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime()))
    if out.exists():
        raise UserError(f"{out} already exists, and nothing is overwritten. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".partial-") as scratch:
        copy = Path(scratch) / "study"
        copy.mkdir(mode=0o700)
        _copy_database(study.database.path, copy / DATABASE_FILE)
        shutil.copytree(study.folder / "stimuli", copy / "stimuli", copy_function=shutil.copyfile)
        for name in ("study.toml", ".gitignore", *DOCUMENTS):
            if (study.folder / name).exists():
                shutil.copyfile(study.folder / name, copy / name)
        _write_through(copy)
        copy.rename(out)
    return out


def _copy_database(source: Path, target: Path) -> None:
    target.touch(mode=0o600)  # it stays private when it is copied back
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
            live.backup(copy)  # in one step, which reads one snapshot and holds up no writer
    except sqlite3.Error as error:
        raise UserError(f"The backup failed, and the study is untouched: {error}") from error


def _write_through(folder: Path) -> None:
    """Otherwise a power cut could leave a backup that has its name but empty files."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb+") as written:
            os.fsync(written.fileno())
