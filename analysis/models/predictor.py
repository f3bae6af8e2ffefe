"""The views that a predictor of people is asked about. docs/own-models.md gives its methods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

from attention_mnist.core.stimuli.stimulus_set import Item
from attention_mnist.core.task import Board, Cell, Choice, Progress, Rules, View, view_of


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
    participant: str | None = None  # where the source knows who did the trial

    def choices(self, *, with_earlier_choices: bool = True) -> Iterator[Step]:
        for done in range(len(self.progress.choices)):
            yield self.choice(done, with_earlier_choices=with_earlier_choices)

    def clicks(self) -> Iterator[Step]:
        """From episode 2 on."""
        return map(self.click, range(1, len(self.progress.clicks)))

    def choice(self, done: int, *, with_earlier_choices: bool = True) -> Step:
        """Without earlier choices the background is the first one throughout, as it would give them away."""
        clicks, choices, *_ = self.progress
        so_far = Progress(clicks[: done + 1], choices[:done] if with_earlier_choices else ())
        return Step(self._view(so_far), choice=choices[done])

    def click(self, done: int) -> Step:
        clicks, choices, *_ = self.progress
        return Step(self._view(Progress(clicks[:done], choices[:done])), click=clicks[done])

    def _view(self, so_far: Progress) -> View:
        """A predictor is asked about single views, so each holds the glimpses that have vanished too."""
        if self.rules.glimpses == "stay":
            return view_of(self.rules, self.board, self.item.image, so_far)
        view = view_of(replace(self.rules, glimpses="stay"), self.board, self.item.image, so_far)
        return replace(view, rules=self.rules)


@runtime_checkable
class LearnsFromPeople(Protocol):
    def fit(self, trials: Sequence[PersonsTrial]) -> None:
        """Called on a fresh model for each fold, with trials of other stimuli and, if known, other people."""
