import shlex
from pathlib import Path

import click

from attention_mnist.cli.output import program_name


@click.command("pilot")
@click.argument("study", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8000, or a free one if that is taken.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--whole-session", is_flag=True, help="Include consent, instructions, practice and questionnaire."
)
@click.option(
    "--condition",
    multiple=True,
    metavar="FACTOR=LEVEL",
    help="Only this level of a factor. Repeat it for other factors.",
)
def command(
    study: Path | None, port: int | None, no_browser: bool, whole_session: bool, condition: tuple[str, ...]
) -> None:
    """Try the task on this machine.

    Without STUDY it uses ./pilot-study, which it makes the first time.
    """
    from attention_mnist.cli.serving import pilot

    folder = pilot(
        study, port=port, browser=not no_browser, whole_session=whole_session, condition="|".join(condition)
    )
    program, name = program_name(), shlex.quote(str(folder))
    click.echo(f"\nYour pilot data is in the study {folder.resolve()}. Next:")
    click.echo(f"  {program} export {name} --format csv --kind pilot --out pilot-export")
    click.echo(f"  {program} analyze {name} --kind pilot --report pilot-report.html")
