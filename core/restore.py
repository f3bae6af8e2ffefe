"""Puts a backup's database in the place of a study's own.

The backup is checked, upgraded and amended in a scratch folder, and takes the study's place only when it is
ready. What it replaces is kept among the backups.
"""

import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from attention_mnist.core.backup import (
    copy_database_files,
    copy_missing_files,
    set_database_aside,
    time_in_name,
)
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import write_through
from attention_mnist.core.restored_erasures import Repeated, read_wishes, repeat_wishes
from attention_mnist.core.sessions.flow import end_early
from attention_mnist.core.sessions.session import lock_session
from attention_mnist.core.sessions.trials import restate_coverage
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.store.backup_facts import (
    BACKUP_TIME,
    last_active_s,
    money_is_known,
    note_money_known,
    note_restored,
)
from attention_mnist.core.store.batches import PAID_KINDS, batch_rows
from attention_mnist.core.store.database import Database, StoreDamaged, StoreUnavailable
from attention_mnist.core.store.facts import get_fact, log_action
from attention_mnist.core.store.integrity import require_whole
from attention_mnist.core.store.location import (
    BACKUPS,
    DATABASE_FILE,
    HOME_FILE,
    SQLITE,
    look_at,
    note_home,
    read_home,
)
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.money_history import changed_since, copy_money, is_later_state
from attention_mnist.core.store.people import session_count
from attention_mnist.core.store.retirement import bring_into_use
from attention_mnist.core.store.sqlite_file import files_of, is_in_use
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

_UNREAD = (
    "The earlier database could not be read, so withdrawals and erasures since the backup are undone. "
    "Run `forget` again for anyone who has asked since."
)
_MONEY_UNKNOWN = (
    "What was promised and paid since the backup could not be taken from the earlier database. `sync` finds "
    "a marketplace's part. For links, take what you have paid or promised since off pay.budget_cents, and "
    "`stop` any batch that you had stopped."
)


class Restored(NamedTuple):
    backup_at_s: float
    sessions: int
    sessions_kept_for_pay: int  # later ones, without their trials
    kept: Path | None  # the folder that holds the replaced database, if there was one
    files: list[str]  # those that the study lacked, and now has from the backup
    withdrawn_again: int
    forgotten_again: int
    to_do: list[str]  # what only a person can see to


def restore(folder: str | Path, backup: str | Path) -> Restored:
    """`backup` is a backup's folder or its database file. The study may be damaged, or gone altogether."""
    folder, backup = Path(folder), Path(backup)
    source = backup / DATABASE_FILE if backup.is_dir() else backup
    _require_restorable(folder, source)
    as_found = _idle_state(folder)
    # On the study's own disk, so that the last step is a rename.
    beside = folder if folder.exists() else next(filter(Path.exists, folder.absolute().parents))
    with tempfile.TemporaryDirectory(dir=beside, prefix=".partial-") as scratch:
        staged, replaced = Path(scratch) / "staged", Path(scratch) / "replaced"
        copy_database_files(source, staged)
        copy_database_files(folder / DATABASE_FILE, replaced)
        backup_at_s = _make_ready(staged / DATABASE_FILE, source)
        for files in (folder, source.parent):
            copy_missing_files(files, staged)
        with Study.open(staged) as restored:
            _require_same_study(folder, replaced, restored.id, backup)
            with restored.database.read() as tx:
                sessions = session_count(tx)
            repeated = _carry_over(replaced, restored)
            with restored.database.read() as tx:
                for_pay = session_count(tx) - sessions
                if not money_is_known(tx) and any(batch.kind in PAID_KINDS for batch in batch_rows(tx)):
                    repeated.to_do.append(_MONEY_UNKNOWN)
        write_through(staged / DATABASE_FILE)
        if _idle_state(folder) != as_found:
            raise UserError(f"{folder} was used just now, so nothing was restored. Run this again.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        note_home(folder, SQLITE, restored.id)
        added = copy_missing_files(staged, folder)
        kept = set_database_aside(folder, "replaced")
        (staged / DATABASE_FILE).rename(folder / DATABASE_FILE)
        write_through(folder)
    return Restored(backup_at_s, sessions, for_pay, kept, added, *repeated)


def _carry_over(replaced: Path, restored: Study) -> Repeated:
    """Takes from the replaced database, if it can be read, what must not be undone by going back."""
    with closing(Database(replaced / DATABASE_FILE)) as database:
        try:
            if not look_at(replaced, SQLITE).in_use:
                return Repeated(0, 0, [_UNREAD])
            with suppress(UserError):  # damage elsewhere may stop this, and yet leave these rows readable
                _upgrade(database)
            with suppress(StoreUnavailable), database.read() as since:
                _carry_money_over(since, restored)
            with database.read() as since:
                wishes = read_wishes(since)
        except StoreUnavailable:
            return Repeated(0, 0, [_UNREAD])
    return repeat_wishes(restored, wishes)


def _carry_money_over(since: Transaction, restored: Study) -> None:
    """Going back in time unpays nobody, cancels no debt and reopens no batch."""
    with restored.database.write() as tx:
        if not (money_is_known(since) and is_later_state(since, tx)):
            return
        changed = changed_since(since, tx)
        for session_id in changed:
            end_early(lock_session(restored, tx, session_id=session_id), "ended_by_us")  # closes its trial
        copy_money(since, tx)
        for session_id in changed:
            restate_coverage(tx, session_id)
        note_money_known(tx)


def _require_restorable(folder: Path, source: Path) -> None:
    if not source.is_file():
        raise UserError(f"There is no {source}. Give a folder that `attention-mnist backup` wrote.")
    if (folder / DATABASE_FILE).exists() and source.samefile(folder / DATABASE_FILE):
        raise UserError(f"{source} is the study's own database. Give a backup of it.")
    if folder.resolve().is_relative_to(source.resolve().parent / BACKUPS):
        raise UserError(f"{folder} is a backup of {source.parent}. Give the study first, then the backup.")
    if len(files_of(source)) > 1 and is_in_use(source):
        raise UserError(f"{source} is in use, and cannot be copied whole. Make a backup of it to restore.")
    with source.open("rb") as file:  # before it is copied, since the wrong file may be huge
        if file.read(15) not in (b"", b"SQLite format 3"):
            raise UserError(f"{source} is damaged or is no database, so nothing was restored. Try another.")
    ours = any((folder / name).exists() for name in ("study.toml", DATABASE_FILE, HOME_FILE, BACKUPS))
    if not ours and any(folder.glob("[!.]*")):
        raise UserError(f"{folder} holds files but no study. Give the study's folder, or a new one.")
    settings = next(filter(Path.exists, (folder / "study.toml", source.with_name("study.toml"))), None)
    if settings is None:
        raise UserError(f"Neither {folder} nor the backup has a study.toml. Copy the study's files there.")
    home = read_home(folder)
    if read_settings(settings).server.database != SQLITE or (home and home.database != SQLITE):
        raise UserError(
            "This study is on PostgreSQL, so use pg_restore. If that database is lost for good, restore an "
            "SQLite backup into a new folder."
        )


def _idle_state(folder: Path) -> tuple[int, int] | None:
    """The database's size and time, which change if anything uses it."""
    path = folder / DATABASE_FILE
    if is_in_use(path):
        raise UserError(
            f"{path} is in use, so nothing was restored. Stop `serve` and whatever else has the study open."
        )
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _upgrade(database: Database) -> None:
    with database.write() as tx:
        bring_into_use(tx)  # it may be what `move-database` left behind
    migrate(database)


def _make_ready(path: Path, source: Path) -> float:
    """Returns the time of the backup."""
    try:
        if look_at(path.parent, SQLITE).study_id is None:
            raise UserError(f"{source} holds no study, so nothing was restored.")
        with closing(Database(path)) as database:
            _upgrade(database)
            require_whole(database)
            with database.write() as tx:
                at_s = float(get_fact(tx, BACKUP_TIME) or time_in_name(source.parent) or last_active_s(tx))
                note_restored(tx, at_s)
                log_action(tx, "restore")
    except StoreDamaged as error:
        raise UserError(
            f"{source} is damaged ({error.damage}), so nothing was restored. Try another backup."
        ) from error
    return at_s


def _require_same_study(folder: Path, replaced: Path, study_id: str, backup: Path) -> None:
    """A folder that has never collected anything may take any study's backup."""
    home = read_home(folder)
    own_id = home.study_id if home else None
    with suppress(StoreUnavailable):
        if (found := look_at(replaced, SQLITE)).study_id:
            own_id = found.study_id if found.in_use else None
    if own_id not in (None, study_id):
        raise UserError(
            f"{backup} is a backup of another study, so nothing was restored. Restore it into a new folder."
        )
