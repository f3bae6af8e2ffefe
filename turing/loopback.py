"""Serves an app to this machine alone, in a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from wsgiref.types import WSGIApplication

from werkzeug.serving import WSGIRequestHandler, make_server

from attention_mnist.core.errors import UserError


class _Unlogged(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The address is the secret."""


@contextmanager
def on_loopback(app: WSGIApplication, port: int = 0) -> Iterator[str]:
    """Yields the address, such as `http://127.0.0.1:8000`. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(
            f"Port {port} is taken or not allowed. Leave --port out to get a free one."
        ) from error
    with listener:
        port = listener.getsockname()[1]
        server = make_server(
            "127.0.0.1", port, app, threaded=True, request_handler=_Unlogged, fd=listener.fileno()
        )
    thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.shutdown()
        thread.join()
