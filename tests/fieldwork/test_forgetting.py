import os
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest

from attention_mnist.core import forget
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork import links_of
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.payments.claims import digest
from support.fieldwork import both_marketplaces
from support.studies import dump

SONA = "https://uni.sona-systems.invalid/webstudy_credit.aspx?experiment_id=7&credit_token=abc"


def on_disk(lab):
    """Read by another process, since closing a file here would drop SQLite's locks on it."""
    return subprocess.check_output(["cat", os.devnull, *lab.study.folder.glob("study.db*")])


def test_what_the_researcher_wrote_about_someone_goes_with_them(make_lab):
    lab = make_lab("link")
    lab.open(1)
    code = lab.visitor({}).finish()["code"]
    lab.reject(code, reason="Pat Example wrote that they want no pay")
    assert forget_participant(lab.study, code) == (1, 0)
    assert "Pat Example" not in repr(dump(lab.study))
    assert not lab.problems()


@pytest.mark.parametrize("everyone", [False, True])
def test_an_id_that_someone_else_typed_goes_with_its_owner(make_lab, everyone):
    lab = make_lab("sona", links={"sona_credit_url": SONA})
    lab.open(2, live=True)
    lab.visitor({"survey_code": "471147"}).finish()
    friend = lab.visitor({"survey_code": "99"}).go_to("questionnaire")
    friend.do("questionnaire", {"feedback": "My friend is 471147."})
    lab.stop()
    forget_identities(lab.study) if everyone else forget_participant(lab.study, "471147")
    assert friend.row()["feedback"] == "My friend is [id removed]."
    assert b"471147" not in on_disk(lab)


def test_a_reason_is_stored_without_the_id_of_someone_who_never_reached_us(make_lab):
    lab = make_lab("mturk")
    lab.open(1)
    stray = lab.submit(lab.accept())
    lab.reject(stray.id, reason=f"{stray.id.lower()} sent nothing for {stray.place.id}")
    assert "[id removed] sent nothing for [id removed]" in repr(dump(lab.study)["actions"])


def test_forget_does_not_claim_to_be_done_while_a_reader_keeps_the_bytes(make_lab, monkeypatch):
    monkeypatch.setattr(forget, "LOCK_WAIT_S", 0.2)
    lab = make_lab("sona", links={"sona_credit_url": SONA})
    lab.open(1)
    lab.visitor({"survey_code": "471147"}).finish()
    with lab.study.database.read() as tx:
        tx.value("SELECT count(*) FROM identities")
        result = lab.run("forget", "471147", "--yes")
    assert (result.exit_code, "another program is reading" in result.output) == (1, True)
    assert lab.run("forget", "471147", "--yes").exit_code == 0
    assert b"471147" not in on_disk(lab)


def test_a_used_link_stays_used_once_its_person_is_forgotten(make_lab):
    lab = make_lab("single-use", pay={"base_pay_cents": 0, "bonus_cents_per_point": 0})
    used, fresh = (dict(parse_qsl(urlsplit(link).query)) for link in links_of(lab.recruiters, lab.open(2)))
    forget_participant(lab.study, lab.visitor(used).finish()["code"])
    assert [lab.visitor(each).arrive().json().get("error") for each in (used, fresh)] == ["taken_part", None]


@both_marketplaces
def test_nothing_that_a_marketplace_knows_matches_a_sealed_session(
    make_lab, name, monkeypatch, database_setting
):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "stand-in")
    lab = make_lab(name, pay={"budget_cents": 5000}, server={"database": database_setting})
    lab.edit(**{name: {"endpoint": ""}})
    lab.open(3, live=True)
    worker, stray = lab.finisher(), lab.submit(lab.accept())
    code = worker.person.row()["completion_code"]
    lab.pay(), lab.stop()
    with pytest.raises(UserError, match="1 person may still be owed"):
        forget_identities(lab.study)
    lab.approve(stray.id)
    spent_cents = lab.market.books.spent_cents
    assert [forget_identities(lab.study) for _ in range(2)] == [1, 0]
    stored = repr(dump(lab.study)).encode() + on_disk(lab)
    hashes = [digest(lab.batch, each.id, each.place.id)[:12] for each in (worker, stray)]
    assert [trace for trace in (worker.id, worker.place.id, code, *hashes) if trace.encode() in stored] == []
    assert (lab.pay().errors, lab.sync().attention) == ([], [])
    assert lab.money("live").committed_cents == lab.market.books.spent_cents == spent_cents
    assert lab.open(1, live=True).id == 2  # and the sealed batch is not found again
    assert worker.person.do("withdraw")["withdrawn"]


def test_a_forgotten_person_from_connect_cannot_earn_again(make_lab):
    lab = make_lab("connect", links={"connect_return_url": "https://connect.invalid/done"})
    lab.open(2)
    lab.visitor({"participantId": "AB12"}).finish()
    lab.run("pay", "--csv", "-"), lab.run("pay", "--record-paid")
    assert forget_participant(lab.study, "AB12") == (1, 0)
    assert lab.visitor({"participantId": "AB12"}).arrive().json()["error"] == "taken_part"


def test_no_stale_copy_of_an_erased_row_stays_in_the_file(make_lab):
    lab = make_lab("sona", links={"sona_credit_url": SONA})
    lab.open(1)
    lab.visitor({"survey_code": "471147"}).finish()
    with lab.study.database.write() as tx:  # which leaves bytes behind, as splitting a page sometimes does
        tx.run("PRAGMA secure_delete=OFF")
        tx.run("INSERT INTO facts VALUES ('stale', :text)", text="471147" * 2000)
        tx.run("DELETE FROM facts WHERE name = 'stale'")
    forget_participant(lab.study, "471147")
    assert b"471147" not in on_disk(lab)
