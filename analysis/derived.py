"""Columns that follow from the recorded ones: outcomes, times and areas, for all trials at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from attention_mnist.analysis.checks import most_episodes
from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.factors import Factor, conditions_of
from attention_mnist.analysis.measures.counts import area_revealed
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.task import Rules, exclusion, judge
from attention_mnist.core.task.outcomes import outcomes


def derive(
    trials: pd.DataFrame,
    episodes: pd.DataFrame,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
    factors: Sequence[Factor],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    trials = trials.assign(condition=conditions_of(trials, factors))
    position = np.searchsorted(trials["trial"].to_numpy(), episodes["trial"].to_numpy())
    episode = episodes["episode"].to_numpy()
    rules_number = trials["protocol"].to_numpy()[position]
    shared = {
        name: trials[name].array.take(position)
        for name in (
            "participant",
            "kind",
            "set",
            "stimulus",
            "label",
            "condition",
            *(f.name for f in factors),
        )
    }
    episodes = episodes.assign(**shared)
    set_size, hit, exact, score = _judge_choices(episodes, rules_number, numbered_rules)
    area = _areas(episodes, position, rules_number, sets, numbered_rules)
    made = set_size > 0
    complete = (trials["status"] == "complete").to_numpy()
    found = outcomes(
        position[made],
        hit[made],
        exact[made],
        score[made],
        complete=complete,
        most_episodes=most_episodes(trials, numbered_rules),
    )
    samples = found.samples_to_recognise
    before = episode <= samples[position]
    area_seen = np.zeros(len(trials))
    np.maximum.at(area_seen, position[before], area[before])
    seconds = np.bincount(position, np.where(before & (episode > 1), episodes["duration_s"], 0), len(trials))
    reason = _exclusions(trials, found.right_at_end)
    fixing = [key for key, rules in numbered_rules.items() if rules.first_glimpse == "fixed"]
    last_exact = position[exact & (episode == found.episodes[position])]
    trials = trials.assign(
        clicks=np.bincount(position, minlength=len(trials)),
        correct=complete & (np.bincount(last_exact, minlength=len(trials)) > 0),
        usable=reason.isna(),
        exclusion=reason,
        episodes_done=found.episodes,
        score=found.score,
        samples_to_recognise=samples,
        seconds_to_recognise=seconds if episodes["duration_s"].notna().any() else np.nan,
        area_seen=area_seen,
        retired=is_retired(trials, sets),
    )
    episodes = episodes.assign(
        usable=trials["usable"].to_numpy()[position],
        fixed=(episode == 1) & np.isin(rules_number, fixing),
        set_size=set_size,
        hit=hit,
        exact=exact,
        after_recognition=~before,
        area_revealed=area,
    )
    return trials, episodes


def with_sizes(trials: pd.DataFrame, sets: Mapping[str, SetInfo]) -> pd.DataFrame:
    """Fills in the width and height where a source has left them to the set."""
    sizes = trials[["width_px", "height_px"]].to_numpy(dtype=float, na_value=np.nan, copy=True)
    for name, info in sets.items():
        own = (trials["set"] == name).to_numpy() & np.isnan(sizes).any(axis=1)
        if not info.is_picture:
            sizes[own] = info.cols * info.cell_px, info.rows * info.cell_px
    return trials.assign(width_px=sizes[:, 0], height_px=sizes[:, 1])


def is_retired(table: pd.DataFrame, sets: Mapping[str, SetInfo]) -> np.ndarray:
    """For each row of a table with a set and a stimulus."""
    retired = np.zeros(len(table), dtype=np.bool_)
    for name, info in sets.items():
        retired |= ((table["set"] == name) & table["stimulus"].isin(info.retired)).to_numpy()
    return retired


def _judge_choices(
    episodes: pd.DataFrame, rules_number: np.ndarray, numbered_rules: Mapping[int, Rules]
) -> list[np.ndarray]:
    """Set size, hit, exact and score."""
    classes, label = episodes["classes"].cat, episodes["label"].cat
    choices: list[list[str]] = [[], *(text.split(CLASS_SEPARATOR) for text in classes.categories)]
    labels = list(label.categories)
    judged, case = _once_each(
        lambda c, t, r: (len(choices[c]), *judge(numbered_rules[r], choices[c], labels[t])),
        classes.codes.to_numpy(int) + 1,
        label.codes,
        rules_number,
    )
    columns = np.reshape(judged, (-1, 4)).T
    return [each.astype(dtype)[case] for each, dtype in zip(columns, (int, bool, bool, float), strict=True)]


def _exclusions(trials: pd.DataFrame, right_at_end: np.ndarray) -> "pd.Series":
    status = trials["status"].cat
    reasons, case = _once_each(
        lambda s, r, p, e: exclusion(status.categories[s], right_at_end=r, provisional=p, excluded=e),
        status.codes,
        right_at_end,
        trials["provisional"],
        trials["excluded_reason"].notna(),
    )
    return pd.Series(np.array(reasons, dtype=object)[case], index=trials.index, dtype=object)


def _once_each(function: Callable[..., Any], *columns: ArrayLike) -> tuple[list[Any], np.ndarray]:
    """Its answer for each distinct row of these columns of codes, and the place of every row's answer."""
    codes = [np.asarray(each, dtype=np.int64) for each in columns]
    shape = [each.max(initial=0) + 1 for each in codes]
    case, distinct = pd.factorize(np.ravel_multi_index(codes, shape))
    return [function(*row) for row in np.transpose(np.unravel_index(distinct, shape)).tolist()], case


def _areas(
    episodes: pd.DataFrame,
    position: np.ndarray,
    rules_number: np.ndarray,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
) -> np.ndarray:
    area = np.zeros(len(episodes))
    episode, row, col = (episodes[name].to_numpy() for name in ("episode", "row", "col"))
    for name, info in sets.items():
        in_set = (episodes["set"] == name).to_numpy()
        for key, rules in numbered_rules.items():
            if (own := in_set & (rules_number == key)).any():
                area[own] = area_revealed(
                    position[own],
                    episode[own],
                    row[own],
                    col[own],
                    rules.patch_cells,
                    rows=info.rows,
                    cols=info.cols,
                )
    return area
