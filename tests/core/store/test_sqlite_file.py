"""What people do to a study's files while it is served."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from attention_mnist.core.backup import backup
from attention_mnist.core.store.database import Database, StoreDisplaced
from attention_mnist.core.store.facts import get_fact, set_fact
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.study import Study
from support.studies import Person


def shell(line, folder):
    """In another process, since closing a file here would drop this one's locks on it."""
    subprocess.run(line.replace("STUDY", folder.name), shell=True, check=True, cwd=folder.parent)


def checkpoint(study):
    with closing(sqlite3.connect(study.database.path)) as other:
        assert other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)


def click(person):
    return person.send("click", person.at(x_px=5, y_px=5))


@pytest.fixture
def person(make_study):
    study = make_study()
    return Person(study, study.open_batch("pilot", 9, trials_only=True)).join()


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        ("cp -R STUDY copy && rm -r STUDY && mv copy STUDY", "moved, replaced or deleted"),
        ("cp -R STUDY other-disk && rm -r STUDY", "moved, replaced or deleted"),
        ("mv STUDY renamed", "moved, replaced or deleted"),
        ("rm STUDY/study.db", "moved, replaced or deleted"),
        ("cp backup/study.db new.db && mv new.db STUDY/study.db", "moved, replaced or deleted"),
        ("rm STUDY/study.db-wal", "-wal file"),
        ("cp backup/study.db STUDY/study.db", "overwritten"),
        ("cp earlier.db STUDY/study.db", "overwritten"),
        ("cp study-1/study.db STUDY/study.db", "overwritten"),
        (": > STUDY/study.db", "overwritten"),
        ("cp STUDY/consent.md STUDY/study.db", "overwritten"),
    ],
)
def test_no_step_is_acknowledged_into_a_file_that_is_not_the_studys(person, make_study, mishap, said):
    study = person.study
    make_study().close()
    backup(study, study.folder.parent / "backup")
    shell("cp STUDY/study.db earlier.db", study.folder)
    checkpoint(study)
    assert person.client.get("/health").status_code == 200
    shell(mishap, study.folder)
    health = person.client.get("/health")
    assert health.status_code == 503 and said in health.json()["problem"]
    assert str(study.folder) not in health.text
    assert [click(person).status_code for _ in range(2)] == [503, 503]


def test_a_backup_written_over_a_study_that_has_had_no_checkpoint_is_noticed(person):
    shell(f"cp {backup(person.study)}/study.db STUDY/study.db", person.study.folder)
    assert click(person).status_code == 503


def test_a_commit_is_not_acknowledged_if_the_file_went_meanwhile(person):
    with pytest.raises(StoreDisplaced), person.study.database.write() as tx:
        set_fact(tx, "step", "1")
        shell("rm -r STUDY", person.study.folder)


def test_a_folder_that_is_put_back_is_served_again(person):
    shell("mv STUDY away", person.study.folder)
    assert click(person).status_code == 503
    shell("mv away STUDY", person.study.folder)
    assert click(person).status_code == person.client.get("/health").status_code == 200


def test_no_new_connection_is_made_to_a_file_that_took_its_place(person):
    person.study.close()
    shell("cp -R STUDY copy && rm -r STUDY && mv copy STUDY", person.study.folder)
    assert "moved, replaced or deleted" in person.client.get("/health").json()["problem"]


def test_stopping_saves_what_a_deleted_log_held(person):
    person.click()
    shell("rm STUDY/study.db-wal", person.study.folder)
    person.study.close()
    with Study.open(person.study.folder) as again, again.database.read() as tx:
        assert tx.value("SELECT count(*) FROM clicks") == 1


def test_harmless_things_stop_nobody(person):
    study = person.study
    vacuum = f"{sys.executable} -c \"import sqlite3; sqlite3.connect('STUDY/study.db').execute('VACUUM')\""
    for line in ("touch STUDY/study.db", "cp -R STUDY copy", "chmod 640 STUDY/study.db", vacuum):
        shell(line, study.folder)
        person.click()
        checkpoint(study)
        person.choose("1")
    assert person.state["trial"]["episode"] == 5


def test_two_writers_keep_the_log_short_without_automatic_checkpoints(tmp_path):
    with closing(Database(tmp_path / "a.db")) as first, closing(Database(tmp_path / "a.db")) as second:
        migrate(first)
        for number in range(60):  # 30 MB
            with (first if number % 20 else second).write() as tx:
                set_fact(tx, "large", str(number % 10) * 500_000)
            assert (tmp_path / "a.db-wal").stat().st_size < 6_000_000
        with second.read() as tx:
            assert get_fact(tx, "large") == "9" * 500_000
            assert (tx.value("PRAGMA wal_autocheckpoint"), tx.value("PRAGMA fullfsync")) == (0, 1)
