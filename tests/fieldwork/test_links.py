import csv
import io
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from pydantic import ValidationError

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork import ledger_rows, links_of, payment_list, record_list_paid, to_csv
from attention_mnist.core.settings.recruiting import LinkSettings
from support.fieldwork import BASE, BONUS, PARTIAL, stop_early

SONA = "https://uni.sona-systems.invalid/webstudy_credit.aspx?experiment_id=7&credit_token=abc&survey_code="
CONNECT = {
    "connect_return_url": "https://connect.invalid/done",
    "connect_partial_url": "https://connect.invalid/no",
    "connect_partial_cents": 50,
    "connect_completion_code": "PROJECT1",
}


def refusal(person):
    return person.arrive().json().get("error")


def listed(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_an_open_link_admits_its_places_and_lists_what_is_owed(make_lab):
    lab = make_lab("link", pay={"budget_cents": 1000})
    lab.open(2, live=True)
    code = lab.visitor({}).finish()["code"]
    stop_early(lab.visitor({}))
    assert refusal(lab.visitor({})) == "full"
    assert "You owe $5.10" in lab.run("pay").output
    rows = listed(lab.run("pay", "--csv", "-"))
    assert [(row["base"], row["bonus"], row["other"], row["total"]) for row in rows] == [
        ("3.00", "0.40", "0.00", "3.40"),
        ("1.50", "0.20", "0.00", "1.70"),
    ]
    assert rows[0]["completion_code"] == code
    assert lab.run("pay", "--record-paid").exit_code == 0
    assert listed(lab.run("pay", "--csv", "-")) == []
    assert (lab.money("live").spent_cents, lab.money("live").held_cents) == (BASE + BONUS + PARTIAL, 0)


def test_only_those_on_the_list_are_recorded_as_paid(make_lab):
    lab = make_lab("link")
    lab.open(2)
    lab.visitor({}).finish()
    with pytest.raises(UserError, match="No payment list"):
        record_list_paid(lab.study)
    first = payment_list(lab.study)
    late_code = lab.visitor({}).finish()["code"]
    again = payment_list(lab.study)
    assert (again.rows, again.repeated) == (first.rows, True)
    assert record_list_paid(lab.study) == first.rows
    assert [row["completion_code"] for row in payment_list(lab.study).rows] == [late_code]


def test_someone_left_off_a_payment_run_is_owed_again(make_lab):
    lab = make_lab("link")
    lab.open(2)
    codes = [lab.visitor({}).finish()["code"] for _ in range(2)]
    payment_list(lab.study)
    lab.settle(codes[1], paid=False)
    record_list_paid(lab.study)
    assert [row["completion_code"] for row in payment_list(lab.study).rows] == codes[1:]


def test_volunteers_need_no_budget(make_lab):
    lab = make_lab("link", pay={"base_pay_cents": 0, "bonus_cents_per_point": 0})
    result = lab.run("launch", "--recruiter", "link", "--live", "--places", "50", "--yes")
    assert result.stdout.startswith(f"{lab.server.url}/join/")


def test_each_single_use_link_admits_one_person_who_can_come_back(make_lab):
    lab = make_lab("single-use")
    first, second = (dict(parse_qsl(urlsplit(link).query)) for link in links_of(lab.recruiters, lab.open(2)))
    code = lab.visitor(first).finish()["code"]
    assert lab.visitor(first).arrive().json()["code"] == code
    for ticket in ("", "2" + first["ticket"][1:], "3" + second["ticket"][1:], "0" + first["ticket"], "é"):
        assert refusal(lab.visitor({"ticket": ticket})) == "invalid_link"
    links = links_of(lab.recruiters, lab.extend(1, places=3))
    assert len(links) == 3
    assert links[1].endswith(second["ticket"])
    assert refusal(lab.visitor({"ticket": second["ticket"].upper()})) is None


@pytest.mark.parametrize("pasted", [SONA, SONA + "XXXX", f" {SONA}%SURVEY_CODE% ", SONA.rpartition("&")[0]])
def test_sona_grants_credit_to_finishers_and_costs_nothing(make_lab, pasted):
    lab = make_lab("sona", links={"sona_credit_url": pasted})
    assert links_of(lab.recruiters, lab.open(3, live=True))[0].endswith("?survey_code=%SURVEY_CODE%")
    assert lab.visitor({"survey_code": "4711"}).finish()["return_url"] == SONA + "4711"
    assert stop_early(lab.visitor({"survey_code": "4712"})).state["return_url"] is None
    assert refusal(lab.visitor({"survey_code": "%SURVEY_CODE%"})) == "invalid_link"
    assert lab.money("live").committed_cents == 0


def test_connect_sends_people_back_by_outcome_and_its_fee_counts(make_lab):
    lab = make_lab("connect")
    with pytest.raises(UserError, match=r"Set links\.connect_return_url"):
        lab.open(2)
    lab.edit(links=CONNECT)
    lab.open(2)
    assert lab.money().held_cents == 2 * 476
    finisher = lab.visitor({"participantId": "AB12", "assignmentId": "5-f", "projectId": "1"})
    assert finisher.finish()["return_url"] == CONNECT["connect_return_url"]
    assert refusal(lab.visitor({"participantId": "AB12", "assignmentId": "6"})) == "taken_part"
    assert refusal(lab.visitor({"participantId": "=cmd()"})) == "invalid_link"
    assert (
        stop_early(lab.visitor({"participantId": "CD"})).state["return_url"] == CONNECT["connect_partial_url"]
    )
    assert [row["worker_id"] for row in payment_list(lab.study).rows] == ["AB12", "CD"]


@pytest.mark.parametrize(
    "setting",
    [
        {"connect_return_url": "javascript:alert(1)"},
        {"connect_return_url": "http://connect.invalid/done"},
        {
            "sona_credit_url": "https://uni.invalid/services/SonaAPI.svc/WebstudyCredit?experiment_id=7&credit_token=a"
        },
    ],
)
def test_an_address_that_would_not_work_is_refused(setting):
    with pytest.raises(ValidationError):
        LinkSettings(**setting)


def test_text_stays_text_in_a_spreadsheet():
    assert to_csv([{"note": "=1+1", "cents": 5}], ["note", "cents"]) == "note,cents\n'=1+1,5\n"


def test_sync_says_when_real_times_bring_pay_under_the_minimum(make_lab):
    lab = make_lab("link", pay={"budget_cents": 5000}, session={"idle_limit_s": 9000})
    lab.open(5, live=True)
    people = [lab.visitor({}).join() for _ in range(5)]
    lab.wait(3600)
    for person in people:
        person.finish()
    assert "$3.00 an hour" in lab.sync().notices[0]


def two_lists(lab):
    """Batch 2's list is made first. Returns each batch's one completion code."""
    codes = []
    for _ in range(2):
        lab.open(1)
        codes.append(lab.visitor({}).finish()["code"])
        lab.stop()
    lab.run("pay", "--batch", "2", "--csv", "-")
    return codes, lab.run("pay", "--batch", "1", "--csv", "-")


def paid_batches(lab):
    return {row["batch_id"] for row in ledger_rows(lab.study) if row["state"] == "paid"}


def test_the_printed_command_records_the_one_list_that_it_was_printed_for(make_lab):
    lab = make_lab("link")
    codes, made = two_lists(lab)
    assert (
        "Several lists are waiting: list 1, with 1 person; list 2" in lab.run("pay", "--record-paid").output
    )
    options = re.search(r"(--record-paid[^`]*)`", made.stderr)[1].split()
    said = lab.run("pay", *options).output
    assert (codes[0] in said, codes[1] in said, paid_batches(lab)) == (True, False, {1})
    assert "already recorded" in lab.run("pay", *options).output
    assert paid_batches(lab) == {1}


def test_a_list_recorded_by_mistake_waits_again(make_lab):
    lab = make_lab("link")
    codes, _ = two_lists(lab)
    lab.run("pay", "--record-paid", "--list", "1")
    assert codes[1] in lab.run("pay", "--undo-paid", "--list", "1").output
    assert (paid_batches(lab), lab.money().spent_cents) == (set(), 0)
    assert [row["completion_code"] for row in listed(lab.run("pay", "--batch", "2", "--csv", "-"))] == codes[
        1:
    ]
    assert "no payment list 3" in lab.run("pay", "--undo-paid", "--list", "3").output


def test_a_lowered_budget_fills_only_the_places_that_it_pays_for(make_lab):
    lab = make_lab("link", pay={"rehearsal_budget_cents": 5000})
    lab.open(12)
    lab.edit(pay={"rehearsal_budget_cents": 1000})
    people = [lab.visitor({}).join() for _ in range(2)]
    assert refusal(lab.visitor({})) == "full"  # a third place could cost 3.40 more
    for person in people:
        person.finish(right=False)
    lab.visitor({}).finish()
    assert (refusal(lab.visitor({})), lab.money().owed_cents) == ("full", 300 + 300 + 340)


def test_connects_own_partial_payment_is_not_paid_again(make_lab):
    check = [{"question": "?", "options": ["a", "b", "c"], "answer": "a"}]
    lab = make_lab("connect", links=CONNECT, check=check, session={"check_attempts": 1})
    lab.open(3)
    finished = lab.visitor({"participantId": "A"}).finish()
    left = stop_early(lab.visitor({"participantId": "B"})).state
    failer = lab.visitor({"participantId": "C"}).go_to("check")
    failer.answer_check(right=False)
    assert (finished["code"], left["code"], failer.finish()["return_url"]) == ("PROJECT1", "", None)
    assert [(row["paid_by_recruiter"], row["total"]) for row in payment_list(lab.study).rows] == [
        ("0.00", "3.40"),
        ("0.50", "1.20"),
        ("0.00", "1.50"),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"links": CONNECT | {"connect_partial_cents": None}}, "Set links.connect_partial_cents"),
        ({"links": CONNECT | {"connect_partial_cents": 301}}, "not be more than"),
        ({"links": CONNECT, "pay": {"base_pay_cents": 220, "min_hourly_cents": 0}}, r"minimum of \$7\.50"),
    ],
)
def test_connects_rules_are_checked_at_launch(make_lab, changes, message):
    with pytest.raises(UserError, match=message):
        make_lab("connect", **changes).open(1)


@pytest.mark.parametrize("ending", [".", ").", ",", ">", "”"])
def test_a_ticket_survives_the_end_of_the_sentence_that_it_stood_in(make_lab, ending):
    lab = make_lab("single-use")
    [link] = links_of(lab.recruiters, lab.open(1))
    assert refusal(lab.visitor(dict(parse_qsl(urlsplit(link + ending).query)))) is None
