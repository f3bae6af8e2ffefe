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
    most = most_episodes(trials, numbered_rules)
    refuse(episodes, due > most[position], lambda _: "is beyond the episodes that its rules allow")
    # A complete trial may be short, so only the source's own count, if it has one, shows a lost last episode.
    least = np.maximum(np.bincount(position, minlength=len(trials)), trials["episodes_done"].clip(lower=1))
    done = np.bincount(position, episodes["classes"].notna(), len(trials))
    refuse(
        trials, (trials["status"] == "complete") & (done < least), lambda _: "lacks an episode or a choice"
    )

    for name, info in sets.items():
        _check_set(refuse, trials, episodes, (trials["set"] == name).to_numpy(), position, info)


def most_episodes(trials: pd.DataFrame, numbered_rules: Mapping[int, Rules]) -> np.ndarray:
    """For each trial, the episodes that its rules allow."""
    allowed = {number: rules.episodes for number, rules in numbered_rules.items()}
    return np.asarray(trials["protocol"].map(allowed), dtype=np.int64)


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
    rows, cols = (trials[side].to_numpy()[position] // info.cell_px for side in ("height_px", "width_px"))
    on_board = episodes["row"].between(0, rows - 1) & episodes["col"].between(0, cols - 1)
    refuse(
        episodes,
        in_set[position] & ~on_board,
        lambda e: (
            f"has row {e['row']}, column {e['col']}, off {rows[e.name]:.0f} rows of {cols[e.name]:.0f} cells"
        ),
    )
