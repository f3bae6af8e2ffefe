import json

import pytest

from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.core import fieldwork
from attention_mnist.core.errors import UserError
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.sessions.expiry import end_expired
from support.fieldwork import on_earlier_terms
from support.studies import Clock, Person, Roster, api_client, dump, pass_time

UNPAID = {"base_pay_cents": 0, "bonus_cents_per_point": 0}
QUICK = {"task": {"episodes": 2}, "session": {"trials": 2}}


def take_part(study, batch, name):
    person = Person(study, batch, {"worker": name}, client=api_client(study, {"link": Roster()}))
    person.go_to("questionnaire").do("questionnaire", {"feedback": f"regards from {name}"})
    person.finish()
    return person


def test_one_participant_is_erased_from_the_tables_and_from_the_disk(make_study, database_setting):
    study = make_study(pay=UNPAID, server={"database": database_setting}, **QUICK)
    batch = study.open_batch("live", 5)
    gone, kept = take_part(study, batch, "WORKERONE"), take_part(study, batch, "WORKERTWO")
    pseudonym = gone.row("SELECT pseudonym FROM participants ORDER BY id")["pseudonym"]
    assert forget_participant(study, f" {gone.state['code'].lower()} ") == (1, 0)
    rows = dump(study)
    assert [len(rows[table]) for table in ("trials", "clicks", "choices", "identities")] == [3, 6, 6, 1]
    assert kept.row("SELECT sum(usable) AS usable FROM coverage")["usable"] == 2
    on_disk = b"".join(path.read_bytes() for path in study.folder.glob("study.db*"))
    for trace in ("WORKERONE", pseudonym, gone.token, gone.state["code"]):
        assert trace not in repr(rows) and trace.encode() not in on_disk
    assert (gone.send("state").status_code, kept.send("state").status_code) == (401, 200)


def test_someone_who_is_owed_money_loses_their_data_but_not_their_pay(make_study):
    study = make_study(**QUICK)
    person = take_part(study, study.open_batch("live", 5), "WORKERONE")
    owed = person.state["owed"]
    assert forget_participant(study, "workerone") == (1, 1)
    assert (dump(study)["clicks"], len(dump(study)["identities"])) == ([], 1)
    assert person.do("state")["owed"] == owed


@pytest.mark.parametrize(
    ("pay", "status", "problem"),
    [(UNPAID, "open", "still recruiting"), ({}, "closed", "owed"), (UNPAID, "closed", "")],
)
def test_identities_go_only_once_the_study_is_closed_and_paid(make_study, pay, status, problem):
    study = make_study(pay=pay, **QUICK)
    take_part(study, batch := study.open_batch("live", 5), "WORKERONE")
    with study.database.write() as tx:
        tx.update("batches", batch.id, status=status)
    if problem:
        with pytest.raises(UserError, match=problem):
            forget_identities(study)
    else:
        assert forget_identities(study) == 1
    assert (len(dump(study)["identities"]), len(dump(study)["clicks"])) == (bool(problem), 6)


def test_identities_stay_until_someone_decides_about_those_who_vanished(make_study):
    study = make_study(clock=Clock(), **QUICK)
    batch, recruiters = study.open_batch("live", 5), recruiters_for(study)
    on_earlier_terms(study)
    client = api_client(study, {"link": Roster()})
    person = Person(study, batch, {"worker": "WORKERONE"}, client=client).go_to("rest", trials_done=1)
    pass_time(study, 1801)
    end_expired(study)
    fieldwork.stop(study, recruiters)
    with pytest.raises(UserError, match="await your decision"):
        forget_identities(study)
    fieldwork.reject(study, recruiters, person.row()["completion_code"], reason="Left after one image.")
    assert forget_identities(study) == 1


def test_an_unknown_name_erases_nothing(make_study):
    with pytest.raises(UserError, match="No participant"):
        forget_participant(make_study(), "%")


@pytest.mark.parametrize("stored_unmasked", [False, True])
def test_an_id_given_as_a_number_is_masked_and_other_numbers_stay(make_study, stored_unmasked):
    asked = [{"id": name, "question": "How much?", "type": "number"} for name in ("code", "income")]
    study = make_study(pay=UNPAID, questionnaire=asked, **QUICK)
    batch, answers = study.open_batch("live", 2), {"code": 471147, "income": 50000}
    for name in ("50000", "471147"):
        person = Person(study, batch, {"worker": name}, client=api_client(study, {"link": Roster()}))
        person.go_to("questionnaire")
    person.do("questionnaire", {"answers": answers})
    if stored_unmasked:
        with study.database.write() as tx:
            tx.update("sessions", person.row()["id"], answers=json.dumps(answers))
        forget_participant(study, "50000")
    assert json.loads(person.row()["answers"]) == {"code": "[id removed]", "income": 50000}
