import base64
import json
import re
import shutil
import string
import subprocess
from collections import Counter

import pandas as pd
import pytest

from attention_mnist.analysis import analyze, from_progress, write_report
from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.presentation import write_model_report
from attention_mnist.analysis.report import replays
from attention_mnist.analysis.report.blocks import Section
from attention_mnist.core.task import Rules, compose, revealed_mask
from support.analysis import random_set, record, run, steps
from support.needs import missing

NUMBER = re.compile(r"\d[\d.,]*\d%?")


@pytest.fixture(scope="module")
def crowded_report(published_digits, filled_data, tmp_path_factory):
    """People, a study and 26 classes, with a table that has too many columns and too long names."""
    letters = random_set(string.ascii_uppercase, rows=8, cols=8)
    played = [(item, steps([(1, 2)] * 12, ["AB"] * 11 + [item.label])) for item in letters.items]
    model = from_progress("a_model." + "WithAVeryLongName" * 4, letters, Rules(), played)
    wide = pd.DataFrame(
        {"W" * 30 + letter: [f"{ord(letter)}.125 [10.250, 99.875]"] for letter in "ABCDEFGHIJKLM"}
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report([published_digits, filled_data, model], path, sections=[Section("Wide", [wide])])
    return path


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
        "Class-blind, with as many clicks as",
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


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_number_of_every_table_is_printed_whole(crowded_report, page, paper):
    if not shutil.which("pdftotext"):
        missing("needs pdftotext, from poppler-utils")
    page.goto(crowded_report.as_uri())
    in_tables = Counter(NUMBER.findall(" ".join(page.locator("td").all_text_contents())))
    printed = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=page.pdf(format=paper)).decode()
    assert in_tables.total() > 1500
    assert not in_tables - Counter(NUMBER.findall(printed))
    assert page.locator("details[open]").count() == 0

    # Chromium would shrink a page that is too wide, so also lay it out within A4's margins.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 940})
    assert page.evaluate("document.documentElement.scrollWidth") == 680
    assert max(figure.bounding_box()["height"] for figure in page.locator(".chart").all()) < 940


def test_labels_are_legible_on_a_phone(crowded_report, new_page):
    page = new_page(viewport={"width": 390, "height": 800})
    page.goto(crowded_report.as_uri())
    charts = page.locator(".chart img").all()
    assert len(charts) > 15
    for chart in charts:
        svg = base64.b64decode(chart.get_attribute("src").partition(",")[2]).decode()
        px_per_pt = chart.bounding_box()["width"] / float(re.search(r'width="([\d.]+)pt"', svg)[1])
        # Matplotlib draws glyphs 100 points high, and scales each label to its size.
        sizes_pt = [100 * float(scale) for scale in re.findall(r"scale\((0\.\d+) -\1\)", svg)]
        assert 10.99 <= min(sizes_pt) * px_per_pt < 16, chart.get_attribute("alt")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator(".chart .overflowing").first.wait_for()


def test_one_figure_has_one_interval_everywhere(filled_study, tmp_path):
    terminal = run("analyze", filled_study, "--report", tmp_path / "report.html").stdout
    report = (tmp_path / "report.html").read_text()
    (part,) = json.loads(run("analyze", filled_study, "--json").stdout)["parts"]
    overall = {row["measure"]: row for row in part["overall"]}
    for row in part["without_filter"][:3]:
        assert row == overall[row["measure"]] | {"counted": "usable"}
    shown = re.findall(r"(\S+) (\[.*?\])", terminal)
    assert len(shown) == 7
    for value, bounds in shown[1:]:
        assert report.count(f">{value} {bounds}<") == 2  # under Results, and under the usable filter


def test_a_models_scores_read_the_same_as_its_results(published_digits, tmp_path):
    class Guesser:
        def click(self, view):
            return 3, 4

        def choose(self, view):
            return ["1"]

    write_model_report([evaluate(Guesser, published_digits)], tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert report.count(">4.179 [3.956, 4.409]<") == report.count(">13.53% [12.85%, 14.25%]<") == 2


def test_one_of_a_thing_is_singular(tmp_path):
    for name, choices in (("good", ["Q"]), ("mixed", ["Q", "R"])):
        records = [record("01_1", "Q", choice) for choice in choices]
        (tmp_path / f"{name}.json").write_text(json.dumps(records))
    result = run(
        "analyze", tmp_path / "good.json", tmp_path / "mixed.json", "--report", tmp_path / "report.html"
    )
    assert "good.json: 1 usable trial on" in result.stdout
    report = (tmp_path / "report.html").read_text()
    assert "1 stimulus has 1 usable trial." in report
    assert "Of 2 trials, 1 is not usable" in report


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
        example.pictures[1, 4::8, 4::8, 0] == compose(Rules(), digits.board, item.image, revealed, ("1", "7"))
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
