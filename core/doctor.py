"""Checks that a study is fit to be served."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from attention_mnist.core.backup import LEAST_FREE_MB
from attention_mnist.core.deployment import health
from attention_mnist.core.deployment.record import Deployment, deployment_of
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.sessions.proofreading import text_faults
from attention_mnist.core.store.facts import set_fact
from attention_mnist.core.store.integrity import require_whole, syncs_to_disk
from attention_mnist.core.store.location import DATABASE_FILE, SQLITE, look_at
from attention_mnist.core.store.people import session_count
from attention_mnist.core.store.tallies import tallies_agree
from attention_mnist.core.study import Study
from attention_mnist.core.wording import counted

Verdict = Literal["ok", "note", "fault"]
Check = Callable[[Study], tuple[Verdict, str]]


class Finding(NamedTuple):
    subject: str
    verdict: Verdict  # a note stops no pilot, but wants attention before launch
    message: str


def examine(folder: str | Path) -> list[Finding]:
    try:
        deployment, study = deployment_of(Path(folder)), Study.open(folder)
    except UserError as error:
        return [Finding("study", "fault", str(error))]
    checks: dict[str, Check] = {
        "settings": _settings,
        "stimuli": _stimuli,
        "database": _database,
        "disk": _disk,
        "public URL": _url,
    }
    if deployment:
        for check in (health.service, health.certificate, health.backups):
            checks[check.__name__] = partial(_deployed, check, deployment)
    with study:
        return [_run(subject, check, study) for subject, check in checks.items()]


def _run(subject: str, check: Check, study: Study) -> Finding:
    try:
        return Finding(subject, *check(study))
    except UserError as error:
        return Finding(subject, "fault", str(error))


def _deployed(
    check: Callable[[Deployment, float], str], deployment: Deployment, study: Study
) -> tuple[Verdict, str]:
    return "ok", check(deployment, study.clock())


def _settings(study: Study) -> tuple[Verdict, str]:
    if faults := text_faults(study):
        return "note", " ".join(faults)
    return "ok", "study.toml, consent.md and debrief.md are complete."


def _stimuli(study: Study) -> tuple[Verdict, str]:
    for each in study.sets:
        for picture in each.pictures:
            picture.content()  # which checks it; a damaged file would spoil the next exclusion or backup
    session = study.settings.session
    if study.terms.trials_per_session < session.trials:
        return "note", f"Sessions have {study.terms.trials_per_session} trials, as there are no more stimuli."
    if session.practice and not any(each.with_role("practice") for each in study.sets):
        return "note", "No set has a practice image, so sessions skip practice."
    return "ok", "; ".join(
        f"{each.name}: {len(each.stimuli)} "
        + (f"in {len(each.board.classes)} classes" if each.board.classes else "without classes")
        for each in study.sets
    )


def _database(study: Study) -> tuple[Verdict, str]:
    require_whole(study.database)
    study_id = study.id
    with study.database.write() as tx:
        set_fact(tx, "study_id", study_id)
    with study.database.read() as tx:
        if not syncs_to_disk(tx):
            return "fault", "PostgreSQL runs with fsync off, so a power cut can lose acknowledged data."
        if not tallies_agree(tx):
            return "fault", (
                "The database was copied or edited without its triggers, so places and the budget are "
                "miscounted. `move-database` to another database counts them afresh."
            )
        sessions = session_count(tx)
    if tx.is_postgresql and look_at(study.folder, SQLITE).in_use:
        return "note", (
            f"The study is on PostgreSQL, but its folder still has data in {DATABASE_FILE}, which no command "
            "reads. To see whether anyone there is owed money, move it into a new study and run `status`."
        )
    return (
        "ok",
        f"{'PostgreSQL' if tx.is_postgresql else 'SQLite'}, writable, with {counted(sessions, 'session')}.",
    )


def _disk(study: Study) -> tuple[Verdict, str]:
    free_mb = shutil.disk_usage(study.folder).free // 1_000_000
    if free_mb < LEAST_FREE_MB:
        return "fault", f"Only {free_mb} MB are free. Make room for at least {LEAST_FREE_MB} MB."
    return "ok", f"{free_mb / 1000:,.1f} GB free."


def _url(study: Study) -> tuple[Verdict, str]:
    if not (url := study.settings.server.public_url):
        return "note", "Before launch, set server.public_url."
    require_served_at(study, url)
    if not url.startswith("https://"):
        return "note", f"{url} serves this study, but participants need https."
    return "ok", f"{url} serves this study."
