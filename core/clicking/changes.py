"""Which sentences tell a participant how the click task's rules have changed."""

from dataclasses import asdict

from attention_mnist.core.settings.factors import applies
from attention_mnist.core.task import Rules

# People are told which way these went, since their numbers would mean nothing to them.
_COMPARED = {
    "patch_cells": "size",
    "radius_px": "size",
    "blur_sigma_px": "blur",
    "background_strength": "brightness",
}


def changed_rules(before: Rules, after: Rules, *, is_picture: bool) -> list[str]:
    """Keys of texts. A change that participants cannot notice has a key with no text."""
    keys = []
    for rule, value in asdict(after).items():
        was, applied = getattr(before, rule), applies(rule, before, is_picture=is_picture)
        if not applies(rule, after, is_picture=is_picture) or (applied and value == was):
            continue
        if rule in _COMPARED:
            keys += [f"change_{_COMPARED[rule]}_{'up' if value > was else 'down'}"] * applied
        elif rule == "confidence_levels":
            keys.append("change_rating" if value else "change_no_rating")
        else:
            keys.append(f"change_{rule}_{value}" if isinstance(value, str) else f"change_{rule}")
    # The bonus depends on how a final answer is scored, which only this instruction explains.
    return keys + ["instructions_sure"] * (_can_commit(after) and not _can_commit(before))


def _can_commit(rules: Rules) -> bool:
    return rules.ending == "when_sure" and rules.has_right_answer
