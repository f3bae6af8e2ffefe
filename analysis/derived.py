"""Columns that follow from the recorded ones: the paper's definitions, for all trials at once."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.measures.counts import area_revealed, samples_to_recognise
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.task import Rules, episode_score


def derive(
    trials: pd.DataFrame,
    episodes: pd.DataFrame,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    position = np.searchsorted(trials["trial"].to_numpy(), episodes["trial"].to_numpy())
    episode = episodes["episode"].to_numpy()
    protocol = trials["protocol"].to_numpy()[position]
    shared = {
        name: trials[name].array.take(position)
        for name in ("participant", "kind", "set", "stimulus", "label")
    }
    episodes = episodes.assign(**shared)
    set_size, hit, score = _judge_choices(episodes, protocol, numbered_rules)
    exact = hit & (set_size == 1)
    area = _areas(episodes, position, protocol, sets, numbered_rules)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(position, values, len(trials))

    planned: np.ndarray = (
        trials["protocol"]
        .map({key: rules.episodes for key, rules in numbered_rules.items()})
        .to_numpy(np.int64)
    )
    samples = samples_to_recognise(position, episode, exact, planned)
    before = episode <= samples[position]
    area_seen = np.zeros(len(trials))
    np.maximum.at(area_seen, position[before], area[before])
    seconds = total(np.where(before & (episode > 1), episodes["duration_s"], 0))
    exclusion = _exclusion(trials, recognised=total(hit & (episode == planned[position])) > 0)
    fixing = [key for key, rules in numbered_rules.items() if rules.first_glimpse == "fixed"]
    trials = trials.assign(
        usable=exclusion.isna(),
        exclusion=exclusion,
        episodes_done=total(set_size > 0),
        score=total(score),
        samples_to_recognise=samples,
        seconds_to_recognise=seconds if episodes["duration_s"].notna().any() else np.nan,
        area_seen=area_seen,
        retired=is_retired(trials, sets),
    )
    episodes = episodes.assign(
        usable=trials["usable"].to_numpy()[position],
        fixed=(episode == 1) & np.isin(protocol, fixing),
        set_size=set_size,
        hit=hit,
        exact=exact,
        after_recognition=~before,
        area_revealed=area,
    )
    return trials, episodes


def is_retired(table: pd.DataFrame, sets: Mapping[str, SetInfo]) -> np.ndarray:
    """For each row of a table with a set and a stimulus."""
    retired = np.zeros(len(table), dtype=np.bool_)
    for name, info in sets.items():
        retired |= ((table["set"] == name) & table["stimulus"].isin(info.retired)).to_numpy()
    return retired


def _judge_choices(
    episodes: pd.DataFrame, protocol: np.ndarray, numbered_rules: Mapping[int, Rules]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Set size, hit and score. Each distinct choice, label and protocol is judged once."""
    choices: list[list[str]] = [
        [],
        *(text.split(CLASS_SEPARATOR) for text in episodes["classes"].cat.categories),
    ]
    labels = list(episodes["label"].cat.categories)
    shape = (len(choices), len(labels) + 1, max(numbered_rules, default=0) + 1)
    codes = (
        episodes["classes"].cat.codes.to_numpy(int) + 1,
        episodes["label"].cat.codes.to_numpy(int),
        protocol,
    )
    case, distinct = pd.factorize(np.ravel_multi_index(codes, shape))
    judged = [
        (len(choices[c]), labels[t] in choices[c], episode_score(numbered_rules[p], choices[c], labels[t]))
        for c, t, p in np.transpose(np.unravel_index(distinct, shape)).tolist()
    ]
    size, hit, score = np.array(judged, dtype=np.float64).reshape(-1, 3).T
    return size.astype(np.int64)[case], hit.astype(np.bool_)[case], score[case]


def _areas(
    episodes: pd.DataFrame,
    position: np.ndarray,
    protocol: np.ndarray,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
) -> np.ndarray:
    area = np.zeros(len(episodes))
    episode, row, col = (episodes[name].to_numpy() for name in ("episode", "row", "col"))
    for name, info in sets.items():
        in_set = (episodes["set"] == name).to_numpy()
        for key, rules in numbered_rules.items():
            if (own := in_set & (protocol == key)).any():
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


def _exclusion(trials: pd.DataFrame, recognised: np.ndarray) -> "pd.Series":
    reason = trials["status"].to_numpy(dtype=object, copy=True)
    complete = reason == "complete"
    reason[complete] = np.where(recognised[complete], np.array(None), "wrong_last_choice")
    reason[trials["provisional"].to_numpy()] = "session_provisional"
    reason[trials["excluded_reason"].notna().to_numpy()] = "session_excluded"
    return pd.Series(reason, index=trials.index, dtype=object)
