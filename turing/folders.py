"""A folder's scenes: each image once, under its own name, with its boxes on the picture as it is seen."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.names import normalised, some_of
from attention_mnist.core.stimuli.picture_files import Frame, UnreadablePicture, frame_of, quiet_pillow
from attention_mnist.core.stimuli.picture_files import read_picture as read_image
from attention_mnist.core.wording import counted
from attention_mnist.turing import frames
from attention_mnist.turing.frames import DrawnOn
from attention_mnist.turing.images import AmbiguousImage, ImageIndex, check_name, stated_path
from attention_mnist.turing.in_bulk import in_bulk
from attention_mnist.turing.label_files import read_label_files
from attention_mnist.turing.scenes import MAX_OBJECTS, Scene

__all__ = ["Pixels", "find_images", "read_image", "read_scenes", "read_truths"]

Pixels = NDArray[np.uint8]  # row × col × (red, green, blue)


@in_bulk()
def read_scenes(folder: Path, *, drawn_on: DrawnOn | None = None) -> list[Scene]:
    """Scenes to learn from, in a folder or one file. They decide no truth, so doubts about images pass."""
    scenes = read_label_files(folder).scenes
    index, found = ImageIndex.around(folder, scenes), []
    with quiet_pillow():
        for scene in scenes:
            image, frame = None, None
            with suppress(AmbiguousImage, UnreadablePicture):
                image = index.of_scene(scene)
                # A PNG is hardly ever turned, and only decoding it whole would tell.
                if image and (image.suffix.lower() != ".png" or not scene.has_size):
                    frame = frame_of(image)
            found.append((replace(scene, image=image), frame))
    usual = drawn_on or _usual(found) or "upright"
    placed = [_placed(scene, frame, drawn_on, usual) for scene, frame in found]
    return _named_apart(_each_once(list(map(frames.clipped, placed)), by_any_name=False), folder)


def read_truths(
    folder: Path, *, images: Path | None = None, drawn_on: DrawnOn | None = None
) -> tuple[list[Scene], list[str]]:
    """Scenes to ask about, and what was done to them. A doubt that could change a truth stops it."""
    scenes, passed_over = read_label_files(folder)
    scenes = [
        replace(scene, image=image)
        for scene, image in zip(scenes, find_images(scenes, images or folder), strict=True)
    ]
    with quiet_pillow():
        found = [(scene, frame_of(scene.image) if scene.image else None) for scene in scenes]
    if not drawn_on:
        _check_sizes_tell(found)
    usual, placed, turned = drawn_on or _usual(found), [], []
    for scene, frame in found:
        for path in filter(None, (scene.source, scene.image)):
            check_name(path)
        placed.append(_placed(scene, frame, drawn_on, usual))
        if frame:
            frames.check_fit(placed[-1], frame)
        if placed[-1].objects != scene.objects and not scene.is_drawn_upright:
            turned.append(scene.name)
    kept = _named_apart(_each_once(list(map(frames.clipped, placed)), by_any_name=True), folder)
    notes = []
    if passed_over:
        names = some_of([path.name for path in passed_over], 3)
        notes.append(f"Passed over {names}: other files have the boxes. To read one of them, name it alone.")
    if turned:
        notes.append(
            f"Turned the boxes of {counted(len(turned), 'scene')} ({some_of(turned, 3)}) by their pictures' "
            "EXIF orientation. If they were drawn on the upright pictures, give --drawn-on upright."
        )
    return kept, notes


def find_images(scenes: Sequence[Scene], folder: Path) -> list[Path | None]:
    return list(map(ImageIndex.around(folder, scenes).of_scene, scenes))


def _usual(found: Sequence[tuple[Scene, Frame | None]]) -> DrawnOn | None:
    """What the labelling tool did, if all the scenes that can tell agree."""
    told = {frames.drawn_on(scene, frame) for scene, frame in found if frame} - {None}
    return told.pop() if len(told) == 1 else None


def _check_sizes_tell(found: Sequence[tuple[Scene, Frame | None]]) -> None:
    """Once a tool is seen to state the wrong size, the sizes no longer show which way it drew."""
    sideways = [(scene, frame) for scene, frame in found if frame and frame.orientation >= 5]
    if any(frames.has_swapped_size(scene) for scene, _ in sideways):
        for scene, frame in sideways:
            if scene.objects and frames.drawn_on(scene, frame) == "stored":
                raise _unknown_turn(scene, frame)


def _unknown_turn(scene: Scene, frame: Frame) -> UserError:
    return UserError(
        f"{scene.source}: {scene.image} has EXIF orientation {frame.orientation}, and its boxes may have "
        "been drawn before or after turning it. If the labelling tool showed it as a photo viewer does, "
        "give --drawn-on upright, and else --drawn-on stored."
    )


def _placed(scene: Scene, frame: Frame | None, told: DrawnOn | None, usual: DrawnOn | None) -> Scene:
    if len(scene.objects) > MAX_OBJECTS:
        raise UserError(f"{scene.source}: scene {scene.name} has more than {MAX_OBJECTS} objects. Remove it.")
    if frame is None:
        if not scene.has_size and scene.objects:
            field = (
                f"size/{'height' if scene.width_px else 'width'}"
                if scene.is_voc
                else f"the size of {scene.name}"
            )
            raise UserError(
                f"{scene.source}: {field} is 0 or missing, and there is no readable image to take it from. "
                "Put the image beside the file, or write its size in."
            )
        return scene if scene.has_size else replace(scene, width_px=1, height_px=1)
    if frame.orientation == 1:
        return frames.on_picture(scene, frame, "upright")
    shown = frames.drawn_on(scene, frame)
    drawn = shown if shown == "upright" else told or shown or usual
    if not drawn and scene.objects:
        raise _unknown_turn(scene, frame)
    return frames.on_picture(scene, frame, drawn or "upright")


def _each_once(scenes: Sequence[Scene], *, by_any_name: bool) -> list[Scene]:
    """Two annotations of one image must agree, or the exam would hold opposite truths."""
    firsts: dict[object, Scene] = {}
    for scene in scenes:
        assert scene.source
        is_own = scene.source.stem == scene.name  # the file describes this scene alone
        folders = () if is_own else stated_path(scene.image_name).parts[:-1]
        key: object = scene.source.parent, folders, scene.name
        if scene.image and (by_any_name or scene.image.stem == scene.name):
            key = scene.image
        first = firsts.setdefault(key, scene)
        if first is not scene and first.outline != scene.outline:
            where = (
                f"{scene.source} has"
                if first.source == scene.source
                else f"{first.source} and {scene.source} have"
            )
            raise UserError(
                f"{where} two different annotations of {scene.image or scene.image_name}. "
                "Keep one for each image, or name the one file to read."
            )
    return list(firsts.values())


def _named_apart(scenes: Sequence[Scene], folder: Path) -> list[Scene]:
    """A name that occurs twice gets its folders before it, and if need be a number."""
    repeats = Counter(normalised(scene.name) for scene in scenes)
    root = folder if folder.is_dir() else folder.parent
    given: Counter[str] = Counter()
    named = []
    for scene in scenes:
        name = normalised(scene.name)
        if repeats[name] > 1 and scene.source:
            folders = (
                scene.source.parent.relative_to(root).parts or stated_path(scene.image_name).parts[-2:-1]
            )
            name = normalised("/".join([*folders, name]))
        given[name] += 1
        name = name if given[name] == 1 else f"{given[name]}/{name}"
        named.append(scene if name == scene.name else replace(scene, name=name))
    return named
