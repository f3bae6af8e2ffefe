import json
import re
import shutil

import pandas as pd

from attention_mnist.analysis import analyze, from_progress, write_report
from attention_mnist.analysis.report import replays
from attention_mnist.analysis.report.blocks import Section
from attention_mnist.core.task import Rules, compose, revealed_mask
from support.analysis import random_set, record, run, steps


def test_the_report_sets_a_study_beside_the_paper(published_file, filled_study, tmp_path, page):
    result = run("analyze", published_file, filled_study, "--report", tmp_path / "report.html", "--json")
    summary = json.loads(result.stdout)
    assert (summary["trials"], summary["kind"]) == (1736, "published")
    assert {row["metric"] for row in summary["map_comparisons"]} == {
        "kl_bits",
        "correlation",
        "similarity",
        "nss",
        "auc",
    }

    text = (tmp_path / "report.html").read_text()
    assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="([^"]*)', text))
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(text)
    shown = page.inner_text("body")
    for fact in (
        "4.179 [",
        "36.04 [",
        "13.53% [",
        "11.3%",
        "filled (simulated)",
        "Split-half ceiling",
        "σ = 1 cell",
    ):
        assert fact in shown
    assert "first_glimpse\tfixed at row 12, column 14\tfree" in shown
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    replay = page.locator(".replay").first
    replay.get_by_label("Episode").fill("11")
    replay.get_by_role("button", name="Play").click()
    replay.get_by_text("Episode 12").wait_for()
    with page.expect_download() as download:
        page.get_by_text("Save as SVG").first.click()
    assert b"<svg" in download.value.path().read_bytes()


def test_a_report_without_images_says_what_it_left_out(tmp_path):
    letters = tmp_path / "emnist_uppercase.json"
    letters.write_text(json.dumps([record("01_1", "Q"), record("01_2", "R")]))
    run("analyze", letters, "--report", tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert re.search("leaves out the replays, the mean images.*--data", text)
    assert "44.1" in text


def test_names_stay_text_and_figures_are_saved(tmp_path):
    odd = random_set(["<b>", "$x^$", "字"], rows=8, cols=8)
    played = [(item, steps([(1, 2), (3, 4)], [[item.label]] * 2)) for item in odd.items]
    data = from_progress("<script>x</script>", odd, Rules(episodes=2), played)
    extra = Section("<i>More</i>", ["<u>words</u>", pd.DataFrame({"<th>": [0.5]})])
    write_report([data], tmp_path / "report.html", sections=[extra], figures=tmp_path / "figures")
    text = (tmp_path / "report.html").read_text()
    assert not re.search("<script>x|<i>|<u>|<th>|Class <b>", text)
    assert "&lt;u&gt;words" in text
    assert "Model data" in text
    pdfs = sorted((tmp_path / "figures").glob("*.pdf"))
    assert len(pdfs) == len(list((tmp_path / "figures").glob("*.svg"))) == text.count('class="chart"') > 5
    assert all(path.read_bytes().startswith(b"%PDF") and b"/Type3" not in path.read_bytes() for path in pdfs)


def test_a_replay_shows_what_the_participant_saw(digits):
    item, clicks = digits.stimuli[0], [(10, 10), (5, 20)]
    data = from_progress("one", digits, Rules(episodes=2), [(item, steps(clicks, ["17", item.label]))])
    (example,) = replays.examples(analyze(data).parts[0])
    revealed = revealed_mask(data.progress()[0].clicks, 5, rows=25, cols=27)
    assert (
        example.pictures[1, 4::8, 4::8, 0] == compose(digits.board, item.image, revealed, ("1", "7"), 0.25)
    ).all()


def test_a_report_never_replaces_a_source(published_file, tmp_path):
    copy = shutil.copy(published_file, tmp_path / "mnist.json")
    assert "must end in .html" in run("analyze", copy, "--report", copy).stderr
    assert copy.read_bytes() == published_file.read_bytes()


def test_the_headline_adds_other_sets_but_never_counts_one_twice(tmp_path):
    for name, label in (("upper", "A"), ("lower", "a")):
        (tmp_path / f"{name}.json").write_text(json.dumps([record(label=label)]))
    analysis = analyze(tmp_path / "upper.json", tmp_path / "lower.json", tmp_path / "upper.json")
    assert analysis.headline()["of"] == ["upper.json", "lower.json"]
    assert [[part.data.name for part in family] for family in analysis.families] == [
        ["upper.json", "upper.json #3"],
        ["lower.json"],
    ]
