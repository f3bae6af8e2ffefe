"""Participants are told what is true of their conditions, and never what these are called."""

import json

import pytest

from attention_mnist.core.clicking.changes import changed_rules
from attention_mnist.core.payments.estimate import cost_of
from attention_mnist.core.sessions.proofreading import text_faults
from attention_mnist.core.task import Rules
from support.designs import MASK, PATCH, factor
from support.scenes import noise_set
from support.studies import Person, api_client

LOOKING = {"response": "none", "least_clicks": 1}


def in_group(study, group):
    batch = study.open_batch("live", 9)
    people = [Person(study, batch).join() for _ in batch.terms.groups]
    return next(each for each in people if each.row()["between_levels"] == group)


def consent(study):
    return Person(study, study.open_batch("live", 9)).arrive().json()["consent"]["html"]


def test_no_reply_names_a_factor_or_a_level(make_study):
    study = make_study(
        stimulus_set=noise_set("ab", name="qqeasy"),
        factor=[
            factor("qqsize", "within", qqsmall={"patch_cells": 3}, qqlarge={"text": {"change_note": "Hi."}}),
            factor("qqset", "between", qqeasy={"sets": "qqeasy"}, qqall={}),
        ],
        task={"episodes": 2, "feedback": "answer"},
        session={"trials": 2},
    )
    batch, client, replies = study.open_batch("live", 9), api_client(study), []
    client.event_hooks = {"response": [lambda reply: replies.append(f"{reply.headers}{reply.read()}")]}
    client.get(batch.path)
    person = Person(study, batch, client=client).go_to("trial")
    person.do("state")
    assert person.finish()["outcome"] == "finished"
    assert len(replies) > 20 and not [reply for reply in replies if "qq" in reply]


def test_a_word_of_instruction_comes_where_the_rules_change(make_study):
    levels = {
        "a": {"patch_cells": 3, "glimpses": "vanish", "text": {"change_note": "Work quickly."}},
        "b": {"time_limit_s": 30, "text": {"instructions_goal": "See {trials} images."}},
    }
    study = make_study(
        factor=[factor("f", "within", "blocked", **levels)], task={"episodes": 1}, session={"trials": 4}
    )
    batch, told = study.open_batch("live", 9), {}
    for _ in range(2):
        person = Person(study, batch).join()
        first = json.loads(person.row()["schedule"])[0]
        assert person.state["terms"]["rules_vary"] and person.state["example"]
        assert person.state["terms"]["patch_cells"] == {"f=a": 3, "f=b": 5}[first]
        rests = [person.go_to("rest", trials_done=done).state for done in (1, 2, 3, 4)]
        assert [bool(each["change"]) for each in rests] == [False, True, False, False]
        assert rests[1]["terms"]["patch_cells"] == {"f=a": 5, "f=b": 3}[first]
        told[first] = rests[1]["change"]["lines"]
    assert told["f=a"] == [
        "See 4 images.",
        "Each glimpse is now larger.",
        "Each image now has a limit of 30 seconds.",
        "Your glimpses now stay on the screen.",
    ]
    assert {"Work quickly.", "Each glimpse is now smaller."} < set(told["f=b"])


@pytest.mark.parametrize("other", [Rules(), Rules(ending="when_sure", response="none", background="none")])
def test_whoever_can_newly_give_a_final_answer_is_told_how_it_scores(other):
    sure = Rules(ending="when_sure")
    assert "instructions_sure" in changed_rules(other, sure, is_picture=False)
    assert "instructions_sure" not in changed_rules(sure, other, is_picture=False)


def test_instructions_practice_and_debrief_follow_the_group(make_study):
    study = make_study(factor=[MASK], task={"episodes": 1}, session={"trials": 1})
    for group, has_shape in {"mask=blank": False, "mask=plain": True}.items():
        person = in_group(study, group)
        assert ("dim shape" in person.state["texts"]["instructions_click"]) == has_shape
        assert not person.state["terms"]["rules_vary"]
        assert person.go_to("practice").trial["condition"] == group
        assert ("dim shape" in person.go_to("debrief").state["debrief_html"]) == has_shape


def test_the_check_and_the_bonus_follow_the_group(make_study):
    own = [{"question": "Why?", "options": ["a", "b"], "answer": "b"}]
    task = factor("job", "between", look=LOOKING, brief={"episodes": 2}, long={"episodes": 20, "check": own})
    study = make_study(factor=[task], session={"practice": False})
    found = {}
    for level in task["levels"]:
        state = in_group(study, f"job={level}").go_to("check").state
        found[level] = len(state["check"]["questions"]), state["terms"]["cents"]["largest_bonus"]
    assert found == {"look": (1, 0), "brief": (2, 10), "long": (1, 100)}
    assert "a bonus of up to $1.00" in (text := consent(study)) and "may be asked" in text
    assert cost_of(study.terms, 3, fee_percent=10) == ("USD", 3 * 330, 3 * 440)


def test_the_bonus_on_offer_can_be_earned(make_study):
    study = make_study(
        factor=[factor("length", "within", a={"episodes": 1}, b={"episodes": 3})],
        session={"trials": 2},
        pay={"bonus_cents_per_point": 10},
    )
    state = Person(study, study.open_batch("live", 9)).finish()
    assert state["owed_cents"]["bonus"] == state["terms"]["cents"]["largest_bonus"] == 40


def test_with_no_right_answer_nothing_speaks_of_a_bonus(make_study):
    study = make_study(task=LOOKING, session={"least_window_width_px": 900})
    text = consent(study)
    assert "bonus" not in text and "what you think" not in text and "any choice" not in text
    assert cost_of(study.terms, 1).most_cents == 300
    terms = Person(study, study.open_batch("live", 9)).arrive().json()["terms"]
    assert (terms["cents"]["largest_bonus"], terms["least_window_width_px"]) == (0, 900)


def test_a_levels_texts_are_proofread(make_study):
    wordy = factor("tone", "between", a={}, b={"text": {"next": "On {nmbr}"}})
    [fault] = text_faults(make_study(factor=[PATCH, wordy], contact="a@b.org", ethics_reference="1"))
    assert "tone=b: text.next" in fault
