"""The interface of a model that does trials, and the loop that puts one through a trial."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from attention_mnist.core.task.board import Board, Cell, Image, Mask, compose, revealed_mask
from attention_mnist.core.task.rules import Rules
from attention_mnist.core.task.steps import Choice, Progress, add_choice, add_click


@dataclass(frozen=True, eq=False)
class View:
    """All that a person has at one step of a trial."""

    board: Board
    rules: Rules
    canvas: Image  # the image's own values where `revealed`, the dim background elsewhere
    revealed: Mask
    clicks: tuple[Cell, ...]
    choices: tuple[Choice, ...]


class Observer(Protocol):
    """A model that does trials. A view with no clicks starts a new one."""

    def click(self, view: View) -> tuple[int, int]:
        """The row and column to reveal next."""

    def choose(self, view: View) -> Iterable[str]:
        """The names of the likely classes."""


def view_of(rules: Rules, board: Board, image: Image, progress: Progress) -> View:
    revealed = revealed_mask(progress.clicks, rules.patch_cells, rows=board.rows, cols=board.cols)
    canvas = compose(board, image, revealed, progress.last_choice, rules.background_strength)
    return View(board, rules, canvas, revealed, progress.clicks, progress.choices)


def play(observer: Observer, rules: Rules, board: Board, image: Image) -> Progress:
    progress = Progress()
    for _ in range(rules.episodes):
        row, col = observer.click(view_of(rules, board, image, progress))
        progress = add_click(rules, board, progress, Cell(int(row), int(col)))
        progress = add_choice(rules, board, progress, observer.choose(view_of(rules, board, image, progress)))
    return progress
