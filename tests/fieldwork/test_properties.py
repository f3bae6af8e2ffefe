"""Money under any terms, any order of events, and a kill at any step."""

import itertools
import random
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_mnist.core.errors import UserError
from attention_mnist.core.payments.budget import Money, OverBudget, _account, check_places
from attention_mnist.core.payments.earnings import owed, place_cents
from attention_mnist.core.payments.policy import dues, is_payable, problem
from attention_mnist.core.recruiting.batches import Batch, Terms
from attention_mnist.core.recruiting.fees import Fees
from attention_mnist.core.store.claims import Claim, Status
from attention_mnist.core.store.sessions import Outcome
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import decimal_amount
from attention_mnist.mturk.client import Client as MturkClient
from attention_mnist.mturk.recruiter import FEES
from attention_mnist.prolific.client import Client as ProlificClient
from attention_mnist.simulation.marketplaces.marketplace import Declined
from support.fieldwork import BASE, BONUS, HOUR_S, PARTIAL, both_marketplaces, stop_early

fees = st.builds(Fees, st.floats(0, 100), st.integers(0, 1), st.integers(0, 1))
terms = st.builds(
    Terms,
    st.integers(1, 50),
    st.just(Rules()),
    st.just("USD"),
    st.integers(1, 100_000),
    st.floats(0, 1000),
    st.just(12),
)


def batch_on(terms):
    return Batch(1, "live", "prolific", "code", "open", 1, False, terms, {"api_url": ""})


def claim_with(status, outcome, trials_done, score, *, decision=None, provisional=False):
    return Claim(
        *(1, 1, 1, "digest", status, False, False, decision, False, False, False, None, 0),
        *(outcome, trials_done, trials_done, score, provisional, 0, None, None),
    )


@given(terms, fees, st.sampled_from(get_args(Status)), st.sampled_from(get_args(Outcome)), st.data())
def test_nothing_due_costs_more_than_a_place(terms, fees, status, outcome, data):
    trials_done = data.draw(st.integers(0, terms.trials_per_session))
    score = data.draw(st.floats(0, 12 * trials_done))
    decision = data.draw(st.sampled_from([None, "approved", "rejected", "compensated"]))
    due = dues(batch_on(terms), claim_with(status, outcome, trials_done, score, decision=decision))
    assert fees.cost(*due.values()) <= place_cents(terms, fees)
    assert not {"base", "partial"} <= due.keys()


def test_everyone_who_earned_something_is_payable_or_listed_or_was_rejected():
    terms = Terms(10, Rules().to_json(), "USD", 300, 0.5, 12)
    batch = batch_on(terms)
    for status, outcome, provisional in itertools.product(get_args(Status), get_args(Outcome), (False, True)):
        claim = claim_with(status, outcome, 3, 20, provisional=provisional)
        payable = any(
            cents and is_payable(batch, claim, purpose) for purpose, cents in dues(batch, claim).items()
        )
        assert payable or problem(batch, claim) or status in ("approved", "rejected", "screened_out"), claim


@given(terms, st.integers(0, 600), st.integers(1, 12))
def test_the_bonus_is_rounded_up_once(terms, points, classes):
    exact = points / classes * terms.bonus_cents_per_point
    bonus = owed(
        terms, "finished", trials_done=1, trials_finished=1, score=sum([1 / classes] * points)
    ).bonus_cents
    assert exact - 1e-6 <= bonus < exact + 1 + 1e-6


@given(st.integers(0, 10**9))
def test_amounts_are_written_in_whole_units_with_two_decimals(cents):
    assert Decimal(decimal_amount(cents)).as_tuple().exponent == -2
    assert Decimal(decimal_amount(cents)) * 100 == cents


@given(st.integers(0, 10**6), st.integers(0, 90), st.integers(1, 1000), st.integers(1, 10**5))
def test_the_budget_that_an_error_suggests_is_enough(spent, reserve, places, cents):
    with pytest.raises(OverBudget) as caught:
        check_places(Money("USD", 0, reserve, spent), "live", places, cents)
    suggested = int(str(caught.value).rstrip(".").split()[-1])
    check_places(Money("USD", suggested, reserve, spent), "live", places, cents)


def test_mturks_fee_rounds_half_up_and_is_at_least_a_cent():
    assert [FEES.on(cents) for cents in (0, 1, 7, 8, 12, 13, 300)] == [0, 1, 1, 2, 2, 3, 60]


class Killed(BaseException):
    pass


@contextmanager
def killed_at(lab, step):
    """Dies before the given write or request, which between them are all of a run's effects."""
    steps, outcome = itertools.count(), {"killed": False}

    def mortal(function):
        def call(*args, **options):
            if next(steps) >= step:  # the dead run no clean-up either
                outcome["killed"] = True
                raise Killed
            return function(*args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(lab.study.database, "write", mortal(lab.study.database.write))
        patch.setattr(MturkClient, "_send", mortal(MturkClient._send))
        patch.setattr(ProlificClient, "send", mortal(ProlificClient.send))
        yield outcome


def settle_truthfully(lab):
    """What a researcher does with a payment that is still unconfirmed once the records have caught up."""
    for _ in range(2):
        lab.wait(25 * HOUR_S)
        for each in lab.pay(batch_id=lab.batch.id).attention:
            if each.problem == "unconfirmed":
                lab.settle(each.claim, paid=False)


@both_marketplaces
def test_pay_killed_at_every_step_pays_exactly_once(make_lab, name):
    for step in itertools.count():
        lab = make_lab(name)
        lab.open(1)
        worker = lab.finisher()
        lab.stop()
        lab.market.lag_s = 600
        with killed_at(lab, step) as run:
            lab.pay(batch_id=lab.batch.id)
        report = lab.pay(batch_id=lab.batch.id)
        assert lab.received(worker) == BASE + BONUS or report.unconfirmed == 1, step
        if report.unconfirmed:
            settle_truthfully(lab)
        assert lab.received(worker) == BASE + BONUS, step
        if not run["killed"]:
            break
    assert step > 12


@both_marketplaces
def test_launch_killed_at_every_step_publishes_exactly_once(make_lab, name):
    for step in itertools.count():
        lab = make_lab(name)
        plan = lab.plan_launch(name, places=10)
        with killed_at(lab, step) as run:
            lab.launch(plan)
        lab.wait(25 * HOUR_S * (step % 2))
        assert lab.open(10).id == 1
        assert sum(offer.places_free for offer in lab.market.offers()) == 10, step
        if not run["killed"]:
            break
    assert step > 8


@both_marketplaces
@pytest.mark.parametrize("seed", range(2))
def test_any_course_of_events_keeps_the_budget_and_pays_nobody_too_much(make_lab, name, seed):
    budget, chance, earned = 5000, random.Random(seed), {}
    lab = make_lab(name, market={"seed": seed}, pay={"rehearsal_budget_cents": budget})
    lab.open(3)
    lab.market.lag_s = 300

    def take_part():
        worker = lab.accept()
        way = chance.choice(["finish", "finish", "forget to submit", "leave", "submit nothing"])
        if way == "submit nothing":
            earned[lab.submit(worker).id] = 0
        elif worker.person.arrive().status_code != 200:
            lab.market.give_back(worker.place)
        elif way == "leave":
            stop_early(worker.person)
            earned[worker.id] = PARTIAL
            lab.market.give_back(worker.place)
        else:
            worker.person.finish()
            earned[worker.id] = BASE + BONUS
            if way == "finish":
                lab.submit(worker)

    def with_trouble(action):
        lab.market.faults.chances = dict.fromkeys(["throttled", "server_error", "lost_reply"], 0.08)
        try:
            with killed_at(lab, chance.randrange(60)):
                action()
        finally:
            lab.market.faults.clear()

    def decide():
        for each in lab.sync().attention[:2]:
            if each.problem == "no_data":
                lab.reject(each.claim, reason="No data. " * 12)
            elif each.problem == "unconfirmed":
                lab.settle(each.claim, paid=False)
            else:
                lab.compensate(each.claim)

    events = [take_part] * 4 + [lambda: lab.wait(chance.choice([400, 3 * HOUR_S]))] * 2
    events += [lambda act=act: with_trouble(act) for act in (lab.pay, decide, lambda: lab.sync(top_up=True))]
    for _ in range(60):
        with suppress(UserError, Declined):
            chance.choice(events)()
        assert lab.market.books.spent_cents <= budget
        with lab.study.database.read() as tx:
            true, at_worst = (
                _account(tx, lab.study.settings.pay, "rehearsal", at_worst=each)[0] for each in (0, 1)
            )
        assert at_worst.committed_cents >= true.committed_cents
    lab.stop()
    settle_truthfully(lab)
    lab.market.lag_s = 0
    lab.wait(HOUR_S)
    report = lab.pay()
    received = lab.market.books.cents_by_worker()
    assert (lab.market.books.paid_twice, report.errors, report.unconfirmed) == (0, [], 0)
    assert 0 < lab.market.books.spent_cents <= lab.money().certain_cents <= budget
    assert all(received[worker] in (0, cents) for worker, cents in earned.items())
    unpaid = sum(cents for worker, cents in earned.items() if not received[worker])
    invited = sum(cents for _, cents, state in lab.ledger() if state == "sending")
    assert unpaid == sum(each.amount_cents for each in report.attention) + invited
