"""A participant who takes a whole session through the API, under any rules."""

from attention_mnist.core.task import Rules
from support.studies import Person


def view_trial(person, *, clicks=3, words="A dog lies on a striped rug.", right=True, confidence=2):
    """Clicks along a diagonal, one a second, and ends the looking after `clicks` if the rules allow."""
    stored = person.trial
    rules, number = Rules.from_json(stored["rules"]), stored["number"]
    made = 0
    while (trial := person.state.get("trial")) and trial["number"] == number:
        may_stop = made >= clicks and (rules.ending == "when_sure" or rules.limit == "time")
        if trial["step"] == "click" and not may_stop:
            made += 1
            person.click(2 * made + number, 3 * made, time_s=made, duration_s=1, pointer="touch")
        elif trial["step"] == "click":
            viewed_s = rules.viewing_s if rules.ending == "all_episodes" else made + 0.5
            person.do("stop-viewing", {"trial": number, "viewed_s": viewed_s})
        elif trial["step"] == "choose":
            wrong = next(name for name in trial["classes"] if name != stored["label"])
            person.choose(stored["label"] if right else wrong, sure=may_stop and rules.ending == "when_sure")
        elif trial["step"] == "describe":
            person.do("describe", {"trial": number, "description": words})
        else:
            person.do("rate", {"trial": number, "confidence": confidence})


def view_session(study, batch, **habits):
    """`habits` are those of `view_trial`."""
    person = Person(study, batch)
    person.play_trial = lambda right: view_trial(person, **habits)
    person.finish()
    return person
