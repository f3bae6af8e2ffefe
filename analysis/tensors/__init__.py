"""Trials as tensors, for training with PyTorch."""

from attention_mnist.core.errors import require_torch

require_torch("TrialDataset")

from attention_mnist.analysis.tensors.trials import TrialDataset  # noqa: E402

__all__ = ["TrialDataset"]
