"""What the dashboard's forms do. Nothing here spends money or deletes data."""

import os

from flask import Blueprint, abort, g, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from attention_mnist.core import oversight
from attention_mnist.core.errors import UserError
from attention_mnist.core.sessions.masking import study_redactor
from attention_mnist.core.store.facts import log_action
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard.jobs import Jobs
from attention_mnist.server.dashboard.views import FORMATS, ID

MAX_REASON_CHARS = 500


def add_actions(blueprint: Blueprint, study: Study, jobs: Jobs) -> None:
    @blueprint.post("/entry/<any(pause, resume):action>")
    def change_entry(action: str) -> ResponseReturnValue:
        with study.database.write() as tx:
            oversight.set_entry_paused(tx, action == "pause")
        return redirect(url_for(".overview"), 303)

    @blueprint.post(f"/sessions/<{ID}:session_id>/<any(exclude, restore):action>")
    def change_session(session_id: int, action: str) -> ResponseReturnValue:
        change = oversight.exclude_session if action == "exclude" else oversight.restore_session
        reason = _reason(study)
        if not reason:
            raise UserError(f"Give a reason to {action} the session.")
        with study.database.write() as tx:
            change(tx, session_id, reason)
        return redirect(url_for(".session", session_id=session_id), 303)

    @blueprint.post(f"/stimuli/<{ID}:stimulus_id>/<any(retire, reinstate):action>")
    def change_stimulus(stimulus_id: int, action: str) -> ResponseReturnValue:
        reason = _reason(study)
        with study.database.write() as tx:
            oversight.retire_stimulus(tx, stimulus_id, reason, retired=action == "retire")
        return redirect(url_for(".stimulus", stimulus_id=stimulus_id), 303)

    @blueprint.post("/export")
    def download() -> ResponseReturnValue:
        format, free_text = request.form.get("format", "csv"), "free_text" in request.form
        if format not in FORMATS:
            abort(404)
        archive = jobs.export(g.kind, format, free_text=free_text)
        with study.database.write() as tx:
            log_action(tx, "export", f"{g.kind} sessions as {format}" + ", with free text" * free_text)
        size = archive.seek(0, os.SEEK_END)
        archive.seek(0)
        name = f"{study.folder.resolve().name}-{g.kind}-{format}.zip"
        response = send_file(archive, as_attachment=True, download_name=name)
        response.content_length = size
        response.headers["Cache-Control"] = "no-store"
        return response


def _reason(study: Study) -> str:
    """Without ids, which would otherwise stay in the log and outlive `forget`."""
    reason = request.form.get("reason", "").replace("\0", "").strip()
    if len(reason) > MAX_REASON_CHARS:
        raise UserError(f"A reason can have at most {MAX_REASON_CHARS} characters.")
    with study.database.read() as tx:
        return study_redactor(tx)(reason)
