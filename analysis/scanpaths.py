"""The places that were revealed, in the form that eye-tracking tools read."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from attention_mnist.analysis.sets import SetInfo, centre_px, image_names


def scanpaths_of(episodes: pd.DataFrame, sets: Mapping[str, SetInfo]) -> pd.DataFrame:
    """A row for each episode. `analysis.columns.SCANPATHS` explains the columns."""
    in_set = episodes["set"].cat
    cell_px = np.array([sets[name].cell_px for name in in_set.categories], dtype=np.int64)[in_set.codes]
    return pd.DataFrame(
        {
            "participant": episodes["participant"],
            "trial": episodes["trial"],
            "image": _images(episodes, sets),
            "order": episodes["episode"],
            "x_px": centre_px(episodes["col"], cell_px),
            "y_px": centre_px(episodes["row"], cell_px),
            "time_s": _times(episodes),
        },
        copy=False,
    )


def _images(episodes: pd.DataFrame, sets: Mapping[str, SetInfo]) -> "pd.Series":
    renamed = {key: name for key, name in image_names(sets).items() if name != key[1]}
    if not renamed:
        return episodes["stimulus"]
    case, pairs = pd.MultiIndex.from_frame(episodes[["set", "stimulus"]]).factorize()
    return pd.Series(
        pd.Categorical([renamed.get(pair, pair[1]) for pair in pairs]).take(case), episodes.index
    )


def _times(episodes: pd.DataFrame) -> "pd.Series":
    """Sources from before `time_s` was recorded have the durations that add up to it."""
    if episodes["time_s"].notna().all() or episodes["duration_s"].isna().all():
        return episodes["time_s"]
    first = episodes["time_to_click_s"].fillna(0)
    steps = first.where(episodes["episode"] == 1, episodes["duration_s"])
    return episodes["time_s"].fillna(steps.groupby(episodes["trial"]).cumsum(skipna=False).round(6))
