"""What the networks share: their device, their seeding and their files."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing


def best_device() -> torch.device:
    accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    return accelerator or torch.device("cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Makes training repeatable, and leaves the caller's own torch settings as they were.

    These networks are so small that a second thread gains little, and loses much on a busy machine.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def descend(
    optimiser: torch.optim.Optimizer, loss: torch.Tensor, peak_rate: float, step: int, steps: int
) -> None:
    """One step, at a rate that warms up and then falls to zero."""
    (group,) = optimiser.param_groups
    group["lr"] = peak_rate * min((step + 1) / min(50, steps / 10), 1 - step / steps)
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
    optimiser.step()


def save_tensors(content: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        torch.save(content, scratch)


def load_tensors(path: Path) -> dict[str, Any]:
    """Reads tensors and plain values only, so a file cannot run code."""
    try:
        content: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise UserError(
            f"{path} is damaged or holds more than weights. Delete it to train afresh."
        ) from error
    return content
