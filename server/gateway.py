"""Carries requests from granian's event loop to the WSGI app.

Granian's own WSGI mode reads a body on the request's thread and never gives up, so each phone that lost its
signal in mid-request would cost a thread for good. Here a thread is taken only once the body has arrived.
"""

import asyncio
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope

from attention_mnist.core.study import Study
from attention_mnist.server.api import MAX_BODY_BYTES
from attention_mnist.server.replies import UNAVAILABLE, Pieces, Reply, reply_of
from attention_mnist.server.step_lane import StepLane

_THREADS = 64  # more than may wait on a recruiter at once
_LONGEST_BODY_WAIT_S = 20


class Gateway:
    """An application of RSGI, granian's own interface, which costs a step less than ASGI does."""

    def __init__(self, app: WSGIApplication, study: Study) -> None:
        self._app = app
        self._threads = ThreadPoolExecutor(_THREADS)
        self._steps = StepLane(app, study)

    async def __call__(self, scope: Scope, connection: Any) -> None:
        environ = _environ(scope)
        body = b"" if environ["REQUEST_METHOD"] == "GET" else await _body(connection, environ)
        environ["wsgi.input"] = io.BytesIO(body or b"")
        if body is None:
            reply = UNAVAILABLE
        elif environ["PATH_INFO"] in self._steps.paths:
            reply = await self._steps.submit(environ)
        else:
            reply = await asyncio.wrap_future(self._threads.submit(reply_of, self._app, environ))
        if reply.rest:
            await self._stream(reply, reply.rest, connection)
        else:
            connection.write_bytes(reply.status, reply.headers, reply.body)

    async def _stream(self, reply: Reply, rest: Pieces, connection: Any) -> None:
        with closing(rest), suppress(RSGIProtocolClosed):
            writer, piece = connection.writer(reply.status, reply.headers), reply.body
            while piece:
                await writer.write_bytes(piece)
                piece = await asyncio.wrap_future(self._threads.submit(rest.read))


async def _body(connection: Any, environ: WSGIEnvironment) -> bytes | None:
    """The whole body, or enough of it for the app to tell that it is too large. None if it never came."""
    declared = int(environ.get("CONTENT_LENGTH") or 0)  # a chunked body declares nothing
    if declared > MAX_BODY_BYTES:
        return b""
    body, reader, is_whole = bytearray(), connection.reader(), False
    try:
        async with asyncio.timeout(_LONGEST_BODY_WAIT_S):
            while not is_whole and len(body) < (declared or MAX_BODY_BYTES + 1):
                piece, is_whole = await reader.read()
                body += piece
    except (TimeoutError, RSGIReadError):
        return None
    return bytes(body)


def _environ(scope: Scope) -> WSGIEnvironment:
    host, port = _address(scope.server)
    environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": _address(scope.client)[0],
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    if "cookie" in (headers := scope.headers):
        environ["HTTP_COOKIE"] = (
            ""  # which it stays if granian withholds it, as it does any that is not ASCII
        )
    for name, value in headers.items():
        if "_" not in name:  # such a header could pass for another that a proxy has vetted
            environ[_key(name)] = value
    return environ


def _address(with_port: str) -> tuple[str, str]:
    host, _, port = with_port.rpartition(":")
    return host.strip("[]"), port


@lru_cache(maxsize=256)
def _key(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
