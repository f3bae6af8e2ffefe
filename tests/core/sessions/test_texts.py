"""What participants read is true of their batch, and a faulty text is found before launch."""

import base64
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.core.clicking.task import ClickTask
from attention_mnist.core.sessions.proofreading import text_faults
from attention_mnist.core.sessions.texts import texts_for
from attention_mnist.core.settings.model import default_texts
from attention_mnist.core.settings.texts import VARIANT
from support.scenes import noise_set
from support.studies import Person, edit_settings

FILLED = {"contact": "lab@example.org", "ethics_reference": "Board 17"}
WRITTEN_OUT = (
    "If you leave without pressing Stop, or pause for more than {idle_minutes} minutes,\n"
    "your session ends and no payment is due; write to us about any images that you finished."
)


def write(study, name, markdown):
    (study.folder / name).write_text(markdown, encoding="utf-8")
    study.refresh()


def consent(study, batch):
    return Person(study, batch).arrive().json()["consent"]["html"]


@pytest.mark.parametrize("sentence", ["{leaving}", WRITTEN_OUT])
def test_the_consent_text_tells_each_batch_its_own_terms(make_study, sentence):
    study = make_study(**FILLED)
    write(study, "consent.md", f"You receive {{pay}}. {sentence}")
    new, earlier = study.open_batch("live", 1), study.open_batch("live", 1)
    with study.database.write() as tx:
        tx.update("batches", earlier.id, pays_finished_trials=0)
    assert "paid as if you had stopped" in consent(study, new) and "no payment" not in consent(study, new)
    assert "30 minutes, your session ends and no payment is due" in consent(study, earlier)
    rehearsal = consent(study, study.open_batch("rehearsal", 1))
    assert "You receive no payment." in rehearsal and "paid" not in rehearsal
    assert text_faults(study) == []


def test_a_studys_own_wording_comes_before_our_variants(make_study):
    own = {"instructions_click": "Klick.", "guide_click_again_if_no_background": "Weiter."}
    study = make_study(task={"background_strength": 0}, text=own)
    texts = texts_for(study, study.open_batch("live", 1))
    assert (texts["instructions_click"], texts["guide_click_again"]) == ("Klick.", "Weiter.")
    assert {key.partition(VARIANT)[0] for key in default_texts()} == texts.keys()


def test_texts_lists_what_a_study_has_not_reworded(make_study):
    listed = CliRunner().invoke(main, ["texts", str(make_study(text={"next": "Weiter"}).folder)]).stdout
    assert default_texts().keys() - tomllib.loads(listed).keys() == {"next"}


def test_a_no_break_space_is_a_space(make_study):
    study = make_study()
    write(study, "consent.md", "##\u00a0Risks\n\n-\u00a0None\n\n1.\u202fFirst: 5\u00a0min")
    html = consent(study, study.open_batch("live", 1))
    assert "<h2>Risks</h2>" in html and "<li>None</li>" in html and "<li>First: 5\u00a0min</li>" in html
    write(
        study,
        "study.toml",
        'title\u00a0=\u00a0"A\u00a0B"\u200b\n[task]\n\u00a0episodes =\u202f3\u00a0# few\n',
    )
    assert (study.settings.title, study.settings.task.episodes) == ("A\u00a0B", 3)


@pytest.mark.parametrize(
    ("name", "markdown", "said"),
    [
        ("consent.md", "", "consent.md is empty"),
        ("consent.md", "# {title}\n\u00a0\n", "consent.md is empty"),
        ("debrief.md", "\n", "debrief.md is empty"),
        ("consent.md", "Ask {Contact}.", "has {Contact}, which nothing fills in. Did you mean '{contact}'?"),
        ("debrief.md", "See {ethics reference}.", "Did you mean '{ethics_reference}'?"),
        ("consent.md", "Ask {{contact}}.", "has {{contact}}"),
        ("consent.md", "Ask {contact) today.", "has {contact,"),
        ("consent.md", "If you go without pressing Stop, no payment is due.", "Put {leaving} in place"),
    ],
)
def test_a_faulty_document_is_named(make_study, name, markdown, said):
    study = make_study(**FILLED)
    write(study, name, markdown)
    [fault] = text_faults(study)
    assert said in fault


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"text": {"trial_title": "Bild {numbr}"}}, "text.trial_title in study.toml has {numbr}"),
        ({"text": {"next": "Weiter {number}"}}, "Write it out."),
        ({"text": {"language": "Deutsch"}}, "Give a language tag"),
        ({"contact": " "}, "contact in study.toml is empty"),
        ({"questionnaire": [{"id": "q", "question": "[[ask]]", "type": "text"}]}, "still read [[ask]]"),
    ],
)
def test_a_faulty_setting_is_named(make_study, settings, said):
    [fault] = text_faults(make_study(**FILLED | settings))
    assert said in fault


def test_sound_texts_pass(make_study):
    study = make_study(**FILLED, text=default_texts() | {"instructions_goal": "{trials} of {episodes}"})
    write(study, "debrief.md", r"The set {1, 2} and \{braces\} are meant. Ask {contact}.")
    assert text_faults(study) == []


def test_the_example_gives_away_no_stimulus(make_study):
    noise = noise_set("ab")
    for stimulus_set in (noise, replace(noise, items=tuple(noise.stimuli))):
        study = make_study(stimulus_set=stimulus_set, task={"background_strength": 0, "patch_cells": 3})
        drawn = ClickTask().example(study, study.open_batch("live", 1))["later"]
        cells = np.frombuffer(base64.b64decode(drawn["canvas"]), np.uint8).reshape(25, 27)
        assert 0 < np.count_nonzero(cells) <= 4 * 9
        assert all((cells == item.image)[cells > 0].mean() < 0.2 for item in noise.stimuli)


@pytest.mark.parametrize(
    ("edit", "cell"), [({"first_row": 2, "first_col": 3}, [2, 3]), ({"first_glimpse": "free"}, [4, 5])]
)
def test_a_fixed_first_glimpse_stays_on_images_that_became_smaller(make_study, edit, cell):
    study = make_study(task={"first_glimpse": "fixed"})
    batch = study.open_batch("pilot", 1, trials_only=True)
    edit_settings(study, **edit)
    noise_set("ab", name="mnist", rows=8, cols=10).save(study.folder / "stimuli/mnist.npz")
    study.refresh()
    person = Person(study, batch).join()
    assert person.state["trial"]["fixed_cell"] == cell
    assert person.click(row=0, col=0)["trial"]["clicks"] == [cell]
    assert f'"first_row":{cell[0]},"first_col":{cell[1]}' in person.trial["rules"]
