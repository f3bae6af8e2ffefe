"""One budget on every path that spends."""

from dataclasses import replace

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.budget import OverBudget
from support.fieldwork import BASE, BONUS, HOUR_S, PARTIAL, both_marketplaces


@pytest.fixture
def four_stimuli(digits):
    return replace(digits, items=(*digits.stimuli[:4], *digits.with_role("practice")), built_roles=())


def recruit_while_offered(lab, act):
    """Tops up, and has every place taken, until the offer ends. Returns how many people came."""
    came = 0
    for _ in range(30):
        report = lab.sync(top_up=True)
        assert not report.errors
        lab.market.advance(60)
        if not lab.market.offers():
            return came
        while lab.market.offers():
            act()
            came += 1
    raise AssertionError("the offer never ended")


@both_marketplaces
def test_top_up_recruits_until_every_stimulus_has_its_target(make_lab, name, four_stimuli):
    lab = make_lab(name, stimulus_set=four_stimuli, coverage={"target": 2})
    lab.open(1)
    lab.finisher(right=False)  # paid, but not usable
    assert recruit_while_offered(lab, lab.finisher) == 4
    assert "4 of 4 stimuli have 2" in lab.run("status").output
    assert lab.run("sync", "--watch", "--top-up").exit_code == 0
    assert lab.pay().paid_cents == 5 * BASE + 4 * BONUS
    assert lab.money().held_cents == 0


@both_marketplaces
def test_failed_participants_are_not_replaced_without_end(make_lab, name):
    lab = make_lab(name, pay={"rehearsal_budget_cents": 3000})
    lab.open(1)
    came = recruit_while_offered(lab, lambda: lab.finisher(right=False))
    assert came == (7 if name == "mturk" else 6)  # at 3.60 and 4.21 each, within 27.00
    assert "more places than" in lab.sync(top_up=True).notices[0]
    lab.pay()
    assert lab.market.books.paid_cents == came * BASE
    assert lab.market.books.spent_cents <= 3000


def test_prolific_refilling_leavers_places_cannot_pass_the_budget(make_lab):
    lab = make_lab("prolific", pay={"rehearsal_budget_cents": 1500})
    lab.open(2)
    leavers = []
    while lab.market.offers():  # and no sync is running
        leavers.append(lab.leaver())
        lab.market.give_back(leavers[-1].place)
    assert len(leavers) == 5  # at 2.39 each, until less than a place's 4.78 is left
    assert "was stopped" in lab.sync().notices[0]
    lab.pay()
    assert [lab.received(each) for each in leavers] == [PARTIAL] * 5
    assert lab.market.books.spent_cents <= 1500


@pytest.mark.parametrize("together", [False, True])
def test_after_two_leavers_the_affordable_places_fill_and_the_rest_go_off_offer(make_lab, together):
    lab = make_lab("prolific", session={"trials": 10}, pay={"bonus_cents_per_point": 3})
    lab.edit(pay={"rehearsal_budget_cents": 5700})  # as launch suggests for ten places at 5.06
    lab.open(10)
    for _ in range(2):
        leaver = lab.accept()
        leaver.person.go_to("rest", trials_done=9).do("stop")  # which costs 4.55
        lab.market.give_back(leaver.place)
    workers = []
    while lab.market.offers():
        workers.append(lab.accept() if together else lab.finisher())
    for worker in workers if together else ():
        worker.person.finish()
        lab.submit(worker)
    assert (len(workers), lab.market.offers()) == (9, [])
    assert lab.pay().errors == []
    assert [lab.received(worker) for worker in workers] == [360] * 9
    assert lab.money().spent_cents == lab.market.books.spent_cents <= 5700


def test_a_place_goes_back_on_offer_when_people_cost_less_than_feared(make_lab):
    lab = make_lab("prolific", pay={"bonus_cents_per_point": 100})
    lab.open(2)
    lab.edit(pay={"rehearsal_budget_cents": 1500})  # a place can cost 9.82, or 4.21 with no bonus
    worker = lab.accept()
    worker.person.join()
    assert lab.market.offers() == []
    worker.person.finish(right=False)
    lab.submit(worker)
    assert [offer.places_free for offer in lab.market.offers()] == [1]


@both_marketplaces
def test_extending_and_compensating_meet_the_budget(make_lab, name):
    lab = make_lab(name, pay={"rehearsal_budget_cents": 1200})
    lab.open(2)
    with pytest.raises(UserError, match="the budget has"):
        lab.extend(1, places=3)
    worker = lab.finisher()
    lab.pay()
    with pytest.raises(OverBudget):
        lab.compensate(worker.id, amount_cents=400)
    lab.compensate(worker.id, amount_cents=BONUS)  # from the reserve, and the same sum as the bonus
    assert lab.received(worker) == BASE + 2 * BONUS


def test_a_plan_made_before_the_budget_was_taken_is_refused(make_lab):
    lab = make_lab("mturk", pay={"rehearsal_budget_cents": 1000})
    plans = [lab.plan_launch(name, places=2) for name in ("link", "mturk")]
    lab.launch(plans[0])
    with pytest.raises(OverBudget):
        lab.launch(plans[1])
    assert not lab.market.hits


def test_a_lowered_budget_holds_and_says_who_is_still_owed(make_lab):
    lab = make_lab("mturk")
    lab.open(3)
    lab.finisher(), lab.finisher()
    lab.edit(pay={"rehearsal_budget_cents": 500})
    report = lab.pay()
    assert "to at least 816" in report.errors[0]
    assert (report.held, lab.market.books.spent_cents, lab.market.offers()) == (2, 408, [])


def test_an_approval_by_hand_cannot_take_what_others_are_owed(make_lab):
    lab = make_lab("mturk")
    lab.open(2)
    lab.finisher()
    stray = lab.submit(lab.accept())
    lab.edit(pay={"rehearsal_budget_cents": 500})
    with pytest.raises(OverBudget):
        lab.approve(stray.id)
    assert lab.pay().paid_cents == BASE + BONUS


def test_a_submission_not_yet_listed_keeps_its_budget_after_stop(make_lab):
    lab = make_lab("mturk")
    lab.open(5)
    lab.market.lag_s = 600
    lab.finisher()
    lab.stop()
    assert lab.money().committed_cents == 408
    lab.wait(3 * HOUR_S)
    lab.sync()
    assert (lab.money().owed_cents, lab.money().held_cents) == (408, 0)


def test_places_added_on_prolifics_site_count(make_lab):
    lab = make_lab("prolific", pay={"rehearsal_budget_cents": 2000})
    lab.open(2)
    (study,) = lab.market.studies.values()
    study.fields.total_available_places = 50
    assert "only some are given out" in lab.sync().notices[0]
    assert [offer.places_free for offer in lab.market.offers()] == [4]  # at 4.78 each
