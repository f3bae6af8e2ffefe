"""Whatever the rules, the texts that a participant can meet are true of them."""

import itertools
import json
from dataclasses import replace

from attention_mnist.core.clicking.task import ClickTask
from attention_mnist.core.sessions.texts import texts_for
from attention_mnist.core.task import Rules
from support.glimpses import decoded
from support.pictures import photo_set, picture_study

CHOICES = {
    "background": ["class_mean", "blur", "none"],
    "glimpses": ["stay", "vanish"],
    "ending": ["all_episodes", "when_sure"],
    "limit": ["clicks", "time"],
    "response": ["classes", "description", "none"],
}
# Under any rules, the page may show each of these.
SHOWN = [
    "consent_leaving",
    "instructions_goal",
    "instructions_click",
    "guide_click",
    "guide_click_again",
    "guide_go_on",
    "prompt_click",
    "keyboard_help",
    "ready",
    "trial_timed_out",
    "trial_interrupted",
    "trial_abandoned",
    "debrief_background",
    "pilot_done",
]


def test_no_text_speaks_of_what_the_rules_lack(make_study):
    study = make_study()
    batch = study.open_batch("pilot", 1)
    for values in itertools.product(*CHOICES.values()):
        rules = Rules(**dict(zip(CHOICES, values, strict=True)))
        texts = texts_for(study, replace(batch, terms=replace(batch.terms, rules=rules.to_json())))
        said = " ".join(texts[key] for key in SHOWN)
        true_only_if = {
            "dim shape": rules.background == "class_mean",
            "blur": rules.background == "blur",
            "patch stays": rules.glimpses == "stay",
            "Final answer": rules.ending == "when_sure" and rules.has_right_answer,
            "even once you are sure": rules.ending == "all_episodes",
            "viewing_time": rules.limit == "time",
            "descri": rules.response == "description",
            **dict.fromkeys(["choice", "choose", "points", "recognise"], rules.has_right_answer),
        }
        assert [words for words, true in true_only_if.items() if words in said and not true] == [], values


def test_the_example_of_a_picture_follows_the_rules_and_uses_no_stimulus(make_study):
    examples = []
    for seed in (1, 2):
        pictures = photo_set(seed=seed)
        study = picture_study(make_study, stimulus_set=replace(pictures, items=tuple(pictures.stimuli)))
        examples.append(ClickTask().example(study, study.open_batch("pilot", 1)))
    assert examples[0] == examples[1]
    [glimpse] = examples[0]["later"]["glimpses"]
    assert decoded(glimpse, "RGBA")[[0, 30], [0, 30], 3].tolist() == [0, 255]
    assert len(json.dumps(examples[0])) < 40_000
