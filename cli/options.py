"""Arguments and options that several commands share."""

import json
from pathlib import Path
from typing import Any

import click

study_argument = click.argument("study", type=click.Path(file_okay=False, path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="ATTENTION_MNIST_DATA",
    help="Folder that holds MNIST and EMNIST. Default: your cache folder.",
)
kind_option = click.option(
    "--kind",
    type=click.Choice(["pilot", "simulated", "rehearsal", "live"], case_sensitive=False),
    help="The kind of session to use.",
)


def _arguments(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """No message repeats a value, which may be a secret."""
    arguments: dict[str, Any] = {}
    for key, equals, text in (pair.partition("=") for pair in pairs):
        key = key.replace("-", "_")
        if not (equals and key.isidentifier()) or key in arguments:
            raise click.BadParameter("write each one once, as KEY=VALUE, such as checkpoint=best.pt.")
        try:
            arguments[key] = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except ValueError:
            arguments[key] = text
    return arguments


arguments_option = click.option(
    "--arg",
    "arguments",
    multiple=True,
    callback=_arguments,
    metavar="KEY=VALUE",
    help="An argument of your own model, as JSON or text. Repeatable.",
)
at_once_option = click.option(
    "--at-once", type=click.IntRange(1, 256), default=1, help="Trials that your own model does together."
)
restart_option = click.option("--restart", is_flag=True, help="Drop the trials that an earlier run saved.")
