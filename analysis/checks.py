"""What must hold of any source's tables. Each error names the first record that breaks it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from attention_mnist.analysis.columns import CLASS_SEPARATOR
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.picture import MAX_SIDE_PX, OVERSIZED
from attention_mnist.core.task import Rules

STATUSES = ("complete", "timed_out", "interrupted", "abandoned", "running")


def check_levels(source: str, trials: pd.DataFrame, factors: Sequence[Factor]) -> None:
    for factor in factors:
        levels = trials[factor.name]
        for trial, level in trials.loc[
            levels.notna() & ~levels.isin(factor.levels), ["trial", factor.name]
        ].to_numpy():
            raise UserError(
                f"{source}: trial {trial} has {level!r} for {factor.name}, "
                f"whose levels are {', '.join(factor.levels)}."
            )


def check_tables(
    source: str,
    trials: pd.DataFrame,
    episodes: pd.DataFrame,
    sets: Mapping[str, SetInfo],
    numbered_rules: Mapping[int, Rules],
) -> None:
    def refuse(table: pd.DataFrame, wrong: ArrayLike, problem: Callable[[Any], str]) -> None:
        if len(found := np.flatnonzero(wrong)):
            record = table.iloc[int(found[0])]
            episode = f", episode {record['episode']}" if table is episodes else ""
            raise UserError(f"{source}: trial {record['trial']}{episode} {problem(record)}.")

    refuse(trials, trials["trial"].duplicated(), lambda _: "appears twice")
    refuse(trials, ~trials["set"].isin(list(sets)), lambda t: f"has the unknown set {t['set']!r}")
    refuse(trials, ~trials["protocol"].isin(list(numbered_rules)), lambda _: "has an unknown protocol")
    refuse(trials, ~trials["status"].isin(STATUSES), lambda t: f"has the unknown status {t['status']!r}")
    refuse(trials, trials["stimulus"].isna(), lambda _: "has no stimulus")
    refuse(episodes, ~episodes["trial"].isin(trials["trial"]), lambda _: "is not in the trials table")
    refuse(episodes, episodes["duration_s"] < 0, lambda e: f"has the negative duration {e['duration_s']}")

    position = np.searchsorted(trials["trial"].to_numpy(), episodes["trial"].to_numpy())
    due = np.arange(len(episodes)) - np.searchsorted(position, position) + 1
    refuse(episodes, episodes["episode"] < due, lambda _: "appears twice")
    refuse(episodes, episodes["episode"] > due, lambda _: "follows a missing episode")
    most = rule_of(trials, numbered_rules, "most_clicks")
    refuse(episodes, due > most[position], lambda _: "is beyond the episodes that its rules allow")
    has_answer = rule_of(trials, numbered_rules, "has_right_answer").astype(bool)
    chosen = episodes["classes"].notna().to_numpy()
    refuse(episodes, chosen & ~has_answer[position], lambda _: "has a choice, which its rules do not ask for")
    # A complete trial may be short, so only the source's own count, if it has one, shows a lost last episode.
    needs_one = has_answer & (rule_of(trials, numbered_rules, "limit") == "clicks")
    least = np.maximum(
        np.bincount(position, minlength=len(trials)), np.maximum(trials["episodes_done"], needs_one)
    )
    done = np.bincount(position, chosen | ~has_answer[position], len(trials))
    refuse(
        trials, (trials["status"] == "complete") & (done < least), lambda _: "lacks an episode or a choice"
    )
    rating = trials["confidence"].to_numpy(float, na_value=np.nan)
    off_scale = (rating < 1) | (rating > rule_of(trials, numbered_rules, "confidence_levels"))
    refuse(trials, off_scale, lambda t: f"has the confidence {t['confidence']}, which its rules do not allow")
    refuse(trials, trials[["width_px", "height_px"]].isna().any(axis=1), lambda _: "has no width or height")

    for name, info in sets.items():
        _check_set(refuse, trials, episodes, (trials["set"] == name).to_numpy(), position, info)


def rule_of(trials: pd.DataFrame, numbered_rules: Mapping[int, Rules], name: str) -> np.ndarray:
    """For each trial, the value of one of its rules."""
    values = np.array([getattr(rules, name) for rules in numbered_rules.values()])
    return np.asarray(values[pd.Index(list(numbered_rules)).get_indexer(pd.Index(trials["protocol"]))])


def _check_set(
    refuse: Callable[[pd.DataFrame, ArrayLike, Callable[[Any], str]], None],
    trials: pd.DataFrame,
    episodes: pd.DataFrame,
    in_set: np.ndarray,
    position: np.ndarray,
    info: SetInfo,
) -> None:
    refuse(
        trials,
        in_set & ~(trials["label"].isin(info.classes) if info.classes else trials["label"].isna()),
        lambda t: f"has the label {t['label']!r}, which is not a class of {info.name}",
    )
    too_large = (trials[["width_px", "height_px"]] > MAX_SIDE_PX).any(axis=1) & info.is_picture
    refuse(trials, in_set & too_large, lambda _: f"has a picture of {OVERSIZED}")
    known = frozenset(info.classes)
    unknown = [
        text
        for text in episodes["classes"].cat.categories
        if not known.issuperset(text.split(CLASS_SEPARATOR))
    ]
    refuse(
        episodes,
        in_set[position] & episodes["classes"].isin(unknown),
        lambda e: f"has the choice {e['classes']!r}, which names a class that {info.name} does not have",
    )
    rows, cols = (
        (trials[side].to_numpy(np.int64) // info.cell_px)[position] for side in ("height_px", "width_px")
    )
    on_board = episodes["row"].between(0, rows - 1) & episodes["col"].between(0, cols - 1)
    refuse(
        episodes,
        in_set[position] & ~on_board,
        lambda e: f"has row {e['row']}, column {e['col']}, off {rows[e.name]} rows of {cols[e.name]} cells",
    )
