"""Reads the answers to an exam. Nothing here starts a server or writes anything."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path

from pydantic import TypeAdapter

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.store.exam_answers import StoredAnswer, questions_in, stored_answers
from attention_mnist.core.store.location import look_at
from attention_mnist.core.store.old_exam_answers import old_sittings
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study, require_study
from attention_mnist.core.wording import counted
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.questions import Question
from attention_mnist.turing.taking.answers import RUN, Answer, answers_in_order, as_answers
from attention_mnist.turing.taking.scenes import key_of, keys_of
from attention_mnist.turing.taking.takers import (
    SITTINGS,
    left_by_takers,
    names_of,
    noted_studies,
    system_runs,
    takers_folder,
)
from attention_mnist.turing.taking.task import rules_of

EXAM_COPY = Path("stimuli", "exam.json")  # in a study; a backup takes it along with the set

_QUESTION = TypeAdapter(Question)
_MADE_UP = ("simulated", "rehearsal")


def exam_of(study: Study) -> tuple[Exam, Path]:
    """The exam as it was when the study was made, and the file that it came from, which may be gone."""
    if study.settings.exam is None or not (study.folder / EXAM_COPY).is_file():
        raise UserError(f"{study.folder} is not an exam's study. Make one with `init STUDY --exam FILE`.")
    return Exam.load(study.folder / EXAM_COPY), (study.folder / study.settings.exam.file).resolve()


def study_answers(study: Study | Path, kind: str | None = None) -> list[Answer]:
    """Of one kind of session or of all, without practice or anyone who withdrew or was forgotten."""
    with _reading(study) as opened:
        return as_answers(*opened, stored_answers(opened[1], kind)) if opened else []


def exam_answers(exam_file: Path, exam: Exam | None = None) -> list[Answer]:
    """Of the people and systems that took it through `turing run`, in this version or an earlier one.

    Only answers to scenes that `exam` still asks in the same way are given. By default that is the file's.
    """
    exam = exam or Exam.load(exam_file)
    by_key = _by_key(exam)
    found: dict[tuple[str, bool, str, int], Answer] = {}
    for name in names_of(exam_file):
        for each in (*_old(name, exam), *_sittings(name, by_key), *_systems(name, by_key)):
            found.setdefault((each.taker, each.is_system, each.scene_key, each.position), each)
    return list(found.values())


def answers_in_studies(exam_file: Path, exam: Exam, say: Callable[[str], None]) -> dict[Path, list[Answer]]:
    """By each study that was made from the exam, under any of its names. `say` hears what is left out."""
    by_key, found = _by_key(exam), {}
    for folder, listing in noted_studies(exam_file).items():
        if not (folder / "study.toml").is_file():
            say(f"Left out {folder}, which is no longer a study. Correct or delete its line in {listing}.")
            continue
        with _reading(folder) as opened:
            if opened is None:
                continue
            stored = stored_answers(opened[1])
            found[folder] = list(_still_asked(*opened, stored, by_key))
        if lost := len(stored) - len(found[folder]):
            say(
                f"Left out {counted(lost, 'answer')} of {folder}, to questions that {exam_file} does not "
                "ask. `analyze` gives that study's own results."
            )
    return found


def has_been_taken(exam_file: Path) -> bool:
    """Whether a person's answers count for it. A system or a simulation can simply be run again."""
    if old_sittings(exam_file, "taker"):
        return True
    if not any(map(left_by_takers, names_of(exam_file))):
        return False  # without reading it, so that a damaged exam can be made again
    exam = Exam.load(exam_file)
    answers = chain(
        exam_answers(exam_file, exam), *answers_in_studies(exam_file, exam, lambda _: None).values()
    )
    return any(not each.is_system and each.session_kind not in _MADE_UP for each in answers)


def studies_behind(exam_file: Path, exam: Exam) -> list[Path]:
    """Those that were made from a file of this name when it had other questions."""
    copies = {each: each / EXAM_COPY for each in noted_studies(exam_file, renamed=False)}
    keys = _by_key(exam).keys()
    return [
        each for each, copy in copies.items() if copy.is_file() and _by_key(Exam.load(copy)).keys() != keys
    ]


def sitting_names(tx: Transaction, stored: list[StoredAnswer]) -> dict[int, str]:
    """By session. The first to answer at an address has its --name, and anyone else their pseudonym."""
    unclaimed = {batch.id: rules_of(batch.terms.rules).taker for batch in list_batches(tx)}
    names: dict[int, str] = {}
    for row in sorted(stored, key=lambda row: row.answered_at_s):
        if row.session_id not in names:
            names[row.session_id] = unclaimed.pop(row.batch_id, None) or row.pseudonym
    return names


def _by_key(exam: Exam) -> dict[str, SceneSequence]:
    return {key: each for each in exam.sequences for key in keys_of(each.scene, each.steps)}


@contextmanager
def _reading(study: Study | Path) -> Iterator[tuple[Study, Transaction] | None]:
    """None for a study that nobody has come to. Opening it in the usual way would set up its database."""
    if isinstance(study, Study):
        with study.database.read_aside() as tx:  # in an export's snapshot, if that is open
            yield study, tx
        return
    require_study(study)
    with Study(study) as unopened:
        if not look_at(study, unopened.settings.server.database).in_use:
            yield None
            return
        with unopened.database.read() as tx:
            yield unopened, tx


def _sittings(exam_file: Path, by_key: dict[str, SceneSequence]) -> Iterator[Answer]:
    if not (folder := takers_folder(exam_file) / SITTINGS).exists():
        return
    with _reading(folder) as opened:
        if opened is None:
            return
        names = sitting_names(opened[1], stored := stored_answers(opened[1]))
        for each in _still_asked(*opened, stored, by_key):
            yield each._replace(taker=names[each.session or 0], session_kind=RUN)


def _still_asked(
    study: Study, tx: Transaction, stored: list[StoredAnswer], by_key: dict[str, SceneSequence]
) -> Iterator[Answer]:
    """Of the trials whose scene, as far as it was answered, has the same questions and truths in the exam."""
    scene_keys: dict[str, str] = {}
    for _, of_trial in groupby(stored, key=lambda row: row.trial_id):
        *_, last = rows = list(of_trial)
        key = questions_in(study.stored_set(tx, last.set_id), last.stimulus)[last.position - 1]["key"]
        if sequence := by_key.get(key):
            if key not in scene_keys:
                scene_keys[key] = key_of(sequence.scene, sequence.steps)
            yield from (each._replace(scene_key=scene_keys[key]) for each in as_answers(study, tx, rows))


def _systems(exam_file: Path, by_key: dict[str, SceneSequence]) -> Iterator[Answer]:
    for run in system_runs(exam_file):
        for key, given in run.scenes.items():
            if sequence := by_key.get(key):
                yield from answers_in_order(run.name, sequence.scene, sequence.steps, given, is_system=True)


def _old(exam_file: Path, exam: Exam) -> Iterator[Answer]:
    """These were stored with their questions, but without truths."""
    by_name = defaultdict(list)
    for sequence in exam.sequences:
        by_name[sequence.scene].append(sequence)
    for taker, answers in old_sittings(exam_file, "taker").items():
        for scene, of_scene in groupby(answers, key=lambda each: each.scene):
            rows = list(of_scene)
            asked = [_QUESTION.validate_json(row.question) for row in rows]
            for each in by_name[scene]:  # old exams may have two scenes of one name
                steps = each.steps[: len(asked)]
                if steps and [step.question for step in steps] == asked[: len(steps)]:
                    given = [row.answer == "yes" for row in rows[: len(steps)]]
                    yield from answers_in_order(taker, scene, each.steps, given, is_system=False)
                    rows, asked = rows[len(steps) :], asked[len(steps) :]
