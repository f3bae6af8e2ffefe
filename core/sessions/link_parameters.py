"""What a session keeps of its link: the parameters that the study names, as short text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from attention_mnist.core.sessions.masking import REDACTED, redactor

LONGEST_VALUE = 100
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def kept_parameters(names: Sequence[str], given: Mapping[str, str], own_ids: Iterable[str]) -> str | None:
    """As JSON. A panel may fill any parameter with an id, so the person's own are taken out."""
    values = {name: _CONTROL.sub(" ", value).strip() for name, value in given.items()}
    redact, kept = redactor(own_ids, by_shape=False), {}
    for name in filter(values.get, names):
        kept[name] = _ADDRESS.sub(REDACTED, redact(values[name])[: 4 * LONGEST_VALUE])[:LONGEST_VALUE]
    return json.dumps(kept) if kept else None
