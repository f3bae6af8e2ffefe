import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_mnist.core.task import (
    Board,
    Cell,
    OutOfOrder,
    Progress,
    RuleError,
    Rules,
    add_choice,
    add_click,
    aperture,
    episode_score,
    is_overdue,
    patch_masks,
    play,
    revealed_mask,
    trial_score,
    view_of,
)

MEANS = np.stack([np.full((25, 27), level, np.float32) for level in (40, 200, 0)])
BOARD = Board("flat", ("a", "b", "c"), MEANS, class_counts=(3, 1, 4))
IMAGE = (np.arange(675) % 251).astype(np.uint8).reshape(25, 27)
RULES = Rules()

cells = st.builds(Cell, st.integers(0, 24), st.integers(0, 26))
choices = st.lists(st.sampled_from(BOARD.classes), min_size=1, unique=True)


def progress_after(episodes):
    progress = Progress()
    for cell, choice in episodes:
        progress = add_choice(RULES, BOARD, add_click(RULES, BOARD, progress, cell), choice)
    return progress


def test_the_canvas_is_270_wide_and_250_high():
    assert (BOARD.width_px, BOARD.height_px) == (270, 250)
    assert BOARD.cell_at(x_px=269.99, y_px=0) == Cell(row=0, col=26)
    assert BOARD.cell_at(x_px=10, y_px=249.99) == Cell(row=24, col=1)


@pytest.mark.parametrize(("x_px", "y_px"), [(270, 0), (0, 250), (-0.01, 5), (5, -1), (float("nan"), 5)])
def test_a_click_off_the_canvas_is_refused(x_px, y_px):
    with pytest.raises(RuleError, match="off the 270×250 canvas"):
        BOARD.cell_at(x_px=x_px, y_px=y_px)


@given(st.lists(cells, max_size=12), st.sampled_from([1, 3, 5, 9]))
def test_exactly_the_cells_within_reach_of_a_click_are_revealed(clicks, size):
    expected = [
        [any(max(abs(row - r), abs(col - c)) <= size // 2 for r, c in clicks) for col in range(27)]
        for row in range(25)
    ]
    assert revealed_mask(clicks, size, rows=25, cols=27).tolist() == expected


def test_each_of_many_clicks_has_its_own_patch_cut_off_at_the_edges():
    masks = patch_masks(np.array([[0, 2], [3, 0]]), np.array([[0, 2], [4, 0]]), 3, rows=4, cols=5)
    assert masks.sum(axis=(2, 3)).tolist() == [[4, 9], [4, 4]]
    assert np.argwhere(masks[1, 0]).tolist() == [[2, 3], [2, 4], [3, 3], [3, 4]]
    assert aperture(3).tolist() == [[True] * 3] * 3


@pytest.mark.parametrize(
    ("choice", "level"),
    [(None, 10), (["a"], 10), (["b"], 50), (["a", "b"], 20), (["b", "c"], 10), (["c"], 0)],
)
def test_the_background_is_a_quarter_of_the_mean_weighted_by_image_counts(choice, level):
    progress = progress_after([(Cell(0, 0), choice)] if choice else [])
    assert view_of(RULES, BOARD, IMAGE, progress).canvas[20, 20] == level


@given(st.lists(st.tuples(cells, choices), max_size=12))
def test_a_view_holds_the_revealed_cells_and_nothing_of_the_others(episodes):
    view = view_of(RULES, BOARD, IMAGE, progress := progress_after(episodes))
    other = np.where(view.revealed, IMAGE, 255 - IMAGE)
    assert (view.canvas[view.revealed] == IMAGE[view.revealed]).all()
    assert (view_of(RULES, BOARD, other, progress).canvas == view.canvas).all()


def test_steps_alternate_and_stop_after_the_last_episode():
    with pytest.raises(OutOfOrder, match="needs a click"):
        add_choice(RULES, BOARD, Progress(), ["a"])
    with pytest.raises(OutOfOrder, match="only the first counts"):
        add_click(RULES, BOARD, Progress((Cell(1, 1),)), Cell(2, 2))
    with pytest.raises(OutOfOrder, match="over"):
        progress_after([(Cell(1, 1), ["a"])] * 13)


def test_a_choice_is_kept_once_each_in_the_order_of_the_classes():
    assert progress_after([(Cell(1, 1), ["c", "a", "c"])]).choices == (("a", "c"),)


def test_only_the_first_glimpse_is_fixed():
    rules = Rules(first_glimpse="fixed")
    progress = add_choice(rules, BOARD, add_click(rules, BOARD, Progress(), Cell(0, 0)), ["a"])
    assert add_click(rules, BOARD, progress, Cell(0, 0)).clicks == (Cell(12, 14), Cell(0, 0))


def test_scores_worked_by_hand():
    trial = [("a",), ("b",), ("a", "b"), ("a", "b", "c")]
    assert trial_score(RULES, trial, "a") == pytest.approx(1 + 0 + 1 / 2 + 1 / 3)
    assert trial_score(Rules(scoring="cost"), trial, "a") == pytest.approx(1 + 0 + 0.8 + 0.6)
    assert episode_score(Rules(scoring="cost", extra_class_cost=0.9), ("a", "b", "c"), "a") == 0


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3), choices)
def test_hedging_never_raises_the_expected_share_score(belief, choice):
    expected = sum(p * episode_score(RULES, choice, label) for p, label in zip(belief, "abc", strict=True))
    assert expected <= max(belief) + 1e-12


def test_the_deadline_itself_is_in_time():
    assert not is_overdue(deadline_at_s=360, now_s=360)
    assert is_overdue(deadline_at_s=360, now_s=360.001)


def test_an_observer_is_held_to_the_rules():
    class Walker:
        def click(self, view):
            return 3 * len(view.clicks), 0

        def choose(self, view):
            return ["a"]

    assert play(Walker(), Rules(episodes=2), BOARD, IMAGE) == Progress(
        (Cell(0, 0), Cell(3, 0)), (("a",), ("a",))
    )
    with pytest.raises(RuleError, match="Row 27"):
        play(Walker(), RULES, BOARD, IMAGE)
