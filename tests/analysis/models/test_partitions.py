from collections import Counter
from dataclasses import replace

import pytest

from attention_mnist.analysis.models.benchmark import benchmark_of
from attention_mnist.analysis.models.partitions import folds_of
from attention_mnist.core.errors import UserError


def pixels(images):
    return {image.tobytes() for image in images}


def test_the_parts_share_no_image_and_hold_no_stimulus(people, digits, real_data):
    benchmark = benchmark_of(people, data=real_data)
    training, validation = pixels(benchmark.training.images.images), benchmark.training.part("validation")
    sample = benchmark.held_out(20).items
    shown = pixels(item.image for item in (*people.set.stimulus_set.stimuli, *digits.items))
    parts = [training, pixels(validation.images), pixels(item.image for item in sample), shown]
    assert sum(map(len, parts)) == len(set().union(*parts))
    assert 54_000 < len(training) < 57_000
    assert set(Counter(item.label for item in sample).values()) == {20}
    assert all(int(item.name.removeprefix("mnist-")) > 60_000 for item in sample)


def test_training_for_the_digits_serves_the_published_file(published_file, real_data):
    sources = benchmark_of("mnist", data=real_data), benchmark_of(published_file)
    assert len({each.training.cache_file("ram", ".pt") for each in sources}) == 1


def test_a_set_of_ones_own_is_learnt_from_its_spare_images(own_training, own_set):
    promoted = own_set.with_role("reserve")[0]
    later = replace(own_training, evaluated=(promoted,))
    assert not pixels(own_training.images.images) & pixels(item.image for item in own_set.stimuli)
    assert pixels(own_training.images.images) - pixels(later.images.images) == pixels([promoted.image])
    assert later.cache_file("ram", ".pt") != own_training.cache_file("ram", ".pt")
    with pytest.raises(UserError, match="a set of your own"):
        own_training.part("held-out")


def test_folds_are_balanced_by_class_whatever_the_order(digits):
    folds = folds_of(digits.stimuli)
    assert folds == folds_of(digits.stimuli[::-1] * 2)
    assert set(Counter((item.label, folds[item.name]) for item in digits.stimuli).values()) == {3}
    with pytest.raises(UserError, match="at least two stimuli"):
        folds_of(digits.stimuli[:1] * 3)
