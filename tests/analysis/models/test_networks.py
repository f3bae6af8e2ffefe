from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from attention_mnist.analysis.models.evaluation import evaluate, train
from attention_mnist.analysis.models.registry import find_model
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules, play

pytestmark = pytest.mark.torch


def ram_weights(training):
    network = find_model("ram").prepare(training).make().network
    return np.concatenate([each.detach().numpy().ravel() for each in network.parameters()])


def test_ram_learns_to_name_digits(digits, real_data):
    training = Training(digits, Rules(episodes=3, first_glimpse="fixed"), data=real_data, steps=80)
    observer, items = find_model("ram").prepare(training).make(), digits.stimuli[::3]
    named = [play(observer, training.rules, digits.board, item.image).last_choice for item in items]
    assert sum(each == (item.label,) for each, item in zip(named, items, strict=True)) > len(items) / 2


def test_ram_takes_a_place_that_it_never_visits_for_one_between_its_neighbours(own_training):
    from attention_mnist.analysis.models.ram import Ram

    network = Ram(own_training.board, own_training.rules)
    before = network.row.detach().numpy().copy()
    network.fill_in_places()
    after = network.row.detach().numpy()
    assert np.array_equal(after[2:23:2], before[2:23:2])
    assert after[3] == pytest.approx((before[2] + before[4]) / 2)
    assert np.array_equal(after[0], before[2])


def test_a_training_step_keeps_to_the_networks_device(own_training):
    import torch

    from attention_mnist.analysis.models.ram import Ram
    from attention_mnist.analysis.models.ram_training import _loss

    # Like a GPU, the meta device refuses to mix its tensors with the CPU's.
    network = Ram(own_training.board, own_training.rules).to("meta")
    retinas = network.retinas(own_training.images.images[:2]).to("meta")
    assert _loss(network, retinas, torch.tensor([0, 1], device="meta"), 3, 0.01).is_meta


def test_reinforce_finds_the_only_place_that_tells_the_classes_apart(own_training, own_set):
    images = np.zeros((3, 25, 27), dtype=np.uint8)
    for label, image in enumerate(images):
        image[18:23, 2:7] = 120 * label
    items = [
        replace(own_set.items[0], role="reserve", label=str(at), image=each) for at, each in enumerate(images)
    ]
    corner = replace(
        own_set, board=replace(own_set.board, class_means=images.astype(np.float32)), items=items
    )
    training = replace(own_training, stimulus_set=corner, rules=Rules(episodes=2), steps=200)
    observer = find_model("ram").prepare(training).make()
    for item in items:
        played = play(observer, training.rules, corner.board, item.image)
        assert np.abs(np.subtract(played.clicks[1], (20, 4))).max() <= 2
        assert played.last_choice == (item.label,)


def test_interrupted_training_resumes_to_the_same_weights(own_training, monkeypatch, tmp_path):
    monkeypatch.setattr("attention_mnist.analysis.models.ram_training.CHECKPOINT_EVERY", 5)
    training, reported = replace(own_training, steps=12), []
    whole = ram_weights(training)
    assert not np.array_equal(whole, ram_weights(replace(training, seed=1)))

    @contextmanager
    def interrupting_once(description):
        def report(done, total):
            reported.append(done)
            if len(reported) == 8:
                raise KeyboardInterrupt

        yield report

    monkeypatch.setenv("ATTENTION_MNIST_CACHE", str(tmp_path))
    training = replace(training, progress=interrupting_once)
    with pytest.raises(KeyboardInterrupt):
        ram_weights(training)
    assert np.array_equal(ram_weights(training), whole)
    assert np.array_equal(ram_weights(training), whole)
    assert reported == [*range(8), *range(5, 13)]


def test_weights_that_hold_more_than_tensors_are_refused(own_set, monkeypatch, tmp_path):
    import torch

    monkeypatch.setenv("ATTENTION_MNIST_CACHE", str(tmp_path))
    (file,) = train("ram", own_set, steps=1)
    torch.save({"step": 1, "network": Rules()}, file)
    with pytest.raises(UserError, match="holds more than weights"):
        evaluate("ram", own_set, steps=1)


@pytest.mark.parametrize(
    "rules", [Rules(episodes=1), Rules(episodes=2, patch_cells=1), Rules(episodes=2, patch_cells=31)]
)
def test_ram_trains_and_plays_under_other_rules(own_training, own_set, rules):
    observer = find_model("ram").prepare(replace(own_training, rules=rules, steps=2)).make()
    assert len(play(observer, rules, own_set.board, own_set.stimuli[0].image).choices) == rules.episodes
