"""The participant's page."""

import re

from flask import Blueprint, Response, abort, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue

from attention_mnist.core.recruiting.batches import Batch, batch_with_link
from attention_mnist.core.sessions.states import Recruiters
from attention_mnist.core.sessions.task import task_named
from attention_mnist.core.sessions.texts import texts_for, trial_run_notice
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.frontend.serving import content_security_policy, participant_modules
from attention_mnist.server.background import refresh_study

# A pasted link brings along the full stop, bracket or slash that came after it.
_JOIN = re.compile(r"/join/([A-Za-z0-9]+)")


def pages(study: Study, recruiters: Recruiters, home: str | None) -> Blueprint:
    blueprint = Blueprint("pages", __name__)
    served: dict[str, Batch] = {}  # by link, so that a notice knows its batch while the database is down

    def page(template: str, **values: object) -> str:
        batch = served.get(_link_code())
        return render_template(
            template,
            title=study.settings.title,
            texts=texts_for(study, batch) if batch else study.settings.texts,
            trial_run=batch and trial_run_notice(study, batch),
            **values,
        )

    def notice(key: str, status: int) -> ResponseReturnValue:
        return page("notice.html", key=key), status

    @blueprint.get("/")
    def front_door() -> ResponseReturnValue:
        # A pilot takes the port that `serve` uses, so a public proxy may lead here too.
        if home and "X-Forwarded-For" not in request.headers:
            return redirect(home)
        return notice("refused_invalid_link", 200)

    @blueprint.get("/join/<path:_pasted>")
    def join(_pasted: str) -> Response:
        refresh_study(study)
        with study.database.read() as tx:
            batch = batch_with_link(tx, _link_code())
        if batch:
            served[batch.link_code] = batch
        if batch is None or batch.recruiter not in recruiters:
            abort(404)
        task = task_named(batch.terms.task)
        origins = recruiters[batch.recruiter].page_origins(batch)
        response = make_response(
            page(
                "participant.html",
                link=batch.link_code,
                parameters=study.settings.links.parameters,
                page=task.page,
                modules=participant_modules(task.page),
                names_nobody=batch.recruiter == "link" and not batch.trials_only,
                example=None if batch.trials_only or batch.terms.design else task.example(study, batch),
            )
        )
        response.headers["Content-Security-Policy"] = content_security_policy(
            frame_ancestors=origins.frame_ancestors, form_targets=origins.form_targets
        )
        return response

    @blueprint.app_errorhandler(404)
    def not_found(_: Exception) -> ResponseReturnValue:
        return notice("refused_invalid_link", 404)

    @blueprint.errorhandler(500)
    def fault(_: Exception) -> ResponseReturnValue:
        return notice("server_fault", 500)

    @blueprint.app_errorhandler(StoreUnavailable)
    def unavailable(_: Exception) -> ResponseReturnValue:
        response = make_response(notice("server_unavailable", 503))
        response.headers["Refresh"] = "5"
        return response

    return blueprint


def _link_code() -> str:
    found = _JOIN.match(request.path)
    return found[1].lower() if found else ""
