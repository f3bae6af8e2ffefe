"""A study's production server, run on loopback for the length of a block."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attention_mnist.core.errors import UserError


@contextmanager
def local_server(folder: Path, port: int = 0) -> Iterator[str]:
    """Yields the server's URL once it answers."""
    command = [sys.executable, "-m", "attention_mnist.cli", "serve", "--port", str(port), "--", str(folder)]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            assert server.stdout is not None
            if not (announcement := server.stdout.readline()):
                server.wait()
                log.seek(0)
                raise UserError(f"The server did not start. {log.read().strip()}")
            yield announcement.split()[-1]
        finally:
            server.terminate()
