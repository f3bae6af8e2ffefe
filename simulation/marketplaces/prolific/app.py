"""Prolific over HTTP: the API under /api/v1/, and the address that completes a submission."""

import re
import threading
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, render_template, request
from pydantic import ValidationError

from attention_mnist.simulation.marketplaces.faults import Fault
from attention_mnist.simulation.marketplaces.marketplace import Reply
from attention_mnist.simulation.marketplaces.prolific.market import ProlificMarket
from attention_mnist.simulation.marketplaces.prolific.records import ApiError
from attention_mnist.simulation.marketplaces.prolific.researcher import Request, Researcher
from attention_mnist.simulation.marketplaces.site import logged_in_worker, worker_site
from attention_mnist.simulation.marketplaces.wire import answer

_ID = re.compile(r"(?<=/)[^/]+")
_MOVES_MONEY = (
    "POST submissions/{id}/transition/",
    "POST submissions/bulk-approve/",
    "POST bulk-bonus-payments/{id}/pay/",
)
# The specification has these errors without the `error` wrapper.
_BARE_ERRORS = (
    "GET studies/",
    "POST studies/",
    "GET projects/{id}/studies/",
    "GET studies/{id}/cost/",
    "GET studies/{id}/submissions/",
    "GET submissions/",
    "GET reward-recommendations/",
    "POST study-cost-calculator/",
    "POST submissions/bulk-approve/",
    "POST messages/",
)


def create_app(market: ProlificMarket) -> Flask:
    app = worker_site(market, "submission.html")
    researcher, wallet = Researcher(market), threading.Lock()

    @app.route("/api/v1/<path:path>", methods=["GET", "POST", "PATCH", "DELETE"])
    def api(path: str) -> Response:
        operation = f"{request.method} {_ID.sub('{id}', path, count=1) if _has_id(path) else path}"
        failures: dict[Fault, Reply] = {
            "throttled": _error(operation, 429, "Request was throttled."),
            "server_error": Reply(500, {"message": "Server error", "detail": "Something went wrong."}),
        }
        has_wallet = operation in _MOVES_MONEY and wallet.acquire(blocking=False)

        def act(body: Any) -> Reply:
            if operation in _MOVES_MONEY and not has_wallet:
                return failures["throttled"]
            given = Request(
                path.split("/")[1] if _has_id(path) else "", request.args.to_dict(), body, request.base_url
            )
            return _act(market, researcher, operation, given)

        try:
            return answer(market, operation, act, failures, "application/json")
        finally:
            if has_wallet:
                wallet.release()

    @app.get("/submissions/complete")
    def complete() -> str:
        market.submit(request.args.get("cc", "").strip(), logged_in_worker(market))
        return render_template("notice.html", heading="Submitted", text="Your submission awaits review.")

    return app


def _has_id(path: str) -> bool:
    return path.partition("/")[2] not in ("", "me/", "bulk-approve/", "bonus-payments/")


def _act(market: ProlificMarket, researcher: Researcher, operation: str, given: Request) -> Reply:
    if request.headers.get("Authorization") != f"Token {market.token}":
        return _error(operation, 401, "Invalid token.")
    if operation not in researcher.operations:
        return _error(operation, 404, f"The stand-in has no {operation}.")
    if given.body is not None and not request.is_json:
        return _error(operation, 415, "The body must be application/json.")
    try:
        return researcher.operations[operation](given)
    except ApiError as error:
        return _error(operation, error.status, error.detail)
    except ValidationError as error:
        by_field = {
            ".".join(map(str, each["loc"])) or "non_field_errors": [each["msg"]] for each in error.errors()
        }
        return _error(operation, 400, by_field)


def _error(operation: str, status: int, detail: str | dict[str, list[str]]) -> Reply:
    error = {
        "status": status,
        "error_code": 140_000 + status,
        "title": HTTPStatus(status).phrase,
        "detail": detail,
    }
    return Reply(status, error if operation in _BARE_ERRORS else {"error": error})
