"""A person takes the test, and like a system learns each truth only after answering."""

from dataclasses import asdict
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.turing.run import open_exam
from attention_mnist.turing.scores import Scores, score
from attention_mnist.turing.web.sitting import Answers, Record, Sitting, answers_file, digest
from attention_mnist.turing.web.view import Action, View, question_view

DEFAULT_SCENES = 5


class Taking:
    role = "taker"

    def __init__(
        self,
        file: Path,
        *,
        name: str = "person",
        scenes: int | None = DEFAULT_SCENES,
        images: Path | None = None,
        database: Path | str | None = None,
    ) -> None:
        self.exam, self._sequences = open_exam(file, scenes=scenes, images=images)
        self.images = [sequence.image for sequence in self._sequences if sequence.image]
        if len(self.images) < len(self._sequences):
            raise UserError(f"A person needs to see the scenes, and {file} has no images. Give --images.")
        self._order = [
            (at, step) for at, each in enumerate(self._sequences) for step in range(len(each.steps))
        ]
        questions = [
            (each.scene, step.question, step.answer) for each in self.exam.sequences for step in each.steps
        ]
        self._sitting = Sitting(
            database or answers_file(file),
            role=self.role,
            name=name,
            fingerprint=digest(questions),
            if_changed=f"{file} has changed since {name!r} began it. Give another --name to start afresh.",
        )

    def view(self) -> View:
        with self._sitting.answers() as answers:
            return self._view(answers)

    def act(self, action: Action) -> View:
        if action.do not in ("yes", "no"):
            raise UserError("In the test, each question is answered yes or no, once.")
        with self._sitting.answers() as answers:
            if action.turn == str(done := len(answers)) and done < len(self._order):
                scene, number = self._order[done]
                step = self._sequences[scene].steps[number]
                answers.add(Record(self._sequences[scene].scene, step.question, step.estimate, action.do))
            return self._view(answers)

    @property
    def finished(self) -> bool:
        with self._sitting.answers() as answers:
            return len(answers) >= len(self._order)

    def scores(self) -> Scores | None:
        """Of the answers so far."""
        with self._sitting.answers() as answers:
            return self._scores(answers) if len(answers) else None

    def close(self) -> None:
        self._sitting.close()

    def _scores(self, answers: Answers) -> Scores:
        return score(self.exam, [record.answer == "yes" for record in answers.all()[: len(self._order)]])

    def _view(self, answers: Answers) -> View:
        """It never says how many questions are left: whether one more follows can give an answer away."""
        done = len(answers)
        view: View = {"turn": str(done), "scenes": len(self._sequences)}
        if done <= len(self._order) and (last := answers.last()):
            scene, number = self._order[done - 1]
            truth = self._sequences[scene].steps[number].answer
            view["previous"] = {"truth": truth, "right": truth == (last.answer == "yes")}
        if done >= len(self._order):
            return view | {"finished": True, "scores": asdict(self._scores(answers))}
        scene, number = self._order[done]
        steps = self._sequences[scene].steps
        return (
            view
            | question_view(steps[number].question, steps[:number], self.exam.vocabulary)
            | {"scene": scene}
        )
