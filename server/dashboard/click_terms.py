"""The condition and rules that a group of trials ran under, as the dashboard heads it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple, TypeVar

from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.store.click_results import Ending, JoinedSummaries
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Rules
from attention_mnist.core.wording import counted

Row = TypeVar("Row", Ending, JoinedSummaries)


class Terms(NamedTuple):
    condition: str
    rules: Rules
    in_words: str
    differences: str  # the settings in which the groups differ


def terms_of(study: Study, tx: Transaction, groups: Sequence[list[Row]]) -> list[tuple[Terms, list[Row]]]:
    """Each group with its terms, and conditions in the order of their design."""
    settings = [asdict(Rules.from_json(first.rules)) for first, *_ in groups]
    found = []
    for group, own in zip(groups, settings, strict=True):
        rules, board = Rules.from_json(group[0].rules), study.stored_set(tx, group[0].set_id).board
        differing = [key for key in own if any(other[key] != own[key] for other in settings)]
        differences = ", ".join(f"{key} = {own[key]}" for key in differing)
        found.append((Terms(group[0].condition, rules, rules_in_words(rules, board), differences), group))
    declared = _conditions(tx)
    return sorted(found, key=lambda pair: declared.index(pair[0].condition))


def _conditions(tx: Transaction) -> list[str]:
    return [each.name for batch in list_batches(tx) for each in batch.terms.conditions]


def rules_in_words(rules: Rules, board: Board) -> str:
    return "; ".join(_phrases(rules, board)) + "."


def _phrases(rules: Rules, board: Board) -> Iterator[str]:
    side = rules.patch_cells
    size = f"radius {rules.radius_px} px" if board.is_picture else f"{side}×{side} cells"
    glimpses = counted(rules.episodes, f"{rules.aperture} glimpse")
    if rules.limit == "time":
        glimpses = f"up to {glimpses}" if rules.has_right_answer else f"{rules.aperture} glimpses"
        glimpses = f"{rules.viewing_s:g} s for {glimpses}"
    yield f"{glimpses} of {size}"
    if rules.first_glimpse == "fixed":
        yield "the first one fixed"
    if rules.glimpses == "vanish":
        yield "only the last one shown"
    if rules.background != "class_mean":
        yield f"a blur of σ {rules.blur_sigma_px:g} px" if rules.background == "blur" else "no background"
    if rules.ending == "when_sure":
        yield "ending when sure"
    responses = {"classes": f"{rules.scoring} scoring", "description": "a description", "none": "no response"}
    yield responses[rules.response]
