import pytest

from benchmarks.drills import fuzzing, machine, requests
from benchmarks.drills.formats import FORMATS


def test_any_sequence_of_requests_follows_the_rules(tmp_path, database_setting):
    report = machine.against_the_rules(tmp_path, database_setting, 20)
    assert report.faults == []
    assert {"complete", "abandoned", "finished", "vanished"} <= report.figures.keys()


def test_no_damaged_request_makes_the_server_fault(tmp_path, database_setting):
    assert requests.fuzz_requests(tmp_path, database_setting, 300, "pictures").faults == []


# Damage that once gave a traceback, and that the first few cases do not meet.
FOUND = {
    "CSV export": [181],
    "JSON export": [408],
    "scene images": [268, 322],
    "vocabulary": [202],
    "exam for a system": [192, 461],
    "tables of points": [141],
    "exam for a crowd": [202],
    "exam's export": [337],
    "backup": [103],
    "Parquet export": [318, 350],
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_or_oversized_file_is_read_or_explained(tmp_path, name):
    report = fuzzing.fuzz_format(tmp_path, name, [*range(8), *FOUND.get(name, ())])
    assert report.faults == []
    assert report.figures.get("refused") or name.startswith("saved")  # whose damaged trials are played again


def test_oversized_bodies_are_refused_unread(tmp_path):
    assert requests.oversized_bodies(tmp_path, 1024).faults == []
