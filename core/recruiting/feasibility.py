"""Whether a study's images allow its rules and its design."""

from collections.abc import Mapping, Sequence

from attention_mnist.core.errors import suggestion
from attention_mnist.core.recruiting.design import Condition, Design
from attention_mnist.core.settings.factors import applies
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.task import Board, RuleError, Rules, check_rules


def require_feasible(settings: Settings, boards: Sequence[Board], stimuli: Mapping[str, int]) -> None:
    """`stimuli` counts those of each set. A RuleError gives the reason and the nearest possible design."""
    if not (design := Design.of(settings)):
        for board in [] if settings.exam else boards:
            _check(settings.task, board, "")
        return
    for factor in settings.factor:
        for name, level in factor.levels.items():
            for missing in (each for each in level.sets or () if each not in stimuli):
                raise RuleError(
                    f"the level {factor.name}={name} shows {missing!r}, but the study has no such set. "
                    f"Add it with `attention-mnist stimuli build`. {suggestion(missing, stimuli)}"
                )
    played = [
        (each.name, Rules.from_json(each.rules), board)
        for each in design.conditions
        for board in boards
        if each.shows(board.name)
    ]
    for name, rules, board in played:
        _check(rules, board, f"in the condition {name}, ")
    _require_effects(settings, played)
    if (most := most_trials(design, stimuli)) < settings.session.trials:
        nearest = f"Set session.trials to {most}" if most else 'Vary a factor "between" participants'
        raise RuleError(
            f"session.trials is {settings.session.trials}, but nobody sees an image twice, and the "
            f"conditions' sets are too small for that. {nearest}, or add images."
        )


def most_trials(design: Design, stimuli: Mapping[str, int]) -> int:
    """The longest session that anyone can be given, with so many stimuli in each set."""
    return min(_most_of_each(group, stimuli) * len(group) for group in design.groups.values())


def _most_of_each(group: Sequence[Condition], stimuli: Mapping[str, int]) -> int:
    """Any condition that shares a set with another may use up its images."""
    shown = [{name for name in stimuli if each.shows(name)} for each in group]
    return min(
        sum(stimuli[name] for name in sets) // max(sum(bool(sets & other) for other in shown), 1)
        for sets in shown
    )


def _check(rules: Rules, board: Board, where: str) -> None:
    try:
        check_rules(rules, board)
    except RuleError as error:
        raise RuleError(f"{where}{error}.") from error


def _require_effects(settings: Settings, played: list[tuple[str, Rules, Board]]) -> None:
    """A rule that is varied but never applies would make an experiment on nothing."""
    for factor in settings.factor:
        for rule in sorted({rule for level in factor.levels.values() for rule in level.rules}):
            if not any(applies(rule, rules, is_picture=board.is_picture) for _, rules, board in played):
                other = {"patch_cells": "radius_px", "radius_px": "patch_cells"}.get(rule)
                remedy = f"Set {other} instead" if other else "Set the rule of [task] that it belongs to"
                raise RuleError(
                    f"the factor {factor.name!r} sets {rule}, which has no effect with these images and "
                    f"rules. {remedy}."
                )
