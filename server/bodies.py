"""Keeps slow senders from taking every thread.

Granian reads a body on the request's own thread and never gives up, so each phone that loses its signal in
mid-request would cost a thread for good.
"""

import io
import threading
from collections.abc import Iterable
from queue import Empty, SimpleQueue
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

MAX_BODY_BYTES = 256 * 1024
_PROMPT_S = 0.05
_LONGEST_WAIT_S = 20
_MOST_SLOW_SENDERS = 32  # half the threads
_TOO_SLOW = b'{"error":"unavailable","message":"The request arrived too slowly. Try again."}'


def with_whole_bodies(app: WSGIApplication) -> WSGIApplication:
    """The app is called once the body has arrived, or enough of it to tell that it is too large."""
    seats = threading.Semaphore(_MOST_SLOW_SENDERS)

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] != "GET":
            declared = int(environ.get("CONTENT_LENGTH") or 0)  # a chunked body declares nothing
            body = _read(environ["wsgi.input"], declared, seats) if declared <= MAX_BODY_BYTES else b""
            if body is None:
                headers = [("Content-Type", "application/json"), ("Connection", "close")]
                start_response("503 Service Unavailable", headers)
                return [_TOO_SLOW]
            environ["wsgi.input"] = io.BytesIO(body)
        return app(environ, start_response)

    return serve


def _read(stream: Any, declared: int, seats: threading.Semaphore) -> bytes | None:
    arrived: SimpleQueue[bytes] = SimpleQueue()
    # The read behind granian's own gevent runtime, and its only one that can be given up.
    cancel = stream._read_cb(declared or MAX_BODY_BYTES + 1, arrived.put)
    body = _wait(arrived, _PROMPT_S)
    if body is None and seats.acquire(blocking=False):
        body = _wait(arrived, _LONGEST_WAIT_S)
        seats.release()
    if body is None:
        cancel()
    return body


def _wait(arrived: SimpleQueue[bytes], timeout_s: float) -> bytes | None:
    try:
        return arrived.get(timeout=timeout_s)
    except Empty:
        return None
