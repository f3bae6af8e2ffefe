"""Click maps and accuracy so far, kept as sums over blocks of sessions so that no view reads the episodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import orjson

from attention_mnist.analysis.measures.counts import Counts, accuracy_counts, click_counts
from attention_mnist.analysis.quality.plays import SESSIONS_PER_READ, Plays, read_plays
from attention_mnist.core.sessions.masking import PRESENT
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Rules

BLOCK = SESSIONS_PER_READ  # at most 62, since each has a bit of a 64-bit integer


class _State(NamedTuple):
    """Changes whenever a block's usable trials do."""

    members: int = 0
    trials_done: int = 0


@dataclass(eq=False)
class Tally:
    """The usable trials of one set under one protocol."""

    board: Board
    rules: Rules
    trials: int
    accuracy: Counts  # exact choices and all choices, by episode
    clicks: Counts  # class × row × col


def tally_backlog(tx: Transaction, kind: str) -> int:
    """About how many trials `refresh_tallies` would read."""
    return sum(state.trials_done + 1 for state in _stale(tx, kind).values())


def refresh_tallies(study: Study, kind: str) -> None:
    with study.database.read() as tx:
        stale = _stale(tx, kind)
    for block in stale:
        with study.database.read() as tx:
            state = _present(tx, kind, block).get(block, _State())
            sessions = [block * BLOCK + bit for bit in range(BLOCK) if state.members >> bit & 1]
            content = _pack(read_plays(study, tx, sessions))
        with study.database.write() as tx:
            tx.lock("tallies")
            tx.run("DELETE FROM tallies WHERE kind = :kind AND block = :block", kind=kind, block=block)
            if _still_counts(state, _present(tx, kind, block).get(block, _State())):
                tx.insert("tallies", kind=kind, block=block, content=content, **state._asdict())


def read_tallies(study: Study, tx: Transaction, kind: str) -> list[Tally]:
    """A block that lags is shown. One that holds a session since excluded or withdrawn is not."""
    present, tallies = _present(tx, kind), dict[object, Tally]()
    for block, members, trials_done, content in tx.tuples(
        "SELECT block, members, trials_done, content FROM tallies WHERE kind = :kind ORDER BY block",
        kind=kind,
    ):
        if not _still_counts(_State(members, trials_done), present.get(block, _State())):
            continue
        header, _, body = bytes(content).partition(b"\n")
        numbers = np.frombuffer(body, dtype="<i4")
        for set_id, rules_json, trials, accuracy, cells in orjson.loads(header):
            board, rules = study.stored_set(tx, set_id).board, Rules.from_json(rules_json)
            shape = board.class_means.shape
            if (key := (board.name, board.classes, shape, rules)) not in tallies:
                tallies[key] = Tally(
                    board, rules, 0, np.zeros_like(accuracy), np.zeros(shape, dtype=np.int64)
                )
            tally, (where, counts) = tallies[key], numbers[: 2 * cells].reshape(2, cells)
            tally.trials += trials
            tally.accuracy += accuracy
            tally.clicks.reshape(-1)[where] += counts
            numbers = numbers[2 * cells :]
    return sorted(tallies.values(), key=lambda tally: tally.board.name)


def _pack(groups: list[Plays]) -> bytes:
    """A line of JSON with an entry for each group, then each group's clicked cells and their counts."""
    header, body = [], b""
    for plays in groups:
        usable, episodes = plays.hit[:, -1], plays.rules.episodes
        if not usable.any():
            continue
        classes, rows, cols = plays.board.class_means.shape
        row, col, exact = plays.row[usable, plays.free], plays.col[usable, plays.free], plays.exact[usable]
        label = plays.label[usable].repeat(row.shape[1])
        clicks = click_counts(label, row.ravel(), col.ravel(), classes=classes, rows=rows, cols=cols).ravel()
        episode = np.tile(np.arange(1, episodes + 1), len(exact))
        accuracy, where = accuracy_counts(episode, exact.ravel(), episodes=episodes), np.flatnonzero(clicks)
        header.append((plays.set_id, plays.rules.to_json(), len(exact), accuracy.tolist(), len(where)))
        body += np.stack([where, clicks[where]]).astype("<i4").tobytes()
    return orjson.dumps(header) + b"\n" + body


def _still_counts(counted: _State, present: _State) -> bool:
    return counted.members != 0 and counted.members & ~present.members == 0


def _stale(tx: Transaction, kind: str) -> dict[int, _State]:
    present = _present(tx, kind)
    rows = tx.tuples("SELECT block, members, trials_done FROM tallies WHERE kind = :kind", kind=kind)
    stored = {block: _State(*state) for block, *state in rows}
    blocks = sorted(present.keys() | stored.keys())
    return {
        block: present.get(block, _State()) for block in blocks if present.get(block) != stored.get(block)
    }


def _present(tx: Transaction, kind: str, only: int | None = None) -> dict[int, _State]:
    rows = tx.tuples(
        f"SELECT id / {BLOCK}, sum(CAST(1 AS BIGINT) << (id % {BLOCK})), sum(trials_done) FROM sessions s"
        " WHERE id BETWEEN :first AND :last AND kind = :kind AND trials_done > 0 AND excluded_reason IS NULL"
        f" AND provisional = 0 AND {PRESENT} GROUP BY 1",
        kind=kind,
        first=(only or 0) * BLOCK,
        last=2**31 - 1 if only is None else (only + 1) * BLOCK - 1,
    )
    return {block: _State(int(members), int(trials_done)) for block, members, trials_done in rows}
