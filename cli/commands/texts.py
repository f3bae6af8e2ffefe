import json

import click


@click.command("texts")
def command() -> None:
    """List the wording of the participant's pages.

    To reword a line, copy it under [text] in study.toml and edit it there.
    """
    from attention_mnist.core.settings.model import default_texts

    for key, text in default_texts().items():
        click.echo(f"{key} = {json.dumps(text, ensure_ascii=False)}")
