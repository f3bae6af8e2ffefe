"""Maps by picture so far, and whether there are enough viewers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from attention_mnist.analysis.pictures import agreement
from attention_mnist.analysis.pictures.advice import when_to_stop
from attention_mnist.analysis.pictures.drawing import data_url, heat_layer
from attention_mnist.analysis.pictures.maps import Floats, Size
from attention_mnist.analysis.pictures.points import Viewed
from attention_mnist.core.stimuli.names import natural_order
from attention_mnist.core.store.click_results import SeenStimulus, Selection, glimpses, seen_stimuli
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules

MAPS_PER_PAGE = 24
CURVE_PICTURES = 60  # fewer than `analyze` takes, since participants share this process


class PictureMap(NamedTuple):
    stimulus: SeenStimulus
    size: Size
    clicks: int
    heat: str  # a data URL, to lay over the picture


class PicturePage(NamedTuple):
    maps: list[PictureMap]
    pictures: int
    more: bool
    curve: list[float]  # between two groups of 1, 2, ... viewers
    curve_pictures: int
    advice: str
    enough: float = agreement.ENOUGH


class _Clicks(NamedTuple):
    """Those on one picture, in a form that can key a cache: most pictures stay the same between two looks."""

    size: Size
    rows: bytes  # trial, x and y

    @property
    def viewed(self) -> Viewed:
        rows = np.frombuffer(self.rows, dtype=np.int32).reshape(-1, 3)
        return Viewed(self.size, rows[:, 1:].astype(np.float64), rows[:, 0].astype(np.int64))


def picture_page(study: Study, tx: Transaction, selection: Selection, page: int) -> PicturePage:
    seen = sorted(seen_stimuli(tx, selection), key=lambda each: natural_order(each.name))
    shown = seen[(page - 1) * MAPS_PER_PAGE : page * MAPS_PER_PAGE]
    sampled = agreement.spread_over([each for each in seen if each.trials > 1], CURVE_PICTURES)
    clicks = _clicks_on(study, tx, selection, list({*shown, *sampled}))
    curve = agreement.mean_curve(_between_groups(clicks[each]) for each in sampled)
    return PicturePage(
        [_map_of(each, clicks[each]) for each in shown],
        pictures=len(seen),
        more=len(seen) > page * MAPS_PER_PAGE,
        curve=curve.values.tolist(),
        curve_pictures=len(sampled),
        advice=when_to_stop(curve, [each.trials for each in seen]),
    )


def picture_map(study: Study, tx: Transaction, selection: Selection, stimulus: SeenStimulus) -> PictureMap:
    return _map_of(stimulus, _clicks_on(study, tx, selection, [stimulus])[stimulus])


def _clicks_on(
    study: Study, tx: Transaction, selection: Selection, stimuli: Sequence[SeenStimulus]
) -> dict[SeenStimulus, _Clicks]:
    from_episode = 1 + (Rules.from_json(selection.rules[0]).first_glimpse == "fixed")
    rows = glimpses(tx, selection, [each.id for each in stimuli], from_episode) if stimuli else []
    table, found = np.array(rows, dtype=np.int32).reshape(-1, 4), {}
    for each in stimuli:
        board, own = study.stored_set(tx, each.set_id).board_of(each.name), table[table[:, 0] == each.id, 1:]
        own[:, 1:] = own[:, 1:] * board.cell_px + board.cell_px // 2
        found[each] = _Clicks(Size(board.width_px, board.height_px), own.tobytes())
    return found


def _map_of(stimulus: SeenStimulus, clicks: _Clicks) -> PictureMap:
    return PictureMap(stimulus, clicks.size, len(clicks.viewed.pixels), _heat(clicks))


@lru_cache(maxsize=256)
def _heat(clicks: _Clicks) -> str:
    return data_url(heat_layer(clicks.viewed.coarse_map()), "png")


@lru_cache(maxsize=512)
def _between_groups(clicks: _Clicks) -> Floats:
    return agreement.curves_of(clicks.viewed, None, None)[0]
