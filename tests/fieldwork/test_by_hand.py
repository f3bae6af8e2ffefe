"""What sync lists for a person, and what that person can do."""

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import forget_identities
from support.fieldwork import BASE, BONUS, BONUS_CALL, HOUR_S, PARTIAL, both_marketplaces, on_earlier_terms

REASON = "We hold no answers at all from you, and the study's page was never opened. " * 2


@both_marketplaces
def test_a_submission_with_no_data_waits_for_a_person(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    lucky, unlucky = lab.submit(lab.accept()), lab.submit(lab.accept())
    assert [each.problem for each in lab.pay().attention] == ["no_data"] * 2
    assert lab.market.books.paid_cents == 0
    assert "base $3.00 paid" in lab.run("claim approve", f" {lucky.id.lower()} ").output
    assert "rejected" in lab.run("claim reject", unlucky.id, "--reason", REASON).output
    assert (lab.received(lucky), lab.received(unlucky), lab.problems()) == (BASE, 0, [])
    assert lab.market.history(unlucky.id)[0][1].lower() == "rejected"
    with pytest.raises(UserError, match="cannot be undone"):
        lab.reject(lucky.id, reason=REASON)


@both_marketplaces
def test_complete_work_that_was_never_submitted_is_compensated_once(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher(submit=False)
    assert lab.problems() == ["never_submitted"]
    lab.wait(3 * HOUR_S)
    assert lab.problems() == ["timed_out" if name == "prolific" else "never_submitted"]
    lab.compensate(worker.person.row()["completion_code"])
    with pytest.raises(UserError, match="compensated already"):
        lab.compensate(worker.id)
    if name == "mturk":
        (hit,) = [offer for offer in lab.market.offers() if offer.title.startswith("Payment")]
        assert not lab.market.may_take(lab.market.new_worker(), hit.id)
        lab.market.submit(
            {"assignmentId": lab.market.accept(worker.id, hit.id).id, "compensation": "accepted"}
        )
    assert lab.pay().attention == []
    assert lab.received(worker) == BASE + BONUS
    assert [row for row in lab.ledger() if row[2] != "waived"] == [("compensation", BASE + BONUS, "paid")]
    assert (worker.person.row()["provisional"], worker.person.row()["excluded_reason"]) == (0, None)


@both_marketplaces
def test_someone_who_vanished_on_earlier_terms_is_owed_nothing_but_is_listed(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    on_earlier_terms(lab.study)
    worked, looked = lab.accept(), lab.accept()
    worked.person.go_to("rest", trials_done=1)
    looked.person.join()
    lab.wait(2 * HOUR_S)
    report = lab.pay()
    assert [(each.problem, each.amount_cents) for each in report.attention] == [("vanished", PARTIAL)]
    assert lab.ledger() == [("base", 0, "nothing_owed")] * 2
    assert lab.reject(worked.id, reason="Left.") == ["claim-1: nothing will be paid."]
    assert (lab.problems(), lab.market.books.paid_cents) == ([], 0)


def test_a_payment_seen_on_the_recruiters_site_is_settled_as_paid(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    lab.finisher()
    lab.market.lag_s = 10**7
    lab.market.faults.cue(BONUS_CALL["prolific"], "lost_reply")
    assert lab.run("pay", "--yes").exit_code == 1
    assert lab.run("claim settle", "claim-1").exit_code == 2
    assert "bonus $0.40 paid" in lab.run("claim settle", "claim-1", "--paid").output
    assert lab.run("pay", "--yes").exit_code == 0


@both_marketplaces
def test_a_worker_can_be_written_to(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.finisher()
    lab.pay()
    lab.notify(worker.id, message="Thank you <all> & \x07goodbye")
    assert [text for who, text in lab.market.messages if who == worker.id][-1].endswith("<all> & goodbye")


def test_slips_get_a_clear_error_and_move_no_money(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    lab.finisher()
    lab.pay()
    for words, message in [
        (("claim approve", "claim-9"), "There is no claim-9"),
        (("claim approve", "nobody"), "No paid participant"),
        (("claim approve", ""), "No paid participant"),
        (("claim compensate", "claim-1"), "Give the amount"),
        (("claim compensate", "claim-1", "--cents", "-5"), "from 0.01 to $40.80"),
        (("claim compensate", "claim-1", "--cents", "30000"), "from 0.01 to $40.80"),
        (("claim reject", "claim-1", "--reason", " "), "from 1 to 1,000 characters"),
        (("claim request-return", "claim-1", "--reason", "x"), "no requests to return"),
        (("sync", "--batch", "7"), "No live or rehearsal batch has the number 7"),
    ]:
        result = lab.run(*words)
        assert (result.exit_code, lab.market.books.paid_cents) == (1, BASE + BONUS)
        assert message in result.output


@pytest.mark.parametrize(("trials_done", "listed"), [(0, []), (1, [("vanished", PARTIAL)])])
def test_the_trial_that_someone_vanishes_from_is_no_finished_work(make_lab, trials_done, listed):
    lab = make_lab("link")
    lab.open(1)
    on_earlier_terms(lab.study)
    lab.visitor({}).go_to("trial", trials_done=trials_done)
    lab.wait(400)  # upkeep closes the trial first, and the session later
    lab.wait(HOUR_S)
    assert [(each.problem, each.amount_cents) for each in lab.sync().attention] == listed
    assert lab.ledger() == [("base", 0, "nothing_owed")]


def test_a_leaver_who_was_paid_on_the_site_is_not_paid_again(make_lab):
    lab = make_lab("prolific")
    lab.open(2)
    leavers = [lab.leaver(), lab.leaver()]
    for leaver, cents in zip(leavers, (200, 100), strict=True):
        lab.market.give_back(leaver.place)
        lab.market.grant_bonus(lab.market.submissions[leaver.place.id], cents)
    lab.pay()
    assert [lab.received(each) for each in leavers] == [200, PARTIAL]


def test_work_that_was_approved_and_deleted_on_mturks_site_counts_as_spent(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    worker = lab.finisher(right=False)
    lab.sync()
    lab.market.approve(lab.market.assignments[worker.place.id])
    lab.market.hits[worker.place.offer_id].disposed = True
    assert (lab.problems(), lab.money().spent_cents, lab.money().owed_cents) == ([], 360, 0)


def test_a_batch_whose_marketplace_is_gone_can_be_given_up(make_lab):
    lab = make_lab("mturk", pay={"budget_cents": 5000})
    lab.edit(mturk={"endpoint": ""})
    lab.open(3, live=True)
    lab.finisher()
    lab.sync()
    lab.market.faults.chances = {"server_error": 1}
    with pytest.raises(UserError, match="--give-up"):
        lab.stop()
    with pytest.raises(UserError, match="Could not ask mturk"):
        lab.plan_launch("link", places=1, live=True)
    lab.stop(batch_id=1, give_up=True)
    assert lab.plan_launch("link", places=1, live=True).funds.committed_cents == 408  # which is still owed
    assert forget_identities(lab.study) == 1
