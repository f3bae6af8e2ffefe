"""A WSGI app's answer, as a value that can be held back until its commit."""

from collections.abc import Iterable
from typing import Any, NamedTuple
from wsgiref.types import WSGIApplication, WSGIEnvironment

_PIECE_BYTES = 512 * 1024


class Pieces:
    """A body that is read a piece at a time, so that a download is never all in memory."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self.close = getattr(chunks, "close", lambda: None)

    def read(self) -> bytes:
        piece = bytearray()
        for chunk in self._chunks:
            piece += chunk
            if len(piece) >= _PIECE_BYTES:
                break
        return bytes(piece)


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    rest: Pieces | None = None


UNAVAILABLE = Reply(
    503,
    [("Content-Type", "application/json"), ("Cache-Control", "no-store")],
    b'{"error":"unavailable","message":"The server cannot do this right now. Try again."}',
)


def reply_of(app: WSGIApplication, environ: WSGIEnvironment) -> Reply:
    started: list[Any] = []
    start_response: Any = lambda *arguments: started.extend(arguments)  # noqa: E731
    chunks = app(environ, start_response)
    if isinstance(chunks, list):  # as the participant API gives
        return Reply(int(started[0][:3]), started[1], b"".join(chunks))
    body = (pieces := Pieces(chunks)).read()
    if is_whole := len(body) < _PIECE_BYTES:
        pieces.close()
    return Reply(int(started[0][:3]), started[1], body, None if is_whole else pieces)
