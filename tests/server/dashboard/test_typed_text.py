"""Answers stay under the question that was asked, and no page shows an id that somebody typed."""

import pandas as pd
import pytest

from attention_mnist.analysis import export, load
from attention_mnist.core.oversight import exclude_session
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.store.facts import log_action
from support.researcher import Researcher
from support.studies import Person, Roster, api_client

SHORT = {"task": {"episodes": 1}, "session": {"trials": 1}}
FIRST = [
    {"id": "hand", "question": "Which hand?", "options": ["Left", "Right"]},
    {"id": "hours", "question": "Hours of sleep?", "type": "number"},
    {"id": "town", "question": "Where do you live?", "type": "text"},
]
LATER = [
    {"id": "hand", "question": "Which hand holds the mouse?", "options": ["This one", "That one"]},
    {"id": "town", "question": "Which town is nearest?", "options": ["Elmstead", "Oakley"]},
]


@pytest.fixture
def study(make_study):
    return make_study(**SHORT, questionnaire=FIRST)


def answer(study, batch, worker, answers, feedback=None):
    person = Person(study, batch, {"worker": worker}, client=api_client(study, {"link": Roster()}))
    person.go_to("questionnaire").do("questionnaire", {"answers": answers, "feedback": feedback})
    return person


def test_answers_outlive_changes_to_their_questions(study, tmp_path):
    answer(study, study.open_batch("live", 1), "W1", {"hand": "Left", "hours": 7, "town": "Elmstead"})
    (study.folder / "study.toml").write_text(settings_file(Settings(**SHORT, questionnaire=LATER)))
    study.refresh()
    answer(study, study.open_batch("live", 1), "W2", {"hand": "That one", "town": "Oakley"})

    researcher = Researcher(study)
    assert "Which hand? Left Hours of sleep? 7 Where do you live? Elmstead" in researcher.read("sessions/1")
    assert "holds the mouse? That one Which town is nearest? Oakley" in researcher.read("sessions/2")

    done = export(study.folder, tmp_path / "out")
    assert done.notes == ["Not asked alike in all batches (see an export's questions table): answer_hand."]
    sessions = pd.read_csv(tmp_path / "out" / "sessions.csv", dtype=str, keep_default_na=False)
    assert sessions.filter(like="answer").to_dict("list") == {
        "answer_hand": ["Left", "That one"],
        "answer_hours": ["7.0", ""],
        "answer_town": ["", "Oakley"],  # the first was typed, although it is now an option
    }
    assert load(study.folder, free_text=True).sessions["text_answer_town"][0] == "Elmstead"
    export(tmp_path / "out", tmp_path / "converted", "parquet")
    assert pd.read_parquet(tmp_path / "converted" / "questions.parquet").to_numpy().tolist() == [
        [1, "answer_hand", "Which hand?", "choice", "Left|Right", True],
        [1, "answer_hours", "Hours of sleep?", "number", "", True],
        [1, "text_answer_town", "Where do you live?", "text", "", True],
        [2, "answer_hand", "Which hand holds the mouse?", "choice", "This one|That one", True],
        [2, "answer_town", "Which town is nearest?", "choice", "Elmstead|Oakley", True],
    ]


def test_another_persons_id_and_code_are_masked_on_every_page(study):
    batch = study.open_batch("live", 2)
    code = answer(study, batch, "A1WORKER77", {}).row()["completion_code"]
    typed = f"a1worker77 lent me {code}"
    # The lists cut feedback short, and must not leave the first half of an id.
    answer(
        study, batch, "B2WORKER88", {"town": typed}, feedback=f"{'x' * 60} {typed} {'x' * 95} {typed} {typed}"
    )
    with study.database.write() as tx:
        exclude_session(tx, 2, typed)
        log_action(tx, "reject", "A1WORKER77", typed)
    researcher = Researcher(study)
    for view, times in {"": 1, "sessions": 0, "sessions/2": 5, "log": 2}.items():
        page = researcher.get(view).text
        assert page.count("[id removed] lent me [id removed]") == times, view
        assert "A1WOR" not in page.upper()
        assert code[:6] not in page


def test_an_id_is_masked_as_soon_as_its_owner_arrives(study):
    batch, researcher = study.open_batch("live", 2), Researcher(study)
    answer(study, batch, "A1WORKER77", {}, feedback="I will tell B2WORKER88")
    assert "I will tell B2WORKER88" in researcher.read()
    answer(study, batch, "B2WORKER88", {})
    assert "I will tell [id removed]" in researcher.read()
