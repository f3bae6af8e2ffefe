"""What a full-size picture must look like, worked out apart from the product's own code."""

import base64
import io

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

BLUR_TOLERANCE = 4  # of 255: the background is sent small, and each browser stretches it in its own way


def decoded(png, mode="RGB"):
    """From bytes, base64 or a data URL."""
    content = png if isinstance(png, bytes) else base64.b64decode(png.rpartition(",")[2])
    return np.asarray(Image.open(io.BytesIO(content)).convert(mode))


def inside(shape, cells, reach, aperture="round"):
    rows, cols = np.indices(shape[:2])
    distance = np.hypot if aperture == "round" else np.maximum
    found = np.zeros(shape[:2], dtype=bool)
    for row, col in cells:
        found |= distance(abs(rows - row), abs(cols - col)) <= reach
    return found


def blurred(image, sigma):
    """Near an edge, only the pixels of the picture count."""
    total, weight = (
        gaussian_filter(each, (sigma, sigma, 0), mode="constant", truncate=5)
        for each in (image.astype(float), np.ones(image.shape))
    )
    return total / weight


def assert_painted(shown, image, cells, *, sigma=30, radius=30, aperture="round"):
    """The picture's very pixels inside the apertures, and its blur everywhere else."""
    sharp = inside(image.shape, cells, radius, aperture)
    np.testing.assert_array_equal(shown[sharp], image[sharp])
    assert abs(shown - blurred(image, sigma))[~sharp].max() <= BLUR_TOLERANCE


def assert_on_screen(screenshot, canvas, cells):
    """At whatever scale, the screen has the canvas's colours, and grain only where a glimpse is."""
    shown = np.asarray(Image.fromarray(screenshot).resize(canvas.shape[1::-1], Image.Resampling.NEAREST))
    smooth = blurred(shown, 2)
    assert np.median(abs(smooth - blurred(canvas, 2))) <= 1
    grain = abs(shown - smooth).mean(axis=2)
    sharp, clear = inside(canvas.shape, cells, 22), ~inside(canvas.shape, cells, 40)
    assert np.median(grain[sharp]) > 3 and np.median(grain[clear]) < 1
