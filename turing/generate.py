"""Question sequences for annotated scenes, with the annotations as the operator."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted
from attention_mnist.turing.blind import guess_blind
from attention_mnist.turing.doubts import doubts_about
from attention_mnist.turing.engine import MIN_POOL, NO_FILTER, Engine, Settings
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.folders import read_scenes, read_truths
from attention_mnist.turing.frames import DrawnOn
from attention_mnist.turing.in_bulk import in_bulk
from attention_mnist.turing.questions import KINDS, History, Question, Step
from attention_mnist.turing.scenes import Scene, stated_attributes, stated_relations, stated_types
from attention_mnist.turing.suggest import vocabulary_for
from attention_mnist.turing.taking.reading import has_been_taken, studies_behind
from attention_mnist.turing.taking.takers import left_by_takers
from attention_mnist.turing.vocabulary import Vocabulary

_CONTRAST_SCENES = 300
_MOST_REJECTED = 100  # in a scene that is mostly a crowd, the search would go on for long


@dataclass(frozen=True)
class Summary:
    scenes: int
    questions: int
    questions_per_scene: float
    questions_by_kind: dict[str, int]
    yes_rate: float
    blind_accuracy: float
    estimate_accuracy: float
    logistic_accuracy: float


@dataclass(frozen=True)
class Generated(Summary):
    training_scenes: int
    withheld_scenes: int
    images: int
    unfiltered: Summary  # the contrast: the first 300 scenes, with no predictability filter
    notes: list[str]  # what was made of the test scenes' files, and what looks like a slip in them


@in_bulk()
def generate(
    train: str | Path,
    test: str | Path,
    out: str | Path,
    *,
    vocabulary: Path | None = None,
    images: Path | None = None,
    drawn_on: DrawnOn | None = None,
    settings: Settings | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Generated:
    train, test, out, settings = Path(train), Path(test), Path(out), settings or Settings()
    _check_replaceable(out)
    test_scenes, notes = read_truths(test, images=images, drawn_on=drawn_on)
    training, withheld = _without(read_scenes(train, drawn_on=drawn_on), test_scenes)
    terms = vocabulary_for(training, train, vocabulary)
    engine = Engine(training, terms, settings)
    _check_annotated_alike(training, test_scenes, terms, test)
    sequences = []
    for scene in test_scenes:
        sequences.append(SceneSequence(scene=scene.name, image=scene.image, steps=interrogate(engine, scene)))
        progress(len(sequences), len(test_scenes))
    if not any(sequence.steps for sequence in sequences):
        raise UserError(
            f"No question is unpredictable on the scenes in {train}: each answer is nearly always the same. "
            "Add attributes to the vocabulary, or raise --tolerance."
        )
    _check_replaceable(out)  # again, since this has taken a while
    is_new = not out.exists()
    exam = Exam(
        operator="annotations",
        training=train,
        withheld=withheld,
        drawn_on=drawn_on,
        settings=settings,
        vocabulary=terms,
        sequences=sequences,
    )
    exam.save(out)
    unfiltered = Engine(training, terms, replace(settings, tolerance=NO_FILTER), engine.estimators)
    return Generated(
        **vars(summarise([sequence.steps for sequence in sequences])),
        training_scenes=len(training),
        withheld_scenes=len(withheld),
        images=sum(scene.image is not None for scene in test_scenes),
        unfiltered=summarise([interrogate(unfiltered, scene) for scene in test_scenes[:_CONTRAST_SCENES]]),
        notes=[*notes, *doubts_about(test_scenes, training), *_about_takers(out, exam, is_new=is_new)],
    )


def interrogate(engine: Engine, scene: Scene) -> list[Step]:
    operator = AnnotationOperator(scene, engine.vocabulary)
    history: list[Step] = []
    rejected: list[Question] = []
    while proposal := engine.propose(scene.name, history, rejected):
        question, estimate = proposal
        if not operator.is_ambiguous(question):
            history.append(Step(question, operator.answer(question), estimate.share))
        elif len(rejected) < _MOST_REJECTED:
            rejected.append(question)
        else:
            break
    return history


def summarise(sequences: Sequence[History]) -> Summary:
    steps = [step for history in sequences for step in history]
    kinds, blind = Counter(step.question.kind for step in steps), guess_blind(sequences)
    return Summary(
        scenes=len(sequences),
        questions=len(steps),
        questions_per_scene=len(steps) / len(sequences),
        questions_by_kind={kind: kinds[kind] for kind in KINDS},
        yes_rate=sum(step.answer for step in steps) / len(steps),
        blind_accuracy=float(blind.best.mean()),
        estimate_accuracy=float(blind.estimate.mean()),
        logistic_accuracy=float(blind.logistic.mean()),
    )


def _check_replaceable(out: Path) -> None:
    """Only a generated exam that nobody has taken is overwritten: never annotations, or a person's work."""
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as existing:
            if b'"operator":"annotations"' not in b"".join(existing.read(200).split()):
                raise UserError(f"{out} exists and `turing generate` did not write it. Choose another --out.")
        if has_been_taken(out):
            raise UserError(f"People have taken {out}, and their answers depend on it. Choose another --out.")


def _about_takers(out: Path, exam: Exam, *, is_new: bool) -> Iterator[str]:
    """What an earlier exam of this name has left."""
    if is_new and (left := left_by_takers(out)):
        yield (
            f"An earlier {out.name} left {' and '.join(map(str, left))}. Those answers count where the "
            "questions are the same. If you renamed that exam, put its new name there too."
        )
    for study in studies_behind(out, exam):
        yield f"The study {study} keeps the earlier questions. For these, make a new one with `init --exam`."


def _without(training: list[Scene], test: list[Scene]) -> tuple[list[Scene], list[str]]:
    """The engine must never have seen a test scene."""
    tested = set(map(_likeness, test))
    kept = [scene for scene in training if _likeness(scene) not in tested]
    withheld = [scene.name for scene in training if _likeness(scene) in tested]
    if withheld and len(kept) < MIN_POOL:
        raise UserError(
            f"{overlap(len(withheld))}, which leaves {len(kept)} to learn from, "
            f"fewer than {MIN_POOL}. Give --train and --test different scenes."
        )
    return kept, withheld


def _likeness(scene: Scene) -> tuple[object, ...]:
    """It is the same in any folder, in any export and whichever way the picture was turned."""
    sides = (
        (item.type, *sorted((round(item.box.right - item.box.left), round(item.box.bottom - item.box.top))))
        for item in scene.objects
    )
    return scene.name.rpartition("/")[2], *sorted(sides)


def overlap(scenes: int) -> str:
    return counted(scenes, "training scene is also a test scene", "training scenes are also test scenes")


def _check_annotated_alike(training: list[Scene], test: list[Scene], terms: Vocabulary, folder: Path) -> None:
    """Test files that leave out what the training files state would answer no to all of it."""
    for what, names, stated in (
        ("types", set(terms.types), stated_types),
        ("attributes", set(terms.annotated_attributes), stated_attributes),
        ("relations", set(terms.annotated_relations), stated_relations),
    ):
        if names and not names & stated(test):
            share_without = sum(not names & stated([scene]) for scene in training) / len(training)
            if share_without ** len(test) < 1e-6:
                raise UserError(
                    f"The training scenes have {what} such as {min(names)!r}, but no scene in {folder} "
                    "has any. Annotate both alike, or give a --vocabulary without them."
                )
