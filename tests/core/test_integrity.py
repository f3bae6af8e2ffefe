import sqlite3
import subprocess
from contextlib import closing

import pytest
from alembic import command

from attention_mnist.core.backup import backup
from attention_mnist.core.doctor import examine
from attention_mnist.core.store.database import StoreDamaged
from attention_mnist.core.store.facts import get_fact
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.transfer import study_tables
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules
from support.commands import COMMAND
from support.storage import collected, overwrite_page, run
from support.studies import Clock


def verdict(folder):
    return next(each for each in examine(folder) if each.subject in ("study", "database"))


def test_an_older_study_with_click_paths_is_healthy(tmp_path, monkeypatch):
    folder, upgrade = Study.create(tmp_path / "old"), command.upgrade
    with monkeypatch.context() as patch, Study(folder) as study:
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "0003"))
        migrate(study.database)
    with closing(sqlite3.connect(folder / "study.db")) as old, old:
        for table in ("participants", "batches", "sessions"):
            needed = [
                name for _, name, _, required, *_ in old.execute(f"PRAGMA table_info({table})") if required
            ]
            old.execute(f"INSERT INTO {table} ({', '.join(needed)}) VALUES ({', '.join('1' * len(needed))})")
        old.execute("UPDATE batches SET rules = ?", [Rules().to_json()])
        old.execute("INSERT INTO click_paths VALUES (-77, 1), (5000000000, 1)")
    assert verdict(folder) == ("database", "ok", "SQLite, writable, with 1 session.")
    with Study.open(folder) as study, study.database.read() as tx:
        assert tx.tuples("SELECT * FROM click_paths ORDER BY 1") == [(-77, 1), (5_000_000_000, 1)]


def test_every_table_without_rowid_starts_with_its_key(make_study):
    """SQLite 3.40 may call any other damaged."""
    with make_study().database.read() as tx:
        names = {
            name for (name,) in tx.tuples("SELECT name FROM sqlite_master WHERE sql LIKE '%WITHOUT ROWID%'")
        }
    assert "click_paths" in names
    for table in (table for table in study_tables() if table.name in names):
        assert table.primary_key.columns.keys() == table.columns.keys()[: len(table.primary_key)]


@pytest.mark.parametrize("name", ["clicks", "sessions", "facts", "sessions_by_batch"])
def test_an_overwritten_page_is_found_and_is_never_backed_up(make_study, name):
    folder = collected(make_study)
    overwrite_page(folder / "study.db", name)
    assert verdict(folder).verdict == "fault" and "is damaged" in verdict(folder).message
    result = run("backup", folder)
    assert result.exit_code == 1 and f"{folder / 'study.db'} is damaged" in result.output
    assert list(folder.glob("backups/*")) == []


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM clicks",
        "UPDATE stimulus_sets SET content = CAST(substr(content, 1, 9000) AS BLOB)",
    ],
)
def test_damage_that_leaves_every_page_in_order_is_found(make_study, harm):
    folder = collected(make_study)
    with closing(sqlite3.connect(folder / "study.db")) as database, database:
        database.execute(harm)
    assert "is damaged" in verdict(folder).message


def test_commands_that_meet_damage_say_so(make_study, tmp_path):
    folder = collected(make_study)
    overwrite_page(folder / "study.db", "trials")
    for words in (("export", folder, "--out", tmp_path / "out"), ("analyze", folder)):
        result = run(*words)
        assert result.exit_code == 1 and "attention-mnist restore" in result.output
    served = subprocess.run(
        [*COMMAND, "serve", folder, "--port", "0"], capture_output=True, text=True, timeout=120
    )
    assert served.returncode == 1 and "is damaged" in served.stderr and served.stderr.count("\n") == 1


def test_a_strange_error_is_blamed_on_the_database_only_if_it_is_damaged(make_study):
    folder = collected(make_study)
    with pytest.raises(KeyError), Study.open(folder):
        raise KeyError
    overwrite_page(folder / "study.db", "trials")
    with pytest.raises(StoreDamaged), Study.open(folder):
        raise KeyError


def test_only_the_copy_is_marked_as_a_backup_and_two_at_once_are_both_kept(make_study):
    study = make_study(clock=Clock())
    copies = {backup(study), backup(study)}
    assert len(copies) == 2
    with Study.open(copies.pop()) as copy, copy.database.read() as copied, study.database.read() as own:
        assert (get_fact(copied, "backup_at_s"), get_fact(own, "backup_at_s")) == ("1800000000.0", None)
