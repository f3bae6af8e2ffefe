"""What may be right in a test scene, but is more often a slip of the labelling. It is told, not changed."""

from collections.abc import Callable, Iterator, Sequence

from attention_mnist.core.stimuli.names import some_of
from attention_mnist.core.wording import counted
from attention_mnist.turing.images import stated_path
from attention_mnist.turing.scenes import Scene, stated_types


def doubts_about(scenes: Sequence[Scene], training: Sequence[Scene]) -> Iterator[str]:
    unknown = stated_types(scenes) - stated_types(training)
    has_images = any(scene.image for scene in scenes)
    checks: list[tuple[Callable[[Scene], object], str, str]] = [
        (
            lambda scene: not scene.objects and not scene.crowds,
            "no objects",
            "Every answer there is no, so remove images that were never labelled.",
        ),
        (
            lambda scene: len({item[:2] for item in scene.objects}) < len(scene.objects),
            "the same box twice",
            "It counts as two objects, so delete the copy if it is one.",
        ),
        (
            lambda scene: any(item.box[:2] == item.box[2:] for item in scene.objects),
            "a box that is only a point",
            "It counts as an object, so delete it if it is a stray click.",
        ),
        (
            lambda scene: unknown & stated_types([scene]),
            f"types that no training scene has: {some_of(sorted(unknown), 3)}",
            "They are never asked about, so correct them if they are misspelt.",
        ),
        (
            _names_another_image,
            "one image of its own name and another of the name that its file states",
            "The first is shown, so rename the file if it is about the second.",
        ),
        (
            lambda scene: has_images and not scene.image,
            "no image",
            "Nobody can take those, so add the images or name their folder with --images.",
        ),
    ]
    for applies, what, remedy in checks:
        if found := list(filter(applies, scenes)):
            count = counted(len(found), "test scene has", "test scenes have")
            yield f"{count} {what} (first {found[0].name} in {found[0].source}). {remedy}"


def _names_another_image(scene: Scene) -> bool:
    """Old versions of labelImg saved the boxes of `a.b.jpg` as `a.xml`."""
    stated = stated_path(scene.image_name)
    if not (scene.image and stated.name) or stated.stem == scene.image.stem:
        return False
    named = scene.image.parent / stated.name
    return named.is_file() and not named.samefile(scene.image)
