import numpy as np
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from attention_mnist.core.task import (
    Board,
    Cell,
    OutOfOrder,
    Progress,
    RuleError,
    Rules,
    Size,
    add_choice,
    add_click,
    add_confidence,
    add_description,
    background_of,
    check_rules,
    exclusion,
    play,
    result_of,
    revealed_mask,
    stop_viewing,
    view_of,
)

GRID = Board("flat", ("a", "b"), np.full((2, 25, 27), 200, np.float32), class_counts=(1, 1))
IMAGE = (1 + np.arange(675) % 251).astype(np.uint8).reshape(25, 27)
UNLABELLED = Board("photos", (), np.zeros((0, 16, 16, 3), np.float32), (), cell_px=1, size=Size(240, 320))
PHOTO = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8).repeat(40, 0).repeat(40, 1)
FREE = {"response": "none", "background": "blur"}


def clicked(rules, *cells, board=GRID):
    progress = Progress()
    for cell in cells:
        progress = add_click(rules, board, progress, Cell(*cell))
    return progress


@seed(0)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 10)), max_size=3), st.integers(0, 12))
def test_a_round_glimpse_holds_the_cells_within_its_radius(cells, radius):
    expected = [
        [any((row - r) ** 2 + (col - c) ** 2 <= radius**2 for r, c in cells) for col in range(11)]
        for row in range(9)
    ]
    found = revealed_mask([Cell(*cell) for cell in cells], 2 * radius + 1, rows=9, cols=11, shape="round")
    assert found.tolist() == expected


def test_only_the_last_glimpse_shows_on_no_background():
    rules = Rules(glimpses="vanish", background="none", patch_cells=3)
    expected = np.zeros_like(IMAGE)
    expected[9:12, 19:22] = IMAGE[9:12, 19:22]
    progress = Progress((Cell(2, 2), Cell(10, 20)), (("a",),))
    assert (view_of(rules, GRID, IMAGE, progress).canvas == expected).all()


@pytest.mark.parametrize("sigma_px", [2, 8, 30])
def test_a_blur_is_gaussian_and_does_not_darken_the_edges(sigma_px):
    def smooth(values):
        return gaussian_filter(values.astype(float), (sigma_px, sigma_px, 0), mode="constant")

    found = background_of(Rules(**FREE, blur_sigma_px=sigma_px), UNLABELLED, PHOTO, ())
    error = abs(found - smooth(PHOTO) / smooth(np.ones_like(PHOTO)))
    assert error.mean() < 0.5
    assert error[4:-4, 4:-4].max() < 2


def test_a_glimpse_of_a_picture_is_sized_in_pixels():
    rules = Rules(**FREE, aperture="round", radius_px=2)
    view = view_of(rules, UNLABELLED, PHOTO, clicked(rules, (0, 319), (100, 100), board=UNLABELLED))
    assert view.revealed.sum() == 6 + 13
    assert (view.canvas[view.revealed] == PHOTO[view.revealed]).all()


def test_committing_ends_the_trial_and_scores_the_rest_as_that_answer():
    rules = Rules(ending="when_sure", confidence_levels=4)
    progress = add_choice(rules, GRID, clicked(rules, (1, 1)), "ab")
    progress = add_choice(rules, GRID, add_click(rules, GRID, progress, Cell(2, 2)), "a", sure=True)
    assert progress.next_step(rules) == "rate"
    with pytest.raises(OutOfOrder):
        add_click(rules, GRID, progress, Cell(3, 3))
    with pytest.raises(RuleError, match="from 1 to 4"):
        add_confidence(rules, progress, 5)
    assert add_confidence(rules, progress, 4).next_step(rules) == "end"
    assert result_of(rules, progress, "a", complete=True) == (2, 11.5, True, 2)
    assert result_of(rules, progress, "b", complete=True) == (2, 0.5, False, 12)


def test_nobody_ends_early_under_the_papers_protocol():
    progress = clicked(Rules(), (1, 1))
    with pytest.raises(RuleError, match="early"):
        add_choice(Rules(), GRID, progress, "a", sure=True)
    with pytest.raises(RuleError):
        stop_viewing(Rules(), progress)


def test_the_last_click_before_time_is_up_keeps_its_choice():
    rules = Rules(limit="time")
    progress = stop_viewing(rules, clicked(rules, (1, 1)))
    assert progress.next_step(rules) == "choose"
    assert add_choice(rules, GRID, progress, "a").next_step(rules) == "end"


@pytest.mark.parametrize(("clicks", "reason"), [(1, "too_few_clicks"), (2, None), (40, None)])
def test_free_viewing_is_usable_with_enough_clicks_and_earns_nothing(clicks, reason):
    rules = Rules(**FREE, limit="time")
    progress = stop_viewing(rules, clicked(rules, *[(1, 1)] * clicks))
    outcome = result_of(rules, progress, "", complete=True)
    assert (progress.next_step(rules), outcome.score, rules.largest_score) == ("end", 0, 0)
    assert exclusion("complete", right_at_end=outcome.right_at_end, has_right_answer=False) == reason


def test_a_description_needs_its_length_and_ends_the_looking_only_when_sure():
    rules = Rules(response="description", episodes=2, least_characters=5)
    with pytest.raises(OutOfOrder):
        add_description(rules, clicked(rules, (1, 1)), "a seven")
    with pytest.raises(RuleError, match="at least 5"):
        add_description(rules, clicked(rules, (1, 1), (2, 2)), "a      b ")
    rules = Rules(response="description", ending="when_sure", least_characters=5)
    progress = add_description(rules, clicked(rules, (1, 1)), " a seven\n")
    assert (progress.description, progress.next_step(rules)) == ("a seven", "end")


def test_a_model_may_commit_only_where_people_may():
    class Hasty:
        def click(self, view):
            return 0, 0

        def choose(self, view):
            return ["a"]

        def is_sure(self, view):
            return len(view.clicks) == 3

    assert len(play(Hasty(), Rules(ending="when_sure"), GRID, IMAGE).choices) == 3
    assert len(play(Hasty(), Rules(), GRID, IMAGE).choices) == 12


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"confidence_levels": 1}, "at least 2"),
        ({**FREE, "confidence_levels": 5}, "nothing can be rated"),
        ({"limit": "time", "viewing_s": 360}, "time_limit_s"),
        ({**FREE, "episodes": 1}, "least_clicks"),
        ({"background": "blur"}, "response must be"),
        ({"response": "none"}, "background must be"),
        ({**FREE, "first_glimpse": "fixed", "first_row": 240}, "first_row must be below 240"),
    ],
)
def test_rules_that_cannot_be_played_are_refused(settings, cause):
    with pytest.raises(RuleError, match=cause):
        check_rules(Rules(**settings), UNLABELLED)
