"""MTurk over HTTP: AWS's JSON protocol, the preview page and the form post."""

import re
from typing import Any

from botocore import xform_name
from flask import Flask, Response, render_template, request

from attention_mnist.simulation.marketplaces.faults import Fault
from attention_mnist.simulation.marketplaces.marketplace import Declined, Reply
from attention_mnist.simulation.marketplaces.mturk.checks import check_request, service_model
from attention_mnist.simulation.marketplaces.mturk.market import MturkMarket
from attention_mnist.simulation.marketplaces.mturk.records import Hit, RequestError
from attention_mnist.simulation.marketplaces.mturk.requester import Requester
from attention_mnist.simulation.marketplaces.site import login_cookie, worker_site
from attention_mnist.simulation.marketplaces.wire import answer

_CONTENT_TYPE = "application/x-amz-json-1.1"
_SIGNED_BY = re.compile(r"AWS4-HMAC-SHA256 Credential=([^/]+)/\d{8}/us-east-1/mturk-requester/aws4_request,")
_FAILURES: dict[Fault, Reply] = {
    "throttled": Reply(400, {"__type": "ThrottlingException", "message": "Rate exceeded"}),
    "server_error": Reply(500, {"__type": "ServiceFault", "Message": "The service is unavailable."}),
}


def create_app(market: MturkMarket) -> Flask:
    app = worker_site(market, "hit.html")
    requester = Requester(market)

    @app.post("/")
    def api() -> Response:
        operation = request.headers.get("X-Amz-Target", "").removeprefix("MTurkRequesterServiceV20170117.")
        return answer(
            market, operation, lambda body: _act(market, requester, operation, body), _FAILURES, _CONTENT_TYPE
        )

    def hit_with(hit_id: str) -> Hit:
        if hit_id not in market.hits:
            raise Declined("There is no such HIT.")
        return market.hits[hit_id]

    @app.get("/preview/<hit_id>")
    def preview(hit_id: str) -> str:
        return render_template("hit.html", hit_id=hit_with(hit_id).id)

    @app.get("/question/<hit_id>")
    def question(hit_id: str) -> str:
        return hit_with(hit_id).question.html

    @app.post("/mturk/externalSubmit")
    def submit() -> str:
        if request.headers.get("Sec-Fetch-Mode", "navigate") != "navigate":
            raise Declined("Only a form that the browser posts and follows can submit a HIT.")
        market.submit(request.form.to_dict(), request.cookies.get(login_cookie(market)))
        return render_template(
            "notice.html", heading="Submitted", text="The HIT awaits the requester's review."
        )

    return app


def _act(market: MturkMarket, requester: Requester, operation: str, body: Any) -> Reply:
    signed_by = _SIGNED_BY.match(request.headers.get("Authorization", ""))
    if not signed_by or market.access_key not in (None, signed_by[1]):
        message = "The security token included in the request is invalid."
        return Reply(400, {"__type": "UnrecognizedClientException", "message": message})
    act = (
        getattr(requester, xform_name(operation), None)
        if operation in service_model()["operations"]
        else None
    )
    if act is None or request.mimetype != _CONTENT_TYPE:
        return Reply(
            400, {"__type": "UnknownOperationException", "message": f"The stand-in has no {operation}."}
        )
    try:
        check_request(operation, body)
        return Reply(200, act(body) or {})
    except RequestError as error:
        message = f"{error} ({int(market.clock() * 1000)})"
        code = f"AWS.MechanicalTurk.{error.code}"
        return Reply(400, {"__type": "RequestError", "Message": message, "TurkErrorCode": code})
