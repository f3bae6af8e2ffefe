"""Sets of training objects and scenes as integers, one bit each.

Every scene owns a run of bits: one for each object, and above them one for the scene itself. Adding a set of
objects to the set of all objects carries into a scene's bit exactly when one of its objects is in the set, so
a question is put to thousands of scenes by a few integer operations.
"""

from typing import cast

import numpy as np
from gmpy2 import mpz

from attention_mnist.turing.geometry import Flags, Indices


def packed(flags: Flags) -> int:
    """GMP's integers act like Python's, and add and count bits three times as fast."""
    return cast(int, mpz(int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")))


class Layout:
    def __init__(self, objects_per_scene: Indices) -> None:
        self._is_object = np.ones(int(objects_per_scene.sum()) + len(objects_per_scene), dtype=np.bool_)
        self._is_object[np.cumsum(objects_per_scene + 1) - 1] = False
        self.objects = packed(self._is_object)
        self.scenes = packed(~self._is_object)
        self._lowest_bits = ((self.scenes << 1) | 1) & self.objects

    def objects_where(self, flags: Flags) -> int:
        bits = np.zeros_like(self._is_object)
        bits[self._is_object] = flags
        return packed(bits)

    def with_any(self, objects: int, scenes: int) -> int:
        """Those of the scenes that hold at least one of the objects."""
        return (objects + self.objects) & scenes

    def with_one(self, objects: int, scenes: int) -> int:
        """Those of the scenes that hold exactly one of the objects."""
        all_but_first = ((objects | self.scenes) - self._lowest_bits) & objects
        return self.with_any(objects, scenes) ^ self.with_any(all_but_first, scenes)

    def objects_of(self, scenes: int) -> int:
        """Smears each scene's bit down over its run, twice as far each time."""
        filled, passable, reach = scenes, self.objects, 1
        while passable:
            filled |= (filled >> reach) & passable
            passable &= passable >> reach
            reach *= 2
        return filled & self.objects
