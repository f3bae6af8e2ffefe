"""Which sentences tell how to play under given rules, for the page and for talking models alike."""

from collections.abc import Iterable
from typing import TypedDict

from attention_mnist.core.task import Board, Rules


class Outline(TypedDict):
    """Keys of texts. A step's title is its first key with `_title` added."""

    steps: list[list[str]]
    notes: list[str]
    scoring: list[str]


def outline_of(rules: Rules) -> Outline:
    is_timed, several = rules.limit == "time", rules.most_clicks > 1
    may_stop = rules.ending == "when_sure" and several
    steps = [
        _keys(click=True, vanish=rules.glimpses == "vanish" and several, fixed=rules.first_glimpse == "fixed")
    ]
    if rules.has_right_answer:
        steps += [_keys(choose=True), _keys(repeat=True, timed=is_timed)]
        scoring = [
            f"instructions_score_{rules.scoring}",
            *_keys(sure=may_stop, score_timed=is_timed and several),
        ]
    else:
        needs_clicks = (is_timed or may_stop) and rules.least_clicks > 1
        steps += [_keys(explore=True, least_clicks=needs_clicks, enough=may_stop, timed=is_timed)]
        steps += [_keys(describe=True)] * (rules.response == "description")
        scoring = []
    notes = _keys(rate=rules.confidence_levels > 0, no_score=not rules.has_right_answer)
    return Outline(steps=steps, notes=notes, scoring=scoring)


def text_cases(rules: Rules, boards: Iterable[Board]) -> list[str]:
    is_unlit = rules.background == "class_mean" and rules.background_strength == 0
    cases = {
        "vanish": rules.glimpses == "vanish",
        "blur": rules.background == "blur",
        "no_background": rules.background == "none" or is_unlit,
        "description": rules.response == "description",
        "no_response": rules.response == "none",
        "one_glimpse": rules.most_clicks == 1,
        "timed": rules.limit == "time",
        "no_classes": not rules.has_right_answer,
        "when_sure": rules.ending == "when_sure",
        "named_classes": any(
            board.is_picture or any(len(name) > 1 for name in board.classes) for board in boards
        ),
    }
    return [case for case, applies in cases.items() if applies]


def _keys(**applies: bool) -> list[str]:
    return [f"instructions_{name}" for name, is_told in applies.items() if is_told]
