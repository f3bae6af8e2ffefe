import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from attention_mnist.analysis import Dataset, analyze, export, write_report
from attention_mnist.analysis.experiments import mixed_model
from attention_mnist.analysis.experiments.contrasts import contrasts, holm
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.report import sections
from attention_mnist.analysis.wording import terminal_lines
from attention_mnist.core.task import Rules
from benchmarks import calibration
from benchmarks.made_experiment import GROUP, PATCH, as_dataset, laid_out


def only(trials, factors, measure="needed"):
    (row,) = contrasts(trials, factors, [measure]).itertuples()
    return row


def test_with_one_image_it_is_students_t_test():
    trials = laid_out([GROUP], participants=16, each=1, images=1)
    a, b = (trials.loc[trials["group"] == level, "needed"] for level in GROUP.levels)
    row, expected = only(trials, [GROUP]), stats.ttest_ind(b, a)
    assert (row.low, row.high, row.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue), abs=0.01
    )
    assert "one stimulus" in row.caution


def test_a_balanced_experiment_gives_the_quasi_f_of_the_analysis_of_variance():
    rng, people, images = np.random.default_rng(0), 12, 10
    values = sum(rng.normal(size=shape) for shape in [(2, people, images), (2, people, 1), (1, 1, images)])
    values += rng.normal(size=(2, 1, images)) + 2 * rng.normal(size=(images,))
    group, person, image = np.indices(values.shape).reshape(3, -1)
    trials = pd.DataFrame({"group": np.take(GROUP.levels, group), "participant": group * people + person})
    row = only(trials.assign(stimulus=image, needed=values.ravel()), [GROUP])

    by_person, by_image = values.mean(axis=2), values.mean(axis=1)
    left = values - by_person[..., None] - by_image[:, None] + values.mean(axis=(1, 2), keepdims=True)
    parts = [
        (by_person.var(axis=1, ddof=1).sum() / people, 2 * (people - 1)),
        (np.diff(by_image, axis=0).var(ddof=1) / images, images - 1),
        (-(left**2).sum() / (people - 1) / (images - 1) / people / images, 2 * (people - 1) * (images - 1)),
    ]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / its_freedom for part, its_freedom in parts)
    assert row.difference == pytest.approx(values[1].mean() - values[0].mean())
    assert row.high - row.difference == pytest.approx(stats.t.ppf(0.975, freedom) * variance**0.5, 0.01)


def test_a_small_calibration():
    """The full one is benchmarks/calibration.py. These bounds are three standard errors wide."""
    results = [
        calibration.one_experiment(design, number, seed=3, outcomes=[calibration.OUTCOMES[number // 3 % 3]])
        for design in calibration.DESIGNS
        for number in range(63)
    ]
    rates = calibration.rates(results).mean()
    assert 0.013 < rates["significant"] < 0.087
    assert 0.913 < rates["covered"] < 0.987


def test_levels_with_their_own_images_are_as_uncertain_as_those_images():
    trials = laid_out([PATCH], participants=40, each=12, images=12, effects={})
    hard = np.random.default_rng(1).normal(0, 3, 24)
    shared = trials.assign(needed=trials["needed"] + hard[trials["stimulus"]])
    own = trials.assign(stimulus=trials["stimulus"] + 12 * (trials["patch"] == "large"))
    own = own.assign(needed=own["needed"] + hard[own["stimulus"]])
    narrow, wide = only(shared, [PATCH]), only(own, [PATCH])
    assert wide.high - wide.low > 3 * (narrow.high - narrow.low)
    assert wide.freedom == pytest.approx(22, abs=3)


def test_a_small_and_scattered_group_keeps_its_own_variance():
    trials = laid_out([GROUP], participants=80, each=1, images=1)
    trials = trials[(trials["group"] == "none") | (trials["participant"] < 20)]
    trials = trials.assign(needed=trials["needed"] * np.where(trials["group"] == "NA", 4, 1))
    a, b = (trials.loc[trials["group"] == level, "needed"] for level in GROUP.levels)
    row = only(trials, [GROUP])
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_ind(b, a, equal_var=False).confidence_interval(), 0.02
    )


def test_the_other_factors_levels_weigh_equally():
    trials = laid_out([PATCH, GROUP])
    trials = trials.assign(needed=10.0 * (trials["group"] == "NA") + (trials["patch"] == "large"))
    thinned = trials[(trials["group"] == "none") | (trials["patch"] == "small") | (trials.index % 4 == 0)]
    assert contrasts(thinned, [PATCH, GROUP], ["needed"])["difference"].tolist() == [1, 10]
    lacking = trials[(trials["group"] == "none") | (trials["patch"] == "small")]
    assert contrasts(lacking, [PATCH, GROUP], ["needed"])["difference"].tolist() == [1, 10]


def test_three_levels_give_every_pair_and_each_interaction_once():
    size = Factor("size", "within", ("3", "5", "7"))
    trials = laid_out([size, GROUP], effects={})
    trials["needed"] += 5 * ((trials["size"] == "7") & (trials["group"] == "NA"))
    pairs = contrasts(trials, [size, GROUP], ["needed"])
    assert (pairs["a"] + pairs["b"]).tolist() == ["35", "37", "57", "noneNA"]
    both = contrasts(trials, [size, GROUP], ["needed"], two_way=True)
    assert both[["b", "by", "by_b"]].to_numpy().tolist() == [["5", "group", "NA"], ["7", "group", "NA"]]
    assert ((both["low"] < [0, 5]) & (both["high"] > [0, 5])).all()


def test_where_everyone_is_right_the_interval_is_not_empty():
    row = only(laid_out([PATCH]).assign(right=True), [PATCH], "right")
    assert (row.difference, row.p) == (0, 1)
    assert -row.low == row.high == pytest.approx(stats.binomtest(0, 24).proportion_ci().high)


@pytest.mark.parametrize("unit", ["participant", "stimulus"])
def test_one_that_is_always_wrong_does_not_make_the_interval_narrower(unit):
    trials = laid_out([PATCH])[3:]
    all_right, one_wrong = (
        only(trials.assign(right=trials[unit] != wrong), [PATCH], "right") for wrong in (-1, 2)
    )
    assert (one_wrong.low, one_wrong.high) == (all_right.low, all_right.high)


def test_one_participant_gives_a_difference_but_no_interval():
    row = only(laid_out([PATCH], participants=1), [PATCH])
    assert math.isfinite(row.difference)
    assert np.isnan([row.low, row.high, row.p]).all()
    assert "2 participants" in row.caution


def test_past_the_limit_there_is_a_remedy(monkeypatch):
    monkeypatch.setattr(mixed_model, "MOST_EFFECTS", 10)
    assert "Fit the export in R" in only(laid_out([PATCH]), [PATCH]).caution


_TRIAL = st.tuples(
    st.integers(0, 4), st.integers(0, 4), st.sampled_from(PATCH.levels), st.sampled_from([0, 1, 1, 2, 500])
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(_TRIAL, min_size=6, max_size=40), st.sampled_from([1e-4, 1, 1e4]))
def test_any_trials_give_an_answer_that_turns_with_the_levels_and_scales_with_the_unit(rows, unit):
    trials = pd.DataFrame(rows, columns=["participant", "stimulus", "patch", "needed"])
    row = only(trials, [PATCH])
    turned = only(trials.assign(needed=trials["needed"] * unit), [PATCH._replace(levels=PATCH.levels[::-1])])
    close = {"rel": 0.02, "abs": 0.02, "nan_ok": True}
    assert (-turned.high / unit, -turned.low / unit) == pytest.approx((row.low, row.high), **close)
    if row.caution.startswith("A condition has fewer"):
        assert row.low < row.difference < row.high
        assert (row.p < 0.05) == (row.low > 0 or row.high < 0)


def test_holm_by_hand():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx(
        [0.06, np.nan, 0.03, 0.06], nan_ok=True
    )


def test_the_json_has_the_fixed_keys_and_blends_nothing():
    trials = laid_out([PATCH, GROUP])
    summary = json.loads(json.dumps(analyze(as_dataset(trials, [PATCH, GROUP])).summary(), allow_nan=False))
    assert {tuple(row) for row in summary["contrasts"]} == {
        ("factor", "a", "b", "measure", "difference", "low", "high", "p")
    }
    assert (len(summary["contrasts"]), len(summary["interactions"]), summary["comparisons"]) == (8, 4, 12)
    accuracy, samples, *_ = summary["contrasts"]
    assert (samples["a"], samples["b"], samples["measure"]) == ("small", "large", "samples_to_recognise")
    assert samples["high"] < 0 < accuracy["low"]
    assert summary["samples_to_recognise"] is summary["accuracy"] is None
    assert summary["complete"]["trials"] == len(trials) > summary["trials"]


def test_wrong_answers_count_and_excluded_sessions_do_not():
    trials = laid_out([PATCH], effects={})
    # With large patches, people fail at whatever takes long.
    trials["needed"] = np.where((trials["patch"] == "large") & (trials["needed"] > 4), 7, trials["needed"])
    trials["excluded_reason"] = np.where(trials["participant"] == 0, "bot", None)
    analysis = analyze(as_dataset(trials, [PATCH]))
    small, large = (part.over_counted["value"]["samples_to_recognise"] for part in analysis.headlines)
    samples = analysis.experiments.all[0].contrasts.set_index("measure").loc["samples_to_recognise"]
    assert large - small < -0.5
    assert samples["difference"] > 0
    assert samples["trials"] == len(trials) - 12


def test_the_reports_curves_end_at_each_conditions_accuracy(monkeypatch):
    analysis = analyze(as_dataset(laid_out([PATCH], participants=8), [PATCH]))
    drawn = []
    monkeypatch.setattr(sections, "_figures", lambda parts: drawn.extend(parts) or ())
    monkeypatch.setattr(sections, "details", lambda part: [])
    monkeypatch.setattr(sections, "_comparison", lambda table: "")
    sections.report_sections(analysis, [])
    accuracy = analysis.experiments.all[0].conditions["accuracy"]
    assert accuracy.min() < 1
    assert [part.curve("accuracy")["value"].iloc[-1] for part in drawn] == pytest.approx(accuracy.tolist())


def test_drop_outs_and_time_outs_stand_beside_the_contrasts():
    trials = laid_out([GROUP], participants=12)
    trials.loc[(trials["group"] == "NA") & (trials.index % 4 == 0), "status"] = "timed_out"
    left = [{"session": 2, "outcome": "vanished"}]
    left += [
        {"session": n, "participant": f"q{n}", "group": "NA", "outcome": "failed_check"} for n in (50, 51)
    ]
    analysis = analyze(as_dataset(trials, [GROUP], left))
    table = analysis.tables()["conditions"]
    assert table[
        ["condition", "participants", "dropped_out", "complete", "timed_out"]
    ].to_numpy().tolist() == [
        ["group=none", 6, 0, 72, 0],
        ["group=NA", 8, 3, 54, 18],
    ]
    shown = " ".join(" ".join(terminal_lines(analysis)).split())
    assert "not completed: 0% in none, 25% in NA" in shown
    assert "dropped out: 0% in none, 38% in NA" in shown
    assert "4 comparisons were made" in shown


def test_versions_of_a_design_are_never_joined():
    trials = laid_out([PATCH])
    trials["design"] = np.where(trials["participant"] < 8, 1, 2)
    trials.loc[trials["participant"] == 0, ["patch", "design"]] = None
    found = analyze(as_dataset(trials, [PATCH])).experiments
    assert [(each.data.name, len(each.trials)) for each in found.all] == [
        ("made (simulated), design 2", 16 * 12),
        ("made (simulated), design 1", 7 * 12),
    ]
    assert "leave out 12 trials" in found.notes[-1]


@pytest.mark.parametrize("status", ["complete", "timed_out"])
def test_a_pilot_of_one_condition_says_why_there_is_no_contrast(status):
    analysis = analyze(as_dataset(laid_out([GROUP], participants=1).assign(status=status), [GROUP]))
    assert analysis.summary()["contrasts"] == []
    assert "Only one level of group" in " ".join(terminal_lines(analysis))


def test_a_note_names_the_rules_and_measures_that_it_is_about():
    data = as_dataset(laid_out([PATCH]).assign(needed=lambda trials: trials["needed"].clip(upper=6)), [PATCH])
    data = replace(data, numbered_rules={1: Rules(episodes=6), 2: Rules(episodes=6, ending="when_sure")})
    differing, all_right = analyze(data).experiments.all[0].notes
    assert differing.startswith("The conditions differ in ending")
    assert all_right.startswith("Accuracy: Every trial had the same outcome")


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"patch_cells": 3}, {"patch_cells": 7}, "differ in the glimpse's size"),
        ({"response": "none"}, {"response": "none", "episodes": 9}, "differ in how long people may look"),
        ({"ending": "when_sure"}, {"ending": "when_sure", "background": "none"}, "give up early"),
        ({}, {"radius_px": 9, "background": "none"}, None),
    ],
)
def test_a_note_says_where_the_rules_alone_move_a_measure(first, second, words):
    data = as_dataset(laid_out([PATCH], participants=8).assign(sure=True), [PATCH])
    data = replace(data, numbered_rules={1: Rules(**first), 2: Rules(**second)})
    notes = analyze(data).experiments.all[0].notes
    assert words in notes[0] if words else not notes


def test_trials_without_classes_are_compared_by_their_clicks_and_area():
    data = as_dataset(laid_out([PATCH], participants=8), [PATCH])
    rules = {key: replace(each, response="none") for key, each in data.numbered_rules.items()}
    episodes = data.episodes[
        (data.episodes["patch"] == "small") | (data.episodes["episode"] <= 3 + data.episodes["trial"] % 2)
    ]
    trials, episodes = data.trials.drop(columns="episodes_done"), episodes.assign(classes=None)
    free = Dataset.build(
        "free",
        "simulated",
        trials=trials,
        episodes=episodes,
        sets=data.sets,
        numbered_rules=rules,
        factors=[PATCH],
    )
    clicks, area = analyze(free).experiments.summary()["contrasts"]
    assert (clicks["measure"], area["measure"]) == ("clicks", "area_seen")
    assert clicks["low"] < -2.5 < clicks["high"] < 0 < area["low"]


def test_an_export_of_usable_trials_alone_gives_no_contrast_and_no_accuracy(tmp_path):
    data = as_dataset(laid_out([PATCH], participants=4), [PATCH])
    analysis = analyze(export(data, tmp_path / "out", "attentionmnist").folder)
    shown = " ".join(terminal_lines(analysis))
    assert "would bias contrasts" in shown
    assert "Accuracy" not in shown


def test_an_experiments_report_has_its_contrasts_and_not_the_papers_figures(tmp_path):
    trials = laid_out([PATCH], participants=6, each=4, images=8)
    write_report(analyze(as_dataset(trials, [PATCH])), tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "Differences between levels" in report
    assert "We varied patch within participants" in report
    assert "The paper (people)" not in report
