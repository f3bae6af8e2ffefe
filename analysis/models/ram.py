"""RAM, the recurrent attention model of Mnih et al. (2014), as an observer.

It has the original's parts, with glimpses of one scale, and differs in three ways. The core is a GRU. The
policy is a distribution over every second cell, not a Gaussian; both did better on validation images. And the
class head is trained after every glimpse, because every episode is scored.
"""

import numpy as np
import torch
from torch import Tensor, nn

from attention_mnist.analysis.models.geometry import first_cell, glimpse_centres
from attention_mnist.analysis.models.memory import SURE_ENOUGH, Memory, continues
from attention_mnist.core.task import Board, Image, Rules, View, aperture, patch_reach

GLIMPSE_UNITS = 128
CORE_UNITS = 192


class Ram(nn.Module):
    """A glimpse network, a recurrent core, and heads for the class, the next location and the baseline."""

    locations: Tensor
    offsets: Tensor

    def __init__(self, board: Board, rules: Rules) -> None:
        super().__init__()
        self.reach = patch_reach(rules.patch_cells)
        self.padded_cols = board.cols + 2 * self.reach
        self.start = first_cell(board, rules)
        down, across = torch.from_numpy(aperture(rules.patch_cells, rules.aperture)).nonzero().T
        locations = torch.tensor(glimpse_centres(board.rows, board.cols, rules.patch_cells))
        self.register_buffer("locations", locations, persistent=False)
        self.register_buffer("offsets", down * self.padded_cols + across, persistent=False)
        self.what = nn.Linear(len(down), GLIMPSE_UNITS)
        self.row = nn.Parameter(0.2 * torch.randn(board.rows, 2 * GLIMPSE_UNITS))
        self.col = nn.Parameter(0.2 * torch.randn(board.cols, 2 * GLIMPSE_UNITS))
        self.glimpse = nn.Linear(GLIMPSE_UNITS, GLIMPSE_UNITS)
        self.core = nn.GRUCell(GLIMPSE_UNITS, CORE_UNITS)
        self.classify = nn.Linear(CORE_UNITS, len(board.classes))
        self.locate = nn.Linear(CORE_UNITS, len(locations))
        self.baseline = nn.Linear(CORE_UNITS, 1)
        nn.init.zeros_(self.locate.weight)

    def retinas(self, images: Image) -> Tensor:
        """The images padded and flattened, so that one gather cuts a patch from each."""
        margin = (self.reach, self.reach)
        return torch.from_numpy(np.pad(images, ((0, 0), margin, margin))).flatten(1)

    @torch.no_grad()
    def fill_in_places(self) -> None:
        """Training teaches only the rows and columns that the policy can take, but a person's glimpse may
        lie on any. The others get a blend of their neighbours."""
        places = np.vstack([self.locations.numpy(), self.start]).T
        for table, known in zip((self.row, self.col), map(np.unique, places), strict=True):
            shares = [np.interp(np.arange(len(table)), known, each) for each in np.eye(len(known))]
            table.copy_(torch.from_numpy(np.array(shares, dtype=np.float32).T) @ table[known])

    def forward(self, retinas: Tensor, cells: Tensor, state: Tensor | None) -> Tensor:
        """The core's state after one more glimpse of each image."""
        row, col = cells.unbind(1)
        patch = retinas.gather(1, (row * self.padded_cols + col)[:, None] + self.offsets) / 127.5 - 0.6
        where = nn.functional.embedding(row, self.row) + nn.functional.embedding(col, self.col)
        gain, bias = where.chunk(2, dim=1)
        glimpse = self.glimpse((self.what(patch) * (1 + gain) + bias).relu()).relu()
        after: Tensor = self.core(glimpse, state)
        return after


class RamObserver:
    """Takes the likeliest location and class."""

    def __init__(self, network: Ram) -> None:
        self.network = network
        self._memory = Memory()
        self._latest: tuple[View, Tensor | None] | None = None

    @torch.inference_mode()
    def click(self, view: View) -> tuple[int, int]:
        if not self._memory.whole(view).clicks:  # which also clears the last trial's
            return self.network.start
        row, col = self.network.locations[self.network.locate(self._state(view)).argmax()].tolist()
        return row, col

    @torch.inference_mode()
    def choose(self, view: View) -> list[str]:
        return [view.board.classes[int(self.network.classify(self._state(view)).argmax())]]

    @torch.inference_mode()
    def is_sure(self, view: View) -> bool:
        return bool(self.network.classify(self._state(view)).softmax(1).max() >= SURE_ENOUGH)

    def _state(self, view: View) -> Tensor | None:
        view, done, state = self._memory.whole(view), 0, None
        if (latest := self._latest) and continues(view, latest[0]):
            done, state = len(latest[0].clicks), latest[1]
        for cell in view.clicks[done:]:
            state = self.network(self.network.retinas(view.canvas[None]), torch.tensor([cell]), state)
        self._latest = view, state
        return state
