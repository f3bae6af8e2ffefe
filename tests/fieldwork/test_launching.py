import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.marketplace import Endpoint, MarketplaceError
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.store.batches import update_details
from support.fieldwork import BASE, BONUS, both_marketplaces
from support.studies import Person

CREATE_CALL = {"mturk": "CreateHIT", "prolific": "POST studies/"}
WITHDRAW_CALL = {"mturk": "UpdateExpirationForHIT", "prolific": "POST studies/{id}/transition/"}


def on_offer(lab):
    lab.market.advance(60)
    return sum(offer.places_free for offer in lab.market.offers())


def go_live(lab, monkeypatch, **pay):
    """Production, which in a lab is the stand-in, with credentials from the environment."""
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "stand-in")
    lab.edit(pay=pay, **{lab.name: {"endpoint": ""}})


def test_launch_shows_the_cost_and_asks(make_lab):
    lab = make_lab("mturk")
    refused = lab.run("launch", "--recruiter", "MTurk", "--places", "10", typed="n\n")
    for figure in ("$3.00", "$0.40", "$0.68", "$40.80", "$10,000.00", "$10.00 at 18 minutes"):
        assert figure in refused.output
    assert (refused.exit_code, on_offer(lab)) == (1, 0)
    agreed = lab.run("launch", "--recruiter", "mturk", "--places", "10", "--json", typed="y\n")
    assert json.loads(agreed.stdout.splitlines()[-1])["worst_case_cents"] == 4080
    assert on_offer(lab) == 10


def test_the_hourly_rate_goes_by_pilot_times(make_lab):
    lab = make_lab("mturk", session={"idle_limit_s": 9000})
    pilot = Person(lab.study, lab.study.open_batch("pilot", 1)).join()
    lab.wait(2 * 60)
    for done in (0, 1):
        pilot.go_to("trial", trials_done=done)
        lab.wait(5.6 * 60)
    pilot.finish()
    lab.edit(session={"trials": 5})
    with pytest.raises(UserError, match=r"\$6\.00 an hour at 30\.0 minutes \(the pilots' median\)"):
        lab.open(1)


@pytest.mark.parametrize("left_at", ["trial", "rest"])
def test_a_pilot_left_overnight_does_not_raise_the_least_pay(make_lab, left_at):
    lab = make_lab("link")
    pilot = Person(lab.study, lab.study.open_batch("pilot", 1, trials_only=True)).join()
    lab.wait(60)
    pilot.go_to(left_at, trials_done=1)
    lab.study.clock.advance(24 * 3600)
    end_expired(lab.study)  # the pilot's server starts again
    pilot.do("state")
    pilot.finish()
    assert lab.plan_launch("link", places=1).pilot_minutes == pytest.approx(
        {"trial": 1, "rest": 4}[left_at], abs=0.1
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"server": {"public_url": "http://study.invalid"}}, "must start with https://"),
        ({"server": {"public_url": ""}}, "Set server.public_url"),
        ({"server": {"public_url": "http://127.0.0.1:9"}}, "Cannot reach"),
        ({"contact": "[[who]]"}, r"still read \[\[who\]\]"),
        ({"pay": {"base_pay_cents": 100}}, "Raise pay.base_pay_cents to 270"),
        ({"pay": {"currency": "gbp"}}, "this account pays in USD"),
        ({"pay": {"rehearsal_budget_cents": 1000}}, "open at most"),
    ],
)
def test_each_obstacle_gives_one_message_before_anything_is_published(make_lab, changes, message):
    lab = make_lab("prolific")
    lab.edit(**changes)
    with pytest.raises(UserError, match=message) as caught:
        lab.open(3)
    assert "\n" not in str(caught.value)
    assert not lab.market.studies
    assert lab.money().committed_cents == 0


@both_marketplaces
def test_short_funds_publish_nothing(make_lab, name):
    lab = make_lab(name, market={"deposit_cents": 1000})  # enough for three rewards alone
    with pytest.raises(UserError, match=r"the account has \$10\.00"):
        lab.open(3)
    assert not lab.market.calls_of(CREATE_CALL[name])


def test_an_address_that_serves_another_study_is_refused(make_lab):
    lab, other = make_lab("link"), make_lab("link")
    with pytest.raises(UserError, match="does not serve"):
        lab.open(1, public_url=other.server.url)


def test_a_dry_run_lists_every_obstacle_under_the_cost(make_lab):
    lab = make_lab("link")
    lab.edit(contact="[[who]]", server={"public_url": ""})
    result = lab.run("launch", "--recruiter", "link", "--live", "--places", "5", "--dry-run")
    assert result.exit_code == 1
    for part in ("$17.00", "server.public_url", "[[who]]", "pay.budget_cents"):
        assert part in result.output


@both_marketplaces
def test_real_money_takes_the_flag_and_a_budget(make_lab, name, monkeypatch):
    lab = make_lab(name)
    with pytest.raises(UserError, match="is for rehearsals"):
        lab.open(2, live=True)
    go_live(lab, monkeypatch)
    with pytest.raises(UserError, match=r"pay\.budget_cents in study\.toml to (\d+)") as caught:
        lab.open(2, live=True)
    lab.edit(pay={"budget_cents": int(str(caught.value).rstrip(".").split()[-1])})
    assert lab.open(2, live=True).kind == "live"
    worker = lab.finisher()
    lab.pay()
    assert lab.received(worker) == BASE + BONUS
    assert lab.money("live").spent_cents > lab.money("rehearsal").committed_cents == 0


@both_marketplaces
def test_an_endpoint_elsewhere_is_never_taken_for_a_rehearsal(make_lab, name):
    lab = make_lab(name)
    with pytest.raises(UserError, match="must be on this computer"):
        lab.open(1, stand_in=Endpoint("https://api.invalid", "https://site.invalid"))
    lab.edit(**{name: {"endpoint": "https://api.invalid"}})
    with pytest.raises(UserError, match="may spend real money"):
        lab.open(1)


@both_marketplaces
@pytest.mark.parametrize("fault", ["lost_reply", "server_error"])
def test_a_launch_that_met_faults_publishes_once(make_lab, name, fault):
    lab = make_lab(name)
    lab.market.faults.cue(CREATE_CALL[name], *[fault] * 6)
    with pytest.raises(MarketplaceError, match="again to go on"):
        lab.open(12)
    lab.market.faults.clear()
    lab.wait(25 * 3600)  # MTurk has forgotten its tokens
    assert lab.open(12).id == lab.open(12).id == 1
    assert on_offer(lab) == 12
    assert name == "mturk" or len(lab.market.studies) == 1


@both_marketplaces
def test_launches_at_the_same_time_publish_once(make_lab, name):
    lab = make_lab(name)
    plans = [lab.plan_launch(name, places=4) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert {batch.id for batch in pool.map(lab.launch, plans)} == {1}
    assert on_offer(lab) == 4


@both_marketplaces
def test_extending_takes_a_total_and_so_can_be_repeated(make_lab, name):
    lab = make_lab(name)
    lab.open(2)
    with pytest.raises(UserError, match="already open"):
        lab.open(11)
    lab.market.faults.cue("CreateAdditionalAssignmentsForHIT", "lost_reply")
    lab.market.faults.cue("PATCH studies/{id}/", "lost_reply")
    for _ in range(2):
        assert lab.run("extend", "--batch", "1", "--places", "11", "--yes").exit_code == 0
    assert on_offer(lab) == 11
    with pytest.raises(UserError, match="new total"):
        lab.extend(1, places=3)


@both_marketplaces
def test_stop_withdraws_the_offer_and_lets_people_finish(make_lab, name):
    lab = make_lab(name)
    lab.open(12)
    worker = lab.accept()
    worker.person.join()
    assert [each.working for each in lab.stop()] == [1]
    assert on_offer(lab) == 0
    assert BASE + BONUS < lab.money().held_cents < 3 * (BASE + BONUS)
    assert not lab.sync().done
    worker.person.finish()
    lab.submit(worker)
    lab.pay()
    assert lab.received(worker) == BASE + BONUS
    lab.wait(3 * 3600)
    assert lab.sync().done
    assert lab.money().held_cents == 0
    assert lab.stop() == []


@both_marketplaces
def test_stop_fails_loudly_while_work_is_still_on_offer(make_lab, name):
    lab = make_lab(name)
    lab.open(3)
    held_cents = lab.money().held_cents
    lab.market.faults.cue(WITHDRAW_CALL[name], *["server_error"] * 6)
    result = lab.run("stop")
    assert (result.exit_code, on_offer(lab)) == (1, 3)
    assert "MAY STILL BE ON OFFER" in result.output
    assert "maybe still on offer" in lab.run("status").output
    assert lab.money().held_cents == held_cents
    assert lab.run("stop").exit_code == 0
    assert on_offer(lab) == lab.money().held_cents == 0


def test_stop_does_not_take_a_200_for_an_answer(make_lab):
    lab = make_lab("prolific")
    lab.open(3)
    (study,) = lab.market.studies.values()
    lab.market.on_call = lambda *_: setattr(study, "phase", "ACTIVE")
    with pytest.raises(MarketplaceError, match="MAY STILL BE ON OFFER"):
        lab.stop()


@both_marketplaces
def test_sessions_ended_by_us_are_paid_in_full(make_lab, name):
    lab = make_lab(name)
    lab.open(1)
    worker = lab.accept()
    worker.person.go_to("rest", trials_done=1)
    lab.stop(end_sessions=True)
    worker.person.do("state")
    worker.person.go_to("done")
    lab.submit(worker)
    lab.pay()
    assert lab.received(worker) == BASE + BONUS // 2


@both_marketplaces
def test_a_paused_batch_stays_off_offer_until_extended(make_lab, name):
    lab = make_lab(name)
    lab.open(3)
    lab.stop(pause=True)
    assert lab.sync(top_up=True).places_added == on_offer(lab) == 0
    lab.extend(1)
    assert on_offer(lab) == 3


def test_a_rehearsal_that_is_over_is_left_alone(make_lab):
    lab = make_lab("prolific")
    lab.open(2)
    lab.finisher(submit=False)
    lab.sync()
    lab.stop()
    with lab.study.database.write() as tx:
        update_details(tx, 1, stand_in_gone=True, unseen=0)
    lab.edit(prolific={"endpoint": ""})
    lab.market.calls.clear()
    assert [lab.run(word).exit_code for word in ("sync", "pay", "stop", "status")] == [0] * 4
    assert "is over" in lab.run("claim compensate", "claim-1").output
    assert (lab.market.calls, len(lab.ledger())) == ([], 2)
    lab.edit(pay={"currency": "GBP"})
    assert lab.plan_launch("link", places=1).funds.currency == "GBP"


def test_status_works_on_a_study_with_nothing_or_only_pilots(make_lab):
    lab = make_lab("link")
    assert "No sessions yet" in lab.run("status").output
    Person(lab.study, lab.study.open_batch("pilot", 1)).finish()
    assert "1 finished" in lab.run("status").output
    (pilot,) = json.loads(lab.run("status", "--json").stdout)["kinds"].values()
    assert (pilot["coverage"]["usable_responses"], pilot["money"]) == (2, None)
    assert [lab.run(word).exit_code for word in ("sync", "pay", "stop", "ledger")] == [0] * 4
