"""A study has one live database, and never starts again from nothing by mistake."""

import shutil
from contextlib import closing

import pytest

from attention_mnist.core.backup import backup
from attention_mnist.core.doctor import examine
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.location import HOME_FILE
from attention_mnist.core.study import Study
from benchmarks.scratch_database import empty_database
from support.storage import SHORT, collected, rows_of, set_database
from support.studies import Person, dump


def test_a_copy_of_a_served_folder_is_not_taken_for_it(make_study, serve):
    study = make_study()
    server, before = serve(study), dump(study)
    require_served_at(study, server.url)
    assert dump(study) == before
    with Study.open(backup(study)) as copy, pytest.raises(UserError, match="serves another copy"):
        require_served_at(copy, server.url)


def test_a_folder_that_replaced_the_served_one_hears_why(make_study, serve, tmp_path):
    study = make_study()
    server, copy = serve(study), backup(study, tmp_path / "copy")
    shutil.rmtree(study.folder)
    with Study.open(copy.rename(study.folder)) as new, pytest.raises(UserError, match=r"503.*replaced"):
        require_served_at(new, server.url)


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_lost_database_is_not_made_anew(make_study, lose):
    folder = collected(make_study)
    lose(folder / "study.db")
    for _ in range(2):
        with pytest.raises(UserError, match=r"study\.db is missing or empty"):
            Study.open(folder)
    (folder / HOME_FILE).unlink()  # as the message offers
    assert rows_of(folder)["sessions"] == []


def test_a_folder_from_before_the_home_file_is_judged_by_its_backups(make_study):
    with make_study() as study:
        backup(study)
    for name in ("study.db", HOME_FILE):
        (study.folder / name).unlink()
    with pytest.raises(UserError, match="missing or empty"):
        Study.open(study.folder)


def test_a_database_fetched_from_the_server_may_replace_a_pilots(make_study):
    laptop, server = collected(make_study), collected(make_study)
    shutil.copyfile(server / "study.db", laptop / "study.db")
    assert rows_of(laptop) == rows_of(server)


@pytest.mark.parametrize("change", ["to PostgreSQL", "from before the home file", "to SQLite", "to another"])
def test_a_setting_that_would_forget_data_is_refused(make_study, postgresql_url, change):
    with empty_database(postgresql_url) as other:
        old, new = {"to SQLite": (other, "sqlite"), "to another": (other, postgresql_url)}.get(
            change, ("sqlite", postgresql_url)
        )
        folder = collected(make_study, old)
        before = rows_of(folder)
        if change == "from before the home file":
            (folder / HOME_FILE).unlink()
        set_database(folder, new)
        for _ in range(2):
            with pytest.raises(UserError, match="move-database"):
                Study.open(folder)
        set_database(folder, old)
        assert rows_of(folder) == before


def test_a_database_that_cannot_be_reached_is_not_presumed_empty(make_study, postgresql_url):
    with empty_database(postgresql_url) as gone:
        folder = collected(make_study, gone)
    set_database(folder, "sqlite")
    with pytest.raises(UserError, match="may hold data"):
        Study.open(folder)


def test_the_setting_is_free_until_there_is_data_and_so_is_the_spelling(make_study, postgresql_url):
    folder = make_study().folder
    set_database(folder, postgresql_url)
    with Study.open(folder) as study:
        study.open_batch("live", 1)
    set_database(folder, f"{postgresql_url}?application_name=lab")
    assert len(rows_of(folder)["batches"]) == 1


def test_an_older_dump_is_not_taken_for_the_study(make_study, postgresql_url):
    with empty_database(postgresql_url) as live:
        folder = collected(make_study, live)
        with closing(Database(postgresql_url)) as admin, admin.engine.connect() as connection:
            name = live.rpartition("/")[2]
            connection.exec_driver_sql(f"CREATE DATABASE {name}_dump TEMPLATE {name}")
            with Study.open(folder) as study:
                study.open_batch("live", 1)
            set_database(folder, f"{live}_dump")
            with pytest.raises(UserError, match="move-database"):
                Study.open(folder)
            connection.exec_driver_sql(f"DROP DATABASE {name}_dump")


def test_a_study_that_switched_long_ago_opens_and_doctor_tells_of_the_rest(make_study, postgresql_url):
    folder = collected(make_study, postgresql_url)
    shutil.copyfile(collected(make_study) / "study.db", folder / "study.db")
    (folder / HOME_FILE).unlink()
    [finding] = [each for each in examine(folder) if each.subject == "database"]
    assert finding.verdict == "note" and "still has data in study.db" in finding.message


def test_a_running_server_keeps_its_database_when_the_setting_changes(make_study, caplog):
    study = make_study(**SHORT)
    person = Person(study, study.open_batch("live", 1))
    set_database(study.folder, "postgresql://lab@127.0.0.1:9/none")
    assert person.client.get("/health").status_code == 200
    assert "move-database" in caplog.text and study.settings.server.database == "sqlite"
    assert person.finish()["outcome"] == "finished"
