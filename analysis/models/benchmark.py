"""What a model is judged on: stimuli, rules and, if the source has them, people's trials."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.models.partitions import balanced_sample
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.training import Training
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.analysis.sources.published import data_root_for
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.stimuli.datasets import CLASSES
from attention_mnist.core.stimuli.idx import read_or_download
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Provenance, StimulusSet
from attention_mnist.core.task import Rules

Source = str | Path | Dataset | StimulusSet

PUBLISHED_RULES = Rules(first_glimpse="fixed")


@dataclass(frozen=True, eq=False)
class Benchmark:
    name: str
    training: Training  # its `evaluated` are the stimuli that an observer plays
    people: Dataset | None = (
        None  # usable trials of one set under the same rules; in an experiment, wrong ones too
    )
    levels: Mapping[str, str] = field(default_factory=dict)  # by factor
    factors: tuple[Factor, ...] = ()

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
        who = self.people.trials["participant"].to_numpy(object, na_value=None)
        steps = zip(self.people.trials["stimulus"], self.people.progress(), who, strict=True)
        return [PersonsTrial(board, rules, items[name], *each) for name, *each in steps]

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
        found = _played(source, set_name, protocol, data)
    else:
        path = Path(source).expanduser()
        data = data_root_for(path, data)
        planned, has_trials = _planned(path, data) if (path / "study.toml").is_file() else ([], True)
        has_trials = has_trials and not (as_planned and planned)
        found = (
            _played(load(path, kind=kind, data=data, flags=False), set_name, protocol, data)
            if has_trials
            else []
        )
        if not has_trials or (protocol is None and any(each.condition for each in found)):
            found = _with_unplayed(path.resolve().name, found, planned, set_name)
    return _in_condition(found, condition)


def _planned(folder: Path, data: Path) -> tuple[list[Benchmark], bool]:
    """A study's own stimuli and rules, to be tried before anyone is paid, and whether it has trials."""
    from attention_mnist.core.store.counts import trials_by_kind
    from attention_mnist.core.study import Study

    with Study.open(folder) as study, study.database.read() as tx:
        name, design, has_trials = folder.resolve().name, study.terms.design, bool(trials_by_kind(tx))
        if study.settings.exam:
            raise UserError(
                f"{name} is an exam, which has no clicks. Put a system through it with `turing run`."
            )
        if design is None:
            trainings = (
                Training(each, study.settings.task, tuple(each.stimuli), data) for each in study.sets
            )
            return [Benchmark(name, each) for each in trainings], has_trials
        return [
            Benchmark(
                ", ".join([name, *[each.name] * (len(study.sets) > 1), condition.name]),
                Training(each, Rules.from_json(condition.rules), tuple(each.stimuli), data),
                levels=condition.levels,
                factors=tuple(Factor(factor.name, factor.vary, factor.levels) for factor in design.factors),
            )
            for condition in design.conditions
            for each in study.sets
            if condition.shows(each.name)
        ], has_trials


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
    source: Dataset, set_name: str | None, number: int | None, data: str | Path | None
) -> list[Benchmark]:
    source = source if set_name is None else source.only(set_name)
    # Leaving out wrong answers would flatter the harder conditions of an experiment.
    is_wrong = (source.trials["exclusion"] == "wrong_last_choice") & bool(source.factors)
    counted = source.select(source.trials["usable"] | is_wrong)
    if counted.trials.empty:
        raise UserError(
            f"{source.name} has no usable trial yet. An observer can also play a set, such as mnist."
        )
    parts = [part for part in counted.parts() if number is None or number in part.numbered_rules]
    if not source.factors:
        _require_one_set(source.name, set(counted.trials["set"]))
    if not parts or (len(parts) > 1 and not source.factors):
        known = ", ".join(map(str, sorted(counted.trials["protocol"].unique())))
        raise UserError(
            f"{source.name} has trials under these protocols: {known}. Choose one with --protocol."
        )
    found = []
    for part in parts:
        if (stimulus_set := part.set.stimulus_set) is None:
            raise UserError(f"Models need the images of {part.name}. {part.set.missing_images}")
        shown = counted.only(part.set.name) if source.factors else part  # the same in every condition
        items = tuple(item for name in shown.trials["stimulus"].unique() if (item := part.set.item(name)))
        training = Training(stimulus_set, part.rules, items, data)
        found.append(Benchmark(part.name, training, part, part.levels, source.factors))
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
