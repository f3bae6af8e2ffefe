"""Predictors of people's choices and clicks that are fitted to other people's trials."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from attention_mnist.analysis.measures.maps import Floats, density
from attention_mnist.analysis.models import features
from attention_mnist.analysis.models.exemplars import Exemplars
from attention_mnist.analysis.models.features import Situations
from attention_mnist.analysis.models.learned_networks import ChoiceNetwork, ClickNetwork
from attention_mnist.analysis.models.networks import descend, load_tensors, save_tensors, seeded
from attention_mnist.analysis.models.predictor import PersonsTrial, Step
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.task import View

VERSION = 1  # raise it with any change that makes cached weights stale
BATCH = 128
FEWEST_STEPS = 100
PEAK_RATE = 1e-2
MOST_CELLS = 30_000_000  # episodes × cells in one fit, which bounds its time and memory
CHUNK_CELLS = 200_000
VIEWS_AT_ONCE = 8  # with every cell scored, more would not fit the processor's cache

Inputs = Callable[[Situations], list[np.ndarray]]


class LearnedPredictor:
    """Give several the same `exemplars`, and they share the costly part of their inputs."""

    def __init__(self, training: Training, exemplars: Exemplars | None = None) -> None:
        self._training = training
        self._exemplars = exemplars or Exemplars(training.images)

    def fit(self, trials: Sequence[PersonsTrial]) -> None:
        """Trains the networks, unless the cache has them for exactly these trials."""
        board, path = self._training.board, self.weights_file(trials)
        with seeded(self._training.seed):
            self._choices, self._clicks = ChoiceNetwork(board), ClickNetwork(board)
            both = nn.ModuleList([self._choices, self._clicks])
            if path.exists():
                both.load_state_dict(load_tensors(path))
                return
            most = max(MOST_CELLS // (board.rows * board.cols * self._training.rules.episodes), 1)
            trials = [trials[at] for at in torch.randperm(len(trials))[:most].tolist()]
            self._fit_choices(trials)
            self._fit_clicks([step for trial in trials for step in trial.clicks()])
        save_tensors(both.state_dict(), path)

    def weights_file(self, trials: Sequence[PersonsTrial]) -> Path:
        people = hashlib.sha256(repr([(trial.item.digest, trial.progress) for trial in trials]).encode())
        training = self._training
        return training.cache_file(
            "learned", ".pt", VERSION, training.rules, training.steps, people.hexdigest()
        )

    def class_probabilities(self, view: View) -> Floats:
        return np.asarray(self.class_probabilities_of_many([view])[0])

    def click_probabilities(self, view: View) -> Floats:
        return np.asarray(self.click_probabilities_of_many([view])[0])

    @torch.inference_mode()
    def class_probabilities_of_many(self, views: Sequence[View]) -> Floats:
        return np.asarray(
            self._choices(*self._inputs(views, _choice_inputs)).sigmoid().numpy(), dtype=np.float64
        )

    @torch.inference_mode()
    def click_probabilities_of_many(self, views: Sequence[View]) -> Floats:
        inputs, everywhere = self._inputs(views, _click_inputs), torch.arange(views[0].canvas.size)
        chunks = zip(*(torch.split(each, VIEWS_AT_ONCE) for each in inputs), strict=True)
        scores = torch.cat([self._clicks(*chunk, everywhere.expand(len(chunk[0]), -1)) for chunk in chunks])
        return scores.double().softmax(1).numpy().reshape(-1, *views[0].canvas.shape)

    def _fit_choices(self, trials: Sequence[PersonsTrial]) -> None:
        """One network learns to do both with and without the earlier choices."""
        steps = [
            step
            for trial in trials
            for told in (True, False)
            for step in trial.choices(with_earlier_choices=told)
        ]
        chosen = [[name in (step.choice or ()) for name in self._training.board.classes] for step in steps]
        inputs = self._inputs([step.view for step in steps], _choice_inputs)
        self._descend(self._choices, [*inputs, torch.tensor(chosen, dtype=torch.float32)])

    def _fit_clicks(self, steps: Sequence[Step]) -> None:
        if not steps:
            return
        board = self._training.board
        clicked = torch.tensor([step.click for step in steps]) @ torch.tensor([board.cols, 1])
        counts = clicked.bincount(minlength=board.rows * board.cols).view(board.rows, board.cols)
        self._clicks.proposal.copy_(torch.from_numpy(density(counts.numpy()) ** 0.7).flatten())
        inputs = self._inputs([step.view for step in steps], _click_inputs)
        self._descend(self._clicks, [*inputs, clicked])

    def _descend(self, network: ChoiceNetwork | ClickNetwork, examples: list[Tensor]) -> None:
        count = len(examples[0])
        steps = self._training.steps or max(network.epochs * count // BATCH, FEWEST_STEPS)
        order = torch.cat([torch.randperm(count) for _ in range(steps * BATCH // count + 1)])
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=network.weight_decay, fused=True)
        for step, batch in enumerate(torch.split(order, BATCH)[:steps]):
            descend(optimiser, network.loss(*(each[batch] for each in examples)), PEAK_RATE, step, steps)

    def _inputs(self, views: Sequence[View], inputs: Inputs) -> list[Tensor]:
        gathered: list[np.ndarray] = []
        for at in _at_the_same_step(views):
            found = inputs(Situations([views[each] for each in at], self._exemplars))
            gathered = gathered or [np.empty((len(views), *each.shape[1:]), each.dtype) for each in found]
            for whole, part in zip(gathered, found, strict=True):
                whole[at] = part
        return [torch.from_numpy(each) for each in gathered]


def _choice_inputs(now: Situations) -> list[np.ndarray]:
    return [features.class_features(now), features.trial_features(now)]


def _click_inputs(now: Situations) -> list[np.ndarray]:
    return [
        features.cell_features(now),
        features.trial_features(now),
        now.chosen[:, -1],
        features.anchors(now),
    ]


def _at_the_same_step(views: Sequence[View]) -> Iterator[list[int]]:
    groups = defaultdict(list)
    for at, view in enumerate(views):
        groups[len(view.clicks), len(view.choices)].append(at)
    size = max(CHUNK_CELLS // views[0].canvas.size, 1)
    for group in groups.values():
        yield from (group[start : start + size] for start in range(0, len(group), size))
