import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.mturk import MturkRecruiter
from attention_mnist.mturk.client import _stand_in_session
from attention_mnist.mturk.questions import compensation_question, external_question
from attention_mnist.simulation.marketplaces.marketplace import Declined
from support.fieldwork import BASE, BONUS, HOUR_S, NOWHERE, PARTIAL
from support.specifications import check_mturk_calls
from support.studies import few_stimuli


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def usable(lab):
    with lab.study.database.read() as tx:
        return tx.value("SELECT sum(usable) FROM coverage")


def test_hits_stay_under_ten_places_and_requests_fit_the_service_model(make_lab):
    lab = make_lab("mturk")
    lab.open(20)
    lab.extend(1, places=30)
    assert [hit.shown(0)["MaxAssignments"] for hit in lab.market.hits.values()] == [9, 9, 9, 3]
    lab.finisher()
    lab.pay()
    lab.stop()
    assert lab.market.books.fees_cents == (BASE + BONUS) // 5
    assert {"CreateAdditionalAssignmentsForHIT", "SendBonus"} <= check_mturk_calls(lab.market.calls)


def test_a_preview_stores_nothing(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    looker = lab.visitor(query_of(lab.market.preview_url(*lab.market.hits)))
    assert looker.arrive().json()["stage"] == "preview"
    assert looker.consent().status_code == 409
    assert looker.row("SELECT count(*) AS n FROM sessions")["n"] == 0


def test_the_form_goes_only_to_the_batchs_own_site(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    worker = lab.accept()
    site = lab.market.url
    for wrong in ("", "https://www.mturk.com", f"{site}.evil.invalid", f"{site}@evil.invalid", f"{site}/x"):
        assert lab.visitor(worker.place.query | {"turkSubmitTo": wrong}).arrive().status_code == 403
    for right in (site, f"{site}/"):
        state = lab.visitor(worker.place.query | {"turkSubmitTo": right}).finish()
        assert state["return_url"] == f"{site}/mturk/externalSubmit"
        assert state["form_fields"] == {"assignmentId": worker.place.id, "completion_code": state["code"]}


def test_of_two_workers_with_one_assignment_id_the_one_who_submitted_is_paid(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    first = lab.finisher(submit=False)
    lab.market.give_back(first.place)
    second = lab.finisher(right=False)
    assert first.place.id == second.place.id
    assert [each.problem for each in lab.pay().attention] == ["never_submitted"]
    assert (lab.received(first), lab.received(second)) == (0, BASE)


def test_a_forged_arrival_is_never_paid_and_never_counts(make_lab):
    lab = make_lab("mturk")
    lab.open(2)
    honest = lab.finisher()
    forger = lab.visitor(query_of(lab.market.forged_url(honest.place)))
    forger.finish()
    assert (honest.person.row()["provisional"], usable(lab)) == (1, 0)
    lab.pay()
    assert [each.row()["provisional"] for each in (honest.person, forger)] == [0, 1]
    lab.wait(3 * HOUR_S)
    lab.pay()
    assert usable(lab) == 2
    assert lab.market.books.paid_cents == sum(cents for _, cents, _ in lab.ledger()) == BASE + BONUS


def test_trials_count_again_if_their_submission_comes_very_late(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    lab.market.lag_s = 5 * HOUR_S
    lab.finisher()
    counts = []
    for _ in range(2):
        lab.wait(3 * HOUR_S)
        lab.sync()
        counts.append(usable(lab))
    assert counts == [0, 2]


def test_someone_who_stops_early_gets_no_form_and_is_listed_for_compensation(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    leaver = lab.leaver()
    assert leaver.person.state["return_url"] is None
    assert [(each.problem, each.amount_cents) for each in lab.pay().attention] == [("stopped_early", PARTIAL)]
    lab.market.faults.cue("CreateHIT", "lost_reply")
    assert lab.compensate(leaver.id) == ["claim-1: compensation $1.70 sending."]
    assert [offer.reward_cents for offer in lab.market.offers()] == [PARTIAL]
    assert [who for who, _ in lab.market.messages] == [leaver.id]
    lab.wait(16 * 24 * HOUR_S)  # they never came for it
    assert lab.problems() == ["unconfirmed"]
    lab.settle(leaver.id, paid=False)
    lab.pay()
    assert [offer.reward_cents for offer in lab.market.offers()] == [PARTIAL]
    assert len(lab.market.hits) == 2


def test_qualifications_keep_out_the_wrong_country_poor_records_and_earlier_participants(make_lab):
    lab = make_lab("mturk", mturk={"countries": ["us", "CA"]})
    lab.open(10)
    earlier = lab.finisher()
    lab.sync()
    lab.stop()
    lab.open(2)
    for worker_id in (
        lab.market.new_worker(country="IN"),
        lab.market.new_worker(percent_approved=80),
        earlier.id,
    ):
        with pytest.raises(Declined):
            lab.accept(worker_id)
    lab.accept(lab.market.new_worker(country="CA"))
    assert lab.market.messages == []


def test_a_submission_that_turns_up_after_a_decision_is_listed(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    lab.market.lag_s = 600
    worker = lab.finisher()
    lab.reject(worker.id, reason="Looks forged.")
    lab.wait(601)
    assert lab.problems() == ["submitted_late"]
    lab.approve(worker.id)
    assert (lab.received(worker), usable(lab)) == (BASE + BONUS, 2)


def test_a_rejection_can_be_reversed(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    worker = lab.finisher()
    lab.reject(worker.id, reason="A mistake.")
    assert lab.pay().paid == 0
    lab.approve(worker.id)
    assert lab.received(worker) == BASE + BONUS


def test_expired_hits_are_offered_again_only_when_asked(make_lab):
    lab = make_lab("mturk")
    lab.open(2)
    lab.wait(73 * HOUR_S)
    assert "not on offer" in lab.sync(top_up=True).notices[0]
    assert lab.market.offers() == []
    lab.extend(1)
    assert [offer.places_free for offer in lab.market.offers()] == [2]


def test_the_sandbox_is_the_default_and_is_a_rehearsal(make_lab):
    lab = make_lab("mturk")
    lab.edit(mturk={"endpoint": ""})
    lab.recruiters["mturk"] = MturkRecruiter(production=NOWHERE, sandbox=lab.endpoint)
    assert lab.open(1).kind == "rehearsal"


def test_a_failure_to_reach_aws_names_the_closure_and_prolific(make_lab):
    lab = make_lab("mturk")
    lab.edit(mturk={"endpoint": NOWHERE.api_url})
    result = lab.run("launch", "--recruiter", "mturk", "--yes")
    assert result.exit_code == 1
    assert (result.output.count("2026-09-30"), result.output.count("\n")) == (1, 1)
    assert "prolific" in result.output


def test_missing_and_wrong_credentials_give_one_message_that_does_not_show_them(make_lab, monkeypatch):
    lab = make_lab("mturk", market={"access_key": "right"})
    lab.edit(mturk={"endpoint": ""})
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "very-secret")
    with pytest.raises(UserError, match="does not accept these credentials") as caught:
        lab.open(1)
    assert "very-secret" not in str(caught.value)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(UserError, match="No AWS credentials"):
        lab.open(1)


def test_a_stand_in_never_gets_the_researchers_credentials(make_lab, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "very-secret")
    monkeypatch.setenv("AWS_PROFILE", "missing")
    monkeypatch.setenv("AWS_USE_FIPS_ENDPOINT", "true")
    _stand_in_session.cache_clear()
    assert make_lab("mturk", market={"access_key": "stand-in"}).open(1).status == "open"


def test_text_stays_text_in_a_question():
    url = "https://study.invalid/?a=1&b=<2>"
    assert ElementTree.fromstring(external_question(url))[0].text == url
    page = ElementTree.fromstring(compensation_question("https://site.invalid", "]]><script>"))[0].text
    assert "]]&gt;&lt;script&gt;" in page


def test_the_server_is_handed_its_recruiters_without_their_http_libraries():
    code = (
        "import sys, attention_mnist.cli.recruiters; print({'boto3', 'botocore', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_made_up_arrivals_turn_nobody_away_and_count_for_nothing(make_lab, digits):
    lab = make_lab("mturk", stimulus_set=few_stimuli(digits, 2), coverage={"target": 1})
    lab.open(2)
    worker = lab.accept()
    lab.visitor(worker.place.query | {"assignmentId": "MADEUP"}).finish()  # under the real worker's id
    for number in range(5):
        lab.visitor(worker.place.query | {"workerId": f"AMADEUP{number}"}).join()
    other = lab.finisher()
    assert worker.person.arrive().status_code == 200
    usable = "SELECT sum(usable) AS usable FROM coverage"
    assert other.person.row(usable)["usable"] == 0
    lab.sync()
    assert other.person.row(usable)["usable"] == 2


def test_a_made_up_session_under_a_workers_id_leaves_them_their_images(make_lab, digits):
    lab = make_lab("mturk", stimulus_set=few_stimuli(digits, 2))
    lab.open(1)
    worker = lab.accept()
    lab.visitor(worker.place.query | {"assignmentId": "MADEUP"}).finish()
    assert worker.person.finish()["outcome"] == "finished"


def test_a_worker_who_starts_twice_between_syncs_is_paid_for_both_and_counts_once(make_lab):
    lab = make_lab("mturk")
    lab.open(10)
    first = lab.finisher()
    second = lab.accept(first.id)
    second.person.finish()
    lab.submit(second)
    lab.pay()
    rows = [each.person.row() for each in (first, second)]
    assert rows[0]["participant_id"] == rows[1]["participant_id"]
    assert [row["excluded_reason"] for row in rows] == [None, "took part twice"]
    assert lab.received(first) == 2 * (BASE + BONUS)


def test_top_up_does_not_replace_a_full_hit_that_was_expired_on_the_site(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    lab.market.hits[lab.finisher().place.offer_id].expires_at_s = lab.market.clock()
    assert (lab.sync(top_up=True).places_added, lab.market.offers()) == (0, [])
