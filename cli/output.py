"""Results go to stdout and progress to stderr."""

import json
import math
import os
import shlex
import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import click

QUIET_S = 1.0
_last_sign_s = time.monotonic()  # silence is counted from here, since several short waits make a long one


def print_json(result: Mapping[str, Any]) -> None:
    click.echo(json.dumps(result, default=str, allow_nan=False))


def program_name() -> str:
    """How to call us again. After `make pilot` the command is in .venv, not on the PATH."""
    if shutil.which("attention-mnist"):
        return "attention-mnist"
    return (
        f"{shlex.quote(sys.executable)} -m attention_mnist.cli"
        if sys.argv[0].endswith(".py")
        else sys.argv[0]
    )


@contextmanager
def working(description: str, how_far: Callable[[], str] = str) -> Iterator[None]:
    """Around work of unknown length that prints nothing. If it takes long, stderr shows the time so far."""
    started_s, done, is_terminal = time.monotonic(), threading.Event(), sys.stderr.isatty()

    def tell() -> None:
        global _last_sign_s
        wait_s, width = max(QUIET_S / 4, QUIET_S - (started_s - _last_sign_s)), 0
        while not done.wait(wait_s) and not os.environ.get("ATTENTION_MNIST_QUIET"):
            seconds = (_last_sign_s := time.monotonic()) - started_s
            line = f"{description}... {how_far()}{math.ceil(seconds)} s"
            click.echo(line + ("\r" if is_terminal else "\n"), nl=False, err=True)
            # A log gets fewer lines as the work goes on.
            wait_s, width = QUIET_S if is_terminal else max(1.5 * QUIET_S, seconds / 20), len(line)
        if is_terminal and width:
            click.echo(" " * width + "\r", nl=False, err=True)

    (teller := threading.Thread(target=tell, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        teller.join()


@contextmanager
def working_aloud(description: str) -> Iterator[Callable[[str], None]]:
    """`working`, which yields a function to call with words for how far the work has come."""
    latest = deque([""], maxlen=1)
    with working(description, lambda: latest[0]):
        yield lambda words: latest.append(f"{words}, ")


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the amount done and the total. A log or a pipe gets plain lines."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=None)
        [shown] = bar.tasks

        def how_far() -> str:
            return f"{shown.completed:,} of {shown.total:,}, " if shown.total else ""

        with nullcontext() if bar.console.is_interactive else working(description, how_far):
            yield lambda done, total: bar.update(task, completed=done, total=total)
