"""What trials came to, defined once for the server, the dashboard, exports and models.

A trial is *right at the end* if it is complete and its last choice includes the true class. It is *usable*
if, besides, its session counts. It is *recognised* at the episode from which every choice is exact.
Where no classes are asked for, having enough clicks takes the place of being right.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.task.rules import Rules, episode_score
from attention_mnist.core.task.steps import Progress


class Verdict(NamedTuple):
    """On one choice."""

    hit: bool  # it includes the true class
    exact: bool  # and no other
    score: float


class Outcomes(NamedTuple):
    """With an entry for each trial."""

    episodes: NDArray[np.int64]  # those that have their choice
    score: NDArray[np.float64]
    right_at_end: NDArray[np.bool_]
    samples_to_recognise: NDArray[np.int64]


class TrialOutcome(NamedTuple):
    episodes: int
    score: float
    right_at_end: bool
    samples_to_recognise: int


def judge(rules: Rules, choice: Collection[str], label: str) -> Verdict:
    return Verdict(label in choice, label in choice and len(choice) == 1, episode_score(rules, choice, label))


def outcomes(
    trial: NDArray[np.int64],
    hit: NDArray[np.bool_],
    exact: NDArray[np.bool_],
    score: NDArray[np.float64],
    *,
    complete: NDArray[np.bool_],
    most_episodes: NDArray[np.int64],
) -> Outcomes:
    """The first four have an entry for each choice, sorted by trial and then by episode.

    `trial` indexes the last two, which have an entry for each trial. A complete trial may have fewer
    episodes than `most_episodes`, which are the samples of any that is never recognised or not complete.
    The episodes that it was spared score as its last choice.
    """
    episodes = np.bincount(trial, minlength=len(complete))
    ends = np.cumsum(episodes)
    last_wrong = np.zeros(len(complete), dtype=np.int64)
    wrong = np.flatnonzero(~exact)
    np.maximum.at(last_wrong, trial[wrong], wrong + 1 - (ends - episodes)[trial[wrong]])
    right_at_end = complete & (episodes > 0)
    last = ends[right_at_end] - 1
    total = np.bincount(trial, score, len(complete)).astype(float)
    total[right_at_end] += (most_episodes - episodes)[right_at_end] * score[last]
    right_at_end[right_at_end] = hit[last]
    samples = np.where(complete & (last_wrong < episodes), last_wrong + 1, most_episodes)
    return Outcomes(episodes, total, right_at_end, samples)


def outcome_of(
    rules: Rules, choices: Sequence[Collection[str]], label: str, *, complete: bool
) -> TrialOutcome:
    """`outcomes` for one trial."""
    hit, exact, score = (
        np.array([judge(rules, each, label) for each in choices], dtype=float).reshape(-1, 3).T
    )
    found = outcomes(
        np.zeros(len(choices), dtype=np.int64),
        hit > 0,
        exact > 0,
        score,
        complete=np.array([complete]),
        most_episodes=np.array([rules.episodes]),
    )
    return TrialOutcome._make(each.item() for each in found)


def result_of(rules: Rules, progress: Progress, label: str, *, complete: bool) -> TrialOutcome:
    """`outcome_of` under any response."""
    if rules.has_right_answer:
        return outcome_of(rules, progress.choices, label, complete=complete)
    clicks = len(progress.clicks)
    return TrialOutcome(clicks, 0.0, complete and clicks >= rules.least_clicks, clicks)


def trial_score(rules: Rules, choices: Sequence[Collection[str]], label: str) -> float:
    return outcome_of(rules, choices, label, complete=False).score


def exclusion(
    status: str,
    *,
    right_at_end: bool,
    provisional: bool = False,
    excluded: bool = False,
    has_right_answer: bool = True,
) -> str | None:
    """Why a trial is not usable, or None if it is. Without the session's part, this is the paper's filter."""
    if excluded or provisional:
        return "session_excluded" if excluded else "session_provisional"
    if status != "complete":
        return status
    if right_at_end:
        return None
    return "wrong_last_choice" if has_right_answer else "too_few_clicks"
