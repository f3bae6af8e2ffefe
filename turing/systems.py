"""What a system under test looks like, and the one that does not look."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.turing.estimators import Estimators, Pruning
from attention_mnist.turing.exam import Exam
from attention_mnist.turing.folders import Pixels, read_scenes
from attention_mnist.turing.frames import DrawnOn
from attention_mnist.turing.questions import Question, Step
from attention_mnist.turing.scenes import Scene
from attention_mnist.turing.scores import blind_answer
from attention_mnist.turing.vocabulary import Vocabulary


@dataclass(frozen=True)
class Briefing:
    """What a system may know before the test. It says nothing of the test scenes."""

    vocabulary: Vocabulary
    training: Path
    pruning: Pruning
    withheld: frozenset[str] = frozenset()  # training scenes that are also test scenes
    drawn_on: DrawnOn | None = None

    @classmethod
    def of(cls, exam: Exam, train: Path | None = None) -> "Briefing":
        """`train` is where the training scenes are, if they have moved."""
        withheld = frozenset(exam.withheld)
        return cls(exam.vocabulary, train or exam.training, exam.settings.pruning, withheld, exam.drawn_on)

    @cached_property
    def training_scenes(self) -> list[Scene]:
        if not self.training.exists():
            raise UserError(f"The training scenes are no longer in {self.training}. Name them with --train.")
        scenes = read_scenes(self.training, drawn_on=self.drawn_on)
        return [scene for scene in scenes if scene.name not in self.withheld]

    def training_images(self, at_most: int | None = None) -> list[tuple[Scene, Path]]:
        return [(scene, scene.image) for scene in self.training_scenes if scene.image][:at_most]


class System:
    """Subclass this, or write any class with an `answer` method. The other three are optional."""

    def prepare(self, briefing: Briefing) -> None:
        """Called once, before the first scene."""

    def see(self, image: Pixels | None) -> None:
        """A new scene begins. The image is None if the annotations came without one."""

    def answer(self, question: Question) -> bool:
        raise NotImplementedError

    def learn(self, question: Question, truth: bool) -> None:
        """Called after each answer."""


class BlindGuesser(System):
    """Says yes when most of the training scenes that agree with the history do."""

    def prepare(self, briefing: Briefing) -> None:
        self.estimators = Estimators(briefing.training_scenes, briefing.vocabulary, briefing.pruning)

    def see(self, image: Pixels | None) -> None:
        self.history: list[Step] = []

    def answer(self, question: Question) -> bool:
        return blind_answer(self.estimators.estimate(self.history, question).share)

    def learn(self, question: Question, truth: bool) -> None:
        self.history.append(Step(question, truth))
