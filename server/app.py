"""The app factory."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from attention_mnist.core.sessions.states import Recruiters
from attention_mnist.core.study import Study
from attention_mnist.frontend.serving import frontend_app
from attention_mnist.server.api import ParticipantApi
from attention_mnist.server.dashboard.blueprint import dashboard
from attention_mnist.server.health import health
from attention_mnist.server.pages import pages


def create_app(study: Study, recruiters: Recruiters, *, home: str | None = None) -> Flask:
    """`home` is where / leads. Only a local pilot has one: elsewhere it would give a batch's link away."""
    app = frontend_app()
    app.register_blueprint(pages(study, recruiters, home))
    app.register_blueprint(health(study))
    app.register_blueprint(dashboard(study))
    api, flask_app = ParticipantApi(study, recruiters), app.wsgi_app

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return (api if environ["PATH_INFO"].startswith("/api/") else flask_app)(environ, start_response)

    app.wsgi_app = dispatch  # type: ignore[method-assign]
    return app
