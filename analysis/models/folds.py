"""Which trials a predictor is fitted to, and which it is then scored on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from attention_mnist.analysis.models.partitions import folds_of
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.core.wording import counted

GROUPS = 3  # of people and of stimuli: 9 fits to 4/9 of the trials cost what 5 fits to 4/5 do
FEW_TRIALS = 100


class Split(NamedTuple):
    known: list[PersonsTrial]
    scored: list[PersonsTrial]


class Folds(NamedTuple):
    """Every trial is scored in exactly one of the splits."""

    splits: list[Split]
    apart: Literal["stimuli", "participants_and_stimuli"]
    reason: str = ""  # why participants are not kept apart

    @property
    def notes(self) -> list[str]:
        fewest, count = min(len(each.known) for each in self.splits), len(self.splits)
        notes = [f"The {count} folds keep {self.apart.replace('_', ' ')} apart{self.reason}."]
        if fewest < FEW_TRIALS:
            notes.append(
                f"A fit had only {counted(fewest, 'trial')} to learn from, so these figures are rough."
            )
        return notes


def folds_for(trials: Sequence[PersonsTrial]) -> Folds:
    """Keeps stimuli apart, and participants too wherever that leaves every fit something to learn from."""
    people = Counter(trial.participant for trial in trials if trial.participant is not None)
    if len(people) < 2:
        reason = ", since all trials are one participant's" if people else ". The participants are unknown"
    else:
        # Dealing the busiest first evens out the groups.
        ranked = sorted(people, key=lambda name: (-people[name], name))
        group_of = {name: place % GROUPS for place, name in enumerate(ranked)}
        splits = _splits(trials, folds_of((trial.item for trial in trials), GROUPS), group_of)
        if all(each.known for each in splits):
            return Folds(splits, "participants_and_stimuli")
        reason = ", but not participants: too few of them did different stimuli"
    return Folds(_splits(trials, folds_of(trial.item for trial in trials), {}), "stimuli", reason)


def _splits(trials: Sequence[PersonsTrial], fold_of: dict[str, int], group_of: dict[str, int]) -> list[Split]:
    """Scores each group of people on each fold of stimuli, knowing all trials that share neither."""
    blocks = defaultdict(list)
    for trial in trials:
        blocks[fold_of[trial.item.name], group_of.get(trial.participant or "", 0)].append(trial)
    splits = []
    for _, scored in sorted(blocks.items()):
        stimuli = {trial.item.name for trial in scored}
        people = {trial.participant for trial in scored} & group_of.keys()
        known = [each for each in trials if each.item.name not in stimuli and each.participant not in people]
        splits.append(Split(known, scored))
    return splits
