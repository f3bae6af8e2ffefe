import json
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.core.replies import is_final, read_classes, read_point, read_yes_or_no
from attention_mnist.core.task import RuleError

DIGITS, UPPER, LOWER = tuple(string.digits), tuple(string.ascii_uppercase), tuple(string.ascii_lowercase)
NAMES = ("cat", "wild cat", "sea_lion", "no entry", "a, b")
QUICK = settings(max_examples=40, derandomize=True, deadline=None)


def read(reader, reply, *more):
    try:
        return reader(reply, *more)
    except RuleError:
        return None


@pytest.mark.parametrize(
    ("classes", "meant", "replies"),
    [
        (
            DIGITS,
            ["7"],
            [
                *("7", "7.", " seven", "Seven!", "**7**", "The digit is '7'.", "[7]", '["7"]', r"\boxed{7}"),
                *("It's a 7, not a 1.", "This one is a 7", "I'm not sure, but maybe 7", "7 (80% sure)"),
                *("I see two strokes, so 7.", "After glimpse 3 of 12, I say 7", "7. Yes, a seven."),
                '```json\n{"reason": "not a 1", "answer": 7, "confidence": 0.9}\n```',
                "<think>1? 2?</think>7",
                "It could be a 1 or a 9.\n\n**Answer:** 7",
            ],
        ),
        (
            DIGITS,
            ["1", "7"],
            [
                *("I think it's a 7 or a 1", "7,1", "1 7", "seven or maybe one", "7/1", "One of 1 or 7."),
                *('{"classes": ["7", 1]}', "Classes:\n- 7\n- 1", "Either a 1 or a 7."),
            ],
        ),
        (
            DIGITS,
            None,
            [
                *("", "None", "I cannot tell.", "17", "0.7", "0-9", "Not a 7", "7 or 12", "(135, 120)", "-7"),
                *("It has a bar like a 7, but the loop of a 9.", "I don't think it is a 7", "<think>7"),
                *(
                    "I see one stroke",
                    "Answer: 7\nAnswer: 1",
                    "Twenty-one",
                    "Give me another one",
                    "One moment, please.",
                    "7 is unlikely",
                ),
            ],
        ),
        (UPPER, ["B"], ["b", "I think it's a B.", "A 'B'", "I'd say B", "It is a capital B, not an R"]),
        (UPPER, ["A", "I"], ["A or I", "I think it is an I or an A.", "a, i"]),
        (UPPER, None, ["I am unsure", "A curved stroke", "a b", "I can't say"]),
        (LOWER, ["a"], ["a", "A.", "It looks like an a", 'I think it is a lowercase "a".']),
        (("C", "c"), ["c"], ["It is c"]),
        (NAMES, ["wild cat"], ["A Wild Cat."]),
        (NAMES, ["sea_lion", "no entry"], ["a sea lion, or no entry"]),
        (NAMES, ["a, b"], ["a, b"]),
        (NAMES, None, ["a catalogue", "There is no cat"]),
    ],
)
def test_classes_are_read_as_they_are_written(classes, meant, replies):
    assert {reply: read(read_classes, reply, classes) for reply in replies} == dict.fromkeys(replies, meant)


@pytest.mark.parametrize(
    ("meant", "replies"),
    [
        (
            (135, 12),
            [
                *("135, 12", "(135, 12)", "[135,12]", "135 12", "I click at (135, 12).", "x=135, y=12."),
                *("y: 12, x: 135", '{"y": 12, "x": 135}', '{"click": [135, 12]}', "(x, y) = (135.0, 12)"),
                *("135px, 12px", "Glimpse 2: x=135, y=12", "I tried (5, 5).\nAnswer: 135, 12"),
            ],
        ),
        (
            None,
            [
                *("the middle", "135", "(1, 2) or (3, 4)", "[1, 2, 3, 4]", "0.5, 0.4", "row 12, column 14"),
                *("50%, 40%", "x=1, y=2 or (3, 4)", "(y, x) = (12, 135)", "Not (135, 12)"),
            ],
        ),
    ],
)
def test_positions_are_read_as_they_are_written(meant, replies):
    assert {reply: read(read_point, reply) for reply in replies} == dict.fromkeys(replies, meant)


@pytest.mark.parametrize(
    ("meant", "replies"),
    [
        (
            True,
            ["Yes, there is", "yes.", "True", "1", '{"answer": true}', "Not sure, but yes", "Yes, no doubt"],
        ),
        (False, ["No", "No, there is not.", "no there isn't", "0", "The answer is **no**.", "It is false."]),
        (
            None,
            [
                "Yes and no",
                "No idea",
                "maybe",
                "0.7",
                "None",
                "That is not true",
                "I can't say if it is true",
            ],
        ),
    ],
)
def test_yes_and_no_are_read_as_they_are_written(meant, replies):
    assert {reply: read(read_yes_or_no, reply) for reply in replies} == dict.fromkeys(replies, meant)


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("7", False),
        ("7. Final answer", True),
        ("Final answer: 7", True),
        ("7, but not my final answer", False),
        ('{"classes": [7], "final_answer": false}', False),
        ('{"classes": [7], "final_answer": true}', True),
    ],
)
def test_a_final_answer_keeps_its_choice(reply, meant):
    is_pressed, rest = is_final(reply, "Final answer")
    assert (is_pressed, read_classes(rest, DIGITS)) == (meant, ["7"])


@QUICK
@given(st.sampled_from([DIGITS, UPPER, LOWER]), st.data())
def test_any_list_of_classes_is_read_back(classes, data):
    chosen = data.draw(st.lists(st.sampled_from(classes), min_size=1, max_size=4, unique=True))
    for reply in (", ".join(chosen), f"I think it is {' or '.join(chosen)}.", json.dumps({"answer": chosen})):
        assert read_classes(reply, classes) == sorted(chosen)


@QUICK
@given(st.text('17ax{}[]":,. -\n') | st.text())
def test_any_text_is_an_answer_or_refused(reply):
    assert set(read(read_classes, reply, DIGITS) or ()) <= set(DIGITS)
    assert len(read(read_point, reply) or "xy") == 2
    assert read(read_yes_or_no, reply) in (True, False, None)
