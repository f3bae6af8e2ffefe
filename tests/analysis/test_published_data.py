import json
import shutil

import numpy as np
import pytest

from attention_mnist.analysis import export, load, measure
from attention_mnist.analysis.measures.sample import ALL_CLASSES
from attention_mnist.core.errors import UserError
from support.analysis import record, run


def test_the_command_reproduces_the_paper(published_file):
    result = json.loads(run("analyze", published_file, "--json").stdout)
    assert result["trials"] == 1736
    assert round(result["samples_to_recognise"], 3) == 4.179
    assert round(result["seconds_to_recognise"], 2) == 36.04
    assert round(result["area_seen"], 4) == 0.1353
    assert result["parts"][0]["paper"]["area_seen"] == 0.113
    assert result["parts"][0]["resampled_by"] == "stimulus"


def test_the_other_known_figures(published_digits):
    measures = measure(published_digits)
    assert measures.curve("accuracy")["value"][[1, 12]].round(3).tolist() == [0.317, 0.998]
    assert round(measures.overall["value"]["score"], 2) == 9.11
    link = measures.confusion_and_duration.set_index(["label", "from_episode"])["value"]
    assert round(link[ALL_CLASSES, 1], 2) == 0.87
    likeness = measures.likeness.query("phase == 'all'")["value"].round(2)
    assert (likeness.min(), likeness.max()) == (0.65, 0.87)
    assert measures.responses["usable_trials"].agg(["size", "sum"]).tolist() == [150, 1736]


def test_clicks_lie_on_the_ink_and_would_not_with_rows_and_columns_swapped(published_digits):
    episodes = published_digits.episodes
    images = np.stack([published_digits.set.item(name).image for name in episodes["stimulus"]])
    each, row, col = np.arange(len(images)), episodes["row"], episodes["col"]
    assert images[each, row, col].mean() > 130
    assert images[each, np.minimum(col, 24), row].mean() < 90

    counts = measure(published_digits).click_maps().sum(axis=1)[:, :25, :25]
    means = published_digits.set.class_means[:, :25, :25]
    ink, swapped = ((maps * means).sum(axis=(1, 2)) for maps in (counts, counts.transpose(0, 2, 1)))
    assert (ink > swapped).all()


def test_the_fixed_first_glimpse_is_no_click(published_digits):
    assert published_digits.rules.first_glimpse == "fixed"
    by_episode = measure(published_digits).click_maps().sum(axis=(0, 2, 3))
    assert by_episode.tolist() == [0] + [1736] * 11


@pytest.mark.parametrize("through", [None, "csv"])
def test_exporting_gives_the_same_bytes_back(published_digits, published_file, tmp_path, through):
    past_the_edge = published_digits.episodes.query("raw_row == '25'")
    assert past_the_edge["row"].tolist() == [24] * 6
    source = export(published_digits, tmp_path / "between", through).folder if through else published_digits
    out = export(source, tmp_path / "out", "attentionmnist").folder
    assert (out / "Data" / "mnist.json").read_bytes() == published_file.read_bytes()
    assert len(list((out / "Stimuli" / "MNIST").glob("*_*.jpeg"))) == 150


def test_figures_need_no_images(published_file, tmp_path):
    data = load(shutil.copy(published_file, tmp_path))
    assert data.set.stimulus_set is None
    assert "--data" in data.set.missing_images
    assert measure(data).likeness["value"].notna().all()


def saved(tmp_path, records, encoding="utf-8"):
    (tmp_path / "responses.json").write_text(json.dumps(records), encoding=encoding)
    return tmp_path / "responses.json"


def test_letter_cases_are_separate_sets(tmp_path):
    assert load(saved(tmp_path, [record(label="C")])).set.name == "emnist-upper"
    assert load(saved(tmp_path, [record(label="c")])).set.name == "emnist-lower"
    with pytest.raises(UserError, match=r"record 3 \(stimulus 01_9\) has the Label 'c'"):
        load(saved(tmp_path, [record(label="C"), record(label="C"), record("01_9", "c")]))
    with pytest.raises(UserError, match=r"record 1 .*Class 'c'"):
        load(saved(tmp_path, [record(label="C", choice="c")]))


def test_a_file_saved_by_another_program_reads_the_same(tmp_path):
    response = record(choice="7_ 5")
    response["Label"] = 5
    response["Data"] = dict(sorted(response["Data"].items()))
    response["Data"]["Glimpse_1"] |= {"x-coordinate": 1.0, "Duration (seconds)": None}
    episodes = load(saved(tmp_path, [response], "utf-8-sig")).episodes
    assert episodes["row"].tolist() == list(range(1, 13))
    assert episodes["col"].tolist() == list(range(11, 23))
    assert set(episodes["classes"]) == {"5|7"}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.pop("Glimpse_12"), "has no Glimpse_12"),
        (lambda data: data.update(Glimpse_13={}), "more than 12 glimpses"),
        (lambda data: data.update(Glimpse_2=None), "no x-coordinate in Glimpse_2"),
        (lambda data: data["Glimpse_4"].pop("Class"), "no Class in Glimpse_4"),
        (lambda data: data["Glimpse_4"].update(Class="5_x"), "Glimpse_4 has Class '5_x'"),
        (lambda data: data["Glimpse_4"].update(Class=""), "Glimpse_4 has Class ''"),
        (lambda data: data["Glimpse_4"].update({"x-coordinate": "120"}), "a row from 0 to 24"),
        (lambda data: data["Glimpse_4"].update({"y-coordinate": "-1"}), "a column from 0 to 26"),
        (lambda data: data["Glimpse_4"].update({"Duration (seconds)": "nan"}), "number of seconds"),
    ],
)
def test_a_faulty_record_is_named(tmp_path, damage, message):
    records = [record(), record("02_77")]
    damage(records[1]["Data"])
    with pytest.raises(UserError, match=rf"record 2 \(stimulus 02_77\).*{message}"):
        load(saved(tmp_path, records))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps([record()] * 3)[:-200], "breaks off at record 3"),
        ("", "cut short or is not JSON"),
        ("[]", "holds no responses"),
        ("{}", "a list of responses"),
        ("[1]", "record 1 has no Stimuli"),
        ("[" * 100_000, "depth limit exceeded"),
    ],
    ids=["truncated", "blank", "no responses", "an object", "a number", "nested"],
)
def test_a_file_that_is_not_whole_says_so(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    result = run("analyze", tmp_path / "bad.json")
    assert result.exit_code == 1
    assert message in result.stderr
