"""Two small networks: one scores each class, the other each cell."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding, silu

from attention_mnist.analysis.models.features import ANCHORS, CELL_FEATURES, CLASS_FEATURES, TRIAL_FEATURES
from attention_mnist.core.task import Board

UNITS = 48
RIVAL_CELLS = 40  # sampled for each click in training, in place of the whole board


class ChoiceNetwork(nn.Module):
    """All classes share its weights, so a few thousand trials are enough."""

    epochs, weight_decay = 4, 1.0

    def __init__(self, board: Board) -> None:
        super().__init__()
        self.own = nn.Linear(CLASS_FEATURES, UNITS)
        self.trial = nn.Linear(TRIAL_FEATURES, UNITS)
        self.identity = nn.Parameter(torch.zeros(len(board.classes), UNITS))
        self.rivals = nn.Linear(UNITS, UNITS)
        self.hidden = nn.Linear(UNITS, UNITS)
        self.out = nn.Linear(UNITS, 1)

    def forward(self, classes: Tensor, trial: Tensor) -> Tensor:
        """The log odds that each class is chosen."""
        first = silu(self.own(classes) + self.trial(trial)[:, None] + self.identity)
        scores: Tensor = self.out(silu(self.hidden(first) + self.rivals(first.mean(1, keepdim=True))))[..., 0]
        itself = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
        return scores - scores[:, None].masked_fill(itself, -1e4).logsumexp(2)

    def loss(self, classes: Tensor, trial: Tensor, chosen: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(self(classes, trial), chosen) * chosen.shape[1]


class ClickNetwork(nn.Module):
    """Scores a cell by what lies near it and where it is from the latest clicks."""

    epochs, weight_decay = 10, 0.05
    places: Tensor
    proposal: Tensor

    def __init__(self, board: Board) -> None:
        super().__init__()
        places = torch.cartesian_prod(torch.arange(board.rows), torch.arange(board.cols))
        self.register_buffer("places", places, persistent=False)
        self.register_buffer("proposal", torch.ones(len(places)))
        self.size = max(board.rows, board.cols)
        self.own = nn.Linear(CELL_FEATURES + 5 * ANCHORS, UNITS)
        self.trial = nn.Sequential(nn.Linear(TRIAL_FEATURES, UNITS), nn.SiLU(), nn.Linear(UNITS, 3 * UNITS))
        self.choice = nn.Linear(len(board.classes), UNITS, bias=False)
        self.place = nn.Linear(2 + 2 * 8, UNITS, bias=False)
        self.hidden = nn.Linear(UNITS, UNITS)
        self.out = nn.Linear(UNITS, 1)

    def forward(self, cells: Tensor, trial: Tensor, choice: Tensor, anchors: Tensor, at: Tensor) -> Tensor:
        """Logits of the cells `at` (view × candidate), whose features are in `cells`."""
        offsets = (self.places[at][:, :, None] - anchors[:, None]).float()
        distance = offsets.square().sum(3).sqrt()
        aligned = 1 / (1 + offsets.abs().amin(3))
        relative = [offsets.flatten(2) / 8, distance.log1p() - 2, 2 * (-distance / 3).exp(), aligned]
        gain, bias, late = self.trial(trial)[:, None].chunk(3, dim=2)
        own = self.own(torch.cat([cells / 64 - 1, *relative], dim=2)) + embedding(
            at, self.place(self._waves())
        )
        first = silu(own * (1 + gain) + bias + self.choice(choice)[:, None])
        scores: Tensor = self.out(silu(self.hidden(first) + late) + first)[..., 0]
        return scores

    def loss(self, cells: Tensor, trial: Tensor, choice: Tensor, anchors: Tensor, clicked: Tensor) -> Tensor:
        """Sampled softmax: tell the clicked cell from rivals that are drawn from the proposal."""
        rivals = torch.multinomial(self.proposal, len(clicked) * RIVAL_CELLS, replacement=True)
        at = torch.cat([clicked[:, None], rivals.view(len(clicked), -1)], dim=1)
        features = cells[torch.arange(len(at))[:, None], at]
        scores = self(features, trial, choice, anchors, at) - self.proposal[at].log()
        return cross_entropy(scores, torch.zeros_like(clicked))

    def _waves(self) -> Tensor:
        """A smooth code for each cell's place."""
        place = self.places / self.size
        angles = (place[..., None] * torch.pi * torch.tensor([1, 2, 4, 6], device=place.device)).flatten(1)
        return torch.cat([4 * place - 2, angles.sin(), angles.cos()], dim=1)
