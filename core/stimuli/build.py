"""Builds whichever kind of set is asked for, into a study."""

from collections.abc import Callable, Collection
from pathlib import Path

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.stimuli.datasets import CLASSES
from attention_mnist.core.stimuli.folder import Tones, build_folder_set
from attention_mnist.core.stimuli.idx import read_with_torchvision
from attention_mnist.core.stimuli.published import read_published_labels, set_name_of, set_of_published
from attention_mnist.core.stimuli.standard import build_standard_set
from attention_mnist.core.stimuli.stimulus_set import PER_CLASS, StimulusSet
from attention_mnist.core.stimuli.study_sets import StudySets


def is_standard(source: str | Path) -> bool:
    """A folder that shares a standard set's name is given as a Path, or as ./mnist."""
    return isinstance(source, str) and source.lower() in CLASSES


def build_set(
    source: str | Path,
    study: str | Path,
    *,
    data: str | Path | None = None,
    like: str | Path | None = None,
    per_class: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    cells: int | None = None,
    tones: Tones | None = None,
    max_px: int | None = None,
    practice: Collection[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    note: Callable[[str], None] = lambda text: None,
) -> StimulusSet:
    """Builds `mnist`, `emnist-upper`, `emnist-lower` or a folder's set, and saves it in the study."""
    sets = StudySets(study)
    if not is_standard(source):
        if not Path(source).expanduser().is_dir():
            raise UserError(
                f"{str(source)!r} is neither a folder nor a set. {suggestion(str(source), CLASSES)}"
            )
        _refuse("a folder", like=like)
        built = build_folder_set(
            source,
            name=name,
            per_class=per_class,
            seed=seed or 0,
            cells=cells,
            tones=tones or "auto",
            max_px=max_px,
            practice=practice,
            scratch=sets.study,
            progress=progress,
            note=note,
        )
        return sets.add(built)
    set_name = str(source).lower()
    _refuse(set_name, name=name, cells=cells, tones=tones, max_px=max_px, practice=practice or None)
    if like is not None:
        _refuse("--like", per_class=per_class, seed=seed)
        built = sets.add(_build_like(set_name, Path(like), data))
        note('The published trials start with a fixed glimpse: add first_glimpse = "fixed" under [task].')
        return built
    per_class = PER_CLASS if per_class is None else per_class
    return sets.add(build_standard_set(set_name, data, per_class=per_class, seed=seed or 0))


def _build_like(set_name: str, file: Path, data: str | Path | None) -> StimulusSet:
    labels = read_published_labels(file)
    if (found := set_name_of(labels)) != set_name:
        raise UserError(
            f"{file} holds responses to {found}, not {set_name}. Run `stimuli build {found} --like`."
        )
    return set_of_published(labels, data, read=read_with_torchvision)


def _refuse(case: str, **options: object) -> None:
    for option, value in options.items():
        if value is not None:
            raise UserError(f"--{option.replace('_', '-')} does not go with {case}. Leave it out.")
