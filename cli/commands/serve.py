from pathlib import Path

import click

from attention_mnist.cli.options import study_argument


@click.command("serve")
@study_argument
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def command(study: Path, port: int, host: str) -> None:
    """Run the production server."""
    from attention_mnist.cli.serving import serve

    serve(study, host=host, port=port)
