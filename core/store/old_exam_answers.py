"""The file of answers that versions 0.1.0 and 0.2.0 kept beside an exam. It is only ever read."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from attention_mnist.core.errors import UserError

OLD_SUFFIX = ".answers.sqlite"

_ANSWERS = """
    SELECT name, scene, question, estimate, answer, mark, answered_at_s
    FROM turing_answers JOIN turing_sittings ON turing_sittings.id = sitting_id
    WHERE role = ? ORDER BY sitting_id, position
"""


class OldAnswer(NamedTuple):
    scene: str
    question: str  # JSON
    estimate: float
    answer: Literal["yes", "no", "ambiguous", "skip"]
    mark: str | None  # JSON: the box that an operator drew
    answered_at_s: float


def old_sittings(exam_file: Path, role: Literal["operator", "taker"]) -> dict[str, list[OldAnswer]]:
    """Each person's answers in order, by the person's name."""
    path = exam_file.with_name(exam_file.name + OLD_SUFFIX)
    if not (path.is_file() and path.stat().st_size):
        return {}
    # Even a reader makes a log beside the file, unless it is told that nothing changes.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    sittings = defaultdict(list)
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as connection:
            for name, *answer in connection.execute(_ANSWERS, [role]):
                sittings[name].append(OldAnswer(*answer))
    except sqlite3.Error as error:
        raise UserError(f"Cannot read {path} ({error}). Put a copy in its place, or move it away.") from error
    return dict(sittings)
