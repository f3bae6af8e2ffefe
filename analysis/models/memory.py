"""What the built-in observers share: memory of glimpses that vanish, and when to commit to an answer."""

from dataclasses import replace

import numpy as np

from attention_mnist.core.task import View

SURE_ENOUGH = 0.95  # the probability of its likeliest class, at which an observer commits


class Memory:
    """Perfect recall of one trial at a time. Where glimpses stay it keeps nothing."""

    def __init__(self) -> None:
        self._latest: View | None = None

    def whole(self, view: View) -> View:
        """The view with all that its trial has shown so far."""
        if view.rules.glimpses == "stay":
            return view
        earlier = self._latest
        if earlier and earlier.clicks and view.clicks[: len(earlier.clicks)] == earlier.clicks:
            canvas = np.where(earlier.revealed, earlier.canvas, view.canvas)
            view = replace(view, canvas=canvas, revealed=view.revealed | earlier.revealed)
        self._latest = view
        return view


def continues(view: View, earlier: View) -> bool:
    """Whether what was worked out from the earlier view's glimpses holds for this one's too."""
    return (
        view.rules == earlier.rules
        and view.clicks[: len(earlier.clicks)] == earlier.clicks
        and np.array_equal(view.canvas[earlier.revealed], earlier.canvas[earlier.revealed])
    )
