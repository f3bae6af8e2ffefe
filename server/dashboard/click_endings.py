"""What came of the trials on one stimulus: last choices, descriptions and its map."""

from collections import defaultdict
from typing import NamedTuple

from attention_mnist.core.store.click_results import Ending, SeenStimulus, Selection, endings
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules
from attention_mnist.server.dashboard.click_terms import Terms, terms_of
from attention_mnist.server.dashboard.picture_results import PictureMap, picture_map

MOST_CHOICES = 12


class Endings(NamedTuple):
    """Of one condition, under the same rules."""

    terms: Terms
    trials: list[Ending]
    choices: list[list[Ending]]  # the trials that ended alike, commonest first
    map: PictureMap | None


def endings_of(study: Study, tx: Transaction, kind: str, stimulus_id: int) -> list[Endings]:
    groups = defaultdict(list)
    for each in endings(tx, kind, stimulus_id):
        groups[each.condition, Rules.from_json(each.rules)].append(each)
    found = []
    for terms, trials in terms_of(study, tx, list(groups.values())):
        last, has_classes = trials[-1], terms.rules.has_right_answer
        seen = SeenStimulus(
            stimulus_id, last.stimulus, last.set_id, sum(each.right_at_end for each in trials)
        )
        is_mapped = seen.trials and (study.stored_set(tx, last.set_id).board.is_picture or not has_classes)
        heat = picture_map(study, tx, Selection.of(kind, trials), seen) if is_mapped else None
        found.append(Endings(terms, trials, _by_choice(trials) if has_classes else [], heat))
    return found


def _by_choice(trials: list[Ending]) -> list[list[Ending]]:
    alike = defaultdict(list)
    for each in trials:
        alike[each.classes if each.status == "complete" else None].append(each)
    return sorted(alike.values(), key=lambda group: (-len(group), group[-1].id))[:MOST_CHOICES]
