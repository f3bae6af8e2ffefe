"""One person's answers, each stored before it is acknowledged."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from attention_mnist.core.errors import UserError
from attention_mnist.core.store.database import Database
from attention_mnist.core.store.migrate import migrate
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.turing.questions import Question
from attention_mnist.turing.regions import Region

Answer = Literal["yes", "no", "ambiguous", "skip"]

_VERSIONS = Path(__file__).parent / "versions"
_QUESTION = TypeAdapter(Question)


class Record(NamedTuple):
    scene: str
    question: Question
    estimate: float
    answer: Answer
    mark: Region | None = None


def answers_file(exam_file: Path) -> Path:
    return exam_file.with_name(f"{exam_file.name}.answers.sqlite")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Answers:
    """A sitting's answers, within one transaction."""

    def __init__(self, tx: Transaction, sitting_id: int) -> None:
        self._tx, self._id = tx, sitting_id

    def __len__(self) -> int:
        sql = "SELECT coalesce(max(position) + 1, 0) FROM turing_answers WHERE sitting_id = :id"
        return int(self._tx.value(sql, id=self._id))

    def all(self) -> list[Record]:
        return self._records("")

    def last(self) -> Record | None:
        return next(iter(self._records("AND position = :position", position=len(self) - 1)), None)

    def of_scene(self, scene: str) -> list[Record]:
        return self._records("AND scene = :scene", scene=scene)

    def scenes(self) -> set[str]:
        rows = self._tx.tuples(
            "SELECT DISTINCT scene FROM turing_answers WHERE sitting_id = :id", id=self._id
        )
        return {scene for (scene,) in rows}

    def add(self, record: Record) -> None:
        self._tx.insert(
            "turing_answers",
            sitting_id=self._id,
            position=len(self),
            scene=record.scene,
            question=_QUESTION.dump_json(record.question).decode(),
            estimate=record.estimate,
            answer=record.answer,
            answered_at_s=time.time(),
        )

    def remove_last(self) -> None:
        sql = "DELETE FROM turing_answers WHERE sitting_id = :id AND position = :position"
        self._tx.run(sql, id=self._id, position=len(self) - 1)

    def mark(self, box: Region, *, answers_ago: int) -> None:
        sql = "UPDATE turing_answers SET mark = :mark WHERE sitting_id = :id AND position = :position"
        self._tx.run(sql, mark=json.dumps(box), id=self._id, position=len(self) - 1 - answers_ago)

    def _records(self, condition: str, **parameters: object) -> list[Record]:
        rows = self._tx.tuples(
            "SELECT scene, question, estimate, answer, mark FROM turing_answers "
            f"WHERE sitting_id = :id {condition} ORDER BY position",
            id=self._id,
            **parameters,
        )
        return [
            Record(
                scene, _QUESTION.validate_json(question), estimate, answer, mark and Region(*json.loads(mark))
            )
            for scene, question, estimate, answer, mark in rows
        ]


class Sitting:
    """Refuses, with the message `if_changed`, to add to answers that were given under another fingerprint."""

    def __init__(
        self, location: Path | str, *, role: str, name: str, fingerprint: str, if_changed: str
    ) -> None:
        self._database = Database(location)
        try:
            migrate(self._database, versions=_VERSIONS, version_table="turing_version")
            with self._database.write() as tx:
                tx.lock("turing")
                sql = "SELECT id, fingerprint FROM turing_sittings WHERE role = :role AND name = :name"
                if (known := next(iter(tx.all(sql, role=role, name=name)), None)) is None:
                    self._id = tx.insert_for_id(
                        "turing_sittings", role=role, name=name, fingerprint=fingerprint
                    )
                    return
                self._id = known["id"]
                if known["fingerprint"] != fingerprint and len(Answers(tx, self._id)):
                    raise UserError(if_changed)
                tx.update("turing_sittings", self._id, fingerprint=fingerprint)
        except UserError:
            self.close()
            raise

    @contextmanager
    def answers(self) -> Iterator[Answers]:
        with self._database.write() as tx:
            tx.lock("turing")
            yield Answers(tx, self._id)

    def close(self) -> None:
        self._database.close()
