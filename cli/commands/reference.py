import click

from attention_mnist.cli.output import working


@click.command("reference")
@click.argument("page", type=click.Choice(["settings", "commands", "columns"], case_sensitive=False))
def command(page: str) -> None:
    """Print every setting, command or export column."""
    from attention_mnist.cli.reference import page as written

    with working("Reading the declarations"):
        text = written(page)
    click.echo(text, nl=False)
