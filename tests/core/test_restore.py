import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from attention_mnist.core import restore as restoring
from attention_mnist.core.backup import backup
from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.restore import restore
from attention_mnist.core.study import Study
from support.storage import SHORT, collected, overwrite_page, rows_of, run
from support.studies import Clock, Person, Roster, api_client, edit_settings


@pytest.fixture
def backed_up(make_study, tmp_path):
    """A closed study with two sessions, and a backup that has the first."""
    with make_study(**SHORT, clock=Clock()) as study:
        batch = study.open_batch("live", 5)
        Person(study, batch).finish()
        copy = backup(study, tmp_path / "backup")
        Person(study, batch).finish()
        edit_settings(study, title="Edited since")
    return study.folder, copy


def worker(study, batch, name):
    person = Person(study, batch, {"worker": name}, client=api_client(study, {"link": Roster()}))
    person.finish()
    return person


def test_the_data_goes_back_the_settings_stay_and_restoring_can_be_undone(backed_up):
    folder, copy = backed_up
    latest, backup_bytes = rows_of(folder), (copy / "study.db").read_bytes()
    result = json.loads(run("restore", folder, copy, "--json").stdout)
    assert (result["sessions"], result["backup_at_s"], result["to_do"]) == (1, 1_800_000_000, [])
    assert ("backup_at_s", "1800000000.0") in rows_of(folder)["facts"]
    assert "Edited since" in (folder / "study.toml").read_text()
    assert (folder / "study.db").stat().st_mode & 0o077 == 0
    assert (copy / "study.db").read_bytes() == backup_bytes
    assert "with 1 session." in run("restore", folder, copy / "study.db").output
    restore(folder, result["kept"])
    assert rows_of(folder)["choices"] == latest["choices"]
    assert len(list(folder.glob("backups/*-replaced*/study.db"))) == 3


@pytest.mark.parametrize(
    ("harm", "readable"),
    [
        (lambda path: overwrite_page(path, "clicks"), True),
        (lambda path: overwrite_page(path, "sessions"), False),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), False),
        (lambda path: path.write_text("not a database " * 99), False),
        (lambda path: path.write_text(""), False),
        (lambda path: path.unlink(), False),
        (lambda path: shutil.rmtree(path.parent), False),
    ],
    ids=["clicks", "sessions", "cut short", "garbage", "emptied", "deleted", "folder gone"],
)
def test_a_study_is_restored_whatever_happened_to_it(backed_up, harm, readable):
    folder, copy = backed_up
    harm(path := folder / "study.db")
    harmed = path.read_bytes() if path.exists() else None
    done = restore(folder, copy)
    assert (done.kept and (done.kept / "study.db").read_bytes()) == harmed
    assert bool(done.to_do) != readable
    assert (done.sessions, done.sessions_kept_for_pay) == (1, readable)
    assert len(rows_of(folder)["sessions"]) == 1 + readable
    assert run("doctor", folder).exit_code == 0


def test_a_wrong_backup_changes_nothing(backed_up, make_study, tmp_path):
    folder, copy = backed_up
    before, other = rows_of(folder), collected(make_study)
    overwrite_page(copy / "study.db", "clicks")
    (tmp_path / "empty.db").touch()
    for wrong, said in [
        (copy, f"{copy / 'study.db'} is damaged"),
        (copy / "consent.md", "is damaged"),
        (other, "another study"),
        (folder, "own database"),
        (tmp_path, "There is no"),
        (tmp_path / "empty.db", "holds no study"),
    ]:
        result = run("restore", folder, wrong)
        assert result.exit_code == 1 and said in result.output
    assert rows_of(folder) == before and not list(folder.glob("backups/*"))
    (folder / "study.db").unlink()
    assert "another study" in run("restore", folder, other).output
    assert "holds files but no study" in run("restore", tmp_path, other).output


def test_a_study_in_use_is_not_restored(backed_up):
    folder, copy = backed_up
    with Study.open(folder), pytest.raises(UserError, match="in use"):
        restore(folder, copy)


def test_a_live_study_is_not_taken_for_a_backup(make_study, tmp_path):
    study = make_study()
    with pytest.raises(UserError, match="Give the study first"):
        restore(backup(study), study.folder)
    with pytest.raises(UserError, match="Make a backup of it"):
        restore(tmp_path / "new", study.folder)


def test_a_study_that_is_used_during_the_restore_is_left_as_it_is(backed_up, monkeypatch):
    folder, copy = backed_up

    def launch_meanwhile(_):
        with Study.open(folder) as study:
            study.open_batch("live", 1)

    monkeypatch.setattr(restoring, "require_whole", launch_meanwhile)
    with pytest.raises(UserError, match="used just now"):
        restore(folder, copy)
    assert len(rows_of(folder)["batches"]) == 2


def test_a_study_on_postgresql_is_not_restored(backed_up, make_study, postgresql_url):
    with pytest.raises(UserError, match="pg_restore"):
        restore(collected(make_study, postgresql_url), backed_up[1])


@pytest.mark.parametrize(("name", "at_s"), [("2027-01-15T090000Z", 1_800_003_600), ("mine", 1_900_000_000)])
def test_an_unmarked_backup_is_dated_by_its_name_or_its_last_sign_of_life(backed_up, name, at_s):
    folder, copy = backed_up
    with closing(sqlite3.connect(copy / "study.db")) as old, old:
        old.execute("DELETE FROM facts WHERE name = 'backup_at_s'")
        old.execute("INSERT INTO facts VALUES ('heartbeat_at_s', '1900000000')")
    restore(folder, copy.rename(copy.with_name(name)))
    assert ("backup_at_s", f"{at_s}.0") in rows_of(folder)["facts"]


def test_withdrawals_and_erasures_are_made_again(make_study, tmp_path):
    with make_study(**SHORT) as study:
        batch = study.open_batch("simulated", 5)
        _, withdrawing, _ = (worker(study, batch, name) for name in ("STAYING", "WITHDRAWING", "ERASEDONE"))
        copy = backup(study, tmp_path / "elsewhere")  # where `forget` does not reach it
        withdrawing.do("withdraw")
        forget_participant(study, "ERASEDONE")
        worker(study, batch, "LATECOMER").do("withdraw")
    for _ in range(2):
        done = restore(study.folder, copy)
        assert (done.withdrawn_again, done.forgotten_again, done.to_do) == (1, 1, [])
        assert b"ERASEDONE" not in (study.folder / "study.db").read_bytes()
    with Study.open(study.folder) as restored, restored.database.read() as tx:
        assert tx.tuples("SELECT id FROM sessions WHERE withdrawn_at_s IS NULL") == [(1,)]
        assert tx.tuples("SELECT DISTINCT session_id FROM trials ORDER BY 1") == [(1,), (2,)]


@pytest.mark.parametrize("kind", ["simulated", "live"])
def test_identities_are_erased_again(make_study, kind, tmp_path):
    with make_study(**SHORT, pay={"base_pay_cents": 0, "bonus_cents_per_point": 0}) as study:
        worker(study, study.open_batch(kind, 5), "WORKERONE")
        copy = backup(study, tmp_path / "elsewhere")  # where `forget` does not reach it
        with study.database.write() as tx:
            tx.update("batches", 1, status="closed")
        forget_identities(study)
    done = restore(study.folder, copy)
    assert len(rows_of(study.folder)["identities"]) == len(done.to_do) == 0
