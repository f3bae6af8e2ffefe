"""Builds, reviews and changes a study's stimulus sets."""

from __future__ import annotations

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.options import data_option, json_option
from attention_mnist.cli.output import print_json, program_name, progress_bar, working
from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.core.stimuli.stimulus_set import StimulusSet
    from attention_mnist.core.stimuli.study_sets import Change
    from attention_mnist.core.task import Rules

study_option = click.option(
    "--study", required=True, type=click.Path(file_okay=False, path_type=Path), help="The study's folder."
)
images_argument = click.argument("images", metavar="ID...", nargs=-1, required=True)
set_option = click.option("--set", "set_name", help="The set, if more than one has an image with that id.")


@click.group()
def command() -> None:
    """Build, review and change a study's stimulus sets."""


@command.command()
@click.argument("source", metavar="SET")
@study_option
@click.option(
    "--like",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use exactly the images of this published AttentionMNIST file.",
)
@click.option(
    "--per-class",
    type=int,
    help="Stimuli per class. Default: every full-size picture; else 15, or half a folder's smallest class.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), help="The same seed gives the same set. Default: 0."
)
@click.option("--name", help="For a folder: the set's name. Default: the folder's.")
@click.option(
    "--cells", type=int, help="For a folder: a grey grid with this many cells along its longer side, 8 to 96."
)
@click.option(
    "--tones",
    type=click.Choice(["auto", "drawing", "photo"], case_sensitive=False),
    help="For a folder: a drawing becomes light ink on black, a photo keeps its colours. Default: auto.",
)
@click.option(
    "--max-px", type=int, help="For full-size pictures: scale larger ones down to this longer side."
)
@click.option(
    "--practice",
    metavar="ID",
    multiple=True,
    help="For full-size pictures: use this one for practice only. It can be repeated.",
)
@data_option
@json_option
def build(source: str, study: Path, as_json: bool, **options: Any) -> None:
    """Add a set to a study, or replace the set of that name.

    SET is mnist, emnist-upper, emnist-lower, or a folder of images, with one sub-folder per class if
    there are classes.
    """
    from attention_mnist.core.stimuli.build import build_set, is_standard
    from attention_mnist.core.stimuli.study_sets import StudySets

    sets = StudySets(study)
    before, notes, rules = sets.files(), list[str](), _rules_of(study)
    try:
        with ExitStack() as stack:
            if is_standard(source):
                click.echo(f"Building {source.lower()}...", err=True)
            elif sys.stderr.isatty():
                options["progress"] = stack.enter_context(progress_bar("Reading images"))
            else:
                stack.enter_context(working("Reading images"))
            built = build_set(source, study, note=notes.append, **options)
    finally:
        for note in notes:
            click.echo(note, err=True)
    if rules and (misfit := _misfit(built, rules)):
        click.echo(misfit, err=True)
    summary, files = built.summary(), sets.files()
    if as_json:
        print_json({**summary, "file": files[built.name], "sets": list(files)})
        return
    click.echo(f"{'Replaced' if built.name in before else 'Built'} {_describe(summary)}")
    click.echo(f"The study now holds: {', '.join(files)}.")
    if len(files) > 1:
        click.echo("Participants get images from all of them; `attention-mnist stimuli remove` drops one.")
    click.echo(f"Check the images with: {program_name()} stimuli review --study {_quoted(study)}")


@command.command("list")
@study_option
@json_option
def list_sets(study: Path, as_json: bool) -> None:
    """Show a study's sets and where each came from."""
    from attention_mnist.core.stimuli.study_sets import StudySets

    summaries = [each.summary() for each in StudySets(study).load()]
    if as_json:
        print_json({"sets": summaries})
        return
    for summary in summaries:
        click.echo(_describe(summary))
        for key in ("source", "rule", "seed", "content_hash", "credit"):
            if summary[key] != "":
                click.echo(f"  {key.replace('_', ' ')}: {summary[key]}")


@command.command()
@click.argument("set_name", metavar="[SET]", required=False)
@study_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="An .html or .png file. Default: STUDY/review.html.",
)
@json_option
def review(set_name: str | None, study: Path, out: Path | None, as_json: bool) -> None:
    """Write a contact sheet with ids and class means."""
    from attention_mnist.core.stimuli.review import review

    with working("Drawing the sheet"):
        file = review(study, set_name, out, program=program_name())
    if as_json:
        print_json({"file": file})
    else:
        click.echo(f"Open {file.resolve().as_uri()}")
        click.echo(f"Take images out with: {program_name()} stimuli exclude --study {_quoted(study)} ID...")


@command.command()
@images_argument
@study_option
@set_option
@json_option
def exclude(images: tuple[str, ...], study: Path, set_name: str | None, as_json: bool) -> None:
    """Take images out; the next best take their places."""
    from attention_mnist.core.stimuli.study_sets import StudySets

    with working("Rewriting the set"):
        changes = StudySets(study).exclude(images, set_name)
    _report(changes, as_json)


@command.command()
@images_argument
@study_option
@set_option
@json_option
def restore(images: tuple[str, ...], study: Path, set_name: str | None, as_json: bool) -> None:
    """Put excluded images back."""
    from attention_mnist.core.stimuli.study_sets import StudySets

    with working("Rewriting the set"):
        changes = StudySets(study).restore(images, set_name)
    _report(changes, as_json)


@command.command()
@click.argument("set_name", metavar="SET")
@study_option
@json_option
def remove(set_name: str, study: Path, as_json: bool) -> None:
    """Stop showing a set. Trials already collected keep it."""
    from attention_mnist.core.stimuli.study_sets import StudySets

    sets = StudySets(study)
    sets.remove(set_name)
    if as_json:
        print_json({"removed": set_name, "sets": list(sets.files())})
    else:
        click.echo(f"Removed {set_name}. The study now holds: {', '.join(sets.files())}.")


@command.command()
@click.argument("source", type=click.Choice(["mnist", "emnist"], case_sensitive=False))
@data_option
@json_option
def download(source: str, data: Path | None, as_json: bool) -> None:
    """Fetch MNIST or EMNIST without building a set."""
    from attention_mnist.core.files import data_root
    from attention_mnist.core.stimuli.idx import download

    root = data_root(data)
    download(source, root)
    if as_json:
        print_json({"data": root})
    else:
        click.echo(f"{source.upper()} is in {root}.")


def _rules_of(study: Path) -> Rules | None:
    """None if the settings are faulty, which the next command that opens the study will say."""
    from attention_mnist.core.settings.read import read_settings

    try:
        settings = read_settings(study / "study.toml")
    except UserError:
        return None
    if settings.exam:
        raise UserError(
            f"{study} is an exam, which shows only its own scenes. Build the set in another study."
        )
    return settings.task


def _misfit(built: StimulusSet, rules: Rules) -> str | None:
    """What to change where the study's rules do not suit a set of full-size pictures."""
    if not built.board.classes and (rules.has_right_answer or rules.background == "class_mean"):
        return (
            f'{built.name} has no classes, so [task] in study.toml needs response = "none" or "description", '
            'and background = "blur" or "none". `init STUDY --pictures FOLDER` writes a study that fits.'
        )
    if built.board.is_picture and rules.background == "class_mean":
        return 'A class mean says little of a photograph. Add background = "blur" under [task] in study.toml.'
    return None


def _describe(summary: dict[str, Any]) -> str:
    form = "at full size" if summary["full_size"] else "on a {width_px}×{height_px} canvas"
    classes = "in {classes} classes" if summary["classes"] else "without classes"
    counts = "({reserves} in reserve, {practice} for practice, {excluded} excluded)"
    shown = counted(summary["stimuli"], "stimulus", "stimuli")
    return f"{summary['name']}: {shown} " + f"{classes} {form} {counts}.".format(**summary)


def _report(changes: list[Change], as_json: bool) -> None:
    if as_json:
        sets = [
            {
                **each.stimulus_set.summary(),
                "now_shown": each.now_shown,
                "no_longer_shown": each.no_longer_shown,
            }
            for each in changes
        ]
        print_json({"sets": sets})
        return
    for change in changes:
        for heading, names in (("No longer shown", change.no_longer_shown), ("Now shown", change.now_shown)):
            if names:
                click.echo(f"{heading}: {', '.join(names)}")
        if (unfilled := len(change.no_longer_shown) - len(change.now_shown)) > 0:
            click.echo(f"No reserve was left for {unfilled} of them, so the set is smaller.")
        click.echo(_describe(change.stimulus_set.summary()))


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
