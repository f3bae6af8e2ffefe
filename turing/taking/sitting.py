"""One run of `turing run` for a person: a batch of its own, in the study that is kept beside the exam."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.batches import Batch, create_batch, list_batches
from attention_mnist.core.sessions.coverage import stimulus_coverage
from attention_mnist.core.sessions.flow import end_early
from attention_mnist.core.sessions.session import lock_session, open_session
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.stimuli.stimulus_set import PictureItem, StimulusSet
from attention_mnist.core.store.batches import update_batch
from attention_mnist.core.store.exam_answers import stored_answers
from attention_mnist.core.store.sessions import session_row, sessions_under_way
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.turing.exam import Exam, SceneSequence
from attention_mnist.turing.scores import Scores, score
from attention_mnist.turing.taking.answers import Answer
from attention_mnist.turing.taking.guide import practice_item
from attention_mnist.turing.taking.reading import EXAM_COPY, exam_answers, sitting_names
from attention_mnist.turing.taking.scenes import key_of
from attention_mnist.turing.taking.starter import SET_NAME, exam_set, scene_items, write_study
from attention_mnist.turing.taking.takers import SITTINGS, takers_folder
from attention_mnist.turing.taking.task import ExamRules, rules_of

USUAL_NAME = "person"
_A_WEEK_S = 604_800  # a sitting has no time limit to speak of
_MOST_POINTS = 200


def people_of(file: Path, exam: Exam) -> dict[str, list[Answer]]:
    """Each person's answers, by name."""
    people = defaultdict(list)
    for each in exam_answers(file, exam):
        if not each.is_system:
            people[each.taker].append(each)
    return dict(people)


def scenes_left(sequences: Sequence[SceneSequence], answers: Sequence[Answer]) -> dict[int, int]:
    """How many questions have been answered, by the place of each scene that has more."""
    reached: dict[str, int] = defaultdict(int)
    for each in answers:
        reached[each.scene_key] = max(reached[each.scene_key], each.position)
    done = (reached[key_of(each.scene, each.steps)] for each in sequences)
    return {place: number for place, number in enumerate(done) if number < len(sequences[place].steps)}


def open_sittings(file: Path, exam: Exam, scenes: int, train: Path | None) -> Study:
    """The study beside the exam, whose set begins with the exam's first so many scenes, in order."""
    folder = takers_folder(file) / SITTINGS
    path = folder / "stimuli" / f"{SET_NAME}.npz"
    held = StimulusSet.load(path).stimuli if path.exists() else []
    with_questions = [each for each in exam.sequences if each.steps]
    items = list(scene_items(exam, with_questions[:scenes]))
    if [(item.name, item.digest) for item in items] != [(item.name, item.digest) for item in held[:scenes]]:
        examples = []
        with suppress(UserError):  # a person can do without the training scenes
            examples.append(practice_item(exam, train or exam.training))
        names = {item.name for item in items}
        # Someone in another terminal may be on their way to these.
        others = [item for item in held if item.name not in names and isinstance(item, PictureItem)]
        folder.parent.mkdir(exist_ok=True)
        built = exam_set(file, [*examples, *items, *others], scratch=folder.parent)
        if not folder.exists():
            _create(folder, built, exam, file)
        built.save(path)
        exam.save(folder / EXAM_COPY)
    return Study.open(folder)


def _create(folder: Path, scenes: StimulusSet, exam: Exam, file: Path) -> None:
    """It appears whole or not at all. If another run has just made it, that one stays."""
    settings = {
        "title": "Visual Turing test",
        "exam": {"file": f"../../{file.name}", "time_limit_s": _A_WEEK_S, "most_points": _MOST_POINTS},
        "session": {"idle_limit_s": _A_WEEK_S, "practice": False},
        "pay": {"base_pay_cents": 0, "bonus_cents_per_point": 0},
        "check": [],
        "questionnaire": [],
    }
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        write_study(made := Path(scratch, SITTINGS), scenes, exam, Settings.model_validate(settings))
        with suppress(OSError):
            made.rename(folder)


@dataclass(frozen=True)
class Sitting:
    """Each browser that opens its link has a session of its own. The first to answer goes by `name`."""

    file: Path
    exam: Exam
    study: Study
    batch: Batch
    name: str

    @classmethod
    def begin(cls, file: Path, exam: Exam, study: Study, name: str | None, left: dict[int, int]) -> "Sitting":
        """Without a name it is a new person's. With one, it takes over from that person's last sitting."""
        taken, items = set(people_of(file, exam)), study.sets[0].stimuli
        with study.database.write() as tx:
            running = {
                batch.id: rules_of(batch.terms.rules).taker
                for batch in list_batches(tx)
                if batch.status == "open"
            }
            names = (f"{USUAL_NAME}-{number}" if number > 1 else USUAL_NAME for number in count(1))
            name = name or next(each for each in names if each not in taken and each not in running.values())
            for batch_id in (batch_id for batch_id, taker in running.items() if taker == name):
                _close(study, tx, batch_id)
            ids = {each.name: each.id for each in stimulus_coverage(study, tx, "pilot")}
            begun = {items[place].name: number for place, number in left.items() if number}
            rules = ExamRules(time_limit_s=_A_WEEK_S, most_points=_MOST_POINTS, taker=name, begun=begun)
            terms = replace(study.terms, rules=rules.rules_json(), trials_per_session=len(left))
            order = {"stimuli": [ids[items[place].name] for place in left]}
            batch = create_batch(tx, "pilot", "link", 1, terms, trials_only=True, details=order)
        return cls(file, exam, study, batch, name)

    def takers(self) -> dict[str, bool]:
        """By the name of each who has answered at this link, whether they have no scene left."""
        with self.study.database.read() as tx:
            stored = [row for row in stored_answers(tx) if row.batch_id == self.batch.id]
            sessions = {name: session_row(tx, each) for each, name in sitting_names(tx, stored).items()}
        return {
            name: row.outcome is not None or row.trials_done == row.trials_planned
            for name, row in sessions.items()
            if row
        }

    def taker_with(self, token: str) -> str | None:
        with open_session(self.study, token=token) as session:
            return sitting_names(session.tx, stored_answers(session.tx)).get(session.id)

    def scores(self, name: str | None) -> Scores | None:
        """Of all that this person has answered, in any sitting."""
        answers = people_of(self.file, self.exam).get(name or "")
        return score(answers) if answers else None

    def close(self) -> None:
        with self.study.database.write() as tx:
            _close(self.study, tx, self.batch.id)


def _close(study: Study, tx: Transaction, batch_id: int) -> None:
    update_batch(tx, batch_id, status="closed")
    for session_id in sessions_under_way(tx, batch_id):
        end_early(lock_session(study, tx, session_id=session_id))
