"""How a simulated participant answers an exam. It cannot see, so it is told the truths and errs by chance."""

import base64
import random
import time
from typing import Any

from attention_mnist.core.stimuli.picture import digest_of
from attention_mnist.core.store.exam_answers import questions_in
from attention_mnist.core.study import Study

ATTENTIVE_ACCURACY = 0.85  # invented: it says nothing of how well people do
_USUAL_ANSWER_S = 5.0


class ExamTaker:
    """For one scene, which it knows by the picture that the server sent."""

    def __init__(
        self, study: Study, trial: dict[str, Any], rng: random.Random, *, careless: bool, think_s: float
    ) -> None:
        digest = digest_of(base64.b64decode(trial["picture"].partition(",")[2]))
        self._scenes = [
            questions_in(each, item.name)
            for each in study.sets
            for item in each.items
            if item.picture.digest == digest
        ]
        self._rng, self._careless, self._think_s = rng, careless, think_s

    def answer(self, trial: dict[str, Any]) -> dict[str, Any]:
        """The body of its next request. It guesses where the study's files no longer hold the question."""
        position, text = trial["question"]["position"], trial["question"]["text"]
        asked = (each for scene in self._scenes for each in scene[position - 1 : position])
        truth = next((each["truth"] for each in asked if each["text"] == text), None)
        if self._careless or truth is None:
            answer = self._rng.random() < 0.5
        else:
            answer = truth == (self._rng.random() < ATTENTIVE_ACCURACY)
        return {"trial": trial["number"], "position": position, "answer": answer, "duration_s": self._think()}

    def _think(self) -> float:
        usual_s = self._think_s or _USUAL_ANSWER_S / (8 if self._careless else 1)
        seconds = usual_s * self._rng.lognormvariate(-0.125, 0.5)
        if self._think_s:
            time.sleep(seconds)
        return round(seconds, 3)
