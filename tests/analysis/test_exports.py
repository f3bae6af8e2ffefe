import hashlib
import json
import random
import re
import shutil

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.analysis import analyze, export, from_progress, load, measure
from attention_mnist.analysis.columns import Column
from attention_mnist.analysis.exports import writing
from attention_mnist.analysis.exports.manifest import FORMATS
from attention_mnist.analysis.exports.tables import read_table, write_table
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import Rules
from attention_mnist.simulation.crowd import Crowd, simulate
from support.analysis import random_set, read_rows, steps, write_rows


@pytest.fixture(scope="module")
def exported(filled_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    return {format: export(filled_data, folder / format, format).folder for format in FORMATS}


@pytest.fixture
def csv_export(exported, tmp_path):
    return shutil.copytree(exported["csv"], tmp_path / "copy")


def test_a_simulated_study_gives_the_same_estimates_from_every_format(make_study, serve, tmp_path):
    study = make_study(session={"trials": 3})
    assert (
        simulate(study.folder, Crowd(6, at_once=2, careless=0.3, dropout=0.2), url=serve(study).url).errors
        == 0
    )
    direct = measure(load(study.folder))
    assert 0 < direct.trials < len(direct.data.trials)
    for format in FORMATS:
        again = measure(load(export(study.folder, tmp_path / format, format).folder))
        assert (again.data.kind, again.trials) == ("simulated", direct.trials)
        for table in ("overall", "by_class", "by_episode", "confusion", "confusion_and_duration", "likeness"):
            np.testing.assert_allclose(
                getattr(again, table)["value"], getattr(direct, table)["value"], atol=1e-9
            )
        assert np.array_equal(again.click_maps(), direct.click_maps())
        assert again.responses["usable_trials"].equals(direct.responses["usable_trials"])


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_tables_come_back_whole(filled_data, exported, format):
    again = load(exported[format])
    assert set(again.trials["exclusion"].dropna()) == {"wrong_last_choice", "timed_out"}
    for table in ("trials", "episodes", "sessions"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(filled_data, table))


@pytest.mark.parametrize("format", FORMATS)
def test_every_file_has_its_checksum_and_the_datasheet_its_facts(exported, format):
    folder = exported[format]
    listed = dict(line.split("  ")[::-1] for line in (folder / "checksums.sha256").read_text().splitlines())
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".sha256"]
    assert listed == {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }
    sheet = (folder / "DATASHEET.md").read_text()
    for fact in ("Simulated data", "| Trials | 200 |", "| patch_cells | 5 |", "LeCun", "Baruah"):
        assert fact in sheet


def test_the_dictionary_explains_every_column(exported, digits):
    dictionary = pd.read_csv(exported["csv"] / "data_dictionary.csv")
    for table in ("trials", "episodes", "sessions", "stimuli", "questions"):
        assert (
            dictionary.query("table == @table")["column"].tolist()
            == read_rows(exported["csv"] / f"{table}.csv")[0]
        )
    first = pd.read_csv(exported["csv"] / "stimuli.csv").iloc[0]
    with PIL.Image.open(exported["csv"] / first["image"]) as picture:
        assert np.array_equal(np.array(picture)[::10, ::10], digits.by_name[first["stimulus"]].image)


def test_code_for_the_published_data_reads_ours(exported, filled_data, real_data, tmp_path):
    folder, usable = exported["attentionmnist"], filled_data.usable()
    records = json.loads((folder / "Data" / "mnist.json").read_text())
    assert len(records) == len(usable.trials)
    assert list(records[0]) == ["Stimuli", "Label", "Data"]
    second = usable.episodes.iloc[1]
    assert records[0]["Data"]["Glimpse_2"] == {
        "x-coordinate": str(second["row"]),
        "y-coordinate": str(second["col"]),
        "Duration (seconds)": str(second["duration_s"]),
        "Class": second["classes"].replace("|", "_"),
    }
    assert all((folder / "Stimuli" / "MNIST" / f"{each['Stimuli']}.jpeg").is_file() for each in records)
    # Away from its export, INDEX alone must find the right image in MNIST.
    alone = load(shutil.copy(folder / "Data" / "mnist.json", tmp_path), data=real_data)
    assert np.array_equal(
        alone.set.item(records[0]["Stimuli"]).image, usable.set.item(second["stimulus"]).image
    )
    assert "not one of the authors' three files" in alone.notes[0]
    assert load(folder / "Data" / "mnist.json").kind == "simulated"


def test_a_person_left_out_of_a_selection_is_in_no_table(filled_data, tmp_path):
    export(filled_data.select(filled_data.trials["participant"] != "sim-000003"), tmp_path / "out")
    text = "".join(path.read_text() for path in (tmp_path / "out").glob("*.csv"))
    assert "sim-000002" in text
    assert "sim-000003" not in text


def test_a_failed_export_leaves_the_earlier_one(filled_data, csv_export, monkeypatch):
    before = (csv_export / "checksums.sha256").read_bytes()

    def disk_full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(writing, "write_checksums", disk_full)
        for out in (csv_export, csv_export.parent / "new"):
            with pytest.raises(OSError, match="No space"):
                export(filled_data.usable(), out)
    assert list(csv_export.parent.iterdir()) == [csv_export]
    assert (csv_export / "checksums.sha256").read_bytes() == before
    assert export(filled_data.usable(), csv_export).trials == len(load(csv_export).trials) < 200


def test_only_an_untouched_export_of_the_same_thing_is_replaced(filled_data, filled_study, csv_export):
    with pytest.raises(UserError, match=r"holds another export \(filled, simulated, csv\)"):
        export(filled_data, csv_export, "parquet")
    (csv_export / "my notes.txt").write_text("Mine")
    for out in (csv_export, filled_study):
        with pytest.raises(UserError, match="files that an export did not write"):
            export(filled_data, out)
    assert (csv_export / "my notes.txt").exists()


def test_odd_class_names_stay_text_and_stay_apart(tmp_path):
    classes = ("=A1", "+", "-", "'", "NA", "a", "A", "01", "1", 'x,"y";z', "é/..")
    odd = random_set(classes, name="../odd", per_class=1)
    data = from_progress(
        "odd", odd, Rules(episodes=1), [(item, steps([(1, 2)], [[item.label]])) for item in odd.items]
    )
    for format in FORMATS:
        again = load(export(data, tmp_path / format, format).folder)
        assert again.episodes["classes"].tolist() == again.trials["label"].tolist() == list(classes)
    analyze(data).save_tables(tmp_path / "tables")
    cells = [cell for path in tmp_path.rglob("*.csv") for row in read_rows(path) for cell in row]
    assert "'=A1" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-(?![0-9])", cell)]
    assert {path.name for path in tmp_path.iterdir()} == {*FORMATS, "tables"}


def test_the_authors_format_refuses_a_class_with_its_separator(tmp_path):
    signs = random_set(["stop_sign", "tree"])
    data = from_progress("signs", signs, Rules(episodes=1), [(signs.items[-1], steps([(0, 0)], [["tree"]]))])
    with pytest.raises(UserError, match="cannot hold 'stop_sign'"):
        export(data, tmp_path / "out", "attentionmnist")


@settings(max_examples=40)
@given(
    st.lists(st.text("=+-@'\",;|\n\t 1.aé", min_size=1).filter(lambda text: text == text.strip()), min_size=1)
)
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("text") / "table.csv"
    write_table(pd.DataFrame({"key": range(len(texts)), "words": texts}), path)
    assert (
        read_table(path, [Column("key", "key", ""), Column("words", "text", "")])["words"].tolist() == texts
    )


def as_a_spreadsheet_saves(rows):
    def cell(text):
        return f"{float(text):.10g}".replace(".", ",") if re.fullmatch(r"[0-9]+\.[0-9]+", text) else text

    header, *body = ([*map(cell, row[::-1])] for row in rows)
    random.Random(0).shuffle(body)
    blank = [""] * len(header)
    return [
        ["Our study"],
        [],
        [f" {name.title()}" for name in header],
        *body[:5],
        blank,
        *body[5:],
        blank,
        [],
    ]


@pytest.mark.parametrize("delimiter", [";", "\t", ","])
def test_saving_in_a_spreadsheet_changes_no_figure(csv_export, filled_data, delimiter):
    for path in csv_export.glob("*.csv"):
        write_rows(path, as_a_spreadsheet_saves(read_rows(path)), "utf-8-sig", delimiter=delimiter)
    again = measure(load(csv_export / "episodes.csv"))
    pd.testing.assert_frame_equal(again.overall, measure(filled_data).overall, rtol=0, atol=1e-12)


def as_r_saves(path, separator, decimal):
    """What `write.csv` and `write.csv2` make of a table whose yes-or-no columns are logical."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    logical = table.columns.intersection(["usable", "provisional", "trusted", "hit", "retired"])

    def cell(name, value):
        if pd.isna(value):
            return "NA"
        if name in logical:
            return "TRUE" if value else "FALSE"
        return f'"{value}"' if isinstance(value, str) else f"{value:.15g}".replace(".", decimal)

    lines = [[f'"{name}"' for name in ("", *table)]]
    for number, row in enumerate(table.to_dict("records"), start=1):
        lines.append([f'"{number}"', *(cell(*pair) for pair in row.items())])
    path.write_text("".join(separator.join(line) + "\n" for line in lines))


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_saving_in_r_changes_no_value(csv_export, filled_data, separator, decimal):
    for path in csv_export.glob("*.csv"):
        as_r_saves(path, separator, decimal)
    assert separator.join(["FALSE", "NA"]) in (csv_export / "sessions.csv").read_text()
    again = load(csv_export)
    for table in ("trials", "episodes", "sessions"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(filled_data, table), rtol=1e-12)


def test_the_text_na_is_not_a_missing_value(tmp_path):
    path, columns = tmp_path / "table.csv", [Column("key", "key", ""), Column("words", "text", "")]
    write_table(pd.DataFrame({"key": [1, 2], "words": ["NA", None]}), path)
    write_rows(path, [*read_rows(path), ["3", "NA"]])  # unquoted, as spreadsheets save
    path.write_text(path.read_text() + '4,"NA"\n')
    assert read_table(path, columns)["words"].astype(object).fillna("").tolist() == ["NA", "", "", "NA"]


def test_an_export_from_when_provisional_trials_were_usable_still_opens(csv_export, filled_data):
    rows = read_rows(csv_export / "trials.csv")
    first_usable = int(filled_data.trials["usable"].argmax()) + 1
    write_rows(
        csv_export / "trials.csv", [row[:-1] for row in setting("provisional", "1", first_usable)(rows)]
    )
    with pytest.raises(UserError, match="the values of provisional are not those exported"):
        load(csv_export)
    manifest = json.loads((csv_export / "manifest.json").read_text())
    del (
        manifest["fingerprints"]["trials"]["provisional"],
        manifest["questions"],
        manifest["sets"][0]["retired"],
    )
    (csv_export / "manifest.json").write_text(json.dumps(manifest))
    assert load(csv_export).not_usable() == filled_data.not_usable() | {"session_provisional": 1}


def setting(column, value, row=2):
    def edit(rows):
        rows[row][rows[0].index(column)] = value
        return rows

    return edit


@pytest.mark.parametrize(
    ("table", "edit", "message"),
    [
        ("episodes", lambda rows: rows[:3] + rows[4:], "trial 1, episode 4 follows a missing episode"),
        (
            "episodes",
            lambda rows: rows[:-3],
            r"trial 200 lacks an episode.*records, but [\d,]+ were exported",
        ),
        ("episodes", lambda rows: [*rows[:-1], rows[-1][:9]], "cut short.*sim-000020,200,12"),
        ("episodes", lambda rows: [*rows, rows[1]], "trial 1, episode 1 appears twice"),
        ("episodes", lambda rows: [row[:7] + row[8:] for row in rows], "no column 'row'"),
        ("episodes", lambda rows: rows[1:], "no header row"),
        ("episodes", setting("classes", "7|x"), r"trial 1, episode 2 has the choice '7\|x'"),
        ("episodes", setting("row", "25"), "trial 1, episode 2 has row 25"),
        ("episodes", setting("row", ""), "row 3: row is empty"),
        ("episodes", setting("col", "1,5"), "row 3: col is '1,5', which is not a whole number"),
        ("episodes", setting("duration_s", "1.Jul"), "row 3: duration_s is '1.Jul'"),
        ("episodes", setting("duration_s", "1730"), "the values of duration_s are not those exported"),
        ("trials", lambda rows: rows[:-1], "trial 200, episode 1 is not in the trials table"),
        ("trials", setting("label", "x"), "trial 2 has the label 'x'"),
        ("trials", setting("status", "done"), "trial 2 has the unknown status 'done'"),
        ("sessions", lambda rows: rows[:-1], "19 records, but 20 were exported"),
    ],
)
def test_a_damaged_table_names_the_cause(csv_export, table, edit, message):
    path = csv_export / f"{table}.csv"
    write_rows(path, edit(read_rows(path)))
    with pytest.raises(UserError, match=message):
        load(csv_export)


@pytest.mark.parametrize(
    ("format", "file", "damage", "message"),
    [
        ("parquet", "episodes.parquet", lambda content: content[:-100], "episodes.parquet is cut short"),
        ("csv", "manifest.json", lambda content: content[:100], "manifest.json is not an export's manifest"),
        ("csv", "trials.csv", lambda content: content.decode().encode("utf-16"), "not UTF-8"),
        ("csv", "trials.csv", None, "trials.csv is missing"),
        ("csv", "manifest.json", None, "no manifest.json"),
        (
            "attentionmnist",
            "Data/mnist.json",
            lambda content: json.dumps(json.loads(content)[1:]).encode(),
            "were exported",
        ),
    ],
)
def test_a_damaged_file_names_the_cause(exported, tmp_path, format, file, damage, message):
    path = shutil.copytree(exported[format], tmp_path / "copy") / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(UserError, match=message):
        load(tmp_path / "copy")
