"""The flags. Each check looks at one session, and explains itself or stays silent."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from attention_mnist.analysis.quality.signs import FEWEST_STEPS, Signs
from attention_mnist.core.wording import counted

FLAGS_VERSION = 4  # raise it with any change to a flag or a summary, and the stored ones are worked out again

FASTEST_EPISODE_S = 0.8
FASTEST_CLICK_S = 0.15  # where no choice follows it
FEWEST_EMPTY_CLICKS = 4
AIMLESS_SHARE = 0.6  # of the empty clicks that chance would give
ATTENTIVE_ACCURACY = 0.8
UNLIKELY_MISSES = 0.01
UNLIKELY_HITS = 0.003
LONG_SPELL_S = 60
SCRIPTED_SHARE = 0.8
SHARED_RUN_CLICKS = 8
FEWEST_LETTERS = 5  # different ones, in a description of at least three times as many

SHARED_CLICKS = "shared_clicks"


@dataclass(frozen=True)
class Conduct:
    """What is known of one session."""

    trials: Sequence[Signs]  # the complete ones
    spells_away_s: Sequence[float] = ()  # during trials
    webdriver: bool = False

    @property
    def answered(self) -> "Conduct":
        """With only the trials that asked for classes."""
        return Conduct([each for each in self.trials if each.has_answer])


def flags_of(conduct: Conduct) -> dict[str, str]:
    """Explanations by flag, for all but SHARED_CLICKS, which takes two sessions."""
    return {flag: explanation for flag, check in _CHECKS.items() if (explanation := check(conduct))}


def path_digests(kind: str, trials: Sequence[Signs]) -> set[int]:
    """A digest for each run of whole trials that is too long and varied for two people to share by chance."""
    digests, run = set(), list[int]()
    for trial in trials:
        run += trial.path
        if len(run) >= SHARED_RUN_CLICKS:
            if len(set(run)) >= FEWEST_STEPS:
                digest = hashlib.blake2b(f"{kind}{run}".encode(), digest_size=7).digest()
                digests.add(int.from_bytes(digest))
            run = []
    return digests


def explain_sharing(session_id: int, other_id: int) -> str:
    order = "earlier" if other_id < session_id else "later"
    return (
        f"A whole run of its clicks is the same, cell for cell, in session {other_id}, which began {order}."
    )


def _too_fast(conduct: Conduct) -> str | None:
    for has_answer, least_s, what in (
        (True, FASTEST_EPISODE_S, "a click and a choice"),
        (False, FASTEST_CLICK_S, "a click"),
    ):
        alike = Conduct([each for each in conduct.trials if each.has_answer == has_answer])
        fast = [each.seconds_per_episode for each in alike.trials if each.seconds_per_episode < least_s]
        if _is_habit(len(fast), alike):
            return (
                f"Took about {median(fast):.2f} s for {what} {_on(len(fast), alike)}. "
                f"People hardly ever average under {least_s} s."
            )
    return None


def _few_clicks(conduct: Conduct) -> str | None:
    if not _is_habit(count := sum(each.too_few_clicks for each in conduct.trials), conduct):
        return None
    return f"Made too few clicks for the trial to be usable {_on(count, conduct)}."


def _empty_descriptions(conduct: Conduct) -> str | None:
    """It never quotes them, since flags are exported without --free-text."""
    described = Conduct([each for each in conduct.trials if each.description])
    texts = [tuple(re.findall(r"\w+", str(each.description).casefold())) for each in described.trials]
    if _is_habit(count := sum(map(_is_filler, texts)), described):
        return f"Typed a few characters, one word or a run of keys {_on(count, described)}."
    if _is_habit(count := sum(times for times in Counter(texts).values() if times > 1), described):
        return f"Gave the same description as for another image {_on(count, described)}."
    return None


def _is_filler(words: Sequence[str]) -> bool:
    letters = "".join(words)
    few_letters = len(letters) >= 3 * FEWEST_LETTERS and len(set(letters)) < FEWEST_LETTERS
    # Only in ASCII, since other scripts may be written without spaces.
    unbroken = len(words) == 1 and len(letters) >= 20 and letters.isascii()
    return not words or few_letters or unbroken or 3 * len(set(words)) <= len(words)


def _patterned_clicks(conduct: Conduct) -> str | None:
    if _is_habit(count := sum(each.patterned for each in conduct.trials), conduct):
        return f"Kept clicking the same few places, or moved in fixed steps, {_on(count, conduct)}."
    paths = Counter(each.path for each in conduct.trials if len(each.path) >= FEWEST_STEPS)
    if _is_habit(count := sum(times for times in paths.values() if times > 1), conduct):
        return f"Repeated the clicks of another image, cell for cell, {_on(count, conduct)}."
    return None


def _aimless_clicks(conduct: Conduct) -> str | None:
    empty = sum(each.empty_clicks for each in conduct.trials)
    by_chance = sum(each.empty_by_chance for each in conduct.trials)
    if empty < max(FEWEST_EMPTY_CLICKS, AIMLESS_SHARE * by_chance):
        return None
    clicks = sum(len(each.path) for each in conduct.trials)
    return (
        f"{empty} of {clicks} clicks fell where there is least to see, such as the empty margin. "
        f"Clicking at random gives about {by_chance:.0f}."
    )


def _ignores_evidence(conduct: Conduct) -> str | None:
    if _is_habit(count := sum(each.erratic for each in conduct.trials), conduct):
        return f"Jumped to a different answer after most glimpses {_on(count, conduct)}."
    total, right = len(conduct.trials), sum(each.narrowed for each in conduct.trials)
    if 2 * right < total and _at_least(total - right, [1 - ATTENTIVE_ACCURACY] * total) < UNLIKELY_MISSES:
        return (
            f"Had narrowed the choice to the true class {_on(right, conduct)}, even after the last glimpse."
        )
    return None


def _every_class(conduct: Conduct) -> str | None:
    if not _is_habit(count := sum(each.every_class for each in conduct.trials), conduct):
        return None
    return f"Chose all or nearly all classes through to the last glimpse {_on(count, conduct)}."


def _right_too_soon(conduct: Conduct) -> str | None:
    right = sum(each.right_at_once for each in conduct.trials)
    chances = [each.chance_at_once for each in conduct.trials]
    if right < ATTENTIVE_ACCURACY * len(chances) or _at_least(right, chances) >= UNLIKELY_HITS:
        return None
    return (
        f"Named the true class at the first glimpse {_on(right, conduct)}. "
        f"What those glimpses showed, with luck, explains about {sum(chances):.0f}."
    )


def _away_from_tab(conduct: Conduct) -> str | None:
    if not (spells := [seconds for seconds in conduct.spells_away_s if seconds >= LONG_SPELL_S]):
        return None
    times = "once" if len(spells) == 1 else f"{len(spells)} times"
    return f"Left the tab in the middle of an image {times}, for {sum(spells):,.0f} s in all."


def _automation(conduct: Conduct) -> str | None:
    trials = conduct.trials
    clicks = counted(sum(each.clicks for each in trials), "click")
    travels = sum(each.mouse_travels for each in trials)
    found = ["The browser said that software controls it."] if conduct.webdriver else []
    if untrusted := sum(each.untrusted_clicks for each in trials):
        found.append(f"The browser said that a script made {untrusted} of {clicks}.")
    if pointerless := sum(each.pointerless_clicks for each in trials):
        found.append(f"{pointerless} of {clicks} named no input device, which the task's page always does.")
    if (jumps := sum(each.mouse_jumps for each in trials)) >= max(FEWEST_STEPS, SCRIPTED_SHARE * travels):
        found.append(f"The mouse reached {jumps} of {travels} new places without travelling there.")
    if early := sum(each.cut_short for each in trials):
        found.append(
            f"The viewing ended before its time {_on(early, conduct)}, which the page does not allow."
        )
    return " ".join(found)


def _is_habit(count: int, conduct: Conduct) -> bool:
    """More than a third of the trials, so that a long session is not flagged for one odd image."""
    return 3 * count > len(conduct.trials)


def _on(count: int, conduct: Conduct) -> str:
    return f"on {count} of {len(conduct.trials)} images" if len(conduct.trials) > 1 else "on its one image"


def _at_least(count: int, chances: Sequence[float]) -> float:
    """The probability of at least so many successes, from independent tries with these chances."""
    exactly = [1.0]
    for chance in chances:
        pairs = zip([*exactly, 0.0], [0.0, *exactly], strict=True)
        exactly = [same * (1 - chance) + one_fewer * chance for same, one_fewer in pairs]
    return sum(exactly[count:])


_CHECKS: dict[str, Callable[[Conduct], str | None]] = {
    "too_fast": _too_fast,
    "patterned_clicks": _patterned_clicks,
    "aimless_clicks": _aimless_clicks,
    "few_clicks": _few_clicks,
    "ignores_evidence": lambda conduct: _ignores_evidence(conduct.answered),
    "every_class": lambda conduct: _every_class(conduct.answered),
    "right_too_soon": lambda conduct: _right_too_soon(conduct.answered),
    "empty_descriptions": _empty_descriptions,
    "away_from_tab": _away_from_tab,
    "automation": _automation,
}
FLAGS = (*_CHECKS, SHARED_CLICKS)
