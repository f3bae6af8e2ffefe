import json
from pathlib import Path

import click


@click.command("texts")
@click.argument("study", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(study: Path | None) -> None:
    """List the wording of the participant's pages, or what STUDY has not reworded yet.

    To reword a line, copy it under [text] in study.toml and edit it there.
    """
    from attention_mnist.core.settings.model import default_texts
    from attention_mnist.core.study import Study

    reworded = {}
    if study:
        with Study.open(study) as opened:
            reworded = opened.settings.text
    for key, text in default_texts().items():
        if key not in reworded:
            click.echo(f"{key} = {json.dumps(text, ensure_ascii=False)}")
