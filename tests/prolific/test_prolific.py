from fractions import Fraction
from urllib.parse import parse_qsl, urlsplit

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.prolific import ProlificRecruiter
from attention_mnist.prolific import market as market_module
from attention_mnist.simulation.marketplaces.marketplace import Declined
from support.fieldwork import BASE, BONUS, BONUS_CALL, HOUR_S, NOWHERE, PARTIAL, Worker
from support.specifications import check_prolific_calls
from support.studies import few_stimuli

PAY_CALL = BONUS_CALL["prolific"]


def only_study(lab):
    (study,) = lab.market.studies.values()
    return study


def test_requests_fit_the_openapi_document(make_lab, shared):
    lab = make_lab("prolific", prolific={"filters": {"current-country-of-residence": ["0"]}})
    lab.open(3)
    lab.extend(1, places=4)
    lab.finisher()
    first, second = lab.submit(lab.accept()), lab.submit(lab.accept())
    lab.pay()
    lab.request_return(first.id, reason="No data.")
    lab.reject(second.id, reason="No data. " * 12)
    lab.notify(first.id, message="Sorry.")
    lab.stop()
    assert len(check_prolific_calls(lab.market.calls, shared)) == 18


def test_the_listing_has_the_terms_filters_and_a_project(make_lab):
    filters = {"age": {"lower": 18, "upper": 60}, "current-country-of-residence": ["0"]}
    lab = make_lab(
        "prolific", prolific={"filters": filters, "description": "1 < 2 & <b>", "minutes_allowed": 5}
    )
    lab.open(3)
    sent = lab.market.calls_of("POST studies/")[0].body
    assert (sent["reward"], sent["estimated_completion_time"], sent["maximum_allowed_time"]) == (BASE, 18, 47)
    assert sent["description"] == "<p>1 &lt; 2 &amp; &lt;b&gt;</p>"
    assert sent["filters"] == [
        {"filter_id": "age", "selected_range": {"lower": 18, "upper": 60}},
        {"filter_id": "current-country-of-residence", "selected_values": ["0"]},
    ]
    assert lab.market.projects[sent["project"]] == "attention-mnist"


def test_a_draft_offers_nothing_until_launched_again(make_lab):
    lab = make_lab("prolific")
    assert (
        "drafted" in lab.run("launch", "--recruiter", "prolific", "--places", "2", "--draft", "--yes").output
    )
    lab.sync(top_up=True)
    assert only_study(lab).status == "UNPUBLISHED"
    lab.open(None)
    assert (only_study(lab).status, only_study(lab).places_free) == ("ACTIVE", 2)


def test_a_draft_is_not_published_with_terms_that_have_been_edited_since(make_lab):
    lab = make_lab("prolific", pay={"rehearsal_budget_cents": 1500})
    lab.launch(lab.plan_launch("prolific", places=2), draft_only=True)
    lab.edit(pay={"base_pay_cents": 400})
    lab.open(2)
    assert [offer.reward_cents for offer in lab.market.offers()] == [400]
    assert lab.sync().errors == []


def test_prolifics_own_minimum_rate_holds_whatever_the_study_sets(make_lab):
    pay = {"currency": "GBP", "base_pay_cents": 170, "min_hourly_cents": 0}
    with pytest.raises(UserError, match=r"minimum of £6\.00\. Raise pay\.base_pay_cents to 180"):
        make_lab("prolific", market={"currency": "GBP"}, pay=pay).open(1)


def test_arrivals_are_checked_against_the_api(make_lab):
    lab, elsewhere = make_lab("prolific"), make_lab("prolific")
    lab.open(2)
    worker, returned = lab.accept(), lab.accept()
    lab.market.give_back(returned.place)
    forged = dict(parse_qsl(urlsplit(lab.market.forged_url(worker.place)).query))
    for query, error in [
        (forged, "unverified"),
        (worker.place.query | {"SESSION_ID": elsewhere.market.new_id()}, "unverified"),
        (returned.place.query, "unverified"),
        (worker.place.query | {"SESSION_ID": "../users/me"}, "invalid_link"),
        ({}, "invalid_link"),
    ]:
        assert lab.visitor(query).arrive().json()["error"] == error
    assert lab.visitor({"SESSION_ID": "{{%SESSION_ID%}}"}).arrive().json()["stage"] == "preview"
    lab.market.faults.cue("GET submissions/{id}/", "server_error", "throttled")
    assert [worker.person.arrive().status_code for _ in range(3)] == [503, 503, 200]


def test_a_submission_to_another_study_does_not_admit(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.accept()
    lab.stop()
    lab.open(1)
    assert lab.visitor(worker.place.query).arrive().json()["error"] == "unverified"


def test_someone_who_stops_early_is_paid_by_bonus_once_they_have_returned(make_lab):
    lab = make_lab("prolific")
    lab.open(2)
    leaver, finisher = lab.submit(lab.leaver()), lab.finisher()
    assert leaver.person.state["code"] != finisher.person.state["code"]
    assert [each.problem for each in lab.pay().attention] == ["awaiting_return"]
    assert lab.received(leaver) == 0
    lab.market.give_back(leaver.place)
    assert lab.pay().attention == []
    assert lab.received(leaver) == PARTIAL
    with pytest.raises(UserError, match="paid for this work already"):
        lab.approve(leaver.id)


def test_a_leaver_who_uses_the_finishers_code_is_asked_to_return_and_never_paid_both_ways(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    leaver = lab.leaver()
    lab.market.submit(lab.batch.details["finished_code"], leaver.id)
    lab.pay(), lab.pay()
    assert [who for who, _ in lab.market.messages] == [leaver.id]
    lab.wait(22 * 24 * HOUR_S)  # Prolific approves it
    lab.pay()
    assert lab.received(leaver) == BASE + BONUS // 2


@pytest.mark.parametrize("becomes", ["PAUSED", "ACTIVE"])  # Prolific's pages and an older report differ
def test_top_up_refills_a_place_that_was_returned_after_the_study_filled(make_lab, becomes):
    lab = make_lab("prolific")
    lab.market.after_a_loss = becomes
    lab.open(2)
    lab.finisher()
    leaver = lab.submit(lab.leaver())
    lab.sync()
    lab.market.give_back(leaver.place)
    report = lab.sync(top_up=True)
    assert (report.places_added + 1, report.done) == (lab.market.offers()[0].places_free, False)
    only_study(lab).phase = "PAUSED"  # this time by the researcher
    lab.sync(top_up=True)
    assert lab.market.offers() == []


@pytest.mark.parametrize(("phase", "notice"), [("PAUSED", "not on offer"), ("STOPPED", "closed here too")])
@pytest.mark.parametrize("finishers", [0, 1])  # a stopped study is then completed, or awaiting review
def test_top_up_does_not_undo_what_was_done_on_prolifics_site(make_lab, phase, notice, finishers):
    lab = make_lab("prolific")
    lab.open(3)
    lab.market.give_back(lab.submit(lab.leaver()).place)
    for _ in range(finishers):
        lab.finisher()
    only_study(lab).phase = phase
    assert notice in lab.sync(top_up=True).notices[0]
    assert (lab.sync(top_up=True).done, lab.market.offers()) == (True, [])


def test_a_stopped_full_study_that_a_return_restarts_is_paused_by_its_first_arrival(make_lab):
    lab = make_lab("prolific")
    lab.market.after_a_loss = "ACTIVE"
    lab.open(2)
    leavers = [lab.submit(lab.leaver()) for _ in range(2)]
    lab.stop()
    assert lab.market.calls_of("POST studies/{id}/transition/")[-1].body == {"action": "STOP"}
    for each in leavers:
        lab.market.give_back(each.place)
    worker = lab.finisher()
    assert lab.market.offers() == []
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


def test_whoever_holds_a_place_is_admitted_after_stop_and_with_coverage_complete(make_lab, digits):
    lab = make_lab("prolific", stimulus_set=few_stimuli(digits, 2), coverage={"target": 1})
    lab.open(3)
    lab.finisher()
    active, reserved = lab.accept(), lab.market.reserve()
    assert lab.stop()[0].working == 2
    late = Worker(reserved, lab.visitor(reserved.query).join())
    lab.market.start(reserved)
    for worker in (active, late):
        worker.person.finish()
        lab.submit(worker)
    lab.pay()
    assert lab.received(active) == lab.received(late) == BASE + BONUS


def test_someone_screened_out_has_been_paid_by_prolific(make_lab):
    lab = make_lab("prolific")
    lab.open(2)
    leaver = lab.leaver()
    lab.market.screen_out(leaver.place, 100)
    assert lab.pay().attention == []
    assert (lab.received(leaver), lab.money().spent_cents, lab.money().owed_cents) == (100, 140, 0)


def test_the_time_allowed_is_under_a_day_and_the_check_has_two_tries(make_lab):
    check = [{"question": "?", "options": ["a", "b"], "answer": "a"}]
    lab = make_lab("prolific", prolific={"minutes_allowed": 1440}, check=check, session={"check_attempts": 1})
    with pytest.raises(UserError, match="two tries"):
        lab.open(1)
    lab.edit(session={"check_attempts": 2})
    lab.open(1)
    assert only_study(lab).fields.maximum_allowed_time == 1439


def test_a_workspace_with_a_higher_fee_than_the_account_is_priced_again(make_lab):
    lab = make_lab("prolific")
    lab.market.account_fee_rate, lab.market.fee_rate = Fraction(1, 3), Fraction(1, 2)
    with pytest.raises(UserError, match="charges 60% here, not the 40%"):
        lab.open(2)
    assert lab.market.offers() == []
    assert lab.plan_launch("prolific", places=2).worst_case_cents == 2 * (481 + 65)
    lab.open(2)
    assert only_study(lab).status == "ACTIVE"


@pytest.mark.parametrize("fault", ["throttled", "lost_request"])
def test_the_pay_call_is_never_repeated(make_lab, fault):
    lab = make_lab("prolific")
    lab.open(1)
    lab.finisher()
    lab.market.faults.cue(PAY_CALL, fault)
    assert [lab.pay().unconfirmed for _ in range(2)] == [1, 1]
    assert len(lab.market.calls_of(PAY_CALL)) == 1


def test_an_accepted_bonus_is_not_paid_until_it_shows(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    lab.finisher()
    lab.market.lag_s = 2 * HOUR_S
    states = []
    for _ in range(3):
        lab.pay()
        states.append(lab.ledger()[1][2])
        lab.wait(HOUR_S + 1)
    assert states == ["sending", "unconfirmed", "paid"]


@pytest.mark.parametrize(("states_amount", "read_as"), [(True, 4000), (False, 5600)])
def test_bonuses_read_in_another_unit_are_not_paid(make_lab, monkeypatch, states_amount, read_as):
    lab = make_lab("prolific")
    lab.market.states_bonus_amount = states_amount
    lab.open(1)
    worker = lab.finisher()
    with monkeypatch.context() as patch:
        patch.setattr(market_module, "decimal_amount", str)
        assert f"40 cents as {read_as}" in lab.pay().errors[0]
    assert lab.received(worker) == BASE
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


def test_every_page_of_submissions_is_read(make_lab):
    lab = make_lab("prolific")
    lab.open(200)
    for _ in range(200):
        lab.submit(lab.accept())
    assert lab.problems() == ["no_data"] * 200
    assert "and 190 more" in lab.run("sync").output


def test_a_later_batch_blocks_earlier_participants(make_lab):
    lab = make_lab("prolific")
    lab.open(2)
    worker = lab.finisher()
    lab.stop()
    lab.open(2)
    with pytest.raises(Declined):
        lab.accept(worker.id)


def test_a_short_reason_rejects_nobody(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.finisher()
    with pytest.raises(UserError, match="at least 100 characters"):
        lab.reject(worker.id, reason="No.")
    lab.pay()
    assert lab.received(worker) == BASE + BONUS


def test_the_token_is_asked_for_and_never_shown(make_lab, monkeypatch):
    lab = make_lab("prolific", pay={"budget_cents": 1000})
    lab.edit(prolific={"endpoint": ""})
    with pytest.raises(UserError, match="has no sandbox"):
        lab.open(1)
    for token, message in [
        ("", "Set PROLIFIC_API_TOKEN"),
        ("very-secret", "not accept"),
        ("very\nsecret", "Copy"),
    ]:
        monkeypatch.setenv("PROLIFIC_API_TOKEN", token)
        with pytest.raises(UserError, match=message) as caught:
            lab.open(1, live=True)
        assert "secret" not in str(caught.value)
    lab.recruiters["prolific"] = ProlificRecruiter(NOWHERE)
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "very-secret")
    with pytest.raises(UserError, match="cannot be reached"):
        lab.open(1, live=True)


def test_a_stand_in_never_gets_the_researchers_token(make_lab, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "very-secret")
    assert make_lab("prolific").open(1).status == "open"


def test_nothing_is_published_if_the_server_cannot_check_arrivals(make_lab, monkeypatch):
    lab = make_lab("prolific", pay={"budget_cents": 1000})
    lab.edit(prolific={"endpoint": ""})
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "stand-in")
    lab.market.faults.cue("GET submissions/{id}/", "server_error")
    with pytest.raises(UserError, match="cannot check arrivals"):
        lab.open(1, live=True)
    assert not lab.market.studies


def test_a_draft_deleted_on_prolifics_site_is_made_again_or_given_up(make_lab):
    lab = make_lab("prolific")
    for _ in range(2):
        lab.launch(lab.plan_launch("prolific", places=2), draft_only=True)
        del lab.market.studies[only_study(lab).id]
    assert lab.sync().errors == []
    lab.stop()
    assert lab.money().committed_cents == 0


def test_a_refused_approval_of_timed_out_work_leaves_it_for_compensation(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.finisher(submit=False)
    lab.wait(2 * HOUR_S)
    with pytest.raises(UserError, match="Prolific refused"):
        lab.approve(worker.id)
    assert lab.problems() == ["timed_out"]
    lab.compensate(worker.id)
    assert lab.received(worker) == BASE + BONUS


def test_top_up_adds_nothing_to_a_study_that_was_paused_with_every_place_taken(make_lab):
    lab = make_lab("prolific")
    lab.open(1)
    worker = lab.accept()
    only_study(lab).phase = "PAUSED"
    worker.person.finish()
    lab.submit(worker)
    report = lab.sync(top_up=True)
    assert (report.places_added, "only `extend`" in report.notices[0]) == (0, True)


def test_our_pause_outlasts_a_return_that_restarts_the_study(make_lab):
    lab = make_lab("prolific")
    lab.market.after_a_loss = "ACTIVE"
    lab.open(1)
    leaver = lab.submit(lab.leaver())
    lab.stop(pause=True)
    lab.market.give_back(leaver.place)
    lab.sync(top_up=True)
    assert lab.market.offers() == []
    lab.extend(1)
    assert lab.market.offers()[0].places_free == 1
