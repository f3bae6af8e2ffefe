"""A served study, and what its pages must show, worked out apart from the product's own code."""

import numpy as np

from attention_mnist.core.stimuli.stimulus_set import Item, Provenance, StimulusSet
from attention_mnist.core.task import Board

PHONE = {
    "viewport": {"width": 360, "height": 560},
    "device_scale_factor": 3,
    "has_touch": True,
    "is_mobile": True,
}


class Scene:
    def __init__(self, study, server, batch):
        self.study, self.server, self.batch = study, server, batch
        self.url = server.url + batch.path

    def rows(self, table):
        """A table's rows in the order of its first two columns, which are its key."""
        with self.study.database.read() as tx:
            return [dict(row) for row in tx.all(f"SELECT * FROM {table} ORDER BY 1, 2")]

    def column(self, table, name):
        return [row[name] for row in self.rows(table)]

    @property
    def item(self):
        """The image of the latest trial."""
        name = self.rows("trials")[-1]["stimulus"]
        return next(each.by_name[name] for each in self.study.sets if name in each.by_name)

    def expected_pixels(self, cells, last_choice=()):
        board, image = self.study.sets[0].board, self.item.image
        chosen = [board.classes.index(name) for name in last_choice or board.classes]
        weights = np.array(board.class_counts)[chosen]
        shown = np.rint(np.average(board.class_means[chosen].astype(float), axis=0, weights=weights) / 4)
        rows, cols = np.indices(image.shape)
        for row, col in cells:
            shown = np.where((abs(rows - row) <= 2) & (abs(cols - col) <= 2), image, shown)
        return enlarged(shown, board.cell_px)


def enlarged(cells, cell_px=10):
    return cells.repeat(cell_px, axis=0).repeat(cell_px, axis=1)


def noise_set(classes, *, name="noise", rows=25, cols=27, cell_px=10):
    """One random stimulus per class and one to practise on: every cell tells where it is from."""
    random = np.random.default_rng(0)
    means = random.uniform(0, 255, (len(classes), rows, cols)).astype(np.float32)
    roles = [(label, "stimulus") for label in classes] + [(classes[0], "practice")]
    items = tuple(
        Item(f"{name}-{index}", label, role, random.integers(0, 256, (rows, cols), dtype=np.uint8))
        for index, (label, role) in enumerate(roles)
    )
    board = Board(name, tuple(classes), means, tuple(range(1, len(classes) + 1)), cell_px)
    return StimulusSet(board, items, Provenance("random numbers", "none", 0, "none"))
