"""Faults that the drills' own sizes and seeds might not meet again."""

import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from attention_mnist import analysis
from attention_mnist.core.backup import backup
from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.recruiter import OpenLink
from attention_mnist.core.sessions.admission import MOST_WAITING_ON_RECRUITERS
from attention_mnist.core.stimuli import stimulus_set
from benchmarks.drills.studies import make_used_study
from support.studies import Person, api_client


class HangingRecruiter(OpenLink):
    def __init__(self):
        self.asked, self.answering = threading.Semaphore(0), threading.Event()

    def arrive(self, batch, query):
        self.asked.release()
        assert self.answering.wait(120)
        return super().arrive(batch, query)


def test_a_recruiter_that_hangs_holds_only_so_many_threads(make_study):
    study, recruiter = make_study(), HangingRecruiter()
    person = Person(study, study.open_batch("simulated", 5), client=api_client(study, {"link": recruiter}))
    with ThreadPoolExecutor(MOST_WAITING_ON_RECRUITERS) as pool:
        waiting = [pool.submit(person.arrive) for _ in range(MOST_WAITING_ON_RECRUITERS)]
        assert all(recruiter.asked.acquire(timeout=120) for _ in waiting)
        one_more = person.arrive()
        recruiter.answering.set()
    assert (one_more.status_code, one_more.json()["error"]) == (503, "unavailable")
    assert {each.result().status_code for each in waiting} == {person.arrive().status_code} == {200}


def test_a_backed_up_database_is_for_its_owner_alone(make_study):
    assert stat.S_IMODE((backup(make_study()) / "study.db").stat().st_mode) == 0o600


def test_a_set_too_large_to_read_back_is_not_saved(digits, tmp_path, monkeypatch):
    monkeypatch.setattr(stimulus_set, "MAX_SET_BYTES", 100_000)
    with pytest.raises(UserError, match="Lower --per-class"):
        digits.save(tmp_path / "digits.npz")
    assert list(tmp_path.iterdir()) == []


def test_a_malformed_host_is_a_bad_request(make_study):
    assert api_client(make_study()).get("/dashboard/", headers={"Host": "a..b"}).status_code == 400


def test_an_export_with_a_picture_of_impossible_size_is_refused(tmp_path):
    analysis.export(make_used_study(tmp_path, "pictures"), out := tmp_path / "export")
    trials = out / "trials.csv"
    trials.write_bytes(trials.read_bytes().replace(b",320,", b",4294967296,"))
    with pytest.raises(UserError, match="has a picture of more than 4,096 px"):
        analysis.load(out)
