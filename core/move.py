"""Moves a study's data between SQLite and PostgreSQL, or from one PostgreSQL database to another.

The copy is committed as retired, then the original is retired, and only then is the copy brought into use.
Wherever that is interrupted, at most one of them takes writes, and running it again finishes it.
"""

import secrets
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import ValidationError

from attention_mnist.core.backup import set_database_aside, upgrade
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.edit import rewrite_settings, with_server_setting
from attention_mnist.core.settings.model import ServerSettings
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.facts import get_fact, log_action, set_fact
from attention_mnist.core.store.integrity import require_whole
from attention_mnist.core.store.location import SQLITE, locate, look_at, note_home, read_home, require_home
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.retirement import bring_into_use, retire
from attention_mnist.core.store.transfer import copy_tables, drop_tables, hold_writers, study_tables
from attention_mnist.core.study import require_study


class Moved(NamedTuple):
    source: str  # each as in `server.database`; they are equal if the study was there already
    target: str
    rows: int = 0  # copied and verified by this call
    other_tables: tuple[str, ...] = ()  # in the source but not the study's, and so left there
    kept: Path | None = None  # the folder that now holds the retired study.db


def move_database(folder: str | Path, to: str | None = None) -> Moved:
    """`to` is "sqlite" or a URL. By default it is where an interrupted move was going, or the setting."""
    folder = Path(folder)
    require_study(folder)
    try:
        with FileLock(folder / ".move.lock", blocking=False):
            return _move(folder, to)
    except Timeout:
        raise UserError(f"Another command is moving {folder}. Wait for it to finish.") from None


def _move(folder: Path, to: str | None) -> Moved:
    settings = folder / "study.toml"
    setting = read_settings(settings).server.database
    source = _where_the_data_is(folder, setting)
    successor = look_at(folder, source).successor
    target = _checked(to) if to else successor or setting
    settings_text = with_server_setting(settings, "database", target) if setting != target else None
    if successor not in (None, target):
        raise UserError(
            f"A move to {successor} has begun. Finish it with `attention-mnist move-database {folder}` first."
        )
    moved = Moved(source, target)
    if not successor:
        require_home(folder, source)
        if source != target:
            moved = _copy(folder, source, target)
    if source != target:
        _hand_over(folder, source, target)
    if settings_text:
        rewrite_settings(settings, settings_text)
    if study_id := look_at(folder, target).study_id:
        note_home(folder, target, study_id)
    if look_at(folder, SQLITE).successor:
        return moved._replace(kept=set_database_aside(folder, "moved"))
    return moved


def _where_the_data_is(folder: Path, setting: str) -> str:
    if home := read_home(folder):
        return home.database
    return SQLITE if look_at(folder, SQLITE).in_use and not look_at(folder, setting).in_use else setting


def _checked(database: str) -> str:
    try:
        return ServerSettings(database=database).database
    except ValidationError as error:
        raise UserError(f"The database to move to {error.errors()[0]['ctx']['error']}.") from None


def _copy(folder: Path, source: str, target: str) -> Moved:
    tables = study_tables()
    names = [table.name for table in tables]
    with closing(Database(locate(folder, source))) as old, closing(Database(locate(folder, target))) as new:
        look_at(folder, target)  # one that is out of reach must hold up no step
        upgrade(folder, old)
        require_whole(old)
        try:
            with old.write() as original:
                hold_writers(original, tables)
                set_fact(original, "move_id", secrets.token_hex(8))  # fails if another move came first
                study_id = str(get_fact(original, "study_id"))
                _require_vacant(folder, target, new, names, study_id)
                note_home(folder, source, study_id)  # so that a second try knows the original from the copy
                log_action(original, "move-database", f"to {'SQLite' if new.path else 'PostgreSQL'}")
                with new.write() as copy:
                    drop_tables(copy, tables)
                migrate(new)
                with new.write() as copy:
                    hold_writers(copy, tables)
                    rows = copy_tables(original, copy, tables)
                    retire(copy, names, source)
                retire(original, names, target)
                return Moved(source, target, rows, tuple(sorted(original.tables() - set(names))))
        except (old.driver_error, new.driver_error) as error:
            raise UserError(f"Nothing was moved: {str(error).splitlines()[0]}") from error


def _require_vacant(folder: Path, target: str, new: Database, names: list[str], study_id: str) -> None:
    """What an earlier move of this study left behind may be written over."""
    found = look_at(folder, target)
    remedy = "Move that file out of the folder." if new.path else "Give an empty database."
    if found.in_use and not (found.successor and found.study_id == study_id):
        raise UserError(f"{new.name} already holds a study's data, and nothing is overwritten. {remedy}")
    with new.read() as tx:
        if found.study_id is None and (taken := tx.tables().intersection(names)):
            raise UserError(f"{new.name} already has a table called {min(taken)}. {remedy}")


def _hand_over(folder: Path, source: str, target: str) -> None:
    if _move_id(folder, source) != _move_id(folder, target):
        raise UserError(
            f"The study was moved to {locate(folder, target)}, but is not there now. Run this in the folder "
            "that moved it, or set server.database to where the study is now."
        )
    with closing(Database(locate(folder, target))) as new, new.write() as tx:
        bring_into_use(tx)


def _move_id(folder: Path, database: str) -> str | None:
    if look_at(folder, database).study_id is None:
        return None
    with closing(Database(locate(folder, database))) as opened, opened.read() as tx:
        return get_fact(tx, "move_id")
