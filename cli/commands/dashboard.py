from pathlib import Path
from urllib.parse import urlsplit

import click

from attention_mnist.cli.options import json_option, kind_option, study_argument
from attention_mnist.cli.output import print_json


@click.command("dashboard")
@study_argument
@click.option("--url", help="The server's address. Default: server.public_url, or else this machine.")
@click.option("--port", type=click.IntRange(1, 65535), help="The server is on this machine, at this port.")
@kind_option
@click.option("--sign-out-all", is_flag=True, help="First end every login, and void every unused link.")
@json_option
def command(
    study: Path, url: str | None, port: int | None, kind: str | None, sign_out_all: bool, as_json: bool
) -> None:
    """Print a one-time link to a served study's dashboard."""
    from attention_mnist.cli.serving import DEFAULT_PORT, LOOPBACK
    from attention_mnist.core.study import Study
    from attention_mnist.server.dashboard.logins import login_link, sign_out_everyone

    if url and port:
        raise click.UsageError("Give --url or --port, not both.")
    if url and not url.lower().startswith(("http://", "https://")):
        raise click.BadParameter("must start with http:// or https://", param_hint="--url")
    with Study.open(study) as opened:
        if sign_out_all:
            sign_out_everyone(opened)
        public = "" if port else opened.settings.server.public_url
        address = urlsplit(url or public or f"http://{LOOPBACK}:{port or DEFAULT_PORT}")
        link = login_link(opened, f"{address.scheme}://{address.netloc}", kind=kind)
    if as_json:
        print_json({"url": link})
        return
    click.echo(link)
    click.echo("It signs in one browser, once, within 24 hours. The study must be being served.", err=True)
