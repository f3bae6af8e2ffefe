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
    headers: list[tuple[bytes, bytes]]
    body: bytes
    rest: Pieces | None = None


UNAVAILABLE = Reply(
    503,
    [(b"content-type", b"application/json"), (b"cache-control", b"no-store")],
    b'{"error":"unavailable","message":"The server cannot do this right now. Try again."}',
)


def reply_of(app: WSGIApplication, environ: WSGIEnvironment) -> Reply:
    started: list[Any] = []
    start_response: Any = lambda *arguments: started.extend(arguments)  # noqa: E731
    pieces = Pieces(app(environ, start_response))
    body = pieces.read()
    if is_whole := len(body) < _PIECE_BYTES:
        pieces.close()
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in started[1]]
    return Reply(int(started[0][:3]), headers, body, None if is_whole else pieces)
