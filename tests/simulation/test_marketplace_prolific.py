"""The Prolific stand-in, driven by plain HTTP. All traffic is also checked against the OpenAPI document."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from jsonschema import ValidationError

from attention_mnist.simulation.marketplaces.clock import DAY_S
from attention_mnist.simulation.marketplaces.marketplace import Declined
from attention_mnist.simulation.marketplaces.prolific import running_prolific
from attention_mnist.simulation.marketplaces.prolific.app import _error
from attention_mnist.simulation.marketplaces.prolific.researcher import Researcher
from support.marketplaces import prolific_http
from support.specifications import check_prolific_calls, prolific_document, prolific_operation

DRAFT = {
    "name": "Digits",
    "description": "Name them",
    "external_study_url": "https://study.example.org/?p={{%PROLIFIC_PID%}}&s={{%SESSION_ID%}}",
    "prolific_id_option": "url_parameters",
    "reward": 300,
    "estimated_completion_time": 16,
    "total_available_places": 2,
    "completion_codes": [
        {"code": "DONE", "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]},
        {
            "code": "QUIT",
            "code_type": "OTHER",
            "actions": [{"action": "REQUEST_RETURN", "return_reason": "Quit"}],
        },
    ],
}


@pytest.fixture
def market(shared):
    with running_prolific(deposit_cents=20_000) as running:
        yield running
    check_prolific_calls(running.calls, shared)


@pytest.fixture
def api(market):
    with prolific_http(market) as client:
        yield client


def move(api, study_id, action):
    return api.post(f"studies/{study_id}/transition/", json={"action": action})


def publish(api, **changes):
    study_id = api.post("studies/", json=DRAFT | changes).json()["id"]
    assert move(api, study_id, "PUBLISH").json()["status"] == "PUBLISHING"
    return study_id


def submitted(market, code="DONE"):
    place = market.accept()
    market.submit(code, place.worker_id)
    return place


def review(api, place, action="APPROVE", **more):
    return api.post(f"submissions/{place.id}/transition/", json={"action": action, **more})


def set_up_bonus(api, place, lines):
    return api.post("submissions/bonus-payments/", json={"study_id": place.offer_id, "csv_bonuses": lines})


def test_every_operation_is_in_the_document(market, shared):
    for name in Researcher(market).operations:
        assert prolific_operation(prolific_document(shared), name)["responses"]


def test_every_operation_is_refused_in_the_documents_own_shape(market, shared):
    calls = [
        SimpleNamespace(operation=name, reply=_error(name, 429, "Request was throttled."))
        for name in Researcher(market).operations
    ]
    assert check_prolific_calls(calls, shared) == set()


def test_the_check_of_traffic_notices_a_wrong_field(market, api, shared):
    api.post("studies/", json=DRAFT)
    with pytest.raises(ValidationError):
        check_prolific_calls([replace(market.calls[0], body=DRAFT | {"reward": "3.00"})], shared)
    with pytest.raises(AssertionError):
        check_prolific_calls([replace(market.calls[0], body=DRAFT | {"completion_code": "A"})], shared)


def test_the_account_and_its_holds(market, api):
    assert api.get("users/me/", headers={"Authorization": "Token other"}).status_code == 401
    assert api.get("users/me/").status_code == 200
    workspace = api.get("workspaces/").json()["results"][0]["id"]
    project = api.post(f"workspaces/{workspace}/projects/", json={"title": "Ours"}).json()["id"]
    assert len(api.get(f"workspaces/{workspace}/projects/").json()["results"]) == 2
    rates = api.get("reward-recommendations/", params={"workspace_id": workspace, "currency": "GBP"})
    assert rates.json()[0]["min_reward_per_hour"] == 600
    cost = api.post("study-cost-calculator/", json={"reward": 300, "total_available_places": 2})
    assert cost.json() == {"total_cost": 840}
    study_id = publish(api, project=project)
    too_dear = api.post("studies/", json=DRAFT | {"total_available_places": 46}).json()["id"]
    assert move(api, too_dear, "PUBLISH").status_code == 400
    assert [row["id"] for row in api.get(f"projects/{project}/studies/").json()["results"]] == [study_id]
    balance = api.get(f"workspaces/{workspace}/balance/").json()
    assert (balance["total_balance"], balance["available_balance"]) == (20_000, 19_160)


@pytest.mark.parametrize(
    "change",
    [
        {"reward": 213},
        {"reward": 300.5},
        {"maximum_allowed_time": 41},
        {"completion_codes": []},
        {"completion_code": "DONE"},
        {"eligibility_requirements": []},
        {"project": "0" * 24},
        {"external_study_url": "http://study.example.org/"},
    ],
)
def test_a_faulty_draft_is_refused(market, api, change):
    assert api.post("studies/", json=DRAFT | change).status_code == 400
    assert not market.studies


def test_a_bonus_is_in_whole_units_appears_late_and_is_paid_on_every_call(market, api):
    publish(api)
    place = submitted(market)
    market.lag_s = 120
    for lines in (f"id,amount\n{place.id},30", f"{'0' * 24},1.50", f"{place.id},0.305", ""):
        assert set_up_bonus(api, place, lines).status_code == 400
    batch = set_up_bonus(api, place, f"{place.worker_id},30").json()
    assert (batch["amount"], batch["total_amount"], market.books.paid_cents) == (3000, 4200, 0)
    market.faults.cue("POST bulk-bonus-payments/{id}/pay/", "lost_reply")
    with pytest.raises(httpx.TransportError):
        api.post(f"bulk-bonus-payments/{batch['id']}/pay/")
    assert api.get(f"submissions/{place.id}/").json()["bonus_payments"] == []
    assert api.post(f"bulk-bonus-payments/{batch['id']}/pay/").status_code == 202
    market.advance(120)
    assert api.get(f"submissions/{place.id}/").json()["bonus_payments"] == [3000, 3000]
    assert market.books.paid_twice == 1


def test_two_money_calls_at_once_are_throttled(market, api):
    publish(api)
    first, second, statuses = submitted(market), submitted(market), []

    def meanwhile(operation, moment):
        market.on_call = lambda *_: None
        other = threading.Thread(target=lambda: statuses.append(review(api, second).status_code))
        other.start()
        other.join()

    market.on_call = meanwhile
    assert [review(api, first).status_code, *statuses] == [200, 429]


def test_pages_hold_twenty_and_one_past_the_end_is_not_found(market, api):
    study_id = publish(api, total_available_places=25)
    ids = [market.accept().id for _ in range(25)]
    first = api.get("submissions/", params={"study": study_id, "ordering": "started_at"}).json()
    second = api.get(first["_links"]["next"]["href"]).json()
    assert [[row["id"] for row in page["results"]] for page in (first, second)] == [ids[:20], ids[20:]]
    assert second["_links"]["next"]["href"] is None
    assert api.get("submissions/", params={"study": study_id, "page": 3}).status_code == 404


def test_review_waits_for_the_participant_and_may_be_repeated(market, api):
    publish(api)
    place = market.accept()
    assert place.query == {"p": place.worker_id, "s": place.id}
    assert review(api, place).status_code == 400
    market.submit("", place.worker_id)
    assert review(api, place, "REJECT", message="Too short", rejection_category="OTHER").status_code == 400
    assert [review(api, place).json()["entered_code"] for _ in range(2)] == ["NOCODE"] * 2
    assert (market.books.paid_cents, market.books.fees_cents) == (300, 120)
    other = submitted(market)
    assert review(api, other, "REJECT", message="x" * 100, rejection_category="NO_DATA").status_code == 200
    note = {"recipient_id": other.worker_id, "study_id": other.offer_id, "body": "Hello"}
    assert api.post("messages/", json=note).status_code == 204


def test_time_frees_a_place_and_approves_even_after_a_request_to_return(market, api):
    study_id = publish(api)
    market.accept()
    quitter = submitted(market, "QUIT")
    asked = api.post(f"submissions/{quitter.id}/request-return/", json={"request_return_reasons": ["Quit"]})
    assert asked.json()["return_requested"]
    market.advance(21 * DAY_S)
    rows = api.get(f"studies/{study_id}/submissions/", params={"ordering": "started_at"}).json()["results"]
    assert [row["status"] for row in rows] == ["TIMED-OUT", "APPROVED"]
    assert market.offers()[0].places_free == 1


def test_places_only_rise_and_raising_them_restarts_a_stopped_study(market, api):
    study_id = publish(api)
    place = submitted(market)
    assert move(api, study_id, "STOP").json()["status"] == "AWAITING REVIEW"
    assert move(api, study_id, "STOP").status_code == 400
    assert api.post("submissions/bulk-approve/", json={"submission_ids": [place.id]}).status_code == 200
    assert api.get(f"studies/{study_id}/").json()["status"] == "COMPLETED"
    with pytest.raises(Declined):
        market.accept()
    for change in ({"total_available_places": 1}, {"reward": 400}):
        assert api.patch(f"studies/{study_id}/", json=change).status_code == 400
    assert api.patch(f"studies/{study_id}/", json={"total_available_places": 3}).json()["status"] == "ACTIVE"
