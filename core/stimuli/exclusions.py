"""Takes images out of a set, and puts them back."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from attention_mnist.core.errors import UserError
from attention_mnist.core.stimuli.stimulus_set import Role, StimulusSet


def excluded_names(stimulus_set: StimulusSet) -> set[str]:
    return {item.name for item in stimulus_set.with_role("excluded")}


def with_exclusions(stimulus_set: StimulusSet, names: Collection[str]) -> StimulusSet:
    """The set as it was built, less exactly these images. The best reserves fill the stimuli's places."""
    built_roles = stimulus_set.built_roles or tuple(item.role for item in stimulus_set.items)
    built = list(zip(stimulus_set.items, built_roles, strict=True))
    vacant = Counter(item.label for item, role in built if role == "stimulus" and item.name in names)
    items = []
    for item, built_role in built:
        role: Role = "excluded" if item.name in names else built_role
        if role == "reserve" and vacant[item.label]:
            vacant[item.label] -= 1
            role = "stimulus"
        items.append(replace(item, role=role))
    changed = replace(stimulus_set, items=tuple(items), built_roles=built_roles if names else ())
    _check_enough_left(stimulus_set, changed)
    return changed


def _check_enough_left(before: StimulusSet, after: StimulusSet) -> None:
    if emptied := {item.label for item in before.stimuli} - {item.label for item in after.stimuli}:
        part = f"class {min(emptied)!r} of " if after.board.classes else ""
        raise UserError(f"That would leave {part}{after.name} with no stimulus.")
    if before.with_role("practice") and not after.with_role("practice"):
        raise UserError(f"That would leave {after.name} with no practice image.")
