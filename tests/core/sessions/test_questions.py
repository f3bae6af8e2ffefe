import json

import pytest

from attention_mnist.core.settings.template import settings_file
from support.studies import Person

CHECK = [
    {"question": "Is snow white?", "options": ["Yes", "No"], "answer": "Yes"},
    {"question": "Is coal white?", "options": ["Yes", "No"], "answer": "No"},
]
SLEEP = {"id": "sleep", "question": "Hours of sleep?", "type": "number"}
SHORT = {"task": {"episodes": 1}, "session": {"trials": 1, "practice": False}}


@pytest.fixture
def study(make_study):
    return make_study(**SHORT, check=CHECK, questionnaire=[SLEEP])


def rewrite(study, **changes):
    settings = type(study.settings).model_validate(study.settings.model_dump() | changes)
    (study.folder / "study.toml").write_text(settings_file(settings))
    study.refresh()


def reversed_check():
    return [each | {"options": ["No", "Yes"]} for each in CHECK[::-1]]


def picks(*options):
    return [
        {"question": each["question"], "option": option} for each, option in zip(CHECK, options, strict=True)
    ]


def test_a_batch_keeps_the_questions_that_it_was_opened_with(study):
    person = Person(study, study.open_batch("live", 1)).go_to("check")
    rewrite(study, check=reversed_check()[:1], questionnaire=[])
    assert person.do("check", {"attempt": 1, "answers": [0, 1]})["stage"] == "rest"
    assert [each["id"] for each in person.go_to("questionnaire").state["questions"]] == ["sleep"]
    person.do("questionnaire", {"answers": {"sleep": 8}})
    assert json.loads(person.row()["answers"]) == {"sleep": 8}


@pytest.mark.parametrize(("options", "stage"), [(("Yes", "No"), "rest"), (("No", "Yes"), "check")])
def test_a_batch_that_kept_no_questions_is_marked_by_the_words(study, options, stage):
    batch = study.open_batch("live", 1)
    with study.database.write() as tx:
        tx.update("batches", batch.id, questions=None)
    person = Person(study, batch).go_to("check")
    rewrite(study, check=reversed_check())
    assert person.send("check", {"attempt": 1, "answers": picks("Yes", "Never")}).status_code == 409
    assert person.do("state")["check"]["attempt"] == 1
    assert person.do("check", {"attempt": 1, "answers": picks(*options)})["stage"] == stage


def test_numbers_are_read_as_they_were_meant_or_asked_again(study):
    batch = study.open_batch("live", 20)
    read = {
        "7,5": 7.5,
        " 7.5 ": 7.5,
        "\u22120,125": -0.125,
        "７，５": 7.5,
        "٧٫٥": 7.5,
        "1,2500": 1.25,
        1.125: 1.125,
    }
    for typed, meant in read.items():
        person = Person(study, batch)
        person.go_to("check").do("check", {"attempt": 1, "answers": [0, 1]})
        person.go_to("questionnaire")
        for unclear in ("1,200", "1.200", "1 200", "1,200.5", "7h", "7-8", "1_0", "nan", "1" * 17):
            refusal = person.send("questionnaire", {"answers": {"sleep": unclear}})
            assert refusal.status_code == 400 and "Hours of sleep?" in refusal.json()["message"]
        person.do("questionnaire", {"answers": {"sleep": typed}})
        assert json.loads(person.row()["answers"]) == {"sleep": meant}
