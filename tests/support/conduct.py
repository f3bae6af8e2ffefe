"""Simulated participants with known habits, who take part through the API on a study with a Clock."""

import numpy as np

from support.studies import Person


class Attentive:
    """Looks at the ink, takes its time, and settles on the true class after a few glimpses. Not a person."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.steps = []

    def begin(self, item, classes):
        self.item, self.classes = item, classes
        self.guess = self.rng.choice([name for name in classes if name != item.label])
        self.settles = min(self.rng.geometric(0.27), 8)

    def cell(self, episode):
        ink = self.item.image.astype(float)
        return divmod(int(self.rng.choice(ink.size, p=ink.ravel() / ink.sum())), ink.shape[1])

    def choice(self, episode):
        return [self.item.label if episode >= self.settles else self.guess]

    def seconds(self):
        return self.rng.lognormal(1.5, 0.5)

    def device(self):
        return {"pointer": "mouse", "pointer_moves": int(self.rng.integers(10, 80)), "trusted": True}


class RandomClicks(Attentive):
    def cell(self, episode):
        return tuple(int(self.rng.integers(size)) for size in self.item.image.shape)


class RandomChoices(Attentive):
    def choice(self, episode):
        return [self.rng.choice(self.classes)]


class RandomClicker(RandomClicks, RandomChoices):
    pass


class Speeder(Attentive):
    def seconds(self):
        return self.rng.uniform(0.2, 0.9)


class Oracle(Attentive):
    def choice(self, episode):
        return [self.item.label]


class Wrong(Attentive):
    def choice(self, episode):
        return [self.guess]


class Replayer(Attentive):
    """Clicks where another did, in the same order, and otherwise does as well as anyone."""

    def __init__(self, seed, original):
        super().__init__(seed)
        self._cells = iter(original.steps)

    def cell(self, episode):
        return next(self._cells)


def play_trial(person, habits):
    study, trial = person.study, person.state["trial"]
    stimulus_set = next(each for each in study.sets if each.name == trial["set"])
    habits.begin(stimulus_set.by_name[person.trial["stimulus"]], trial["classes"])
    for episode in range(1, trial["episodes"] + 1):
        seconds, cell = habits.seconds(), habits.cell(episode)
        study.clock.now_s += seconds
        habits.steps.append(cell)
        person.click(*cell, duration_s=seconds, time_to_click_s=0.4 * seconds, **habits.device())
        person.choose(*map(str, habits.choice(episode)), time_to_choose_s=0.6 * seconds)


def take_part(study, batch, habits, *, client=None, trials=None, feedback=None, query=None):
    """A whole session or, given `trials`, one that is still under way after so many."""
    person = Person(study, batch, query, client=client).join()
    while person.state["stage"] != "done" and person.state["trials_done"] != trials:
        match person.state["stage"]:
            case "practice" | "trial":
                play_trial(person, habits)
            case "check":
                person.answer_check()
            case "questionnaire":
                person.do("questionnaire", {"answers": {}, "feedback": feedback})
            case _:
                person.advance()
    person.id = person.row()["id"]
    return person
