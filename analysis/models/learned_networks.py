"""Two small networks: one scores each class, the other each cell."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding, silu

from attention_mnist.analysis.models.features import ANCHORS, CELL_FEATURES, CLASS_FEATURES, TRIAL_FEATURES
from attention_mnist.core.task import Board

UNITS = 32
SET_WEIGHT = 3  # of the whole set's loss against the single classes'
RIVAL_CELLS = 24  # sampled for each click in training, in place of the whole board


class ChoiceNetwork(nn.Module):
    """All classes share its weights, so a few thousand trials are enough."""

    epochs, batch, peak_rate, weight_decay = 3, 256, 2e-2, 1.0
    class_trust: Tensor
    set_trust: Tensor

    def __init__(self, board: Board) -> None:
        super().__init__()
        self.own = nn.Linear(CLASS_FEATURES, UNITS)
        self.trial = nn.Linear(TRIAL_FEATURES, UNITS)
        self.identity = nn.Parameter(torch.zeros(len(board.classes), UNITS))
        self.rivals = nn.Linear(UNITS, UNITS)
        self.hidden = nn.Linear(UNITS, UNITS)
        self.out = nn.Linear(UNITS, 5)
        for name in ("class_trust", "set_trust"):
            self.register_buffer(name, torch.zeros(()))

    def forward(self, classes: Tensor, trial: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        """The log odds that each class is chosen, and the logits of the candidates for the whole set.

        Those are each class alone, the last set with each class added or dropped, the last set itself, and
        whatever the baseline says.
        """
        first = silu(self.own(classes) + self.trial(trial)[:, None] + self.identity)
        second = silu(self.hidden(first) + self.rivals(first.mean(1, keepdim=True)))
        scores, alone, changed, kept, rest = self.out(second).unbind(2)
        itself = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
        size = last.sum(1, keepdim=True)
        sets = [
            alone - 3,
            (changed - 5).masked_fill((last > 0) & (size == 1), -1e4),
            (kept * last).sum(1, keepdim=True) / size.clamp(min=1),
            rest.mean(1, keepdim=True),
        ]
        return scores - scores[:, None].masked_fill(itself, -1e4).logsumexp(2), torch.cat(sets, dim=1)

    def loss(self, batch: Tensor, *examples: Tensor) -> Tensor:
        classes, trial, last, chosen, matches = (each[batch] for each in examples)
        odds, sets = self(classes, trial, last)
        surprise = -((sets.softmax(1) * matches).sum(1) + 1e-30).log() * last.amax(1)
        loss: Tensor = (
            binary_cross_entropy_with_logits(odds, chosen) * chosen.shape[1] + SET_WEIGHT * surprise.mean()
        )
        return loss


class ClickNetwork(nn.Module):
    """Scores a cell by what lies near it and where it is from the latest clicks."""

    epochs, batch, peak_rate, weight_decay = 7, 128, 3e-2, 0.05
    trust: Tensor

    def __init__(self, board: Board) -> None:
        super().__init__()
        places = torch.cartesian_prod(torch.arange(board.rows), torch.arange(board.cols))
        # An anchor may lie a whole board beyond an edge. A code is a place, or an offset, on a wider grid.
        reach = 2 * max(board.rows, board.cols)
        self.code = torch.tensor([2 * reach + 1, 1])
        self.places = (places + reach) @ self.code
        self.relative = _relative(torch.cartesian_prod(*2 * [torch.arange(-reach, reach + 1.0)]))
        self.waves = _waves(places / max(board.rows, board.cols))
        self.register_buffer("trust", torch.zeros(()))
        self.own = nn.Linear(CELL_FEATURES + 5 * ANCHORS, UNITS)
        self.trial = nn.Sequential(nn.Linear(TRIAL_FEATURES, UNITS), nn.SiLU(), nn.Linear(UNITS, 3 * UNITS))
        self.choice = nn.Linear(len(board.classes), UNITS, bias=False)
        self.place = nn.Linear(2 + 2 * 8, UNITS, bias=False)
        self.hidden = nn.Linear(UNITS, UNITS)
        self.out = nn.Linear(UNITS, 1)

    def forward(self, cells: Tensor, trial: Tensor, choice: Tensor, anchors: Tensor, at: Tensor) -> Tensor:
        """Logits of the cells `at` (view × candidate), whose features are in `cells`."""
        offsets = self.places[at][:, :, None] - (anchors @ self.code)[:, None]
        own = self.own(torch.cat([cells / 64 - 1, embedding(offsets, self.relative).flatten(2)], dim=2))
        gain, bias, late = self.trial(trial)[:, None].chunk(3, dim=2)
        own += embedding(at, self.place(self.waves))
        first = silu(torch.addcmul(bias + self.choice(choice)[:, None], own, 1 + gain))
        scores: Tensor = self.out(silu(self.hidden(first) + late) + first)[..., 0]
        return scores

    def propose(self, weights: Tensor) -> None:
        """Sets how often each cell is a rival in training. Drawing from a pool is quicker than afresh."""
        self.pool = torch.multinomial(weights, 100 * len(weights), replacement=True)
        self.log_proposal = self.pool.bincount(minlength=len(weights)).clamp(min=1).log()

    def loss(self, batch: Tensor, cells: Tensor, *examples: Tensor) -> Tensor:
        """Sampled softmax: tell the clicked cell from rivals that are drawn from the proposal."""
        trial, choice, anchors, clicked = (each[batch] for each in examples)
        rivals = self.pool[torch.randint(len(self.pool), (len(batch), RIVAL_CELLS))]
        at = torch.cat([clicked[:, None], rivals], dim=1)
        features = embedding(batch[:, None] * cells.shape[1] + at, cells.flatten(0, 1))
        scores = self(features, trial, choice, anchors, at) - self.log_proposal[at]
        return cross_entropy(scores, torch.zeros_like(clicked))


def _relative(offsets: Tensor) -> Tensor:
    distance, aligned = offsets.square().sum(1).sqrt(), 1 / (1 + offsets.abs().amin(1))
    return torch.column_stack([offsets / 8, distance.log1p() - 2, 2 * (-distance / 3).exp(), aligned])


def _waves(places: Tensor) -> Tensor:
    """A smooth code for each cell's place."""
    angles = (places[..., None] * torch.pi * torch.tensor([1, 2, 4, 6])).flatten(1)
    return torch.cat([4 * places - 2, angles.sin(), angles.cos()], dim=1)
