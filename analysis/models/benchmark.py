"""What a model is judged on: stimuli, rules and, if the source has them, people's trials."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.models.partitions import balanced_sample
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.training import Training
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.analysis.sources.published import data_root_for
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.stimuli.datasets import CLASSES
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Provenance, StimulusSet
from attention_mnist.core.task import Rules

Source = str | Path | Dataset | StimulusSet

PUBLISHED_RULES = Rules(first_glimpse="fixed")


@dataclass(frozen=True, eq=False)
class Benchmark:
    name: str
    training: Training  # its `evaluated` are the stimuli that an observer plays
    people: Dataset | None = None  # usable trials of one set under the same rules

    def trials(self) -> list[PersonsTrial]:
        if self.people is None:
            raise UserError(
                f"{self.name} has no trials to predict. Give a study, export or published file that has."
            )
        board, rules = self.training.board, self.training.rules
        items = {item.name: item for item in self.training.evaluated}
        steps = zip(self.people.trials["stimulus"], self.people.progress(), strict=True)
        return [PersonsTrial(board, rules, items[name], progress) for name, progress in steps]

    def held_out(self, per_class: int) -> StimulusSet:
        """A random sample of test images that no built-in model was trained or tried out on."""
        images = self.training.part("held-out")
        items = balanced_sample(images.take(images.is_test), per_class)
        known = self.training.stimulus_set
        provenance = Provenance(
            known.provenance.source, "A random held-out sample.", 0, known.provenance.credit
        )
        return StimulusSet(known.board, tuple(items), provenance)


def benchmark_of(
    source: Source,
    *,
    set_name: str | None = None,
    protocol: int | None = None,
    kind: str | None = None,
    data: str | Path | None = None,
) -> Benchmark:
    if isinstance(source, str) and source.lower() in CLASSES and not Path(source).exists():
        name = source.lower()
        source = StimulusSet.load(SHIPPED_DIGITS) if name == "mnist" else build_standard_set(name, data)
    if isinstance(source, StimulusSet):
        return Benchmark(source.name, Training(source, PUBLISHED_RULES, tuple(source.stimuli), data))
    if not isinstance(source, Dataset):
        path = Path(source).expanduser()
        data = data_root_for(path, data)
        if (path / "study.toml").is_file() and (unplayed := _before_any_trial(path, set_name, data)):
            return unplayed
        source = load(path, kind=kind, data=data, flags=False)
    part = _one_part(source, set_name, protocol)
    if (stimulus_set := part.set.stimulus_set) is None:
        raise UserError(f"Models need the images of {part.name}. {part.set.missing_images}")
    items = tuple(item for name in part.trials["stimulus"].unique() if (item := part.set.item(name)))
    return Benchmark(part.name, Training(stimulus_set, part.rules, items, data), part)


def _before_any_trial(folder: Path, set_name: str | None, data: Path) -> Benchmark | None:
    """A study's own stimuli and rules, which show how hard it is before anyone is paid."""
    from attention_mnist.core.store.counts import trials_by_kind
    from attention_mnist.core.study import Study

    with Study.open(folder) as study, study.database.read() as tx:
        if trials_by_kind(tx):
            return None
        sets, rules = {each.name: each for each in study.sets}, study.settings.task
    name = folder.resolve().name
    if set_name is not None and set_name not in sets:
        raise UserError(f"{name} has no set {set_name!r}. {suggestion(set_name, sets)}")
    chosen = sets[set_name or _only_set(name, sets)]
    return Benchmark(name, Training(chosen, rules, tuple(chosen.stimuli), data))


def _only_set(source: str, names: Collection[str]) -> str:
    if len(names) > 1:
        raise UserError(f"{source} has several sets. Choose one with --set: {', '.join(sorted(names))}.")
    return next(iter(names))


def _one_part(source: Dataset, set_name: str | None, number: int | None) -> Dataset:
    usable = (source if set_name is None else source.only(set_name)).usable()
    if not len(usable.trials):
        raise UserError(
            f"{source.name} has no usable trial yet. An observer can also play a set, such as mnist."
        )
    parts = [part for part in usable.parts() if number is None or number in part.numbered_rules]
    _only_set(source.name, set(usable.trials["set"]))
    if len(parts) != 1:
        known = ", ".join(map(str, sorted(usable.trials["protocol"].unique())))
        raise UserError(
            f"{source.name} has trials under these protocols: {known}. Choose one with --protocol."
        )
    return parts[0]
