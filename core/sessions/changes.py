"""The word of instruction before a trial whose condition differs from the last one's."""

import json

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.documents import filled, shown_terms
from attention_mnist.core.sessions.task import State, task_named
from attention_mnist.core.sessions.texts import texts_for
from attention_mnist.core.study import Study


def change_between(study: Study, before: Batch, after: Batch) -> State | None:
    """Each is the batch under one condition. It says what differs, and never names a level."""
    if not before.condition or not after.condition or before.condition == after.condition:
        return None
    was, texts = texts_for(study, before), texts_for(study, after)
    reworded = [
        key
        for key in {**before.condition.text, **after.condition.text}
        if (key == "change_note" or _instructs(key)) and was.get(key) != texts.get(key)
    ]
    keys = [*reworded, *task_named(after.terms.task).changes(study, before, after)]
    values = shown_terms(study, after) | json.loads(after.terms.rules)
    values = {name: f"{value:g}" if isinstance(value, float) else value for name, value in values.items()}
    values["time_limit"] = filled(texts["seconds"], {"count": values["time_limit_s"]})
    lines = [filled(texts[key], values) for key in dict.fromkeys(keys) if texts.get(key)]
    return {"title": texts["change_title"], "lines": lines} if lines else None


def _instructs(key: str) -> bool:
    """Headings and the table of scores make no sense alone."""
    return key.startswith("instructions_") and "_title" not in key and "_score" not in key
