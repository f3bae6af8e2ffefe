"""Fills a new study with simulated trials, straight into its database, for timing at scale.

python -m benchmarks.large_study FOLDER [TRIALS]
"""

import json
import secrets
import sys
import time
from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.store.stimuli import StimulusRow
from attention_mnist.core.store.tables import coverage
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules, episode_score

KIND = "simulated"
NEVER_RIGHT, TIMED_OUT = 0.06, 0.02  # shares of trials
SESSIONS_PER_CHUNK = 500


def make_large_study(
    folder: str | Path, trials: int = 105_000, *, seed: int = 0, settings: Settings | None = None
) -> Path:
    """Finished simulated sessions with at least this many trials. Clicks follow the ink; choices improve."""
    rng = np.random.default_rng(seed)
    with Study.open(Study.create(folder, settings=settings)) as study:
        sessions = -(-trials // study.terms.trials_per_session)
        batch = study.open_batch(KIND, sessions, status="closed")
        with study.database.write() as tx:
            for first in range(1, sessions + 1, SESSIONS_PER_CHUNK):
                _add_sessions(
                    tx, study, batch, np.arange(first, min(first + SESSIONS_PER_CHUNK, sessions + 1)), rng
                )
            _settle(tx, batch)
    return Path(folder)


def _add_sessions(
    tx: Transaction, study: Study, batch: Batch, ids: np.ndarray, rng: np.random.Generator
) -> None:
    per_session, rules = batch.terms.trials_per_session, Rules.from_json(batch.terms.rules)
    stimuli = tx.rows(StimulusRow, "SELECT id, set_id, set_name, name, label FROM stimuli ORDER BY id")
    shown = np.concatenate([rng.choice(len(stimuli), per_session, replace=False) for _ in ids])
    count = len(shown)
    duration_s = rng.lognormal(1.5, 0.5, (count, rules.episodes)).round(3)
    started_at_s = time.time() - 3600 - 30.0 * (batch.places - ids)
    clicked_at_s = started_at_s[:, None] + 60 + duration_s.reshape(len(ids), -1).cumsum(axis=1)
    clicked_at_s = clicked_at_s.reshape(duration_s.shape)
    clicks = np.where(rng.random(count) < TIMED_OUT, rng.integers(rules.episodes, size=count), rules.episodes)
    done = np.arange(rules.episodes) < clicks[:, None]
    labels = [stimuli[index].label for index in shown]
    classes, points = _choices(study, labels, rng)
    score = (points * done).sum(axis=1)
    complete = clicks == rules.episodes
    right_at_end = complete & (points[:, -1] > 0)
    trial_ids = (ids[0] - 1) * per_session + np.arange(1, count + 1)
    ended_at_s = clicked_at_s[per_session - 1 :: per_session, -1] + 30

    def secret() -> list[str]:
        return [secrets.token_hex(8) for _ in ids]

    _insert(tx, "participants", id=ids, pseudonym=[f"sim-{number:06d}" for number in ids])
    _insert(
        tx,
        "sessions",
        **{"id": ids, "participant_id": ids, "batch_id": batch.id, "kind": KIND},
        **{"token": secret(), "visit": secret(), "completion_code": secret()},
        **{"stage": "done", "outcome": "finished", "left_from": "trial", "check_attempts": 1},
        **{
            "trials_planned": per_session,
            "trials_done": per_session,
            "trials_finished": per_session,
            "answers": json.dumps({"vision": "Yes"}),
        },
        score=score.reshape(len(ids), -1).sum(axis=1),
        **{"started_at_s": started_at_s, "expires_at_s": ended_at_s + 600, "ended_at_s": ended_at_s},
    )
    _insert(
        tx,
        "trials",
        id=trial_ids,
        session_id=ids.repeat(per_session),
        number=np.tile(np.arange(1, per_session + 1), len(ids)),
        set_id=stimuli[0].set_id,
        stimulus_id=[stimuli[index].id for index in shown],
        stimulus=[stimuli[index].name for index in shown],
        label=labels,
        rules=rules.to_json(),
        software_version=version("attention-mnist"),
        status=np.where(complete, "complete", "timed_out"),
        episodes=clicks,
        right_at_end=right_at_end.astype(int),
        standing=np.where(right_at_end, "usable", "failed"),
        score=score,
        started_at_s=clicked_at_s[:, 0] - 1,
        deadline_at_s=clicked_at_s[:, 0] - 1 + rules.time_limit_s,
        ended_at_s=clicked_at_s[:, -1] + 1,
    )
    trial, episode = np.nonzero(done)
    key = {"trial_id": trial_ids[trial], "episode": episode + 1}
    row, col = _cells(study, stimuli, shown, rng)[:, done]
    _insert(
        tx,
        "clicks",
        **key,
        **{
            "row": row,
            "col": col,
            "pointer": "mouse",
            "trusted": 1,
            "pixel_ratio": 1.0,
            "shown_width_px": 270.0,
        },
        x_px=col * 10.0 + rng.integers(10, size=len(col)),
        y_px=row * 10.0 + rng.integers(10, size=len(row)),
        duration_s=np.where(episode == 0, np.array(None), duration_s[done]),
        time_to_click_s=(duration_s[done] * 0.4).round(3),
        wait_s=0.02,
        pointer_moves=rng.integers(5, 80, size=len(row)),
        clicked_at_s=clicked_at_s[done],
    )
    time_to_choose_s = (np.roll(duration_s, -1, axis=1)[done] * 0.55).round(3)
    _insert(
        tx,
        "choices",
        **key,
        classes=classes[done],
        time_to_choose_s=time_to_choose_s,
        wait_s=0.02,
        chosen_at_s=clicked_at_s[done] + time_to_choose_s,
    )


def _cells(
    study: Study, stimuli: list[StimulusRow], shown: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Rows and columns by trial × episode, drawn in proportion to the ink."""
    stimulus_set, rules = study.sets[0], study.settings.task
    cells = np.zeros((len(shown), rules.episodes), dtype=np.int64)
    for index in np.unique(shown):
        ink = stimulus_set.by_name[stimuli[index].name].image.ravel() + 8.0
        cells[shown == index] = rng.choice(len(ink), cells[shown == index].shape, p=ink / ink.sum())
    if rules.first_glimpse == "fixed":
        cells[:, 0] = rules.first_row * stimulus_set.board.cols + rules.first_col
    return np.stack(np.divmod(cells, stimulus_set.board.cols))


def _choices(study: Study, labels: list[str], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choices and their scores by trial × episode: one or two guesses until the trial settles."""
    names, rules = study.sets[0].board.classes, study.settings.task
    label = np.array([names.index(name) for name in labels])[:, None]
    settles = np.where(
        rng.random(label.shape) < NEVER_RIGHT, rules.episodes + 1, rng.geometric(0.27, label.shape)
    )
    settled = np.arange(1, rules.episodes + 1) >= settles
    guess, spare = rng.integers(len(names), size=(2, *settled.shape))
    first = np.where(settled, label, guess)
    second = np.where(settled | (rng.random(settled.shape) > 0.1), first, spare)
    pairs = [
        [[names[index] for index in sorted({a, b})] for b in range(len(names))] for a in range(len(names))
    ]
    text = np.array([["|".join(pair) for pair in row] for row in pairs], dtype=object)
    points = np.array(
        [[[episode_score(rules, pair, name) for name in names] for pair in row] for row in pairs]
    )
    return text[first, second], points[first, second, label]


def _insert(tx: Transaction, table: str, **columns: Any) -> None:
    values = [np.asarray(each).tolist() if np.ndim(each) else repeat(each) for each in columns.values()]
    tx.run_many(
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})",
        (dict(zip(columns, row, strict=True)) for row in zip(*values, strict=False)),
    )


def _settle(tx: Transaction, batch: Batch) -> None:
    """Brings the coverage counts, and PostgreSQL's next ids, in line with the rows."""
    for stimulus_id, usable, failed in tx.tuples(
        "SELECT stimulus_id, sum(right_at_end), sum(1 - right_at_end) FROM trials GROUP BY stimulus_id"
    ):
        key = {"kind": KIND, "rules_key": batch.terms.rules_key, "stimulus_id": stimulus_id}
        tx.insert(coverage, **key, usable=usable, failed=failed)
    for table in ("participants", "sessions", "trials") if tx.is_postgresql else ():
        tx.value(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")


if __name__ == "__main__":
    print(make_large_study(sys.argv[1], *map(int, sys.argv[2:3])))
