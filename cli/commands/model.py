import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from attention_mnist.cli.options import (
    arguments_option,
    at_once_option,
    data_option,
    json_option,
    kind_option,
    restart_option,
)
from attention_mnist.cli.output import print_json, progress_bar

_SHARED = [
    click.option("--set", "set_name", metavar="NAME", help="The stimulus set, if SOURCE has several."),
    click.option("--protocol", type=int, metavar="N", help="The protocol, if SOURCE's rules were changed."),
    click.option("--condition", metavar="LEVELS", help="Only these of an experiment, such as patch=small."),
    kind_option,
    click.option(
        "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seed of the training. Default: 0."
    ),
    click.option(
        "--steps",
        type=click.IntRange(1, 1_000_000),
        help="Training steps of a network. Default: the model's own.",
    ),
    data_option,
    json_option,
]


def _shared_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED):
        function = option(function)
    return function


def _spare_threads(name: str) -> None:
    """Further threads only spin on the built-in models' small matrices. Call before importing numpy."""
    if ":" not in name:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@click.group()
def command() -> None:
    """Train models and judge them against people.

    NAME is baseline, ram, ideal, humanlike, learned, or your own module:Name. SOURCE is a study, an export, a
    published file, or one of the sets mnist, emnist-upper and emnist-lower.
    """


@command.command()
@click.argument("name")
@click.argument("source", required=False)
@_shared_options
def train(name: str, source: str | None, as_json: bool, **options: Any) -> None:
    """Train a model for SOURCE, leaving out its stimuli.

    NAME is ram, ideal, humanlike or learned. SOURCE is by default the digits. Interrupted training resumes.
    """
    _spare_threads(name)
    from attention_mnist.analysis.models import evaluation

    files = evaluation.train(name, source, progress=progress_bar, **options)
    if as_json:
        print_json({"model": name, "files": files})
    else:
        click.echo("\n".join(f"Trained: {file}" for file in files) or f"{name} keeps no weights.")


@command.command()
@click.argument("name")
@click.argument("source")
@click.option(
    "--held-out",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Play N random held-out images of each class instead of the stimuli.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save an observer's trials as an export, which `analyze` reads.",
)
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.html", help="Write the report."
)
@arguments_option
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Play only N stimuli, spread over the classes."
)
@at_once_option
@restart_option
@click.option(
    "--controls/--no-controls",
    default=None,
    help="Also play on random and people's glimpses. Default: unless the model talks.",
)
@_shared_options
def evaluate(
    name: str, source: str, out: Path | None, report: Path | None, as_json: bool, **options: Any
) -> None:
    """Score a model on SOURCE, in each of its conditions, training what is missing.

    NAME is baseline, ram, ideal, humanlike, learned, or your own module:Name. SOURCE is a study, an export, a
    published file, or one of the sets mnist, emnist-upper and emnist-lower.
    """
    _spare_threads(name)
    from attention_mnist.analysis import export
    from attention_mnist.analysis.models import evaluation, playing, presentation
    from attention_mnist.core.runs import Run

    run = Run(**{key: options.pop(key) for key in ("limit", "at_once", "restart", "controls")})
    with redirect_stdout(sys.stderr):  # what the model prints must not spoil the result
        results = evaluation.evaluate_conditions(name, source, run=run, progress=progress_bar, **options)
    if as_json:
        print_json(presentation.summary_of(results))
    else:
        click.echo("\n".join(presentation.terminal_lines(*results)))
    if report:
        presentation.write_model_report(results, report)
        click.echo(f"Wrote the report to {report}", err=True)
    played = [each.played for each in results if each.played]
    if out and not played:
        raise click.ClickException(f"{name} is a predictor, so it has no trials for --out.")
    if out:
        export(playing.joined(played), out)
        click.echo(f"Wrote its trials to {out}", err=True)
