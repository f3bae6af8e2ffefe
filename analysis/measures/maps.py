"""Click maps and the saliency field's metrics for them. The last two axes of every array are row and col."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

SMOOTHING_CELLS = 1.0
UNIFORM_SHARE = 0.01  # keeps one click on a cell that the other source never visited from ruling the KL
METRICS = {
    "kl_bits": "KL divergence (bits)",
    "correlation": "Correlation",
    "similarity": "Similarity",
    "nss": "NSS",
    "auc": "AUC",
}
_MAP = (-2, -1)


def smooth(counts: ArrayLike, sigma_cells: float = SMOOTHING_CELLS) -> Floats:
    """Spreads each click as a Gaussian. None of it is lost over the edges."""
    maps = np.asarray(counts, dtype=np.float64)
    if sigma_cells == 0:
        return maps
    return _spread(maps.shape[-2], sigma_cells).T @ maps @ _spread(maps.shape[-1], sigma_cells)


def density(counts: ArrayLike, sigma_cells: float = SMOOTHING_CELLS) -> Floats:
    """The smoothed map as probabilities, mixed with a little of the uniform one. NaN if it has no click."""
    maps = normalise(smooth(counts, sigma_cells))
    return (1 - UNIFORM_SHARE) * maps + UNIFORM_SHARE / float(maps.shape[-2] * maps.shape[-1])


def normalise(maps: ArrayLike) -> Floats:
    return ratio(maps, np.sum(maps, axis=_MAP, keepdims=True))


def compare(
    reference: ArrayLike, other: ArrayLike, sigma_cells: float = SMOOTHING_CELLS
) -> dict[str, Floats]:
    """How well the click counts `other` predict the click counts `reference`, by each of METRICS."""
    truth, prediction = density(reference, sigma_cells), density(other, sigma_cells)
    return {
        "kl_bits": kl_bits(truth, prediction),
        "correlation": correlation(truth, prediction),
        "similarity": similarity(truth, prediction),
        "nss": nss(reference, prediction),
        "auc": auc(reference, prediction),
    }


def kl_bits(truth: ArrayLike, prediction: ArrayLike) -> Floats:
    """KL(truth ‖ prediction)."""
    p, q = normalise(truth), normalise(prediction)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.where(p == 0, 0, p * np.log2(p / q)).sum(axis=_MAP))


def correlation(first: ArrayLike, second: ArrayLike) -> Floats:
    """Pearson's, over cells."""
    return np.asarray((_standardised(first) * _standardised(second)).mean(axis=_MAP))


def similarity(first: ArrayLike, second: ArrayLike) -> Floats:
    """The overlap of the two maps as distributions."""
    return np.asarray(np.minimum(normalise(first), normalise(second)).sum(axis=_MAP))


def nss(clicks: ArrayLike, prediction: ArrayLike) -> Floats:
    """Normalised scanpath saliency: the mean z-score of the prediction under the clicks."""
    return np.asarray((normalise(clicks) * _standardised(prediction)).sum(axis=_MAP))


def auc(clicks: ArrayLike, prediction: ArrayLike) -> Floats:
    """The chance that a click's cell outranks a cell taken at random. Ties count half."""
    shares, maps = np.broadcast_arrays(normalise(clicks), np.asarray(prediction, dtype=np.float64))
    flat = maps.reshape(-1, maps.shape[-2] * maps.shape[-1])
    order, cells = np.argsort(flat), flat.shape[1]
    is_new = np.diff(np.take_along_axis(flat, order, 1), prepend=np.nan) != 0
    starts = np.flatnonzero(is_new)  # of each run of equal values
    ties = np.diff(starts, append=flat.size)
    outranked = np.repeat(starts % cells + ties / 2, ties).reshape(flat.shape) / cells
    found = (np.take_along_axis(shares.reshape(flat.shape), order, 1) * outranked).sum(axis=1)
    return np.where(np.isnan(flat).any(axis=1), np.nan, found).reshape(maps.shape[:-2])


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(np.asarray(top, dtype=np.float64) / np.where(np.equal(bottom, 0), np.nan, bottom))


def _standardised(maps: ArrayLike) -> Floats:
    values = np.asarray(maps, dtype=np.float64)
    spread = values.std(axis=_MAP, keepdims=True) * (np.ptp(values, axis=_MAP, keepdims=True) > 0)
    return ratio(values - values.mean(axis=_MAP, keepdims=True), spread)


def _spread(cells: int, sigma_cells: float) -> Floats:
    """Entry i, j is the share of a click on cell i that goes to cell j."""
    kernel = np.exp(-0.5 * (np.subtract.outer(np.arange(cells), np.arange(cells)) / sigma_cells) ** 2)
    return ratio(kernel, kernel.sum(axis=1, keepdims=True))
