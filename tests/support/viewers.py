"""People who take the trials of a picture study through the API, under any rules."""

import numpy as np

from attention_mnist.core.task import Rules
from support.studies import Person

DESCRIPTION = "A <b>cat</b> & a dog on a sofa"


class Viewer(Person):
    """Makes up to `clicks` clicks on each picture, around a place that all viewers favour."""

    def __init__(self, study, batch, seed=0, clicks=4):
        super().__init__(study, batch)
        self.random, self.clicks = np.random.default_rng(seed), clicks

    def places(self, trial):
        shares = np.clip(self.random.normal((0.3, 0.6), 0.1, (self.clicks, 2)), 0, 0.99)
        return (shares * (trial["cols"], trial["rows"]) * trial["cell_px"]).tolist()

    def play_trial(self, *, right=True):
        rules, label, trial = Rules.from_json(self.trial["rules"]), self.label, self.state["trial"]
        places, number = self.places(trial)[: rules.most_clicks], {"trial": trial["number"]}
        for episode, (x_px, y_px) in enumerate(places, start=1):
            self.do("click", self.at(x_px=x_px, y_px=y_px, time_s=episode / 10))
            if rules.has_right_answer:
                choice = label if right else next(name for name in trial["classes"] if name != label)
                self.choose(choice, sure=rules.ending == "when_sure" and episode == len(places))
        if self.state.get("trial") and self.state["trial"]["step"] in ("click", "end"):
            self.do("stop-viewing", number | {"viewed_s": rules.viewing_s})
        if rules.response == "description":
            self.do("describe", number | {"description": DESCRIPTION})
        if rules.confidence_levels:
            self.do("rate", number | {"confidence": 2})
        return self.state
