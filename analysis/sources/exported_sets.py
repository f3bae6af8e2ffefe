"""An export's stimulus sets, read back. Full-size pictures stay in their files until they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from attention_mnist.analysis.exports.images import PICTURES
from attention_mnist.analysis.sets import SetInfo, image_names
from attention_mnist.analysis.sources.manifest import ListedSet
from attention_mnist.analysis.sources.published import without_images
from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.folder_files import MAX_IMAGE_BYTES
from attention_mnist.core.stimuli.picture import digest_of
from attention_mnist.core.stimuli.stimulus_set import StimulusSet


def read_sets(folder: Path, listed: Sequence[ListedSet]) -> dict[str, SetInfo]:
    files: dict[str, list[Path]] = {}  # by digest; two stimuli may be one picture

    def read(digest: str) -> bytes:
        for path in filter(Path.is_file, files[digest]):
            if path.stat().st_size <= MAX_IMAGE_BYTES and digest_of(content := path.read_bytes()) == digest:
                return content
        raise UserError(f"{files[digest][0]} is missing from the export, or has changed. Export again.")

    sets = {each.name: _read_set(folder, each, read) for each in listed}
    for (set_name, stimulus), name in image_names(sets).items():
        if sets[set_name].is_picture and (item := sets[set_name].item(stimulus)):
            files.setdefault(item.picture.digest, []).append(folder / PICTURES / name)
    return sets


def _read_set(folder: Path, listed: ListedSet, read: Callable[[str], bytes]) -> SetInfo:
    info = SetInfo(
        listed.name,
        listed.classes,
        listed.rows,
        listed.cols,
        retired=listed.retired,
        cell_px=listed.cell_px or SetInfo.cell_px,
        is_picture=listed.is_picture,
    )
    paths = {name: folder / "sets" / f"{name}.npz" for name in listed.versions}
    lacks_pictures = listed.is_picture and not (folder / PICTURES).is_dir()
    if lacks_pictures or not paths or not all(path.is_file() for path in paths.values()):
        where = PICTURES if lacks_pictures else "sets"
        return without_images(
            info, f"They are not in the export's {where} folder. Export again where they are at hand."
        )
    versions = {name: StimulusSet.load(path, read) for name, path in paths.items()}
    newest = SetInfo.of(list(versions.values())[-1])
    return replace(info, versions=versions, class_means=newest.class_means, cell_px=newest.cell_px)
