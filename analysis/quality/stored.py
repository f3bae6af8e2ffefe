"""Keeps flags and trials' summaries in step with the sessions, looking only at those that have changed."""

from collections import defaultdict
from collections.abc import Callable

from attention_mnist.analysis.quality.exam_flags import exam_flags
from attention_mnist.analysis.quality.flags import (
    FLAGS_VERSION,
    SHARED_CLICKS,
    Conduct,
    explain_sharing,
    flags_of,
    path_digests,
)
from attention_mnist.analysis.quality.plays import read_plays, summaries_of
from attention_mnist.analysis.quality.signs import signs_of
from attention_mnist.core.store.batches import KINDS
from attention_mnist.core.store.flags import (
    Findings,
    flag_sharing,
    replace_findings,
    sessions_to_check,
    sharers,
    spells_away_s,
    stale_sessions,
)
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.study import Study

SESSIONS_PER_READ = 50


def flag_backlog(tx: Transaction, kind: str | None = None) -> int:
    """About how many trials `refresh_flags` would read."""
    return sum(1 + done for done in stale_sessions(tx, kind, FLAGS_VERSION).values())


def refresh_flags(
    study: Study, kind: str | None = None, progress: Callable[[int, int], object] = lambda *_: None
) -> None:
    """Brings the stored flags up to date. Safe beside a running server, and beside another call of itself."""
    for each in [kind] if kind else KINDS:
        # Twice, since clearing a withdrawn session leaves any that shared its clicks to be judged again.
        if _refresh_stale(study, each, progress):
            _refresh_stale(study, each, progress)


def _refresh_stale(study: Study, kind: str, progress: Callable[[int, int], object]) -> bool:
    with study.database.read() as tx:
        stale = list(stale_sessions(tx, kind, FLAGS_VERSION))
    for start in range(0, len(stale), SESSIONS_PER_READ):
        progress(start, len(stale))
        session_ids = stale[start : start + SESSIONS_PER_READ]
        with study.database.read() as tx:
            findings = _judge(study, tx, kind, session_ids)
        with study.database.write() as tx:  # brief, since on SQLite participants wait for it
            for session_id in replace_findings(tx, session_ids, findings, FLAGS_VERSION):
                for other_id in sharers(tx, session_id):
                    for pair in ((session_id, other_id), (other_id, session_id)):
                        flag_sharing(tx, *pair, SHARED_CLICKS, explain_sharing(*pair))
    return bool(stale)


def _judge(study: Study, tx: Transaction, kind: str, session_ids: list[int]) -> list[Findings]:
    """A session of a task without clicks has no plays, but its own signs and the rest of its conduct."""
    trials, summaries, spells = defaultdict(list), defaultdict(list), spells_away_s(tx, session_ids)
    of_exams = exam_flags(study, tx, session_ids)
    for plays in read_plays(study, tx, session_ids):
        for signs, summary in zip(
            signs_of(plays, simulated=kind == "simulated"), summaries_of(plays), strict=True
        ):
            trials[summary.session_id].append(signs)
            summaries[summary.session_id].append(summary)
    return [
        Findings(
            session_id,
            progress,
            flags_of(Conduct(trials[session_id], spells[session_id], bool(webdriver))) | of_exams[session_id],
            path_digests(kind, trials[session_id]),
            summaries[session_id],
        )
        for session_id, webdriver, progress in sessions_to_check(tx, session_ids)
    ]
