import pytest

from benchmarks.drills import fuzzing, machine, oversized, requests
from benchmarks.drills.formats import FORMATS


def test_any_sequence_of_requests_follows_the_rules(tmp_path, database_setting):
    report = machine.against_the_rules(tmp_path, database_setting, 20)
    assert report.faults == []
    assert {"complete", "abandoned", "finished", "vanished"} <= report.figures.keys()


def test_no_damaged_request_makes_the_server_fault(tmp_path, database_setting):
    assert requests.fuzz_requests(tmp_path, database_setting, 400).faults == []


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_is_read_or_explained(tmp_path, name):
    report = fuzzing.fuzz_format(tmp_path, name, range(20))
    assert report.faults == []
    assert report.figures["refused"] > 0


def test_oversized_bodies_are_refused_unread(tmp_path):
    assert requests.oversized_bodies(tmp_path, 1024).faults == []


def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    assert oversized.oversized_files(tmp_path).faults == []
