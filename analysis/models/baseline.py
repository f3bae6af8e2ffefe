"""The paper's kind of baseline. It knows the class means and needs no training."""

import numpy as np
from scipy.special import softmax

from attention_mnist.analysis.measures.maps import Floats, normalise, smooth
from attention_mnist.analysis.models.memory import SURE_ENOUGH, Memory
from attention_mnist.core.task import View

SHARPNESS = 20.0  # turns a difference in cosine into log odds
UNIFORM_SHARE = 0.1


class Baseline:
    """A predictor of people, and also an observer that takes its own likeliest class and click."""

    def __init__(self) -> None:
        self._memory = Memory()

    def class_probabilities(self, view: View) -> Floats:
        """From the cosine between the revealed cells and each class's mean there."""
        # One grey level more makes blank cells agree with blank means, where the cosine would be undefined.
        seen, means = view.canvas[view.revealed] + 1.0, view.board.class_means[:, view.revealed] + 1.0
        cosine = means @ seen / np.maximum(np.linalg.norm(means, axis=1) * np.linalg.norm(seen), 1)
        return np.asarray(softmax(SHARPNESS * cosine))

    def click_probabilities(self, view: View) -> Floats:
        """High where the candidate classes' means differ and nothing has been seen."""
        belief, means = self.class_probabilities(view), view.board.class_means
        candidates = normalise(np.sqrt(belief)[None])[0]
        spread = np.tensordot(candidates, (means - np.tensordot(candidates, means, 1)) ** 2, 1)
        promise = smooth(spread * ~view.revealed) + 1e-9
        return (1 - UNIFORM_SHARE) * normalise(promise) + UNIFORM_SHARE / promise.size

    def click(self, view: View) -> tuple[int, int]:
        return divmod(int(self.click_probabilities(self._memory.whole(view)).argmax()), view.board.cols)

    def choose(self, view: View) -> list[str]:
        return [view.board.classes[self.class_probabilities(self._memory.whole(view)).argmax()]]

    def is_sure(self, view: View) -> bool:
        return bool(self.class_probabilities(self._memory.whole(view)).max() >= SURE_ENOUGH)
