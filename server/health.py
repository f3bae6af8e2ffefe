"""The health check."""

from contextlib import suppress

from flask import Blueprint
from flask.typing import ResponseReturnValue

from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.study import Study
from attention_mnist.server.caretaker import refresh_study


def health(study: Study) -> Blueprint:
    blueprint = Blueprint("health", __name__)

    @blueprint.get("/health")
    def check() -> ResponseReturnValue:
        refresh_study(study)  # `launch` asks here, so what it has checked on disk is what is served
        with suppress(StoreUnavailable):
            if not study.database.last_write_failed:  # the heartbeat writes every few seconds
                return {"status": "ok", "study": study.id}
        return {"status": "unavailable"}, 503

    return blueprint
