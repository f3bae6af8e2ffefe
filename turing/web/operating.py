"""A person gives the true answers, for images without annotations."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from attention_mnist.core.errors import UserError
from attention_mnist.turing.engine import Engine, Proposal, Settings
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.folders import IMAGE_SUFFIXES, files_under, read_scenes
from attention_mnist.turing.questions import Step
from attention_mnist.turing.regions import Region
from attention_mnist.turing.suggest import vocabulary_for
from attention_mnist.turing.web.sitting import Answers, Record, Sitting, answers_file, digest
from attention_mnist.turing.web.view import Action, View, question_view


class _Place(NamedTuple):
    scene: str
    records: list[Record]
    proposal: Proposal


class Operating:
    role = "operator"

    def __init__(
        self,
        train: Path,
        images: Path,
        out: Path,
        *,
        vocabulary: Path | None = None,
        settings: Settings | None = None,
        database: Path | str | None = None,
    ) -> None:
        self.train, self.out = train, out
        self.images = files_under(images, IMAGE_SUFFIXES)
        if not self.images:
            raise UserError(f"{images} holds no images. These kinds are read: {', '.join(IMAGE_SUFFIXES)}.")
        root = images if images.is_dir() else images.parent
        self._index = {path.relative_to(root).as_posix(): at for at, path in enumerate(self.images)}
        self._root = root
        training = read_scenes(train)
        self.engine = Engine(training, vocabulary_for(training, train, vocabulary), settings)
        if self.engine.propose("", []) is None:
            raise UserError(f"No question is unpredictable on the scenes in {train}. Raise --tolerance.")
        out.parent.mkdir(parents=True, exist_ok=True)
        self._sitting = Sitting(
            database or answers_file(out),
            role=self.role,
            name=out.name,
            fingerprint=digest(self.engine.vocabulary.model_dump_json(), self.engine.settings),
            if_changed=f"The answers for {out} were given with another vocabulary or other settings. "
            "Go back to those, or choose another --out.",
        )
        try:
            self._check_resumable()
        except UserError:
            self._sitting.close()
            raise

    def view(self) -> View:
        with self._sitting.answers() as answers:
            return self._view(answers, self._place(answers))

    def act(self, action: Action) -> View:
        with self._sitting.answers() as answers:
            before = after = self._place(answers)
            if action.turn == _turn(answers, before):
                _apply(action, answers, before)
                after = self._place(answers)
            view = self._view(answers, after)
        if (before and before.scene) != (after and after.scene):
            self.save()
        return view

    def save(self) -> Exam:
        """Writes the exam as far as it has come."""
        by_scene = defaultdict(list)
        with self._sitting.answers() as answers:
            for record in answers.all():
                by_scene[record.scene].append(record)
            exam = Exam(
                operator="person",
                training=self.train,
                settings=self.engine.settings,
                vocabulary=self.engine.vocabulary,
                sequences=[
                    SceneSequence(scene=scene, image=self._root / scene, steps=steps)
                    for scene, records in by_scene.items()
                    if (steps := _history(records))
                ],
            )
            if exam.sequences or self.out.exists():
                exam.save(self.out)
        return exam

    def close(self) -> None:
        self._sitting.close()

    def _check_resumable(self) -> None:
        with self._sitting.answers() as answers:
            begun = answers.scenes()
        if gone := sorted(begun - self._index.keys()):
            raise UserError(
                f"{self.out} was begun with {gone[0]}, which is not in {self._root}. "
                "Put it back, or choose another --out."
            )
        if self.out.exists():
            exam = Exam.load(self.out)
            if exam.operator != "person" or (exam.sequences and not begun):
                raise UserError(f"{self.out} holds other work, which stays as it is. Choose another --out.")

    def _place(self, answers: Answers) -> _Place | None:
        """The scene of the last answer while it has questions left, and then the first untouched image."""
        if (last := answers.last()) and last.answer != "skip" and last.scene in self._index:
            records = answers.of_scene(last.scene)
            rejected = [record.question for record in records if record.answer == "ambiguous"]
            if proposal := self.engine.propose(last.scene, _history(records), rejected):
                return _Place(last.scene, records, proposal)
        begun = answers.scenes()
        for scene in self._index:
            if scene not in begun and (proposal := self.engine.propose(scene, [])):
                return _Place(scene, [], proposal)
        return None

    def _view(self, answers: Answers, place: _Place | None) -> View:
        view: View = {"turn": _turn(answers, place), "can_undo": len(answers) > 0, "scenes": len(self.images)}
        if place is None:
            return view | {"finished": True, "file": str(self.out)}
        marks = [record.mark for record in place.records if _instantiates(record)]
        asked = question_view(place.proposal.question, _history(place.records), self.engine.vocabulary, marks)
        return view | asked | {"scene": self._index[place.scene]}


def _apply(action: Action, answers: Answers, place: _Place | None) -> None:
    if action.do == "undo":
        answers.remove_last()
    elif place is None:
        return
    elif action.do != "mark":
        answers.add(Record(place.scene, place.proposal.question, place.proposal.estimate.share, action.do))
    elif action.box:
        ages = [age for age, record in enumerate(reversed(place.records)) if _instantiates(record)]
        if ages:
            answers.mark(Region(*action.box), answers_ago=ages[0])


def _turn(answers: Answers, place: _Place | None) -> str:
    return digest(len(answers), place and (place.scene, place.proposal.question))


def _instantiates(record: Record) -> bool:
    return record.answer == "yes" and record.question.kind == "uniqueness"


def _history(records: Sequence[Record]) -> list[Step]:
    answered = (record for record in records if record.answer in ("yes", "no"))
    return [Step(record.question, record.answer == "yes", record.estimate) for record in answered]
