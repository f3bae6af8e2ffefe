"""Nobody is paid twice and nobody is forgotten, by the marketplace's own books."""

import json
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork import syncing
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.oversight import exclude_session
from attention_mnist.core.payments.claims import still_owed
from support.fieldwork import APPROVE_CALL, BASE, BONUS, BONUS_CALL, HOUR_S, both_marketplaces


@both_marketplaces
def test_a_finisher_gets_base_pay_and_bonus_once_however_often_pay_runs(make_lab, name, database_setting):
    lab = make_lab(name, server={"database": database_setting})
    lab.open(3)
    worker = lab.finisher()
    plan = lab.plan_payments()
    assert [(each.purpose, each.amount_cents) for each in plan.payments] == [("base", BASE), ("bonus", BONUS)]
    assert lab.received(worker) == 0
    assert [lab.pay().paid_cents for _ in range(3)] == [BASE + BONUS, 0, 0]
    assert lab.received(worker) == BASE + BONUS
    assert lab.money().spent_cents == lab.market.books.spent_cents
    lab.stop()
    assert (lab.money().held_cents, lab.money().owed_cents) == (0, 0)


def test_the_database_refuses_a_second_row_for_one_session_and_purpose(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    lab.finisher()
    lab.sync()
    for sql in (
        "INSERT INTO ledger (claim_id, batch_id, purpose, amount_cents, fee_cents, state, note)"
        " VALUES (1, 1, 'bonus', 40, 8, 'owed', '')",
        "INSERT INTO claims (batch_id, session_id, status) VALUES (1, 1, 'missing')",
    ):
        with pytest.raises(sqlite3.IntegrityError), lab.study.database.write() as tx:
            tx.run(sql)


@both_marketplaces
def test_a_zero_bonus_is_recorded_as_nothing_owed(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    lab.finisher(right=False)
    lab.pay()
    assert lab.ledger() == [("base", BASE, "paid"), ("bonus", 0, "nothing_owed")]
    assert not lab.market.calls_of(BONUS_CALL[name])


@both_marketplaces
def test_a_submission_that_appears_late_is_listed_and_then_paid(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    lab.market.lag_s = 420
    worker = lab.finisher()
    assert [each.problem for each in lab.pay().attention] == ["never_submitted"]
    assert not lab.market.calls_of(APPROVE_CALL[name])
    with pytest.raises(UserError, match="may still"):
        lab.compensate(worker.id)
    lab.wait(421)
    lab.pay()
    lab.wait(421)
    assert lab.problems() == []
    assert lab.ledger() == [("base", BASE, "paid"), ("bonus", BONUS, "paid")]
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
@pytest.mark.parametrize("fault", ["lost_reply", "server_error_after"])
def test_a_bonus_whose_answer_is_lost_is_settled_from_the_records(make_lab, name, fault):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.market.lag_s = 30 * HOUR_S  # past the life of MTurk's token
    lab.market.faults.cue(APPROVE_CALL[name], fault)
    lab.market.faults.cue(BONUS_CALL[name], fault)
    assert lab.pay().unconfirmed == 1
    lab.wait(25 * HOUR_S)
    assert [each.problem for each in lab.pay().attention] == ["unconfirmed"]
    lab.wait(6 * HOUR_S)
    assert lab.pay().unconfirmed == 0
    assert lab.received(worker) == BASE + BONUS
    assert len(lab.market.calls_of(BONUS_CALL[name])) == 1


@both_marketplaces
def test_a_bonus_that_never_arrived_is_sent_again_only_when_a_person_says_so(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.market.faults.cue(BONUS_CALL[name], "server_error")
    lab.pay()
    with pytest.raises(UserError, match="may yet show"):
        lab.settle("claim-1", paid=False)
    lab.wait(HOUR_S + 1)
    assert lab.pay().unconfirmed == 1
    assert lab.received(worker) == BASE
    lab.settle("claim-1", paid=False)
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_settling_wrongly_as_not_paid_still_pays_once(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.market.lag_s = 2 * HOUR_S
    lab.market.faults.cue(BONUS_CALL[name], "lost_reply")
    lab.pay()
    lab.wait(HOUR_S + 1)
    lab.settle("claim-1", paid=False)
    lab.wait(30 * HOUR_S)
    lab.pay()
    assert lab.received(worker) == BASE + BONUS
    assert lab.ledger()[1] == ("bonus", BONUS, "paid")


def test_an_outage_leaves_few_payments_unconfirmed(make_lab):
    lab = make_lab("mturk")
    lab.open(6)
    for _ in range(6):
        lab.finisher()
    lab.market.faults.cue("SendBonus", *["server_error"] * 6)
    report = lab.pay()
    assert (report.unconfirmed, report.held, len(report.errors)) == (3, 3, 1)


@both_marketplaces
def test_short_funds_leave_a_bonus_owed_until_there_is_money(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.market.short_funds_fail_silently = True
    lab.market.books.deposit_cents = 360 if name == "mturk" else 420  # the reward and its fee
    assert "funds" in lab.pay().errors[0]
    assert lab.ledger()[1] == ("bonus", BONUS, "owed")
    lab.market.books.deposit_cents = 1000
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
@pytest.mark.parametrize("one_machine", [True, False])
def test_runs_at_the_same_time_pay_once(make_lab, name, one_machine, monkeypatch, request):
    database = "sqlite" if one_machine else request.getfixturevalue("postgresql_url")
    lab = make_lab(name, server={"database": database})
    lab.open(4)
    workers = [lab.finisher() for _ in range(4)]
    lab.market.lag_s = 600  # the records cannot save us
    if not one_machine:  # no file lock is shared, so only the ledger keeps them apart
        monkeypatch.setattr(syncing, "turn", lambda *_: nullcontext())
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: lab.pay(), range(3)))
    lab.wait(601)
    report = lab.pay()
    assert lab.market.books.paid_twice == 0
    unpaid = sum(lab.received(worker) != BASE + BONUS for worker in workers)
    assert unpaid == report.unconfirmed <= (0 if one_machine or name == "mturk" else 4)  # Prolific's 429


@both_marketplaces
def test_pay_killed_just_after_the_money_moved(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.market.lag_s = 600
    command = [sys.executable, "-m", "attention_mnist.cli", "pay", str(lab.study.folder), "--yes"]
    killed = threading.Event()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def kill(operation, moment):
            if (operation, moment) == (BONUS_CALL[name], "after"):
                process.kill()
                killed.set()

        lab.market.on_call = kill
    assert killed.is_set()
    assert lab.ledger()[1] == ("bonus", BONUS, "sending")
    assert lab.pay().unconfirmed == 1
    lab.wait(601)
    assert lab.problems() == []
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_a_database_restored_from_before_pay_pays_nobody_again(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    worker, leaver = lab.finisher(), lab.leaver()
    lab.market.give_back(leaver.place)
    with (
        closing(sqlite3.connect(lab.study.database.path)) as now,
        closing(sqlite3.connect(":memory:")) as then,
    ):
        now.backup(then)
        for _ in range(2):
            lab.pay()
            if name == "mturk":
                lab.compensate(leaver.id)
            lab.wait(25 * HOUR_S)
            then.backup(now)
    assert lab.received(worker) == BASE + BONUS
    assert len(lab.market.calls_of(BONUS_CALL[name])) == (1 if name == "mturk" else 2)
    assert name == "prolific" or len(lab.market.hits) == 2


@both_marketplaces
def test_a_plan_pays_nobody_who_finished_after_it_was_shown(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    first = lab.finisher()
    plan = lab.plan_payments()
    second = lab.finisher()
    lab.pay(plan=plan)
    assert (lab.received(first), lab.received(second)) == (BASE + BONUS, 0)


@both_marketplaces
def test_editing_the_pay_changes_nothing_already_offered(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    lab.edit(
        pay={"base_pay_cents": 900, "bonus_cents_per_point": 0}, **{name: {"endpoint": "http://127.0.0.1:9"}}
    )
    worker = lab.finisher()
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_exclusion_and_withdrawal_withhold_no_pay(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    flagged, withdrawn = lab.finisher(), lab.finisher()
    with lab.study.database.write() as tx:
        exclude_session(tx, 1, "too fast")
    withdrawn.person.do("withdraw")
    lab.pay()
    assert lab.received(flagged) == lab.received(withdrawn) == BASE + BONUS


@both_marketplaces
def test_work_that_the_marketplace_approved_by_itself_still_gets_its_bonus(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.wait(1)
    lab.wait(22 * 24 * HOUR_S)
    assert lab.received(worker) == BASE
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_a_forgotten_person_is_paid_once_and_never_listed_again(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    worker = lab.finisher()
    lab.finisher()
    assert forget_participant(lab.study, worker.id).awaiting_pay == 1
    lab.pay()
    with lab.study.database.read() as tx:
        assert not still_owed(tx, 1)
    assert forget_participant(lab.study, worker.id).awaiting_pay == 0
    before = lab.ledger(), lab.money()
    forget_identities(lab.study)
    assert lab.pay().attention == []
    assert (lab.ledger(), lab.money()) == before
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_recruiters_ids_are_in_one_table_and_in_no_output(make_lab, name, caplog):
    lab = make_lab(name)
    lab.open(3)
    workers = [lab.finisher(), lab.submit(lab.accept()), lab.leaver()]
    lab.market.faults.cue(BONUS_CALL[name], "server_error")
    commands = [("pay", "--yes"), ("sync",), ("sync", "--json"), ("status",), ("ledger",), ("stop",)]
    shown = "".join(lab.run(*words).output for words in commands)
    with closing(sqlite3.connect(lab.study.database.path)) as database:
        stored = "".join(
            line for line in database.iterdump() if not line.startswith('INSERT INTO "identities"')
        )
    logged = "".join(each.getMessage() for each in caplog.records)
    assert "unconfirmed" in shown
    for worker in workers:
        for text in (shown, stored, logged):
            assert worker.id not in text
            assert worker.place.id not in text
    assert workers[0].id in lab.run("ledger", "--with-ids").output
    assert json.loads(lab.run("ledger", "--json").stdout)["payments"][0]["amount"] == "3.00"
