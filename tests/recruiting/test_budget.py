"""One budget on every path that spends."""

from dataclasses import replace

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.budget import OverBudget
from attention_mnist.simulation.marketplaces.marketplace import Declined
from support.fieldwork import BASE, BONUS, HOUR_S, both_marketplaces, stop_early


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
    assert "more places are needed" in lab.sync(top_up=True).notices[0]
    lab.pay()
    assert lab.market.books.paid_cents == came * BASE
    assert lab.market.books.spent_cents <= 3000


def test_prolific_refilling_leavers_places_cannot_pass_the_budget(make_lab):
    lab = make_lab("prolific", pay={"rehearsal_budget_cents": 1500})
    lab.open(2)
    leavers = []
    while (worker := lab.accept()).person.arrive().status_code == 200:  # and no sync is running
        stop_early(worker.person)
        lab.market.give_back(worker.place)
        leavers.append(worker)
    assert len(leavers) == 3
    lab.market.give_back(worker.place)
    assert "was stopped" in lab.sync().notices[0]
    with pytest.raises(Declined):
        lab.accept()
    lab.pay()
    assert all(lab.received(each) for each in leavers)
    assert lab.market.books.spent_cents <= 1500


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
    assert "was stopped" in lab.sync().notices[0]
    assert lab.market.offers() == []
