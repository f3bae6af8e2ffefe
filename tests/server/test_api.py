import base64
import dataclasses
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from attention_mnist.core.stimuli.stimulus_set import Item
from support.studies import Clock, Person, api_client, dump

CLICK = {"trial": 1, "episode": 1, "x_px": 5, "y_px": 5}
CHOICE = {"trial": 1, "episode": 1, "classes": ["1"]}


def pilot(study):
    return Person(study, study.open_batch("pilot", 1, trials_only=True)).join()


BEFORE_THE_CLICK = [
    ("click", CLICK | {"x_px": 270}, 400, "off the 270×250 canvas"),
    ("click", CLICK | {"y_px": -1}, 400, "off the 270×250 canvas"),
    ("click", CLICK | {"x_px": "5"}, 400, "x_px"),
    ("click", CLICK | {"episode": 2}, 409, "at episode 1"),
    ("click", CLICK | {"episode": 0}, 409, "at episode 1"),
    ("click", CLICK | {"trial": 2}, 409, "has not begun"),
    ("click", CLICK | {"trial": 10**30}, 400, "trial"),
    ("click", CLICK | {"duration_s": -1}, 400, "duration_s"),
    ("click", CLICK | {"row": 3}, 400, "row"),
    ("click", {"trial": 1}, 400, "episode"),
    ("choose", CHOICE, 409, "needs a click"),
    ("advance", {"stage": "debrief", "trials_done": 0}, 409, "stage 'trial'"),
    ("advance", {"stage": "rest", "trials_done": 1}, 409, "stage 'trial'"),
    ("questionnaire", {}, 409, "after the last trial"),
    ("check", {"attempt": 1, "answers": [1, 2]}, 409, "not due"),
    ("nothing", {}, 404, "no such request"),
]
AFTER_THE_CLICK = [
    ("click", CLICK | {"x_px": 6}, 409, "only the first counts"),
    ("choose", CHOICE | {"classes": []}, 400, "at least one"),
    ("choose", CHOICE | {"classes": ["1", "x"]}, 400, "'x' is not a class"),
    ("choose", CHOICE | {"classes": [1]}, 400, "classes.0"),
]


def test_a_bad_step_gets_a_clear_error_and_changes_nothing(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    person = pilot(study)
    for cases, good_step in [
        (BEFORE_THE_CLICK, ("click", CLICK)),
        (AFTER_THE_CLICK, ("choose", CHOICE)),
        ([("choose", CHOICE | {"classes": ["2"]}, 409, "at episode 2")], ("state",)),
    ]:
        before = dump(study)
        for name, body, status, message in cases:
            response = person.send(name, body)
            assert (response.status_code, message in response.json()["message"]) == (status, True), (
                response.text
            )
        assert dump(study) == before
        person.do(*good_step)


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"", 400),
        (b"{", 400),
        (b"[]", 400),
        (b"\xff\xfe", 400),
        (b"[" * 100_000, 400),
        (json.dumps(CLICK | {"x_px": float("nan")}).encode(), 400),
        (b" " * 300_000 + json.dumps(CLICK).encode(), 413),
    ],
    ids=range(7),
)
def test_a_malformed_or_oversized_body_is_refused(make_study, content, status):
    person = pilot(study := make_study())
    assert person.send("click", content=content).status_code == status
    assert dump(study)["clicks"] == []


@pytest.mark.parametrize("token", [None, "a" * 32, "' OR 1=1 --", "a" * 5000], ids=range(4))
def test_an_unknown_token_is_refused(make_study, token):
    person = pilot(make_study())
    person.token = token
    for name, body in [("state", None), ("canvas.png", None), ("click", CLICK), ("stop", {})]:
        assert person.send(name, body).status_code == 401


def test_nothing_sent_before_the_end_depends_on_the_hidden_cells_or_the_label(make_study, digits):
    one, other = digits.stimuli[0], digits.stimuli[-1]
    twin = other.image.copy()
    twin[10:15, 12:17] = one.image[10:15, 12:17]  # the one glimpse that will be taken
    transcripts = []
    for item in (one, Item(other.name, other.label, "stimulus", twin)):
        study = make_study(stimulus_set=dataclasses.replace(digits, items=(item,)), clock=Clock())
        person = pilot(study)
        received = [person.state]
        for episode in range(1, 13):
            steps = [("click", person.at(x_px=145, y_px=125)), ("state", None), ("canvas.png", None)]
            steps += [("choose", person.at(classes=["no"])), ("choose", person.at(classes=[one.label]))]
            for name, body in steps[: -1 if episode == 12 else None]:
                response = person.send(name, body)
                received.append((response.status_code, dict(response.headers), response.content))
        transcripts.append(received)
    assert one.label != other.label and (twin != one.image).any()
    assert transcripts[0] == transcripts[1]


def test_the_png_is_the_canvas_ten_times_larger(make_study, digits):
    person = pilot(make_study())
    person.click(row=1, col=20)
    person.choose("7")
    person.click(row=12, col=13)
    expected = np.rint(digits.board.class_means[7] * 0.25).astype(np.uint8)
    for patch in (np.s_[0:4, 18:23], np.s_[10:15, 11:16]):
        expected[patch] = digits.by_name[person.trial["stimulus"]].image[patch]
    png = Image.open(io.BytesIO(person.send("canvas.png").content))
    assert png.size == (270, 250)
    assert (np.array(png) == expected.repeat(10, axis=0).repeat(10, axis=1)).all()
    assert base64.b64decode(person.state["trial"]["canvas"]) == expected.tobytes()


def test_any_server_takes_up_a_session_at_the_same_step(make_study, database_setting):
    study = make_study(server={"database": database_setting}, task={"episodes": 2}, session={"trials": 1})
    person = Person(study, study.open_batch("live", 1)).join()
    send = person.send

    def send_then_change_server(name, body=None):
        response = send(name, body)
        person.client = api_client(study)
        assert send("state").json() == response.json()
        return response

    person.send = send_then_change_server
    assert person.finish()["outcome"] == "finished"


FIELDS = (
    "link query visit version adult trial episode x_px y_px classes stage trials_done attempt answers events"
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.just("\0"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def test_no_body_makes_the_server_fault(make_study, database_setting):
    person = pilot(make_study(server={"database": database_setting}))
    valid = {
        "arrive": person.arrival,
        "consent": person.arrival | {"visit": person.visit},
        "click": CLICK,
        "choose": CHOICE,
        "advance": {"stage": "rest", "trials_done": 0},
        "check": {"attempt": 1, "answers": []},
        "questionnaire": {},
        "events": {"events": []},
    }

    @given(
        st.sampled_from(sorted(valid)),
        st.dictionaries(st.sampled_from(FIELDS.split()), json_values, max_size=1),
    )
    def send(name, change):
        assert person.send(name, content=json.dumps(valid[name] | change)).status_code < 500

    send()
