"""Composes annotated scenes: rows of characters that grow towards the bottom and sometimes overlap."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Item, StimulusSet
from attention_mnist.turing.alone import alone
from attention_mnist.turing.characters.glyphs import SLANTS, WEIGHTS, Style, redrawn, resized, traits_of
from attention_mnist.turing.characters.terms import character_vocabulary, class_attributes
from attention_mnist.turing.fields import term
from attention_mnist.turing.geometry import Flags
from attention_mnist.turing.in_bulk import in_bulk
from attention_mnist.turing.scenes import Box, Link, Scene, SceneObject
from attention_mnist.turing.voc import write_voc
from attention_mnist.turing.vocabulary import FILE_NAME

WIDTH_PX, HEIGHT_PX = 384, 288
MAX_SCENES = 200_000

# Black paper, then Okabe and Ito's colours, which colour-blind readers can tell apart, and white.
_PALETTE = bytes.fromhex("000000 e69f00 56b4e9 009e73 f0e442 cc79a7 ffffff")
_HEIGHTS_PX = (36, 48, 60, 80)
_ROW_GAP_PX = 6
_OVERLAP_CHANCE = 0.5
_REPEAT_CHANCE = 0.3

Glyphs = dict[str, dict[str, list[Item]]]  # by type, then by class


@dataclass(frozen=True)
class Composed:
    train: Path
    test: Path
    train_scenes: int
    test_scenes: int
    train_glyphs: int
    test_glyphs: int


class _Character(NamedTuple):
    type: str
    item: Item
    ink: Flags
    traits: frozenset[str]
    colour: int
    left: int
    top: int = 0

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + len(self.ink)), slice(self.left, self.left + self.ink.shape[1])


@in_bulk()
def compose_scenes(
    out: str | Path,
    sets: Sequence[StimulusSet] = (),
    *,
    train_scenes: int = 2000,
    test_scenes: int = 200,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Composed:
    """Writes `out/train` and `out/test`, which share no glyph. By default it uses the shipped digits."""
    train, test = Path(out) / "train", Path(out) / "test"
    if not (1 <= train_scenes <= MAX_SCENES and 1 <= test_scenes <= MAX_SCENES):
        raise UserError(f"Ask for 1 to {MAX_SCENES:,} training scenes and as many test scenes at most.")
    _check_empty(train, test)
    sets = sets or [StimulusSet.load(SHIPPED_DIGITS)]
    train_glyphs, test_glyphs = _split_glyphs(sets, Random(seed))
    credits = " ".join(dict.fromkeys(each.provenance.credit for each in sets))
    scenes = []
    with _unseen_until_whole(train, test) as scratch:
        for part, glyphs, count in (
            ("train", train_glyphs, train_scenes),
            ("test", test_glyphs, test_scenes),
        ):
            for name in (f"{part}-{number:06}" for number in range(1, count + 1)):
                random = Random(f"{seed} {name}")
                scenes.append(_write(scratch / part, name, _arrange(glyphs, random), credits))
                progress(len(scenes), train_scenes + test_scenes)
        character_vocabulary(sets, scenes[:train_scenes]).save(scratch / "train" / FILE_NAME)
    return Composed(train, test, train_scenes, test_scenes, _count(train_glyphs), _count(test_glyphs))


def _check_empty(*folders: Path) -> None:
    for folder in folders:
        if folder.exists() and any(folder.iterdir()):
            raise UserError(
                f"{folder} already holds files, and nothing is overwritten. "
                "Choose another folder, or move this one away."
            )


@contextmanager
def _unseen_until_whole(*folders: Path) -> Iterator[Path]:
    """Yields a hidden folder to compose them in, so that a run which is cut short leaves no half of them."""
    out = folders[0].parent
    scratch = out / ".composing"
    with alone(scratch / "lock", f"Another command is composing scenes in {out}. Wait for it to end."):
        try:
            for folder in folders:
                shutil.rmtree(scratch / folder.name, ignore_errors=True)  # of a run that was killed
                (scratch / folder.name).mkdir()
            yield scratch
            _check_empty(*folders)
            for folder in filter(Path.exists, folders):
                folder.rmdir()
            for folder in folders:
                (scratch / folder.name).rename(folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _split_glyphs(sets: Sequence[StimulusSet], random: Random) -> tuple[Glyphs, Glyphs]:
    """A third of each class goes to the test scenes."""
    if len({term(each.name) for each in sets}) < len(sets):
        raise UserError("Two of the stimulus sets have the same name. Give each set once.")
    train: Glyphs = {}
    test: Glyphs = {}
    seen = set()
    for each in sets:
        classes = defaultdict(list)
        for item in each.items:
            if item.role != "excluded" and item.image.any() and item.image.tobytes() not in seen:
                seen.add(item.image.tobytes())
                classes[item.label].append(item)
        usable = {
            label: random.sample(items, len(items)) for label, items in classes.items() if len(items) > 1
        }
        if not usable:
            raise UserError(
                f"{each.name} has no class with two images of its own, one to train and one to test."
            )
        test[term(each.name)] = {label: items[::3] for label, items in usable.items()}
        train[term(each.name)] = {label: items[1::3] + items[2::3] for label, items in usable.items()}
    return train, test


def _count(glyphs: Glyphs) -> int:
    return sum(len(items) for classes in glyphs.values() for items in classes.values())


def _arrange(glyphs: Glyphs, random: Random) -> list[_Character]:
    """The scene's characters, from the hindmost to the foremost."""
    sizes = sorted(random.choices(range(len(_HEIGHTS_PX) - 1), k=random.choice((2, 3, 3))))
    rows = [list(_row(glyphs, _HEIGHTS_PX[size : size + 2], random)) for size in sizes]
    heights = [max(len(character.ink) for character in row) + _ROW_GAP_PX for row in rows]
    while sum(heights) > HEIGHT_PX:
        del rows[0], heights[0]
    drops = sorted(random.randint(0, HEIGHT_PX - sum(heights)) for _ in rows)
    placed = []
    for number, row in enumerate(rows):
        baseline = drops[number] + sum(heights[: number + 1]) - _ROW_GAP_PX // 2
        indent = random.randint(0, WIDTH_PX - max(each.window[1].stop for each in row))
        placed += [each._replace(left=each.left + indent, top=baseline - len(each.ink)) for each in row]
    return random.sample(placed, len(placed))


def _row(glyphs: Glyphs, heights_px: Sequence[int], random: Random) -> Iterator[_Character]:
    """Characters of one type, each in its own colour."""
    type_name = random.choice(list(glyphs))
    labels, previous = list(glyphs[type_name]), None
    for colour in random.sample(range(1, len(_PALETTE) // 3), random.randint(2, 6)):
        repeats = previous is not None and random.random() < _REPEAT_CHANCE
        item = random.choice(
            glyphs[type_name][previous.item.label if previous and repeats else random.choice(labels)]
        )
        style = Style(random.choice(SLANTS), random.choice(WEIGHTS))
        ink, traits = _drawn(item, style, random.choice(heights_px))
        left = _next_left(previous, ink, random) if previous else 0
        if left + ink.shape[1] > WIDTH_PX:
            return
        yield (previous := _Character(type_name, item, ink, traits, colour, left))


def _next_left(previous: _Character, ink: Flags, random: Random) -> int:
    end: int = previous.window[1].stop
    if random.random() >= _OVERLAP_CHANCE:
        return end + random.randint(4, 24)
    # Slide in from the right until the strokes meet, then a little further.
    shared = min(len(previous.ink), len(ink))
    ends, starts = previous.ink[-shared:, ::-1], ink[-shared:]
    clearance = (ends.argmax(axis=1) + starts.argmax(axis=1))[ends.any(axis=1) & starts.any(axis=1)]
    return max(end - int(clearance.min(initial=ink.shape[1])) - shared // 7, previous.left + 4)


@lru_cache(maxsize=16384)
def _styled(item: Item, style: Style) -> Flags:
    return redrawn(item.image, style)


@lru_cache(maxsize=16384)
def _drawn(item: Item, style: Style, height_px: int) -> tuple[Flags, frozenset[str]]:
    ink = resized(_styled(item, style), height_px)
    return ink, traits_of(ink) | class_attributes(item.label)


def _write(folder: Path, name: str, characters: list[_Character], credits: str) -> Scene:
    foremost = np.zeros((HEIGHT_PX, WIDTH_PX), dtype=np.uint8)  # 1 + the place of the character seen there
    for place, character in enumerate(characters, 1):
        foremost[character.window][character.ink] = place
    picture = Image.fromarray(np.array([0, *(each.colour for each in characters)], np.uint8)[foremost])
    picture.putpalette(_PALETTE)
    picture.save(folder / f"{name}.png", compress_level=1)

    links = {
        Link(first, "same_class", second)
        for (first, one), (second, other) in permutations(enumerate(characters), 2)
        if (one.type, one.item.label) == (other.type, other.item.label)
    }
    for behind, character in enumerate(characters):
        over = np.bincount(foremost[character.window][character.ink]).nonzero()[0].tolist()
        links |= {Link(place - 1, "occludes", behind) for place in over if place - 1 != behind}
    for front, _, behind in [link for link in links if link.relation == "occludes"]:
        links |= {Link(front, "touches", behind), Link(behind, "touches", front)}
    objects = tuple(SceneObject(each.type, box_of(each.window), each.traits) for each in characters)
    links |= set(neighbours([item.box for item in objects]))
    scene = Scene(name, WIDTH_PX, HEIGHT_PX, objects, frozenset(links), f"{name}.png")
    source = f"A synthetic scene by attention-mnist. {credits}"
    write_voc(scene, folder / f"{name}.xml", source=source, glyphs=[each.item.name for each in characters])
    return scene


def neighbours(boxes: Sequence[Box]) -> Iterator[Link]:
    """Links each box with the next one along its row."""
    order = sorted(range(len(boxes)), key=lambda place: boxes[place].left + boxes[place].right)
    for rank, first in enumerate(order):
        for second in order[rank + 1 :]:
            if boxes[first].top < boxes[second].bottom and boxes[second].top < boxes[first].bottom:
                yield from (Link(first, "next_to", second), Link(second, "next_to", first))
                break


def box_of(window: tuple[slice, slice]) -> Box:
    rows, cols = window
    return Box(cols.start, rows.start, cols.stop, rows.stop)
