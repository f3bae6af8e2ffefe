"""A load generator light enough to share two cores with the server that it measures."""

import asyncio
import re
import socket
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

_CONTENT_LENGTH = re.compile(rb"content-length: *(\d+)")

PlayEpisode = Callable[[int], Awaitable[None]]


class Connection:
    """One participant's HTTP/1.1 connection, kept alive where the server allows. It times every request."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.headers = "Content-Type: application/json\r\n"
        self.waits_s: list[float] = []

    async def send(self, method: str, path: str, body: bytes = b"") -> bytes:
        started_s = time.perf_counter()
        if self._streams is None or self._streams[0].at_eof():
            self.close()
            self._streams = await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self._streams
        start = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\nUser-Agent: benchmark\r\n"
        writer.write(f"{start}{self.headers}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = _CONTENT_LENGTH.search(head)
        content = await reader.readexactly(int(length[1]) if length else 0)
        if b"connection: close" in head:
            self.close()
        if head[9:12] != b"200":
            raise ConnectionError(f"{path} answered {head[9:12].decode()}: {content[:200]!r}")
        self.waits_s.append(time.perf_counter() - started_s)
        return content

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


def wait_for(port: int) -> None:
    for _ in range(1200):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise TimeoutError("the server did not start")


class Load(NamedTuple):
    episodes: int
    episodes_per_s: float
    p50_ms: float
    p99_ms: float
    errors: int


async def run_load(
    port: int,
    join: Callable[[Connection, int], Awaitable[PlayEpisode]],
    *,
    clients: int,
    episodes: int,
    pace_s: float = 0,
) -> Load:
    """Everyone joins first, untimed. With a pace, their episodes are spread evenly over each interval."""
    connections = [Connection(port) for _ in range(clients)]
    players = [await join(connection, number) for number, connection in enumerate(connections)]
    for connection in connections:
        connection.waits_s.clear()
    acknowledged, started_s = 0, time.perf_counter()

    async def play(number: int, play_episode: PlayEpisode) -> None:
        nonlocal acknowledged
        for episode in range(episodes):
            if pace_s:
                await asyncio.sleep(started_s + pace_s * (episode + number / clients) - time.perf_counter())
            await play_episode(episode)
            acknowledged += 1

    everyone = asyncio.gather(*(play(*player) for player in enumerate(players)), return_exceptions=True)
    endings = await asyncio.wait_for(everyone, 600)
    seconds = time.perf_counter() - started_s
    for connection in connections:
        connection.close()
    waits_s = [wait_s for connection in connections for wait_s in connection.waits_s]
    errors = sum(ending is not None for ending in endings)
    return Load(
        acknowledged, acknowledged / seconds, _percentile_ms(waits_s, 50), _percentile_ms(waits_s, 99), errors
    )


def _percentile_ms(waits_s: Sequence[float], percent: int) -> float:
    return 1000 * statistics.quantiles(waits_s, n=100, method="inclusive")[percent - 1]
