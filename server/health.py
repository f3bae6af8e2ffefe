"""The health check."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from attention_mnist.core.store.database import RETIRED, StoreDisplaced, StoreUnavailable
from attention_mnist.core.store.facts import answer_to_challenge
from attention_mnist.core.store.retirement import successor_of
from attention_mnist.core.study import Study
from attention_mnist.server.background import refresh_study

_UNWRITABLE = "The database cannot be written. The server's log says why."


def health(study: Study) -> Blueprint:
    blueprint = Blueprint("health", __name__)

    @blueprint.get("/health")
    def check() -> ResponseReturnValue:
        try:
            with study.database.read() as tx:
                if successor_of(tx):
                    return _unavailable(RETIRED)
                challenge = request.args.get("challenge")
                proof = {"answer": answer_to_challenge(tx, challenge)} if challenge else {}
        except StoreUnavailable as error:  # other messages may name paths and hosts
            return _unavailable(str(error) if isinstance(error, StoreDisplaced) else _UNWRITABLE)
        if study.database.last_write_failed:  # the heartbeat writes every few seconds
            return _unavailable(_UNWRITABLE)
        refresh_study(study)  # `launch` asks here, so what it has checked on disk is what is served
        return {"status": "ok", "study": study.id, **proof}

    return blueprint


def _unavailable(problem: str) -> ResponseReturnValue:
    return {"status": "unavailable", "problem": problem}, 503
