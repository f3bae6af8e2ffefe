from collections import Counter

import numpy as np
import pytest

from attention_mnist.core.stimuli.datasets import CLASSES, load_characters
from attention_mnist.core.stimuli.idx import read_from_disk
from attention_mnist.core.stimuli.shape import shapes_of, squared_distances
from attention_mnist.core.stimuli.standard import build_standard_set


@pytest.mark.torch
def test_the_official_files_give_the_shipped_set(stimuli, real_data, digits):
    built = stimuli("build", "mnist", "--data", real_data)

    assert (built["classes"], built["stimuli"], built["sets"]) == (10, 150, ["mnist"])
    assert built["content_hash"] == digits.content_hash


def test_the_shipped_set_is_from_the_test_part_with_means_over_everything(digits):
    assert all(int(item.name.removeprefix("mnist-")) > 60_000 for item in digits.items)
    assert sum(digits.board.class_counts) == 70_000
    assert (digits.board.width_px, digits.board.height_px) == (270, 250)
    assert "CC BY-SA 3.0" in digits.provenance.credit


@pytest.mark.parametrize("name", CLASSES)
def test_each_class_has_its_stimuli_reserves_and_practice_all_different(standard_set, name):
    built = standard_set(name)

    for role, count in {"stimulus": 15, "reserve": 15, "practice": 2}.items():
        assert Counter(item.label for item in built.with_role(role)) == dict.fromkeys(CLASSES[name], count)
    assert len({item.image.tobytes() for item in built.items}) == len(built.by_name) == len(built.items)


@pytest.mark.parametrize(
    ("name", "start"), [("emnist-upper", "10f0b9ba7be5"), ("emnist-lower", "8a17829fa477")]
)
def test_letters_are_the_ones_whose_faults_the_docs_count(standard_set, name, start):
    assert standard_set(name).content_hash.startswith(start)


def test_another_seed_gives_other_images_and_more_per_class_only_adds(real_data, digits):
    names = {item.name for item in digits.stimuli}
    reseeded = build_standard_set("mnist", real_data, seed=1, read=read_from_disk)
    larger = build_standard_set("mnist", real_data, per_class=100, read=read_from_disk)

    assert reseeded.provenance.seed == 1
    assert len(names - {item.name for item in reseeded.stimuli}) > 30
    assert names < {item.name for item in larger.stimuli}


def test_distances_are_exact_so_no_machine_ranks_differently():
    noise = np.random.default_rng(0).integers(0, 2, (40, 25, 27))
    stripes = np.indices((25, 27)) // 2 % 2  # the most edge that an image can hold
    shapes = shapes_of((255 * np.concatenate([noise, stripes])).astype(np.uint8))
    whole = shapes.astype(np.int64)

    assert 4 * np.square(whole).sum(axis=1).max() < 2**24
    assert np.array_equal(squared_distances(shapes, shapes), np.square(whole[:, None] - whole).sum(axis=2))


def inked_rows(image):
    return np.flatnonzero((image > 128).any(axis=1))


def has_dot(image):
    return np.diff(inked_rows(image)).max() > 1


def is_tall(image):
    return np.ptp(inked_rows(image)) >= 18


def stands_on_a_central_stem(image):
    foot = np.flatnonzero(image[inked_rows(image)[-2]] > 128).mean()
    arms = np.flatnonzero((image[:8] > 128).any(axis=0))
    return abs(foot - (arms[0] + arms[-1]) / 2) <= 4


@pytest.mark.parametrize(
    ("name", "label", "is_well_formed"),
    [
        ("emnist-lower", "i", has_dot),
        ("emnist-upper", "M", is_tall),
        ("emnist-upper", "Y", stands_on_a_central_stem),
    ],
)
def test_the_rule_avoids_faults_that_nearness_to_the_mean_keeps(
    standard_set, real_data, name, label, is_well_formed
):
    letters = load_characters(name, real_data, read=read_from_disk).only((label,)).images
    nearest = letters[np.square(letters - letters.mean(axis=0)).sum(axis=(1, 2)).argsort()[:15]]

    assert all(is_well_formed(item.image) for item in standard_set(name).stimuli if item.label == label)
    assert not all(is_well_formed(image) for image in nearest)


def test_digits_are_more_varied_than_those_nearest_the_mean(real_data, digits):
    everything = load_characters("mnist", real_data, read=read_from_disk)

    for label, mean in zip(digits.board.classes, digits.board.class_means, strict=True):
        images = everything.only((label,)).images
        nearest = images[np.square(images - mean).sum(axis=(1, 2)).argsort()[:15]]
        chosen = np.stack([item.image for item in digits.stimuli if item.label == label])
        assert chosen.var(axis=0).sum() > 1.3 * nearest.var(axis=0).sum()
