"""An exam and its answers, as version 0.1.0 stored them."""

import json
import re

import httpx

from support.commands import running
from support.stored import assert_keeps


def test_the_answers_score_the_same(old, recorded):
    with running(
        "turing", "run", old / "turing/exam.json", "--name", "simulated", "--no-browser", "--json"
    ) as run:
        assert "has finished" in run.stderr.readline()
        assert_keeps(json.load(run.stdout), recorded["turing"]["scores"])


def test_someone_who_was_halfway_goes_on(old, recorded):
    with running(
        "turing", "run", old / "turing/exam.json", "--name", "simulated-halfway", "--no-browser"
    ) as run:
        url = re.search(r"http://\S+", run.stdout.readline())[0]
        assert_keeps(httpx.get(f"{url}view").json(), recorded["turing"]["halfway_view"])
        assert httpx.get(f"{url}image/0").is_success
        assert httpx.post(f"{url}action", json={"turn": "5", "do": "yes"}).json()["turn"] == "6"
