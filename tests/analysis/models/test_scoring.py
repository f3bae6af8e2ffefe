from dataclasses import replace
from itertools import compress, product

import numpy as np
import pytest

from attention_mnist.analysis import from_progress
from attention_mnist.analysis.models.chosen_sets import Repeating, from_class_probabilities
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.scoring import likeliest_sets
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Cell, Progress, Rules

RULES = Rules(episodes=3)
CLICKS = (Cell(12, 14), Cell(5, 5), Cell(20, 20))


@pytest.fixture(scope="module")
def two_trials(own_set):
    zero, one = (next(item for item in own_set.stimuli if item.label == label) for label in "01")
    played = [
        (zero, Progress(CLICKS, (("0", "1"), ("0",), ("0",)))),
        (one, Progress(CLICKS, (("2",), ("2",), ("1",)))),
    ]
    return from_progress("two", own_set, RULES, played, kind="simulated")


def answering(method, answer):
    return type("Mine", (), {method: lambda self, view: answer})


def test_choices_are_scored_as_by_hand(two_trials):
    class ZeroOrLast:
        answer = np.zeros(3)  # filled again on every call

        def class_probabilities(self, view):
            self.answer[:] = np.isin(view.board.classes, view.choices[-1] if view.choices else "0")
            return self.answer

    found = evaluate(ZeroOrLast, two_trials).summary()
    assert found["choice_jaccard"] == pytest.approx((1 / 2 + 1 + 1 + 0 + 0 + 0) / 6)
    assert found["choice_jaccard_given_choices"] == pytest.approx((1 / 2 + 1 / 2 + 1 + 0 + 1 + 0) / 6)
    assert found["later_jaccard_of_repeating"] == pytest.approx((1 / 2 + 1 + 1 + 0) / 4)
    assert found["later_jaccard_gain"] == 0
    assert "click_gain_bits" not in found
    assert found["source_kind"] == "simulated"


def test_clicks_are_scored_as_by_hand_whatever_the_maps_scale(two_trials):
    weights = np.full((25, 27), 7.0)
    weights[5, 5] *= 674  # half of all the weight
    found = evaluate(answering("click_probabilities", weights), two_trials).summary()
    above_uniform = (np.log2(1 / 2) + np.log2(1 / 2 / 674)) / 2 + np.log2(675)
    assert found["click_gain_bits"] + found["centre_bias_bits"] == pytest.approx(above_uniform)


def test_set_probabilities_are_scored_as_by_hand(two_trials):
    # Each fit knows the other trial. From "2": one repeat, and one change to a single class.
    first_any = [1 / 2 / 6, 1 / 2]
    first_sized = [1 / 2 * (1 / 2) / (1 / 2 + 1 / 4 + 1 / 8) / 3, 1 / 2]
    # From "0" and "1" one change to a single class, and from "0" one repeat.
    second_any = [1 / 2, 1 / 2 / 6]
    second_sized = [3 / 4, 1 / 4 * (1 / 2) / (1 / 2 + 1 / 4 + 1 / 8) / 2]
    baselines = {
        "choice_gain_bits": np.array(first_any + second_any),
        "choice_gain_over_sizes_bits": np.array(first_sized + second_sized),
    }
    found, silent = (
        evaluate(answering("choice_probabilities", answer), two_trials).summary()
        for answer in ({"0": 0.25, ("0",): 0.25, ("1", "2"): 0.25}, {})
    )
    for name, usual in baselines.items():
        assert found[name] == pytest.approx(np.log2(([0.5, 0.5, 0, 0] + 0.25 * usual) / usual).mean())
        assert silent[name] == 0


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_every_distribution_over_sets_adds_up_to_one(own_set, classes):
    rng, board = np.random.default_rng(classes), replace(own_set.board, classes=tuple("abcdef"[:classes]))
    sets = np.array(list(product([False, True], repeat=classes))[1:])
    choices = tuple(tuple(compress(board.classes, each)) for each in rng.choice(sets, 9).repeat(2, axis=0))
    repeating = Repeating([PersonsTrial(board, RULES, own_set.stimuli[0], Progress((), choices))])
    for last in sets:
        for baseline in (repeating.else_any, repeating.else_by_size):
            assert baseline(np.broadcast_to(last, sets.shape), sets).sum() == pytest.approx(1)
        for stated in (last, 0 * last, rng.random(classes), rng.dirichlet(np.ones(classes))):
            chances = from_class_probabilities(np.broadcast_to(stated, sets.shape) * 1.0, sets)
            assert chances.sum() == pytest.approx(1)
            if stated.any():
                assert chances @ sets == pytest.approx(stated / min(stated.sum(), 1), abs=1e-4)


def test_no_question_shows_a_step_that_is_yet_to_be_predicted(two_trials):
    class Peeking:
        steps_seen = 0

        def look(self, views, shape):
            assert len({len(view.clicks) + len(view.choices) for view in views}) == 1
            if views[0].choices:
                assert len(views[0].clicks) + len(views[0].choices) >= self.steps_seen
                self.steps_seen = len(views[0].clicks) + len(views[0].choices)
            return np.ones((len(views), *shape))

        class_probabilities = click_probabilities = None

        def class_probabilities_of_many(self, views):
            return self.look(views, (3,))

        def click_probabilities_of_many(self, views):
            return self.look(views, (25, 27))

    assert evaluate(Peeking, two_trials).figures.loc["choice_gain_bits", "value"] < 0


def test_the_predicted_set_is_never_empty():
    chosen = likeliest_sets(np.array([[0.2, 0.3, 0.1], [0.9, 0.6, 0.5]]))
    assert chosen.tolist() == [[False, True, False], [True, True, False]]


def test_views_give_away_nothing_that_is_still_to_come(own_set):
    item, board = own_set.stimuli[0], own_set.board
    first, second = (
        PersonsTrial(board, RULES, item, Progress(CLICKS, choices))
        for choices in ((("0",), ("1",), ("0",)), (("2",), ("2",), ("1",)))
    )
    blind = [list(trial.choices(with_earlier_choices=False)) for trial in (first, second)]
    for one, other in zip(*blind, strict=True):
        assert one.view.choices == ()
        assert np.array_equal(one.view.canvas, other.view.canvas)
    assert [(len(each.view.clicks), len(each.view.choices)) for each in first.choices()] == [
        (1, 0),
        (2, 1),
        (3, 2),
    ]
    assert [(each.view.clicks, each.click) for each in first.clicks()] == [
        (CLICKS[:1], CLICKS[1]),
        (CLICKS[:2], CLICKS[2]),
    ]


@pytest.mark.parametrize(
    ("method", "answer", "complaint"),
    [
        ("class_probabilities", [1, 0], r"shape \(3,\), not \(2,\)"),
        ("class_probabilities", None, r"shape \(3,\)"),
        ("class_probabilities", {"0": 1}, "array of numbers"),
        ("class_probabilities", [2, 0, 0], "returned 2, which is not a probability"),
        ("class_probabilities", [np.nan, 0, 0], "returned nan"),
        ("choice_probabilities", [1, 0, 0], "must return a dict"),
        ("choice_probabilities", {"0": 0.9, "1": 0.9}, "add up to 1.8"),
        ("choice_probabilities", {"0": 1.5, "1": -1}, "returned -1"),
        ("choice_probabilities", {"0": np.nan}, "returned nan"),
        ("choice_probabilities", {(0,): 0.5}, "not a set of this board's classes"),
        ("choice_probabilities", {(): 0.5}, "not a set of this board's classes"),
        ("choice_probabilities", {"0": 1}, "gave 0 to a set that a person chose"),
        ("click_probabilities", np.ones((27, 25)), r"shape \(25, 27\), not \(27, 25\)"),
        ("click_probabilities", -np.ones((25, 27)), "returned -1"),
        ("click_probabilities", np.zeros((25, 27)), "gave 0 to a cell that a person clicked"),
    ],
)
def test_a_wrong_answer_is_named(two_trials, method, answer, complaint):
    with pytest.raises(UserError, match=rf"Mine\.{method}.*{complaint}"):
        evaluate(answering(method, answer), two_trials)


def test_the_baseline_and_the_yardsticks_on_the_published_data(people):
    found = evaluate("baseline", people.select(people.trials["trial"] % 4 == 0)).summary()
    assert found["choice_jaccard"] == pytest.approx(0.70, abs=0.03)
    # It predicts choices worse than repeating the last one does.
    assert found["later_jaccard_of_repeating"] == pytest.approx(0.88, abs=0.015)
    assert found["later_jaccard_gain"] == pytest.approx(-0.14, abs=0.03)
    # It predicts clicks as well as the centre bias does, and no better.
    assert found["centre_bias_bits"] == pytest.approx(1.03, abs=0.05)
    assert found["click_gain_bits"] == pytest.approx(0.04, abs=0.05)
    low, high = found["intervals"]["click_gain_bits"]
    assert low < 0 < high
