"""A study's sets: the files STUDY/stimuli/*.npz, each named after its set."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.stimuli.exclusions import excluded_names, with_exclusions
from attention_mnist.core.stimuli.names import class_name, normalised, set_name
from attention_mnist.core.stimuli.stimulus_set import StimulusSet


@dataclass(frozen=True)
class Change:
    """What excluding or restoring did to one set."""

    stimulus_set: StimulusSet
    now_shown: list[str]
    no_longer_shown: list[str]


class StudySets:
    def __init__(self, study: str | Path) -> None:
        self.study = Path(study)
        if not (self.study / "study.toml").is_file():
            raise UserError(
                f"{study} is not a study: it has no study.toml. Make one with `attention-mnist init`."
            )

    def files(self) -> dict[str, Path]:
        return {normalised(path.stem): path for path in sorted(self.study.glob("stimuli/[!.]*.npz"))}

    def load(self, name: str | None = None) -> list[StimulusSet]:
        """All the sets, or just the named one."""
        return [StimulusSet.load(path) for path in self._chosen_files(name)]

    def add(self, stimulus_set: StimulusSet) -> StimulusSet:
        """Saves a set in place of any of that name. Images that were excluded from that one stay excluded."""
        _check(stimulus_set)
        path = self._file_for(stimulus_set.name)
        unwanted = _excluded_images(path)
        if names := {item.name for item in stimulus_set.items if (item.name, item.digest) in unwanted}:
            stimulus_set = with_exclusions(stimulus_set, names)
        stimulus_set.save(path)
        return stimulus_set

    def remove(self, name: str) -> None:
        (path,) = self._chosen_files(name)
        if len(self.files()) == 1:
            raise UserError(f"{name} is the study's only set. Build another before you remove it.")
        path.unlink()

    def exclude(self, images: Iterable[str], set_name: str | None = None) -> list[Change]:
        """Takes out the images with these ids; the next best of their classes take their places."""
        return self._change(images, set_name, exclude=True)

    def restore(self, images: Iterable[str], set_name: str | None = None) -> list[Change]:
        return self._change(images, set_name, exclude=False)

    def _change(self, images: Iterable[str], set_name: str | None, *, exclude: bool) -> list[Change]:
        sets = {path: StimulusSet.load(path) for path in self._chosen_files(set_name)}
        names = {normalised(image) for image in images}
        for name in sorted(names):
            _check_in_one_set(name, list(sets.values()))
        changes = {}
        for path, before in sets.items():
            if own := names & before.by_name.keys():
                excluded = excluded_names(before)
                changes[path] = _compare(
                    before, with_exclusions(before, excluded | own if exclude else excluded - own)
                )
        for path, change in changes.items():  # only now, so that a refusal changes nothing
            change.stimulus_set.save(path)
        return list(changes.values())

    def _chosen_files(self, name: str | None) -> list[Path]:
        files = self.files()
        if name is None:
            return list(files.values())
        if normalised(name) not in files:
            raise UserError(f"{self.study} has no set called {name!r}. {suggestion(name, files)}")
        return [files[normalised(name)]]

    def _file_for(self, name: str) -> Path:
        files = self.files()
        for other in files:
            if other != name and other.casefold() == name.casefold():  # one file on macOS and Windows
                raise UserError(
                    f"{self.study} already has a set called {other!r}. Give that or another --name."
                )
        return files.get(name, self.study / "stimuli" / f"{name}.npz")


def _check(stimulus_set: StimulusSet) -> None:
    classes = stimulus_set.board.classes
    if set_name(stimulus_set.name) != stimulus_set.name or tuple(map(class_name, classes)) != classes:
        raise UserError("Names of sets and classes must be in Unicode form NFC, with no space at either end.")
    if not (stimulus_set.stimuli and (stimulus_set.with_role("practice") or stimulus_set.board.is_picture)):
        raise UserError(f"{stimulus_set.name} needs at least one stimulus and one practice image.")


def _excluded_images(path: Path) -> set[tuple[str, str]]:
    try:
        return {(item.name, item.digest) for item in StimulusSet.load(path).with_role("excluded")}
    except (FileNotFoundError, UserError):  # building again is how a damaged file is mended
        return set()


def _check_in_one_set(image: str, sets: list[StimulusSet]) -> None:
    holders = [each.name for each in sets if image in each.by_name]
    if not holders:
        raise UserError(f"No image has the id {image!r}. `attention-mnist stimuli review` shows the ids.")
    if len(holders) > 1:
        raise UserError(f"{image!r} is in {' and '.join(holders)}. Say which with --set.")


def _compare(before: StimulusSet, after: StimulusSet) -> Change:
    was, now = ({item.name for item in each.stimuli} for each in (before, after))
    return Change(after, now_shown=sorted(now - was), no_longer_shown=sorted(was - now))
