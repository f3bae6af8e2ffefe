"""Opens a study for its results alone, which must neither upgrade a backup nor need the right to write."""

import os
import shutil
import tempfile
import weakref
from contextlib import closing
from pathlib import Path

from attention_mnist.core.backup import copy_database_files, copy_missing_files, time_in_name
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.location import DATABASE_FILE
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.sqlite_file import files_of
from attention_mnist.core.study import Study, require_study


def open_to_read(folder: Path) -> Study:
    """A dated backup, or a study that is read-only, is opened as a temporary copy."""
    require_study(folder)
    files, name = files_of(folder / DATABASE_FILE), folder.resolve().name
    is_idle_backup = time_in_name(folder.resolve()) and len(files) == 1  # one that is served has a log
    if not files or (not is_idle_backup and all(os.access(each, os.W_OK) for each in (folder, *files))):
        return Study.open(folder)
    scratch = Path(tempfile.mkdtemp())
    try:
        copy_database_files(folder / DATABASE_FILE, scratch / name)
        copy_missing_files(folder, scratch / name)
        with closing(Database(scratch / name / DATABASE_FILE)) as database:
            migrate(database)
        study = Study.open(scratch / name)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    weakref.finalize(study.database, shutil.rmtree, scratch, ignore_errors=True)  # pictures are read later
    return study
