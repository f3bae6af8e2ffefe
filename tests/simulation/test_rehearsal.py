import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core import fieldwork
from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.study import Study
from attention_mnist.prolific.market import ProlificMarket
from attention_mnist.simulation.participant import SimulatedParticipant
from attention_mnist.simulation.rehearsal.run import Script, launched, rehearse
from attention_mnist.simulation.rehearsal.study import recruiters
from attention_mnist.simulation.rehearsal.workers import TROUBLES, cast
from support.specifications import check_mturk_calls, check_prolific_calls
from support.studies import Person, edit_settings, few_stimuli

SHORT = {"task": {"episodes": 2}, "session": {"trials": 2, "practice": False}}
PAY = {"bonus_cents_per_point": 50}
COMMAND = [sys.executable, "-m", "attention_mnist.cli", "rehearse"]


def first_request(listener):
    listener.setblocking(False)
    with suppress(BlockingIOError), listener.accept()[0] as connection:
        return connection.recv(200)
    return None


def batches(study):
    with study.database.read() as tx:
        return list_batches(tx, "rehearsal")


@pytest.mark.parametrize("recruiter", ["mturk", "prolific"])
def test_a_fresh_study_needs_no_account_and_heeds_none(tmp_path, recruiter):
    folder = Study.create(tmp_path / "fresh")
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with socket.create_server(("127.0.0.1", 0)) as trap:
        address = f"http://127.0.0.1:{trap.getsockname()[1]}"
        environment = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
        environment |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY", "AWS_ENDPOINT_URL"), address)
        environment |= {"AWS_PROFILE": "the-lab", "PROLIFIC_API_TOKEN": "the-real-one"}
        words = [folder, "--recruiter", recruiter, "--participants", "2", "--json"]
        run = subprocess.run([*COMMAND, *words], env=environment, capture_output=True, text=True, timeout=300)
        assert first_request(trap) is None
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert 600 < result["owed_cents"] == result["paid_cents"] <= 720
    assert (result["paid_twice"], result["unconfirmed"], result["sessions"]) == (0, 0, {"finished": 2})
    assert {path: path.read_bytes() for path in files} == files


@pytest.mark.parametrize("recruiter", ["mturk", "prolific"])
def test_faults_cost_nobody_anything(make_study, shared, recruiter):
    study = make_study(**SHORT, pay=PAY)
    with launched(study.folder, Script(recruiter, 14, faults=True, seed=1)) as rehearsal:
        result = rehearsal.finish()
    assert result.failures == []
    assert result.paid_cents + result.unconfirmed_cents >= result.owed_cents >= result.paid_cents > 3000
    met = {"throttled", "server_error", "reply_lost_after_money_moved", "late_submissions", "forged_arrivals"}
    if recruiter == "mturk":
        met |= {"reused_assignment_ids", "expired_tokens"}
        sent, operations = "SendBonus", check_mturk_calls(rehearsal.market.calls)
    else:
        sent, operations = (
            "POST bulk-bonus-payments/{id}/pay/",
            check_prolific_calls(rehearsal.market.calls, shared),
        )
    assert met <= result.faults.keys()
    assert sent in operations
    assert {f"before {sent}", f"after {sent}"} <= set(result.killed_at)
    assert result.unconfirmed > 0  # the bonus that was about to be sent


def test_a_link_is_paid_from_its_list_on_postgresql(make_study, postgresql_url):
    study = make_study(**SHORT, pay=PAY, server={"database": postgresql_url})
    result = rehearse(study.folder, Script("link", 6, faults=True))
    assert result.failures == []
    assert result.sessions == {"finished": 4, "stopped_early": 1, "vanished": 1}
    assert result.paid_cents == result.owed_cents > 1200
    assert any("record_list_paid" in step for step in result.killed_at)


def test_a_client_that_pays_twice_or_not_at_all_is_caught(make_study, monkeypatch):
    study, pay, times = make_study(session=SHORT["session"]), ProlificMarket._pay, iter([2, 0])

    def faulty(market, bulk_id):
        for _ in range(next(times)):
            pay(market, bulk_id)
        return 0

    monkeypatch.setattr(ProlificMarket, "bonuses_per_request", 1)
    monkeypatch.setattr(ProlificMarket, "_pay", faulty)
    run = CliRunner().invoke(
        main, ["rehearse", str(study.folder), "--recruiter", "prolific", "--participants", "2", "--json"]
    )
    result = json.loads(run.stdout)
    assert (run.exit_code, result["paid_twice"], result["overpaid"], result["forgotten"]) == (1, 1, 1, 1)
    assert "paid twice" in run.stderr


def test_it_repeats_past_coverage_budget_and_currency_and_leaves_live_data_alone(make_study, digits):
    study = make_study(
        **SHORT,
        stimulus_set=few_stimuli(digits, 2),
        coverage={"target": 1},
        pay={"rehearsal_budget_cents": 1500},
        prolific={"workspace": "The lab's"},
        mturk={"exclude_qualifications": ["3EARLIERSTUDY"], "countries": ["GB"]},
    )
    live = Person(study, study.open_batch("live", 1)).go_to("trial")
    with study.database.write() as tx:
        tx.run("UPDATE sessions SET expires_at_s = 1")  # the server has been down
    session, trial = live.row(), live.trial
    for recruiter, currency in (("mturk", "USD"), ("prolific", "GBP")):
        edit_settings(study, currency=currency)
        result = rehearse(study.folder, Script(recruiter, 3))
        assert (result.failures, result.sessions, result.currency) == ([], {"finished": 3}, currency)
    assert (live.row(), live.trial) == (session, trial)
    report = fieldwork.sync(study, recruiters(), kind="rehearsal")
    assert (report.errors, report.attention, report.done) == ([], [], True)


def test_a_killed_rehearsal_leaves_no_server_and_the_next_one_takes_the_researcher(make_study):
    study = make_study(**SHORT)
    words = [*COMMAND, study.folder, "--recruiter", "link", "--in-person", "--no-browser"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, **pipes) as killed:
        assert "/join/" in killed.stderr.readline()
        with pytest.raises(UserError, match="Another rehearsal"):
            rehearse(study.folder, Script("link", 1))
        killed.kill()
        killed.stderr.read()  # ends only when the server, which shares it, has gone too
    with subprocess.Popen(words, **pipes) as command:
        done = SimulatedParticipant(study).take_part(command.stderr.readline().split()[-1])
        output, _ = command.communicate("\n")
    assert (command.returncode, done["outcome"]) == (0, "finished")
    assert "finished 1" in output
    assert [batch.status for batch in batches(study)] == ["closed", "closed"]


def test_what_would_stop_a_launch_stops_the_rehearsal(make_study):
    study = make_study(pay={"base_pay_cents": 100})
    with pytest.raises(UserError, match="under the minimum"):
        rehearse(study.folder, Script("prolific", 1))
    assert batches(study) == []


def test_a_script_is_checked():
    script = Script("link", 1)
    for change, message in (
        ({"recruiter": "prolifc"}, "prolific"),
        ({"participants": 0}, "from 1"),
        ({"participants": 5001}, "5,000"),
    ):
        with pytest.raises(UserError, match=message):
            replace(script, **change)


@pytest.mark.parametrize("participants", [6, 14, 200])
def test_every_trouble_is_cast_and_only_with_faults(participants):
    assert {worker.trouble for worker in cast(participants, faults=True, seed=3)} == {None, *TROUBLES}
    assert {worker.trouble for worker in cast(participants, faults=False, seed=3)} == {None}
