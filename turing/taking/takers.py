"""The folder beside an exam that holds what is known of its takers."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import read_text, replacing
from attention_mnist.core.store.old_exam_answers import OLD_SUFFIX
from attention_mnist.turing.exam import SceneSequence
from attention_mnist.turing.fields import can_be_a_path, first_problem
from attention_mnist.turing.taking.scenes import keys_of

SUFFIX = ".takers"
SITTINGS = "study"  # in which people answer through `turing run`
_SYSTEMS = "systems"
_STUDIES = "studies.txt"  # that `init --exam` made, one a line


class SystemRun(BaseModel):
    name: str
    scenes: dict[str, list[bool]]  # the answers, by the key of the scene's last question
    version: str | None = None  # of the system's code and arguments, where that is known
    failed: dict[str, int] = {}  # by scene: questions without a valid answer, which are stored as wrong


def takers_folder(exam_file: Path) -> Path:
    return exam_file.with_name(exam_file.name + SUFFIX)


def left_by_takers(exam_file: Path) -> list[Path]:
    """What holds answers under this name."""
    beside = (exam_file.with_name(exam_file.name + suffix) for suffix in (SUFFIX, OLD_SUFFIX))
    return [path for path in beside if path.exists()]


def names_of(exam_file: Path) -> list[Path]:
    """The exam, and any that is gone from beside it but left answers. That may be this one, renamed."""
    left = {
        path.with_name(path.name.removesuffix(suffix))
        for suffix in (SUFFIX, OLD_SUFFIX)
        for path in exam_file.parent.glob(f"[!.]*{suffix}")
    }
    return [exam_file, *sorted(path for path in left if not path.exists() and path != exam_file)]


def note_study(exam_file: Path, study: Path) -> None:
    (folder := takers_folder(exam_file)).mkdir(exist_ok=True)
    with (folder / _STUDIES).open("a", encoding="utf-8") as studies:
        studies.write(f"{path_from(exam_file.parent, study)}\n")


def noted_studies(exam_file: Path, *, renamed: bool = True) -> dict[Path, Path]:
    """Where its studies were made, each with the file that says so. `renamed` adds its earlier names'."""
    listings = (takers_folder(name) / _STUDIES for name in (names_of(exam_file) if renamed else [exam_file]))
    found = {}
    for listing in filter(Path.is_file, listings):
        for number, line in enumerate(read_text(listing).splitlines(), 1):
            if not can_be_a_path(line):
                raise UserError(f"{listing}, line {number}, cannot name a folder. Correct or delete it.")
            if line.strip():
                found[(exam_file.parent / line.strip()).resolve()] = listing
    return found


def path_from(folder: Path, target: Path) -> str:
    """Relative where it can be, so that the two can move together."""
    folder, target = folder.resolve(), target.resolve()
    return Path(os.path.relpath(target, folder) if folder.drive == target.drive else target).as_posix()


def system_runs(exam_file: Path) -> Iterator[SystemRun]:
    for path in sorted((takers_folder(exam_file) / _SYSTEMS).glob("[!.]*.json")):
        yield _read_run(path)


def keep_run(exam_file: Path, run: SystemRun, sequences: Sequence[SceneSequence]) -> str:
    """Adds to a stored run of the same name, unless the two disagree. Returns the name that it is kept by.

    So a short run never replaces a long one, and two versions of a system are never mixed.
    """
    so_far: dict[str, list[bool]] = {}  # for every question, since an earlier run may have met a shorter exam
    for each in sequences:
        keys = list(keys_of(each.scene, each.steps))
        so_far |= {key: run.scenes[keys[-1]][:number] for number, key in enumerate(keys, 1)}
    for name in (f"{run.name} ({number})" if number > 1 else run.name for number in count(1)):
        path = _run_file(exam_file, name)
        earlier = _read_run(path) if path.exists() else SystemRun(name=name, scenes={})
        is_same = len({earlier.version, run.version} - {None}) < 2
        answered = (key for key in earlier.scenes if key not in earlier.failed and key in so_far)
        if is_same and all(so_far[key] == earlier.scenes[key] for key in answered):
            break
    with replacing(path) as scratch:
        failed = {key: number for key, number in earlier.failed.items() if key not in run.scenes} | run.failed
        scenes = earlier.scenes | run.scenes
        merged = SystemRun(name=name, scenes=scenes, version=run.version or earlier.version, failed=failed)
        scratch.write_text(merged.model_dump_json() + "\n", encoding="utf-8")
    return name


def _run_file(exam_file: Path, name: str) -> Path:
    """The digest keeps apart names that a file system would not."""
    plain = "".join(each if each.isalnum() else "-" for each in name[:40])
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return takers_folder(exam_file) / _SYSTEMS / f"{plain}-{digest}.json"


def _read_run(path: Path) -> SystemRun:
    try:
        return SystemRun.model_validate_json(read_text(path))
    except ValidationError as error:
        raise UserError(
            f"{path} is not a stored run ({first_problem(error)}). Delete it, and run the system again."
        ) from error
