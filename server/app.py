"""The app factory."""

from collections.abc import Iterable
from contextlib import suppress
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from attention_mnist.core.sessions.states import Recruiters
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.frontend.serving import frontend_app
from attention_mnist.server.api import ParticipantApi
from attention_mnist.server.dashboard.blueprint import dashboard
from attention_mnist.server.health import health
from attention_mnist.server.offers import OFFER_PATHS, Offers
from attention_mnist.server.pages import pages


def create_app(study: Study, recruiters: Recruiters, *, home: str | None = None) -> Flask:
    """`home` is where / leads. Only a local pilot has one: elsewhere it would give a batch's link away."""
    app = frontend_app()
    app.register_blueprint(pages(study, recruiters, home))
    app.register_blueprint(health(study))
    app.register_blueprint(dashboard(study))
    api, flask_app = ParticipantApi(study, recruiters), app.wsgi_app

    offers = Offers(study, recruiters)

    def dispatch(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        reply = (api if path.startswith("/api/") else flask_app)(environ, start_response)
        if path in OFFER_PATHS:
            with suppress(StoreUnavailable):  # the step itself is stored, and a background job retries
                offers.follow_budget(someone_came=path == "/api/consent")
        return reply

    app.wsgi_app = dispatch  # type: ignore[method-assign]
    return app
