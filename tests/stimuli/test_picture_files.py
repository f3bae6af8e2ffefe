import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from PIL.PngImagePlugin import PngInfo

from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.picture_files import UnreadablePicture, frame_of, quiet_pillow, read_picture
from support.pictures import photograph

PHOTO = Image.fromarray(photograph(1, (64, 48)))
GREY = np.tile(np.arange(0, 256, 5, dtype=np.uint8), (8, 1))
SECRET = b"52.5200 N, Jane's phone"


def exif(orientation=1):
    tags = Image.Exif()
    tags[0x0112], tags[0x010F] = orientation, SECRET.decode()
    tags.get_ifd(0x8825)[18] = SECRET.decode()  # GPS
    return tags


def saved(picture, path, **options):
    picture.save(path, **options)
    return path


def difference(pixels, expected):
    return np.abs(pixels.astype(int) - np.asarray(expected)).mean()


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(tmp_path, suffix, orientation):
    turn = Image.Transpose
    as_stored = {2: turn.FLIP_LEFT_RIGHT, 3: turn.ROTATE_180, 4: turn.FLIP_TOP_BOTTOM, 5: turn.TRANSPOSE}
    as_stored |= {6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}
    stored, tags = PHOTO.transpose(as_stored[orientation]) if orientation > 1 else PHOTO, Image.Exif()
    tags[0x0112] = orientation
    exact = {"jpg": {"quality": 100, "subsampling": 0}, "webp": {"lossless": True}}.get(suffix, {})
    path = saved(stored, tmp_path / f"a.{suffix}", exif=tags, **exact)

    assert frame_of(path) == (64, 48, orientation)
    assert difference(read_picture(path), PHOTO) < 1
    assert difference(Picture.from_file(path).pixels, PHOTO) < 4


@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_greys_keep_their_tones(tmp_path, white, suffix):
    deep = Image.fromarray(np.rint(GREY[:, :40] * (white / 255)).astype(np.uint16))

    pixels = read_picture(saved(deep, tmp_path / f"deep.{suffix}"))

    np.testing.assert_array_equal(pixels, np.dstack([GREY[:, :40]] * 3))


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (120, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_shapes_on_transparency_stay_visible(tmp_path, ink, ground, mode):
    shape = Image.new("RGBA", (20, 20))
    shape.paste((ink, ink, ink, 255), (5, 5, 15, 15))

    pixels = read_picture(saved(shape.convert(mode), tmp_path / "shape.png"))

    assert (pixels[10, 10] == ink).all() and (pixels[0, 0] == ground).all()


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))

    for profile, order in ((srgb, 1), (swapped, -1), (srgb[:99], 1)):
        path = saved(PHOTO, tmp_path / "a.jpg", icc_profile=profile, quality=100, subsampling=0)
        assert difference(Picture.from_file(path).pixels, np.asarray(PHOTO)[..., ::order]) < 4


@pytest.mark.parametrize("mode", ["CMYK", "L"])
def test_other_kinds_of_jpeg_become_rgb(tmp_path, mode):
    picture = Picture.from_file(saved(PHOTO.convert(mode), tmp_path / "a.jpg", quality=100))

    assert difference(picture.pixels, PHOTO.convert(mode).convert("RGB")) < 4


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"progressive": True},
        {"restart_marker_blocks": 1},
        {"keep_rgb": True},
        {"format": "MPO", "save_all": True, "append_images": [ImageOps.invert(PHOTO)]},
    ],
)
def test_a_jpeg_keeps_its_very_pixels_and_loses_all_else(tmp_path, options):
    path = saved(PHOTO, tmp_path / "a.jpg", exif=exif(), comment=SECRET, xmp=SECRET, **options)
    path.write_bytes(path.read_bytes() + SECRET)  # phones append a video

    picture = Picture.from_file(path)

    np.testing.assert_array_equal(picture.pixels, read_picture(path))
    assert SECRET not in picture.content() and picture.content().count(b"\xff\xd8\xff") == 1


@pytest.mark.parametrize("name", ["turned.jpg", "a.png", "a.webp"])
def test_no_metadata_survives_a_conversion(tmp_path, name):
    notes = PngInfo()
    notes.add_text("Author", SECRET.decode())
    path = saved(PHOTO, tmp_path / name, exif=exif(6), comment=SECRET, xmp=SECRET, pnginfo=notes)

    content = Picture.from_file(path).content()

    assert SECRET in path.read_bytes() and SECRET not in content
    assert not Image.open(io.BytesIO(content)).getexif()


@settings(max_examples=150, derandomize=True)
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "BMP"]), st.floats(0, 0.99), st.binary(max_size=3))
def test_a_damaged_file_is_refused_or_gives_a_whole_picture(tmp_path_factory, kind, share, noise):
    PHOTO.save(file := io.BytesIO(), kind, exif=exif())
    content, path = file.getvalue(), tmp_path_factory.getbasetemp() / "damaged"
    at = int(share**3 * len(content))
    path.write_bytes(content[:at] + (noise + content[at + len(noise) :] if noise else b""))

    try:
        with quiet_pillow():
            picture = Picture.from_file(path)
    except UnreadablePicture as error:
        assert str(path) in str(error)
    else:
        assert picture.pixels.shape == (picture.height_px, picture.width_px, 3)
