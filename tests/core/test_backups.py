"""Timed backups, the backup before an upgrade, and what `forget` does to them all."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_mnist.core import backup as backups
from attention_mnist.core.backup import backup
from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.move import move_database
from attention_mnist.core.restore import restore
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.store.location import look_at
from attention_mnist.core.store.migrate import is_outdated, migrate
from attention_mnist.core.study import Study
from attention_mnist.core.timed_backups import HOUR_S, timed_backup, times_to_keep
from support.storage import SHORT, collected, overwrite_page, rows_of, run
from support.studies import Person, Roster, api_client

UNPAID = {"base_pay_cents": 0, "bonus_cents_per_point": 0}


def worker(study, batch, name):
    person = Person(study, batch, {"worker": name}, client=api_client(study, {"link": Roster()}))
    person.finish()
    return person


def files_with(folder, word):
    return [path for path in folder.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


def value(path, query):
    with closing(sqlite3.connect(path / "study.db")) as database:
        return database.execute(query).fetchone()[0]


def old_study(folder, database="sqlite"):
    Study.create(folder, settings=Settings.model_validate({"server": {"database": database}}))
    with Study(folder) as study:
        migrate(study.database, up_to="0007")
    return folder


@given(st.lists(st.integers(0, 2000), min_size=1, unique=True))
def test_thinning_after_each_backup_keeps_what_thinning_once_would(hours):
    times, kept = sorted(hour * HOUR_S for hour in hours), set()
    for at_s in times:
        kept = times_to_keep({*kept, at_s})
    assert kept == times_to_keep(times) >= set(times[-6:]) and len(kept) <= 15


def test_hourly_backups_reach_back_three_weeks():
    hours = {at_s // HOUR_S for at_s in times_to_keep(hour * HOUR_S for hour in range(1020))}
    assert hours == {*range(1014, 1020), *range(887, 1008, 24), 839, 671}


def test_only_timed_backups_are_thinned_and_only_after_a_good_one(make_study):
    folder = collected(make_study)
    names = [f"2020-01-01T{hour:02}0000Z-timed" for hour in range(8)]
    others = ["2019-01-01T000000Z", "2019-01-01T000000Z-upgrade", "2019-01-01T000000Z-timed-keep"]
    for name in (*names, *others, ".partial-killed"):
        (folder / "backups" / name).mkdir(parents=True)
    made = json.loads(run("backup", folder, "--timed", "--json").stdout)["backup"].rpartition("/")[2]
    left = {path.name for path in (folder / "backups").iterdir()}
    assert left == {made, *names[3:], *others}
    overwrite_page(folder / "study.db", "clicks")
    assert "No backup was made" in run("backup", folder, "--timed").stderr
    assert {path.name for path in (folder / "backups").iterdir()} == left


def test_a_backup_leaves_room_for_the_study(make_study, monkeypatch):
    study, usage = make_study(), shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=150_000_000))
    with pytest.raises(UserError, match=r"needs 20\d MB free .* has 150 MB"):
        timed_backup(study)


def test_a_filling_disk_keeps_the_two_newest(make_study, monkeypatch):
    study, usage = make_study(), shutil.disk_usage(".")
    for hour in range(4):
        (study.folder / f"backups/2020-01-01T0{hour}0000Z-timed").mkdir(parents=True)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=201_000_000))
    made = timed_backup(study)
    assert sorted(study.folder.glob("backups/*")) == [made.with_name("2020-01-01T030000Z-timed"), made]


def test_a_backup_of_postgresql_is_a_study_on_sqlite(make_study, postgresql_url, tmp_path):
    folder = collected(make_study, postgresql_url)
    with Study.open(folder) as study:
        copy = backup(study)
    assert postgresql_url not in (copy / "study.toml").read_text()
    assert restore(tmp_path / "new", copy).sessions == 1
    live, restored = rows_of(folder), rows_of(tmp_path / "new")
    assert all(restored[name] == live[name] != [] for name in ("sessions", "trials", "clicks", "batches"))


def test_an_upgrade_first_backs_up_the_study_as_it_was(tmp_path, database_setting, caplog):
    folder = old_study(tmp_path / "old", database_setting)
    for _ in range(2):
        Study.open(folder).close()
    [copy] = (folder / "backups").iterdir()
    assert copy.name.endswith("Z-upgrade") and str(copy) in caplog.text
    assert value(copy, "SELECT version_num FROM alembic_version") == "0007"
    assert look_at(copy, "sqlite").study_id == look_at(folder, database_setting).study_id


@pytest.mark.parametrize("failing", ["migrate", "require_whole"])
def test_an_upgrade_or_its_backup_that_fails_leaves_all_as_it_was(tmp_path, monkeypatch, failing):
    def fail(_):
        raise UserError("failed")

    folder = old_study(tmp_path / "old")
    monkeypatch.setattr(backups, failing, fail)
    with pytest.raises(UserError, match="failed"):
        Study.open(folder)
    with Study(folder) as study:
        assert is_outdated(study.database) and not list(folder.glob("backups/*"))


def test_forgetting_reaches_every_kind_of_backup(make_study, postgresql_url):
    with make_study(**SHORT, pay=UNPAID) as study:
        batch = study.open_batch("live", 5)
        untouched = backup(study)
        as_it_was = (untouched / "study.db").read_bytes()
        worker(study, batch, "STAYING")
        code = worker(study, batch, "ERASEDONE").state["code"]
        timed = timed_backup(study)
    folder = study.folder
    replaced = restore(folder, timed).kept
    moved = move_database(folder, postgresql_url).kept
    assert len(files_with(folder, "ERASEDONE")) == 3
    assert "That includes 4 backups." in run("forget", folder, "erasedone", "--yes").stdout
    assert files_with(folder, "ERASEDONE") == files_with(folder, code) == []
    assert (untouched / "study.db").read_bytes() == as_it_was
    for each in (timed, replaced, moved):
        assert value(each, "SELECT group_concat(DISTINCT session_id) FROM trials") == "1"
    with pytest.raises(sqlite3.IntegrityError, match="has moved"):
        value(moved, "DELETE FROM facts")
    assert restore(folder.with_name("again"), timed).sessions == 2


def test_someone_who_is_only_in_a_replaced_database_can_be_forgotten(make_study):
    with make_study(**SHORT) as study:
        batch = study.open_batch("simulated", 5)
        copy = backup(study)
        worker(study, batch, "LOSTONE")
    restore(study.folder, copy)
    assert files_with(study.folder, "LOSTONE")
    assert run("forget", study.folder, "LOSTONE", "--yes").exit_code == 0
    assert not files_with(study.folder, "LOSTONE")


def test_a_backup_keeps_an_id_only_while_the_study_owes_money(make_study):
    with make_study(**SHORT, pay={"budget_cents": 10_000}) as study:
        worker(study, study.open_batch("live", 5), "OWEDONE")
        copy = backup(study)
        assert forget_participant(study, "OWEDONE").awaiting_pay == 1
        assert files_with(copy, "OWEDONE") and value(copy, "SELECT count(*) FROM trials") == 0
    assert run("pay", study.folder, "--csv", study.folder.with_name("list.csv")).exit_code == 0
    assert run("pay", study.folder, "--record-paid", "--yes").exit_code == 0
    assert run("forget", study.folder, "OWEDONE", "--yes").exit_code == 0
    assert not files_with(study.folder, "OWEDONE")


def test_identities_leave_the_backups_and_a_damaged_one_is_named(make_study):
    study = make_study(**SHORT, pay=UNPAID)
    code = worker(study, study.open_batch("live", 5), "WORKERONE").state["code"]
    damaged, whole = backup(study), backup(study)
    overwrite_page(damaged / "study.db", "clicks")
    with study.database.write() as tx:
        tx.update("batches", 1, status="closed")
    with pytest.raises(UserError, match=f"The study is erased, but not {damaged}: damaged"):
        forget_identities(study)
    assert files_with(study.folder, "WORKERONE") == files_with(study.folder, code) == [damaged / "study.db"]
    assert (
        value(whole, "SELECT count(*) FROM clicks") == value(study.folder, "SELECT count(*) FROM clicks") > 0
    )
