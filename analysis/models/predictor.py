"""The interface of a model that predicts what a person does next, and the views that it is asked about."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.task import Board, Cell, Choice, Progress, Rules, View, view_of


class Predictor(Protocol):
    """A predictor has one of these methods or both."""

    def class_probabilities(self, view: View) -> ArrayLike:
        """For each class of the board, the probability that the person now includes it in the choice."""

    def click_probabilities(self, view: View) -> ArrayLike:
        """For each row and column, the probability that the person clicks there next."""


class Step(NamedTuple):
    """A view, and what the person did about it."""

    view: View
    choice: Choice | None = None
    click: Cell | None = None


class PersonsTrial(NamedTuple):
    board: Board
    rules: Rules
    item: Item
    progress: Progress

    def choices(self, *, with_earlier_choices: bool = True) -> Iterator[Step]:
        """Without earlier choices the background is the first one throughout, as it would give them away."""
        clicks, choices = self.progress
        for done, choice in enumerate(choices):
            so_far = Progress(clicks[: done + 1], choices[:done] if with_earlier_choices else ())
            yield Step(view_of(self.rules, self.board, self.item.image, so_far), choice=choice)

    def clicks(self) -> Iterator[Step]:
        """From episode 2 on."""
        clicks, choices = self.progress
        for done, click in enumerate(clicks[1:], start=1):
            so_far = Progress(clicks[:done], choices[:done])
            yield Step(view_of(self.rules, self.board, self.item.image, so_far), click=click)


@runtime_checkable
class LearnsFromPeople(Protocol):
    def fit(self, trials: Sequence[PersonsTrial]) -> None:
        """Called on a fresh model for each fold, with the trials of the other folds' stimuli."""
