"""The click task, as sessions see it."""

from dataclasses import replace
from typing import ClassVar

from attention_mnist.core.clicking import views
from attention_mnist.core.clicking.example import example
from attention_mnist.core.clicking.steps import Choose, Click, choose, click
from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.task import Start, State, Step, Task, Trial
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.episodes import delete_episodes, read_progress
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import Result
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Cell, Rules, outcome_of

_SHOWN_RULES = ("episodes", "patch_cells", "time_limit_s", "scoring", "extra_class_cost", "first_glimpse")


class ClickTask(Task):
    page = "clicking"
    steps: ClassVar = {"/api/click": Step(Click, click), "/api/choose": Step(Choose, choose)}
    pictures: ClassVar = {"/api/canvas.png": views.canvas_png}

    def start(self, study: Study, batch: Batch, stimulus_set: StimulusSet) -> Start:
        rules = _rules_on(stimulus_set.board, study, batch)
        return Start(rules.to_json(), rules.time_limit_s)

    def view(self, trial: Trial) -> State:
        return views.view_at(trial, read_progress(trial.tx, trial.id))

    def result(self, trial: Trial, *, complete: bool) -> Result:
        choices = read_progress(trial.tx, trial.id).choices
        outcome = outcome_of(Rules.from_json(trial.rules), choices, trial.label, complete=complete)
        return Result(outcome.episodes, outcome.score, outcome.right_at_end)

    def erase_steps(self, tx: Transaction, session_id: int) -> None:
        delete_episodes(tx, session_id)

    def review(self, trial: Trial, *, with_answer: bool) -> State:
        rules = Rules.from_json(trial.rules)
        score = {"score": trial.score, "max_score": rules.episodes}
        if with_answer or rules.feedback == "answer":
            return score | views.answer(trial, read_progress(trial.tx, trial.id))
        return score if rules.feedback == "total" else {}

    def terms(self, batch: Batch) -> State:
        rules = Rules.from_json(batch.terms.rules)
        feedback = "answer" if batch.kind == "pilot" else rules.feedback
        return {name: getattr(rules, name) for name in _SHOWN_RULES} | {"feedback": feedback}

    def text_cases(self, study: Study, batch: Batch) -> list[str]:
        rules = Rules.from_json(batch.terms.rules)
        cases = {
            "no_background": rules.background_strength == 0,
            "one_glimpse": rules.episodes == 1,
            "named_classes": any(len(name) > 1 for each in study.sets for name in each.board.classes),
        }
        return [case for case, applies in cases.items() if applies]

    def example(self, study: Study, batch: Batch) -> State:
        stimulus_set = next((each for each in study.sets if each.with_role("practice")), study.sets[0])
        return example(stimulus_set, _rules_on(stimulus_set.board, study, batch))


def _rules_on(board: Board, study: Study, batch: Batch) -> Rules:
    """The batch's rules. On images too small for its fixed first glimpse, that moves onto the canvas."""
    rules = Rules.from_json(batch.terms.rules)
    if rules.first_glimpse != "fixed":
        return rules
    wanted = (Cell(each.first_row, each.first_col) for each in (rules, study.settings.task))
    centre = Cell(board.rows // 2, board.cols // 2)
    cell = next((cell for cell in wanted if cell.row < board.rows and cell.col < board.cols), centre)
    return replace(rules, first_row=cell.row, first_col=cell.col)
