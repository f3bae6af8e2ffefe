"""Puts the dashboard together."""

from typing import Any

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from attention_mnist.core.errors import UserError
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.server.dashboard.actions import add_actions
from attention_mnist.server.dashboard.gate import PREFIX, add_gate
from attention_mnist.server.dashboard.jobs import Jobs
from attention_mnist.server.dashboard.picture_routes import add_picture_routes
from attention_mnist.server.dashboard.views import add_views, kind_asked_for


def dashboard(study: Study) -> Blueprint:
    blueprint, jobs = Blueprint("dashboard", __name__, url_prefix=PREFIX), Jobs(study)
    add_gate(blueprint, study)
    add_views(blueprint, study, jobs)
    add_actions(blueprint, study, jobs)
    add_picture_routes(blueprint, study)

    @blueprint.before_request
    def choose_kind() -> None:
        if request.endpoint != "dashboard.login":
            g.kind = kind_asked_for(study)

    @blueprint.url_defaults
    def keep_kind(_: str, values: dict[str, Any]) -> None:
        values.setdefault("kind", g.get("kind"))

    @blueprint.errorhandler(UserError)
    def refused(error: UserError) -> ResponseReturnValue:
        return render_template("dashboard/refused.html", message=str(error)), 400

    @blueprint.errorhandler(StoreUnavailable)
    def unavailable(_: Exception) -> ResponseReturnValue:
        # Without the cause, which can name the database's host to someone who is not signed in.
        message = "The study's database is busy or out of reach. Try again."
        return render_template("dashboard/refused.html", message=message), 503

    @blueprint.errorhandler(404)
    def not_found(_: Exception) -> ResponseReturnValue:
        return render_template("dashboard/refused.html", message="This study has no such page."), 404

    return blueprint
