"""The rectangles that questions ask about."""

from typing import NamedTuple


class Region(NamedTuple):
    """Edges as shares of the image's width and height, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def meets(self, other: "Region") -> bool:
        """Regions that only share an edge are disjoint."""
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )


def _placements(*, columns: int, rows: int) -> list[Region]:
    """Every place for a rectangle of this many cells on a 4×4 grid."""
    return [
        Region(col / 4, row / 4, (col + columns) / 4, (row + rows) / 4)
        for row in range(5 - rows)
        for col in range(5 - columns)
    ]


WHOLE_IMAGE = Region(0.0, 0.0, 1.0, 1.0)

REGIONS = (
    *_placements(columns=1, rows=1),  # 1/16 of the image
    *(Region(col / 8, row / 2, (col + 1) / 8, (row + 1) / 2) for row in range(2) for col in range(8)),
    *_placements(columns=2, rows=2),  # 1/4
    *_placements(columns=1, rows=4),
    *_placements(columns=4, rows=1),
    *_placements(columns=2, rows=4),  # 1/2
    *_placements(columns=4, rows=2),
    *_placements(columns=3, rows=4),  # 3/4
    *_placements(columns=4, rows=3),
    WHOLE_IMAGE,
)
