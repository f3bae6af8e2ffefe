"""Arguments and options that several commands share."""

from pathlib import Path

import click

study_argument = click.argument("study", type=click.Path(file_okay=False, path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="ATTENTION_MNIST_DATA",
    help="Folder that holds MNIST and EMNIST (a torchvision root). Default: your cache folder.",
)
kind_option = click.option(
    "--kind",
    type=click.Choice(["pilot", "simulated", "rehearsal", "live"], case_sensitive=False),
    help="The kind of session to use.",
)
