"""Puts an observer through a set's images, and keeps its trials as a Dataset."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, starmap, zip_longest
from typing import NamedTuple

import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.models.referee import Referee
from attention_mnist.analysis.models.registry import Model, Prepared
from attention_mnist.analysis.models.training import Training
from attention_mnist.analysis.sets import gather
from attention_mnist.analysis.sources.played import from_progress
from attention_mnist.core.runs import Failed, Outcome, Run, Runner, commonest
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.task import (
    Cell,
    Observer,
    Progress,
    Rules,
    Size,
    play,
)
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
    if imitation := prepared.imitation:
        if glimpses:
            return Played(imitation.play(stimulus_set, items, glimpses, doing), [])
        return Played(imitation.play_as_people(stimulus_set, items), [])
    rules, keys, seen = training.rules, [], Counter[str]()
    # A set lists its stimuli class by class, an order that an observer could learn.
    trials = sorted(zip(items, glimpses or [()] * len(items), strict=True), key=lambda each: each[0].digest)
    for item, cells in trials:
        seen[key := f"{item.digest} {[(int(row), int(col)) for row, col in cells]}"] += 1
        keys.append(f"{key} {seen[key]}")
    runner = Runner(model.name, model.own, prepared.make, run, (_setting(model, training), doing))
    idle_clicks = 0 if model.talks else 1 if model.is_built_in else rules.episodes

    def one(observer: Observer, at: int) -> Outcome:
        (item, cells), board = trials[at], training.board
        if board.is_picture:  # it may be of an older version of the set
            board = replace(board, size=Size(rows=item.height_px, cols=item.width_px))
        referee = Referee(observer, runner.ask, cells, idle_clicks=idle_clicks)
        try:
            progress, failure = play(referee, rules, board, item.image), None
        except Failed as error:
            progress, failure = referee.progress, error
        # A model that got this far can play, however often it slips.
        is_slip = failure and not failure.raised and progress.episodes_done(rules) > 1
        runner.count(None if is_slip else failure)
        return Outcome([progress.clicks, progress.choices, progress.stopped], [failure] if failure else [])

    with training.progress(f"{model.name} is {doing}") as report:
        outcomes = runner.all(keys, one, report)
    played = [
        (item, Progress(tuple(starmap(Cell, clicks)), tuple(map(tuple, choices)), stopped))
        for (item, _), ((clicks, choices, stopped), _) in zip(trials, outcomes, strict=True)
    ]
    failures = [str(failure) for each in outcomes for failure in each.failures]
    return Played(from_progress(model.name, stimulus_set, rules, played), failures)


def _setting(model: Model, training: Training) -> object:
    board, rules = training.board, training.rules
    means = hashlib.sha256(board.class_means.tobytes()).hexdigest()
    # What a model may learn from depends on the images that are kept out.
    learns = model.own is not None and hasattr(model.own.example, "learn")
    kept_out = {item.digest for item in (*training.stimulus_set.items, *training.evaluated) if learns}
    texts = sorted(training.texts.items()) if model.talks else []
    return rules, board.name, board.classes, board.cell_px, means, sorted(kept_out), texts


def failure_notes(model: Model, failures: Sequence[str], trials: int) -> list[str]:
    if not failures:
        return []
    return [
        f"{model.name} failed {len(failures):,} of {counted(trials, 'trial')}, which count as never "
        f"recognised, with the whole image seen. Most often: {commonest(failures)}"
    ]


def limits_of(model: Model, prepared: Prepared, rules: Rules) -> list[str]:
    """Where an observer's trials differ from a person's under the same rules."""
    may_commit = rules.ending == "when_sure"
    can_commit = (
        may_commit and rules.has_right_answer and (model.is_built_in or hasattr(prepared.make(), "is_sure"))
    )
    limits = {
        f"has no clock, and gets {rules.episodes} clicks in place of {rules.viewing_s:g} s": rules.limit
        == "time",
        "never ends a trial early, which takes is_sure() and a choice of classes": may_commit
        and not can_commit,
        "gives no description": rules.response == "description",
        "gives no rating of confidence": rules.confidence_levels > 0,
        "makes no use of the blurred background": model.is_built_in and rules.background == "blur",
        "remembers every glimpse that vanishes": model.is_built_in and rules.glimpses == "vanish",
        "gets one picture a call, so it forgets glimpses that vanish": model.talks
        and rules.glimpses == "vanish",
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
        notes=[note for each in conditions for note in each.notes],
        credits=[credit for each in conditions for credit in each.credits],
        factors=list(levels.values()),
    )
