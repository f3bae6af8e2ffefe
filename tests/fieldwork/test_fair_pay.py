"""Finished trials are paid however a session ends."""

import csv
import io

import pytest

from attention_mnist.core.fieldwork import ledger_rows, payment_list
from support.fieldwork import BASE, BONUS, HOUR_S, PARTIAL, both_marketplaces, on_earlier_terms

IDLE_S = 1801


def totals(lab):
    return [(row["base"], row["bonus"], row["total"]) for row in payment_list(lab.study).rows]


def test_someone_cut_off_in_the_tenth_image_is_paid_for_nine(make_lab):
    lab = make_lab("link", session={"trials": 10})
    lab.open(2)
    lab.visitor({}).go_to("trial", trials_done=9).click()
    lab.visitor({}).go_to("trial")
    lab.wait(400), lab.wait(IDLE_S + 400)
    assert lab.money().owed_cents == 270 + 180
    assert totals(lab) == [("2.70", "1.80", "4.50")]


@pytest.mark.parametrize(("earlier_batch", "base"), [(False, "0.60"), (True, "1.80")])
def test_an_image_that_timed_out_untouched_is_not_paid_for(make_lab, earlier_batch, base):
    lab = make_lab("link", session={"trials": 5})
    lab.open(1)
    if earlier_batch:
        on_earlier_terms(lab.study)
    person = lab.visitor({}).go_to("rest", trials_done=1)
    for _ in range(2):
        person.advance()
        lab.wait(361)
        person.do("state")
    person.do("stop")
    assert totals(lab)[0][:2] == (base, "0.20")


@both_marketplaces
def test_a_marketplaces_worker_who_vanishes_gets_partial_pay(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.accept()
    worker.person.go_to("rest", trials_done=1)
    lab.wait(2 * HOUR_S)
    if name == "mturk":  # which has no way to pay them but a HIT of their own
        assert [(each.problem, each.amount_cents) for each in lab.pay().attention] == [
            ("stopped_early", PARTIAL)
        ]
    else:
        assert (lab.pay().attention, lab.received(worker)) == ([], PARTIAL)


def test_an_earlier_batch_keeps_its_terms_and_shows_who_vanished(make_lab):
    lab = make_lab("link")
    lab.open(1)
    on_earlier_terms(lab.study)
    lab.visitor({}).go_to("rest", trials_done=1)
    lab.wait(IDLE_S)
    assert "claim-1 ($1.70)" in lab.run("pay").output
    [row] = csv.DictReader(io.StringIO(lab.run("pay", "--csv", "-").stdout))
    assert (row["outcome"], row["total"], row["list"], "worth 1.70" in row["note"]) == (
        "vanished",
        "0.00",
        "",
        True,
    )
    assert "worth 1.70" in ledger_rows(lab.study)[0]["note"]
    assert lab.money().owed_cents == 0
    lab.compensate("claim-1")
    assert totals(lab) == [("0.00", "0.00", "1.70")]


def test_whoever_returns_goes_on_and_is_paid_once_even_on_a_budget_of_one_place(make_lab, database_setting):
    lab = make_lab("link", pay={"rehearsal_budget_cents": 400}, server={"database": database_setting})
    lab.open(1)
    person = lab.visitor({}).go_to("rest", trials_done=1)
    lab.wait(IDLE_S)
    lab.sync()
    assert lab.money().owed_cents == PARTIAL
    assert [person.do("go-on")["stage"] for _ in range(2)] == ["rest", "rest"]
    assert (lab.money().owed_cents, lab.money().held_cents) == (0, BASE + BONUS)
    person.finish()
    assert totals(lab) == [("3.00", "0.40", "3.40")]


@pytest.mark.parametrize("meanwhile", ["place taken", "listed", "stopped", "withdrawn"])
def test_nobody_goes_on_without_room_or_once_they_are_being_paid(make_lab, meanwhile):
    lab = make_lab("link")
    lab.open(1)
    person = lab.visitor({}).go_to("rest", trials_done=1)
    lab.wait(IDLE_S)
    {
        "place taken": lambda: lab.visitor({}).join(),
        "listed": lambda: payment_list(lab.study),
        "stopped": lab.stop,
        "withdrawn": lambda: person.do("withdraw"),
    }[meanwhile]()
    assert person.send("go-on").json()["error"] == "cannot_go_on"
    assert totals(lab) == [("1.50", "0.20", "1.70")]


def test_going_on_needs_the_place_on_prolific(make_lab):
    lab = make_lab("prolific")
    lab.open(2)
    holder, returner = lab.accept(), lab.accept()
    for worker in (holder, returner):
        worker.person.go_to("rest", trials_done=1)
    lab.market.give_back(returner.place)
    lab.wait(IDLE_S)
    assert [worker.person.send("go-on").status_code for worker in (holder, returner)] == [200, 403]
    holder.person.finish()
    lab.submit(holder)
    lab.pay()
    assert (lab.received(holder), lab.received(returner)) == (BASE + BONUS, PARTIAL)
