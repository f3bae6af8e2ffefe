"""A database that is older than the marketplace. Amounts are by hand or from the stand-in's books."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from attention_mnist.analysis import load
from attention_mnist.core import fieldwork
from attention_mnist.core.errors import UserError
from attention_mnist.core.study import Study
from attention_mnist.prolific.market import ProlificMarket
from support.fieldwork import (
    BASE,
    BONUS,
    HOUR_S,
    PARTIAL,
    both_marketplaces,
    every_way_back,
    on_earlier_terms,
)


def free_places(lab):
    return sum(offer.places_free for offer in lab.market.offers())


def shown_money(lab):
    return json.loads(lab.run("status", "--json").stdout)["kinds"]["rehearsal"]["money"]


@both_marketplaces
@every_way_back
def test_a_launch_that_the_database_never_knew_is_found_before_another(make_lab, name, way):
    lab = make_lab(name, pay={"rehearsal_budget_cents": 2500})
    saved = lab.save(way)
    first = lab.open(4)
    lab.go_back(saved, way)
    with pytest.raises(UserError, match="already open"):
        lab.open(3)
    assert lab.open(4).link_code == first.link_code
    assert free_places(lab) == 4
    worker = lab.finisher()  # its link works again
    lab.wait(HOUR_S + 1)
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_a_lost_batch_counts_against_a_link_and_is_stopped_and_counted(make_lab, name):
    lab = make_lab(name, pay={"rehearsal_budget_cents": 2500})
    saved = lab.save("copy")
    lab.open(4)
    lab.finisher()
    lab.pay()
    lab.wait(HOUR_S + 1)
    lab.go_back(saved, "copy")
    with pytest.raises(UserError, match="the budget has"):
        lab.plan_launch("link", places=3)
    lab.go_back(saved, "copy")
    assert [each.batch_id for each in lab.stop()] == [1]
    assert free_places(lab) == 0
    assert lab.run("sync").exit_code == 0
    assert shown_money(lab)["spent_cents"] == lab.market.books.spent_cents > BASE + BONUS


def test_places_added_and_a_batch_begun_after_the_backup_are_found(make_lab):
    lab = make_lab("mturk")
    lab.open(9)
    saved = lab.save("copy")
    lab.extend(1, places=20)
    lab.go_back(saved, "copy")
    lab.extend(1, places=20)
    assert free_places(lab) == 20
    lab.stop()
    lab.open(2)
    lab.go_back(saved, "copy")
    assert "did not know" in lab.sync().notices[0]
    lab.wait(3 * HOUR_S)  # until nobody can be at work in the first batch's expired HITs
    lab.sync()
    assert lab.open(None).id == 2
    assert (free_places(lab), lab.money().held_cents) == (2, 2 * 408)


@both_marketplaces
@every_way_back
def test_a_backup_from_before_pay_pays_nobody_twice_while_the_records_lag(make_lab, name, way):
    lab = make_lab(name)
    lab.open(4)
    workers = [lab.finisher() for _ in range(4)]
    saved = lab.save(way)
    lab.market.lag_s = 1800
    lab.pay()
    lab.go_back(saved, way)
    lab.pay()
    lab.wait(HOUR_S + 1)
    report = lab.pay()
    assert [lab.received(worker) for worker in workers] == [BASE + BONUS] * 4
    assert (report.errors, report.unconfirmed, report.held) == ([], 0, 0)
    assert lab.money().spent_cents == lab.market.books.spent_cents


@pytest.mark.parametrize("first", ["copy", "original"])
def test_two_copies_of_a_folder_pay_a_leaver_once(make_lab, first):
    lab = make_lab("prolific")
    lab.open(2)
    leaver = lab.leaver()
    lab.market.give_back(leaver.place)
    lab.market.lag_s = 1800
    with Study.open(lab.copy("second"), clock=lab.study.clock) as copy:
        one, other = (copy, lab.study) if first == "copy" else (lab.study, copy)
        assert fieldwork.pay(one, lab.recruiters).errors == []
        assert "Try again in 60 minutes" in fieldwork.pay(other, lab.recruiters).errors[0]
        with pytest.raises(UserError, match="Another copy"):
            fieldwork.plan_extension(other, lab.recruiters, 1, places=3)
        lab.wait(HOUR_S + 1)
        assert fieldwork.pay(other, lab.recruiters).errors == []
    assert lab.received(leaver) == PARTIAL


def test_a_restore_after_which_nothing_was_paid_makes_nobody_wait(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.finisher()
    lab.go_back(lab.save("restore"), "restore")
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


def test_approvals_from_elsewhere_make_bonuses_wait_if_prolific_keeps_no_mark(make_lab, monkeypatch):
    monkeypatch.setattr(ProlificMarket, "_mark", lambda *_: False)
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.finisher()
    saved = lab.save("copy")
    lab.market.lag_s = 1800
    lab.pay()
    lab.go_back(saved, "copy")
    assert "Another copy" in lab.pay().errors[0]
    lab.wait(HOUR_S + 1)
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


@both_marketplaces
def test_a_session_that_the_backup_cuts_short_is_not_paid_on_top(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.accept()
    worker.person.go_to("rest", trials_done=1)
    saved = lab.save("copy")
    worker.person.study, worker.person.client = lab.study, lab.client
    worker.person.finish()
    lab.submit(worker)
    lab.pay()
    lab.go_back(saved, "copy")
    lab.wait(2 * HOUR_S)
    assert lab.pay().errors == []
    assert lab.received(worker) == BASE + BONUS
    assert lab.money().spent_cents == lab.market.books.spent_cents


def test_compensation_for_a_session_that_is_lost_still_counts(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    saved = lab.save("copy")
    leaver = lab.leaver()
    lab.market.give_back(leaver.place)
    lab.compensate(leaver.id)
    place = lab.market.accept(leaver.id, list(lab.market.hits)[-1])
    lab.market.submit({"assignmentId": place.id, "x": "y"})
    lab.wait(1)
    lab.go_back(saved, "copy")
    lab.sync()
    assert (lab.money().spent_cents, lab.money().unexplained_cents) == (204, 204)  # 1.70 and a fifth


@both_marketplaces
def test_a_bonus_delivered_twice_is_counted_and_shown(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.pay()
    if name == "prolific":
        lab.market.grant_bonus(lab.market.submissions[worker.place.id], BONUS)
    else:
        lab.market.grant_bonus(worker.place, BONUS, "Again")
    assert "$0.40 to 1 person" in lab.run("sync").output
    assert lab.ledger()[2:] == [("unexplained", BONUS, "paid")]
    money = shown_money(lab)
    assert (money["spent_cents"], money["unexplained_cents"]) == (
        lab.market.books.spent_cents,
        48 if name == "mturk" else 56,
    )


@pytest.mark.parametrize("way", ["restore", "backup copied by hand"])
def test_a_list_paid_after_the_backup_is_not_handed_out_again(make_lab, way):
    lab = make_lab("link")
    lab.open(4)
    paid = lab.visitor({}).finish()["code"]
    fieldwork.payment_list(lab.study)
    fieldwork.record_list_paid(lab.study)
    paid_since, unpaid = (lab.visitor({}).finish()["code"] for _ in range(2))
    saved = lab.save(way)
    fieldwork.payment_list(lab.study)
    lab.settle(unpaid, paid=False)
    fieldwork.record_list_paid(lab.study)
    lab.go_back(saved, way)
    if way != "restore":  # which reads the answers from the database that it replaces
        listed = fieldwork.payment_list(lab.study)
        assert (listed.rows, "Left off the list: 2 people" in listed.errors[0]) == ([], True)
        lab.settle(paid_since, paid=True)
        lab.settle("unconfirmed", paid=False)
    late = lab.visitor({}).finish()["code"]
    listed = fieldwork.payment_list(lab.study)
    assert ([row["completion_code"] for row in listed.rows], listed.errors) == ([unpaid, late], [])
    rows = fieldwork.ledger_rows(lab.study, with_ids=True)
    assert {row["completion_code"] for row in rows if row["state"] == "paid"} == {paid, paid_since}


def test_restore_counts_what_was_paid_for_sessions_and_batches_that_the_backup_lacks(make_lab):
    lab = make_lab("link")
    lab.open(2)
    midway = lab.visitor({}).go_to("rest", trials_done=1)
    saved = lab.save("restore")
    midway.finish()
    lab.stop()
    lab.open(1)
    lab.visitor({}).finish()
    fieldwork.payment_list(lab.study)
    fieldwork.record_list_paid(lab.study)
    for _ in range(2):
        lab.go_back(saved, "restore")
        lab.wait(HOUR_S)
        assert (fieldwork.payment_list(lab.study).rows, lab.money().spent_cents) == ([], 2 * (BASE + BONUS))


def test_restoring_a_newer_backup_over_an_older_folder_unpays_nobody(make_lab):
    lab = make_lab("link")
    lab.open(1)
    lab.visitor({}).finish()
    lab.sync()
    older = lab.copy("older")
    fieldwork.payment_list(lab.study)
    fieldwork.record_list_paid(lab.study)
    newer = lab.save("restore")
    lab.go_back(older, "copy")
    lab.go_back(newer, "restore")
    assert (fieldwork.payment_list(lab.study).rows, lab.money().spent_cents) == ([], BASE + BONUS)


@both_marketplaces
@every_way_back
def test_a_restore_does_not_undo_a_stop(make_lab, name, way):
    lab = make_lab(name)
    lab.open(1)
    saved = lab.save(way)
    lab.finisher()
    lab.stop()
    lab.go_back(saved, way)
    lab.wait(HOUR_S + 1)
    assert (lab.sync(top_up=True).places_added, lab.market.offers()) == (0, [])


def test_restore_keeps_the_debts_places_and_used_links_of_sessions_that_it_loses(make_lab):
    lab = make_lab("single-use", pay={"rehearsal_budget_cents": 1200})
    tickets = [
        dict(parse_qsl(urlsplit(link).query)) for link in fieldwork.links_of(lab.recruiters, lab.open(3))
    ]
    saved = lab.save("restore")
    code = lab.visitor(tickets[0]).finish()["code"]
    lab.visitor(tickets[1]).go_to("rest", trials_done=1)
    lab.visitor(tickets[2]).join()
    lab.go_back(saved, "restore")
    assert lab.visitor(tickets[0]).arrive().json()["code"] == code
    lab.visitor(tickets[2]).finish()  # who had done nothing, and starts again
    rows = fieldwork.payment_list(lab.study).rows
    assert [(row["outcome"], row["total"]) for row in rows] == [
        ("finished", "3.40"),
        ("ended_by_us", "3.20"),
        ("finished", "3.40"),
    ]
    assert (rows[0]["completion_code"], rows[0]["worker_id"]) == (code, tickets[0]["ticket"])
    assert lab.run("doctor").exit_code == 0
    data = load(lab.study.folder)
    assert (len(data.trials), data.sessions["excluded_reason"].notna().sum()) == (2, 2)


@pytest.mark.parametrize("way", ["restore", "copy"])
def test_someone_who_finished_after_the_backup_is_not_asked_to_return_their_work(make_lab, way):
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.accept()
    worker.person.go_to("trial", trials_done=1)
    saved = lab.save(way)
    worker.person.study, worker.person.client = lab.study, lab.client
    worker.person.finish()
    lab.submit(worker)
    lab.go_back(saved, way)
    lab.wait(HOUR_S)
    problems = [each.problem for each in lab.pay().attention]
    expected = ([], BASE + BONUS) if way == "restore" else (["submitted_unfinished"], 0)
    assert (problems, lab.received(worker), lab.market.messages) == (*expected, [])


def test_a_leaver_in_a_study_that_has_no_mark_waits_out_the_lag(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    on_earlier_terms(lab.study)
    (study,) = lab.market.studies.values()
    study.fields.internal_name = study.fields.internal_name.partition(" paid")[0]
    leaver = lab.leaver()
    lab.market.give_back(leaver.place)
    lab.market.lag_s = 1800
    lab.market.grant_bonus(lab.market.submissions[leaver.place.id], PARTIAL)  # as the earlier version did
    assert "Another copy" in lab.pay().errors[0]
    lab.wait(HOUR_S + 1)
    assert (lab.pay().errors, lab.received(leaver)) == ([], PARTIAL)
