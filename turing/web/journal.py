"""What an operator has done, in order. The exam's file holds all of it, under any name."""

from collections import Counter, defaultdict
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from attention_mnist.core.stimuli.names import normalised
from attention_mnist.core.store.old_exam_answers import OldAnswer, old_sittings
from attention_mnist.turing.exam import Deed, Exam
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.regions import Region

_QUESTION = TypeAdapter(Question)


class Journal:
    def __init__(self) -> None:
        self.entries: list[tuple[Deed, Step | None]] = []  # an answer comes with its step
        self._by_scene: dict[str, list[tuple[Deed, Step | None]]] = defaultdict(list)

    @classmethod
    def of(cls, exam: Exam | None, file: Path) -> "Journal":
        """Earlier versions kept the work in a database beside the exam, and the exam lags behind it."""
        journal = cls()
        is_old = exam is None or "journal" not in exam.model_fields_set
        if is_old and (sittings := old_sittings(file, "operator")):
            journal._add_old(sittings.get(file.name) or max(sittings.values(), key=len))
        elif exam:
            journal._add_exam(exam)
        return journal

    def add(self, deed: Deed, step: Step | None = None) -> None:
        self.entries.append((deed, step))
        self._by_scene[deed.scene].append((deed, step))

    def undo(self) -> tuple[Deed, Step | None]:
        deed, _ = self.entries.pop()
        return self._by_scene[deed.scene].pop()

    def without(self, scenes: set[str]) -> "Journal":
        kept = Journal()
        for deed, step in self.entries:
            if deed.scene not in scenes:
                kept.add(deed, step)
        return kept

    @property
    def scenes(self) -> list[str]:
        return [scene for scene, entries in self._by_scene.items() if entries]

    @property
    def last(self) -> Deed | None:
        return self.entries[-1][0] if self.entries else None

    def history(self, scene: str) -> list[Step]:
        return [step for _, step in self._by_scene.get(scene, ()) if step]

    def rejected(self, scene: str) -> list[Question]:
        return [deed.question for deed, _ in self._by_scene.get(scene, ()) if deed.question]

    def is_skipped(self, scene: str) -> bool:
        return bool(entries := self._by_scene.get(scene, [])) and entries[-1][0].do == "skip"

    def marks(self, scene: str) -> list[Region | None]:
        """For each numbered object, the last box that was drawn while it was the newest."""
        marks: list[Region | None] = []
        for deed, step in self._by_scene.get(scene, ()):
            if step and step.instantiates:
                marks.append(None)
            elif deed.box and marks:
                marks[-1] = Region(*deed.box)
        return marks

    def _add_exam(self, exam: Exam) -> None:
        """The sequences are the truth. Where the journal does not fit a scene's, it starts from them."""
        answers = Counter(deed.scene for deed in exam.journal if deed.do == "answer")
        steps = {each.scene: iter(each.steps) for each in exam.sequences}
        lengths = Counter({each.scene: len(each.steps) for each in exam.sequences})
        for scene in steps:
            if answers[scene] != lengths[scene]:
                for step in steps[scene]:
                    self.add(Deed(normalised(scene), "answer"), step)
        for deed in exam.journal:
            if answers[deed.scene] == lengths[deed.scene]:
                self.add(deed, next(steps[deed.scene]) if deed.do == "answer" else None)

    def _add_old(self, answers: list[OldAnswer]) -> None:
        for old in answers:
            scene, question = normalised(old.scene), _QUESTION.validate_json(old.question)
            if old.answer == "skip":
                self.add(Deed(scene, "skip"))
            elif old.answer == "ambiguous":
                self.add(Deed(scene, "ambiguous", question))
            else:
                self.add(Deed(scene, "answer"), Step(question, old.answer == "yes", old.estimate))
            if old.mark:
                self.add(Deed(scene, "mark", box=tuple(orjson.loads(old.mark))))
