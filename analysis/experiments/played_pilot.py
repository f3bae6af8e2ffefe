"""A pilot without people: `humanlike` plays each of a study's conditions."""

from pathlib import Path

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.experiments.variation import Pilot
from attention_mnist.analysis.factors import factors_of
from attention_mnist.analysis.headline import lacks_failures
from attention_mnist.analysis.models.humanlike import NAME, Imitation
from attention_mnist.analysis.models.playing import first_items, joined, with_condition
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.design import Design
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules

TRIALS = 1200  # in all, unless that would not give each image twice in each condition
MOST_STIMULI = 150  # of a set


def played_pilot(
    study: Study, design: Design, measure: str, source: Dataset | None, data: str | Path | None
) -> Pilot:
    if measure == "confidence":
        raise UserError(f"{NAME} gives no rating of confidence. Plan for it from a pilot with people.")
    shown = [(level, each) for level in design.conditions for each in study.sets if level.shows(each.name)]
    played, notes = [], []
    for condition, stimulus_set in shown:
        rules = Rules.from_json(condition.rules)
        imitation = Imitation(Training(stimulus_set, rules, data=data, imitated=source))
        if measure == "accuracy" and lacks_failures(imitation.people):
            raise UserError(
                f"{imitation.people.name} holds only trials that ended right, so {NAME} cannot show how "
                "accuracy varies. Choose another --measure, or a pilot with people."
            )
        items = first_items(stimulus_set.stimuli, MOST_STIMULI)
        trials = imitation.play(stimulus_set, items * max(TRIALS // (len(shown) * len(items)), 2))
        played.append(with_condition(trials, condition.levels, factors_of([design])))
        notes += imitation.notes()
    return Pilot(joined(played), measure, notes)
