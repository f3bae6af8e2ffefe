"""Carries requests from granian's event loop to the WSGI app.

Granian's own WSGI mode reads a body on the request's thread and never gives up, so each phone that lost its
signal in mid-request would cost a thread for good. Here a thread is taken only once the body has arrived.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from attention_mnist.core.store.database import Database
from attention_mnist.server.api import MAX_BODY_BYTES
from attention_mnist.server.replies import UNAVAILABLE, Reply, reply_of
from attention_mnist.server.step_lane import StepLane

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_THREADS = 64  # more than may wait on a recruiter at once
_LONGEST_BODY_WAIT_S = 20


class Gateway:
    """An ASGI application."""

    def __init__(self, app: WSGIApplication, database: Database) -> None:
        self._app = app
        self._threads = ThreadPoolExecutor(_THREADS)
        self._steps = StepLane(app, database)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        environ = _environ(scope)
        body = b"" if scope["method"] == "GET" else await _body(receive, environ)
        if body is None:
            await self._send(UNAVAILABLE, send)
            return
        environ["wsgi.input"] = io.BytesIO(body)
        if scope["path"] in self._steps.paths:
            reply = await self._steps.submit(environ)
        else:
            reply = await asyncio.wrap_future(self._threads.submit(reply_of, self._app, environ))
        await self._send(reply, send)

    async def _send(self, reply: Reply, send: Send) -> None:
        try:
            await send({"type": "http.response.start", "status": reply.status, "headers": reply.headers})
            piece = reply.body
            while reply.rest and piece:
                await send({"type": "http.response.body", "body": piece, "more_body": True})
                piece = await asyncio.wrap_future(self._threads.submit(reply.rest.read))
            await send({"type": "http.response.body", "body": piece})
        finally:
            if reply.rest:
                reply.rest.close()


async def _body(receive: Receive, environ: WSGIEnvironment) -> bytes | None:
    """The whole body, or enough of it for the app to tell that it is too large. None if it never came."""
    if int(environ.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
        return b""
    body = bytearray()
    try:
        async with asyncio.timeout(_LONGEST_BODY_WAIT_S):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if not message.get("more_body") or len(body) > MAX_BODY_BYTES:
                    return bytes(body)
    except TimeoutError:
        pass
    return None


def _environ(scope: Message) -> WSGIEnvironment:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in scope["headers"]:
        if b"_" not in name:  # such a header could pass for another that a proxy has vetted
            key = name.decode("latin-1").upper().replace("-", "_")
            key = key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
            environ[key] = value.decode("latin-1")
    return environ
