"""Columns that follow from the recorded ones: outcomes, times and areas, for all trials at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from attention_mnist.analysis.checks import rule_of
from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.factors import Factor, conditions_of
from attention_mnist.analysis.measures.counts import area_revealed, picture_area_revealed
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.task import Rules, exclusion, judge
from attention_mnist.core.task.outcomes import outcomes


def derive(
    trials: pd.DataFrame,
    episodes: pd.DataFrame,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
    factors: Sequence[Factor],
    *,
    timed: bool,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    def rule(name: str) -> np.ndarray:
        return rule_of(trials, numbered_rules, name)

    trials = trials.assign(condition=conditions_of(trials, factors))
    position = np.searchsorted(trials["trial"].to_numpy(), episodes["trial"].to_numpy())
    episode = episodes["episode"].to_numpy()
    shared = ["participant", "kind", "set", "stimulus", "label", "condition", *(f.name for f in factors)]
    episodes = episodes.assign(**{name: trials[name].array.take(position) for name in shared})
    set_size, hit, exact, score = _judge_choices(
        episodes, trials["protocol"].to_numpy()[position], numbered_rules
    )
    area = _areas(trials, episodes, position, sets, numbered_rules)
    made, complete = set_size > 0, (trials["status"] == "complete").to_numpy()
    found = outcomes(
        position[made],
        hit[made],
        exact[made],
        score[made],
        complete=complete,
        most_episodes=rule("most_clicks"),
    )
    clicks, has_answer = np.bincount(position, minlength=len(trials)), rule("has_right_answer").astype(bool)
    before = episode <= found.samples_to_recognise[position]
    area_seen = np.zeros(len(trials))
    np.maximum.at(area_seen, position[before], area[before])
    area_seen[(trials["kind"] == "model").to_numpy() & ~complete] = 1  # a failure must not pass for thrift
    seconds = np.bincount(position, np.where(before & (episode > 1), episodes["duration_s"], 0), len(trials))
    last_exact = np.bincount(position[exact & (episode == found.episodes[position])], minlength=len(trials))
    passed = np.where(has_answer, found.right_at_end, complete & (clicks >= rule("least_clicks")))
    reason = _exclusions(trials, passed, has_answer)
    # A source that does not record commitments still shows those that cut a trial short.
    cut_short = complete & (clicks < rule("most_clicks")) & (rule("limit") == "clicks")
    trials = trials.assign(
        usable=reason.isna(),
        exclusion=reason,
        clicks=clicks,
        episodes_done=np.where(has_answer, found.episodes, clicks),
        score=found.score,
        correct=np.where(has_answer, complete & (last_exact > 0), np.nan),
        sure=trials["sure"] | (cut_short & (rule("ending") == "when_sure")),
        samples_to_recognise=np.where(has_answer, found.samples_to_recognise, np.nan),
        seconds_to_recognise=np.where(has_answer & timed, seconds, np.nan),
        area_seen=area_seen,
        retired=is_retired(trials, sets),
    )
    episodes = episodes.assign(
        usable=trials["usable"].to_numpy()[position],
        fixed=(episode == 1) & (rule("first_glimpse") == "fixed")[position],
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
        elif own.any():
            items = map(info.item, trials["stimulus"][own])
            sizes[own] = [(item.width_px, item.height_px) if item else (np.nan, np.nan) for item in items]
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
    labels = ["", *label.categories]
    judged, case = _once_each(
        lambda c, t, r: (len(choices[c]), *judge(numbered_rules[r], choices[c], labels[t])),
        classes.codes.to_numpy(int) + 1,
        label.codes.to_numpy(int) + 1,
        rules_number,
    )
    columns = np.reshape(judged, (-1, 4)).T
    return [each.astype(dtype)[case] for each, dtype in zip(columns, (int, bool, bool, float), strict=True)]


def _exclusions(trials: pd.DataFrame, right_at_end: np.ndarray, has_answer: np.ndarray) -> "pd.Series":
    status = trials["status"].cat
    reasons, case = _once_each(
        lambda s, r, p, e, a: exclusion(
            status.categories[s], right_at_end=r, provisional=p, excluded=e, has_right_answer=a
        ),
        status.codes,
        right_at_end,
        trials["provisional"],
        trials["excluded_reason"].notna(),
        has_answer,
    )
    return pd.Series(np.array(reasons, dtype=object)[case], index=trials.index, dtype=object)


def _once_each(function: Callable[..., Any], *columns: ArrayLike) -> tuple[list[Any], np.ndarray]:
    """Its answer for each distinct row of these columns of codes, and the place of every row's answer."""
    codes = [np.asarray(each, dtype=np.int64) for each in columns]
    shape = [each.max(initial=0) + 1 for each in codes]
    case, distinct = pd.factorize(np.ravel_multi_index(codes, shape))
    return [function(*row) for row in np.transpose(np.unravel_index(distinct, shape)).tolist()], case


def _areas(
    trials: pd.DataFrame,
    episodes: pd.DataFrame,
    position: np.ndarray,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
) -> np.ndarray:
    area = np.zeros(len(episodes))
    for name, info in sets.items():
        for number, rules in numbered_rules.items():
            own = ((trials["set"] == name) & (trials["protocol"] == number)).to_numpy()[position]
            if not own.any():
                continue
            trial = position[own]
            episode, row, col = (episodes[column].to_numpy()[own] for column in ("episode", "row", "col"))
            if info.is_picture:
                rows, cols = (trials[side].to_numpy(np.int64)[trial] for side in ("height_px", "width_px"))
                area[own] = picture_area_revealed(episode, row, col, rules, rows=rows, cols=cols)
            else:
                area[own] = area_revealed(trial, episode, row, col, rules, rows=info.rows, cols=info.cols)
    return area
