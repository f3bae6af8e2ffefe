"""Serves a stand-in on loopback, and lets faults act on its requester API."""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from flask import Flask, Response, request
from werkzeug.serving import WSGIRequestHandler, make_server

from attention_mnist.simulation.marketplaces.faults import AFTER_THE_EFFECT, Fault
from attention_mnist.simulation.marketplaces.marketplace import Call, Marketplace, Reply


class QuietHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


@contextmanager
def serving(market: Marketplace, app: Flask) -> Iterator[None]:
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=QuietHandler)
    market.url = f"http://127.0.0.1:{server.port}"
    thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()


def answer(
    market: Marketplace,
    operation: str,
    act: Callable[[Any], Reply],
    failures: Mapping[Fault, Reply],
    content_type: str,
) -> Response:
    """Answers the present request with `act(body)`, unless a fault comes between."""
    body = request.get_json(force=True, silent=True)
    with market.turn():
        fault = market.faults.draw(operation)
    try:
        market.on_call(operation, "before")
        with market.turn():
            acts = fault is None or fault in AFTER_THE_EFFECT
            reply = failures.get(fault, Reply(0)) if fault and not acts else act(body)
            market.calls.append(Call(operation, request.args.to_dict(), body, reply, fault))
        if acts:
            market.on_call(operation, "after")
    except ConnectionError:
        fault = "lost_reply"
    if fault in ("lost_request", "lost_reply"):
        with suppress(OSError):
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return Response()
    if fault == "server_error_after":
        reply = failures["server_error"]
    return Response("" if reply.body is None else json.dumps(reply.body), reply.status, mimetype=content_type)
