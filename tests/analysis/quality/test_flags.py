"""Run with -rP to see the figures that docs/watch-a-study.md gives."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_mnist.analysis import load
from attention_mnist.analysis.quality.flags import FLAGS, Conduct, _at_least, flags_of
from attention_mnist.analysis.quality.plays import Plays, chosen_classes
from attention_mnist.analysis.quality.signs import signs_of
from attention_mnist.core.task import Rules
from support import conduct
from support.data import CHECKOUT
from support.published_flags import flags_raised, published_signs

SESSIONS = 200


def played(digits, habits, trials=10, episodes=12):
    """A session as arrays, without a server."""
    stimuli, steps = digits.stimuli, []
    items = [stimuli[index] for index in habits.rng.choice(len(stimuli), trials, replace=False)]
    for item in items:
        habits.begin(item, digits.board.classes)
        for episode in range(1, episodes + 1):
            habits.steps.append(cell := habits.cell(episode))
            steps.append(
                (*cell, "|".join(habits.choice(episode)), habits.seconds(), *habits.device().values())
            )
    row, col, choices, seconds, pointer, moves, trusted = (
        np.reshape(each, (trials, episodes)) for each in zip(*steps, strict=True)
    )
    return Plays(
        digits.board,
        Rules(episodes=episodes),
        session=np.zeros(trials, int),
        items=items,
        row=row,
        col=col,
        chosen=chosen_classes(digits.board, choices.ravel().tolist()).reshape(trials, episodes, -1),
        duration_s=seconds,
        clicked_at_s=seconds.cumsum(axis=1),
        pointer=pointer,
        pointer_moves=moves,
        trusted=trusted,
    )


def flags(plays, **more):
    return flags_of(Conduct(signs_of(plays), **more))


@pytest.fixture
def attentive(digits):
    plays = played(digits, conduct.Attentive(0))
    assert not flags(plays)
    return plays


@pytest.fixture(scope="module")
def responses(published_file):
    return published_signs(load(published_file))


def test_few_real_responses_are_flagged(responses):
    raised = flags_raised([[response] for response in responses])
    assert len(raised) == 1736
    for name, half in {"thresholds set on": raised[0::2], "held out": raised[1::2]}.items():
        flagged = sum(map(bool, half))
        print(f"{name}: {flagged} of {len(half)}", dict(Counter(itertools.chain(*half))))
        assert flagged <= 0.02 * len(half)


def test_few_sessions_drawn_from_real_responses_are_flagged(responses):
    held_out, rng = responses[1::2], np.random.default_rng(0)
    sessions = [
        [held_out[index] for index in rng.choice(len(held_out), 10, replace=False)] for _ in range(2000)
    ]
    flagged = sum(bool(flags_of(Conduct(trials))) for trials in sessions)
    print(f"{flagged} of {len(sessions)}")
    assert flagged <= 0.02 * len(sessions)


@pytest.mark.parametrize(
    ("habits", "flag"),
    [
        (conduct.RandomClicker, "ignores_evidence"),
        (conduct.RandomClicks, "aimless_clicks"),
        (conduct.RandomChoices, "ignores_evidence"),
        (conduct.Speeder, "too_fast"),
        (conduct.Oracle, "right_too_soon"),
    ],
)
def test_simulated_cheats_are_flagged_for_their_own_habit(digits, habits, flag):
    caught = sum(flag in flags(played(digits, habits(seed))) for seed in range(SESSIONS))
    print(f"{caught} of {SESSIONS}")
    assert caught >= 0.95 * SESSIONS


def test_replayers_are_flagged_and_the_attentive_are_not(digits):
    originals = [conduct.Attentive(seed) for seed in range(SESSIONS)]
    sessions = [signs_of(played(digits, habits)) for habits in originals]
    unprovoked = sum(map(bool, flags_raised(sessions)))
    replayers = [conduct.Replayer(SESSIONS + seed, original) for seed, original in enumerate(originals)]
    raised = flags_raised(sessions + [signs_of(played(digits, habits)) for habits in replayers])
    caught = sum("shared_clicks" in each for each in raised[SESSIONS:])
    print(f"replayers: {caught} of {SESSIONS}; attentive: {unprovoked} of {SESSIONS}")
    assert caught >= 0.95 * SESSIONS
    assert unprovoked <= 0.02 * SESSIONS


def test_short_trials_are_joined_before_their_clicks_are_compared(digits):
    original = conduct.Attentive(1)
    first = signs_of(played(digits, original, episodes=2))
    copy = signs_of(played(digits, conduct.Replayer(2, original), episodes=2))
    assert all("shared_clicks" in each for each in flags_raised([first, copy]))
    assert flags_raised([first[:1], copy[:1]]) == [set(), set()]


def test_a_claimed_duration_cannot_outweigh_the_servers_clock(attentive):
    rushed = replace(attentive, clicked_at_s=np.tile(np.arange(12) * 0.25, (10, 1)))
    assert flags(rushed)["too_fast"].startswith(
        "Took about 0.25 s for a click and a choice on 10 of 10 images."
    )
    assert not flags(replace(attentive, duration_s=np.full((10, 12), np.nan)))


@pytest.mark.parametrize(("odd_trials", "flagged"), [(3, False), (4, True)])
def test_a_habit_is_more_than_a_third_of_the_images(attentive, odd_trials, flagged):
    attentive.duration_s[:odd_trials] = 0.3
    assert ("too_fast" in flags(attentive)) == flagged


def test_patterns(attentive):
    step, trial = np.arange(12), np.arange(10)[:, None]
    still = replace(attentive, row=8 + trial + 0 * step, col=14 + 0 * trial * step)
    raster = replace(attentive, row=4 + trial + step // 4 * 2, col=9 + step % 4 * 3 + 0 * trial)
    routine = replace(attentive, row=attentive.row[[0] * 10], col=attentive.col[[0] * 10])
    assert [list(flags(each)) for each in (still, raster, routine)] == [["patterned_clicks"]] * 3
    assert not flags(replace(raster, pointer=np.full((10, 12), "keyboard")))


def test_choices_that_say_nothing(digits, attentive):
    assert "every_class" in flags(replace(attentive, chosen=np.ones_like(attentive.chosen)))
    assert "on 0 of 10 images" in flags(played(digits, conduct.Wrong(0)))["ignores_evidence"]
    assert not flags(played(digits, conduct.Wrong(0), trials=2))
    attentive.chosen[:, :3] = True  # honest doubt at the start
    assert not flags(attentive)


def test_being_right_at_once_is_no_sign_where_one_glimpse_tells(digits):
    plays = played(digits, conduct.Oracle(0))
    assert "right_too_soon" in flags(plays)
    assert "right_too_soon" not in flags(replace(plays, rules=Rules(patch_cells=51)))


def test_spells_away(attentive):
    assert not flags(attentive, spells_away_s=[5, 59, 30])
    assert flags(attentive, spells_away_s=[5, 60, 90]) == {
        "away_from_tab": "Left the tab in the middle of an image 2 times, for 150 s in all."
    }


@pytest.mark.parametrize(
    ("pointer", "flagged"), [("mouse", 1), ("", 1), ("touch", 0), ("pen", 0), ("keyboard", 0)]
)
def test_only_a_mouse_must_travel(attentive, pointer, flagged):
    plays = replace(attentive, pointer=np.full((10, 12), pointer), pointer_moves=np.zeros((10, 12)))
    assert list(flags(plays)) == ["automation"] * flagged


@pytest.mark.parametrize("episodes", [1, 2, 3, 40])
def test_any_number_of_episodes(digits, episodes):
    assert not flags(played(digits, conduct.Attentive(0), trials=2, episodes=episodes))


def test_a_session_without_trials():
    assert not flags_of(Conduct([]))
    assert list(flags_of(Conduct([], webdriver=True))) == ["automation"]


@given(st.lists(st.floats(0, 1), max_size=6), st.integers(0, 7))
def test_tail_probability_matches_enumeration(chances, count):
    expected = sum(
        math.prod(chance if hit else 1 - chance for chance, hit in zip(chances, hits, strict=True))
        for hits in itertools.product([0, 1], repeat=len(chances))
        if sum(hits) >= count
    )
    assert _at_least(count, chances) == pytest.approx(expected)


def test_every_flag_is_documented():
    manual = (CHECKOUT / "docs" / "watch-a-study.md").read_text(encoding="utf-8")
    assert not [flag for flag in FLAGS if f"`{flag}`" not in manual]
