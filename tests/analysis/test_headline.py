import pytest

from attention_mnist.analysis import analyze, from_progress
from attention_mnist.analysis.report.methods import methods_blocks
from attention_mnist.analysis.wording import efficiency_table, terminal_lines
from attention_mnist.core.task import Rules
from benchmarks.made_experiment import GROUP, PATCH, as_dataset, laid_out
from support.analysis import steps


def played(digits, rules, right=(True,), name="mine"):
    """Right answers come at once, and wrong ones never settle."""
    trials = [
        (item, steps([(1, 1)] * rules.episodes, [item.label if is_right else "9"] * rules.episodes))
        for item, is_right in zip((each for each in digits.stimuli if each.label != "9"), right, strict=False)
    ]
    return from_progress(name, digits, rules, trials, kind="simulated")


def test_accuracy_and_all_trials_come_before_the_usable_ones(digits):
    analysis = analyze(played(digits, Rules(), [True, True, True, False]))
    _, columns, accuracy, samples, *_ = terminal_lines(analysis)
    assert columns.index("All complete trials") < columns.index("Usable trials only (3)")
    assert accuracy.split()[:2] == ["Accuracy", "75.0%"]
    assert samples.index("3.750") < samples.index(" 1.000 [") < samples.index("the paper: 4.2")
    found = analysis.headline()
    assert (found["accuracy"], found["complete"]["samples_to_recognise"], found["samples_to_recognise"]) == (
        0.75,
        3.75,
        1,
    )


@pytest.mark.parametrize(
    "changed",
    [
        {"episodes": 4},
        {"patch_cells": 7},
        {"background": "none"},
        {"glimpses": "vanish"},
        {"aperture": "round"},
    ],
)
def test_the_papers_figure_stays_with_its_protocol(digits, changed):
    analysis = analyze(played(digits, Rules(**changed)))
    assert "paper" not in " ".join(terminal_lines(analysis))
    assert analysis.summary()["parts"][0]["paper"] is None
    both = analyze(played(digits, Rules(), name="usual"), played(digits, Rules(**changed)))
    assert efficiency_table(both.headlines)["Source"][1].endswith("under the rules of the row above")


def test_rules_edited_between_batches_are_not_blended():
    data = as_dataset(laid_out([PATCH], participants=4), [])  # two protocols, and no factor
    summary = analyze(data).summary()
    assert summary["samples_to_recognise"] is summary["complete"]["area_seen"] is None
    assert "never blended" in summary["notes"][-1]
    assert [part["protocol"]["patch_cells"] for part in summary["parts"]] == [3, 7]


def test_the_methods_paragraph_has_what_a_paper_needs():
    changed = [{"session": 1, "excluded_reason": "a bot"}, {"session": 2, "outcome": "stopped_early"}]
    analysis = analyze(as_dataset(laid_out([PATCH, GROUP]), [PATCH, GROUP], changed))
    paragraph, _ = methods_blocks(analysis.datasets[0], analysis.experiments.all)
    for fact in (
        "Simulated data",
        "24 participants took part through Prolific on 15 January 2027: 23 finished and 1 stopped early.",
        "We excluded 1 session (a bot: 1).",
        "a median of 12.0 minutes",
        "base pay of £1.50, and with the bonus a median of £1.80 (£9.00 an hour)",
        "a mouse or trackpad for 18 and a touch screen for 6",
        "40 images of the set mnist",
        "patch within participants (small: patch_cells = 3; large: patch_cells = 7)",
        "group between participants (none; NA)",
        "linear mixed model",
    ):
        assert fact in paragraph
