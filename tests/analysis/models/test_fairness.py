"""What an observer is held against: all stimuli and trials, chosen glimpses and class-blind maps."""

import numpy as np
import pytest

from attention_mnist.analysis import compare_maps, from_progress
from attention_mnist.analysis.measures.sample import ALL_CLASSES
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.core.runs import Run
from attention_mnist.core.task import Rules
from support.analysis import random_set, steps
from support.viewing import view_session

SET = random_set("ab", rows=9, cols=11)
RULES = Rules(episodes=3, patch_cells=1, first_glimpse="fixed", first_row=4, first_col=4)
START, LEFT, RIGHT = (4, 4), (0, 0), (8, 10)


def people(*trials, rules=RULES):
    played = [(SET.by_name[name], steps(clicks, choices)) for name, clicks, choices in trials]
    return from_progress("people", SET, rules, played, kind="simulated")


class LooksLeft:
    """It says "a" until it has seen the right corner, where it never looks by itself."""

    def click(self, view):
        return LEFT

    def choose(self, view):
        return ["b" if view.revealed[RIGHT] else "a"]


@pytest.fixture(scope="module")
def found():
    source = people(
        ("a-0", [START, LEFT, LEFT], "aaa"),
        ("a-0", [START, LEFT, LEFT], "baa"),
        ("a-0", [START, LEFT, LEFT], "bba"),
        ("b-0", [START, RIGHT, RIGHT], "aaa"),  # nobody got this one right
    )
    return evaluate(LooksLeft, source).summary()


def test_failures_and_their_stimuli_count_on_both_sides(found):
    assert (found["trials_played"], found["source_trials"]) == (2, 4)
    assert found["samples_to_recognise"] == (1 + 3) / 2
    assert found["source_samples_to_recognise"] == (1 + 2 + 3 + 3) / 4
    assert found["matched_samples_to_recognise"] == (3 * 1 + 3) / 4
    assert found["notes"] == ["Only 2 of the set's 4 stimuli were played."]


def test_first_glimpses_and_clicks_after_recognition(found):
    assert (found["first_glimpse_accuracy"], found["source_first_glimpse_accuracy"]) == (1 / 2, 1 / 4)
    assert (found["clicks_after_recognition"], found["source_clicks_after_recognition"]) == (2 / 4, 3 / 8)


def test_peoples_glimpses_show_an_observer_that_reads_well_and_looks_badly(found):
    assert (found["correct"], found["people_glimpses_correct"]) == (0.5, 1)
    assert found["people_glimpses_samples_to_recognise"] == (1 + 2) / 2


def test_maps_before_recognition_leave_out_the_class_that_was_known_at_once(found):
    wrong = found["class_blind_map_correlation"]  # that of one corner with the other
    assert found["map_correlation"] == pytest.approx((1 + wrong) / 2)
    assert found["before_map_correlation"] == pytest.approx(wrong) != pytest.approx(1)


def test_random_glimpses_are_spread_and_the_same_for_every_observer():
    def glimpses():
        seen = []
        choose = lambda self, view: seen.append(view.clicks[-1]) or ["a"]  # noqa: E731
        evaluate(
            type("Spy", (LooksLeft,), {"choose": choose}), people(("a-0", [START] * 40, "a" * 40), rules=long)
        )
        return seen[40:80]

    long = Rules(episodes=40, first_glimpse="fixed", first_row=4, first_col=4)
    first = glimpses()
    assert first == glimpses()
    assert first[0] == START
    assert len(set(first)) > 25


def test_a_person_who_stopped_early_lends_no_further_glimpse():
    class LooksRight(LooksLeft):
        def click(self, view):
            return RIGHT

    item, rules = SET.by_name["b-0"], Rules(episodes=3, patch_cells=1, ending="when_sure")
    source = from_progress(
        "people", SET, rules, [(item, steps([LEFT], "b")._replace(stopped=True))], kind="simulated"
    )
    found = evaluate(LooksRight, source).summary()
    assert (found["correct"], found["people_glimpses_correct"]) == (1, 0)
    assert "people_glimpses_correct" not in evaluate(LooksRight, source, run=Run(controls=False)).summary()


def test_a_study_is_played_whole_however_its_people_fared(make_study):
    study = make_study(stimulus_set=SET, task={"episodes": 3}, session={"trials": 2})
    before = evaluate(LooksLeft, study.folder, run=Run(controls=False)).summary()
    view_session(study, study.open_batch("live", 2), right=False)
    after = evaluate(LooksLeft, study.folder, run=Run(controls=False)).summary()
    assert (after["trials_played"], after["source_trials"], after["source_correct"]) == (4, 2, 0)
    assert after["samples_to_recognise"] == before["samples_to_recognise"]
    assert "only 2 of these 4 stimuli" in after["notes"][0]


def test_unfinished_trials_are_named_and_their_stimuli_played():
    source = people(("a-0", [START, LEFT, LEFT], "bbb"), ("b-0", [START], "b"))
    found = evaluate(LooksLeft, source, run=Run(controls=False)).summary()
    assert (found["trials_played"], found["source_trials"]) == (2, 1)
    assert any("leave out 1 trial" in note for note in found["notes"])


def test_clicks_that_ignore_the_class_score_as_the_class_blind_baseline():
    rng, rules = np.random.default_rng(0), Rules(episodes=12, patch_cells=1)

    def crowd(size):
        clicks = rng.binomial((8, 10), 0.5, (size, 12, 2)).tolist()
        return people(
            *((f"{'ab'[n % 2]}-0", each, "ab"[n % 2] * 12) for n, each in enumerate(clicks)), rules=rules
        )

    table = compare_maps(crowd(200), crowd(4))
    row = table.set_index(["label", "metric"]).sort_index().loc[ALL_CLASSES, "correlation"]
    assert row.class_blind > 0.98 > row.equal_class_blind
    assert row.equal_class_blind == pytest.approx(row.value, abs=0.05)
