"""The rules of the task as pure functions, shared by people and models."""

from attention_mnist.core.task.board import (
    Board,
    Cell,
    Image,
    Mask,
    aperture,
    compose,
    patch_masks,
    patch_reach,
    patch_slices,
    revealed_mask,
)
from attention_mnist.core.task.observer import Observer, View, play, view_of
from attention_mnist.core.task.outcomes import exclusion, judge, outcome_of, trial_score
from attention_mnist.core.task.rules import RuleError, Rules, episode_score
from attention_mnist.core.task.steps import Choice, OutOfOrder, Progress, add_choice, add_click, is_overdue

__all__ = [
    "Board",
    "Cell",
    "Choice",
    "Image",
    "Mask",
    "Observer",
    "OutOfOrder",
    "Progress",
    "RuleError",
    "Rules",
    "View",
    "add_choice",
    "add_click",
    "aperture",
    "compose",
    "episode_score",
    "exclusion",
    "is_overdue",
    "judge",
    "outcome_of",
    "patch_masks",
    "patch_reach",
    "patch_slices",
    "play",
    "revealed_mask",
    "trial_score",
    "view_of",
]
