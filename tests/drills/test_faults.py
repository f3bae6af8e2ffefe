"""The drills of benchmarks/drills at their shortest."""

import pytest

from benchmarks.drills import copies, crashes, network, storage
from benchmarks.drills.processes import own_cluster
from benchmarks.drills.report import CannotRun
from support.needs import missing


@pytest.fixture
def cluster():
    try:
        with own_cluster() as started:
            yield started
    except CannotRun as reason:
        missing(str(reason))


def test_nothing_acknowledged_is_lost_or_doubled_by_sigkill(tmp_path, database_setting):
    report = crashes.kills(tmp_path, database_setting, 3)
    assert report.faults == []
    assert report.figures["requests cut off"] > 0


def test_two_servers_outlive_a_kill_and_a_restart_of_postgresql(tmp_path, cluster):
    assert crashes.two_servers(tmp_path, cluster, 1, "exam").faults == []


def test_a_frozen_server_does_not_hold_up_the_other(tmp_path, postgresql_url):
    assert crashes.frozen_server(tmp_path, postgresql_url, 30).faults == []


def test_a_full_disk_acknowledges_nothing_and_service_recovers():
    try:
        assert storage.full_disk(2).faults == []
    except CannotRun as reason:
        pytest.skip(f"{reason}; the next test stands in")


def test_refused_writes_acknowledge_nothing_and_service_recovers(tmp_path):
    assert storage.size_limit(tmp_path, 1).faults == []


def test_a_locked_database_acknowledges_nothing_and_service_recovers(tmp_path, database_setting):
    assert storage.locked(tmp_path, database_setting, 1).faults == []


def test_an_export_and_a_backup_under_load_are_whole(tmp_path):
    assert storage.copies(tmp_path, "sqlite", 1, "exam", steps=200).faults == []


def test_dropped_delayed_and_repeated_requests_count_once(tmp_path, database_setting):
    report = network.bad_line(tmp_path, database_setting, 100, "pictures")
    assert report.faults == []
    assert all(report.figures[mishap] for mishap in ("dropped", "reply lost", "doubled", "delayed"))


def test_slow_clients_hold_up_nobody(tmp_path):
    assert network.slow_clients(tmp_path, 50, 30).faults == []


@pytest.mark.parametrize("recruiter", ["mturk", "prolific"])
def test_after_restores_copies_and_moves_the_stand_ins_books_equal_ours(tmp_path, recruiter, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    report = copies.restores_copies_and_moves(tmp_path, recruiter, range(1))
    assert report.faults == []
    assert report.figures["restores"] and report.figures["payments"]
