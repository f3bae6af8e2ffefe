import numpy as np
import pytest
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.datasets import CLASSES, load_characters
from attention_mnist.core.stimuli.idx import BYCLASS_TEST, MNIST_PARTS, read_from_disk
from attention_mnist.core.stimuli.published import published_set
from support.pictures import write_idx


def boxed(image):
    """The ink's bounding box at one size, as a unit vector."""
    picture = Image.fromarray(np.asarray(image, dtype=np.uint8))
    box = picture.point(lambda value: int(value > np.max(image) / 3)).getbbox()
    values = np.asarray(picture.crop(box).resize((8, 8), Image.Resampling.BILINEAR), dtype=float).ravel()
    return (values - values.mean()) / np.linalg.norm(values - values.mean())


def printed(character):
    picture = Image.new("L", (80, 80))
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans-Oblique.ttf", 48)
    ImageDraw.Draw(picture).text((15, 5), character, fill=255, font=font, stroke_width=1)
    return boxed(picture)


def share_read_as_labelled(images, classes):
    likeness = np.stack([boxed(image) for image in images]) @ np.stack([printed(each) for each in classes]).T
    return np.mean(likeness.argmax(axis=1) == np.arange(len(classes)))


@pytest.mark.parametrize("name", CLASSES)
def test_images_are_upright_and_rightly_labelled_going_by_a_printed_font(standard_set, name):
    built = standard_set(name)
    classes = built.board.classes
    of_stimuli = [np.mean([each.image for each in built.stimuli if each.label == c], axis=0) for c in classes]
    for means in (built.board.class_means, np.stack(of_stimuli)):
        assert share_read_as_labelled(means, classes) >= 0.5
        for faulty in (means.transpose(0, 2, 1), np.roll(means, 1, axis=0), np.roll(means, -1, axis=0)):
            assert share_read_as_labelled(faulty, classes) <= 0.3


@pytest.mark.torch
def test_digits_are_torchvisions_training_then_test_images_cropped(real_data):
    from torchvision.datasets import MNIST

    digits = load_characters("mnist", real_data)
    image, label = MNIST(real_data, train=False)[0]

    assert digits.images.shape == (70_000, 25, 27)
    assert (digits.is_test.sum(), digits.is_test.argmax()) == (10_000, 60_000)
    assert (digits.names[60_000], digits.labels[60_000]) == ("mnist-60001", label)
    assert np.array_equal(digits.images[60_000], np.asarray(image)[2:27, 1:28])


@pytest.mark.torch
def test_letters_are_the_same_with_and_without_torch(real_data):
    with_torch = load_characters("emnist-lower", real_data)
    without = load_characters("emnist-lower", real_data, read=read_from_disk)

    for array in ("images", "labels", "names"):
        assert np.array_equal(getattr(with_torch, array), getattr(without, array))


def test_each_case_takes_its_own_labels_from_byclass(tmp_path):
    stored = np.zeros((6, 28, 28))
    stored[:, 5, 20] = [1, 2, 3, 4, 5, 6]  # upright, that is row 20 and column 5
    write_idx(BYCLASS_TEST, tmp_path, stored, [9, 10, 35, 36, 61, 0])

    upper, lower = (
        load_characters(f"emnist-{case}", tmp_path, read=read_from_disk) for case in ("upper", "lower")
    )

    assert [upper.classes[label] for label in upper.labels] == ["A", "Z"]
    assert [lower.classes[label] for label in lower.labels] == ["a", "z"]
    assert lower.names.tolist() == ["byclass-test-4", "byclass-test-5"]
    assert lower.images[:, 18, 4].tolist() == [4, 5]


def test_stimuli_can_be_left_out_of_training(real_data, digits, published_file):
    everything = load_characters("mnist", real_data, read=read_from_disk)
    published = published_set(published_file, real_data).stimuli

    assert len(everything.without_names({item.name for item in digits.stimuli})) == 70_000 - 150
    assert np.sum(~everything.without(published).is_test) == 60_000 - 127


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-1], lambda content: b"<html>", lambda content: b""]
)
@pytest.mark.parametrize("which", [0, 1])
def test_a_damaged_file_is_named(tmp_path, which, damage):
    write_idx(MNIST_PARTS[0], tmp_path, np.zeros((3, 28, 28)), [1, 2, 3])
    file = MNIST_PARTS[0].files(tmp_path)[which]
    file.write_bytes(damage(file.read_bytes()))

    with pytest.raises(UserError, match=f"{file.name} is cut short"):
        read_from_disk(MNIST_PARTS[0], tmp_path)


def test_missing_files_say_how_to_get_them(tmp_path):
    with pytest.raises(UserError, match=r"emnist-byclass-test-images.*stimuli download emnist"):
        load_characters("emnist-upper", tmp_path, read=read_from_disk)
