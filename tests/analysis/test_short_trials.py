"""Complete trials with fewer episodes than their rules allow."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from attention_mnist.analysis import Dataset, analyze, export, load, measure, write_report
from attention_mnist.analysis.dataset import SHORT_TRIALS_NOTE
from attention_mnist.analysis.exports.manifest import FORMATS
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.presentation import terminal_lines
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules
from support.analysis import random_set, read_rows, write_rows

SET = random_set("ab", rows=9, cols=11)
CLICKS = [(0, 0), (4, 4), (4, 5), (8, 10)]  # reveal 4, 13, 16 and 20 cells
TRIALS = [("a-0", "a"), ("a-1", "a|b b a a"), ("b-0", "a b"), ("b-1", "b a|b"), ("a-0", "a a b")]


def dataset(trials=TRIALS):
    """Episode n takes n seconds, and the rules allow five."""
    episodes = [
        (trial, episode, *CLICKS[episode - 1], classes, episode if episode > 1 else None)
        for trial, (_, choices) in enumerate(trials, start=1)
        for episode, classes in enumerate(choices.split(), start=1)
    ]
    return Dataset.build(
        "mixed",
        "simulated",
        trials=pd.DataFrame(
            {"trial": trial, "stimulus": name, "label": name[0], "set": SET.name, "protocol": 1}
            for trial, (name, _) in enumerate(trials, start=1)
        ).assign(status="complete"),
        episodes=pd.DataFrame(episodes, columns=["trial", "episode", "row", "col", "classes", "duration_s"]),
        sets={SET.name: SetInfo.of(SET)},
        numbered_rules={1: Rules(episodes=5, patch_cells=3)},
    )


def test_outcomes_and_curves_worked_by_hand():
    data = dataset()
    assert data.trials["episodes_done"].tolist() == [1, 4, 2, 2, 3]
    assert data.trials["usable"].tolist() == [True, True, True, True, False]
    assert data.trials["score"].tolist() == [5, 3.5, 4, 3, 2]
    assert data.trials["samples_to_recognise"].tolist() == [1, 3, 2, 5, 5]
    assert data.trials["seconds_to_recognise"].tolist() == [0, 5, 2, 2, 5]
    assert data.trials["area_seen"].tolist() == [cells / 99 for cells in (4, 16, 13, 13, 16)]
    measures = measure(data)
    np.testing.assert_allclose(measures.curve("accuracy")["value"], [2 / 4, 2 / 4, 3 / 4, 3 / 4, 3 / 4])
    np.testing.assert_allclose(measures.curve("duration_s")["value"], [np.nan, 2, 3, 4, np.nan])
    assert measures.click_maps().sum(axis=(0, 2, 3)).tolist() == [4, 3, 1, 1, 0]
    # Set sizes of 5/4, 4/3 and 1 are followed by 2, 3 and 4 seconds.
    assert measures.confusion_and_duration["value"].iloc[-2] == pytest.approx(-((27 / 52) ** 0.5))
    summary = json.loads(json.dumps(analyze(data).summary(), allow_nan=False))
    assert (summary["trials"], summary["samples_to_recognise"]) == (4, 11 / 4)
    assert f"mixed (simulated): {SHORT_TRIALS_NOTE}" in summary["notes"]


@pytest.mark.parametrize(("trials", "lengths"), [(TRIALS, [1, 2]), (TRIALS[:1], [1])])
def test_the_report_replays_each_trial_to_its_own_end(tmp_path, trials, lengths):
    write_report([dataset(trials)], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert SHORT_TRIALS_NOTE in page
    assert [each.count('class="frame"') for each in page.split('class="replay"')[1:]] == lengths


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_them_back(tmp_path, format):
    data = dataset(TRIALS[:4] if format == "attentionmnist" else TRIALS)  # the fifth is not usable
    done = export(dataset(), tmp_path / "out", format)
    again = load(done.folder)
    assert SHORT_TRIALS_NOTE in done.notes
    assert any("fewer Glimpse entries" in note for note in done.notes) == (format == "attentionmnist")
    pd.testing.assert_frame_equal(again.trials, data.trials)
    pd.testing.assert_frame_equal(again.episodes[data.episodes.columns], data.episodes)


def test_a_study_with_a_short_trial_is_exported_with_its_flags(filled_study, filled_data, tmp_path):
    study = shutil.copytree(filled_study, tmp_path / "study")
    usable = filled_data.usable()
    trial = int(usable.trials.query("samples_to_recognise == 2")["trial"].iloc[0])
    with closing(sqlite3.connect(study / "study.db")) as database, database:
        for table in ("choices", "clicks"):
            database.execute(f"DELETE FROM {table} WHERE trial_id = ? AND episode > 3", [trial])
        database.execute("UPDATE trials SET episodes = 3 WHERE id = ?", [trial])
        database.execute("UPDATE flag_checks SET progress = 0")
    for format in FORMATS:
        again = load(export(study, tmp_path / format, format).folder).usable()
        assert len(again.episodes) == len(usable.episodes) - 9
        assert again.trials["samples_to_recognise"].equals(usable.trials["samples_to_recognise"])


def test_a_study_that_lost_a_last_episode_is_refused(filled_study, tmp_path):
    study = shutil.copytree(filled_study, tmp_path / "study")
    with closing(sqlite3.connect(study / "study.db")) as database, database:
        for table in ("choices", "clicks"):
            database.execute(f"DELETE FROM {table} WHERE episode = 12")
    with pytest.raises(UserError, match="lacks an episode"):
        load(study)


def test_a_table_that_lost_a_last_episode_is_refused(tmp_path):
    folder = export(dataset(), tmp_path / "out").folder
    write_rows(folder / "episodes.csv", read_rows(folder / "episodes.csv")[:-1])
    with pytest.raises(UserError, match=r"trial 5 lacks an episode.*11 records, but 12 were exported"):
        load(folder)
    column = (rows := read_rows(folder / "trials.csv"))[0].index("episodes_done")
    write_rows(folder / "trials.csv", [row[:column] + row[column + 1 :] for row in rows])
    with pytest.raises(UserError, match="11 records, but 12 were exported"):
        load(folder)


@pytest.mark.parametrize(
    ("record", "glimpse", "message"),
    [(1, 4, "8 glimpses, but 9 were exported"), (1, 2, "has no Glimpse_2"), (0, 1, "has no Glimpse_1")],
)
def test_a_record_that_lost_a_glimpse_is_refused(tmp_path, record, glimpse, message):
    folder = export(dataset(), tmp_path / "out", "attentionmnist").folder
    (file,) = (folder / "Data").iterdir()
    records = json.loads(file.read_text())
    del records[record]["Data"][f"Glimpse_{glimpse}"]
    file.write_text(json.dumps(records))
    with pytest.raises(UserError, match=message):
        load(folder)


def test_a_complete_trial_has_an_episode():
    with pytest.raises(UserError, match="trial 2 lacks an episode"):
        dataset([("a-0", "a"), ("a-1", "")])


class AlwaysA:
    def class_probabilities(self, view):
        return [1, 0]

    def click_probabilities(self, view):
        return np.ones(view.canvas.shape)


def test_a_predictor_is_scored_on_the_episodes_played():
    found = evaluate(AlwaysA, dataset())
    assert found.summary()["choice_jaccard"] == pytest.approx((1 + 2.5 + 1 + 0.5 + 2) / 12)
    assert found.predictions["click_gain_bits"].count() == 7
    assert f"mixed: {SHORT_TRIALS_NOTE}" in terminal_lines(found)
    # With no later click to learn from, the centre bias is uniform, like this predictor.
    assert evaluate(AlwaysA, dataset(TRIALS[:2])).summary()["click_gain_bits"] == pytest.approx(0)
