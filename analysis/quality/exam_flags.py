"""Flags from a session's answers to an exam. They go by the names that the click task's flags have."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from attention_mnist.core.store.exam_answers import answers_of_sessions, questions_in
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

FEWEST_ANSWERS = 20
FASTEST_ANSWER_S = 1.0
ONE_SIDED_SHARE = 0.9
NEAR_CHANCE = 0.55
ATTENTIVE_ACCURACY = 0.7
_Z = 2.33  # an attentive person falls this many standard errors short in one session of a hundred


class Reply(NamedTuple):
    answer: bool
    truth: bool
    seconds: float | None


def exam_flags(study: Study, tx: Transaction, session_ids: Sequence[int]) -> dict[int, dict[str, str]]:
    """Explanations by session, then by flag. A session of another task has none."""
    replies = defaultdict(list)
    for row in answers_of_sessions(tx, session_ids):
        asked = questions_in(study.stored_set(tx, row.set_id), row.stimulus)[row.position - 1]
        replies[row.session_id].append(Reply(bool(row.answer), asked["truth"], row.duration_s))
    return {session_id: flags_of_replies(replies[session_id]) for session_id in session_ids}


def flags_of_replies(replies: Sequence[Reply]) -> dict[str, str]:
    if len(replies) < FEWEST_ANSWERS:
        return {}
    found = {"too_fast": _too_fast(replies), "ignores_evidence": _one_sided(replies) or _guessing(replies)}
    return {flag: explanation for flag, explanation in found.items() if explanation}


def _too_fast(replies: Sequence[Reply]) -> str | None:
    times = [each.seconds for each in replies if each.seconds is not None]
    if len(times) < FEWEST_ANSWERS or median(times) >= FASTEST_ANSWER_S:
        return None
    return f"Took about {median(times):.2f} s for an answer, which is too short to read the question."


def _one_sided(replies: Sequence[Reply]) -> str | None:
    for answer, word in ((True, "yes"), (False, "no")):
        given = sum(each.answer == answer for each in replies)
        true = sum(each.truth == answer for each in replies)
        if given >= ONE_SIDED_SHARE * len(replies) and true < ATTENTIVE_ACCURACY * len(replies):
            return f"Answered {word} to {given} of {len(replies)} questions, where it was true of {true}."
    return None


def _guessing(replies: Sequence[Reply]) -> str | None:
    count, right = len(replies), sum(each.answer == each.truth for each in replies)
    error = math.sqrt(ATTENTIVE_ACCURACY * (1 - ATTENTIVE_ACCURACY) / count)
    if right / count >= min(NEAR_CHANCE, ATTENTIVE_ACCURACY - _Z * error):
        return None
    return f"Was right on {right} of {count} questions. Guessing gives about {count / 2:.0f}."
