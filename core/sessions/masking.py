"""How ids are kept out of what people type."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from attention_mnist.core.store.listings import ids_and_codes
from attention_mnist.core.store.roster import find_listed
from attention_mnist.core.store.transaction import Transaction

REDACTED = "[id removed]"
SHORTEST_ID = 4  # anything shorter would match ordinary words and numbers
SHORTEST_WITHIN_A_WORD = 6
SHORTEST_AS_A_NUMBER = 5  # a year or an age is no id
# Ids that this database never held, or holds no more: Prolific's, MTurk's, Connect's and our own tickets.
_SHAPED_LIKE_AN_ID = re.compile(
    r"(?<![a-z0-9])(?=[a-z]*[0-9])"
    r"([0-9a-f]{24}|[0-9a-f]{32}|a[a-z0-9]{11,20}|3[a-z0-9]{29}|[0-9]{1,7}-[0-9a-f]{16})(?![a-z0-9])",
    re.IGNORECASE,
)


def redactor(ids: Iterable[str], *, by_shape: bool = True) -> Callable[[str], str]:
    """Removes these ids from a text, in either letter case, and by default whatever is shaped like one."""
    by_start = defaultdict(list)
    for each in ids:
        if len(each) >= SHORTEST_ID:
            by_start[each.lower()[:SHORTEST_ID]].append(each)

    def redact(text: str) -> str:
        lowered = text.lower()
        starts = {lowered[at : at + SHORTEST_ID] for at in range(len(lowered))} & by_start.keys()
        found = [each for start in starts for each in by_start[start] if each.lower() in lowered]
        if found:
            longest_first = sorted(found, key=len, reverse=True)
            text = re.sub("|".join(map(_pattern, longest_first)), REDACTED, text, flags=re.IGNORECASE)
        return _SHAPED_LIKE_AN_ID.sub(REDACTED, text) if by_shape else text

    return redact


def study_redactor(tx: Transaction, others: Iterable[str] = ()) -> Callable[[str], str]:
    """Removes every recruiter's id, completion code and listed name, which people put in what they type."""
    names = {spelling for each in find_listed(tx) for spelling in each.spellings}
    return redactor([*ids_and_codes(tx), *names, *others])


def without_own_id(answers: dict[str, Any], worker_id: str | None) -> dict[str, Any]:
    """Numbers are shown and exported unmasked, but a SONA id is a number too."""
    if not worker_id or not worker_id.isdecimal() or len(worker_id) < SHORTEST_AS_A_NUMBER:
        return answers
    return {key: REDACTED if each == float(worker_id) else each for key, each in answers.items()}


def _pattern(secret: str) -> str:
    literal = re.escape(secret)
    is_unmistakable = len(secret) >= SHORTEST_WITHIN_A_WORD and " " not in secret  # "Ed Son" is in "red song"
    return literal if is_unmistakable else f"(?<![a-z0-9]){literal}(?![a-z0-9])"
