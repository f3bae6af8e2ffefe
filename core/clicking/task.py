"""The click task, as sessions see it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from attention_mnist.core.clicking import steps, views
from attention_mnist.core.clicking.changes import changed_rules
from attention_mnist.core.clicking.example import example
from attention_mnist.core.clicking.instructions import outline_of, text_cases
from attention_mnist.core.clicking.requests import Choose, Click, Describe, Rate, StopViewing
from attention_mnist.core.clicking.viewing import Viewing
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.requests import StepRequest
from attention_mnist.core.sessions.task import Start, State, Step, Task, Trial
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.episodes import delete_episodes, erase_descriptions
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import Result, TrialRow
from attention_mnist.core.study import Study
from attention_mnist.core.task import Cell, Rules, result_of


class ClickTask(Task):
    page = "clicking"
    steps: ClassVar = {
        "/api/begin": Step(StepRequest, steps.begin),
        "/api/click": Step(Click, steps.click),
        "/api/choose": Step(Choose, steps.choose),
        "/api/stop-viewing": Step(StopViewing, steps.stop),
        "/api/describe": Step(Describe, steps.describe),
        "/api/rate": Step(Rate, steps.rate),
    }
    pictures: ClassVar = {"/api/canvas.png": views.canvas_png, "/api/background.png": views.background_png}

    def start(self, study: Study, batch: Batch, stimulus_set: StimulusSet) -> Start:
        rules = _rules_on(stimulus_set, study, batch)
        return Start(rules.to_json(), rules.time_limit_s)

    def view(self, trial: Trial) -> State:
        return views.view_at(Viewing.of(trial))

    def result(self, trial: Trial, *, complete: bool) -> Result:
        viewing = Viewing.of(trial)
        outcome = result_of(viewing.rules, viewing.progress, trial.label, complete=complete)
        return Result(outcome.episodes, outcome.score, outcome.right_at_end)

    def read_ahead(self, tx: Transaction, trials: Sequence[TrialRow]) -> None:
        Viewing.read_ahead(tx, trials)

    def runs_on_offline(self, trial: Trial) -> bool:
        """The clock runs and clicks are taken, though they reveal nothing."""
        rules = Rules.from_json(trial.rules)
        return rules.limit == "time" and not rules.has_right_answer

    def erase_steps(self, tx: Transaction, session_id: int) -> None:
        delete_episodes(tx, session_id)

    def erase_words(self, tx: Transaction, session_id: int) -> None:
        erase_descriptions(tx, session_id)

    def review(self, trial: Trial, *, with_answer: bool) -> State:
        rules = Rules.from_json(trial.rules)
        if not rules.has_right_answer:
            return {}
        score = {"score": trial.score, "max_score": rules.largest_score}
        if with_answer or rules.feedback == "answer":
            return score | views.answer(Viewing.of(trial))
        return score if rules.feedback == "total" else {}

    def terms(self, batch: Batch) -> State:
        rules = Rules.from_json(batch.terms.rules)
        feedback = "answer" if batch.kind == "pilot" else rules.feedback
        return vars(rules) | {
            "feedback": feedback,
            "has_score": rules.has_right_answer,
            "outline": outline_of(rules),
        }

    def text_cases(self, study: Study, batch: Batch) -> list[str]:
        rules = Rules.from_json(batch.terms.rules)
        return text_cases(rules, [each.board for each in study.sets_of(batch)])

    def changes(self, study: Study, before: Batch, after: Batch) -> list[str]:
        rules = (Rules.from_json(each.terms.rules) for each in (before, after))
        return changed_rules(*rules, is_picture=study.sets_of(after)[0].board.is_picture)

    def example(self, study: Study, batch: Batch) -> State:
        sets = study.sets_of(batch)
        stimulus_set = next((each for each in sets if each.with_role("practice")), sets[0])
        return example(stimulus_set, _rules_on(stimulus_set, study, batch))


def _rules_on(stimulus_set: StimulusSet, study: Study, batch: Batch) -> Rules:
    """The batch's rules. On images too small for its fixed first glimpse, that moves onto the canvas."""
    rules = Rules.from_json(batch.terms.rules)
    if rules.first_glimpse != "fixed":
        return rules
    boards = stimulus_set.boards
    rows, cols = min(board.rows for board in boards), min(board.cols for board in boards)
    wanted = (Cell(each.first_row, each.first_col) for each in (rules, study.settings.task))
    cell = next((cell for cell in wanted if cell.row < rows and cell.col < cols), Cell(rows // 2, cols // 2))
    return replace(rules, first_row=cell.row, first_col=cell.col)
