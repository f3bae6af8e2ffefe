"""The order of steps in a trial: click, choose, and again."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from attention_mnist.core.task.board import Board, Cell
from attention_mnist.core.task.rules import RuleError, Rules

Choice = tuple[str, ...]


class OutOfOrder(RuleError):
    """A step that would be fine at another moment."""


class Progress(NamedTuple):
    """The steps of a trial so far."""

    clicks: tuple[Cell, ...] = ()
    choices: tuple[Choice, ...] = ()

    @property
    def episode(self) -> int:
        """The episode under way, from 1."""
        return len(self.choices) + 1

    @property
    def last_choice(self) -> Choice:
        return self.choices[-1] if self.choices else ()

    def next_step(self, rules: Rules) -> Literal["click", "choose", "end"]:
        if len(self.choices) == rules.episodes:
            return "end"
        return "choose" if len(self.clicks) > len(self.choices) else "click"


def glimpse_centre(rules: Rules, episode: int, clicked: Cell) -> Cell:
    """Where a click opens its glimpse. A fixed first glimpse ignores the click's position."""
    if episode == 1 and rules.first_glimpse == "fixed":
        return Cell(row=rules.first_row, col=rules.first_col)
    return clicked


def as_choice(board: Board, classes: Iterable[str]) -> Choice:
    """The chosen classes, once each and in the board's order."""
    chosen = set(classes)
    if not chosen:
        raise RuleError("Choose at least one class.")
    if unknown := chosen.difference(board.classes):
        raise RuleError(f"{min(map(repr, unknown))} is not a class of this trial.")
    return tuple(name for name in board.classes if name in chosen)


def add_click(rules: Rules, board: Board, progress: Progress, clicked: Cell) -> Progress:
    _expect("click", rules, progress)
    cell = glimpse_centre(rules, progress.episode, clicked)
    if not (0 <= cell.row < board.rows and 0 <= cell.col < board.cols):
        raise RuleError(f"Row {cell.row}, column {cell.col} is off {board.rows} rows of {board.cols} cells.")
    return Progress((*progress.clicks, cell), progress.choices)


def add_choice(rules: Rules, board: Board, progress: Progress, classes: Iterable[str]) -> Progress:
    _expect("choose", rules, progress)
    return Progress(progress.clicks, (*progress.choices, as_choice(board, classes)))


def is_overdue(*, deadline_at_s: float, now_s: float) -> bool:
    """Both times are the server's. A step at the deadline itself still counts."""
    return now_s > deadline_at_s


def _expect(step: str, rules: Rules, progress: Progress) -> None:
    due = progress.next_step(rules)
    if due != step:
        raise OutOfOrder(
            {
                "click": f"Episode {progress.episode} needs a click before a choice.",
                "choose": f"Episode {progress.episode} already has its click; only the first counts.",
                "end": "This trial is over.",
            }[due]
        )
