import shutil
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli import folder_files
from attention_mnist.core.stimuli.folder import build_folder_set
from attention_mnist.core.stimuli.grids import Grid, as_drawing, as_photo, is_character, is_drawing, read_grey
from support.pictures import drawing, write_class_folders

GRID = Grid(rows=20, cols=27)


def letter_f(size=(240, 180)):
    """Dark on light, and unlike any turn or mirror image of itself."""
    picture = Image.new("L", (240, 180), 255)
    pen = ImageDraw.Draw(picture)
    pen.line([(180, 30), (70, 30), (70, 155)], fill=0, width=14)
    pen.line([(70, 90), (140, 90)], fill=0, width=14)
    return picture.resize(size)


def on_clear_ground(colour):
    picture = Image.new("RGBA", (240, 180), colour)
    picture.putalpha(ImageOps.invert(letter_f()))
    return picture


def with_clear_corners():
    picture, alpha = letter_f().convert("RGBA"), Image.new("L", (240, 180))
    ImageDraw.Draw(alpha).rounded_rectangle((4, 4, 235, 175), 30, fill=255)
    picture.putalpha(alpha)
    return picture


def photographed():
    """Grey paper, a shadow across it and sensor noise."""
    light = np.linspace(150, 200, 2400) * (0.3 + 0.7 * np.asarray(letter_f((2400, 1800))) / 255)
    return Image.fromarray((light + np.random.default_rng(0).normal(0, 4, light.shape)).astype(np.uint8))


def orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return {"exif": exif}


SAVED_AS = {
    "light on dark.png": lambda: (ImageOps.invert(letter_f()), {}),
    "colour.jpg": lambda: (ImageOps.colorize(letter_f(), "navy", "wheat"), {}),
    "cmyk.jpg": lambda: (letter_f().convert("CMYK"), {}),
    "one bit.png": lambda: (letter_f().convert("1"), {}),
    "16 bit.png": lambda: (Image.fromarray(np.asarray(letter_f()).astype(np.uint16) * 200 + 9000), {}),
    "black on clear.png": lambda: (on_clear_ground("black"), {}),
    "white on clear.png": lambda: (on_clear_ground("white"), {}),
    "grey on clear.png": lambda: (on_clear_ground("grey").convert("LA"), {}),
    "palette on clear.png": lambda: (letter_f().convert("P"), {"transparency": 255}),
    "clear corners.png": lambda: (with_clear_corners(), {}),
    "turned.jpg": lambda: (letter_f().transpose(Image.Transpose.ROTATE_90), orientation(6)),
    "turned.png": lambda: (letter_f().transpose(Image.Transpose.ROTATE_270), orientation(8)),
    "mirrored.jpg": lambda: (ImageOps.mirror(letter_f()), orientation(2)),
    "phone.jpg": lambda: (photographed(), {}),
    "small.png": lambda: (letter_f((40, 30)), {}),
    "really webp.jpg": lambda: (letter_f(), {"format": "WEBP"}),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_one_drawing_gives_one_image_however_it_was_saved(tmp_path, name):
    picture, options = SAVED_AS[name]()
    picture.save(tmp_path / name, **options)
    expected = 255 - np.asarray(letter_f().resize((27, 20), Image.Resampling.BOX))

    image = as_drawing(read_grey(tmp_path / name), GRID)

    assert np.corrcoef(image.ravel(), expected.ravel())[0, 1] > 0.95
    assert image.max() == 255
    assert is_drawing(read_grey(tmp_path / name)) and is_character(tmp_path / name)
    assert image[:, :4].max() <= 3 and image[:, -4:].max() <= 3


def test_a_thin_pen_on_a_large_sheet_stays_visible(tmp_path):
    sheet = Image.new("L", (3000, 2200), 235)
    ImageDraw.Draw(sheet).line([(1500, 200), (1500, 2000)], fill=60, width=3)
    sheet.save(tmp_path / "pen.jpg")

    assert as_drawing(read_grey(tmp_path / "pen.jpg"), GRID)[3:17, 13].min() > 200


@settings(max_examples=60)
@given(st.integers(1, 60), st.integers(2, 60), st.integers(0, 99), st.sampled_from([as_drawing, as_photo]))
def test_any_picture_fits_the_grid(rows, cols, seed, convert):
    picture = np.random.default_rng(seed).integers(0, 256, (rows, cols), dtype=np.uint8)
    picture[0, :2] = 0, 255

    image = convert(picture, GRID)

    assert (image.shape, image.dtype) == ((20, 27), np.uint8)
    assert image.any()


@pytest.mark.parametrize(
    ("size", "cells", "canvas"),
    [
        ((120, 90), None, (270, 200)),
        ((90, 180), None, (140, 270)),
        ((28, 28), None, (280, 280)),
        ((120, 90), 48, (288, 216)),
    ],
)
def test_the_canvas_follows_from_the_images(tmp_path, size, cells, canvas):
    board = build_folder_set(write_class_folders(tmp_path / "own", "ab", size=size), cells=cells).board

    assert (board.width_px, board.height_px) == canvas


def test_small_digits_keep_their_pixels(tmp_path, digits):
    for item in digits.stimuli:
        (tmp_path / item.label).mkdir(exist_ok=True)
        Image.fromarray(np.pad(item.image, 1)).save(tmp_path / item.label / f"{item.name}.png")

    for item in build_folder_set(tmp_path, name="own").items:
        assert np.abs(item.image[1:-1, 1:-1] - digits.by_name[item.name[2:-4]].image.astype(int)).max() <= 5


def test_photos_are_not_turned_into_negatives(tmp_path):
    for number in range(8):
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        sky_to_ground = np.linspace(250 - number, 30, 90)[:, None].repeat(120, axis=1)
        Image.fromarray(sky_to_ground.astype(np.uint8)).save(tmp_path / "ab"[number % 2] / f"{number}.png")

    for item in build_folder_set(tmp_path, name="own", cells=27).items:
        assert item.image[0].min() > 230 and 25 < item.image[-1].max() < 45


def test_a_shaded_thing_before_a_backdrop_is_a_photo_and_a_silhouette_a_drawing():
    picture = np.full((90, 120), 255, dtype=np.uint8)
    picture[15:75, 30:90] = np.linspace(20, 190, 60)
    assert not is_drawing(picture)
    picture[15:75, 30:90] = 20
    assert is_drawing(picture)


def test_the_means_show_nothing_of_stimuli_or_reserves(shapes):
    before = build_folder_set(shapes)
    for number, item in enumerate(before.stimuli + before.with_role("reserve")):
        drawing(5, number).save(shapes / item.name)
    after = build_folder_set(shapes)

    assert (len(before.stimuli), before.board.class_counts) == (10, (3, 3))
    assert [item.name for item in after.items] == [item.name for item in before.items]
    assert after.content_hash != before.content_hash
    assert np.array_equal(after.board.class_means, before.board.class_means)


def test_a_build_depends_on_the_seed_but_not_on_where_the_folder_is(shapes, tmp_path):
    moved = shutil.copytree(shapes, tmp_path / "elsewhere" / "shapes")

    assert build_folder_set(moved).content_hash == build_folder_set(shapes).content_hash
    assert list(build_folder_set(shapes, seed=1).by_name) != list(build_folder_set(shapes).by_name)


def test_a_folder_larger_than_the_survey_is_read_whole(shapes, monkeypatch):
    whole, steps = build_folder_set(shapes), []
    monkeypatch.setattr("attention_mnist.core.stimuli.folder.SURVEYED", 3)

    assert (
        build_folder_set(shapes, progress=lambda *step: steps.append(step)).content_hash == whole.content_hash
    )
    assert steps[-1] == (20, 20)


def test_class_names_are_composed_and_in_natural_order(tmp_path):
    names = ["type 10", "type 2", unicodedata.normalize("NFD", "Été "), "猫", "Zebra"]

    built = build_folder_set(write_class_folders(tmp_path / "own", names, count=3))

    assert built.board.classes == ("type 2", "type 10", "Zebra", "Été", "猫")
    assert len(built.stimuli) == len(built.with_role("practice")) == 5


def test_strays_are_passed_over_and_possible_images_among_them_named(shapes):
    clean, notes = build_folder_set(shapes), []
    for name in (
        ".DS_Store",
        "square/._0.png",
        "square/Thumbs.db",
        "__MACOSX/square/0.png",
        ".git/x",
        "README.txt",
    ):
        (shapes / name).parent.mkdir(parents=True, exist_ok=True)
        (shapes / name).write_text("stray")
    (shapes / "square" / "IMG_1.HEIC").write_text("from a phone")
    shutil.copy(shapes / "square" / "9.png", shapes / "square" / "copy.PNG")

    assert build_folder_set(shapes, note=notes.append).content_hash == clean.content_hash
    assert notes[0] == (
        "Passed over square/IMG_1.HEIC (save it as JPEG or PNG to use it), "
        "square/copy.PNG (a copy of square/9.png)."
    )


def test_every_unreadable_image_is_named_at_once_and_the_study_is_unchanged(stimuli, shapes):
    (shapes / "square" / "text.png").write_text("no picture")
    (shapes / "square" / "cut.png").write_bytes((shapes / "square" / "0.png").read_bytes()[:100])
    Image.new("RGBA", (9, 9)).save(shapes / "triangle" / "clear.png")

    message = stimuli("build", shapes, fails=True)

    for fault in ("square/text.png is not a readable", "square/cut.png cannot be read", "clear.png is blank"):
        assert fault in message
    assert [each["name"] for each in stimuli("list")["sets"]] == ["mnist"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "circle").mkdir(), "'circle' has 0. Each class needs at least 3"),
        (lambda folder: shutil.rmtree(folder / "square"), "2 to 100 classes. It has 1"),
        (lambda folder: [(folder / str(n)).mkdir() for n in range(99)], "It has 101"),
        (lambda folder: (folder / "square").rename(folder / "a|b"), r"'a\|b' cannot name a class"),
        (lambda folder: (folder / "square").rename(folder / "a\nb"), "cannot name a class"),
        (lambda folder: (folder / "square ").mkdir(), "two sub-folders that read as 'square'"),
        (lambda folder: (folder / "square" / "none.png").touch(), "none.png is empty"),
        (
            lambda folder: (folder / "square" / "link.png").symlink_to("gone"),
            "link.png is empty or a broken link",
        ),
        (
            lambda folder: shutil.copy(folder / "square/0.png", folder / "triangle/x.png"),
            "same file in two classes",
        ),
    ],
)
def test_a_faulty_folder_is_refused_with_the_cause(shapes, spoil, message):
    spoil(shapes)

    with pytest.raises(UserError, match=message):
        build_folder_set(shapes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_class": 9}, "'square' has 10, 'triangle' has 10. Each class needs at least 11"),
        ({"per_class": 0}, "at least 1"),
        ({"cells": 500}, "from 8 to 96"),
        ({"name": "../out"}, "cannot name a set"),
        ({"name": "猫" * 70}, "cannot name a set"),
        ({"name": "MNIST"}, "name of a standard set"),
    ],
)
def test_a_faulty_option_is_refused(shapes, options, message):
    with pytest.raises(UserError, match=message):
        build_folder_set(shapes, **options)


def test_limits_of_size(shapes, monkeypatch):
    monkeypatch.setattr(
        Image, "MAX_IMAGE_PIXELS", 10_000
    )  # Pillow warns above this, and refuses twice as many
    assert len(build_folder_set(shapes).stimuli) == 10
    drawing(0, 0, (200, 200)).save(shapes / "square" / "huge.png")
    with pytest.raises(UserError, match=r"huge\.png has more than"):
        build_folder_set(shapes)
    monkeypatch.setattr(folder_files, "MAX_IMAGES", 20)
    with pytest.raises(UserError, match="more than 20 images"):
        build_folder_set(shapes)
