"""What an export says about its authors and licences, and whether other libraries read it rightly."""

import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from attention_mnist.analysis import export, load
from attention_mnist.analysis.exports.manifest import MANIFEST
from attention_mnist.analysis.publication import Publication, SetTerms, commons_licence
from attention_mnist.analysis.sets import SetInfo
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.stimuli.datasets import EMNIST_CREDIT, MNIST_CREDIT
from attention_mnist.core.study import Study
from support.analysis import random_set, record, run
from support.pictures import FREE_VIEWING, photo_set
from support.readers import read_by_others
from support.studies import Person
from support.viewing import view_session, view_trial

CITATION = '@misc{clicks,\n  author = {M\\"uller, Zoë}\n}'
STATED = {
    "authors": ["Zoë Müller", "<b>Jon</b> Berg"],
    "licence": "CC BY 4.0",
    "citation": CITATION,
    "url": "https://data.invalid/clicks",
    "version": "1.0.0",
    "stimulus_licences": {"photos": "CC0-1.0"},
    "stimulus_credits": {"photos": "Photographs by Mia | Lund"},
}
WORDS = '=SUM(A1) is on a wall,\n"in red"; 猫'
LINKS = [{"group": "007", "wave": "NA"}, {"wave": "None"}]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Simulated descriptions of pictures, with everything stated."""
    task = FREE_VIEWING | {"limit": "time", "response": "description"}
    settings = {"task": task, "session": {"trials": 2}, "publishing": STATED, "ethics_reference": "IRB 26/7"}
    folder = tmp_path_factory.mktemp("studies") / "photos"
    Study.create(folder, stimulus_set=photo_set(2), settings=Settings.model_validate(settings))
    with Study.open(folder) as study:
        view_session(study, study.open_batch("simulated", 1), words=WORDS)
    return folder


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """A live experiment with link parameters, in which nothing is filled in."""
    settings = {
        "task": {"episodes": 3, "ending": "when_sure"},
        "session": {"trials": 2, "practice": False},
        "links": {"parameters": ["group", "wave", "unused"]},
        "factor": [{"name": "size", "vary": "within", "levels": {"01": {"patch_cells": 3}, "NA": {}}}],
        "publishing": {"authors": "[[your name]]", "licence": "CC [[which?]]"},
    }
    folder = tmp_path_factory.mktemp("studies") / "digits"
    Study.create(folder, settings=Settings.model_validate(settings))
    with Study.open(folder) as study:
        batch = study.open_batch("live", 2)
        for query in LINKS:
            person = Person(study, batch, query)
            person.play_trial = lambda right, who=person: view_trial(who, clicks=2, right=who.trial["id"] > 1)
            person.finish()
    return folder


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    file = tmp_path_factory.mktemp("published") / "mine.json"
    file.write_text(json.dumps([record(), record("02_9", "7")]))
    return file


@pytest.mark.parametrize(
    ("source", "format"), [("digits", "csv"), ("photos", "parquet"), ("published", "csv")]
)
def test_mlcroissant_and_datasets_read_every_row(request, tmp_path, source, format):
    default, warnings = read_by_others(request.getfixturevalue(source), tmp_path, format)
    assert default == "trials"
    assert bool(warnings) == (source != "photos")  # which alone states its licence, citation and version


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_link_parameters_stay_text_through_an_export(digits, tmp_path, format):
    sessions = load(export(digits, tmp_path / "export", format).folder).sessions
    found = sessions[["group", "wave", "unused"]].astype(object).to_dict("records")
    assert [{name: text for name, text in row.items() if pd.notna(text)} for row in found] == LINKS


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_export_of_an_export_keeps_what_was_stated(photos, tmp_path, format):
    first = export(photos, tmp_path / "first", format).folder
    shutil.rmtree(first / "pictures")
    second = export(first, tmp_path / "second").folder
    for page in (each / name for each in (first, second) for name in ("DATASHEET.md", "README.md")):
        text = page.read_text(encoding="utf-8")
        assert "- Authors: Zoë Müller; \\<b>Jon\\</b> Berg\n- Licence of the responses: CC BY 4.0\n" in text
        assert "- Ethics reference: IRB 26/7\n" in text
        assert '    @misc{clicks,\n      author = {M\\"uller, Zoë}\n    }' in text
        assert r"| photos | CC0-1.0 | Photographs by Mia \| Lund |" in text
        assert "Simulated data: made by a program" in text
    croissant = json.loads((second / "croissant.json").read_text())
    assert [each["name"] for each in croissant["creator"]] == STATED["authors"]
    assert croissant["license"] == "https://creativecommons.org/licenses/by/4.0/"
    assert (croissant["citeAs"], croissant["name"]) == (CITATION, "photos: simulated data")
    assert croissant["description"].startswith("Simulated data") and "CC0-1.0" in croissant["description"]


@pytest.mark.parametrize("format", ["csv", "attentionmnist"])
def test_no_licence_is_invented_and_no_gap_is_published(digits, tmp_path, format):
    said = run("export", digits, "--format", format, "--out", tmp_path).output
    sheet = (tmp_path / "DATASHEET.md").read_text(encoding="utf-8")
    for fact in ("Authors", "Licence of the responses", "Ethics reference", "Citation"):
        assert f"- {fact}: Not stated\n" in sheet
    assert f"| mnist | CC BY-SA 3.0 | {MNIST_CREDIT} |" in sheet
    assert "in study.toml: authors, licence, citation.\n" in said
    for page in (*tmp_path.glob("*.md"), *tmp_path.glob("*.json")):
        assert not re.search(r'\[\[|"license"|"creator"|^license:', page.read_text(encoding="utf-8"), re.M)


def test_an_export_from_before_these_settings_still_gives_the_digits_licence(digits, tmp_path):
    folder = export(digits, tmp_path / "export").folder
    manifest = json.loads((folder / MANIFEST).read_text())
    del manifest["publication"], manifest["parameters"]
    (folder / MANIFEST).write_text(json.dumps(manifest))
    assert load(folder).publication == Publication(sets={"mnist": SetTerms("CC BY-SA 3.0", MNIST_CREDIT)})


@pytest.mark.parametrize(
    ("credit", "start"), [("", ""), (EMNIST_CREDIT, "NIST's"), (MNIST_CREDIT, "CC BY-S")]
)
def test_a_licence_follows_the_images_and_not_the_sets_name(credit, start):
    made = random_set("ab", name="mnist")
    sets = {"mnist": SetInfo.of(replace(made, provenance=replace(made.provenance, credit=credit)))}
    once = Publication(sets={"mnist": SetTerms(credit="Cropped by us.")}).covering(sets)
    assert once.sets["mnist"].licence[: len(start) or None] == start
    assert once.sets["mnist"].credit == f"{credit} Cropped by us.".strip()
    assert once.covering(sets) == once
    assert ("stimulus_licences.mnist" in once.unstated()) == (not credit)


def test_only_a_whole_creative_commons_name_becomes_its_address():
    assert commons_licence("CC BY-NC-SA 4.0")[1].endswith("/licenses/by-nc-sa/4.0/")
    assert commons_licence("CC0")[0] == "cc0-1.0"
    assert [commons_licence(each) for each in ("CC BY", "CC-BY-4.0, except the text", "")] == [None] * 3
