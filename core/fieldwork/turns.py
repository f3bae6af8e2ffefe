"""Lets commands on one machine take turns at paying and at changing offers."""

from contextlib import AbstractContextManager
from typing import Literal

from attention_mnist.core.files import taking_turn
from attention_mnist.core.study import Study


def turn(study: Study, name: Literal["payments", "offers"]) -> AbstractContextManager[None]:
    """Whoever needs both takes `payments` first."""
    return taking_turn(study.folder, name)
