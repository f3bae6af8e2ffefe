"""The main job: twelve episodes on real MNIST, from the pixels to the export."""

import csv
import random

import numpy as np
import pytest

from attention_mnist.analysis import export
from support.player import Player
from support.scenes import enlarged


def test_the_canvas_is_right_after_every_step_and_the_export_holds_what_was_done(pilot, page, tmp_path):
    scene = pilot()
    player = Player(page).open(scene.url)
    item, dice = scene.item, random.Random(1)
    cells, choices = [], [[]]
    for _ in range(12):
        np.testing.assert_array_equal(player.pixels(), scene.expected_pixels(cells, choices[-1]))
        assert player.selected == choices[-1]
        cells.append((dice.randrange(25), dice.randrange(27)))
        player.click(cells[-1][1] * 10 + 3, cells[-1][0] * 10 + 8)
        np.testing.assert_array_equal(player.pixels(), scene.expected_pixels(cells, choices[-1]))
        choices.append(
            sorted(dice.sample("0123456789", dice.randint(1, 3))) if len(cells) < 10 else [item.label]
        )
        player.choose(*choices[-1])
    choices.pop(0)

    np.testing.assert_array_equal(player.pixels(), enlarged(item.image))
    assert page.text_content("h1") == f"The answer was {item.label}"
    scores = [(item.label in choice) / len(choice) for choice in choices]
    assert page.locator(".tiles bdi").all_text_contents() == [", ".join(choice) for choice in choices]
    shown = [float(score) for score in page.locator(".tiles small, .score strong").all_text_contents()]
    assert shown == pytest.approx([sum(scores), *scores], abs=0.005)

    export(scene.study.folder, tmp_path / "export", format="csv", kind="pilot")
    with (tmp_path / "export/episodes.csv").open(encoding="utf-8-sig", newline="") as file:
        episodes = list(csv.DictReader(file))
    assert [(int(each["row"]), int(each["col"])) for each in episodes] == cells
    assert [(float(each["y_px"]), float(each["x_px"])) for each in episodes] == [
        (row * 10 + 8, col * 10 + 3) for row, col in cells
    ]
    assert [each["classes"].split("|") for each in episodes] == choices
    assert [int(each["episode"]) for each in episodes] == list(range(1, 13))
    assert {(each["stimulus"], each["label"]) for each in episodes} == {(item.name, item.label)}
    assert [each["duration_s"] != "" for each in episodes] == [False] + [True] * 11
