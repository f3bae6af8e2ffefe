import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from attention_mnist.cli.options import data_option, study_argument
from attention_mnist.cli.output import program_name, progress_bar

_FOUND = click.Path(exists=True, path_type=Path)


@click.command("init")
@study_argument
@click.option(
    "--replicate",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A published AttentionMNIST file: use its images and its fixed first glimpse.",
)
@click.option(
    "--pictures",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Your own pictures: free viewing of a flat folder, or recognition with a sub-folder for each class.",
)
@click.option("--max-px", type=click.IntRange(16), help="Scale larger pictures down to this longer side.")
@click.option(
    "--exam",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A visual Turing test from `turing generate` or `turing operate`, for a crowd to take.",
)
@click.option("--train", type=_FOUND, help="The exam's training scenes, if they have moved.")
@click.option("--images", type=_FOUND, help="The exam's images, if they have moved.")
@data_option
def command(
    study: Path,
    replicate: Path | None,
    pictures: Path | None,
    max_px: int | None,
    exam: Path | None,
    train: Path | None,
    images: Path | None,
    data: Path | None,
) -> None:
    """Write a new study that is ready to run, by default on handwritten digits."""
    if sum(map(bool, (replicate, pictures, exam))) > 1:
        raise click.UsageError("Give only one of --replicate, --pictures and --exam.")
    if max_px and not pictures:
        raise click.UsageError("--max-px goes with --pictures.")
    if (train or images) and not exam:
        raise click.UsageError("--train and --images go with --exam. For your own pictures, give --pictures.")
    if pictures:
        from attention_mnist.core.picture_study import create_picture_study

        _reading_pictures(partial(create_picture_study, study, pictures, max_px=max_px))
    elif exam:
        from attention_mnist.turing.taking.starter import create_exam_study

        _reading_pictures(partial(create_exam_study, study, exam, train=train, images=images))
    else:
        _on_characters(study, replicate, data)
    click.echo(f"Made the study {study}. Its settings are in {study / 'study.toml'}. Try it:")
    click.echo(f"  {program_name()} pilot {shlex.quote(str(study))}")


def _on_characters(study: Path, replicate: Path | None, data: Path | None) -> None:
    from attention_mnist.core.stimuli.idx import read_or_download
    from attention_mnist.core.stimuli.published import published_set
    from attention_mnist.core.study import Study

    stimulus_set = published_set(replicate, data, read=read_or_download) if replicate else None
    Study.create(study, stimulus_set=stimulus_set, fixed_first_glimpse=replicate is not None)


def _reading_pictures(create: Callable[..., Path]) -> None:
    notes: list[str] = []
    try:
        with progress_bar("Reading pictures") as progress:
            create(progress=progress, note=notes.append)
    finally:
        for note in notes:
            click.echo(note, err=True)
