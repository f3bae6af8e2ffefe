import shlex
from pathlib import Path

import click

from attention_mnist.cli.options import data_option, study_argument
from attention_mnist.cli.output import program_name, progress_bar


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
@data_option
def command(
    study: Path, replicate: Path | None, pictures: Path | None, max_px: int | None, data: Path | None
) -> None:
    """Write a new study that is ready to run, by default on handwritten digits."""
    if sum(map(bool, (replicate, pictures))) > 1:
        raise click.UsageError("Give only one of --replicate and --pictures.")
    if max_px and not pictures:
        raise click.UsageError("--max-px goes with --pictures.")
    if pictures:
        _on_pictures(study, pictures, max_px)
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


def _on_pictures(study: Path, pictures: Path, max_px: int | None) -> None:
    from attention_mnist.core.picture_study import create_picture_study

    notes: list[str] = []
    try:
        with progress_bar("Reading pictures") as progress:
            create_picture_study(study, pictures, max_px=max_px, progress=progress, note=notes.append)
    finally:
        for note in notes:
            click.echo(note, err=True)
