"""The image stays on the server, under every rule."""

import base64
import random
from dataclasses import replace

import numpy as np
import pytest

from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.stimulus_set import PictureItem
from support.glimpses import assert_painted, decoded, inside
from support.pictures import photo_set, picture_study
from support.scenes import noise_set
from support.studies import Clock, Person

CELLS = [(0, 0), (12, 14), (24, 20)]
REACH = 4


def pilot(study):
    """A pilot is shown the most: it always gets the answer."""
    return Person(study, study.open_batch("pilot", 1, trials_only=True)).join()


def fetch(person, name):
    return person.client.get(f"/api/{name}", headers={"Authorization": f"Bearer {person.token}"})


def with_image(stimulus_set, image):
    """The same board, with one stimulus."""
    item = stimulus_set.stimuli[0]
    if stimulus_set.board.is_picture:
        item = PictureItem(item.name, item.label, item.role, Picture.from_pixels(image))
    else:
        item = replace(item, image=image)
    return replace(stimulus_set, items=(item,))


def transcript(person):
    """Every reply of a trial, with a reload and both PNGs at each step."""
    replies = []
    while trial := person.state.get("trial"):
        replies += [person.state, person.do("state")]
        replies += [decoded(fetch(person, name).content) for name in ("canvas.png", "background.png")]
        if trial["step"] == "click":
            person.click(*CELLS[trial["episode"] - 1])
        elif trial["step"] == "choose":
            person.choose("a")
        else:
            person.do("stop-viewing", {"trial": 1})
    return [*replies, person.state]


@pytest.mark.parametrize(
    ("is_picture", "rules"),
    [
        (True, {"background": "blur", "aperture": "round", "response": "none", "glimpses": "vanish"}),
        (True, {"background": "blur", "aperture": "square", "feedback": "answer"}),
        (True, {"background": "class_mean", "aperture": "round"}),
        (True, {"background": "none", "aperture": "round", "limit": "time"}),
        (False, {"background": "none", "aperture": "round", "response": "none"}),
    ],
)
def test_no_reply_depends_on_pixels_outside_the_apertures_but_through_the_blur(make_study, is_picture, rules):
    whole = photo_set(1, "ab", sizes=[(70, 50)]) if is_picture else noise_set("ab")
    image = whole.stimuli[0].image.clip(60, 195)
    outside = ~inside(image.shape, CELLS, REACH, rules["aperture"])
    # Every pixel outside changes by much, in a pattern that is too fine for the blur.
    change = np.where(np.indices(outside.shape).sum(axis=0) % 2, 60, -60) * outside
    other = (image + change.reshape(image.shape[:2] + (1,) * is_picture)).astype(np.uint8)
    task = rules | {"episodes": 3, "radius_px": REACH, "patch_cells": 2 * REACH + 1}
    first, second = (
        transcript(pilot(make_study(stimulus_set=with_image(whole, each), task=task, clock=Clock())))
        for each in (image, other)
    )
    assert len(first) > 12
    for one, another in zip(first, second, strict=True):
        if isinstance(one, dict):
            assert one == another
        else:
            assert abs(one.astype(int) - another).max() <= (rules["background"] == "blur")


def test_a_glimpse_is_exact_and_its_corners_are_erased(make_study):
    study = picture_study(make_study, task={"glimpses": "stay"})
    person = pilot(study)
    image = study.sets[0].by_name[person.trial["stimulus"]].image
    cells = [(0, 0), (60, 50), (image.shape[0] - 1, image.shape[1] - 1)]
    for cell in cells:
        trial = person.click(*cell)["trial"]
        [png], (top, left, bottom, right) = trial["glimpses"], trial["patches"][-1]
        opaque = np.dstack([image, np.full(image.shape[:2], 255)])
        expected = opaque * inside(image.shape, [cell], 30)[..., None]
        np.testing.assert_array_equal(decoded(png, "RGBA"), expected[top:bottom, left:right])
    assert len(person.do("state")["trial"]["glimpses"]) == 3
    assert_painted(decoded(fetch(person, "canvas.png").content), image, cells)


def revealed_by(trial):
    """Nothing but a glimpse differs from the plain background."""
    if not trial["is_picture"]:
        return np.frombuffer(base64.b64decode(trial["canvas"]), np.uint8).reshape(25, 27) > 0
    found = np.zeros((trial["rows"], trial["cols"]), dtype=bool)
    for png, (top, left, bottom, right) in zip(trial["glimpses"][::-1], trial["patches"][::-1], strict=False):
        found[top:bottom, left:right] |= decoded(png, "RGBA").any(axis=2)
    return found


@pytest.mark.parametrize("response", ["classes", "none"])
@pytest.mark.parametrize("is_picture", [False, True])
def test_no_reload_or_repeat_brings_back_a_glimpse_that_vanished(make_study, is_picture, response):
    stimulus_set = photo_set(1, "ab", sizes=[(27, 25)]) if is_picture else noise_set("ab")
    task = {"glimpses": "vanish", "background": "none", "episodes": 4, "radius_px": 2, "response": response}
    person = pilot(make_study(stimulus_set=stimulus_set, task=task))
    dice, sent, last = random.Random(1), [], []
    while trial := person.state.get("trial"):
        if trial["step"] == "click":
            last = [(dice.randrange(25), dice.randrange(27))]
            x_px, y_px = (trial["cell_px"] * at for at in last[0][::-1])
            sent.append(("click", person.at(x_px=x_px, y_px=y_px)))
        else:
            sent.append(("choose", person.at(classes=["a"])))
            if trial["step"] == "end":
                sent[-1] = ("stop-viewing", {"trial": 1})
        reply = person.do(*sent[-1])
        assert person.do(*sent[-1]) == reply
        allowed = inside((25, 27), last, 2, "square")
        for request in [*sent, ("state",)]:
            if again := person.do(*request).get("trial"):
                assert "trial" in reply and not revealed_by(again)[~allowed].any()
        if "trial" in reply:
            assert revealed_by(person.state["trial"])[allowed].mean() > 0.8
            canvas = decoded(fetch(person, "canvas.png").content)[:: trial["cell_px"], :: trial["cell_px"]]
            assert len(np.unique(canvas[~allowed])) == 1
    assert fetch(person, "canvas.png").status_code == fetch(person, "background.png").status_code == 409
