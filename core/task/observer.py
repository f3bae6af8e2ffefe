"""The interface of a model that does trials, and the loop that puts one through a trial."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from attention_mnist.core.task.backgrounds import background_of, compose
from attention_mnist.core.task.board import Board, Cell, Image, Mask, patch_side, revealed_mask
from attention_mnist.core.task.rules import Rules
from attention_mnist.core.task.steps import Choice, Progress, add_choice, add_click


@dataclass(frozen=True, eq=False)
class View:
    """All that a person has at one step of a trial."""

    board: Board
    rules: Rules
    canvas: Image  # the image's own values where `revealed`, the background elsewhere
    revealed: Mask  # what shows now, which is the last glimpse alone if glimpses vanish
    clicks: tuple[Cell, ...]
    choices: tuple[Choice, ...]


class Observer(Protocol):
    """A model that does trials. A view with no clicks starts a new one.

    It may also have `is_sure(view)`. Where trials end when sure, that is asked after each choice.
    """

    def click(self, view: View) -> tuple[int, int]:
        """The row and column to reveal next."""

    def choose(self, view: View) -> Iterable[str]:
        """The names of the likely classes."""


def showing(rules: Rules, clicks: tuple[Cell, ...]) -> tuple[Cell, ...]:
    """The clicks whose glimpses can be seen now."""
    return clicks[-1:] if rules.glimpses == "vanish" else clicks


def view_of(
    rules: Rules, board: Board, image: Image, progress: Progress, background: Image | None = None
) -> View:
    revealed = revealed_mask(
        showing(rules, progress.clicks),
        patch_side(rules, board),
        rows=board.rows,
        cols=board.cols,
        shape=rules.aperture,
    )
    canvas = compose(rules, board, image, revealed, progress.last_choice, background)
    return View(board, rules, canvas, revealed, progress.clicks, progress.choices)


def views_of(rules: Rules, board: Board, image: Image) -> Callable[[Progress], View]:
    """`view_of` for the steps of one trial. A background that no choice changes is made once."""
    steady = None if rules.background == "class_mean" else background_of(rules, board, image, ())
    return partial(view_of, rules, board, image, background=steady)


def next_move(rules: Rules, progress: Progress) -> Literal["click", "choose", "end"]:
    """A model has no clock, so it gets `episodes` clicks under any limit. It neither describes nor rates."""
    step = progress.next_step(rules)
    if step == "choose":
        return "choose"
    return "click" if step == "click" and len(progress.clicks) < rules.episodes else "end"


def play(observer: Observer, rules: Rules, board: Board, image: Image) -> Progress:
    is_sure = getattr(observer, "is_sure", None) if rules.ending == "when_sure" else None
    progress, view_at = Progress(), views_of(rules, board, image)
    while (move := next_move(rules, progress)) != "end":
        view = view_at(progress)
        if move == "click":
            row, col = observer.click(view)
            progress = add_click(rules, board, progress, Cell(int(row), int(col)))
        else:
            classes = observer.choose(view)
            progress = add_choice(rules, board, progress, classes, sure=bool(is_sure and is_sure(view)))
    return progress
