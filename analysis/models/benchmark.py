"""What a model is judged on: stimuli, rules and, if the source has them, people's trials."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.headline import counts, lacks_failures
from attention_mnist.analysis.models.partitions import balanced_sample
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.training import Training
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.analysis.sources.published import data_root_for
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.stimuli.datasets import CLASSES
from attention_mnist.core.stimuli.idx import read_or_download
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Item, Provenance, StimulusSet
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted

Source = str | Path | Dataset | StimulusSet

PUBLISHED_RULES = Rules(first_glimpse="fixed")


@dataclass(frozen=True, eq=False)
class Benchmark:
    name: str
    training: Training  # its `evaluated` are the stimuli that an observer plays
    people: Dataset | None = None  # complete trials of one set under the same rules, right or wrong
    levels: Mapping[str, str] = field(default_factory=dict)  # by factor
    factors: tuple[Factor, ...] = ()
    left_out: int = 0  # people's further trials: unfinished, or of sessions that do not count

    @property
    def condition(self) -> str:
        return "|".join(f"{factor}={level}" for factor, level in self.levels.items())

    def trials(self) -> list[PersonsTrial]:
        if self.people is None:
            raise UserError(
                f"{self.name} has no trials to predict. Give a study, export or published file that has."
            )
        board, rules = self.training.board, self.training.rules
        items = {item.name: item for item in self.training.evaluated}
        who = [each if isinstance(each, str) else None for each in self.people.trials["participant"]]
        steps = zip(self.people.trials["stimulus"], self.people.progress(), who, strict=True)
        return [PersonsTrial(board, rules, items[name], done, person) for name, done, person in steps]

    def narrowed_to(self, items: Sequence[Item]) -> "Benchmark":
        people = self.people
        if people:
            people = people.select(people.trials["stimulus"].isin([item.name for item in items]))
        people = people if people and len(people.trials) else None
        return replace(self, training=replace(self.training, evaluated=tuple(items)), people=people)

    def caveats(self, *, failures_count: bool = True) -> Iterator[str]:
        """Whatever makes people's figures less than comparable with an observer's."""
        played, offered = len(self.training.evaluated), len(self.training.stimulus_set.stimuli)
        if played < offered:
            yield f"Only {played:,} of the set's {offered:,} stimuli were played."
        if not (people := self.people):
            return
        if failures_count and lacks_failures(people):
            yield (
                f"{people.name} holds only trials that ended right, which flatters people. "
                "An observer's failures count."
            )
        if self.left_out:
            yield (
                f"The figures of {people.name} leave out {counted(self.left_out, 'trial')}: "
                "unfinished, or of sessions that do not count."
            )
        if (seen := people.trials["stimulus"].nunique()) < played:
            yield (
                f"{people.name} has complete trials of only {seen:,} of these {played:,} stimuli, "
                "so compare it, and the figures with people's glimpses, with the observer's matched figures."
            )

    def held_out(self, per_class: int) -> StimulusSet:
        """A random sample of test images that no built-in model was trained or tried out on."""
        images = self.training.part("held-out")
        items = balanced_sample(images.take(images.is_test), per_class)
        known = self.training.stimulus_set
        provenance = Provenance(
            known.provenance.source, "A random held-out sample.", 0, known.provenance.credit
        )
        return StimulusSet(known.board, tuple(items), provenance)


def benchmark_of(source: Source, **choices: Any) -> Benchmark:
    """The one benchmark that `benchmarks_of` gives."""
    first, *others = benchmarks_of(source, **choices)
    if others:
        names = ", ".join(dict.fromkeys(each.condition or "no factors" for each in (first, *others)))
        raise UserError(
            f"This experiment has several conditions or sets ({names}). "
            "Choose one with condition, set_name and protocol, or call evaluate_conditions."
        )
    return first


def benchmarks_of(
    source: Source,
    *,
    set_name: str | None = None,
    protocol: int | None = None,
    condition: str | None = None,
    kind: str | None = None,
    data: str | Path | None = None,
    as_planned: bool = False,
) -> list[Benchmark]:
    """Of an experiment, one for each condition and set. `condition` may name only some of the levels.

    `as_planned` gives a study's present rules and all its stimuli, whatever trials it has.
    """
    if isinstance(source, str) and source.lower() in CLASSES and not Path(source).exists():
        name = source.lower()
        source = (
            StimulusSet.load(SHIPPED_DIGITS)
            if name == "mnist"
            else build_standard_set(name, data, read=read_or_download)
        )
    if isinstance(source, StimulusSet):
        if source.board.is_picture:
            raise UserError(
                f"The pictures of {source.name} have no standard rules. Give the study that holds them."
            )
        found = [Benchmark(source.name, Training(source, PUBLISHED_RULES, tuple(source.stimuli), data))]
    elif isinstance(source, Dataset):
        found = _played(source, set_name, protocol, data, whole_set=False)  # the caller may have selected
    else:
        path = Path(source).expanduser()
        data = data_root_for(path, data)
        planned, texts, has_trials = (
            _planned(path, data) if (path / "study.toml").is_file() else ([], {}, True)
        )
        found = []
        if has_trials and not (as_planned and planned):
            found = _played(load(path, kind=kind, data=data, flags=False), set_name, protocol, data)
        worded = {each.condition: each.training.texts for each in planned}
        found = [
            replace(each, training=replace(each.training, texts=worded.get(each.condition, texts)))
            for each in found
        ]
        if planned and (not found or (protocol is None and any(each.condition for each in found))):
            found = _with_unplayed(path.resolve().name, found, planned, set_name)
    if not found:
        name = source.name if isinstance(source, Dataset) else str(source)
        raise UserError(f"{name} has no usable trial yet. An observer can also play a set, such as mnist.")
    return _in_condition(found, condition)


def _planned(folder: Path, data: Path) -> tuple[list[Benchmark], Mapping[str, str], bool]:
    """A study's stimuli and rules, to be tried before anyone is paid; its wording; whether it has trials."""
    from attention_mnist.core.store.counts import trials_by_kind
    from attention_mnist.core.study import Study

    with Study.open(folder) as study, study.database.read() as tx:
        name, design, has_trials = folder.resolve().name, study.terms.design, bool(trials_by_kind(tx))
        if study.settings.exam:
            raise UserError(
                f"{name} is an exam, which has no clicks. Put a system through it with `turing run`."
            )
        texts = study.settings.text
        if design is None:
            trainings = (
                Training(each, study.settings.task, tuple(each.stimuli), data, texts=texts)
                for each in study.sets
            )
            return [Benchmark(name, each) for each in trainings], texts, has_trials
        return (
            [
                Benchmark(
                    ", ".join([name, *[each.name] * (len(study.sets) > 1), condition.name]),
                    Training(
                        each,
                        Rules.from_json(condition.rules),
                        tuple(each.stimuli),
                        data,
                        texts={**texts, **condition.text},
                    ),
                    levels=condition.levels,
                    factors=tuple(
                        Factor(factor.name, factor.vary, factor.levels) for factor in design.factors
                    ),
                )
                for condition in design.conditions
                for each in study.sets
                if condition.shows(each.name)
            ],
            texts,
            has_trials,
        )


def _with_unplayed(
    source: str, played: list[Benchmark], planned: list[Benchmark], set_name: str | None
) -> list[Benchmark]:
    sets = {each.training.board.name for each in (*played, *planned)}
    if set_name is not None and set_name not in sets:
        raise UserError(f"{source} has no set {set_name!r}. {suggestion(set_name, sets)}")
    if not (set_name or played or planned[0].condition):
        _require_one_set(source, sets)
    done = {(each.condition, each.training.board.name) for each in played}
    return played + [
        each
        for each in planned
        if (each.condition or not played)
        and (each.condition, name := each.training.board.name) not in done
        and set_name in (None, name)
    ]


def _played(
    source: Dataset,
    set_name: str | None,
    number: int | None,
    data: str | Path | None,
    *,
    whole_set: bool = True,
) -> list[Benchmark]:
    """How people fared decides nothing: leaving out wrong answers, or their stimuli, would flatter."""
    source = source if set_name is None else source.only(set_name)
    trials = source.trials
    is_complete = counts(trials) & (trials["status"] == "complete")
    if not is_complete.any():
        return []
    complete, others = source.select(is_complete), trials[~is_complete]
    parts = [part for part in complete.parts() if number is None or number in part.numbered_rules]
    if not source.factors:
        _require_one_set(source.name, set(complete.trials["set"]))
    if not parts or (len(parts) > 1 and not source.factors):
        known = ", ".join(map(str, sorted(complete.trials["protocol"].unique())))
        raise UserError(
            f"{source.name} has trials under these protocols: {known}. Choose one with --protocol."
        )
    found = []
    for part in parts:
        if (stimulus_set := part.set.stimulus_set) is None:
            raise UserError(f"Models need the images of {part.name}. {part.set.missing_images}")
        shown = trials["stimulus"][trials["set"] == part.set.name].unique()
        names = dict.fromkeys([*shown, *(item.name for item in stimulus_set.stimuli if whole_set)])
        items = tuple(filter(None, map(part.set.item, names)))
        training = Training(stimulus_set, part.rules, items, data, imitated=part)
        left_out = len(others.merge(part.trials[["set", "condition", "protocol"]].iloc[:1]))
        found.append(Benchmark(part.name, training, part, part.levels, source.factors, left_out))
    return found


def _in_condition(benchmarks: list[Benchmark], condition: str | None) -> list[Benchmark]:
    if condition is None:
        return benchmarks
    wanted = {"".join(pair.split()) for pair in re.split("[|,]", condition)}
    if found := [each for each in benchmarks if wanted <= set("".join(each.condition.split()).split("|"))]:
        return found
    names = ", ".join(dict.fromkeys(each.condition for each in benchmarks if each.condition))
    remedy = f"It has {names}." if names else "It has no factors, so leave out --condition."
    raise UserError(f"The source has no condition {condition!r}. {remedy}")


def _require_one_set(source: str, names: Collection[str]) -> None:
    if len(names) > 1:
        raise UserError(f"{source} has several sets. Choose one with --set: {', '.join(sorted(names))}.")
