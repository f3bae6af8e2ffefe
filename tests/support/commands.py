import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

COMMAND = [sys.executable, "-m", "attention_mnist.cli"]


@contextmanager
def running(*arguments, command=COMMAND, **options):
    """A long-running command in a process group of its own, which is gone after the block."""
    with subprocess.Popen(
        [*command, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
