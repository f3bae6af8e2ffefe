"""The quick arithmetic against SciPy's plain filter."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from attention_mnist.analysis.pictures import agreement
from attention_mnist.analysis.pictures.advice import when_to_stop
from attention_mnist.analysis.pictures.agreement import Curve, curves, match, viewers_needed
from attention_mnist.analysis.pictures.maps import Size
from attention_mnist.analysis.pictures.points import Viewed


def scattered(seed, size, viewers, points=8):
    """Half of the points lie around a place that everyone favours."""
    random = np.random.default_rng(seed)
    shares = random.random((viewers * points, 2))
    shares[::2] = shares[::2] * 0.2 + 0.1
    return Viewed(size, np.floor(shares * size), np.repeat(np.arange(viewers), points))


def plain_map(viewed, sigma_px, viewers=None):
    counts = np.zeros(viewed.size[::-1])
    x_px, y_px = viewed.pixels[np.isin(viewed.viewer, viewers or viewed.viewer)].astype(int).T
    np.add.at(counts, (y_px, x_px), 1)
    return gaussian_filter(counts, sigma_px, mode="constant", truncate=6)


def plain_match(heat, other, sigma_px):
    x_px, y_px = other.pixels.astype(int).T
    correlation = np.corrcoef(heat.ravel(), plain_map(other, sigma_px).ravel())[0, 1]
    return correlation, (heat[y_px, x_px].mean() - heat.mean()) / heat.std()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(20, 200), st.integers(20, 200), st.floats(1, 40), st.integers(0, 99))
def test_maps_and_their_figures_are_those_of_a_plain_filter(width_px, height_px, sigma_px, seed):
    ours, theirs = (scattered([seed, n], Size(width_px, height_px), 4) for n in range(2))
    heat = plain_map(ours, sigma_px)
    assert np.allclose(ours.map(sigma_px), heat, atol=heat.max() * 1e-6)
    assert match(ours, theirs, sigma_px) == pytest.approx(plain_match(heat, theirs, sigma_px), abs=0.01)


def test_curves_are_means_over_all_groups_of_viewers(monkeypatch):
    monkeypatch.setattr(agreement, "ORDERS", 4000)
    monkeypatch.setattr(agreement, "_CELLS_AT_ONCE", 500)
    ours, theirs = scattered(1, Size(90, 60), 4), scattered(2, Size(90, 60), 3)
    found, orders = curves([(ours, theirs)], 6), list(permutations(range(4)))
    for n in (1, 2):
        pairs = [[plain_map(ours, 6, each).ravel() for each in (o[:n], o[2 : 2 + n])] for o in orders]
        expected = np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs])
        assert found.between_groups.values[n - 1] == pytest.approx(expected, abs=0.01)
    for n in (1, 2, 3, 4):
        expected = np.mean([plain_match(plain_map(ours, 6, o[:n]), theirs, 6) for o in orders], axis=0)
        assert (found.correlation.values[n - 1], found.nss.values[n - 1]) == pytest.approx(expected, abs=0.02)


def test_a_few_pictures_neither_shorten_nor_lengthen_the_curve():
    pairs = [(scattered(n, Size(40, 30), n), None) for n in (1, 2, *[8] * 18, 30)]
    assert curves(pairs, 4).between_groups.pictures == [20, 19, 19, 19]


@pytest.mark.parametrize(
    ("values", "viewers", "needed", "words"),
    [
        ([], [1], None, "too early"),
        ([0.01], [2], None, "too little to say"),
        (
            [0.4, 0.55],
            [4, 15],
            15,
            "about 15 viewers a picture would bring this to 0.90. Keep collecting: 1 ",
        ),
        ([0.8, 0.91, 0.95], [6, 6], 2, "you can stop"),
        ([0.8, 0.91, 0.95], [6, 1], 2, "Keep collecting: 1 picture has fewer"),
    ],
)
def test_when_to_stop(values, viewers, needed, words):
    curve = Curve(np.array(values), [len(viewers)] * len(values))
    assert viewers_needed(curve) == needed
    assert words in when_to_stop(curve, viewers)
