"""Which database is a study's own.

The folder remembers where its data last was. So a lost study.db or an edited `server.database` is refused,
where it would otherwise start the study again with no sessions, no debts and its whole budget.
"""

import json
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing
from attention_mnist.core.store.database import Database, StoreUnavailable
from attention_mnist.core.store.facts import get_fact
from attention_mnist.core.store.retirement import successor_of
from attention_mnist.core.store.sqlite_file import files_of

SQLITE = "sqlite"  # the value of `server.database` that means DATABASE_FILE
DATABASE_FILE = "study.db"
HOME_FILE = ".study.db-id"  # every study's .gitignore covers this name, so a clone starts afresh
BACKUPS = "backups"


class Home(NamedTuple):
    database: str  # as in `server.database`
    study_id: str


class Contents(NamedTuple):
    study_id: str | None = None  # None if no study was ever set up there
    in_use: bool = False  # it has a batch, without which there is no session and no money
    successor: str | None = None  # the live database, if this one is retired


def locate(folder: Path, database: str) -> Path | str:
    return folder / DATABASE_FILE if database == SQLITE else database


def read_home(folder: Path) -> Home | None:
    try:
        return Home(**json.loads((folder / HOME_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def note_home(folder: Path, database: str, study_id: str) -> None:
    if read_home(folder) != (home := Home(database, study_id)):
        with suppress(OSError), replacing(folder / HOME_FILE) as scratch:  # the folder may be read-only
            scratch.write_text(json.dumps(home._asdict()), encoding="utf-8")


def look_at(folder: Path, database: str) -> Contents:
    """Creates no database and upgrades none."""
    location = locate(folder, database)
    if isinstance(location, Path) and not (location.exists() and location.stat().st_size):
        return Contents()
    with closing(Database(location)) as opened, opened.read() as tx:
        if not {"facts", "batches"} <= tx.tables():
            return Contents()
        in_use = bool(tx.value("SELECT 1 FROM batches LIMIT 1"))
        return Contents(get_fact(tx, "study_id"), in_use, successor_of(tx))


def require_home(folder: Path, database: str) -> None:
    """Refuses to open the study on this database if data would be forgotten."""
    home, found = read_home(folder), look_at(folder, database)
    if found.successor:
        raise UserError(
            f"{locate(folder, database)} is not this study's live database, which is {found.successor}. "
            f"Run `attention-mnist move-database {folder}` to finish the move or to follow it."
        )
    if home and home.database != database:
        _require_nothing_left(folder, home, database, found)
    elif found.in_use or (home and home.study_id == found.study_id):
        return
    elif home:
        raise _missing(folder, database, folder / HOME_FILE)
    elif database != SQLITE and look_at(folder, SQLITE).in_use:
        raise _changed(folder, SQLITE, database)
    elif database == SQLITE and found.study_id is None and (trace := _trace_of_a_database(folder)):
        raise _missing(folder, database, trace)


def _require_nothing_left(folder: Path, home: Home, database: str, found: Contents) -> None:
    same_study = found.study_id == home.study_id  # under another address, or copied by hand
    try:
        left = look_at(folder, home.database)
    except StoreUnavailable as error:
        if same_study:
            return
        raise UserError(
            f"server.database has changed, and the study's earlier database may hold data. {error}\n"
            f"Change it back or, to start with no data, delete {folder / HOME_FILE}."
        ) from error
    if left.study_id is None:
        if not same_study:
            raise _missing(folder, home.database, folder / HOME_FILE)
    elif left.in_use and not (
        same_study and (left.successor or _records(folder, home.database) <= _records(folder, database))
    ):
        raise _changed(folder, left.successor or home.database, database)


def _records(folder: Path, database: str) -> int:
    """Tells an older copy of a database from a newer one."""
    tables = ("batches", "sessions", "trials", "actions", "ledger", "ledger WHERE state = 'paid'")
    with closing(Database(locate(folder, database))) as opened, opened.read() as tx:
        return sum(tx.value(f"SELECT count(*) FROM {table}") for table in tables)


def _trace_of_a_database(folder: Path) -> Path | None:
    """For a folder without HOME_FILE. A database that another process is just making leaves no trace."""
    if any((folder / BACKUPS).glob(f"*/{DATABASE_FILE}")):
        return folder / BACKUPS
    files = files_of(folder / DATABASE_FILE)
    return files[0] if files and not (folder / DATABASE_FILE).exists() else None


def _missing(folder: Path, database: str, trace: Path) -> UserError:
    remedy = f"`attention-mnist restore {folder} BACKUP`" if database == SQLITE else "pg_restore"
    return UserError(
        f"This study had a database, but {locate(folder, database)} is missing or empty. Put it back, or use "
        f"{remedy}. To start again with no data, move {trace} out of the folder."
    )


def _changed(folder: Path, earlier: str, now: str) -> UserError:
    return UserError(
        f"{folder / 'study.toml'}: server.database is now {now}, but the study's data is in "
        f"{locate(folder, earlier)}. Change it back, or take the data along with "
        f"`attention-mnist move-database {folder}`."
    )
