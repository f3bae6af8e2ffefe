"""Flags on pictures, descriptions and trials that end when sure. Run with -rP for the manual's figures."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from attention_mnist.analysis import load
from attention_mnist.analysis.quality.flags import Conduct, flags_of
from attention_mnist.analysis.quality.plays import Plays, chosen_classes
from attention_mnist.analysis.quality.signs import signs_of
from attention_mnist.core.stimuli.picture import Picture
from attention_mnist.core.stimuli.stimulus_set import PictureItem
from attention_mnist.core.task import Board, Rules, Size
from support.pictures import FREE_VIEWING, photograph
from support.published_flags import flags_raised

RULES = Rules(**FREE_VIEWING, limit="time")
BOARD = Board("photos", (), np.zeros((0, 16, 16, 3), np.float32), (), 1, Size(rows=480, cols=640))
ITEM = PictureItem("a.png", "", "stimulus", Picture.from_pixels(photograph(0, (640, 480))))


def viewed(item, points, simulated=False, **more):
    """The signs of one viewing, with its clicks spread evenly over the 10 s."""
    col, row = np.asarray(points, dtype=np.int64).reshape(-1, 2).T[:, None]
    durations = np.full(row.shape, RULES.viewing_s / max(row.size, 1))
    plays = Plays(
        BOARD, RULES, np.zeros(1, int), [item], row, col, np.zeros((*row.shape, 0), bool), durations
    )
    return signs_of(replace(plays, **more), simulated=simulated)[0]


@pytest.fixture(scope="module")
def real_viewings(real_data):
    """By picture."""
    folder = real_data / "bubbleview-osie"
    found = {}
    for name, clicks in pd.read_csv(folder / "clicks.csv").groupby("image"):
        item = PictureItem(name, "", "stimulus", Picture.from_file(folder / "images" / name))
        points = np.split(clicks[["x_px", "y_px"]].to_numpy(), np.flatnonzero(np.diff(clicks["viewer"])) + 1)
        found[item] = [viewed(item, each) for each in points]
    return found


def test_few_real_viewers_are_flagged(real_viewings):
    by_picture, rng = list(real_viewings.values()), np.random.default_rng(0)
    for name, half in {"thresholds set on": by_picture[0::2], "held out": by_picture[1::2]}.items():
        raised = flags_raised([[each] for each in itertools.chain(*half)])
        print(f"{name}: {sum(map(bool, raised))} of {len(raised)}", dict(Counter(itertools.chain(*raised))))
        assert sum(map(bool, raised)) <= 0.03 * len(raised)
    sessions = [
        [half[at][rng.integers(len(half[at]))] for at in rng.permutation(len(half))[:10]] for _ in range(1000)
    ]
    print(flagged := sum(bool(flags_of(Conduct(trials))) for trials in sessions), "of 1000 sessions")
    assert flagged <= 10


@pytest.mark.parametrize(
    ("flag", "clicks"),
    [
        ("aimless_clicks", lambda rng: rng.random((rng.integers(6, 20), 2)) * (640, 480)),
        ("patterned_clicks", lambda rng: rng.normal(rng.uniform(100, 380, 2), 5, (12, 2))),
        ("few_clicks", lambda rng: rng.uniform(100, 380, (rng.integers(2), 2))),
        ("too_fast", lambda rng: rng.uniform(150, 330, (rng.integers(70, 100), 2))),
    ],
)
def test_careless_viewers_are_flagged(real_viewings, flag, clicks):
    items, rng = list(real_viewings)[1::2][:10], np.random.default_rng(0)
    caught = sum(flag in flags_of(Conduct([viewed(item, clicks(rng)) for item in items])) for _ in range(100))
    print(f"{caught} of 100")
    assert caught >= 95


def test_few_real_responses_are_flagged_if_they_end_at_recognition(published_file):
    data, rng = load(published_file), np.random.default_rng(0)
    board, rules, signs = data.set.stimulus_set.board, replace(data.rules, ending="when_sure"), []
    for length, trials in data.trials[1::2].groupby("samples_to_recognise"):
        episodes = data.episodes[
            data.episodes["trial"].isin(trials["trial"]) & ~data.episodes["after_recognition"]
        ]
        row, col, seconds = (
            episodes[name].to_numpy().reshape(-1, length) for name in ("row", "col", "duration_s")
        )
        chosen = chosen_classes(board, episodes["classes"].tolist()).reshape(*row.shape, -1)
        items = list(map(data.set.item, trials["stimulus"]))
        signs += signs_of(Plays(board, rules, np.arange(len(items)), items, row, col, chosen, seconds))
    sessions = [[signs[at] for at in rng.choice(len(signs), 10, replace=False)] for _ in range(1000)]
    print(flagged := sum(bool(flags_of(Conduct(trials))) for trials in sessions), "of 1000 sessions")
    assert flagged <= 20


def test_committing_at_once_to_a_guess_is_flagged(digits):
    items, centre = digits.stimuli[::15], np.full((10, 1), 12)
    guesses = chosen_classes(digits.board, ["3"] * 10)[:, None]
    plays = Plays(
        digits.board, Rules(ending="when_sure"), centre[:, 0], items, centre, centre, guesses, centre * np.nan
    )
    assert list(flags_of(Conduct(signs_of(replace(plays, elapsed_s=np.full(10, 0.5)))))) == [
        "too_fast",
        "ignores_evidence",
    ]


@pytest.mark.parametrize(
    ("texts", "flagged"),
    [
        (["A man reads on a bench.", "Two dogs in the snow.", "A bar chart of sales."], False),
        (
            [
                "一只小狗在雪地里追着红色的皮球跑来跑去玩得很开心",
                "Un chat dort au soleil.",
                "Кошка спит на диване.",
            ],
            False,
        ),
        (["A man reads on a bench.", "a man reads on a BENCH", "Two dogs in the snow."], True),
        (["asdf asdf asdf asdf asdf", "jkhsdfkjhwekrjhsdkfjhwe", "Two dogs in the snow."], True),
        (["....................", "xxxxxxxxxx zzzzzzzzzz", "Two dogs in the snow."], True),
    ],
)
def test_descriptions_that_say_nothing(texts, flagged):
    trials = [viewed(ITEM, [(300, 200), (350, 260)], descriptions=[text]) for text in texts]
    assert list(flags_of(Conduct(trials))) == ["empty_descriptions"] * flagged


def test_only_a_script_can_cut_a_viewing_short():
    def flags(elapsed_s, **more):
        return list(
            flags_of(
                Conduct([viewed(ITEM, [(300, 200), (350, 260)], elapsed_s=np.array([elapsed_s]), **more)])
            )
        )

    assert (flags(10.2), flags(3), flags(3, simulated=True)) == ([], ["automation"], [])
    assert not flags(3, rules=replace(RULES, ending="when_sure"))
