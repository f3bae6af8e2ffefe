"""Gives a newcomer a group, and the condition of each of their trials."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.recruiting.design import Condition, Design
from attention_mnist.core.store.assignments import group_sizes, last_group
from attention_mnist.core.store.transaction import Transaction

_CHANCE = random.SystemRandom()


class Assignment(NamedTuple):
    between_levels: str = ""
    block_order: int = 0
    schedule: str | None = None  # JSON: the name of each trial's condition


def assign(tx: Transaction, batch: Batch, participant_id: int) -> Assignment:
    """The smallest group, and its least used order of blocks. The caller holds the lock on coverage.

    Sessions under way count, so people who come together are spread. Whoever leaves stops counting, so the
    next to come takes their place. Someone who takes part again stays in their group.
    """
    if not (design := batch.terms.design):
        return Assignment()
    by_group, by_order = Counter[str](), Counter[tuple[str, int]]()
    for name, order, sessions in group_sizes(tx, batch.kind, design.rules_key):
        by_group[name] += sessions
        by_order[name, order] += sessions
    group = last_group(tx, participant_id, design.rules_key)
    if group is None or group not in design.groups:
        group = min(design.groups, key=lambda name: (by_group[name], _CHANCE.random()))
    blocks = blocks_of(design, group)
    orders = block_orders(len(blocks))
    order = min(range(len(orders)), key=lambda number: (by_order[group, number], _CHANCE.random()))
    names = schedule([blocks[place] for place in orders[order]], batch.terms.trials_per_session, _CHANCE)
    return Assignment(group, order, json.dumps(names))


def blocks_of(design: Design, group: str) -> list[list[Condition]]:
    """A block has one level of each blocked factor, and every level of the mixed ones."""
    blocked = [factor.name for factor in design.factors if factor.order == "blocked"]
    blocks: dict[tuple[str, ...], list[Condition]] = {}
    for each in design.groups[group]:
        blocks.setdefault(tuple(each.levels[name] for name in blocked), []).append(each)
    return [blocks[levels] for levels in sorted(blocks)]


@lru_cache(maxsize=64)
def block_orders(blocks: int) -> list[list[int]]:
    """A Williams square: each block is equally often in each place, and equally often after each other."""
    first = [(step + 1) // 2 if step % 2 else -step // 2 for step in range(blocks)]
    orders = [[(block + shift) % blocks for block in first] for shift in range(blocks)]
    return orders + [order[::-1] for order in orders if blocks % 2 and blocks > 1]


def schedule(blocks: Sequence[Sequence[Condition]], trials: int, rng: random.Random) -> list[str]:
    each = trials // sum(map(len, blocks))
    shuffled = (rng.sample([one.name for one in block] * each, len(block) * each) for block in blocks)
    return [name for block in shuffled for name in block]


@lru_cache(maxsize=4096)
def read_schedule(as_json: str) -> tuple[str, ...]:
    return tuple(json.loads(as_json))
