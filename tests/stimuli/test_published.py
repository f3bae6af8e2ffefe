import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.idx import BYCLASS_TEST, LETTERS_PARTS
from attention_mnist.core.stimuli.published import published_set, read_published_labels, set_of_published
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from support.pictures import write_idx


@pytest.mark.torch
def test_like_gives_all_150_published_digits(stimuli, study_folder, real_data, published_file):
    from torchvision.datasets import MNIST

    summary = stimuli("build", "mnist", "--like", published_file, "--data", real_data)
    built = StimulusSet.load(study_folder / "stimuli" / "mnist.npz")
    official = MNIST(real_data, train=True) + MNIST(real_data, train=False)

    assert (summary["stimuli"], summary["reserves"]) == (150, 0)
    assert summary["practice"] > 0
    assert {item.name for item in built.stimuli} == {
        each["Stimuli"] for each in json.loads(published_file.read_text())
    }
    assert set(Counter(item.label for item in built.stimuli).values()) == {15}
    for item in built.stimuli:
        image, label = official[int(item.name.split("_")[1]) - 1]
        assert item.label == str(label)
        assert np.array_equal(item.image, np.asarray(image)[2:27, 1:28])
    assert published_set(published_file, real_data).content_hash == built.content_hash


def test_published_images_need_no_torch(real_data, published_file):
    script = (
        "import sys; sys.modules['torch'] = sys.modules['torchvision'] = None\n"
        "from attention_mnist.core.stimuli.published import published_set\n"
        "print(len(published_set(*sys.argv[1:]).stimuli))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, published_file, real_data]).strip() == b"150"
    )


@pytest.fixture
def made_up_emnist(tmp_path):
    """Noise in EMNIST's layout. In the letters split, image n has the value n at upright row 20, column 5."""
    noise = np.random.default_rng(0).integers(0, 256, (62 * 32, 28, 28))
    write_idx(BYCLASS_TEST, tmp_path, noise, np.arange(len(noise)) % 62)
    stored = np.zeros((5, 28, 28))
    stored[:, 5, 20] = [1, 2, 3, 4, 5]
    write_idx(LETTERS_PARTS[0], tmp_path, stored[:3], [1, 2, 3])
    write_idx(LETTERS_PARTS[1], tmp_path, stored[3:], [25, 26])
    return tmp_path


@pytest.mark.torch
@pytest.mark.parametrize(("name", "labels"), [("emnist-upper", "ACYZ"), ("emnist-lower", "acyz")])
def test_letters_index_the_letters_split_from_one(stimuli, study_folder, made_up_emnist, name, labels):
    file = made_up_emnist / "letters.json"
    responses = [
        {"Stimuli": f"01_{index}", "Label": label} for index, label in zip("1345", labels, strict=True)
    ]
    file.write_text(json.dumps(responses * 2), encoding="utf-8-sig")

    stimuli("build", name, "--like", file, "--data", made_up_emnist)
    built = StimulusSet.load(study_folder / "stimuli" / f"{name}.npz")

    assert [(item.label, item.image[18, 4]) for item in built.stimuli] == list(
        zip(labels, [1, 3, 4, 5], strict=True)
    )
    assert len(built.board.classes) == 26
    assert built.with_role("practice")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"01_2": "A"}, "01_2 is labelled 'A', but image 2 of the data is 'b'"),
        ({"01_0": "Z"}, "INDEX from 1 to 5"),
        ({"01_6": "Z"}, "INDEX from 1 to 5"),
        ({"cat.png": "A"}, "not NN_INDEX"),
        ({"01_1": "A", "01_2": "b"}, "this one has A, b"),
        ({}, "no responses"),
    ],
)
def test_a_reference_that_does_not_fit_is_named(made_up_emnist, labels, message):
    with pytest.raises(UserError, match=message):
        set_of_published(labels, made_up_emnist)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"Stimuli": "01_1"', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"Stimuli": "01_1", "Label": "5"}', "not an AttentionMNIST file"),
        ('[{"Label": "5"}]', "not an AttentionMNIST file"),
        ('[{"Stimuli": "01_1", "Label": "5"}, {"Stimuli": "01_1", "Label": 6}]', "01_1 two labels"),
    ],
    ids=["cut short", "too deep", "no list", "no stimulus", "two labels"],
)
def test_another_kind_of_file_is_refused(tmp_path, content, message):
    (tmp_path / "file.json").write_text(content)

    with pytest.raises(UserError, match=message):
        read_published_labels(tmp_path / "file.json")


def test_a_file_of_another_set_is_refused(stimuli, tmp_path):
    (tmp_path / "file.json").write_text('[{"Stimuli": "01_1", "Label": "A"}]')

    assert "emnist-upper, not mnist" in stimuli(
        "build", "mnist", "--like", tmp_path / "file.json", fails=True
    )
