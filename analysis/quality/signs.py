"""What each trial shows about how it was done.

The thresholds here and in `flags` were set on every second response of mnist.json and every second
photograph of BubbleView's data, and measured once on the others. Neither has anything on tabs, devices
or descriptions, so those limits are judgements.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from attention_mnist.analysis.quality.dull_places import SIDE, dull_places
from attention_mnist.analysis.quality.plays import Floats, Integers, Plays
from attention_mnist.core.task import Mask, patch_masks

FEWEST_STEPS = 6  # fewer clicks or choices than this show no pattern
FEW_PLACES = 0.3  # distinct cells, or distinct moves between cells, as a share of all
ERRATIC_SHARE = 0.7  # of choices that have little in common with the one before
NEARLY_ALL = 0.8  # of the classes
EMPTY_SPREAD = 0.1  # between class means at a cell, as a share of the largest
LEAST_EMPTY_SHARE = 0.2  # of the canvas; below it, aimless clicks look like aimed ones
TEMPERATURE = 2.0  # softens the match to class means, which overrates a glimpse
ONE_SPOT = 0.02  # the clicks' spread on a picture, as a share of its diagonal
CLOCKS_AGREE = 0.9  # the least that the server's clock can show of a time that the browser waited
TRAVEL_CELLS = 3
TRAVEL_PX = 30  # on a picture
FEWEST_MOVES = 5  # a script makes one for each button that it presses
FEWEST_MOVES_WITHOUT_CHOICES = 2  # a quick hand has no buttons to visit


class Signs(NamedTuple):
    path: tuple[int, ...]  # the cells of freely placed glimpses
    description: str | None
    has_answer: bool  # classes were asked for
    too_few_clicks: bool
    seconds_per_episode: float  # NaN if unknown
    patterned: bool
    empty_clicks: int  # where no class has ink, or a picture is dullest
    empty_by_chance: float
    cut_short: bool  # it was over before its viewing time, which the page does not allow
    clicks: int
    untrusted_clicks: int
    pointerless_clicks: int
    mouse_travels: int  # mouse clicks some way from the one before
    mouse_jumps: int  # those with next to no movement in between
    # The rest are about choices.
    erratic: bool = False
    every_class: bool = False
    narrowed: bool = False  # the last choice is narrow and has the true class
    right_at_once: bool = False
    chance_at_once: float = 1  # of a person being so, given the first glimpse


def signs_of(plays: Plays, *, simulated: bool = False) -> list[Signs]:
    """A simulated participant neither waits nor holds a device, so it is judged on what it acts out."""
    path, rules = plays.path, plays.rules
    too_few = plays.episodes < (1 if rules.has_right_answer else rules.least_clicks)
    columns = (
        _seconds_per_episode(plays, simulated),
        _patterned(plays, path),
        *_empty_clicks(plays, path),
        _cut_short(plays, simulated),
        np.full(len(path), plays.episodes),
        *_pointer_counts(plays, simulated),
        *(_choice_signs(plays) if plays.has_choices else ()),
    )
    descriptions = plays.descriptions or [None] * len(path)
    return [
        Signs(tuple(cells), description, rules.has_right_answer, too_few, *rest)
        for cells, description, *rest in zip(
            path.tolist(), descriptions, *(each.tolist() for each in columns), strict=True
        )
    ]


def _seconds_per_episode(plays: Plays, simulated: bool) -> Floats:
    """By whichever clock gives less: a client can report any time, but cannot slow the server's."""
    durations = plays.duration_s[:, 1:]
    if plays.episodes == 1 and plays.has_choices and plays.elapsed_s is not None and not simulated:
        return plays.elapsed_s
    if not plays.has_choices and plays.episodes < FEWEST_STEPS:  # it may be a double click
        return np.full(len(durations), np.nan)
    with np.errstate(invalid="ignore"):
        seconds = np.nansum(durations, axis=1) / np.isfinite(durations).sum(axis=1)
        # Clicks without choices queue on a slow line, and can reach the server all at once.
        if plays.clicked_at_s is not None and plays.has_choices and not simulated:
            elapsed = plays.clicked_at_s[:, -1] - plays.clicked_at_s[:, 0]
            seconds = np.fmin(seconds, elapsed / durations.shape[1])
        elif plays.elapsed_s is not None and not simulated:
            seconds = np.fmin(seconds, plays.elapsed_s / durations.shape[1])
    return np.asarray(seconds)


def _cut_short(plays: Plays, simulated: bool) -> Mask:
    rules = plays.rules
    must_wait = (
        rules.limit == "time" and rules.ending == "all_episodes" and plays.episodes < rules.most_clicks
    )
    if simulated or not must_wait or plays.elapsed_s is None:
        return np.zeros(len(plays.items), dtype=np.bool_)
    return plays.elapsed_s < CLOCKS_AGREE * rules.viewing_s


def _patterned(plays: Plays, path: Integers) -> Mask:
    if path.shape[1] < FEWEST_STEPS:
        return np.zeros(len(path), dtype=np.bool_)
    stepping = _share_distinct(np.diff(path, axis=1)) <= FEW_PLACES
    if plays.pointer is not None:  # arrow keys move in equal steps
        stepping &= (plays.pointer != "keyboard").all(axis=1)
    still = _share_distinct(path) <= FEW_PLACES
    if plays.board.is_picture:  # where a resting hand drifts over many pixels
        spread_px = np.hypot(plays.row[:, plays.free].std(axis=1), plays.col[:, plays.free].std(axis=1))
        still |= spread_px < ONE_SPOT * np.hypot(plays.board.rows, plays.board.cols)
    return stepping | still


def _share_distinct(values: Integers) -> Floats:
    return np.asarray((1 + np.count_nonzero(np.diff(np.sort(values), axis=1), axis=1)) / values.shape[1])


def _empty_clicks(plays: Plays, path: Integers) -> tuple[Integers, Floats]:
    """Their number, and what chance gives. They count only where the background shows where to look."""
    board, background = plays.board, plays.rules.background
    if background == "none" or (board.is_picture and background != "blur"):
        return np.zeros(len(path), dtype=np.int64), np.zeros(len(path))
    if board.is_picture:
        dull = np.array([dull_places(item.picture) for item in plays.items])
        down, across = path // board.cols * SIDE // board.rows, path % board.cols * SIDE // board.cols
        return dull[np.arange(len(path))[:, None], down, across].sum(axis=1), dull.mean(
            axis=(1, 2)
        ) * path.shape[1]
    spread = np.ptp(board.class_means, axis=0).ravel()
    empty = spread < EMPTY_SPREAD * spread.max()
    empty &= empty.mean() >= LEAST_EMPTY_SHARE
    return empty[path].sum(axis=1), np.full(len(path), empty.mean() * path.shape[1])


def _choice_signs(plays: Plays) -> list[NDArray[Any]]:
    size, classes = plays.chosen.sum(axis=2), len(plays.board.classes)
    return [
        _erratic(plays.chosen),
        (size[:, plays.episodes // 2 :] >= NEARLY_ALL * classes).all(axis=1),
        plays.hit[:, -1] & (size[:, -1] <= max(1, classes // 4)),
        plays.exact[:, 0],
        _chance_at_once(plays),
    ]


def _erratic(chosen: Mask) -> Mask:
    before, after = chosen[:, :-1], chosen[:, 1:]
    jumps = 2 * (before & after).sum(axis=2) < (before | after).sum(axis=2)
    return np.asarray(jumps.sum(axis=1) >= max(ERRATIC_SHARE * jumps.shape[1], FEWEST_STEPS))


def _chance_at_once(plays: Plays) -> Floats:
    """From how much better the first glimpse matches the true class's mean than the others'."""
    board, first = plays.board, (plays.row[:, 0], plays.col[:, 0])
    if board.is_picture or plays.rules.background == "blur":  # which may tell the class by itself
        return np.ones(len(plays.items))
    masks = patch_masks(
        *first, plays.rules.patch_cells, rows=board.rows, cols=board.cols, shape=plays.rules.aperture
    )
    images = np.array([item.image for item in plays.items])
    trial, cell = np.divmod(np.flatnonzero(masks), board.rows * board.cols)
    errors = (board.class_means.reshape(len(board.classes), -1)[:, cell] - images[masks]) ** 2
    distances = np.transpose([np.bincount(trial, of_class) for of_class in errors])
    weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / 255**2 / TEMPERATURE)
    posterior = weights[np.arange(len(weights)), plays.label] / weights.sum(axis=1)
    return np.asarray(np.maximum(posterior, 0.25 + 0.5 * posterior))


def _pointer_counts(plays: Plays, simulated: bool) -> list[Integers]:
    if plays.pointer is None or plays.pointer_moves is None or plays.trusted is None:
        return [np.zeros(len(plays.items), dtype=np.int64)] * 4
    distance = np.hypot(np.diff(plays.row, axis=1), np.diff(plays.col, axis=1))
    travels = (plays.pointer[:, 1:] == "mouse") & (
        distance >= (TRAVEL_PX if plays.board.is_picture else TRAVEL_CELLS)
    )
    fewest = FEWEST_MOVES if plays.has_choices else FEWEST_MOVES_WITHOUT_CHOICES
    jumps = travels & (np.nan_to_num(plays.pointer_moves[:, 1:]) < fewest)
    pointerless = (plays.pointer == "") & (not simulated)
    return [each.sum(axis=1) for each in (plays.trusted == 0, pointerless, travels, jumps)]
