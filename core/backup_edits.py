"""Reaches into the databases that a study keeps in its backups folder, so that `forget` leaves nobody there.

Each is edited as a copy, which then takes its place. So one that needs no change stays as it is, even if an
older version wrote it, and an interrupted edit spoils none.
"""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from attention_mnist.core.backup import PARTIAL, copy_database_files, holding_backups
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import write_through
from attention_mnist.core.store.database import Database, StoreUnavailable
from attention_mnist.core.store.integrity import require_whole
from attention_mnist.core.store.location import BACKUPS, DATABASE_FILE, SQLITE, look_at
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.retirement import bring_into_use, retire
from attention_mnist.core.store.sqlite_file import clear_serial, is_in_use
from attention_mnist.core.store.transfer import study_tables
from attention_mnist.core.study import Study

Edit = Callable[[Study], bool]  # is given the study as a backup has it, and says whether it changed anything


def kept_databases(folder: Path) -> list[Path]:
    """A backup that has been opened as a study may hold backups of its own."""
    return sorted((folder / BACKUPS).glob(f"[!.]*/**/{DATABASE_FILE}"))


def edit_backups(study: Study, edit: Edit) -> list[Path]:
    """Returns the folders of those that are damaged, or in use, or for which the disk has no room."""
    failed = []
    with holding_backups(study.folder):
        for path in kept_databases(study.folder):
            try:
                _edit_one(study, path, edit)
            except (UserError, OSError):
                failed.append(path.parent)
    return failed


def _edit_one(study: Study, path: Path, edit: Edit) -> None:
    if is_in_use(path):  # if not, this leaves it in one file
        raise StoreUnavailable(f"{path} is in use.")
    with tempfile.TemporaryDirectory(dir=study.folder / BACKUPS, prefix=PARTIAL) as scratch:
        copy_database_files(path, Path(scratch))
        found, copy = look_at(Path(scratch), SQLITE), Path(scratch) / DATABASE_FILE
        if found.study_id != study.id:
            return
        with closing(Database(copy)) as database:
            with database.write() as tx:
                bring_into_use(tx)
            migrate(database)
            require_whole(database)  # or someone could be there, and not be found
            if not edit(study.on(database)):
                return
            if found.successor:
                with database.write() as tx:
                    retire(tx, [table.name for table in study_tables()], found.successor)
        clear_serial(copy)
        write_through(copy)
        copy.replace(path)
        write_through(path.parent)
