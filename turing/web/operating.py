"""A person gives the true answers, for images without annotations."""

import hashlib
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import natural_order, normalised
from attention_mnist.core.stimuli.picture_files import SUFFIXES
from attention_mnist.turing.alone import alone
from attention_mnist.turing.engine import MAX_QUESTIONS, Engine, Proposal, Settings
from attention_mnist.turing.exam import Deed, Exam, SceneSequence, is_well_formed
from attention_mnist.turing.folders import read_scenes
from attention_mnist.turing.images import check_name, files_under
from attention_mnist.turing.questions import Step
from attention_mnist.turing.suggest import vocabulary_for
from attention_mnist.turing.web.journal import Journal
from attention_mnist.turing.web.view import View, question_view

_Share = Annotated[float, Field(ge=0, le=1)]
_UNREADABLE_SUFFIXES = (".heic", ".heif", ".avif", ".dng")  # of phones


class Action(BaseModel):
    """`turn` names the view that it replies to. A repeat, or a tab that is behind, changes nothing."""

    turn: str
    do: Literal["yes", "no", "ambiguous", "skip", "revisit", "undo", "mark"]
    box: tuple[_Share, _Share, _Share, _Share] | None = None  # to mark
    scene: int | None = None  # to revisit


class _Place(NamedTuple):
    scene: str
    proposal: Proposal


class Operating:
    """Every action is in the exam's file before it is acknowledged."""

    def __init__(
        self,
        train: str | Path,
        images: str | Path,
        out: str | Path,
        *,
        vocabulary: Path | None = None,
        settings: Settings | None = None,
    ) -> None:
        train, images, out = Path(train), Path(images), Path(out)
        self.train, self.out = train, out
        self._paths = _images_by_name(images)
        self._numbers = {scene: number for number, scene in enumerate(self._paths)}
        self.images = list(self._paths.values())
        self.passed_over = files_under(images, _UNREADABLE_SUFFIXES)
        training = read_scenes(train)
        self.engine = Engine(training, vocabulary_for(training, train, vocabulary), settings)
        if self.engine.propose("", []) is None:
            raise UserError(f"No question is unpredictable on the scenes in {train}. Raise --tolerance.")
        self._proposals: dict[str, Proposal | None] = {}  # each scene's next, until something is done to it
        self._busy = threading.RLock()
        with ExitStack() as stack:
            refusal = f"{out} is open in another `turing operate`. Use that one's page, or stop it first."
            stack.enter_context(alone(out.with_name(f".{out.name}.lock"), refusal))
            self._journal = self._resumed(images)
            if self._journal.entries:
                self.save()
            self._held = stack.pop_all()

    def view(self) -> View:
        with self._busy:
            place, journal = self._place(), self._journal
            view: View = {
                "turn": self._turn(place),
                "undo": journal.last and journal.last.do,
                "scenes": len(self.images),
                "skipped": [
                    {"scene": number, "name": scene}
                    for scene, number in self._numbers.items()
                    if journal.is_skipped(scene)
                ],
            }
            if place is None:
                has_questions = any(map(journal.history, journal.scenes))
                return view | {"finished": True, "file": str(self.out) if has_questions else None}
            scene, proposal = place
            history, marks = journal.history(scene), journal.marks(scene)
            asked = question_view(proposal.question, history, self.engine.vocabulary, marks)
            return view | asked | {"scene": self._numbers[scene], "name": scene}

    def act(self, action: Action) -> View:
        with self._busy:
            if action.turn == self._turn(place := self._place()):
                if action.do == "undo" and self._journal.entries:
                    self._change(None)
                elif entry := self._entry_for(action, place):
                    self._change(entry)
            return self.view()

    def save(self) -> Exam:
        """Writes the exam as far as it has come."""
        with self._busy:
            journal = self._journal
            exam = Exam.model_construct(
                operator="person",
                training=self.train,
                settings=self.engine.settings,
                vocabulary=self.engine.vocabulary,
                sequences=[
                    SceneSequence.model_construct(scene=scene, image=self._paths[scene], steps=steps)
                    for scene in journal.scenes
                    if (steps := journal.history(scene))
                ],
                images_left=sum(map(self._is_open, self._paths)),
                journal=[deed for deed, _ in journal.entries],
            )
            if exam.journal or self.out.exists():
                exam.save(self.out)
            return exam

    def close(self) -> None:
        self._held.close()

    def _resumed(self, folder: Path) -> Journal:
        exam = Exam.load(self.out) if self.out.exists() and self.out.stat().st_size else None
        if exam and exam.operator != "person":
            raise UserError(f"{self.out} holds other work, which stays as it is. Choose another --out.")
        journal = Journal.of(exam, self.out)
        answered = set(filter(journal.history, journal.scenes))
        if answered and (changed := _changed(exam, journal, self.engine)):
            raise UserError(
                f"The answers in {self.out} were given with {changed}. "
                "Go back to that, or choose another --out."
            )
        gone = set(journal.scenes) - self._paths.keys()
        if lost := sorted(gone & answered):
            raise UserError(
                f"{self.out} was begun with {lost[0]}, which is not in {folder}. "
                "Put it back, or choose another --out."
            )
        return journal.without(gone)

    def _entry_for(self, action: Action, place: _Place | None) -> tuple[Deed, Step | None] | None:
        if action.do == "revisit":
            scene = next((scene for scene, number in self._numbers.items() if number == action.scene), "")
            return (Deed(scene, "revisit"), None) if self._journal.is_skipped(scene) else None
        if place is None or action.do == "undo":
            return None
        scene, (question, estimate) = place
        if action.do == "mark":
            return (
                (Deed(scene, "mark", box=action.box), None)
                if action.box and self._journal.marks(scene)
                else None
            )
        if action.do == "skip":
            return Deed(scene, "skip"), None
        if action.do == "ambiguous":
            return Deed(scene, "ambiguous", question), None
        return Deed(scene, "answer"), Step(question, action.do == "yes", estimate.share)

    def _change(self, entry: tuple[Deed, Step | None] | None) -> None:
        reverse = self._apply(entry)
        try:
            self.save()
        except OSError as error:
            self._apply(reverse)
            raise UserError(
                f"That was not stored in {self.out} ({error.strerror}). Mend that, and try again."
            ) from error

    def _apply(self, entry: tuple[Deed, Step | None] | None) -> tuple[Deed, Step | None] | None:
        """Adds the entry, or without one takes back the last. Returns what would reverse that."""
        if entry:
            self._journal.add(*entry)
        deed, step = entry or self._journal.undo()
        self._proposals.pop(deed.scene, None)
        return None if entry else (deed, step)

    def _place(self) -> _Place | None:
        """The scene of the last deed while it has questions left, and then the first that has any."""
        last = self._journal.last
        for scene in filter(self._is_open, [*([last.scene] if last else []), *self._paths]):
            if proposal := self._proposal(scene):
                return _Place(scene, proposal)
        return None

    def _is_open(self, scene: str) -> bool:
        journal = self._journal
        if journal.is_skipped(scene):
            return False
        is_untouched = not (journal.history(scene) or journal.rejected(scene))
        return is_untouched or self._proposal(scene) is not None

    def _proposal(self, scene: str) -> Proposal | None:
        if scene not in self._proposals:
            history, rejected = self._journal.history(scene), self._journal.rejected(scene)
            self._proposals[scene] = self.engine.propose(scene, history, rejected)
        return self._proposals[scene]

    def _turn(self, place: _Place | None) -> str:
        state = len(self._journal.entries), place and (place.scene, place.proposal.question)
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _images_by_name(folder: Path) -> dict[str, Path]:
    root = folder if folder.is_dir() else folder.parent
    paths: dict[str, Path] = {}
    for path in files_under(folder, SUFFIXES):
        check_name(path)
        if (other := paths.setdefault(normalised(path.relative_to(root).as_posix()), path)) != path:
            raise UserError(f"{other} and {path} have names that read alike. Rename one of them.")
    if not paths:
        raise UserError(f"{folder} holds no images. Save them as one of these: {', '.join(SUFFIXES)}.")
    return {name: paths[name] for name in sorted(paths, key=natural_order)}


def _changed(exam: Exam | None, journal: Journal, engine: Engine) -> str:
    """What the work was begun with, where that differs from now. An earlier version may have left no exam."""
    if exam is None:
        asked = (step.question for _, step in journal.entries if step)
        fits = all(is_well_formed(each, MAX_QUESTIONS, engine.vocabulary) for each in asked)
        return "" if fits else "another vocabulary"
    if exam.vocabulary.meanings != engine.vocabulary.meanings:
        return "another vocabulary or other training scenes"
    earlier = {
        name: value for name, value in vars(exam.settings).items() if value != getattr(engine.settings, name)
    }
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in earlier.items())
    return options and f"other settings ({options})"
