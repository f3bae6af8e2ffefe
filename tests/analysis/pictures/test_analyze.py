"""Maps by picture through `analyze`."""

import json
import re
import shutil

import pandas as pd
import pytest
from PIL import Image

from attention_mnist.analysis import analyze, export, load, write_report
from attention_mnist.analysis.pictures import report
from attention_mnist.analysis.pictures.agreement import Curve, viewers_needed
from attention_mnist.core.errors import UserError
from support.analysis import run
from support.pictures import picture_study, write_photographs
from support.viewers import Viewer

APERTURES = {"name": "size", "vary": "between", "levels": {"small": {"radius_px": 9}, "large": {}}}


def viewed_study(make_study, viewers, **settings):
    study = picture_study(make_study, session={"trials": 4}, **settings)
    batch = study.open_batch("simulated", viewers)
    for seed in range(viewers):
        Viewer(study, batch, seed).finish()
    return study.folder


def test_real_clicks_against_real_gaze(real_data):
    osie = real_data / "bubbleview-osie"
    options = ("--images", osie / "images", "--against", osie / "gaze.csv", "--sigma-px", 19, "--json")
    found = json.loads(run("analyze", osie / "clicks.csv", *options).stdout)
    assert (round(found["map_correlation"], 3), round(found["map_nss"], 3)) == (0.804, 2.906)
    [maps] = found["maps"]
    ten = maps["by_viewers"][9]
    assert (ten["viewers"], ten["correlation"], ten["nss"]) == pytest.approx((10, 0.76, 2.75), abs=0.02)
    # What two groups of two viewers foretell is near what the larger groups then show.
    early = Curve([each["between_groups"] for each in maps["by_viewers"][:2]], [])
    assert abs(viewers_needed(early) - maps["viewers_needed"]) <= 1


def test_one_kind_of_a_study_is_compared_with_an_export_of_another(make_study, tmp_path):
    study = picture_study(make_study, task={"episodes": 2}, session={"trials": 4})
    for kind in ("pilot", "simulated"):
        Viewer(study, study.open_batch(kind, 1)).finish()
    export(study.folder, out := tmp_path / "export", "csv", kind="pilot")
    for against in (out, out / "scanpaths.csv"):
        said = run("analyze", study.folder, "--kind", "simulated", "--against", against).stdout
        assert re.search(r"\(simulated\) against .* \(pilot\): 8 points on 4 pictures, 1 viewer each", said)


def test_a_study_its_export_and_its_table_give_the_same_maps(make_study, tmp_path):
    study = viewed_study(make_study, 2, task={"episodes": 4})
    export(study, out := tmp_path / "export", "csv")
    table, pictures = out / "scanpaths.csv", out / "pictures"
    copy = shutil.copy(table, out / "mine.csv")
    for found in (
        analyze(study, against=out),
        analyze(table, against=study),
        analyze(copy, images=pictures, against=table),
        analyze(out, against=copy),
    ):
        assert found.summary()["map_correlation"] == pytest.approx(1)
        assert "Simulated data" in " ".join(found.summary()["notes"])
    assert "--images was not used" in analyze(table, images=pictures).maps.notes[0]
    # The same points, on copies of the pictures at twice the size.
    points = pd.read_csv(table)
    points[["x_px", "y_px"]] *= 2
    points.to_csv(tmp_path / "gaze.csv")
    for path in pictures.iterdir():
        with Image.open(path) as picture:
            picture.resize((2 * picture.width, 2 * picture.height)).save(tmp_path / path.name)
    pictures.rename(tmp_path / ".old")
    doubled = analyze(study, against=tmp_path / "gaze.csv", images=tmp_path)
    assert doubled.summary()["map_correlation"] == pytest.approx(1)
    Image.new("RGB", (320, 320)).save(tmp_path / "0.png")
    with pytest.raises(UserError, match=r"0\.png is 160×120 in .* but 320×320"):
        analyze(study, against=tmp_path / "gaze.csv", images=tmp_path)


def test_conditions_are_mapped_apart_and_the_report_stays_small(make_study, tmp_path, monkeypatch):
    task = {"episodes": 4, "first_glimpse": "fixed", "response": "description", "confidence_levels": 5}
    study = viewed_study(make_study, 4, task=task, factor=[APERTURES])
    (gaze := tmp_path / "gaze.csv").write_text("image,x,y\n0,48,72\n1,30,84\n2,150,5\n")
    analysis = analyze(study, against=gaze)
    found = analysis.summary()
    assert found["map_correlation"] is None
    assert [(each["condition"], each["points"], each["pictures_compared"]) for each in found["maps"]] == [
        ("size=small", 24, 3),
        ("size=large", 24, 3),
    ]
    by_picture = analysis.tables()["maps_by_picture"]
    assert (by_picture["nss"] > 0).tolist() == [True, True, False, False] * 2
    monkeypatch.setattr(report, "MOST_MAPS", 8)
    write_report(analysis, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("These are 2 of 3 pictures") == 2
    assert "4 clicks; confidence 2 of 5" in page
    assert "Click 4 at 0.4 s" in page
    assert "sofa" not in page
    [replays] = [
        each for each in analyze(load(study, free_text=True)).maps.sections() if each.title == "Replays"
    ]
    assert "sofa" in replays.blocks[1].blocks[0].trials[0][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give the folder of its pictures with --images"),
        (["--images", "absent"], "absent is not a folder"),
        (["--images", "pictures", "--against", "absent.csv"], "absent.csv does not exist"),
        (["--images", "pictures", "--against", "other.csv"], "nothing to compare"),
        (["--images", "pictures", "--against", "broken.csv"], "2.png is not a readable image"),
        (["--images", "pictures", "--sigma-px", "nan"], "must be from 1 to 1,000"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (write_photographs(tmp_path / "pictures", 2) / "2.png").write_text("no picture")
    for number, name in enumerate(["clicks", "other", "broken"]):
        (tmp_path / f"{name}.csv").write_text(f"image,x,y\n{number},5,6\n")
    result = run("analyze", "clicks.csv", *options)
    assert result.exit_code == 1
    assert re.search(message, result.stderr)


def test_one_point_makes_a_report(tmp_path):
    write_photographs(tmp_path, 1)
    (table := tmp_path / "<b>.csv").write_text("image,x,y\n0,5,6\n")
    printed = run(
        "analyze", table, "--images", tmp_path, "--report", tmp_path / "r.html", "--tables", tmp_path
    )
    assert "1 point on 1 picture, σ 5 px" in printed.stdout
    assert "<b>.csv" not in (tmp_path / "r.html").read_text()
    assert pd.read_csv(tmp_path / "maps_by_picture.csv")["points"].tolist() == [1]
