import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.analysis import analyze, compare_maps, from_progress, measure
from attention_mnist.analysis.measures import maps
from attention_mnist.analysis.measures.bootstrap import mean_interval
from attention_mnist.analysis.measures.counts import count_by
from attention_mnist.analysis.measures.sample import ALL_CLASSES
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules, revealed_mask, trial_score
from support.analysis import random_set, steps

SET = random_set("abA", rows=9, cols=11)
RULES = Rules(episodes=4, patch_cells=3)
CLICKS = [(0, 0), (4, 4), (4, 5), (8, 10)]  # reveal 4, 13, 16 and 20 cells


def played(*trials, rules=RULES, kind="simulated"):
    return from_progress("test", SET, rules, [(SET.by_name[name], each) for name, each in trials], kind=kind)


@pytest.mark.parametrize(
    ("choices", "samples", "cells", "exclusion"),
    [
        (["a", "a", "a", "a"], 1, 4, ""),
        (["a", "b", "a", "a"], 3, 16, ""),
        (["ab", "a", "a", "a"], 2, 13, ""),
        (["a", "a", "a", "ab"], 4, 20, ""),
        (["A", "A", "A", "A"], 4, 20, "wrong_last_choice"),
        (["a", "a", "a"], 4, 20, "abandoned"),
    ],
)
def test_recognition_worked_by_hand(choices, samples, cells, exclusion):
    trial = played(("a-0", steps(CLICKS, choices))).trials.astype(object).fillna("").iloc[0]
    assert (trial["samples_to_recognise"], trial["area_seen"], trial["exclusion"]) == (
        samples,
        cells / 99,
        exclusion,
    )


CELLS = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 10)), min_size=4, max_size=4)
CHOICES = st.lists(st.sampled_from(["a", "a", "b", "A", "ab", "aA"]), min_size=4, max_size=4)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a-0", "A-1"]), CELLS, CHOICES, st.integers(0, 12)), min_size=1, max_size=8
    ),
    st.sampled_from([1, 3, 21]),
    st.sampled_from(["share", "cost"]),
)
def test_derived_columns_follow_the_rules_of_the_task(trials, patch_cells, scoring):
    rules = Rules(episodes=4, patch_cells=patch_cells, scoring=scoring)
    trials = [
        (name, steps(cells[: (done + 1) // 2], choices[: done // 2])) for name, cells, choices, done in trials
    ]
    data = played(*trials, rules=rules)
    assert data.progress() == [progress for _, progress in trials]
    for found, (name, (clicks, choices, *_)) in zip(data.trials.itertuples(), trials, strict=True):
        label = name[0]
        samples = next((k + 1 for k in range(4) if choices[k:] == ((label,),) * (4 - k)), 4)
        assert found.samples_to_recognise == samples
        assert found.area_seen == revealed_mask(clicks[:samples], patch_cells, rows=9, cols=11).mean()
        assert found.score == pytest.approx(trial_score(rules, choices, label))
        assert found.usable == (len(choices) == 4 and label in choices[-1])


def test_tables_worked_by_hand():
    data = played(
        ("a-0", steps(CLICKS, ["ab", "a", "a", "a"])),
        ("a-1", steps(CLICKS, ["b", "b", "b", "a"])),
        ("b-0", steps(CLICKS, "bbbb")),
        ("b-1", steps(CLICKS, "aaaa")),
        ("A-0", steps(CLICKS[:1], "")),
    )
    measures = measure(data)
    assert measures.overall["value"]["samples_to_recognise"] == pytest.approx(7 / 3)
    by_class = measures.by_class.query("measure == 'samples_to_recognise'")
    np.testing.assert_array_equal(
        by_class[["value", "low", "high"]], [[3, 2, 4], [1, np.nan, np.nan], [np.nan] * 3]
    )
    assert measures.curve("accuracy")["value"].tolist() == pytest.approx([1 / 3, 2 / 3, 2 / 3, 1])
    assert measures.curve("set_size", "a")["value"].tolist() == [1.5, 1, 1, 1]
    first = measures.confusion.query("label == 'a' and episode == 1")
    assert first[["value", "low", "high"]].to_numpy().tolist() == [[0.5, 0, 1], [1, 1, 1], [0, 0, 0]]
    assert measures.click_maps("before").sum(axis=(1, 2, 3)).tolist() == [6, 1, 0]
    assert measures.click_maps("after")[1, 2, 4, 5] == 1
    assert dict(measures.left_out.to_numpy()) == {"wrong_last_choice": 1, "abandoned": 1}
    relaxed = measures.without_filter.query("measure == 'samples_to_recognise'")
    assert relaxed["value"].tolist() == pytest.approx([7 / 3, 11 / 4, 3, 3])
    assert measures.responses["trials"].tolist() == [1, 0, 1, 1, 1, 1]


def test_a_model_is_measured_with_its_failures():
    trials = [("a-0", steps(CLICKS, "aaaa")), ("a-1", steps(CLICKS, "bbbb"))]
    both = analyze(played(*trials, kind="model"), played(*trials)).summary()
    assert (both["trials"], both["samples_to_recognise"], both["seconds_to_recognise"]) == (2, 2.5, None)
    assert [part["trials"] for part in both["parts"]] == [2, 1]


def test_map_metrics_worked_by_hand():
    clicks, prediction = np.array([[3, 1], [0, 0]]), np.array([[4, 1], [1, 2]])
    assert maps.kl_bits(clicks, prediction) == pytest.approx(0.75 * np.log2(1.5) + 0.25)
    assert maps.similarity(clicks, prediction) == 0.5 + 0.125
    assert maps.correlation(clicks, prediction) == pytest.approx(5 / 6)
    assert maps.nss(clicks, prediction) == pytest.approx((3 * 2 - 1) / 4 / np.sqrt(1.5))
    assert maps.auc(clicks, prediction) == (3 * 3.5 / 4 + 1 / 4) / 4
    assert maps.auc(clicks, np.ones((2, 2))) == 0.5
    assert all(np.isnan(value) for value in maps.compare(clicks, np.zeros((2, 2))).values())


def test_smoothing_is_gaussian_and_keeps_every_click():
    counts = np.zeros((15, 17))
    counts[7, 9], counts[0, 0] = 1, 2
    smoothed = maps.smooth(counts)
    assert smoothed.sum() == pytest.approx(3)
    assert smoothed[7, 9:11] == pytest.approx(np.exp([0, -0.5]) / (2 * np.pi), rel=1e-6)


def test_a_source_matches_itself_and_beats_its_ceiling(filled_data):
    table = compare_maps(filled_data, filled_data).query("label == @ALL_CLASSES").set_index("metric")
    assert table["value"][["kl_bits", "correlation", "similarity"]].tolist() == pytest.approx([0, 1, 1])
    assert 0.5 < table["ceiling"]["correlation"] < 1
    agreement = measure(filled_data).agreement.set_index(["phase", "label"])["value"]
    assert agreement["all", ALL_CLASSES] == pytest.approx(table["ceiling"]["correlation"])


def test_episode_one_is_left_out_of_both_maps_if_either_was_fixed():
    free = played(("a-0", steps(CLICKS, "aaaa")))
    rules = Rules(episodes=4, patch_cells=3, first_glimpse="fixed", first_row=8, first_col=0)
    fixed = played(("a-0", steps([(8, 0), *CLICKS[1:]], "aaaa")), rules=rules)
    assert compare_maps(free, fixed).query("metric == 'kl_bits'")["value"].dropna().tolist() == [0, 0]


def test_maps_of_other_classes_are_not_compared(filled_data):
    with pytest.raises(UserError, match="differ in classes"):
        compare_maps(filled_data, played(("a-0", steps(CLICKS, "aaaa"))))


def test_intervals_cover_the_truth_although_a_person_repeats_themselves():
    rng, people = np.random.default_rng(0), np.arange(40).repeat(10)
    draws = [rng.normal(size=40)[people] + rng.normal(0, 0.3, 400) for _ in range(100)]
    intervals = [mean_interval(values, people, seed) for seed, values in enumerate(draws)]
    assert 88 <= sum(low < 0 < high for _, low, high in intervals) <= 99


def test_a_study_is_resampled_by_participant(filled_data):
    usable, measures = filled_data.usable().trials, measure(filled_data)
    assert measures.sample.unit == "participant"
    expected = mean_interval(usable["area_seen"], usable["participant"].astype(str))
    assert measures.overall.loc["area_seen"].tolist()[:3] == pytest.approx(expected)


def test_the_same_trials_have_the_same_interval_in_every_table(filled_data):
    bounds, measures = ["value", "low", "high"], measure(filled_data)
    steps_of_filter = measures.without_filter.set_index(["counted", "measure"])[bounds]
    for step, usable_only in (("usable", True), ("and excluded sessions", False)):
        overall = measure(filled_data, usable_only=usable_only).overall[bounds]
        assert steps_of_filter.loc[step].equals(overall.drop("score"))
    hits = measures.by_episode.query("measure == 'hit_rate' and label != @ALL_CLASSES")
    np.testing.assert_array_equal(measures.confusion.query("label == chosen")[bounds], hits[bounds])


def test_counts_add_up():
    counts = count_by([1, 1, 0], [0, 0, 1], [2, 2, 0], shape=(2, 2, 3))
    assert counts.tolist() == [[[0, 0, 0], [1, 0, 0]], [[0, 0, 2], [0, 0, 0]]]
    assert not count_by([], [], [], shape=(2, 2, 3)).any()


def test_the_array_measures_import_nothing_heavy():
    imports = "from attention_mnist.analysis.measures import counts, maps, bootstrap"
    check = "import sys; sys.exit(bool({'pandas', 'matplotlib', 'scipy', 'torch'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", f"{imports}; {check}"], check=False).returncode == 0


def test_intervals_stay_within_what_a_metric_can_be(filled_data):
    table = compare_maps(filled_data, filled_data).groupby("metric")
    assert table["low"].min()["kl_bits"] == 0
    assert table["high"].max()[["correlation", "similarity"]].tolist() == [1, 1]
