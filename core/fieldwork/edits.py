"""What a launch should say about edits of study.toml: which are ignored, and what they start afresh."""

import json
from collections.abc import Iterator
from typing import Any

from attention_mnist.core.recruiting.batches import Batch, Terms, list_batches
from attention_mnist.core.sessions.questions import Questions
from attention_mnist.core.store.batches import Kind
from attention_mnist.core.store.counts import coverage_counts
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted


def edit_notices(tx: Transaction, kind: Kind, present: Terms, continued: Batch | None) -> Iterator[str]:
    """`continued` is the batch that the launch goes on with."""
    for batch in list_batches(tx, kind):
        if batch.status == "open" and (ignored := ignored_edits(batch.terms, present)):
            yield (
                f"Batch {batch.id} is open, and ignores your edits of {', '.join(ignored)}: it keeps the "
                f"terms of its launch. To apply them, run `stop --batch {batch.id}` and launch again."
            )
    if continued and continued.status == "open":
        return
    counts = coverage_counts(tx, kind)
    if all(each.rules_key != present.rules_key for each in counts) and (
        earlier := sum(each.usable + each.wrong for each in counts)
    ):
        yield (
            f"The rules or the design have changed, so coverage starts afresh. What was collected before "
            f"({counted(earlier, 'response')}) stays in the data, but counts towards no target."
        )


def ignored_edits(kept: Terms, present: Terms) -> list[str]:
    """The settings that differ, by their names in study.toml."""
    was, now = _settings_of(kept), _settings_of(present)
    differing = [name for name in was if name in now and was[name] != now[name]]
    if kept.task != present.task:
        return ["[exam]", *differing]
    if kept.design or present.design:
        return ["the conditions' rules or texts"] * (
            _conditions_of(kept) != _conditions_of(present)
        ) + differing
    return differing


def _settings_of(terms: Terms) -> dict[str, Any]:
    settings: dict[str, Any] = {"session.trials": terms.trials_per_session}
    if terms.task != "clicks":
        settings |= {f"{terms.task}.{name}": value for name, value in json.loads(terms.rules).items()}
    elif not terms.design:
        settings |= {f"task.{name}": value for name, value in vars(Rules.from_json(terms.rules)).items()}
    if terms.base_pay_cents or terms.bonus_cents_per_point:  # a batch for course credit has no pay to keep
        paid = ("currency", "base_pay_cents", "bonus_cents_per_point")
        settings |= {f"pay.{name}": getattr(terms, name) for name in paid}
    if terms.questions:
        settings |= {f"[[{name}]]": value for name, value in Questions.model_validate_json(terms.questions)}
    return settings


def _conditions_of(terms: Terms) -> object:
    return terms.rules_key, {each.name: (each.text, each.check) for each in terms.conditions}
