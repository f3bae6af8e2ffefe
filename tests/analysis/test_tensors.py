"""Trials as a torch Dataset."""

import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from attention_mnist.analysis import export, load
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from support.analysis import record
from support.data import CHECKOUT
from support.pictures import FREE_VIEWING, photo_set
from support.viewing import view_session

pytestmark = pytest.mark.torch
PHOTOS = photo_set(2)


def trials_of(source, **options):
    from attention_mnist.analysis.tensors import TrialDataset

    return TrialDataset(source, **options)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """An export of two pictures of different sizes, which three people click 4, 3 and 0 times."""
    task = FREE_VIEWING | {"limit": "time", "least_clicks": 1}
    folder = tmp_path_factory.mktemp("studies") / "photos"
    stated = Settings.model_validate({"task": task, "session": {"trials": 2, "practice": False}})
    with Study.open(Study.create(folder, stimulus_set=PHOTOS, settings=stated)) as study:
        batch = study.open_batch("simulated", 3)
        for clicks in (4, 3, 0):
            view_session(study, batch, clicks=clicks)
    return export(folder, folder.with_name("export")).folder


def test_a_published_trial_is_that_of_the_file(published_file, published_digits):
    trials, written = trials_of(published_digits), json.loads(published_file.read_text())[-1]
    item, steps = trials[-1], list(written["Data"].values())
    assert (len(trials), item["stimulus"], item["kind"]) == (1736, written["Stimuli"], "published")
    assert trials.classes[item["label"]] == written["Label"]
    assert item["clicks"].tolist() == [[int(s["x-coordinate"]), int(s["y-coordinate"])] for s in steps]
    chosen = [set(np.array(trials.classes)[each.numpy()]) for each in item["choices"]]
    assert chosen == [set(each["Class"].split("_")) for each in steps]
    assert np.allclose(item["image"] * 255, published_digits.set.item(item["stimulus"]).image[None])
    with pytest.raises(UserError, match="does not say who did its trials"):
        trials.split("participant")
    assert [part.trials["label"].nunique() for part in trials.split("stimulus")] == [10, 10]


def test_a_plain_loader_batches_short_trials_and_pictures_of_different_sizes(photos):
    from torch.utils.data import DataLoader

    trials = pickle.loads(pickle.dumps(trials_of(photos, usable_only=False)))  # as a worker gets it
    (batch,) = DataLoader(trials, batch_size=6)
    assert (batch["image"].shape, batch["choices"].shape) == ((6, 3, 140, 160), (6, 4, 0))
    assert batch["length"].tolist() == [4, 4, 3, 3, 0, 0]
    assert batch["clicks"][2].tolist() == [[3, 3], [5, 6], [7, 9], [-1, -1]]
    assert batch["map"].sum(dim=(1, 2)).tolist() == pytest.approx([1, 1, 1, 1, 0, 0])
    assert (set(batch["kind"]), set(batch["label"].tolist())) == ({"simulated"}, {-1})
    for name, image, (rows, cols) in zip(batch["stimulus"], batch["image"], batch["size"], strict=True):
        assert np.allclose(image[:, :rows, :cols].permute(1, 2, 0) * 255, PHOTOS.by_name[name].image)
        assert not image[:, rows:].any() and not image[:, :, cols:].any()


def test_a_pooled_map_is_the_exported_one_and_never_crosses_a_split(photos):
    pooled = trials_of(photos, map_of="stimulus")
    (rows, cols), heat = pooled[0]["size"], pooled[0]["map"].numpy()
    with Image.open(photos / "maps" / f"{pooled[0]['stimulus']}.png") as exported:
        assert np.abs(heat[:rows, :cols] / heat.max() * 255 - np.asarray(exported)).max() < 0.51
    own = {item["trial"]: item["map"] for item in trials_of(photos)}
    for one_person in pooled.split("participant", (0.5, 0.5)):
        assert [item["map"].equal(own[item["trial"]]) for item in one_person] == [True, True]


@pytest.mark.parametrize("by", ["stimulus", "participant"])
def test_splits_are_disjoint_whole_and_seeded(filled_data, by):
    trials = trials_of(filled_data)
    first, again, other = (
        [set(part.trials[by]) for part in trials.split(by, (0.6, 0.2, 0.2), seed=seed)] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert sum(map(len, first)) == len(set.union(*first)) == trials.trials[by].nunique()
    for part in trials.split(by):
        episodes = filled_data.episodes.query(f"trial == {part[-1]['trial']}")
        assert part[-1]["clicks"].tolist() == episodes[["row", "col"]].to_numpy().tolist()


@settings(max_examples=30)
@given(st.lists(st.integers(0, 40), min_size=3, unique=True), st.permutations([0.9, 0.09, 0.01]))
def test_no_part_is_empty_and_the_order_of_trials_does_not_matter(numbers, shares):
    from attention_mnist.analysis.tensors.splits import part_of_each

    groups, classes = [str(each) for each in numbers] * 2, [str(each % 3) for each in numbers] * 2
    parts = part_of_each(groups, classes, shares, 0, "image").tolist()
    assert set(parts) == {0, 1, 2} and parts[: len(numbers)] == parts[len(numbers) :]
    assert part_of_each(groups[::-1], classes[::-1], shares, 0, "image").tolist() == parts[::-1]


def test_what_cannot_be_done_is_explained(photos, tmp_path):
    trials, data = trials_of(photos), load(photos)
    (without_images := tmp_path / "mine.json").write_text(json.dumps([record()]))
    for attempt, message in [
        (lambda: trials.split("person"), "'stimulus' or 'participant'"),
        (lambda: trials.split("stimulus", (80, 20)), "add up to 1"),
        (lambda: trials.split("stimulus", 0.2), "add up to 1"),
        (lambda: trials.split("stimulus", (0.4, 0.3, 0.3)), "2 images cannot fill 3 parts"),
        (lambda: trials_of(data.select(~data.trials["usable"])), "usable_only=False"),
        (lambda: trials_of(data.select(data.trials["trial"] < 0)), "no trials with clicks"),
        (lambda: trials_of(without_images, data=tmp_path), "is not at hand"),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()


def test_the_manuals_example_runs(filled_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export(filled_data, "my-export")
    page = (CHECKOUT / "docs" / "export-and-publish.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names := {})
    assert names["batch"]["image"].shape[1:] == (1, 25, 27)
