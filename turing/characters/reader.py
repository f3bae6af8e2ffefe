"""A system for character scenes that works from the pixels.

It splits the image into rows and each row by colour, recognises each piece with kernel ridge regression
fitted on the training images, and answers from the scene that it believes it sees.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import linalg, ndimage

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.shape import shapes_of, squared_distances
from attention_mnist.turing.characters.compose import box_of, neighbours
from attention_mnist.turing.characters.glyphs import has_loop, slant_of, stroke_width_px
from attention_mnist.turing.characters.terms import CLASS
from attention_mnist.turing.facts import AnnotationOperator
from attention_mnist.turing.folders import Pixels, read_image
from attention_mnist.turing.geometry import Flags, Numbers
from attention_mnist.turing.questions import Question
from attention_mnist.turing.scenes import Box, Link, Scene, SceneObject
from attention_mnist.turing.systems import Briefing, System

_TRAINING_SCENES = 300
_SIDE = 28
_MOST_COLOURS = 16  # in a row; a photograph has thousands
_NOT_CHARACTERS = "The `pixels` system reads the scenes that `turing scenes` makes"


class Piece(NamedTuple):
    box: Box
    ink: Flags  # what is visible, within the box
    hidden: Flags  # the rest of its likely outline, where other ink lies
    colour: int


class PixelReader(System):
    def prepare(self, briefing: Briefing) -> None:
        self.vocabulary = briefing.vocabulary
        self.types = list(self.vocabulary.types)
        self.attributes = self.vocabulary.annotated_attributes
        examples = list(_examples(briefing))
        if not examples or not any(name.startswith(CLASS) for name in self.attributes):
            raise UserError(f"{_NOT_CHARACTERS}, and {briefing.training} holds none of those.")
        targets = np.array(
            [
                [item.type == name for name in self.types]
                + [name in item.attributes for name in self.attributes]
                for _, item in examples
            ],
            dtype=np.float32,
        )
        self._known = _features([piece for piece, _ in examples])
        distances = squared_distances(self._known, self._known)
        self._width, self._base = distances.mean() / 2, targets.mean(axis=0)
        kernel = np.exp(-distances / self._width) + 0.03 * np.eye(len(examples), dtype=np.float32)
        self._weights = linalg.cho_solve(linalg.cho_factor(kernel), targets - self._base)

    def see(self, image: Pixels | None) -> None:
        if image is None:
            raise UserError(f"{_NOT_CHARACTERS}, and these questions have no images.")
        colours = _colours(image)
        pieces = list(_pieces(colours))
        objects = tuple(map(self._object, pieces, self._scores(pieces))) if pieces else ()
        links = frozenset(
            [
                *_same_classes(objects),
                *_occlusions(pieces, colours),
                *neighbours([item.box for item in objects]),
            ]
        )
        self._belief = AnnotationOperator(
            Scene("", image.shape[1], image.shape[0], objects, links), self.vocabulary
        )
        self._found: list[int | None] = []

    def answer(self, question: Question) -> bool:
        if question.region is not None:
            count = len(self._belief.matching(question))
            return count > 0 if question.kind == "existence" else count <= 1  # we were told that one exists
        objects = [index for number in question.objects if (index := self._found[number - 1]) is not None]
        return len(objects) == len(question.objects) and self._belief.holds(question, objects)

    def learn(self, question: Question, truth: bool) -> None:
        if question.kind != "uniqueness" or not truth:
            return
        # If nothing seems to fit, an attribute was misread, so take what fits all but one of them.
        for size in range(len(question.attributes), -1, -1):
            for attributes in combinations(question.attributes, size):
                if fits := self._belief.matching(
                    Question("existence", question.type, question.region, attributes)
                ):
                    self._found.append(fits[0])
                    self._belief.instantiated.append(fits[0])
                    return
        self._found.append(None)

    def _scores(self, pieces: Sequence[Piece]) -> Numbers:
        kernel = np.exp(-squared_distances(_features(pieces), self._known) / self._width)
        scores: Numbers = kernel @ self._weights + self._base
        return scores

    def _object(self, piece: Piece, scores: Numbers) -> SceneObject:
        chances = dict(zip(self.attributes, scores[len(self.types) :].tolist(), strict=True))
        label = max((name for name in chances if name.startswith(CLASS)), key=chances.__getitem__)
        traits = [name for name, chance in chances.items() if chance > 0.5 and not name.startswith(CLASS)]
        type_name = self.types[int(scores[: len(self.types)].argmax())]
        return SceneObject(type_name, piece.box, frozenset([label, *traits]))


def _examples(briefing: Briefing) -> Iterator[tuple[Piece, SceneObject]]:
    """Pieces of the training images, each with the annotated object whose box is nearest."""
    for scene, path in briefing.training_images(at_most=_TRAINING_SCENES):
        for piece in _pieces(_colours(read_image(path))) if scene.objects else ():
            misfits = np.abs(np.array([item.box for item in scene.objects]) - piece.box).sum(axis=1)
            yield piece, scene.objects[int(misfits.argmin())]


def _colours(image: Pixels) -> np.ndarray:
    """One number a pixel, and 0 for the paper."""
    channels = image.astype(np.int32)
    return channels[..., 0] << 16 | channels[..., 1] << 8 | channels[..., 2]


def _pieces(colours: np.ndarray) -> Iterator[Piece]:
    for (rows,) in ndimage.find_objects(ndimage.label(colours.any(axis=1))[0]):
        band = colours[rows]
        if len(inks := np.unique(band[band > 0])) > _MOST_COLOURS:
            raise UserError(f"{_NOT_CHARACTERS}, in flat colours on black. These images are not like that.")
        for colour in inks.tolist():
            ((down, across),) = ndimage.find_objects((band == colour).view(np.uint8))
            patch = band[down, across]
            window = slice(rows.start + down.start, rows.start + down.stop), across
            ink = patch == colour
            others = (patch > 0) & ~ink
            yield Piece(box_of(window), ink, others & _closed(ink) if others.any() else others, colour)


def _closed(ink: Flags) -> Flags:
    """Fills gaps and bites up to a third of the character's height across."""
    reach = max(len(ink) // 6, 2)
    grown = ndimage.distance_transform_edt(~np.pad(ink, reach + 1)) <= reach
    closed: Flags = (
        ndimage.distance_transform_edt(grown)[reach + 1 : -reach - 1, reach + 1 : -reach - 1] > reach
    )
    return closed


def _features(pieces: Sequence[Piece]) -> np.ndarray:
    inks = [piece.ink | piece.hidden for piece in pieces]
    shapes = shapes_of(np.stack([_thumbnail(ink) for ink in inks]))
    shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1)
    traits = [(slant_of(ink) * 0.6, stroke_width_px(ink) / len(ink) * 3, has_loop(ink) * 0.2) for ink in inks]
    return np.hstack([shapes, np.array(traits, dtype=np.float32)])


def _thumbnail(ink: Flags) -> Pixels:
    """Set upright and centred, so that only the form is left."""
    height, width = ink.shape
    step, slant = max(height, width / 2) / (_SIDE - 6), slant_of(ink)
    rows, cols = ink.nonzero()
    left = cols.mean() - slant * (height / 2 - rows.mean()) - step * _SIDE / 2 * (1 - slant)
    matrix = (step / 2, -slant * step / 2, left, 0, step / 2, height / 2 - step * _SIDE / 2)
    picture = Image.fromarray(ink.astype(np.uint8) * 255)
    return np.asarray(picture.transform((2 * _SIDE, 2 * _SIDE), Image.Transform.AFFINE, matrix).reduce(2))


def _same_classes(objects: Sequence[SceneObject]) -> Iterator[Link]:
    classes = [(item.type, {name for name in item.attributes if name.startswith(CLASS)}) for item in objects]
    for first, second in permutations(range(len(objects)), 2):
        if classes[first] == classes[second]:
            yield Link(first, "same_class", second)


def _occlusions(pieces: Sequence[Piece], colours: np.ndarray) -> Iterator[Link]:
    """Of two pieces that touch, the one behind has more of the other inside its outline."""

    def bite(behind: Piece, front: Piece) -> int:
        left, top, right, bottom = map(int, behind.box)
        return int((behind.hidden & (colours[top:bottom, left:right] == front.colour)).sum())

    for (first, one), (second, other) in combinations(enumerate(pieces), 2):
        same_row = one.box.top < other.box.bottom and other.box.top < one.box.bottom
        if same_row and (lead := bite(other, one) - bite(one, other)):
            yield Link(first, "touches", second)
            yield Link(first, "occludes", second) if lead > 0 else Link(second, "occludes", first)
