import json
import shutil
from contextlib import closing

import pytest
from filelock import FileLock

from attention_mnist.core import move
from attention_mnist.core.errors import UserError
from attention_mnist.core.move import move_database
from attention_mnist.core.recruiting.batches import get_batch
from attention_mnist.core.restore import restore
from attention_mnist.core.store import transfer
from attention_mnist.core.store.database import Database, StoreDisplaced
from attention_mnist.core.store.location import HOME_FILE
from attention_mnist.core.study import Study
from benchmarks.scratch_database import empty_database
from support.storage import SHORT, collected, overwrite_page, rows_of, run, set_database
from support.studies import Person


def data_of(folder):
    """Without the two tables in which a move notes itself."""
    return {table: rows for table, rows in rows_of(folder).items() if table not in ("facts", "actions")}


def one_more_finishes(folder):
    with Study.open(folder) as study:
        with study.database.read() as tx:
            batch = get_batch(tx, 1)
        person = Person(study, batch)
        person.finish()
        return person.row()["id"]


def test_everything_goes_there_and_back_and_new_rows_follow_on(make_study, postgresql_url):
    folder = collected(make_study)
    settings = (folder / "study.toml").read_text()
    with empty_database(postgresql_url) as second:
        for session, target in enumerate([postgresql_url, second, postgresql_url, "sqlite"], start=2):
            before = data_of(folder)
            result = json.loads(run("move-database", folder, target, "--json").stdout)
            assert data_of(folder) == before
            copied = rows_of(folder) | {"tallies": []}  # the target works those out
            assert result["rows"] == 1 + sum(map(len, copied.values()))  # and the stimulus set
            assert move_database(folder, target) == (target, target, 0, (), None)
            assert (folder / "study.db").exists() == (target == "sqlite")
            assert one_more_finishes(folder) == session
    assert (folder / "study.toml").read_text().replace('database = "sqlite"\n', "") == settings


def test_the_setting_may_be_edited_first_even_in_an_older_folder(make_study, postgresql_url):
    folder = collected(make_study)
    before = data_of(folder)
    set_database(folder, postgresql_url)
    (folder / HOME_FILE).unlink()
    with FileLock(folder / ".move.lock"):
        assert "Another command is moving" in run("move-database", folder).output
    assert "Copied and verified" in run("move-database", folder).output
    assert data_of(folder) == before


@pytest.mark.parametrize("text", ["", "[server] # here\n", "server = { database = 'SQLite' }"])
def test_any_way_of_writing_the_setting_is_edited(tmp_path, postgresql_url, text):
    folder = Study.create(tmp_path / "new")
    (folder / "study.toml").write_text(text)
    move_database(folder, postgresql_url)
    with Study.open(folder) as study:
        assert study.settings.server.database == postgresql_url


@pytest.mark.parametrize("to_sqlite", [False, True])
def test_a_running_server_stores_nothing_in_the_old_database(make_study, postgresql_url, to_sqlite):
    source, target = (postgresql_url, "sqlite") if to_sqlite else ("sqlite", postgresql_url)
    study = make_study(**SHORT, server={"database": source})
    batch = study.open_batch("live", 1)
    person = Person(study, batch).go_to("trial")
    clicked = person.click()
    move_database(study.folder, target)
    assert person.send("choose", person.at(classes=["1"])).status_code == 503
    assert person.client.get("/health").status_code == 503
    with Study.open(study.folder) as restarted:
        again = Person(restarted, batch)
        again.token = person.token
        assert again.do("state") == clicked


def test_the_old_database_is_no_second_study_but_can_be_restored(make_study, postgresql_url, tmp_path):
    folder = collected(make_study)
    copy, before = shutil.copytree(folder, tmp_path / "copy"), data_of(folder)
    kept = move_database(folder, postgresql_url).kept
    shutil.copyfile(kept / "study.db", copy / "study.db")
    with pytest.raises(UserError, match="not this study's live database"):
        Study.open(copy)
    with closing(Database(copy / "study.db")) as old, pytest.raises(StoreDisplaced), old.write() as tx:
        tx.run("DELETE FROM choices")
    restore(copy, kept)
    assert data_of(copy) == before


def test_another_servers_folder_follows_the_move(make_study, postgresql_url, tmp_path):
    with empty_database(postgresql_url) as old:
        folder = collected(make_study, old)
        second = shutil.copytree(folder, tmp_path / "second")
        move_database(folder, postgresql_url)
        with pytest.raises(UserError, match="not this study's live database"):
            Study.open(second)
        assert move_database(second).rows == 0
    assert rows_of(second) == rows_of(folder)


@pytest.mark.parametrize("to_sqlite", [False, True])
@pytest.mark.parametrize(
    ("step", "call", "usable"),
    [
        ("copy_tables", 1, True),
        ("retire", 2, True),
        ("bring_into_use", 1, False),
        ("rewrite_settings", 1, False),
        ("note_home", 1, True),
    ],
)
def test_an_interrupted_move_is_finished_by_the_next(
    make_study, postgresql_url, monkeypatch, step, call, usable, to_sqlite
):
    source, target = (postgresql_url, "sqlite") if to_sqlite else ("sqlite", postgresql_url)
    folder = collected(make_study, source)
    real, calls = getattr(move, step), iter(range(1, 9))

    def interrupted(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(move, step, interrupted)
        move_database(folder, target)
    if usable:
        assert one_more_finishes(folder) == 2
    else:
        with pytest.raises(UserError, match="finish the move"):
            Study.open(folder)
    move_database(folder, target)
    assert one_more_finishes(folder) == 2 + usable
    assert (folder / "study.db").exists() == to_sqlite


def test_a_copy_that_differs_is_not_used(make_study, postgresql_url, monkeypatch):
    folder = collected(make_study)
    before, real = rows_of(folder), transfer.Transaction.insert_many

    def faulty(tx, table, columns, rows):
        real(tx, table, columns, rows)
        if table == "clicks":
            tx.run("UPDATE clicks SET x_px = x_px + 0.001 WHERE episode = 1")

    monkeypatch.setattr(transfer.Transaction, "insert_many", faulty)
    with pytest.raises(UserError, match="table clicks differs"):
        move_database(folder, postgresql_url)
    assert rows_of(folder) == before


def test_other_peoples_tables_and_studies_are_left_alone(make_study, postgresql_url):
    theirs, ours = collected(make_study, postgresql_url), collected(make_study)
    with pytest.raises(UserError, match="already holds a study's data"):
        move_database(ours, postgresql_url)
    with closing(Database(postgresql_url)) as shared:
        with shared.write() as tx:
            tx.run("CREATE TABLE notes (note TEXT)")
        assert move_database(theirs, "sqlite").other_tables == ("notes",)
        with shared.write() as tx:
            assert tx.run("INSERT INTO notes VALUES ('still ours')") == 1
    with pytest.raises(UserError, match="already holds a study's data"):
        move_database(ours, postgresql_url)


def test_a_table_that_only_shares_a_name_with_ours_is_not_dropped(make_study, postgresql_url):
    with closing(Database(postgresql_url)) as shared:
        with shared.write() as tx:
            tx.run("CREATE TABLE participants AS SELECT 'theirs' AS name")
        with pytest.raises(UserError, match="already has a table called participants"):
            move_database(collected(make_study), postgresql_url)
        with shared.read() as tx:
            assert tx.value("SELECT name FROM participants") == "theirs"


def test_a_damaged_study_is_not_moved(make_study, postgresql_url):
    folder = collected(make_study)
    overwrite_page(folder / "study.db", "sessions_by_batch")
    with pytest.raises(UserError, match="is damaged"):
        move_database(folder, postgresql_url)


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ("mysql://x", "start with postgresql://"),
        ("postgresql://lab:hunter2@127.0.0.1:9/x", "must not hold a password"),
        ("postgresql://lab@127.0.0.1:9/x", "Cannot open the database"),
    ],
)
def test_a_wrong_target_changes_nothing(make_study, target, said):
    folder = collected(make_study)
    before, result = rows_of(folder), run("move-database", folder, target)
    assert result.exit_code == 1 and said in result.output and "hunter2" not in result.output
    assert rows_of(folder) == before
