"""The MTurk stand-in, driven by plain boto3. All traffic is also checked against botocore's model."""

from contextlib import closing, contextmanager
from datetime import UTC, datetime

import httpx
import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from attention_mnist.simulation.marketplaces.clock import DAY_S
from attention_mnist.simulation.marketplaces.marketplace import Declined
from attention_mnist.simulation.marketplaces.mturk import running_mturk
from support.marketplaces import boto_client
from support.specifications import check_mturk_calls

QUESTION = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/'
    'ExternalQuestion.xsd"><ExternalURL>{}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>'
)


@pytest.fixture
def market():
    with running_mturk(deposit_cents=10_000) as running:
        yield running
    check_mturk_calls(running.calls)


@pytest.fixture
def aws(market):
    with closing(boto_client(market)) as client:
        yield client


def create_hit(aws, **changes):
    fields = {
        "Title": "Digits",
        "Description": "Name them",
        "Reward": "1.25",
        "LifetimeInSeconds": 3 * DAY_S,
        "AssignmentDurationInSeconds": 600,
        "Question": QUESTION.format("https://study.example.org/join?a=1&amp;b=2"),
    }
    return aws.create_hit(**fields | changes)["HIT"]["HITId"]


def submitted(market):
    place = market.accept()
    market.submit({"assignmentId": place.id, "code": "é<1>"})
    return place


def approved_bonus(market, aws):
    create_hit(aws)
    place = submitted(market)
    aws.approve_assignment(AssignmentId=place.id)
    return {"WorkerId": place.worker_id, "AssignmentId": place.id, "BonusAmount": "0.02", "Reason": "Score"}


@contextmanager
def refused(code):
    with pytest.raises(ClientError) as caught:
        yield caught
    assert caught.value.response["Error"]["Code"] == "RequestError"
    assert caught.value.response["TurkErrorCode"] == f"AWS.MechanicalTurk.{code}"


@pytest.mark.parametrize(
    ("places", "reward", "held"),
    [(9, "1.25", "13.50"), (10, "1.25", "17.50"), (1, "0.01", "0.02"), (1, "5", "6.00")],
)
def test_a_hit_holds_its_rewards_and_fees(aws, places, reward, held):
    create_hit(aws, MaxAssignments=places, Reward=reward)
    assert aws.get_account_balance()["OnHoldBalance"] == held


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"Reward": "$0.305"}, "InvalidParameterValue"),
        ({"UniqueRequestToken": "x" * 70}, "InvalidParameterValue"),
        ({"Title": "x" * 129}, "InvalidParameterValue"),
        ({"LifetimeInSeconds": 29}, "InvalidParameterValue"),
        ({"Question": QUESTION.format("http://study.example.org/")}, "InvalidParameterValue"),
        ({"Question": QUESTION.format("https://study.example.org/?a=1&b=2")}, "XMLParseError"),
        ({"Question": QUESTION.replace("2006", "2007")}, "XMLParseError"),
        (
            {
                "QualificationRequirements": [
                    {"QualificationTypeId": "00000000000000000071", "Comparator": "In"}
                ]
            },
            "InvalidParameterValue",
        ),
        ({"MaxAssignments": 58}, "InsufficientFunds"),
    ],
)
def test_a_faulty_hit_is_refused(market, aws, change, code):
    with refused(code):
        create_hit(aws, **change)
    assert not market.hits


def test_a_repeated_token_is_an_error_for_a_day_and_then_pays_again(market, aws):
    bonus = approved_bonus(market, aws) | {"UniqueRequestToken": "t"}
    aws.send_bonus(**bonus)
    with refused("DuplicateCall"):
        aws.send_bonus(**bonus)
    assert (market.books.paid_cents, market.books.fees_cents, market.books.paid_twice) == (127, 26, 0)
    market.advance(DAY_S)
    aws.send_bonus(**bonus)
    assert market.books.paid_twice == 1


def test_a_repeated_hit_names_the_first(aws):
    hit_id = create_hit(aws, UniqueRequestToken="t")
    with refused("HitAlreadyExists") as caught:
        create_hit(aws, UniqueRequestToken="t")
    assert hit_id in str(caught.value)


def test_a_lost_reply_has_paid_and_botocores_hidden_retry_pays_twice(market, aws):
    bonus = approved_bonus(market, aws)
    market.faults.cue("SendBonus", "lost_request", "throttled", "server_error")
    for error in (ConnectionClosedError, ClientError, ClientError):
        with pytest.raises(error):
            aws.send_bonus(**bonus)
    assert market.books.paid_cents == 125
    market.faults.cue("SendBonus", "lost_reply")
    with closing(boto_client(market, attempts=3)) as retrying:
        retrying.send_bonus(**bonus)
    assert (market.books.paid_cents, market.books.paid_twice) == (129, 1)


def test_an_abandoned_id_goes_to_the_next_worker_who_alone_can_be_paid(market, aws):
    create_hit(aws)
    first = market.accept()
    market.advance(600)
    second = submitted(market)
    assert second.id == first.id
    aws.approve_assignment(AssignmentId=second.id)
    with refused("InvalidAssignmentState"):
        aws.approve_assignment(AssignmentId=second.id)
    with refused("InvalidParameterValue"):
        aws.send_bonus(WorkerId=first.worker_id, AssignmentId=first.id, BonusAmount="1", Reason="Score")
    assert market.books.cents_by_worker() == {second.worker_id: 125}


def test_submissions_and_bonuses_appear_late(market, aws):
    market.lag_s = 420
    hit_id = create_hit(aws)
    place = submitted(market)
    assert aws.list_assignments_for_hit(HITId=hit_id)["Assignments"] == []
    with refused("InvalidAssignmentState"):
        aws.approve_assignment(AssignmentId=place.id)
    market.advance(420)
    assert "&#233;&lt;1&gt;" in aws.get_assignment(AssignmentId=place.id)["Assignment"]["Answer"]
    aws.approve_assignment(AssignmentId=place.id)
    aws.send_bonus(WorkerId=place.worker_id, AssignmentId=place.id, BonusAmount="1.5", Reason="Score")
    assert aws.list_bonus_payments(HITId=hit_id)["BonusPayments"] == []
    market.advance(420)
    assert aws.list_bonus_payments(AssignmentId=place.id)["BonusPayments"][0]["BonusAmount"] == "1.50"


def test_pages_hold_ten_and_end_with_an_empty_one(aws):
    for _ in range(12):
        create_hit(aws)
    assert [page["NumResults"] for page in aws.get_paginator("list_hits").paginate()] == [10, 2, 0]


def test_a_hit_from_extension_to_deletion(market, aws):
    hit_id = create_hit(aws, MaxAssignments=2)
    with refused("InvalidMaximumAssignmentsIncrease"):
        aws.create_additional_assignments_for_hit(HITId=hit_id, NumberOfAdditionalAssignments=8)
    aws.create_additional_assignments_for_hit(HITId=hit_id, NumberOfAdditionalAssignments=7)
    place = market.accept()
    expiry = {"HITId": hit_id, "ExpireAt": datetime(2020, 1, 1, tzinfo=UTC)}
    aws.update_expiration_for_hit(**expiry)
    with refused("DuplicateCall"):
        aws.update_expiration_for_hit(**expiry)
    with pytest.raises(Declined):
        market.accept()
    market.submit({"assignmentId": place.id, "code": "1"})
    assert aws.get_hit(HITId=hit_id)["HIT"]["HITStatus"] == "Reviewable"
    with refused("InvalidHITState"):
        aws.delete_hit(HITId=hit_id)
    aws.reject_assignment(AssignmentId=place.id, RequesterFeedback="No data")
    notified = aws.notify_workers(Subject="Hello", MessageText="Sorry", WorkerIds=[place.worker_id, "A1"])
    assert [each["WorkerId"] for each in notified["NotifyWorkersFailureStatuses"]] == ["A1"]
    aws.approve_assignment(AssignmentId=place.id, OverrideRejection=True)
    aws.delete_hit(HITId=hit_id)
    assert aws.get_account_balance()["AvailableBalance"] == "98.50"


def test_work_left_unreviewed_is_approved_after_thirty_days(market, aws):
    create_hit(aws)
    submitted(market)
    market.advance(30 * DAY_S)
    assert market.books.paid_cents == 125


def test_qualifications_keep_workers_out(market, aws):
    wanted = {"Name": "Took part", "Description": "Earlier", "QualificationTypeStatus": "Active"}
    type_id = aws.create_qualification_type(**wanted)["QualificationType"]["QualificationTypeId"]
    with refused("QualificationTypeAlreadyExists"):
        aws.create_qualification_type(**wanted)
    assert aws.list_qualification_types(MustBeRequestable=False, Query="took")["NumResults"] == 1
    requirements = [
        {"QualificationTypeId": type_id, "Comparator": "DoesNotExist"},
        {
            "QualificationTypeId": "00000000000000000071",
            "Comparator": "In",
            "LocaleValues": [{"Country": "GB"}],
        },
        {"QualificationTypeId": "000000000000000000L0", "Comparator": "GreaterThan", "IntegerValues": [95]},
    ]
    create_hit(aws, QualificationRequirements=requirements)
    earlier = market.new_worker()
    aws.associate_qualification_with_worker(QualificationTypeId=type_id, WorkerId=earlier)
    assert aws.get_qualification_score(QualificationTypeId=type_id, WorkerId=earlier)["Qualification"]
    assert [worker_id for worker_id, _ in market.messages] == [earlier]
    for worker_id in (earlier, market.new_worker(country="US"), market.new_worker(percent_approved=95)):
        with pytest.raises(Declined):
            market.accept(worker_id)
    assert market.accept(market.new_worker(country="GB", percent_approved=96)).query["b"] == "2"


def test_only_a_full_form_post_submits(market, aws):
    create_hit(aws)
    form = {"assignmentId": market.accept().id, "code": "1"}
    with httpx.Client(base_url=market.url, trust_env=False) as browser:

        def post(data, **headers):
            return browser.post("/mturk/externalSubmit", data=data, headers=headers).status_code

        assert post({"assignmentId": form["assignmentId"], "hitId": "1"}) == 400
        assert post(form | {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE"}) == 400
        assert post(form, **{"Sec-Fetch-Mode": "cors"}) == 400
        assert [post(form), post(form)] == [200, 400]


def test_an_unknown_key_is_refused(market, aws):
    market.access_key = "another"
    with pytest.raises(ClientError, match="UnrecognizedClientException"):
        aws.get_account_balance()
