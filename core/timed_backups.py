"""The backups that a timer makes, and which of them are kept."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from attention_mnist.core.backup import LEAST_FREE_MB, backup, holding_backups, time_in_name
from attention_mnist.core.store.location import BACKUPS
from attention_mnist.core.study import Study

HOUR_S = 3600
_ENDING = "-timed"
# By the length of a period: of how many periods the last backup is kept. Periods without one do not count,
# so a machine that was off for a month loses nothing.
_KEPT = {HOUR_S: 6, 24 * HOUR_S: 7, 7 * 24 * HOUR_S: 4}
RETENTION = "the last backup of each of {} hours, {} days and {} weeks".format(*_KEPT.values())


def timed_backup(study: Study) -> Path:
    """Old ones go only once the new one has passed its check."""
    made = backup(study, ending=_ENDING)
    with holding_backups(study.folder):
        times = timed_backups(study.folder)
        kept = times_to_keep(times.values())
        for path, at_s in times.items():
            if at_s not in kept and path != made:  # the clock may have been set back
                shutil.rmtree(path)
        _leave_room(study.folder, made)
    return made


def _leave_room(folder: Path, made: Path) -> None:
    """For the next backup, and for `forget`, which rewrites a copy. A study of pictures may be gigabytes."""
    size = sum(file.stat().st_size for file in made.rglob("*"))
    for oldest in sorted(timed_backups(folder).keys() - {made})[:-1]:
        if shutil.disk_usage(made).free < 3 * size + LEAST_FREE_MB * 1_000_000:
            shutil.rmtree(oldest)


def timed_backups(folder: Path) -> dict[Path, float]:
    """With the time of each. One that a person has renamed is theirs."""
    return {path: at_s for path in (folder / BACKUPS).glob(f"*Z{_ENDING}") if (at_s := time_in_name(path))}


def times_to_keep(times_s: Iterable[float]) -> set[float]:
    in_order, kept = sorted(times_s), set[float]()
    for period_s, periods in _KEPT.items():
        last_of_each = {at_s // period_s: at_s for at_s in in_order}
        kept.update(list(last_of_each.values())[-periods:])
    return kept
