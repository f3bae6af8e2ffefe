"""Results go to stdout and progress to stderr."""

import json
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click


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
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the amount done and the total."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
