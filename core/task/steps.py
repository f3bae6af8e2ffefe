"""The order of steps in a trial: click and choose until the looking ends, then describe and rate."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from attention_mnist.core.task.board import Board, Cell
from attention_mnist.core.task.rules import MOST_CHARACTERS, RuleError, Rules

Choice = tuple[str, ...]
StepName = Literal["click", "choose", "describe", "rate", "end"]


class OutOfOrder(RuleError):
    """A step that would be fine at another moment."""


class Progress(NamedTuple):
    """The steps of a trial so far."""

    clicks: tuple[Cell, ...] = ()
    choices: tuple[Choice, ...] = ()
    stopped: bool = False  # the looking was ended, by the participant or by the clock, with clicks to spare
    description: str | None = None
    confidence: int | None = None  # from 1

    @property
    def last_choice(self) -> Choice:
        return self.choices[-1] if self.choices else ()

    def episodes_done(self, rules: Rules) -> int:
        """Where no classes are asked for, an episode is a click alone."""
        return len(self.choices if rules.response == "classes" else self.clicks)

    def episode(self, rules: Rules) -> int:
        """The episode under way, from 1."""
        return self.episodes_done(rules) + 1

    def next_step(self, rules: Rules) -> StepName:
        if len(self.clicks) > (done := self.episodes_done(rules)):
            return "choose"
        if not self.stopped and done < rules.most_clicks:
            return "click"
        if rules.response == "description" and self.description is None:
            return "describe"
        has_answered = bool(self.choices or self.description)
        return "rate" if rules.confidence_levels and has_answered and self.confidence is None else "end"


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
    cell = glimpse_centre(rules, len(progress.clicks) + 1, clicked)
    if not (0 <= cell.row < board.rows and 0 <= cell.col < board.cols):
        raise RuleError(f"Row {cell.row}, column {cell.col} is off {board.rows} rows of {board.cols} cells.")
    return Progress((*progress.clicks, cell), progress.choices)


def add_choice(
    rules: Rules, board: Board, progress: Progress, classes: Iterable[str], *, sure: bool = False
) -> Progress:
    """Someone who is `sure` commits to this choice, which ends the looking."""
    _expect("choose", rules, progress)
    choice = as_choice(board, classes)
    if sure and rules.ending != "when_sure":
        raise RuleError("These rules do not let a trial end early.")
    return Progress(progress.clicks, (*progress.choices, choice), progress.stopped or sure)


def stop_viewing(rules: Rules, progress: Progress) -> Progress:
    """The time is up, or the participant has seen enough. A last click is still followed by its choice."""
    if rules.limit != "time" and (rules.ending != "when_sure" or rules.response == "classes"):
        raise RuleError("These rules do not let a trial end this way.")
    if progress.stopped or progress.next_step(rules) not in ("click", "choose"):
        raise OutOfOrder("The looking is already over.")
    return progress._replace(stopped=True)


def add_description(rules: Rules, progress: Progress, text: str) -> Progress:
    """It can be typed while looking. Sending it then ends the looking, where the rules allow that."""
    if rules.response != "description":
        raise RuleError("These rules ask for no description.")
    if rules.ending == "when_sure" and progress.next_step(rules) == "click":
        progress = stop_viewing(rules, progress)
    _expect("describe", rules, progress)
    if len(" ".join(text.split())) < rules.least_characters:
        raise RuleError(f"A description needs at least {rules.least_characters} characters.")
    if len(text := text.strip()) > MOST_CHARACTERS:
        raise RuleError(f"A description can have at most {MOST_CHARACTERS:,} characters.")
    return progress._replace(description=text)


def add_confidence(rules: Rules, progress: Progress, level: int) -> Progress:
    _expect("rate", rules, progress)
    if not 1 <= level <= rules.confidence_levels:
        raise RuleError(f"Confidence is rated from 1 to {rules.confidence_levels}.")
    return progress._replace(confidence=level)


def is_overdue(*, deadline_at_s: float, now_s: float) -> bool:
    """Both times are the server's. A step at the deadline itself still counts."""
    return now_s > deadline_at_s


def _expect(step: str, rules: Rules, progress: Progress) -> None:
    due = progress.next_step(rules)
    if due != step:
        raise OutOfOrder(
            {
                "click": f"Episode {progress.episode(rules)} needs a click first.",
                "choose": f"Episode {progress.episode(rules)} already has its click; only the first counts.",
                "describe": "The looking is over, and a description is due.",
                "rate": "The looking is over, and a rating of confidence is due.",
                "end": "This trial is over.",
            }[due]
        )
