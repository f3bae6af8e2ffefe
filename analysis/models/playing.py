"""Puts an observer through a set's images, and keeps its trials as a Dataset."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from typing import NamedTuple

import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.models.registry import Model, Prepared
from attention_mnist.analysis.models.training import Training
from attention_mnist.analysis.sets import gather
from attention_mnist.analysis.sources.played import from_progress
from attention_mnist.core.errors import UserError
from attention_mnist.core.runs import Run
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.task import Cell, Observer, RuleError, Rules, Size, View, play
from attention_mnist.core.wording import counted


class Played(NamedTuple):
    trials: Dataset  # a failed trial is among them, as an abandoned one
    failures: list[str]  # the cause of each


def first_items(items: Sequence[Item], limit: int | None) -> list[Item]:
    """The classes take turns, and a higher limit only adds to a lower one's stimuli."""
    by_class = groupby(sorted(items, key=lambda item: (item.label, item.digest)), lambda item: item.label)
    turns = zip_longest(*(list(members) for _, members in by_class))
    return [item for turn in turns for item in turn if item][:limit]


def play_all(
    model: Model,
    prepared: Prepared,
    training: Training,
    stimulus_set: StimulusSet,
    items: Sequence[Item],
    run: Run,
    *,
    glimpses: Sequence[Sequence[Cell]] | None = None,
    doing: str = "playing",
) -> Played:
    """One trial for each of `items`, which may repeat. `glimpses` gives each trial's clicks beforehand."""
    observer, played = prepared.make(), []
    with training.progress(f"{model.name} is {doing}") as report:
        # A set lists its stimuli class by class, an order that an observer could learn.
        for at, item in sorted(enumerate(items), key=lambda each: each[1].digest):
            board = training.board
            if board.is_picture:  # it may be of an older version of the set
                board = replace(board, size=Size(rows=item.height_px, cols=item.width_px))
            checked = _Checked(observer, glimpses[at] if glimpses else ())
            try:
                played.append((item, play(checked, training.rules, board, item.image)))
            except RuleError as error:
                raise UserError(f"{model.name} broke a rule of the task: {error}") from error
            report(len(played), len(items))
    return Played(from_progress(model.name, stimulus_set, training.rules, played), [])


def failure_notes(model: Model, failures: Sequence[str], trials: int) -> list[str]:
    if not failures:
        return []
    return [
        f"{model.name} failed {len(failures):,} of {counted(trials, 'trial')}, which count as never "
        f"recognised. Most often: {Counter(failures).most_common(1)[0][0]}"
    ]


def limits_of(model: Model, prepared: Prepared, rules: Rules) -> list[str]:
    """Where an observer's trials differ from a person's under the same rules."""
    can_commit = hasattr(prepared.make(), "is_sure") and rules.has_right_answer
    limits = {
        f"has no clock, and gets {rules.episodes} clicks in place of {rules.viewing_s:g} s": rules.limit
        == "time",
        "never ends a trial early, which takes is_sure() and a choice of classes": rules.ending == "when_sure"
        and not can_commit,
        "gives no description": rules.response == "description",
        "gives no rating of confidence": rules.confidence_levels > 0,
        "makes no use of the blurred background": model.is_built_in and rules.background == "blur",
        "remembers every glimpse that vanishes": model.is_built_in and rules.glimpses == "vanish",
    }
    return [f"{model.name} {limit}." for limit, applies in limits.items() if applies]


def with_condition(played: Dataset, levels: Mapping[str, str], factors: Sequence[Factor]) -> Dataset:
    """The trials of one set under one version of the rules, as those of a condition."""
    if not levels:
        return played
    trials = played.trials.assign(**{each.name: levels.get(each.name) for each in factors})
    return joined([replace(played, trials=trials, factors=tuple(factors))])


def joined(conditions: Sequence[Dataset]) -> Dataset:
    """One observer's trials in several conditions, each of one set under one version of the rules."""
    sets = gather(dict.fromkeys(version for each in conditions for version in each.set.versions.values()))
    set_of = {version: info.name for info in sets.values() for version in info.versions}
    numbers = {
        rules: number for number, rules in enumerate(dict.fromkeys(each.rules for each in conditions), 1)
    }
    levels: dict[str, Factor] = {}
    trials, episodes, before = [], [], 0
    for each in conditions:
        for factor in each.factors:
            earlier = levels.get(factor.name, factor).levels
            levels[factor.name] = factor._replace(levels=tuple(dict.fromkeys(earlier + factor.levels)))
        in_set = each.trials["set_version"].map(set_of)
        trials.append(
            each.trials.assign(trial=each.trials["trial"] + before, protocol=numbers[each.rules], set=in_set)
        )
        episodes.append(each.episodes.assign(trial=each.episodes["trial"] + before))
        before += len(each.trials)
    return Dataset.build(
        conditions[0].name,
        "model",
        trials=pd.concat(trials),
        episodes=pd.concat(episodes),
        sets=sets,
        numbered_rules={number: rules for rules, number in numbers.items()},
        credits=[credit for each in conditions for credit in each.credits],
        factors=list(levels.values()),
    )


class _Checked:
    """Turns an answer of the wrong type into a broken rule. Errors inside the model keep their traceback."""

    def __init__(self, observer: Observer, glimpses: Sequence[Cell]) -> None:
        self._observer, self._glimpses = observer, glimpses

    def click(self, view: View) -> tuple[int, int]:
        if len(view.clicks) < len(self._glimpses):
            return self._glimpses[len(view.clicks)]
        answer = self._observer.click(view)
        try:
            row, col = map(int, answer)
        except (TypeError, ValueError, OverflowError) as error:
            raise RuleError(f"click() must return a row and a column, not {answer!r:.60}.") from error
        return row, col

    def choose(self, view: View) -> list[str]:
        answer = self._observer.choose(view)
        names = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
        if not all(isinstance(name, str) for name in names):
            raise RuleError(f"choose() must return names from view.board.classes, not {answer!r:.60}.")
        return list(map(str, names))

    def is_sure(self, view: View) -> bool:
        return hasattr(self._observer, "is_sure") and bool(self._observer.is_sure(view))
