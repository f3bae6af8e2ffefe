import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from attention_mnist.core.forget import forget_participant
from attention_mnist.core.sessions.link_parameters import LONGEST_VALUE, kept_parameters
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.store.people import find_people

LINKS = {
    "parameters": ["group", "source", "wave"],
    "sona_credit_url": "https://uni.invalid/webstudy_credit.aspx?experiment_id=7&credit_token=abc",
    "connect_return_url": "https://connect.invalid/done",
}
OWN_ID = {"sona": "survey_code", "connect": "participantId", "mturk": "workerId", "prolific": "PROLIFIC_PID"}


def stored(lab):
    with lab.study.database.read() as tx:
        kept = tx.column("SELECT parameters FROM sessions ORDER BY id")
        return [each.pseudonym for each in find_people(tx)], [each and json.loads(each) for each in kept]


@pytest.mark.parametrize("name", OWN_ID)
def test_a_person_keeps_their_pseudonym_and_each_session_its_parameters(make_lab, name):
    lab = make_lab(name, links=LINKS, session={"allow_repeats": True})
    own_id = None
    for group in ("007", "=1+1"):
        lab.open(1, parameters={"wave": group[-1]})
        worker = lab.accept(own_id) if lab.market else None
        query = worker.place.query if worker else {OWN_ID[name]: "47110"}
        own_id = query[OWN_ID[name]]
        person = lab.visitor(query | {"group": group, "source": own_id, "wave": "9", "seat": "2"})
        person.finish()
        if worker:
            worker.person = person
            lab.submit(worker)
        lab.stop()
    (first, second), kept = stored(lab)
    assert first == second
    assert kept == [
        {"group": group, "source": "[id removed]", "wave": group[-1]} for group in ("007", "=1+1")
    ]


def test_an_open_link_keeps_parameters_until_the_person_is_forgotten(make_lab):
    lab = make_lab("link", links=LINKS)
    lab.open(2)
    launch = "launch", "--recruiter", "link", "--parameter"
    assert "Add 'seat' to links.parameters" in lab.run(*launch, "seat=1").output
    assert "open with other parameters" in lab.run(*launch, "wave=1").output
    lab.visitor({"GROUP": "autumn2026wave1", "source": "ann@uni.example"}).join()
    lab.visitor({"group": " ", "seat": "2"}).join()
    pseudonyms, kept = stored(lab)
    assert kept == [{"group": "autumn2026wave1", "source": "[id removed]"}, None]
    forget_participant(lab.study, pseudonyms[0])
    assert stored(lab)[1] == [None, None]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *(
            (name, "says who a person is")
            for name in ("PROLIFIC_PID", "worker_id", "survey_code", "ticket", "email")
        ),
        *((name, "exports already use") for name in ("score", "participant", "answer_age")),
        ("my group", "cannot name a column"),
        ("patch", "both a factor and"),
    ],
)
def test_a_parameter_that_identifies_or_clashes_is_refused(name, message):
    factor = {"name": "patch", "vary": "between", "levels": {"small": {"patch_cells": 3}, "usual": {}}}
    with pytest.raises(ValidationError, match=message):
        Settings.model_validate({"links": {"parameters": [name]}, "factor": [factor]})


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["group", "other"]), st.text().map(lambda text: text * 30)))
def test_only_named_parameters_are_kept_as_one_short_line(query):
    kept = json.loads(kept_parameters(["group"], query, []) or "{}")
    assert kept.keys() <= {"group"}
    assert all(0 < len(value) <= LONGEST_VALUE and not {*value} & {*"\0\r\n\t"} for value in kept.values())
