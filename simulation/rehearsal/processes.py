"""The rehearsal's other processes. Each ends when its input closes, so none outlives the command."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def running(module: str, folder: Path) -> Iterator[subprocess.Popen[str]]:
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "PROLIFIC_"))
    }
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
        env=environment,
        start_new_session=True,  # out of reach of Ctrl-C, which the command handles
    ) as process:
        yield process


def next_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    if not (line := process.stdout.readline()):
        raise ChildProcessError("A process of the rehearsal ended unexpectedly. Its message is above.")
    return str(line.strip())
