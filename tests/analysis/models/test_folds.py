from dataclasses import replace

import numpy as np
import pytest

from attention_mnist.analysis.models.benchmark import benchmark_of
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.folds import folds_for
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.presentation import terminal_lines
from attention_mnist.core.task import Progress, Rules


def trials_of(digits, pairs):
    return [PersonsTrial(digits.board, Rules(), digits.stimuli[at], Progress(), who) for who, at in pairs]


def check(folds, trials):
    assert sorted(id(trial) for each in folds.splits for trial in each.scored) == sorted(map(id, trials))
    for known, scored in folds.splits:
        assert known
        assert not {trial.item.name for trial in known} & {trial.item.name for trial in scored}
        if folds.apart == "participants_and_stimuli":
            assert {trial.participant for trial in known} & {trial.participant for trial in scored} <= {None}


def test_the_published_trials_have_five_folds_of_stimuli(people):
    folds = folds_for(trials := benchmark_of(people).trials())
    check(folds, trials)
    assert folds.notes == ["The 5 folds keep stimuli apart. The participants are unknown."]


@pytest.mark.parametrize("people", [2, 3, 4, 20, 300])
def test_people_and_stimuli_are_kept_apart_at_a_bounded_cost(digits, people):
    rng = np.random.default_rng(people)
    names = [None, *map(str, range(people))]
    trials = trials_of(digits, zip(rng.choice(names, 600), rng.integers(150, size=600), strict=True))
    check(folds := folds_for(trials), trials)
    assert folds.apart == "participants_and_stimuli"
    assert sum(len(each.known) for each in folds.splits) <= 6 * len(trials)


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [([("a", 0), ("a", 1)], "one participant's"), ([("a", 0), ("a", 1), ("b", 0)], "too few of them")],
)
def test_too_few_people_give_folds_of_stimuli_and_the_reason(digits, pairs, reason):
    check(folds := folds_for(trials := trials_of(digits, pairs)), trials)
    assert folds.apart == "stimuli"
    assert reason in folds.notes[0]
    assert "only 1 trial to learn from" in folds.notes[1]


def test_the_output_names_the_folds(few_people):
    few = few_people.select(few_people.trials["trial"] % 4 == 0)
    named = replace(few, trials=few.trials.assign(participant=np.resize(list("abcd"), len(few.trials))))
    found = evaluate(type("Usual", (), {"choice_probabilities": lambda self, view: {}}), named)
    assert found.summary()["folds_keep_apart"] == "participants_and_stimuli"
    assert "  The 9 folds keep participants and stimuli apart." in terminal_lines(found)
    assert len(found.predictions) == len(few.episodes)
