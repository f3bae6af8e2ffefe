"""Stands between an observer and the task: it checks each answer, and asks again after a bad one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attention_mnist.core.task import Cell, Observer, Progress, RuleError, View, add_click
from attention_mnist.core.task.steps import as_choice


class Referee:
    """`ask` makes a call, as often as it may. `glimpses` take the place of the observer's own clicks."""

    def __init__(
        self,
        observer: Observer,
        ask: Callable[[Callable[[], Any]], Any],
        glimpses: Sequence[Cell] = (),
        *,
        idle_clicks: int = 0,  # how many of those it is still asked for, since click() may update its state
    ) -> None:
        self._observer, self._ask = observer, ask
        self._glimpses, self._idle_clicks = glimpses, idle_clicks
        self.progress = Progress()  # before the latest step that was asked for

    def click(self, view: View) -> Cell:
        self.progress, made = Progress(view.clicks, view.choices), len(view.clicks)
        if made >= len(self._glimpses):
            cell: Cell = self._ask(lambda: self._cell(view))
            return cell
        if made < self._idle_clicks:
            self._ask(lambda: self._observer.click(view))
        return self._glimpses[made]

    def choose(self, view: View) -> Iterable[str]:
        self.progress = Progress(view.clicks, view.choices)
        classes: Iterable[str] = self._ask(lambda: self._classes(view))
        return classes

    def is_sure(self, view: View) -> bool:
        is_sure = getattr(self._observer, "is_sure", None)
        return bool(is_sure and self._ask(lambda: bool(is_sure(view))))

    def _cell(self, view: View) -> Cell:
        answer = self._observer.click(view)
        try:
            row, col = map(int, () if isinstance(answer, str) else answer)
        except (TypeError, ValueError, OverflowError) as error:
            raise RuleError(f"click() must return a row and a column, not {answer!r:.60}.") from error
        return add_click(view.rules, view.board, self.progress, Cell(row, col)).clicks[-1]

    def _classes(self, view: View) -> Iterable[str]:
        answer = self._observer.choose(view)
        names = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
        if not all(isinstance(name, str) for name in names):
            raise RuleError(f"choose() must return names from view.board.classes, not {answer!r:.60}.")
        return as_choice(view.board, map(str, names))


class FunctionObserver:
    """A function of the view that returns the next click and the likely classes. What is due is used."""

    def __init__(self, function: Callable[[View], Any]) -> None:
        self._function = function

    def click(self, view: View) -> Any:
        return self._pair(view)[0]

    def choose(self, view: View) -> Any:
        return self._pair(view)[1]

    def _pair(self, view: View) -> Sequence[Any]:
        answer = self._function(view)
        if not (isinstance(answer, tuple | list) and len(answer) == 2 and isinstance(answer[0], Iterable)):
            raise RuleError(f"A function of the view must return (row, col), classes, not {answer!r:.60}.")
        return answer
