from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.analysis_output import output_options, show
from attention_mnist.cli.exam_making import COMMANDS, no_browser_option, port_option
from attention_mnist.cli.options import arguments_option, at_once_option, json_option, restart_option
from attention_mnist.cli.output import print_json, progress_bar, working

if TYPE_CHECKING:
    from attention_mnist.turing.scores import Scores

_FOUND = click.Path(exists=True, path_type=Path)


@click.group("turing", commands=COMMANDS)
def command() -> None:
    """The visual Turing test: yes/no questions about scenes."""
    import signal

    # Being stopped from outside saves the work just as Ctrl+C does.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, usual))


@command.command("run")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--system",
    default="person",
    show_default=True,
    help="module:Name, pixels, blind, or person for the browser.",
)
@click.option(
    "--scenes",
    "--limit",
    type=click.IntRange(1),
    help="Only the first so many. Default: all, or 5 for a person.",
)
@click.option("--name", help="Whose answers these are. A person's name resumes. Default: a new person.")
@click.option("--train", type=_FOUND, help="The training scenes, if they have moved.")
@click.option("--images", type=_FOUND, help="The images, if they have moved.")
@arguments_option
@at_once_option
@restart_option
@port_option
@no_browser_option
@json_option
def run(
    file: Path,
    system: str,
    scenes: int | None,
    name: str | None,
    train: Path | None,
    images: Path | None,
    port: int,
    no_browser: bool,
    as_json: bool,
    **running: Any,
) -> None:
    """Put an exam to a system or a person, and score it."""
    from functools import partial

    name, report = name and name.strip(), partial(_print_scores, as_json=as_json)
    if system == "person":
        if running["arguments"] or running["restart"] or running["at_once"] > 1:
            raise click.UsageError("--arg, --at-once and --restart are for a system. Name it with --system.")
        from attention_mnist.cli.sitting import DEFAULT_SCENES, take_exam

        take_exam(
            file,
            name=name or None,
            scenes=scenes or DEFAULT_SCENES,
            train=train,
            images=images,
            port=port,
            browser=not no_browser,
            say=partial(click.echo, err=as_json),
            report=report,
        )
        return
    import sys
    from contextlib import redirect_stdout

    from attention_mnist.turing.run import run_system

    # What the system prints must not spoil the result.
    with progress_bar("Answering") as progress, redirect_stdout(sys.stderr):
        scores = run_system(
            file, system, scenes=scenes, train=train, images=images, name=name, progress=progress, **running
        )
    report(scores)


@command.command("results")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@output_options
def results(file: Path, **outputs: Any) -> None:
    """Put an exam's people, systems and the blind guesser side by side."""
    notes: list[str] = []
    with working("Reading the answers"):
        from attention_mnist.analysis import Analysis
        from attention_mnist.analysis.exams.takers import Takers
        from attention_mnist.turing.results import takers_of

        tables = takers_of(file, notes.append)
    for note in notes:
        click.echo(note, err=True)
    show(Analysis([], [Takers(*tables, names=[file.name])]), **outputs)


def _print_scores(scores: Scores, *, as_json: bool) -> None:
    from dataclasses import asdict

    if as_json:
        print_json(asdict(scores))
        return
    click.echo(f"{'Kind':<11}{'Questions':>10}   {'Accuracy (95%)':<22}Blind guesser (95%)")
    for kind, score in (*scores.by_kind.items(), ("all", scores)):
        own, blind = (
            f"{accuracy:.3f} ({low:.3f}–{high:.3f})"
            for accuracy, (low, high) in (
                (score.accuracy, score.interval),
                (score.blind_accuracy, score.blind_interval),
            )
        )
        click.echo(f"{kind:<11}{score.questions:>10,}   {own:<22}{blind}")
