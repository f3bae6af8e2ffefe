"""The participant's page."""

from flask import Blueprint, Response, abort, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue

from attention_mnist.core.recruiting.batches import batch_with_link
from attention_mnist.core.sessions.states import Recruiters
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.frontend.serving import content_security_policy
from attention_mnist.server.caretaker import refresh_study


def pages(study: Study, recruiters: Recruiters, home: str | None) -> Blueprint:
    blueprint = Blueprint("pages", __name__)

    def notice(message: str, status: int) -> ResponseReturnValue:
        return render_template("notice.html", title=study.settings.title, message=message), status

    @blueprint.get("/")
    def front_door() -> ResponseReturnValue:
        # A pilot takes the port that `serve` uses, so a public proxy may lead here too.
        if home and "X-Forwarded-For" not in request.headers:
            return redirect(home)
        return notice(study.settings.texts["refused_invalid_link"], 200)

    @blueprint.get("/join/<link>")
    def join(link: str) -> Response:
        refresh_study(study)
        with study.database.read() as tx:
            batch = batch_with_link(tx, link) if link.isalnum() else None
        if batch is None or batch.recruiter not in recruiters:
            abort(404)
        settings, origins = study.settings, recruiters[batch.recruiter].page_origins(batch)
        page = make_response(
            render_template("participant.html", title=settings.title, texts=settings.texts, link=link)
        )
        page.headers["Content-Security-Policy"] = content_security_policy(
            frame_ancestors=origins.frame_ancestors, form_targets=origins.form_targets
        )
        return page

    @blueprint.app_errorhandler(404)
    def not_found(_: Exception) -> ResponseReturnValue:
        return notice(study.settings.texts["refused_invalid_link"], 404)

    @blueprint.app_errorhandler(StoreUnavailable)
    def unavailable(_: Exception) -> ResponseReturnValue:
        page = make_response(notice(study.settings.texts["server_unavailable"], 503))
        page.headers["Refresh"] = "5"
        return page

    return blueprint
