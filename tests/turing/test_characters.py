import re
from dataclasses import replace

import numpy as np
import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.characters.glyphs import (
    SLANTS,
    WEIGHTS,
    Style,
    has_loop,
    redrawn,
    resized,
    traits_of,
)
from attention_mnist.turing.folders import read_image, read_scenes
from attention_mnist.turing.run import run_system
from attention_mnist.turing.vocabulary import Vocabulary


def test_training_and_test_scenes_share_no_glyph(characters):
    train, test = (
        {name for path in folder.glob("*.xml") for name in re.findall("<glyph>(.*)<", path.read_text())}
        for folder in (characters.train, characters.test)
    )
    assert len(train) > 150 and len(test) > 80
    assert not train & test


def test_boxes_hold_all_the_ink_and_occlusion_needs_overlap(characters):
    occlusions = 0
    for scene in read_scenes(characters.test):
        ink = read_image(characters.test / scene.image_name).any(axis=2)
        for item in scene.objects:
            left, top, right, bottom = map(int, item.box)
            ink[top:bottom, left:right] = False
        assert not ink.any()
        for first, name, second in scene.links:
            if name == "occludes":
                occlusions += 1
                front, behind = scene.objects[first].box, scene.objects[second].box
                assert front.left < behind.right and behind.left < front.right
                assert (second, name, first) not in scene.links
    assert occlusions > 50


@pytest.mark.parametrize(
    ("style", "traits"),
    [
        (Style(SLANTS[0], WEIGHTS[1]), {"slant=upright", "stroke=bold"}),
        (Style(SLANTS[1], WEIGHTS[0]), {"slant=leaning", "stroke=thin"}),
    ],
)
def test_slant_and_weight_are_mostly_measured_as_they_were_drawn(digits, style, traits):
    # A digit with a filled-in loop stays thick, and its annotation says so.
    inks = [resized(redrawn(item.image, style), 48) for item in digits.stimuli[::3]]
    assert np.mean([traits_of(ink) >= traits for ink in inks]) >= 0.9
    assert {len(ink) for ink in inks} <= {47, 48}


def test_a_loop_must_be_closed():
    ring = np.pad(np.zeros((10, 10), dtype=bool), 3, constant_values=True)
    assert has_loop(ring)
    ring[8, :3] = False
    assert not has_loop(ring)


def test_each_stimulus_set_is_a_type_and_the_seed_fixes_the_files(digits, tmp_path):
    letters = dict(zip("0123456789", "ABCDEFGHIJ", strict=True))
    mirrored = replace(
        digits,
        board=replace(digits.board, name="mirror-letters", classes=tuple(letters.values())),
        items=tuple(
            replace(item, label=letters[item.label], image=item.image[:, ::-1]) for item in digits.items
        ),
    )
    one, other = (
        compose_scenes(tmp_path / name, [digits, mirrored], train_scenes=8, test_scenes=1) for name in "ab"
    )
    vocabulary = Vocabulary.load(one.train / "vocabulary.toml")
    assert {name: each.noun for name, each in vocabulary.types.items()} == {
        "mnist": "digit",
        "mirror_letters": "capital letter",
    }
    assert {"vowel", "even", "loop"} <= vocabulary.attributes.keys()
    assert all(path.read_bytes() == (other.train / path.name).read_bytes() for path in one.train.iterdir())
    with pytest.raises(UserError, match="nothing is overwritten"):
        compose_scenes(tmp_path / "a")


def test_character_scenes_need_looking_and_the_pixel_reader_looks(generated):
    file, summary = generated
    assert 0.45 <= summary.yes_rate <= 0.55
    assert summary.blind_accuracy <= 0.60 < 0.75 < summary.unfiltered.blind_accuracy
    assert summary.questions_per_scene >= 12
    scores = run_system(file, "pixels")
    assert len(scores.by_kind) == 4
    assert all(score.accuracy >= 0.85 for score in scores.by_kind.values())
