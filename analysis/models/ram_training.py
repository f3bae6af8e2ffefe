"""Trains RAM: REINFORCE for where to look, and cross-entropy after every glimpse for what to choose."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from attention_mnist.analysis.models.distortions import filled_up
from attention_mnist.analysis.models.geometry import first_cell
from attention_mnist.analysis.models.networks import best_device, descend, load_tensors, save_tensors, seeded
from attention_mnist.analysis.models.ram import Ram
from attention_mnist.analysis.models.training import Training

VERSION = 1  # raise it with any change that makes cached weights stale
STEPS = 6000
BATCH = 128
PEAK_RATE = 5e-3
WEIGHT_DECAY = 0.05
POLICY_WEIGHT = 3.0
ENTROPY_BONUS = 0.007
DISCOUNT = 0.7
CHECKPOINT_EVERY = 200
POOL_CELLS = 140_000_000  # the images with their distorted copies take about this many bytes at most
TIMES_SHOWN = 5  # how often training meets each image of that pool, on average


def weights_file(training: Training) -> Path:
    rules = training.rules
    shape = () if rules.aperture == "square" else (rules.aperture,)  # older weights keep their names
    game = rules.episodes, rules.patch_cells, tuple(first_cell(training.board, rules)), *shape
    return training.cache_file("ram", ".pt", VERSION, training.steps or STEPS, game)


def trained_ram(training: Training) -> Ram:
    """The network from the cache. Training that is missing or was interrupted is done first."""
    path, steps = weights_file(training), training.steps or STEPS
    saved: dict[str, Any] = load_tensors(path) if path.exists() else {"step": 0}
    with seeded(training.seed):
        network = Ram(training.board, training.rules)
        if saved["step"]:
            network.load_state_dict(saved["network"])
        if saved["step"] < steps:
            _train(network.to(best_device()), training, saved, path, steps)
    network.cpu().fill_in_places()
    return network.eval()


def _train(network: Ram, training: Training, saved: dict[str, Any], path: Path, steps: int) -> None:
    device = network.locations.device
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    if saved["step"]:
        optimiser.load_state_dict(saved["optimiser"])
        torch.set_rng_state(saved["random"])
    with training.progress(f"Training RAM on {training.board.name}") as report:
        report(saved["step"], steps)
        retinas = _pool(network, training, steps).to(device)
        for step in range(saved["step"], steps):
            # Random numbers come from the CPU, so that a checkpoint resumes on any device.
            labels, members = (torch.randint(size, (BATCH,)).to(device) for size in retinas.shape[:2])
            bonus = ENTROPY_BONUS * (1 - step / steps)
            loss = _loss(network, retinas[labels, members], labels, training.rules.episodes, bonus)
            descend(optimiser, loss, PEAK_RATE, step, steps)
            if (done := step + 1) == steps:
                save_tensors({"step": done, "network": network.state_dict()}, path)
            elif done % CHECKPOINT_EVERY == 0:
                resume = {"optimiser": optimiser.state_dict(), "random": torch.get_rng_state()}
                save_tensors({"step": done, "network": network.state_dict(), **resume}, path)
            report(done, steps)


def _pool(network: Ram, training: Training, steps: int) -> Tensor:
    """Equally many images of each class, by class × image × cell."""
    source, rng = training.images, np.random.default_rng(training.seed)
    total = min(steps * BATCH // TIMES_SHOWN, POOL_CELLS // source.images[0].size)
    count = max(total // len(source.classes), 1)
    members = (source.images[source.labels == label] for label in range(len(source.classes)))
    return torch.stack([network.retinas(filled_up(images, count, rng)[:count]) for images in members])


def _loss(network: Ram, retinas: Tensor, labels: Tensor, episodes: int, entropy_bonus: float) -> Tensor:
    states, log_chances, entropies = _play(network, retinas, episodes)
    logits, truth = network.classify(states), labels.expand(episodes, -1)
    naming = cross_entropy(logits.flatten(0, 1), truth.flatten())
    if episodes == 1:
        return naming
    # The reward is the task's score, in expectation over a class drawn from the class head.
    score = logits.detach().softmax(2).gather(2, truth[..., None])[..., 0]
    later = torch.arange(episodes - 1, device=score.device)
    returns = (DISCOUNT ** (later - later[:, None]).abs()).triu() @ score.diff(dim=0)
    expected = network.baseline(states[:-1].detach())[..., 0]
    looking = (returns - expected.detach()) * torch.stack(log_chances) + entropy_bonus * torch.stack(
        entropies
    )
    loss: Tensor = naming + mse_loss(expected, returns) - POLICY_WEIGHT * looking.mean()
    return loss


def _play(network: Ram, retinas: Tensor, episodes: int) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    """The state after each glimpse, and the log probability and the entropy of each location drawn."""
    start = torch.tensor(network.start, device=retinas.device).expand(len(retinas), 2)
    states, log_chances, entropies = [network(retinas, start, None)], [], []
    for luck in torch.rand(episodes - 1, len(retinas), 1).to(retinas.device):
        log_policy = network.locate(states[-1]).log_softmax(1)
        policy = log_policy.exp()
        drawn = (policy.detach().cumsum(1)[:, :-1] < luck).sum(1)
        log_chances.append(log_policy.gather(1, drawn[:, None])[:, 0])
        entropies.append(-(policy * log_policy).sum(1))
        states.append(network(retinas, network.locations[drawn], states[-1]))
    return torch.stack(states), log_chances, entropies
