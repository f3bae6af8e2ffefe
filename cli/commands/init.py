import shlex
from pathlib import Path

import click

from attention_mnist.cli.options import data_option, study_argument
from attention_mnist.cli.output import program_name


@click.command("init")
@study_argument
@click.option(
    "--replicate",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A published AttentionMNIST file: use its images and its fixed first glimpse.",
)
@data_option
def command(study: Path, replicate: Path | None, data: Path | None) -> None:
    """Write a new study that is ready to run."""
    from attention_mnist.core.stimuli.idx import read_or_download
    from attention_mnist.core.stimuli.published import published_set
    from attention_mnist.core.study import Study

    stimulus_set = published_set(replicate, data, read=read_or_download) if replicate else None
    Study.create(study, stimulus_set=stimulus_set, fixed_first_glimpse=replicate is not None)
    click.echo(f"Made the study {study}. Its settings are in {study / 'study.toml'}. Try it:")
    click.echo(f"  {program_name()} pilot {shlex.quote(str(study))}")
