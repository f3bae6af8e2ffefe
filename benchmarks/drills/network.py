"""Requests are dropped, delayed and repeated, and slow clients hold connections open."""

import http.client
import random
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.drills.processes import LOOPBACK
from benchmarks.drills.report import PATIENCE_S, Report, wait_until
from benchmarks.drills.rig import serving

_MISHAPS = ("dropped", "cut short", "reply lost", "doubled", "delayed")
_MISHAP_SHARE = 0.25
_POST = b"POST %s HTTP/1.1\r\nHost: drill\r\nAuthorization: Bearer drill\r\n"
_STALLS = {
    "silent": b"",
    "half the headers": _POST % b"/api/click",
    "half a body": _POST % b"/api/arrive" + b'Content-Length: 100\r\n\r\n{"link":',
    "half a chunk": _POST % b"/api/click" + b'Transfer-Encoding: chunked\r\n\r\n20\r\n{"trial":',
    "half a form": _POST % b"/dashboard/login"
    + b"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 100\r\n\r\ncode=",
    "reads no reply": b"GET /static/base.css HTTP/1.1\r\nHost: drill\r\n\r\n" * 3,
}


class _BadLine(ThreadingHTTPServer):
    """A proxy before the server, on which a seeded share of the requests meets a mishap."""

    daemon_threads = False  # closing waits for the requests that are still delayed
    request_queue_size = 128

    def __init__(self, upstream: int) -> None:
        super().__init__((LOOPBACK, 0), _Relay)
        self.upstream, self.rng = upstream, random.Random(0)
        self.mishaps: list[str] = []
        self.late_statuses: list[int] = []


class _Relay(BaseHTTPRequestHandler):
    server: _BadLine

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        line, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_step = not self.path.endswith(".png")  # a picture is rightly refused once its trial is over
        mishap = line.rng.choice(_MISHAPS) if is_step and line.rng.random() < _MISHAP_SHARE else ""
        line.mishaps.append(mishap)
        match mishap:
            case "cut short":
                self._send(body, len(body) // 2).close()
            case "reply lost":
                self._receive(self._send(body))
            case "delayed":  # the sender gives up, tries again and moves on before this one arrives
                self.connection.shutdown(socket.SHUT_RDWR)
                time.sleep(line.rng.uniform(0, 2))
                line.late_statuses.append(self._receive(self._send(body))[0])
            case "doubled":
                first, second = self._send(body), self._send(body)
                line.late_statuses.append(self._receive(first)[0])
                self._reply(*self._receive(second))
            case "":
                self._reply(*self._receive(self._send(body)))

    do_GET = do_POST

    def _send(self, body: bytes, length: int | None = None) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(LOOPBACK, self.server.upstream, timeout=PATIENCE_S)
        connection.request(self.command, self.path, body[:length], dict(self.headers))
        return connection

    def _receive(self, connection: http.client.HTTPConnection) -> tuple[int, bytes]:
        with closing(connection):
            response = connection.getresponse()
            return response.status, response.read()

    def _reply(self, status: int, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def bad_line(folder: Path, database: str, steps: int, kind: str = "digits") -> Report:
    with serving(folder, database, kind) as rig, _BadLine(rig.servers[0].port) as line:
        threading.Thread(target=line.serve_forever, args=(0.05,), daemon=True).start()
        try:
            with rig.crowd([line.server_port]) as crowd:
                crowd.wait_for(steps)
                crowd.finish()
                wait_until(lambda: len(line.late_statuses) == _repeats(line), "the delayed requests")
        finally:
            line.shutdown()
    refused = Counter(line.late_statuses).keys() - {200, 503}
    rig.report.require(not refused, f"Repeated requests were answered {refused}.")
    rig.report.figures |= {name: line.mishaps.count(name) for name in _MISHAPS}
    return rig.report


def _repeats(line: _BadLine) -> int:
    return line.mishaps.count("delayed") + line.mishaps.count("doubled")


def slow_clients(folder: Path, each: int, limit_s: float = 60) -> Report:
    """So many connections stall in `each` of several ways. The crowd must be served before they let go."""
    with serving(folder) as rig, rig.crowd(timeout_s=PATIENCE_S) as crowd:
        port = rig.servers[0].port
        usual_s = crowd.wait_for(300)
        with _stalled(port, each):
            start_s, wanted = time.monotonic(), len(crowd.record) + 300
            wait_until(lambda: len(crowd.record) >= wanted or time.monotonic() - start_s > limit_s, "steps")
            rig.report.require(
                len(crowd.record) >= wanted, f"Slow clients stopped the crowd for {limit_s:g} s."
            )
            rig.report.figures |= {
                "stalled connections": each * len(_STALLS),
                "300 steps before, s": usual_s,
                "300 steps among them, s": time.monotonic() - start_s,
            }
        rig.report.require(_trickled_status(port, rig.link) == 200, "A slow but steady request was refused.")
    return rig.report


@contextmanager
def _stalled(port: int, each: int) -> Iterator[None]:
    with ExitStack() as stack:
        for opening in list(_STALLS.values()) * each:
            stack.enter_context(socket.create_connection((LOOPBACK, port), PATIENCE_S)).sendall(opening)
        yield


def _trickled_status(port: int, link: str) -> int | None:
    def pieces() -> Iterator[bytes]:
        for piece in ('{"link"', ":", f'"{link}"', "}"):
            time.sleep(0.5)
            yield piece.encode()

    with (
        closing(http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE_S)) as connection,
        suppress(OSError),
    ):
        connection.request("POST", "/api/arrive", pieces())
        return connection.getresponse().status
    return None
